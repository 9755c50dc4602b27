#pragma once

#include <memory>
#include <string>

#include "ringlet/compute/queue.hpp"
#include "ringlet/view/error.hpp"

namespace ringlet::view {

namespace detail {
struct Internals;
struct InteropState;
}  // namespace detail

/// Whether OpenCL and OpenGL work in the same memory, or in two copies of it.
enum class Sharing {
  automatic,  ///< In the same memory, if a round trip through it succeeds.
  required,   ///< Likewise, and a GraphicsError if it does not.
  off,
};

struct InteropOptions {
  /// "auto" is the device that drives the OpenGL context, or else the best. Other words are those
  /// of compute::select_device().
  std::string device = "auto";
  Sharing sharing = Sharing::automatic;
  compute::QueueOptions queue;
};

/// Joins an OpenCL queue to the calling thread's current OpenGL context, of version 3.2 or newer.
/// That context must be current whenever a shared buffer is made or acquired. Copies share the
/// link, and may be destroyed on any thread, also after the context.
class Interop {
 public:
  explicit Interop(const InteropOptions& options = {});

  /// Works on an existing queue. It can share only if its context was made for this OpenGL context.
  explicit Interop(const compute::Queue& queue, Sharing sharing = Sharing::automatic);

  const compute::Queue& queue() const;

  /// True if kernels write OpenGL's own memory, and false if buffers are copied through mappings.
  bool shared() const;

  /// One line that says which of the two is in use, between which devices, and why.
  const std::string& description() const;

 private:
  friend struct detail::Internals;
  std::shared_ptr<detail::InteropState> state_;
};

}  // namespace ringlet::view
