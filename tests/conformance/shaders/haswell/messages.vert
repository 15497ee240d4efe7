// Memory and images from two vertices that go different ways.
#version 460

layout(binding = 0) uniform sampler2D flats[2];
layout(binding = 1) uniform sampler2DArrayShadow shadows;
layout(binding = 2) uniform samplerCube cube;
layout(binding = 3) buffer Data {
  uint total;
  vec3 items[];
};
layout(push_constant) uniform Push { int which; };
layout(location = 0) in vec4 given;
layout(location = 1) in ivec2 place;
layout(location = 0) out vec4 texels[4];

void main() {
  vec3 own[40];
  for (int i = 0; i < 40; ++i) own[i] = items[i & 7] * i;
  own[place.x & 31].zx = given.xy;
  gl_Position = vec4(own[place.y & 31], items.length());
  texels[0] = textureLod(flats[which & 1], given.yx, 1) + textureLod(cube, given.xyz + 0.1, 0);
  texels[1] = texelFetch(flats[0], place & 1, 0) + textureSize(flats[1], 0).xyxy;
  texels[2] = textureGatherOffset(flats[0], given.zw, ivec2(1, -2), 2);
  switch (place.x & 3) {
    case 0: texels[3] = textureGrad(flats[1], given.xy, given.zw, given.wz); break;
    case 1: atomicAdd(total, 3);
    case 2: texels[3] = vec4(textureGrad(shadows, given, vec2(0), vec2(0))); break;
    default: texels[3] = textureLodOffset(flats[0], given.xy, 0, ivec2(3, 1));
  }
}
