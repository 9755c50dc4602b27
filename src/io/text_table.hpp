#pragma once

#include <span>
#include <string>
#include <vector>

namespace ringlet::io {

/// Each line of `header` after "# " and made printable, then the columns side by side with 8
/// significant digits. Throws ArgumentError if the columns differ in length.
std::string format_table(const std::vector<std::string>& header,
                         const std::vector<std::span<const double>>& columns);

/// The finite numbers of a text file that holds one a line or all in one row, with blank lines,
/// # comments and title rows left out. Decimal commas are taken where they can mean nothing else.
/// Anything else, and a file without numbers, is a FileError.
std::vector<double> read_number_list(const std::string& path);

}  // namespace ringlet::io
