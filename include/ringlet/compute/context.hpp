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

  const Device& device() const;

  /// The bytes of device memory that this context's buffers hold now.
  std::size_t allocated_bytes() const;

  cl_context handle() const;

  bool operator==(const Context&) const = default;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::ContextState> state_;
};

}  // namespace ringlet::compute
