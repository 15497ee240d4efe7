#version 450
layout(local_size_x = 256) in;
layout(std430, binding = 0) readonly buffer Values { float values[]; };
layout(std430, binding = 1) writeonly buffer Sums { float sums[]; };
shared float partial[256];

void main() {
  uint i = gl_LocalInvocationIndex, first = gl_WorkGroupID.x * 512u + i;
  partial[i] = values[first] + values[first + 256u];
  barrier();
  for (uint width = 128u; width > 0u; width >>= 1) {
    if (i < width) partial[i] += partial[i + width];
    barrier();
  }
  if (i == 0u) sums[gl_WorkGroupID.x] = partial[0];
}
