#pragma once

#include <cstddef>
#include <memory>

namespace ringlet {
inline namespace core {

class Transport;

/// The processes that share a job, as cluster::world() gives them. By default this one is alone.
class Ranks {
 public:
  Ranks() = default;

  std::size_t count() const;
  /// This process's number, from 0.
  std::size_t rank() const;
  /// Its number among the processes on this machine.
  std::size_t local_rank() const;

 private:
  friend class Transport;

  std::shared_ptr<Transport> transport_;
};

}  // namespace core
}  // namespace ringlet
