#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(push_constant) uniform Push { ivec2 size; };
layout(std430, binding = 0) readonly buffer Before { float before[]; };
layout(std430, binding = 1) writeonly buffer After { float after[]; };

float at(ivec2 cell) {
  bool inside = all(greaterThanEqual(cell, ivec2(0))) && all(lessThan(cell, size));
  return inside ? before[cell.y * size.x + cell.x] : 0.0;
}

void main() {
  ivec2 cell = ivec2(gl_GlobalInvocationID.xy);
  float around = at(cell + ivec2(1, 0)) + at(cell - ivec2(1, 0)) + at(cell + ivec2(0, 1)) +
                 at(cell - ivec2(0, 1));
  after[cell.y * size.x + cell.x] = mix(at(cell), around / 4.0, 0.5);
}
