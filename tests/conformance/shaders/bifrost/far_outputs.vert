#version 460

// With a point size there is one program, which stores its position as it does a varying.

layout(location = 0) in vec4 near;
layout(location = 20) in ivec2 far;
layout(location = 0) out vec3 early;
layout(location = 18) flat out ivec4 late;

void main() {
  gl_Position = near;
  gl_PointSize = near.x * 8;
  early = near.wzy;
  late = ivec4(far, gl_VertexIndex, gl_InstanceIndex + gl_DrawID);
}
