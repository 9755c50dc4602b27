#pragma once

#include <cstddef>
#include <memory>

#include "ringlet/compute/device.hpp"

namespace ringlet::compute {

namespace detail {
struct Access;
struct ContextState;
}  // namespace detail

/// One device and the memory, programs and queues made on it. Copies share the context, and
/// whatever was made from it keeps it alive. Thread-safe.
class Context {
 public:
  explicit Context(const Device& device);

  /// Shares a context that other code has made, to work on one of its devices.
  static Context adopt(cl_context context, cl_device_id device);

  const Device& device() const;

  /// The bytes of device memory that this context's buffers hold now.
  std::size_t allocated_bytes() const;

  cl_context handle() const;

  /// Equal for one OpenCL context and device, however often it was adopted.
  bool operator==(const Context& other) const;

 private:
  friend struct detail::Access;
  Context() = default;

  std::shared_ptr<detail::ContextState> state_;
};

}  // namespace ringlet::compute
