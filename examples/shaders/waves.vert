#version 450
// Lifts a flat grid into travelling waves.

layout(push_constant) uniform Frame {
  mat4 view_projection;
  float seconds;
};

layout(location = 0) in vec2 place;
layout(location = 0) out vec3 normal;

// The direction and frequency of each wave, then its height.
const vec3 kWaves[] = {{0.9, 0.3, 0.4}, {-1.1, 1.7, 0.15}, {3.1, -2.3, 0.05}};

void main() {
  float height = 0;
  vec2 slope = vec2(0);
  for (int i = 0; i < kWaves.length(); ++i) {
    float phase = dot(kWaves[i].xy, place) + seconds * sqrt(9.8 * length(kWaves[i].xy));
    height += kWaves[i].z * sin(phase);
    slope += kWaves[i].z * cos(phase) * kWaves[i].xy;
  }
  normal = normalize(vec3(-slope, 1));
  gl_Position = view_projection * vec4(place, height, 1);
}
