#version 450
// A Julia set, coloured by how soon each point escapes and lit along its edge.
// kiln run julia.spv --target llvmpipe --size 960x540 --out picture

layout(constant_id = 0) const int kSteps = 300;
layout(constant_id = 1) const float kSeedReal = -0.7746;
layout(constant_id = 2) const float kSeedImaginary = 0.1245;

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

vec2 times(vec2 a, vec2 b) { return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

vec3 palette(float t) {
  vec3 night = vec3(0.01, 0.01, 0.05), sea = vec3(0.02, 0.25, 0.5);
  vec3 gold = vec3(1.0, 0.55, 0.1), cream = vec3(1.0, 0.95, 0.8);
  vec3 cool = mix(night, sea, smoothstep(0.0, 0.3, t));
  vec3 warm = mix(gold, cream, smoothstep(0.6, 1.0, t));
  return mix(cool, warm, smoothstep(0.25, 0.6, t));
}

vec3 shade(vec2 z, float pixel) {
  vec2 slope = vec2(1, 0);
  for (int i = 0; i < kSteps; ++i) {
    slope = 2.0 * times(z, slope);
    z = times(z, z) + vec2(kSeedReal, kSeedImaginary);
    float radius = length(z);
    if (radius > 32.0) {
      float steps = float(i) + 3.0 - log2(log2(radius));
      float gap = radius * log(radius) / length(slope);
      float glow = exp(-gap / pixel);
      return palette(pow(steps / float(kSteps), 0.8)) * (0.75 + 0.5 * glow);
    }
  }
  return palette(1.0);
}

void main() {
  // Derivatives give the picture's shape, so pixels are square at any size.
  vec2 texel = vec2(dFdx(uv.x), dFdy(uv.y));
  float pixel = 1.9 * texel.y;
  vec2 centre = (uv - 0.5) / texel * pixel;

  vec3 light = vec3(0);
  for (int i = 0; i < 4; ++i) {
    light += shade(centre + (vec2(i & 1, i >> 1) - 0.5) * 0.5 * pixel, pixel);
  }
  colour = vec4(pow(light / 4.0, vec3(1.0 / 2.2)), 1);
}
