#include "core/launcher.hpp"

#include <algorithm>
#include <cstdlib>

namespace ringlet {
inline namespace core {

std::size_t launched_ranks() {
  // Open MPI's, then MPICH's, then srun's. A batch script has SLURM_NTASKS too, but is one process.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(name)) {
      return std::max<std::size_t>(std::strtoul(value, nullptr, 10), 1);
    }
  }
  return 1;
}

}  // namespace core
}  // namespace ringlet
