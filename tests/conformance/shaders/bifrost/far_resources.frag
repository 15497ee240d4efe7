#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_nonuniform_qualifier : require

// Resources and varyings past what an instruction can name, and modifiers that Bifrost lacks.

layout(binding = 0) uniform sampler2D near[20];
layout(binding = 1) uniform texture2D far[120];
layout(binding = 2) uniform sampler apart;
layout(binding = 3) uniform isampler2DArray layers;
layout(binding = 4) uniform usampler3D volume;
layout(binding = 5) uniform Choice { uint which; vec2 place; };
layout(binding = 6) uniform samplerBuffer texels;

layout(location = 0) in vec4 early;
layout(location = 21) in vec4 late;
layout(location = 22) flat in uvec4 bits;
layout(location = 0) out vec4 sampled;
layout(location = 1) out uvec4 packed;
layout(location = 2) out vec4 halves;

void main() {
  sampled = texture(near[1], early.xy) + texture(near[9], early.zw) + textureLod(near[19], place, 0);
  sampled += texture(sampler2D(far[119], apart), late.xy) + texture(near[which % 20], late.zw);
  sampled += textureLod(sampler2D(far[0], apart), vec2(0.25, 0.75), 1);
  sampled += texelFetch(texels, int(bits.x % 4));

  packed = texelFetch(layers, ivec3(bits.xyz % 2), 0) + texelFetchOffset(volume, ivec3(0), 0, ivec3(1));
  const u8vec4 bytes = unpack8(bits.x);
  packed.x += pack32(u8vec4(bytes.w, bytes.y, uint8_t(bits.y), bytes.z));
  packed.y ^= ~(uint(int(bits.z) >> 3) & bits.w);
  packed.z += (bits.x & 0xff) - (bits.y >> 16) + (bits.z >> 24) * (bits.w & 0xffff);
  packed.w += bits.x < bits.y ? bits.z : bits.w;

  const f16vec4 h = f16vec4(early);
  const f16vec2 bound = max(min(abs(h.xy), abs(h.zw)), f16vec2(0));
  const f16vec2 product = fma(abs(h.yx), -h.zw, abs(h.xx)) + abs(h.wz);
  halves = vec4(bound, product) + vec4(int(-late.x), float(h.y) * float(h.z) + float(h.w), 1 / float(h.y), 0);
}
