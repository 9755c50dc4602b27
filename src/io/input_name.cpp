#include "io/input_name.hpp"

#include <filesystem>

namespace ringlet::io {

std::string file_of(const std::string& input) {
  const std::size_t first = input.find("::");
  std::error_code ignored;
  if (first == std::string::npos || std::filesystem::exists(input, ignored)) return input;
  for (std::size_t at = first; at != std::string::npos; at = input.find("::", at + 1)) {
    if (std::filesystem::is_regular_file(input.substr(0, at), ignored)) return input.substr(0, at);
  }
  return input.substr(0, first);
}

}  // namespace ringlet::io
