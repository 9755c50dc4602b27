#pragma once

#include <cstddef>
#include <string>

namespace ringlet {
inline namespace core {

/// How many copies of this program mpirun or srun has started, by the environment. At least 1.
std::size_t launched_ranks();

std::string host_name();

}  // namespace core
}  // namespace ringlet
