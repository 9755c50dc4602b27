#pragma once

#include <string_view>

namespace ringlet::io {

/// What a cell says of its row.
enum class RowLabel {
  none,
  summary,  ///< "Total", "Mean": it is made from other rows.
  least,    ///< "Min" and "Max" may also be names.
  greatest,
};

RowLabel label_of(std::string_view cell);

}  // namespace ringlet::io
