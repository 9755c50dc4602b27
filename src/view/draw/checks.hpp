#pragma once

#include <optional>
#include <string_view>

#include "ringlet/view/drawables.hpp"
#include "view/sharing/buffer_state.hpp"

namespace ringlet::view::detail {

/// Checks the parts of one call. Each failure is an ArgumentError: "cannot <action>: ...".
class Checks {
 public:
  Checks(std::string_view action, const GlContext& gl) : action_(action), gl_(gl) {}

  [[noreturn]] void refuse(std::string_view cause) const;

  const BufferState& positions(const AnySharedBuffer& buffer) const;

  /// One float for each of `count` elements.
  const BufferState& floats(std::string_view name, const AnySharedBuffer& buffer,
                            std::size_t count) const;
  const BufferState& colours(const AnySharedBuffer& buffer, std::size_t count) const;

  /// How many of `size` elements to take.
  std::size_t count(std::optional<std::size_t> wanted, std::size_t size) const;

  void positive(std::string_view name, double value, double most) const;
  void colour(const Colour& colour) const;
  void scale(const ColourScale& scale) const;
  void same_context(const GlContext& other) const;

 private:
  const BufferState& ready(std::string_view name, const AnySharedBuffer& buffer,
                           std::size_t count) const;

  std::string_view action_;
  const GlContext& gl_;
};

}  // namespace ringlet::view::detail
