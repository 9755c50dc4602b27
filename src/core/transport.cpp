#include "core/transport.hpp"

#include <thread>

namespace ringlet {
inline namespace core {
namespace {

Transport::Place place_of(const Ranks& ranks) {
  const Transport* transport = Transport::of(ranks);
  return transport == nullptr ? Transport::Place() : transport->place;
}

}  // namespace

std::size_t Ranks::count() const {
  return place_of(*this).count;
}

std::size_t Ranks::rank() const {
  return place_of(*this).rank;
}

std::size_t Ranks::local_count() const {
  return place_of(*this).local_count;
}

std::size_t Ranks::local_rank() const {
  return place_of(*this).local_rank;
}

void Transport::Transfer::wait() {
  while (!is_done()) std::this_thread::yield();
}

Ranks Transport::ranks_of(std::shared_ptr<Transport> transport) {
  Ranks ranks;
  if (transport->place.count > 1) ranks.transport_ = std::move(transport);
  return ranks;
}

}  // namespace core
}  // namespace ringlet
