#pragma once

#include <string>

#include "io/formats/input_file.hpp"
#include "io/table.hpp"

// NumPy's files as doubles. Failures are FileError about `path`.
namespace ringlet::io {

NumberArray read_npy_array(const std::string& path, const Content& content);
Table read_npy_table(const std::string& path, const Content& content, const ColumnTest& is_numeric);
Table read_npz_table(const std::string& path, const Content& content, const ColumnTest& is_numeric);

}  // namespace ringlet::io
