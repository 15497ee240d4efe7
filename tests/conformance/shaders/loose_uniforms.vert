#version 450
// OpenGL's uniforms outside any block, beside a block that they displace.

layout(location = 0) uniform mat4 transform;
layout(location = 1) uniform float unused;
layout(location = 2) uniform vec3 offsets[3];
layout(location = 5) uniform int flips;
layout(binding = 0) uniform Scale { float scale; };
layout(location = 0) in vec3 position;

void main() {
  gl_Position = transform * vec4(position + offsets[gl_VertexID % 3], flips % 2 == 1 ? -scale : scale);
}
