#include "view/draw/history.hpp"

#include <fmt/core.h>

#include "view/draw/checks.hpp"
#include "view/gl/buffer.hpp"

namespace ringlet::view {
namespace {

void store(detail::BufferCopy& copy, const detail::BufferState& source, std::size_t count) {
  const std::size_t bytes = count * source.element.bytes();
  if (bytes > copy.room) {
    // Room to grow, since a count often rises a little with each frame.
    const std::size_t room = std::min(2 * bytes, source.bytes());
    copy = {detail::make_gl_buffer(source.interop->gl, room), room};
  }
  detail::copy_gl_buffer(source.id, copy.buffer.id(), bytes);
}

}  // namespace

TrailHistory::TrailHistory(std::size_t length) : state_(std::make_shared<detail::History>()) {
  if (length < 2) {
    throw ArgumentError(fmt::format("a trail needs at least 2 positions, not {}", length));
  }
  state_->length = length;
}

void TrailHistory::push(const AnySharedBuffer& positions, const PushOptions& options) const {
  constexpr std::string_view action = "extend trails";
  detail::History& history = *state_;
  const auto& gl = detail::state_of(positions, action)->interop->gl;
  const detail::Checks checks(action, *gl);
  const detail::BufferState& source = checks.positions(positions);
  const std::size_t count = checks.count(options.count, source.size);
  const auto* ages = options.ages ? &checks.floats("ages", *options.ages, count) : nullptr;
  if (!history.snapshots.empty()) {
    checks.same_context(*history.gl);
    if (source.element != history.element) {
      checks.refuse(fmt::format("they hold {}, not {}; clear them first", history.element.name(),
                                source.element.name()));
    }
  }
  history.gl = gl;
  history.element = source.element;

  detail::Snapshot snapshot;
  if (history.snapshots.size() == history.length) {
    snapshot = std::move(history.snapshots.front());
    history.snapshots.pop_front();
  }
  store(snapshot.positions, source, count);
  if (ages != nullptr) store(snapshot.ages, *ages, count);
  snapshot.count = count;
  snapshot.has_ages = ages != nullptr;
  history.snapshots.push_back(std::move(snapshot));
}

void TrailHistory::clear() const {
  state_->snapshots.clear();
  state_->gl.reset();
}

}  // namespace ringlet::view
