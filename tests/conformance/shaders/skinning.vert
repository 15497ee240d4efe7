#version 450
// Matrices of both layouts, indexed by an input.

layout(binding = 0) uniform Bones {
  layout(row_major) mat4 camera;
  mat4 bones[4];
};
layout(location = 0) in vec4 position;
layout(location = 1) in uvec2 joints;
layout(location = 0) out vec3 normal;
layout(location = 0, component = 3) out float height;
layout(location = 1) flat out int number;

void main() {
  mat4 skin = bones[joints.x % 4] + bones[joints.y % 4];
  gl_Position = camera * skin * position;
  normal = normalize(mat3(skin) * position.zyx);
  height = sin(position.y) + pow(abs(position.z), 2.2);
  number = gl_VertexIndex * 4 + gl_InstanceIndex;
}
