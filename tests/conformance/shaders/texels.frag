#version 450
// Depth comparison, gathers, fetches and queries.

layout(binding = 0) uniform sampler2DShadow shadow;
layout(binding = 1) uniform sampler2D plane;
layout(binding = 2) uniform usampler2DArray numbers;
layout(binding = 3) uniform samplerCube cube;
layout(binding = 4) uniform samplerBuffer list;
layout(location = 0) in vec4 at;
layout(location = 1) flat in ivec4 cell;
layout(location = 0) out vec4 results[8];

void main() {
  results[0] = vec4(texture(shadow, at.xyz), textureLod(shadow, at.yxz, 0), 0, 1);
  results[1] = textureGather(shadow, at.xy, at.z);
  results[2] = textureGatherOffset(plane, at.xy, cell.xy % 4, 2);
  results[3] = textureGather(cube, at.xyz - 0.5, 1);
  results[4] = texelFetch(plane, cell.xy % 4, cell.z % 3);
  results[5] = vec4(texture(numbers, at.xyz));
  results[6] = texelFetch(list, cell.w);
  results[7] = vec4(textureSize(numbers, cell.x % 4), textureQueryLevels(cube));
}
