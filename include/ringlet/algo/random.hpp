#pragma once

#include <cstdint>
#include <string_view>

#include "ringlet/algo/array.hpp"

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC 2011). A number depends only on its seed, its
// stream and its index, so any work-item can draw any of them, and a run repeats on any launch.

namespace ringlet::algo {

/// Numbers from different seeds or streams are independent. Those of one stream are not: its
/// uniform and its normal numbers come from the same bits.
struct RandomStream {
  std::uint64_t seed = 0;
  std::uint64_t stream = 0;
};

/// Fills an array of integers with random bits.
void random_bits(const compute::Queue& queue, const AnyArray& target, RandomStream stream);

/// Fills an array of floats or doubles with numbers from `low` up to, but never equal to, `high`.
void random_uniform(const compute::Queue& queue, const AnyArray& target, RandomStream stream,
                    double low = 0, double high = 1);

void random_normal(const compute::Queue& queue, const AnyArray& target, RandomStream stream,
                   double mean = 0, double sigma = 1);

/// The OpenCL C of philox_uniform(seed, stream, index) and its kin, to put before the source of a
/// compute::Program. The kernels of this layer have it already.
std::string_view random_source();

}  // namespace ringlet::algo
