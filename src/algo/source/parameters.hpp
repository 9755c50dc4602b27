#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ringlet::algo::detail {

/// One entry of a caller's list of arguments.
struct Parameter {
  std::string name;
  std::string type;   ///< With its qualifiers: "__global const float*".
  std::string space;  ///< "__global" or "__constant" for an array, and otherwise empty.

  bool is_array() const { return !space.empty(); }
};

/// Reads "float* y, const float* x, float a". Throws ArgumentError, naming `kernel`.
std::vector<Parameter> parse_parameters(std::string_view kernel, std::string_view list);

}  // namespace ringlet::algo::detail
