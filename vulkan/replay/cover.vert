#version 450
// Six triangles that each cover the viewport: both windings, at depths 0, 0.5 and 1.

void main() {
  int triangle = gl_VertexIndex / 3, corner = gl_VertexIndex % 3;
  vec2 position = vec2(corner == 1 ? 3 : -1, corner == 2 ? 3 : -1);
  gl_Position = vec4(triangle % 2 == 0 ? position : position.yx, 0.5 * (triangle / 2), 1);
}
