#pragma once

#include <string>
#include <vector>

namespace ringlet::io {

/// The lines of a text file of at most 16 MiB, as UTF-8 and without their ends; line n is element
/// n - 1. Takes UTF-8, UTF-16 and Latin-1, byte-order marks, and LF, CRLF or CR. No-break spaces,
/// typographic minus signs and full-width characters become ASCII. A pipe will do. Failures are
/// FileError.
std::vector<std::string> read_text_lines(const std::string& path);

}  // namespace ringlet::io
