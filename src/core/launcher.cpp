#include "core/launcher.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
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

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace core
}  // namespace ringlet
