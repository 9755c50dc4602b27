#pragma once

#include "ringlet/core/ranks.hpp"

namespace ringlet::cluster {

/// Ranks that may run on the same cores each take a part of them, since each would otherwise start
/// a thread for every core. All ranks call it, before they start threads.
void share_cores(const Ranks& ranks);

}  // namespace ringlet::cluster
