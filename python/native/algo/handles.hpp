#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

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

/// A NumPy array of one axis that owns the numbers.
template <class T>
nb::ndarray<nb::numpy, T> to_numpy(std::vector<T> values) {
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(
      kept, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  return {kept->data(), {kept->size()}, owner};
}

template <class T>
using Numbers = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

template <class T>
std::vector<T> to_vector(const Numbers<T>& values) {
  return {values.data(), values.data() + values.size()};
}

/// The bytes of the one element that `work` gets from a device.
template <class Work>
nb::bytes element_from(algo::Type type, Work work) {
  cl_ulong16 widest{};
  on_device([&] { work(&widest); });
  return nb::bytes(&widest, type.size());
}

}  // namespace ringlet::python
