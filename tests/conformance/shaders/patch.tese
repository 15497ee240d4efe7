#version 450
// Inputs for each vertex and for the whole patch.

layout(triangles) in;
layout(location = 0) in vec3 point[];
layout(location = 1) patch in vec3 centre;

void main() {
  vec3 sum = centre * gl_TessLevelInner[0];
  for (int i = 0; i < 3; ++i) sum += point[i] * gl_TessCoord[i];
  gl_Position = vec4(sum, gl_in[1].gl_Position.w);
}
