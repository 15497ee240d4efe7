#version 460
#extension GL_EXT_nonuniform_qualifier : require

// More storage buffers than have their addresses pushed, and each kind of atomic.

layout(local_size_x = 12) in;
layout(binding = 0) buffer Few { uint sums[12]; uint total; uint most; uint tickets; uint swapped[12]; };
layout(binding = 1) readonly buffer Many { uint value; } many[70];
layout(binding = 2, r32ui) uniform uimage2DArray counts;
layout(binding = 3, r32ui) uniform uimageBuffer row;
shared uint bits;
shared uint own[12];

void main() {
  const uint i = gl_LocalInvocationIndex;
  if (gl_WorkGroupID != uvec3(0)) return;
  uint sum = many[nonuniformEXT(i)].value;
#define TEN(n) for (int k = n; k < n + 10; ++k) sum = sum * 3 + many[k].value
  TEN(0); TEN(10); TEN(20); TEN(30); TEN(40); TEN(50); TEN(60);
  if (i == 0) bits = 0;
  own[i] = sum;
  barrier();
  atomicOr(bits, 1u << i);
  atomicAdd(total, sum);
  atomicMax(most, sum);
  atomicAdd(tickets, 1);
  barrier();
  sums[i] = bits + atomicAdd(own[i], 5) + atomicExchange(own[i], 7) + atomicCompSwap(own[i], 7, 9);
  sums[i] += atomicCompSwap(swapped[i], swapped[i], sum) + own[i];
  imageAtomicAdd(counts, ivec3(0, 0, 0), i);
  if (i == 0) imageStore(row, 1, imageLoad(row, 0) + imageSize(row));
}
