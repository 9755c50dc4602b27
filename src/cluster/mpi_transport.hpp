#pragma once

#include <memory>

#include "core/transport.hpp"

namespace ringlet::cluster {

/// Among all ranks, on a communicator of its own. MPI must have been started.
std::shared_ptr<Transport> make_mpi_transport();

}  // namespace ringlet::cluster
