#pragma once

#include <memory>
#include <utility>

#include "../algo/handles.hpp"
#include "ringlet/view/viewer.hpp"

// What the parts of ringlet.view's binding share. Call them inside on_device().

namespace ringlet::python {

using HeldInterop = Held<view::Interop>;
using HeldSharedBuffer = Held<view::AnySharedBuffer>;
using HeldHistory = Held<view::TrailHistory>;

/// Like Held, for an object that its calls change.
template <class T>
class HeldMutable {
 public:
  HeldMutable(T object) : held_(std::make_unique<T>(std::move(object))) {}

  T& operator*() const { return **held_; }
  T* operator->() const { return held_->get(); }

 private:
  Held<std::unique_ptr<T>> held_;
};

using HeldViewer = HeldMutable<view::Viewer>;

inline view::InteropOptions interop_options(const std::string& device, int sharing) {
  // Every queue of ringlet.algo can be profiled.
  return {device, static_cast<view::Sharing>(sharing), {.timing = true}};
}

}  // namespace ringlet::python
