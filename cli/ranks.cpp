#include "ranks.hpp"

#include <fmt/core.h>

#include "console.hpp"
#include "core/launcher.hpp"
#include "core/together.hpp"
#include "core/transport.hpp"

#ifdef RINGLET_HAS_CLUSTER
#include "cluster/share_cores.hpp"
#include "ringlet/cluster/world.hpp"
#endif

namespace ringlet::cli {
namespace {

Ranks joined;

}  // namespace

Ranks join_ranks() {
#ifdef RINGLET_HAS_CLUSTER
  joined = cluster::world();
  cluster::share_cores(joined);
#else
  if (launched_ranks() > 1) {
    throw Error(fmt::format(
        "{} processes were started, but this Ringlet was built without MPI; build it with "
        "libopenmpi-dev installed, or pass --no-mpi if each has a job of its own",
        launched_ranks()));
  }
#endif
  return joined;
}

int fail(std::string_view message, int status) {
  if (joined.rank() > 0) {
    say(fmt::format("{} ({})", message, describe_rank(joined)));
  } else if (!message.empty()) {
    say(message);
  }
  if (Transport* transport = Transport::of(joined)) transport->abort(status);
  return status;
}

}  // namespace ringlet::cli
