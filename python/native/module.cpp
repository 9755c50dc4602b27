#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>

#include "ringlet/core/version.hpp"

NB_MODULE(_native, module) {
  module.attr("version") = ringlet::version();
}
