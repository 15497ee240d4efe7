#version 450
// Each dimension of texture, and each way of choosing a level.

layout(binding = 0) uniform sampler1D line;
layout(binding = 1) uniform sampler2D plane;
layout(binding = 2) uniform sampler3D volume;
layout(binding = 3) uniform samplerCube cube;
layout(binding = 4) uniform sampler2DArray planes;
layout(binding = 5) uniform samplerCubeArray cubes;
layout(location = 0) in vec4 at;
layout(location = 0) out vec4 results[8];

void main() {
  results[0] = texture(line, at.x);
  results[1] = texture(plane, at.xy, at.z);
  results[2] = texture(volume, at.xyz);
  results[3] = textureLod(cube, at.xyz - 0.5, 3 * at.w);
  results[4] = textureOffset(planes, vec3(at.xy, 3 * at.z), ivec2(2, -3));
  results[5] = textureLod(cubes, vec4(at.xyz - 0.5, 3 * at.w), 0);
  results[6] = textureGrad(plane, at.xy, at.zw / 8, at.wx / 4);
  results[7] = textureProj(plane, vec3(at.xy, at.z + 3));
}
