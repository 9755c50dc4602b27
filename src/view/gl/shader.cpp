#include "view/gl/shader.hpp"

#include <epoxy/gl.h>
#include <fmt/core.h>

#include <array>

#include "ringlet/view/error.hpp"

namespace ringlet::view::detail {

Shader::Shader(const std::shared_ptr<GlContext>& context, std::string_view source)
    : program_(
          context, [](unsigned id) { glDeleteProgram(id); }, glCreateProgram()) {
  constexpr std::array<std::pair<GLenum, std::string_view>, 3> stages{
      {{GL_VERTEX_SHADER, "VERTEX"},
       {GL_GEOMETRY_SHADER, "GEOMETRY"},
       {GL_FRAGMENT_SHADER, "FRAGMENT"}}};
  std::array<char, 4096> message{};
  std::string log;
  for (const auto& [kind, name] : stages) {
    if (source.find(name) == std::string_view::npos) continue;
    const std::string text = fmt::format("#version 330 core\n#define {}\n{}", name, source);
    const char* start = text.c_str();
    const GLuint shader = glCreateShader(kind);
    glShaderSource(shader, 1, &start, nullptr);
    glCompileShader(shader);
    glGetShaderInfoLog(shader, message.size(), nullptr, message.data());
    log += message.data();
    glAttachShader(program_.id(), shader);
    glDeleteShader(shader);
  }
  glLinkProgram(program_.id());
  GLint linked = GL_FALSE;
  glGetProgramiv(program_.id(), GL_LINK_STATUS, &linked);
  if (linked == GL_TRUE) return;
  glGetProgramInfoLog(program_.id(), message.size(), nullptr, message.data());
  throw GraphicsError(
      fmt::format("{} cannot compile a shader:\n{}{}", context->renderer(), log, message.data()));
}

void Shader::use() const {
  glUseProgram(program_.id());
}

int Shader::uniform(const char* name) const {
  return glGetUniformLocation(program_.id(), name);
}

void Shader::set(const char* name, int value) const {
  glUniform1i(uniform(name), value);
}

void Shader::set(const char* name, double value) const {
  glUniform1f(uniform(name), static_cast<float>(value));
}

void Shader::set(const char* name, double x, double y) const {
  glUniform2f(uniform(name), static_cast<float>(x), static_cast<float>(y));
}

void Shader::set(const char* name, double x, double y, double z, double w) const {
  glUniform4f(uniform(name), static_cast<float>(x), static_cast<float>(y), static_cast<float>(z),
              static_cast<float>(w));
}

}  // namespace ringlet::view::detail
