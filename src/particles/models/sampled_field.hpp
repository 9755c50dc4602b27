#pragma once

#include <functional>
#include <string>

#include "ringlet/particles/field.hpp"
#include "ringlet/particles/values.hpp"

namespace ringlet::particles::detail {

/// The OpenCL C of sample(), for fields of `dtype`.
std::string sampling_source(DType dtype);

/// The cells along each axis, as sample() takes them.
Vector cells_of(const SampledField& field);

/// `value` at the centre of each of so many cells along each axis.
SampledField tabulate(const compute::Queue& queue, DType dtype, const Box& box,
                      std::size_t dimensions, std::size_t cells,
                      const std::function<Vector(const Vector&)>& value);

}  // namespace ringlet::particles::detail
