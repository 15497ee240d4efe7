#version 450
// Invocations that emit different numbers of vertices.

layout(lines, invocations = 2) in;
layout(line_strip, max_vertices = 6) out;
layout(location = 0) in int count[];
layout(location = 0) out float along;

void main() {
  for (int i = 0; i < min(count[gl_InvocationID], 6); ++i) {
    along = i / 5.0;
    gl_Position = mix(gl_in[0].gl_Position, gl_in[1].gl_Position, along);
    EmitVertex();
    if (i % 2 == 1) EndPrimitive();
  }
}
