#include "ringlet/core/version.hpp"

namespace ringlet {
inline namespace core {

std::string_view version() {
  return RINGLET_VERSION;
}

}  // namespace core
}  // namespace ringlet
