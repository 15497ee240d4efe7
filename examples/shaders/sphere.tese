#version 450
// Pushes the points of a divided triangle out onto the unit sphere.

layout(triangles, fractional_odd_spacing) in;
layout(binding = 0) uniform Camera {
  mat4 view_projection;
  vec3 eye;
};

layout(location = 0) out vec3 normal;

void main() {
  mat3 corners = mat3(gl_in[0].gl_Position.xyz, gl_in[1].gl_Position.xyz, gl_in[2].gl_Position.xyz);
  normal = normalize(corners * gl_TessCoord);
  gl_Position = view_projection * vec4(normal, 1);
}
