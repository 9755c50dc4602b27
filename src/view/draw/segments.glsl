// A segment is a rectangle on the screen, with soft edges.

uniform vec2 viewport;  // In samples, like the width.
uniform float width;
uniform bool round_ends;

#ifdef VERTEX

uniform vec2 fade;  // Of each end.
uniform float max_jump;
out vec4 first_clip;
out vec4 second_clip;
out vec4 first_colour;
out vec4 second_colour;

void main() {
  vec3 first, second;
  bool finite = read_position(first_words, first_more_words, first);
  finite = read_position(second_words, second_more_words, second) && finite;
  first_clip = clip_from_eye * vec4(to_eye(first), 1.0);
  second_clip = clip_from_eye * vec4(to_eye(second), 1.0);
  first_colour = read_colour(first_paint);
  second_colour = read_colour(second_paint);
  bool jumps = max_jump > 0.0 && length((second - first) / max_jump) > 1.0;
  bool shown = finite && !jumps && !(second_age < first_age) &&
               min(first_colour.a, second_colour.a) > 0.0;
  first_colour.a *= fade.x;
  second_colour.a = shown ? second_colour.a * fade.y : 0.0;
}

#endif
#ifdef GEOMETRY

layout(points) in;
layout(triangle_strip, max_vertices = 4) out;
in vec4 first_clip[];
in vec4 second_clip[];
in vec4 first_colour[];
in vec4 second_colour[];
out vec4 colour;
out vec2 place;  // Along the segment, and across it.
flat out float extent;

// Cuts off what lies beyond one plane, given each end's distance inside it.
bool cut(inout vec2 kept, float first, float second) {
  if (first < 0.0 && second < 0.0) return false;
  if (first < 0.0) kept.x = max(kept.x, first / (first - second));
  if (second < 0.0) kept.y = min(kept.y, first / (first - second));
  return kept.x < kept.y;
}

void main() {
  vec4 a = first_clip[0];
  vec4 b = second_clip[0];
  vec2 kept = vec2(0.0, 1.0);
  if (!(second_colour[0].a > 0.0) || !cut(kept, a.z + a.w, b.z + b.w)) return;
  // Ends far outside the picture would cost the edges their precision.
  for (int axis = 0; axis < 2; ++axis) {
    if (!cut(kept, 4.0 * a.w + a[axis], 4.0 * b.w + b[axis])) return;
    if (!cut(kept, 4.0 * a.w - a[axis], 4.0 * b.w - b[axis])) return;
  }
  vec3 ends[2];
  for (int end = 0; end < 2; ++end) {
    vec4 clip = mix(a, b, kept[end]);
    ends[end] = clip.xyz / clip.w * vec3(viewport / 2.0, 1.0);
  }
  float size = distance(ends[0].xy, ends[1].xy);
  vec2 along = size > 0.0 ? (ends[1].xy - ends[0].xy) / size : vec2(1.0, 0.0);
  float reach = width / 2.0 + 0.5;
  for (int corner = 0; corner < 4; ++corner) {
    int end = corner / 2;
    vec2 shift = reach * vec2(round_ends ? end * 2 - 1 : 0, corner % 2 * 2 - 1);
    vec2 screen = ends[end].xy + shift.x * along + shift.y * vec2(-along.y, along.x);
    colour = mix(first_colour[0], second_colour[0], kept[end]);
    place = vec2(float(end) * size, 0.0) + shift;
    extent = size;
    gl_Position = vec4(screen / viewport * 2.0, ends[end].z, 1.0);
    EmitVertex();
  }
}

#endif
#ifdef FRAGMENT

uniform vec2 part;  // Draws the samples that are covered more than x, and at most y.
in vec4 colour;
in vec2 place;
flat in float extent;
out vec4 result;

void main() {
  float away = length(vec2(place.x - clamp(place.x, 0.0, extent), place.y));
  float covered = min(width / 2.0 + 0.5 - away, min(width, 1.0));
  if (covered <= part.x || covered > part.y) discard;
  result = vec4(colour.rgb, colour.a * covered);
}

#endif
