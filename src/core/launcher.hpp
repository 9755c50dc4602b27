#pragma once

#include <cstddef>

namespace ringlet {
inline namespace core {

/// How many copies of this program mpirun or srun has started, by the environment. At least 1.
std::size_t launched_ranks();

}  // namespace core
}  // namespace ringlet
