#include "view/gl/texture.hpp"

#include <epoxy/gl.h>
#include <fmt/core.h>

namespace ringlet::view::detail {

GlObject make_texture(const std::shared_ptr<GlContext>& context, Size size, unsigned format,
                      const void* pixels) {
  GLuint id = 0;
  glGenTextures(1, &id);
  glBindTexture(GL_TEXTURE_2D, id);
  glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
  glPixelStorei(GL_UNPACK_ALIGNMENT, 4);
  glPixelStorei(GL_UNPACK_ROW_LENGTH, 0);
  const bool depth = format == GL_DEPTH_COMPONENT24;
  glTexImage2D(GL_TEXTURE_2D, 0, static_cast<GLint>(format), size.width, size.height, 0,
               depth ? GL_DEPTH_COMPONENT : GL_BGRA,
               depth ? GL_UNSIGNED_INT : GL_UNSIGNED_INT_8_8_8_8_REV, pixels);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  return {context, [](unsigned name) { glDeleteTextures(1, &name); }, id};
}

RenderTarget::RenderTarget(const std::shared_ptr<GlContext>& context, Size size, unsigned format,
                           bool depth)
    : size_(size), colour_(make_texture(context, size, format)) {
  GLuint id = 0;
  glGenFramebuffers(1, &id);
  framebuffer_ = {context, [](unsigned name) { glDeleteFramebuffers(1, &name); }, id};
  glBindFramebuffer(GL_FRAMEBUFFER, id);
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, colour_.id(), 0);
  if (depth) {
    depth_ = make_texture(context, size, GL_DEPTH_COMPONENT24);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_TEXTURE_2D, depth_.id(), 0);
  }
  if (glCheckFramebufferStatus(GL_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE) {
    throw GraphicsError(fmt::format("{} cannot draw into {} x {} samples (OpenGL error {:#x})",
                                    context->renderer(), size.width, size.height, glGetError()));
  }
}

void RenderTarget::bind() const {
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer_.id());
  glViewport(0, 0, size_.width, size_.height);
}

}  // namespace ringlet::view::detail
