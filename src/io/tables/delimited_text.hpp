#pragma once

#include <string>

#include "io/formats/input_file.hpp"
#include "io/table.hpp"

namespace ringlet::io {

/// Reads the rows under the header of a text table. Failures are FileError about `path`.
Table read_delimited_text(const std::string& path, const Content& content,
                          const ColumnTest& is_numeric, Unnamed unnamed);

}  // namespace ringlet::io
