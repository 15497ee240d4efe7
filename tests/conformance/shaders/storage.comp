#version 450
// Storage images, shared memory, atomics and subgroups.
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x = 8, local_size_y = 3) in;
layout(binding = 0, rgba16f) uniform image2D halves;
layout(binding = 1, rgba8_snorm) uniform image3D bytes;
layout(binding = 2, r32ui) uniform uimage2D counts;
layout(binding = 3) buffer Sums { uint sums[]; };
layout(binding = 4) readonly buffer Terms { uint terms[]; };
shared uint partial[24];

void main() {
  ivec2 at = ivec2(gl_GlobalInvocationID.xy);
  uint own = gl_LocalInvocationIndex;
  imageStore(halves, at, imageLoad(halves, at).wzyx * imageLoad(bytes, ivec3(at, 1)));
  imageStore(bytes, ivec3(at, 2), imageLoad(bytes, ivec3(at, 3)).yxwz);
  imageAtomicAdd(counts, at / 2, terms[own]);
  partial[own] = subgroupInclusiveAdd(terms[own]);
  barrier();
  sums[at.y * 16 + at.x] = partial[23 - own];
}
