// What the programs for points, spheres and segments share. An element has up to two ends.

uniform mat4 eye_from_world;
uniform mat4 clip_from_eye;
uniform bool flat_view;

#ifdef VERTEX

// Positions arrive as their bits, since a driver may convert doubles on the host.
layout(location = 0) in uvec4 first_words;
layout(location = 1) in uvec2 first_more_words;
layout(location = 2) in vec4 first_paint;
layout(location = 3) in float first_age;
layout(location = 4) in uvec4 second_words;
layout(location = 5) in uvec2 second_more_words;
layout(location = 6) in vec4 second_paint;
layout(location = 7) in float second_age;

uniform bool doubles;
uniform bool scaled;
uniform vec4 scale;  // The low end, the inverse of the range, and alpha.
uniform sampler2D colour_map;

bool is_finite(uint bits) { return (bits & 0x7f800000u) != 0x7f800000u; }

// The bits of the float that is next to a double, towards zero.
uint narrow(uvec2 words) {
  int exponent = int(words.y >> 20 & 0x7ffu) - 1023 + 127;
  if (exponent <= 0) return 0u;
  return words.y & 0x80000000u | uint(min(exponent, 255)) << 23 | (words.y & 0xfffffu) << 3 |
         words.x >> 29;
}

// False for a position that is not finite.
bool read_position(uvec4 words, uvec2 more_words, out vec3 position) {
  uvec3 bits = doubles ? uvec3(narrow(words.xy), narrow(words.zw), narrow(more_words)) : words.xyz;
  position = uintBitsToFloat(bits);
  if (flat_view) position.z = 0.0;
  return is_finite(bits.x) && is_finite(bits.y) && is_finite(bits.z);
}

vec3 to_eye(vec3 position) { return (eye_from_world * vec4(position, 1.0)).xyz; }

vec4 read_colour(vec4 paint) {
  if (!scaled) return clamp(paint, 0.0, 1.0);
  if ((floatBitsToUint(paint.x) & 0x7fffffffu) > 0x7f800000u) return vec4(vec3(0.5), scale.z);
  float level = clamp((paint.x - scale.x) * scale.y, 0.0, 1.0) * 255.0;
  return vec4(texelFetch(colour_map, ivec2(level + 0.5, 0), 0).rgb, scale.z);
}

#endif
