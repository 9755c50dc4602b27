#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "view/gl/platform.hpp"

namespace ringlet::view::detail {

class Surface;

/// One OpenGL context, ours or the caller's. It knows whether it is current, and keeps the objects
/// that are dropped while it is not.
class GlContext {
 public:
  using Delete = void (*)(unsigned id);

  /// The thread's current context, which keeps `owner` alive. Throws GraphicsError if there is
  /// none.
  static std::shared_ptr<GlContext> current(std::shared_ptr<Surface> owner = nullptr);

  GlContext(const NativeContext& native, std::shared_ptr<Surface> owner);
  GlContext(const GlContext&) = delete;
  GlContext& operator=(const GlContext&) = delete;
  ~GlContext();

  const NativeContext& native() const { return native_; }

  /// The name of the card, or of the software, that draws.
  const std::string& renderer() const { return renderer_; }

  /// "GLX" or "EGL", and why if that was the second choice.
  std::string route() const;

  bool is_current() const;

  /// Throws "cannot <action>: ..." unless it is current.
  void require_current(std::string_view action);

  /// Deletes an object now, or once the context is current again. Any thread may call it.
  void dispose(Delete remove, unsigned id);

 private:
  void delete_disposed();

  std::shared_ptr<Surface> owner_;
  NativeContext native_;
  std::string renderer_;
  // A new context may get a dead one's address, so each is marked by a shader with a unique text.
  unsigned mark_ = 0;
  std::string mark_text_;
  std::mutex mutex_;
  std::vector<std::pair<Delete, unsigned>> disposed_;
};

/// Owns the name of a buffer, texture, program or the like.
class GlObject {
 public:
  GlObject() = default;
  GlObject(std::shared_ptr<GlContext> context, GlContext::Delete remove, unsigned id)
      : context_(std::move(context)), remove_(remove), id_(id) {}
  GlObject(GlObject&&) noexcept = default;
  GlObject& operator=(GlObject&& other) noexcept {
    std::swap(context_, other.context_);
    std::swap(remove_, other.remove_);
    std::swap(id_, other.id_);
    return *this;
  }
  ~GlObject() {
    if (context_) context_->dispose(remove_, id_);
  }

  unsigned id() const { return id_; }

 private:
  std::shared_ptr<GlContext> context_;
  GlContext::Delete remove_ = nullptr;
  unsigned id_ = 0;
};

}  // namespace ringlet::view::detail
