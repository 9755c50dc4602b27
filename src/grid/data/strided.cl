// Where number i of a Strided lies.
static inline long place_of(long i, long first, long4 counts, long4 strides) {
  const long cell = counts.w > 1 ? i / counts.w : i;
  const long row = counts.z > 1 ? cell / counts.z : cell;
  const long plane = row / counts.y;
  return first + plane * strides.x + (row - plane * counts.y) * strides.y +
         (cell - row * counts.z) * strides.z + (i - cell * counts.w) * strides.w;
}
