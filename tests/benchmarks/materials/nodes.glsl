// The functions behind the material editor's nodes.

float luminance(vec3 colour) { return dot(colour, vec3(0.2126, 0.7152, 0.0722)); }

float hash(vec2 p) {
  vec3 q = fract(p.xyx * vec3(0.1031, 0.1030, 0.0973));
  q += dot(q, q.yzx + 3.33);
  return fract((q.x + q.y) * q.z);
}

float value_noise(vec2 p) {
  vec2 cell = floor(p);
  vec2 t = smoothstep(0.0, 1.0, p - cell);
  return mix(mix(hash(cell), hash(cell + vec2(1, 0)), t.x),
             mix(hash(cell + vec2(0, 1)), hash(cell + vec2(1, 1)), t.x), t.y);
}

float fractal_noise(vec2 p, int octaves) {
  float sum = 0.0;
  float amplitude = 0.5;
  for (int i = 0; i < octaves; ++i) {
    sum += amplitude * value_noise(p);
    p = mat2(1.6, 1.2, -1.2, 1.6) * p;
    amplitude *= 0.5;
  }
  return sum;
}

vec2 rotate_uv(vec2 uv, float angle) {
  float s = sin(angle);
  float c = cos(angle);
  return mat2(c, s, -s, c) * (uv - 0.5) + 0.5;
}

vec3 shift_hue(vec3 colour, float turns) {
  const vec3 grey = vec3(0.57735);
  float c = cos(2.0 * PI * turns);
  return colour * c + cross(grey, colour) * sin(2.0 * PI * turns) +
         grey * dot(grey, colour) * (1.0 - c);
}

vec3 overlay(vec3 base, vec3 top) {
  return mix(2.0 * base * top, 1.0 - 2.0 * (1.0 - base) * (1.0 - top), step(0.5, base));
}

float contrast(float value, float amount) { return saturate(mix(-amount, 1.0 + amount, value)); }

vec3 unpack_normal(vec2 texel, float strength) {
  vec2 xy = (texel * 2.0 - 1.0) * strength;
  return vec3(xy, sqrt(max(1.0 - dot(xy, xy), 0.01)));
}

vec3 blend_normals(vec3 base, vec3 detail) {
  return normalize(vec3(base.xy + detail.xy, base.z * detail.z));
}

vec4 triplanar(sampler2D map, vec3 position, vec3 normal) {
  vec3 weights = pow(abs(normal) + 0.001, vec3(4.0));
  weights /= weights.x + weights.y + weights.z;
  return texture(map, position.zy) * weights.x + texture(map, position.xz) * weights.y +
         texture(map, position.xy) * weights.z;
}
