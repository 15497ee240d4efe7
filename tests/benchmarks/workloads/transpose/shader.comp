#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(std430, binding = 0) readonly buffer Source { float source[]; };
layout(std430, binding = 1) writeonly buffer Result { float result[]; };
shared float tile[16][17];

void main() {
  uvec2 local = gl_LocalInvocationID.xy, corner = gl_WorkGroupID.xy * 16u;
  tile[local.y][local.x] = source[(corner.y + local.y) * 2048u + corner.x + local.x];
  barrier();
  result[(corner.x + local.y) * 2048u + corner.y + local.x] = tile[local.x][local.y];
}
