#include "particles/models/depth_camera.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ringlet::particles::detail {
namespace {

using Numbers = std::vector<double>;

Numbers identity() {
  return {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
}

/// From (u, v, 1) to the point that a value of 1 stands for.
Numbers rays_of(Numbers k, double scale) {
  const Setting given = k;
  if (k.size() == 4) k = {k[0], 0, k[2], 0, k[1], k[3], 0, 0, 1};
  if (k.size() == 16 && k[3] == 0 && k[7] == 0 && k[11] == 0)
    k = {k[0], k[1], k[2], k[4], k[5], k[6], k[8], k[9], k[10]};
  if (k.size() != 9 || k[0] == 0 || k[4] == 0 || k[3] != 0 || k[6] != 0 || k[7] != 0 || k[8] != 1) {
    throw ArgumentError(fmt::format(
        "intrinsics must be FX FY CX CY, or a camera's matrix row by row, not {}", to_text(given)));
  }
  const double across = scale / k[0];
  const double down = scale / k[4];
  const double skew = k[1] / k[4];
  return {across,
          -across * skew,
          across * (skew * k[5] - k[2]),
          0,
          0,
          down,
          -down * k[5],
          0,
          0,
          0,
          scale,
          0,
          0,
          0,
          0,
          0};
}

Numbers matrix_of(Start& start, const std::string& name, bool may_lack_last_row) {
  Numbers rows = start.numbers(name, {});
  if (rows.size() != 16 && (rows.size() != 12 || !may_lack_last_row)) {
    throw ArgumentError(fmt::format("{} must have 16 numbers, not {}", name, rows.size()));
  }
  rows.resize(16);
  return rows;
}

Numbers poses_of(Start& start, std::size_t images) {
  if (!start.has("poses")) return identity();
  Numbers rows = start.numbers("poses", {});
  if (rows.size() != 16 && rows.size() != 16 * images) {
    throw ArgumentError(
        fmt::format("poses must have 16 numbers, or 16 for each of the {} images, not {}", images,
                    rows.size()));
  }
  for (std::size_t last = 12; last < rows.size(); last += 16) {
    if (std::ranges::equal(std::span(rows).subspan(last, 4), Numbers{0, 0, 0, 1})) continue;
    throw ArgumentError(
        fmt::format("pose {} must be given row by row, and end with 0 0 0 1", last / 16));
  }
  return rows;
}

}  // namespace

DepthCamera::DepthCamera(Start& start, std::size_t images, bool has_colours,
                         const Numbers& of_scene)
    : is_pinhole(!start.has("unprojection")),
      is_projected(has_colours && start.has("colour_projection")) {
  if (is_pinhole && of_scene.empty() && !start.has("intrinsics")) {
    throw ArgumentError("depth images need the camera's intrinsics, or an unprojection");
  }
  rows = is_pinhole ? rays_of(start.numbers("intrinsics", of_scene), start.number("scale", 0.001))
                    : matrix_of(start, "unprojection", false);
  const Numbers projection =
      is_projected ? matrix_of(start, "colour_projection", true) : identity();
  const Numbers placed = poses_of(start, images);
  rows.insert(rows.end(), projection.begin(), projection.end());
  rows.insert(rows.end(), placed.begin(), placed.end());
  poses = placed.size() / 16;
}

}  // namespace ringlet::particles::detail
