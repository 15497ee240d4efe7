#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(std430, binding = 0) writeonly buffer Picture { uint counts[]; };

void main() {
  uvec2 pixel = gl_GlobalInvocationID.xy;
  vec2 c = vec2(pixel) / 512.0 - vec2(1.5, 1.0);
  precise vec2 z = vec2(0.0);
  uint count = 0u;
  for (; count < 256u; count++) {
    precise float size = z.x * z.x + z.y * z.y;
    if (size > 4.0) break;
    z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
  }
  counts[pixel.y * 1024u + pixel.x] = count;
}
