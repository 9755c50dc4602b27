#pragma once

#include <string_view>

#include "ringlet/core/ranks.hpp"

namespace ringlet::cli {

/// The processes that a launcher has started with this one, each on its own cores.
Ranks join_ranks();

/// Prints the message, and returns the exit status. After join_ranks(), it ends the whole job.
int fail(std::string_view message, int status);

}  // namespace ringlet::cli
