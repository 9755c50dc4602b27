#include "io/tables/decimal_marks.hpp"

#include <fmt/core.h>

#include "io/tables/cells.hpp"

namespace ringlet::io {

void DecimalMarks::note(std::string_view number, std::size_t line, std::size_t column) {
  for (std::size_t i = 0; i < marks.size(); ++i) {
    Use& use = uses_[i];
    if (use.is_decimal || number.find(marks[i]) == std::string_view::npos) continue;
    if (!use.first) use.first = Cell{line, column, std::string(number)};
    use.is_decimal = !could_be_thousands(number, marks[i]);
  }
}

void DecimalMarks::merge(const DecimalMarks& other) {
  for (std::size_t i = 0; i < marks.size(); ++i) {
    Use& use = uses_[i];
    const Use& added = other.uses_[i];
    if (added.first && (!use.first || added.first->line < use.first->line)) use.first = added.first;
    use.is_decimal = use.is_decimal || added.is_decimal;
  }
}

std::optional<DecimalMarks::Doubt> DecimalMarks::doubt(char separator) const {
  const auto& [point, comma] = uses_;
  if (point.first && comma.first) {
    const bool blames_point = point.is_decimal == comma.is_decimal
                                  ? point.first->line > comma.first->line
                                  : comma.is_decimal;
    const Cell& other = blames_point ? *comma.first : *point.first;
    return Doubt{blames_point ? *point.first : *comma.first,
                 fmt::format("does not go with \"{}\" in line {}; use one decimal mark and no "
                             "thousands separators",
                             other.text, other.line)};
  }
  constexpr const char* ambiguous =
      "may have a decimal mark or a thousands separator; save the table with commas between the "
      "columns, decimal points and no thousands separators";
  if (comma.first && !comma.is_decimal) return Doubt{*comma.first, ambiguous};
  // Semicolons come from the countries where a point groups thousands.
  if (point.first && !point.is_decimal && separator == ';') return Doubt{*point.first, ambiguous};
  return std::nullopt;
}

}  // namespace ringlet::io
