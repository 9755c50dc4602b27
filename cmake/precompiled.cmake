# One precompiled header for the whole tree. Only GCC takes it at any level of optimisation.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU OR CMAKE_DISABLE_PRECOMPILE_HEADERS)
  return()
endif()

file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(ringlet_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(ringlet_precompiled PRIVATE fmt::fmt)
target_precompile_headers(ringlet_precompiled PRIVATE
  <algorithm> <array> <atomic> <bit> <charconv> <chrono> <cmath> <cstring> <filesystem> <functional>
  <limits> <map> <memory> <mutex> <numbers> <numeric> <optional> <random> <set> <span> <sstream>
  <string> <thread> <unordered_map> <variant> <vector> <fmt/format.h>)
