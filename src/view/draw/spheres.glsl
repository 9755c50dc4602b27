// A sphere is a square that faces the eye, in which each sample casts a ray.

uniform float radius;  // In the eye's unit.

#ifdef VERTEX

out vec3 place;
out vec4 paint;

void main() {
  vec3 position;
  bool finite = read_position(first_words, first_more_words, position);
  place = to_eye(position);
  paint = finite ? read_colour(first_paint) : vec4(0.0);
}

#endif
#ifdef GEOMETRY

layout(points) in;
layout(triangle_strip, max_vertices = 4) out;
in vec3 place[];
in vec4 paint[];
flat out vec3 centre;
flat out vec4 colour;
out vec3 offset;

void main() {
  float away = length(place[0]);
  if (!(paint[0].a > 0.0) || !flat_view && away <= radius) return;
  vec3 ahead = flat_view ? vec3(0.0, 0.0, -1.0) : place[0] / away;
  vec3 right = normalize(cross(ahead, abs(ahead.y) < 0.9 ? vec3(0, 1, 0) : vec3(1, 0, 0)));
  vec3 up = cross(right, ahead);
  // The cone of rays that touch the sphere is wider than it, at its centre.
  float reach = flat_view ? radius : radius * inversesqrt(1.0 - pow(radius / away, 2.0));
  for (int corner = 0; corner < 4; ++corner) {
    centre = place[0];
    colour = paint[0];
    offset = reach * (float(corner % 2 * 2 - 1) * right + float(corner / 2 * 2 - 1) * up);
    gl_Position = clip_from_eye * vec4(place[0] + offset, 1.0);
    EmitVertex();
  }
}

#endif
#ifdef FRAGMENT

flat in vec3 centre;
flat in vec4 colour;
in vec3 offset;
out vec4 result;

void main() {
  vec3 ray = flat_view ? vec3(0.0, 0.0, -1.0) : normalize(centre + offset);
  vec3 miss = (offset - dot(offset, ray) * ray) / radius;
  float inside = 1.0 - dot(miss, miss);
  if (inside < 0.0) discard;
  vec3 normal = miss - sqrt(inside) * ray;
  vec4 clip = clip_from_eye * vec4(centre + radius * normal, 1.0);
  gl_FragDepth = 0.5 + 0.5 * clip.z / clip.w;

  const vec3 light = vec3(-0.36, 0.48, 0.8);
  float diffuse = 0.3 + 0.7 * max(dot(normal, light), 0.0);
  float gloss = 0.25 * pow(max(dot(normal, normalize(light - ray)), 0.0), 48.0);
  result = vec4(colour.rgb * diffuse + gloss, colour.a);
}

#endif
