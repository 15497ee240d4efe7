#version 450
// Turns each point in front of the eye into a square that faces it.

layout(points) in;
layout(triangle_strip, max_vertices = 4) out;

layout(location = 0) in float radius[];
layout(location = 0) out vec2 uv;

void main() {
  if (gl_in[0].gl_Position.w <= 0.0) return;
  for (int corner = 0; corner < 4; ++corner) {
    vec2 place = vec2(corner & 1, corner >> 1);
    uv = place;
    gl_Position = gl_in[0].gl_Position + vec4((2.0 * place - 1.0) * radius[0], 0, 0);
    EmitVertex();
  }
}
