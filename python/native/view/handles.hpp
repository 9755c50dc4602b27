#pragma once

#include "../algo/handles.hpp"
#include "ringlet/view/viewer.hpp"

// What the parts of ringlet.view's binding share. Call them inside on_device().

namespace ringlet::python {

using HeldInterop = Held<view::Interop>;
using HeldSharedBuffer = Held<view::AnySharedBuffer>;
using HeldHistory = Held<view::TrailHistory>;

using HeldViewer = HeldMutable<view::Viewer>;

inline view::InteropOptions interop_options(const std::string& device, int sharing) {
  // Every queue of ringlet.algo can be profiled.
  return {device, static_cast<view::Sharing>(sharing), {.timing = true}};
}

}  // namespace ringlet::python
