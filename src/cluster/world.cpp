#include "ringlet/cluster/world.hpp"

#include <fmt/core.h>
#include <mpi.h>

#include <chrono>
#include <cstdlib>
#include <thread>

#include "cluster/mpi_transport.hpp"
#include "compute/device_choice.hpp"
#include "core/launcher.hpp"
#include "ringlet/core/error.hpp"

namespace ringlet::cluster {
namespace {

void say_farewell(Transport& transport) {
  std::vector<std::unique_ptr<Transport::Transfer>> transfers;
  for (std::size_t other = 0; other < transport.place.count; ++other) {
    transfers.push_back(transport.send(other, Transport::farewell_tag, {}));
    transfers.push_back(transport.receive(other, Transport::farewell_tag, {}));
  }
  for (const auto& transfer : transfers) {
    while (!transfer->is_done()) std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

// Ending MPI waits for the other ranks, which may be waiting for this one. Without it, the launcher
// takes this rank for dead and ends them.
void end_mpi(int status, void* ranks) {
  int ended = 0;
  MPI_Finalized(&ended);
  if (status != 0 || ended != 0) return;
  if (Transport* transport = Transport::of(*static_cast<Ranks*>(ranks))) say_farewell(*transport);
  MPI_Finalize();
}

Ranks join_world() {
  static auto* const kept = new Ranks;  // Never freed, for the exit.
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0) {
    // A process on its own would start MPI's daemon, which takes a third of a second.
    if (launched_ranks() == 1) return {};
    int threading = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
    ::on_exit(end_mpi, kept);
  }
  Ranks ranks = Transport::ranks_of(make_mpi_transport());
  if (ranks.count() < launched_ranks()) {
    throw Error(fmt::format(
        "{} processes were started, but MPI connects only {}; use the mpirun of the MPI that "
        "Ringlet was built with, or srun --mpi=pmix",
        launched_ranks(), ranks.count()));
  }
  return *kept = ranks;
}

}  // namespace

Ranks world() {
  static const Ranks ranks = join_world();
  return ranks;
}

compute::Device select_device(const Ranks& ranks, std::string_view choice) {
  const std::vector<compute::Device> devices = compute::list_devices();
  compute::Device chosen = compute::select_among(devices, choice);
  if (compute::names_a_row(choice)) return chosen;
  return compute::device_of_rank(devices, chosen, ranks.local_rank());
}

}  // namespace ringlet::cluster
