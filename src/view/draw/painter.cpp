#include "view/draw/painter.hpp"

#include <epoxy/gl.h>

#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>

#include "view/draw/history.hpp"
#include "view/draw/palette.hpp"
#include "view/gl/buffer.hpp"
#include "view/gl/texture.hpp"

namespace ringlet::view::detail {
namespace {

constexpr const char* elements_source =
#include "elements.glsl.inc"
    ;
constexpr const char* points_source =
#include "points.glsl.inc"
    ;
constexpr const char* spheres_source =
#include "spheres.glsl.inc"
    ;
constexpr const char* segments_source =
#include "segments.glsl.inc"
    ;

constexpr double widest_line = 1000;

// The attributes of elements.glsl, counted from those of an end.
enum Attribute : GLuint { words, more_words, paint_value, age, attributes_per_end };
constexpr GLuint first_end = 0;
constexpr GLuint second_end = attributes_per_end;

const void* at_byte(std::size_t offset) {
  return reinterpret_cast<const void*>(offset);  // NOLINT(performance-no-int-to-ptr)
}

void detach_attributes() {
  for (const GLuint end : {first_end, second_end}) {
    for (GLuint i = 0; i < attributes_per_end; ++i) glDisableVertexAttribArray(end + i);
    glVertexAttribI4ui(end + more_words, 0, 0, 0, 0);
    glVertexAttrib1f(end + age, 0);
  }
}

/// Reads an end's positions from element `first` on, and then every `step`th.
void attach_positions(GLuint end, unsigned buffer, Element element, std::size_t first = 0,
                      std::size_t step = 1) {
  const std::size_t offset = first * element.bytes();
  const auto stride = static_cast<GLsizei>(step * element.bytes());
  glBindBuffer(GL_ARRAY_BUFFER, buffer);
  glEnableVertexAttribArray(end + words);
  glVertexAttribIPointer(end + words, element.bytes() == 8 ? 2 : 4, GL_UNSIGNED_INT, stride,
                         at_byte(offset));
  if (element.bytes() < 32) return;
  glEnableVertexAttribArray(end + more_words);
  glVertexAttribIPointer(end + more_words, 2, GL_UNSIGNED_INT, stride, at_byte(offset + 16));
}

void attach_values(GLuint attribute, unsigned buffer, Element element, std::size_t first = 0) {
  const bool bytes = element.dtype == DType::uint8;
  glBindBuffer(GL_ARRAY_BUFFER, buffer);
  glEnableVertexAttribArray(attribute);
  glVertexAttribPointer(attribute, static_cast<GLint>(element.lanes),
                        bytes ? GL_UNSIGNED_BYTE : GL_FLOAT, bytes ? GL_TRUE : GL_FALSE, 0,
                        at_byte(first * element.bytes()));
}

/// The second end takes the colour of the element `ahead` of the first's.
void attach_colouring(const Shader& shader, const Checks& checks, const Colouring& colouring,
                      std::size_t count, std::optional<std::size_t> ahead = {}) {
  const auto* scale = std::get_if<ColourScale>(&colouring);
  shader.set("scaled", scale != nullptr ? 1 : 0);
  if (const auto* one = std::get_if<Colour>(&colouring)) {
    checks.colour(*one);
    for (const GLuint end : {first_end, second_end}) {
      glVertexAttrib4f(end + paint_value, one->red, one->green, one->blue, one->alpha);
    }
    return;
  }
  if (scale != nullptr) {
    checks.scale(*scale);
    shader.set("scale", scale->low, 1 / (scale->high - scale->low), scale->alpha, 0);
  }
  const BufferState& values = scale != nullptr
                                  ? checks.floats("values", scale->values, count)
                                  : checks.colours(std::get<AnySharedBuffer>(colouring), count);
  attach_values(first_end + paint_value, values.id, values.element);
  if (ahead) attach_values(second_end + paint_value, values.id, values.element, *ahead);
}

void draw_elements(std::size_t count) {
  if (count > 0) glDrawArrays(GL_POINTS, 0, static_cast<GLsizei>(count));
}

/// These write no depth, so they come after all that could hide them.
bool is_see_through(const Drawable& drawable) {
  const auto* points = std::get_if<Points>(&drawable);
  return points != nullptr ? points->additive : std::holds_alternative<Trails>(drawable);
}

}  // namespace

Painter::Painter(std::shared_ptr<GlContext> gl) : gl_(std::move(gl)) {
  std::array<std::uint32_t, 256> levels{};
  for (std::size_t i = 0; i < levels.size(); ++i) {
    levels.at(i) = scale_colour(static_cast<double>(i) / 255);
  }
  colour_map_ = make_texture(gl_, {256, 1}, GL_RGBA8, levels.data());
  box_edges_ = make_gl_buffer(gl_, 0);
}

void Painter::paint(std::span<const Drawable> drawables, const std::optional<Box>& box,
                    const Colour& box_colour, const Projection& projection, Size target) {
  projection_ = projection;
  target_ = target;
  glEnable(GL_DEPTH_TEST);
  glDepthFunc(GL_LEQUAL);
  glEnable(GL_BLEND);
  glEnable(GL_PROGRAM_POINT_SIZE);
  glBindTexture(GL_TEXTURE_2D, colour_map_.id());

  const auto start = [&](bool see_through) {
    glDepthMask(GL_TRUE);
    // A flat picture is stacked in the order of the list.
    if (projection.flat) glClear(GL_DEPTH_BUFFER_BIT);
    glDepthMask(see_through ? GL_FALSE : GL_TRUE);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
  };
  const auto paint_those = [&](const auto& chosen) {
    for (const Drawable& drawable : drawables) {
      if (!chosen(drawable)) continue;
      start(is_see_through(drawable));
      std::visit([&](const auto& each) { paint(each); }, drawable);
    }
  };
  paint_those([&](const Drawable& each) { return projection.flat || !is_see_through(each); });
  if (box) {
    start(true);
    paint(*box, box_colour);
  }
  paint_those([&](const Drawable& each) { return !projection.flat && is_see_through(each); });
  detach_attributes();
}

const Shader& Painter::use(const char* source, Element positions) {
  auto found = shaders_.find(source);
  if (found == shaders_.end()) {
    found = shaders_.try_emplace(source, gl_, std::string(elements_source) + source).first;
  }
  const Shader& shader = found->second;
  shader.use();
  glUniformMatrix4fv(shader.uniform("eye_from_world"), 1, GL_FALSE,
                     &projection_.eye_from_world[0][0]);
  glUniformMatrix4fv(shader.uniform("clip_from_eye"), 1, GL_FALSE,
                     &projection_.clip_from_eye[0][0]);
  shader.set("flat_view", projection_.flat ? 1 : 0);
  shader.set("doubles", positions.dtype == DType::float64 ? 1 : 0);
  detach_attributes();
  return shader;
}

const Shader& Painter::use_segments(Element positions, double width, bool round_ends) {
  const Shader& shader = use(segments_source, positions);
  shader.set("viewport", target_.width, target_.height);
  shader.set("width", width * samples);
  shader.set("round_ends", round_ends ? 1 : 0);
  shader.set("fade", 1, 1);
  shader.set("part", 0, 1);
  shader.set("max_jump", 0.0);
  return shader;
}

void Painter::paint(const Points& points) {
  const Checks checks("draw points", *gl_);
  const BufferState& positions = checks.positions(points.positions);
  const std::size_t count = checks.count(points.count, positions.size);
  std::array<GLfloat, 2> sizes{};
  glGetFloatv(GL_POINT_SIZE_RANGE, sizes.data());
  checks.positive("size", points.size, sizes[1] / samples);
  const Shader& shader = use(points_source, positions.element);
  shader.set("diameter", points.size * samples);
  attach_positions(first_end, positions.id, positions.element);
  attach_colouring(shader, checks, points.colour, count);
  if (points.additive) glBlendFunc(GL_SRC_ALPHA, GL_ONE);
  draw_elements(count);
}

void Painter::paint(const Spheres& spheres) {
  const Checks checks("draw spheres", *gl_);
  const BufferState& positions = checks.positions(spheres.positions);
  const std::size_t count = checks.count(spheres.count, positions.size);
  checks.positive("radius", spheres.radius, std::numeric_limits<float>::max());
  const Shader& shader = use(spheres_source, positions.element);
  shader.set("radius", spheres.radius * glm::length(glm::dvec4(projection_.eye_from_world[0])));
  attach_positions(first_end, positions.id, positions.element);
  attach_colouring(shader, checks, spheres.colour, count);
  draw_elements(count);
}

void Painter::paint(const LineStrip& strip) {
  const Checks checks("draw a line strip", *gl_);
  const BufferState& positions = checks.positions(strip.positions);
  const std::size_t count = checks.count(strip.count, positions.size);
  checks.positive("width", strip.width, widest_line);
  const Shader& shader = use_segments(positions.element, strip.width, true);
  attach_positions(first_end, positions.id, positions.element);
  attach_positions(second_end, positions.id, positions.element, 1);
  attach_colouring(shader, checks, strip.colour, count, 1);
  const std::size_t segments = std::max<std::size_t>(count, 1) - 1;
  // A soft edge that wrote its depth would cut a notch into the next segment.
  constexpr double solid = 0.99;
  shader.set("part", solid, 1);
  draw_elements(segments);
  glDepthMask(GL_FALSE);
  shader.set("part", 0, solid);
  draw_elements(segments);
}

void Painter::paint(const Trails& trails) {
  const Checks checks("draw trails", *gl_);
  checks.positive("width", trails.width, widest_line);
  checks.positive("largest jump", trails.max_jump, std::numeric_limits<double>::infinity());
  const History& history = *Internals::state(trails.history);
  const auto& snapshots = history.snapshots;
  if (snapshots.empty()) return;
  checks.same_context(*history.gl);
  const std::size_t count = checks.count(trails.count, snapshots.back().count);
  const Shader& shader = use_segments(history.element, trails.width, false);
  if (trails.max_jump < std::numeric_limits<float>::max()) shader.set("max_jump", trails.max_jump);
  attach_colouring(shader, checks, trails.colour, count, 0);

  const auto fade = [&](std::size_t i) {
    return 1 -
           static_cast<double>(snapshots.size() - 1 - i) / static_cast<double>(history.length - 1);
  };
  for (std::size_t i = 1; i < snapshots.size(); ++i) {
    const Snapshot& older = snapshots[i - 1];
    const Snapshot& newer = snapshots[i];
    const std::size_t in_both = std::min({count, older.count, newer.count});
    if (in_both == 0) continue;
    for (const auto& [end, snapshot] : {std::pair(first_end, &older), {second_end, &newer}}) {
      attach_positions(end, snapshot->positions.buffer.id(), history.element);
      if (older.has_ages && newer.has_ages) {
        attach_values(end + age, snapshot->ages.buffer.id(), {});
      } else {
        glDisableVertexAttribArray(end + age);
        glVertexAttrib1f(end + age, 0);
      }
    }
    shader.set("fade", fade(i - 1), fade(i));
    draw_elements(in_both);
  }
}

void Painter::paint(const Box& box, const Colour& colour) {
  check_box(box);
  const bool rectangle = projection_.flat || box.low[2] == box.high[2];
  std::vector<std::array<double, 4>> ends;
  const auto add = [&](unsigned corner) {
    const auto along = [&](unsigned axis) {
      return (corner >> axis & 1U ? box.high : box.low)[axis];
    };
    ends.push_back({along(0), along(1), along(2), 0});
  };
  const unsigned corners = rectangle ? 4 : 8;
  for (unsigned corner = 0; corner < corners; ++corner) {
    for (unsigned axis = 1; axis < corners; axis *= 2) {
      if ((corner & axis) != 0) continue;
      add(corner);
      add(corner | axis);
    }
  }
  glBindBuffer(GL_ARRAY_BUFFER, box_edges_.id());
  glBufferData(GL_ARRAY_BUFFER, static_cast<GLsizeiptr>(std::span(ends).size_bytes()), ends.data(),
               GL_STREAM_DRAW);
  constexpr Element element{DType::float64, 4};
  const Shader& shader = use_segments(element, 1, false);
  attach_positions(first_end, box_edges_.id(), element, 0, 2);
  attach_positions(second_end, box_edges_.id(), element, 1, 2);
  attach_colouring(shader, Checks("draw a box", *gl_), colour, 0);
  draw_elements(ends.size() / 2);
}

}  // namespace ringlet::view::detail
