#version 450
// Invocations that read each other's outputs.

layout(vertices = 5) out;
layout(location = 0) in vec3 corner[];
layout(location = 0) out vec3 point[];
layout(location = 1) patch out vec3 centre;

void main() {
  point[gl_InvocationID] = corner[gl_InvocationID] * gl_PatchVerticesIn;
  barrier();
  if (gl_InvocationID < 4) gl_TessLevelOuter[gl_InvocationID] = length(point[gl_InvocationID + 1]);
  if (gl_InvocationID == 4) centre = point[0] + point[2] + gl_PrimitiveID;
}
