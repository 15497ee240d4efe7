#version 450
// Divides each edge of a triangle more finely the nearer it is to the eye.

layout(vertices = 3) out;
layout(binding = 0) uniform Camera {
  mat4 view_projection;
  vec3 eye;
};

void main() {
  int own = gl_InvocationID;
  gl_out[gl_InvocationID].gl_Position = gl_in[own].gl_Position;
  vec3 middle = (gl_in[(own + 1) % 3].gl_Position.xyz + gl_in[(own + 2) % 3].gl_Position.xyz) / 2.0;
  gl_TessLevelOuter[own] = clamp(64.0 / distance(middle, eye), 1.0, 64.0);
  barrier();
  if (own == 0) {
    gl_TessLevelInner[0] =
        max(gl_TessLevelOuter[0], max(gl_TessLevelOuter[1], gl_TessLevelOuter[2]));
  }
}
