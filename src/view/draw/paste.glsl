// Fills the viewport with a texture, averaging `samples` x `samples` texels for each pixel.

#ifdef VERTEX

void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0.0, 1.0); }

#endif
#ifdef FRAGMENT

uniform sampler2D image;
uniform vec2 origin;
out vec4 result;

void main() {
  ivec2 first = ivec2(gl_FragCoord.xy - origin) * samples;
  result = vec4(0.0);
  for (int i = 0; i < samples * samples; ++i) {
    result += min(texelFetch(image, first + ivec2(i % samples, i / samples), 0), 1.0);
  }
  result /= float(samples * samples);
}

#endif
