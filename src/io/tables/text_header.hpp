#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "io/formats/input_file.hpp"
#include "io/table.hpp"

namespace ringlet::io {

struct TextHeader {
  std::size_t line = 0;
  char separator = ',';            ///< of the rows
  std::vector<std::string> names;  ///< some may be empty, but not the last
  std::vector<bool> numeric;       ///< for each name

  /// Whether a row has a cell for each name, and after those only empty ones.
  bool fits(const std::vector<std::string_view>& cells) const;
};

/// Finds the line of column names among titles and comments. If no such line fits the rows, gives
/// the likeliest, so that reading them says what is wrong. Failures are FileError about `path`.
TextHeader find_text_header(const std::string& path, const Content& content,
                            const ColumnTest& is_numeric, Unnamed unnamed);

}  // namespace ringlet::io
