// Images that typed messages cannot read as they are.
#version 460

layout(local_size_x = 4, local_size_y = 4) in;
layout(binding = 0, rgba16f) uniform image2D halves;
layout(binding = 1, rg32f) uniform image2D pairs;
layout(binding = 2, rg8i) uniform iimage2D bytes;
layout(binding = 3, rgba8_snorm) uniform image2D signs;
layout(binding = 4, rgba32f) uniform readonly image2D wide;
layout(binding = 5, rgb10_a2ui) uniform uimage2D packed;

void main() {
  const ivec2 at = ivec2(gl_GlobalInvocationID.xy);
  imageStore(halves, at, imageLoad(halves, at).wzyx);
  imageStore(pairs, at, imageLoad(pairs, at).yxzw + imageLoad(wide, at));
  imageStore(bytes, at, imageLoad(bytes, at).yxzw >> imageLoad(bytes, at).w);
  imageStore(signs, at, imageLoad(signs, at).yzwx);
  imageStore(packed, at, imageLoad(packed, at).zxyw);
}
