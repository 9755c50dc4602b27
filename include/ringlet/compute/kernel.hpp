#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "ringlet/compute/argument.hpp"
#include "ringlet/compute/queue.hpp"

namespace ringlet::compute {

namespace detail {
struct KernelState;
}

/// A number of work-items along one, two or three axes; none when default-constructed.
struct WorkSize {
  WorkSize() = default;
  WorkSize(std::size_t x) : axes(1), size{x, 1, 1} {}
  WorkSize(std::size_t x, std::size_t y) : axes(2), size{x, y, 1} {}
  WorkSize(std::size_t x, std::size_t y, std::size_t z) : axes(3), size{x, y, z} {}

  std::size_t axes = 0;
  std::array<std::size_t, 3> size{1, 1, 1};
};

struct Launch {
  WorkSize global;  ///< All work-items. A size of 0 runs nothing.
  WorkSize group;   ///< Must divide `global`. By default the kernel's required size, if it has
                    ///< one, or else the driver's choice.
  Events after;
  bool event = true;  ///< Without, the call returns an empty event, which spares the driver time.
};

/// One function of a Program. Copies share it; any number of threads may call it at once.
class Kernel {
 public:
  /// Enqueues the kernel: `scale(queue, {.global = n}, values, 2.0f)`. Arguments that differ from
  /// the parameters in number or type are an ArgumentError, since nothing is converted. A
  /// work-group or local memory that the device cannot run is a LaunchError.
  template <class... Arguments>
  Event operator()(const Queue& queue, const Launch& launch, const Arguments&... arguments) const {
    const std::array<Argument, sizeof...(Arguments)> list{Argument(arguments)...};
    return enqueue(queue, launch, list);
  }

  /// The same, for a list of arguments that is put together at run time.
  Event enqueue(const Queue& queue, const Launch& launch,
                std::span<const Argument> arguments) const;

  const std::string& name() const;

  /// The most work-items in one work-group of this kernel.
  std::size_t max_work_group() const;

  /// Work-groups run best at a multiple of this size.
  std::size_t preferred_group_multiple() const;

  /// The bytes of local memory that the kernel takes before any Local argument.
  std::size_t local_memory() const;

  cl_kernel handle() const;

 private:
  friend class Program;
  friend struct detail::Access;
  explicit Kernel(std::shared_ptr<detail::KernelState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace ringlet::compute
