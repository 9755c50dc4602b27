#include "particles/models/sampled_field.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "particles/set/transfer.hpp"
#include "ringlet/compute/argument.hpp"

namespace ringlet::particles::detail {

std::string sampling_source(DType dtype) {
  constexpr std::string_view source =
#include "sampled_field.cl.inc"
      ;
  return fmt::format("typedef {} FieldValue;\n{}", compute::opencl_name(dtype), source);
}

Vector cells_of(const SampledField& field) {
  Vector cells{1, 1, 1};
  std::ranges::copy(field.shape, cells.begin());
  return cells;
}

SampledField tabulate(const compute::Queue& queue, DType dtype, const Box& box,
                      std::size_t dimensions, std::size_t cells,
                      const std::function<Vector(const Vector&)>& value) {
  std::vector<double> numbers;
  for (std::size_t cell = 0; cell < cells * cells * (dimensions == 3 ? cells : 1); ++cell) {
    Vector x{};
    for (std::size_t axis = dimensions, rest = cell; axis-- > 0; rest /= cells) {
      const double share = (static_cast<double>(rest % cells) + 0.5) / static_cast<double>(cells);
      x.at(axis) = std::lerp(box.low.at(axis), box.high.at(axis), share);
    }
    const Vector sample = value(x);
    numbers.insert(numbers.end(), sample.data(), sample.data() + dimensions);
  }
  return {upload_new(queue, {dtype}, numbers), std::vector(dimensions, cells)};
}

}  // namespace ringlet::particles::detail
