#pragma once

#include <vector>

#include "xray/job/inputs.hpp"
#include "xray/job/setup.hpp"

// A job has one product, or two with `output_1d`. Each is merged from a part for each geometry.

namespace ringlet::xray {

/// A job of one output for each product, the cake first.
std::vector<JobOptions> products_of(const JobOptions& job);

/// A job for each geometry, with its own input and images. Throws ArgumentError unless they pair
/// up.
std::vector<JobOptions> parts_of(const JobOptions& job);

/// What one detector, or one position of it, adds to one product.
struct Part {
  JobOptions options;
  const Inputs& inputs;
  Setup setup;
};
using Parts = std::vector<Part>;

/// Gives several parts, and all poses of each, the same bins.
void share_bins(Parts& parts);

}  // namespace ringlet::xray
