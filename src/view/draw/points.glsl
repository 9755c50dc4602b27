uniform float diameter;  // In samples.

#ifdef VERTEX

flat out vec4 colour;

void main() {
  vec3 position;
  bool finite = read_position(first_words, first_more_words, position);
  colour = read_colour(first_paint);
  const vec4 outside = vec4(0.0, 0.0, 2.0, 1.0);
  gl_Position = finite && colour.a > 0.0 ? clip_from_eye * vec4(to_eye(position), 1.0) : outside;
  gl_PointSize = max(diameter, 1.0);
}

#endif
#ifdef FRAGMENT

flat in vec4 colour;
out vec4 result;

void main() {
  // The smallest stay square, or they would flicker as they cross the samples.
  if (diameter > 2.0 && length(gl_PointCoord - 0.5) > 0.5) discard;
  result = colour;
}

#endif
