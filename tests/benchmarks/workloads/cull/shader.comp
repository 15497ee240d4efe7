#version 450
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer Spheres { vec4 spheres[]; };
layout(std430, binding = 1) readonly buffer Frustum { vec4 planes[6]; };
layout(std430, binding = 2) buffer Count { uint visible; };

void main() {
  vec4 sphere = spheres[gl_GlobalInvocationID.x];
  for (int i = 0; i < 6; i++) {
    precise vec3 along = planes[i].xyz * sphere.xyz;
    precise float distance = along.x + along.y + along.z + planes[i].w;
    if (distance < -abs(sphere.w)) return;
  }
  atomicAdd(visible, 1u);
}
