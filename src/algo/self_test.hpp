#pragma once

#include <span>

#include "compute/self_test.hpp"

namespace ringlet::algo {

/// Each primitive and the functions of vectors, against the standard library, for
/// compute::self_test.
std::span<const compute::SelfTest> self_tests();

}  // namespace ringlet::algo
