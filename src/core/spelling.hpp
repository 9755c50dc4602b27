#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace ringlet {
inline namespace core {

/// The one of `known` that `name` most likely misspells, if any. Letter case and all that is no
/// letter or digit are ignored, so `name` itself is its own nearest. Names of 4 to 7 letters may
/// differ by one slip (a letter added, dropped, changed, or two swapped), longer ones by two.
/// Names that differ in their digits are different names.
std::optional<std::string_view> near_miss(std::string_view name,
                                          std::span<const std::string_view> known);

}  // namespace core
}  // namespace ringlet
