// Reverses each work-group's values through local memory, and adds `offset` to them.
__kernel void reverse_groups(__global const uint* input, __global uint* output, uint offset,
                             __local uint* tile) {
  const size_t item = get_local_id(0);
  tile[item] = input[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  output[get_global_id(0)] = tile[get_local_size(0) - 1 - item] + offset;
}
