#include "view/draw/checks.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>

namespace ringlet::view::detail {

void Checks::refuse(std::string_view cause) const {
  throw ArgumentError(fmt::format("cannot {}: {}", action_, cause));
}

void Checks::same_context(const GlContext& other) const {
  if (&other != &gl_) refuse("a buffer belongs to another OpenGL context");
}

const BufferState& Checks::ready(std::string_view name, const AnySharedBuffer& buffer,
                                 std::size_t count) const {
  BufferState& state = *state_of(buffer, action_);
  same_context(*state.interop->gl);
  state.require_ready(action_);
  if (state.size < count) {
    refuse(fmt::format("there are {} {} for {} positions", state.size, name, count));
  }
  return state;
}

const BufferState& Checks::positions(const AnySharedBuffer& buffer) const {
  const BufferState& state = ready("positions", buffer, 0);
  const auto [dtype, lanes] = state.element;
  if ((dtype != DType::float32 && dtype != DType::float64) || lanes < 2 || lanes > 4) {
    refuse(fmt::format("positions are floats or doubles with 2, 3 or 4 lanes, not {}",
                       state.element.name()));
  }
  return state;
}

const BufferState& Checks::floats(std::string_view name, const AnySharedBuffer& buffer,
                                  std::size_t count) const {
  const BufferState& state = ready(name, buffer, count);
  if (state.element != Element{DType::float32, 1}) {
    refuse(fmt::format("{} are of type float, not {}", name, state.element.name()));
  }
  return state;
}

const BufferState& Checks::colours(const AnySharedBuffer& buffer, std::size_t count) const {
  const BufferState& state = ready("colours", buffer, count);
  if (state.element != Element{DType::float32, 4} && state.element != Element{DType::uint8, 4}) {
    refuse(fmt::format("colours are float4 or uchar4, not {}; a ColourScale takes floats",
                       state.element.name()));
  }
  return state;
}

std::size_t Checks::count(std::optional<std::size_t> wanted, std::size_t size) const {
  const std::size_t count = wanted.value_or(size);
  if (count > size) refuse(fmt::format("the count is {}, and there are {} positions", count, size));
  if (count > std::numeric_limits<int>::max()) {
    refuse(fmt::format("OpenGL takes fewer than 2^31 elements at once, not {}", count));
  }
  return count;
}

void Checks::positive(std::string_view name, double value, double most) const {
  if (!(value > 0)) refuse(fmt::format("the {} must be positive, not {}", name, value));
  if (value > most) refuse(fmt::format("the {} must be at most {:g}, not {}", name, most, value));
}

void Checks::colour(const Colour& colour) const {
  for (const float part : {colour.red, colour.green, colour.blue, colour.alpha}) {
    if (!(part >= 0 && part <= 1)) {
      refuse(fmt::format("the parts of a colour are from 0 to 1, not {}", part));
    }
  }
}

void Checks::scale(const ColourScale& scale) const {
  colour({.alpha = scale.alpha});
  const auto low = static_cast<float>(scale.low);
  const auto high = static_cast<float>(scale.high);
  if (!(low < high) || !std::isfinite(high - low)) {
    refuse(fmt::format("a colour scale must rise between finite floats, not from {} to {}",
                       scale.low, scale.high));
  }
}

}  // namespace ringlet::view::detail
