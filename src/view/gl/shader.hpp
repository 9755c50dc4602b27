#pragma once

#include <string_view>

#include "view/gl/context.hpp"

namespace ringlet::view::detail {

/// A GLSL program from one text, which is compiled with VERTEX, FRAGMENT and, if it names it,
/// GEOMETRY defined in turn.
class Shader {
 public:
  Shader(const std::shared_ptr<GlContext>& context, std::string_view source);

  void use() const;
  int uniform(const char* name) const;

  /// These set a uniform of the program in use.
  void set(const char* name, int value) const;
  void set(const char* name, double value) const;
  void set(const char* name, double x, double y) const;
  void set(const char* name, double x, double y, double z, double w) const;

 private:
  GlObject program_;
};

}  // namespace ringlet::view::detail
