// What every stage of every material sees.

#define PI 3.14159265
#define saturate(x) clamp(x, 0.0, 1.0)

layout(set = 0, binding = 0) uniform Frame {
  mat4 view;
  mat4 view_projection;
  mat4 previous_view_projection;
  vec4 camera_position;
  vec4 jitter;
  vec4 wind;  // Direction and strength.
  vec2 inverse_resolution;
  float time;
  float exposure;
  vec4 sun_direction;
  vec4 sun_colour;
  mat4 cascade_matrices[4];
  vec4 cascade_ends;
  vec4 shadow;  // Texel size, depth bias, normal bias and fade distance.
  uvec4 cluster_counts;
  vec2 cluster_slices;  // Scale and bias of the logarithm of depth.
  float probe_levels;
  float probe_intensity;
  vec4 probe_centre;
  vec4 probe_extent;
  vec4 irradiance[9];
  vec4 fog_colour;
  vec4 fog;  // Density, falloff with height, base height and start.
  vec4 weather;  // Wetness, snow, and the heights between which snow begins.
} frame;

layout(set = 1, binding = 0) uniform Material {
  vec4 uv_transform;
  vec4 emissive;
  vec4 sheen;
  vec4 subsurface;
  float parallax_depth;
  float alpha_cutoff;
  float coat;
  float coat_roughness;
  float anisotropy;
  float stiffness;
  vec4 parameters[PARAMETERS];
} material;

layout(push_constant) uniform Draw {
  mat4 model;
  vec4 lightmap_transform;
  uint first_instance;
  uint first_bone;
  uint morph_stride;
  float lod_fade;
} draw;
