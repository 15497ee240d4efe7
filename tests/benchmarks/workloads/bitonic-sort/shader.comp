#version 450
layout(local_size_x = 256) in;
layout(std430, binding = 0) buffer Keys { uint keys[]; };
shared uint tile[512];

void main() {
  uint i = gl_LocalInvocationIndex, first = gl_WorkGroupID.x * 512u + i;
  tile[i] = keys[first];
  tile[i + 256u] = keys[first + 256u];
  for (uint size = 2u; size <= 512u; size <<= 1) {
    for (uint gap = size >> 1; gap > 0u; gap >>= 1) {
      barrier();
      uint low = 2u * i - (i & (gap - 1u)), a = tile[low], b = tile[low + gap];
      if ((a > b) == ((low & size) == 0u)) {
        tile[low] = b;
        tile[low + gap] = a;
      }
    }
  }
  barrier();
  keys[first] = tile[i];
  keys[first + 256u] = tile[i + 256u];
}
