// Swizzles, write masks and dot products, with uniforms in every place of a slot.
#version 460

layout(binding = 0) uniform Scene {
  mat4 columns;
  layout(row_major) mat4 rows;
  vec3 light;
  float gloss;
  vec4 table[40];
};
layout(push_constant) uniform Push {
  layout(offset = 8) vec2 shift;
  layout(offset = 36) int mode;
};
layout(location = 0) in vec3 position;
layout(location = 1) in vec4 colour;
layout(location = 3, component = 1) in ivec2 pair;
layout(location = 0) out vec4 mixed;
layout(location = 1) out vec2 low;
layout(location = 1, component = 2) out vec2 high;
layout(location = 2) flat out uvec4 bits;
layout(location = 3) out vec3 never_written;
layout(location = 20) out vec4 far[3];

void main() {
  const vec4 world = rows * vec4(position, 1);
  gl_Position = columns * world;
  gl_PointSize = dot(vec4(position, 1), colour);
  const vec3 normal = normalize(world.zxy + 1.5);
  mixed = mix(colour.wzyx, vec4(cross(normal, light), 0.5), lessThan(colour, world));
  mixed.yw = clamp(mixed.xz * shift + vec2(0.25, -2), 0, 1);
  low = -abs(colour.zx) / vec2(3.3, gloss + 9);
  high = mode > pair.x ? table[pair.y & 31].wy : unpackHalf2x16(packHalf2x16(colour.xy));
  bits = uvec4(pair.yx * mode, gl_VertexIndex, packUnorm4x8(step(0.5, colour))) ^ uvec4(1, 2, 3, 4);
  far = vec4[](colour, vec4(any(greaterThan(colour.xy, shift))), fract(table[2] * table[3] + table[4]));
}
