#version 450
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer Bodies { vec4 bodies[]; };
layout(std430, binding = 1) writeonly buffer Pulls { vec4 pulls[]; };

void main() {
  vec3 here = bodies[gl_GlobalInvocationID.x].xyz, pull = vec3(0.0);
  for (int other = 0; other < bodies.length(); other++) {
    vec3 apart = bodies[other].xyz - here;
    float nearness = inversesqrt(dot(apart, apart) + 0.01);
    pull += apart * (bodies[other].w * nearness * nearness * nearness);
  }
  pulls[gl_GlobalInvocationID.x] = vec4(pull / 4096.0, 0.0);
}
