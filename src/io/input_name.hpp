#pragma once

#include <string>

namespace ringlet::io {

/// `input` without its "::/dataset". A file's own name may hold "::" too.
std::string file_of(const std::string& input);

}  // namespace ringlet::io
