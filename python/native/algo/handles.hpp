#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <memory>
#include <utility>

#include "../bindings.hpp"
#include "../fork_guard.hpp"
#include "ringlet/algo/array.hpp"

// What the parts of ringlet.algo's binding share.

namespace ringlet::python {

/// Owns something of a driver's, which a forked child must not even release.
template <class T>
class Held {
 public:
  Held(T object) : object_(new T(std::move(object))) {}
  Held(Held&&) noexcept = default;

  const T& operator*() const { return *object_; }
  const T* operator->() const { return object_.get(); }

 private:
  struct LeakIfLost {
    void operator()(T* object) const {
      if (!opencl_is_lost()) delete object;
    }
  };
  std::unique_ptr<T, LeakIfLost> object_;
};

using HeldQueue = Held<compute::Queue>;
using HeldEvent = Held<compute::Event>;
using HeldArray = Held<algo::AnyArray>;

/// Runs `work`, which calls the driver, without the GIL.
template <class Work>
auto on_device(Work work) {
  start_using_opencl();
  return without_gil(std::move(work));
}

/// The place of a number type in DType, and the lanes.
using TypeCode = std::pair<int, std::size_t>;

inline algo::Type to_type(const TypeCode& code) {
  return {static_cast<DType>(code.first), code.second};
}

/// An OpenCL handle, as pyopencl's `int_ptr` gives it.
using Address = std::uintptr_t;

template <class Handle>
Handle to_handle(Address address) {
  return reinterpret_cast<Handle>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Host memory, which the Python side has given the right size.
using Readable = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using Writable = nb::ndarray<nb::c_contig, nb::device::cpu>;

/// The bytes of the one element that `work` gets from a device.
template <class Work>
nb::bytes element_from(algo::Type type, Work work) {
  cl_ulong16 widest{};
  on_device([&] { work(&widest); });
  return nb::bytes(&widest, type.size());
}

}  // namespace ringlet::python
