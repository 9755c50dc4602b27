#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace ringlet::io {

/// Watches the points and commas in numbers, to tell at the end if all were decimal marks.
class DecimalMarks {
 public:
  struct Cell {
    std::size_t line = 0;
    std::size_t column = 0;
    std::string text;
  };

  struct Doubt {
    Cell cell;
    std::string cause;
  };

  void note(std::string_view number, std::size_t line, std::size_t column);
  void merge(const DecimalMarks& other);

  /// A number that may have been misread, in a table with the given separator.
  std::optional<Doubt> doubt(char separator) const;

 private:
  struct Use {
    std::optional<Cell> first;
    bool is_decimal = false;  // in some number, the mark cannot group thousands
  };

  static constexpr std::array marks{'.', ','};
  std::array<Use, marks.size()> uses_;
};

}  // namespace ringlet::io
