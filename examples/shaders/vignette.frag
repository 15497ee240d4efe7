#version 450
// Darkens a picture towards its corners, and parts its colours there as a cheap lens does.
// kiln run vignette.spv --target llvmpipe --size 960x540 --image 0.0=photo.png --out picture

layout(binding = 0) uniform sampler2D picture;

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
  vec2 outwards = uv - 0.5;
  vec2 fringe = 0.006 * outwards;
  vec3 seen = vec3(texture(picture, uv).r, texture(picture, uv - fringe).g,
                   texture(picture, uv - 2.0 * fringe).b);
  colour = vec4(seen * (1.0 - smoothstep(0.3, 0.9, length(outwards))), 1);
}
