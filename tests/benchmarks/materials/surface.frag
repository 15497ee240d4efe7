// A stack of layers from the material editor, weathered and lit.

#include "frame.glsl"
#include "nodes.glsl"
#include "lighting.glsl"

layout(set = 1, binding = 1) uniform sampler2D maps[6];
layout(set = 1, binding = 2) uniform sampler2DArray layer_maps;
layout(set = 1, binding = 3) uniform sampler2D height_map;
layout(set = 1, binding = 4) uniform sampler2D lightmap;

layout(location = 0) in vec3 in_position;
layout(location = 1) in vec3 in_normal;
layout(location = 2) in vec4 in_tangent;
layout(location = 3) in vec4 in_uvs;
layout(location = 4) in vec4 in_colour;
layout(location = 5) in vec4 in_clip;
layout(location = 6) in vec4 in_previous_clip;

layout(location = 0) out vec4 out_colour;
layout(location = 1) out vec4 out_normal_roughness;
layout(location = 2) out vec2 out_motion;

struct Point {
  vec3 position;
  vec3 normal;
  vec3 view;
  vec2 uv;
  vec4 colour;
};

struct Layer {
  vec3 albedo;
  vec3 normal;
  float roughness;
  float metalness;
  float occlusion;
  float coverage;
};

Layer cover(Layer below, Layer above) {
  float t = smoothstep(0.2, 0.8, above.coverage);
  return Layer(mix(below.albedo, above.albedo, t), mix(below.normal, above.normal, t),
               mix(below.roughness, above.roughness, t), mix(below.metalness, above.metalness, t),
               mix(below.occlusion, above.occlusion, t), max(below.coverage, t));
}

// Defines `Layer evaluate(Point p)`.
#include "graph.glsl"

vec2 parallax(vec2 uv, vec3 view) {
  vec2 dx = dFdx(uv);
  vec2 dy = dFdy(uv);
  float steps = floor(mix(24.0, 8.0, saturate(view.z)));
  vec2 stride = view.xy / max(view.z, 0.2) * material.parallax_depth / steps;
  float ray = 1.0;
  float gap = 0.0;
  float last_gap = 1.0;
  for (int i = 0; i < int(steps); ++i) {
    gap = ray - textureGrad(height_map, uv, dx, dy).r;
    if (gap <= 0.0) break;
    last_gap = gap;
    ray -= 1.0 / steps;
    uv -= stride;
  }
  return uv + stride * saturate(-gap / max(last_gap - gap, 1e-3));
}

void weather(inout Layer layer, Point p) {
#if WETNESS
  float wet = saturate(frame.weather.x * (1.5 - layer.occlusion));
  layer.albedo *= mix(1.0, 0.4, wet * (1.0 - layer.metalness));
  layer.roughness = mix(layer.roughness, 0.1, wet);
  layer.normal = mix(layer.normal, vec3(0, 0, 1), wet * wet);
#endif
#if SNOW
  float snow = frame.weather.y * saturate(p.normal.y + value_noise(p.position.xz) - 0.5) *
               saturate((p.position.y - frame.weather.z) / (frame.weather.w - frame.weather.z));
  layer = cover(layer, Layer(vec3(0.9), vec3(0, 0, 1), 0.6, 0.0, 1.0, snow));
#endif
}

void main() {
  Point p;
  p.position = in_position;
  p.normal = normalize(in_normal);
  p.view = normalize(frame.camera_position.xyz - in_position);
  p.uv = in_uvs.xy;
  p.colour = saturate(in_colour);
#if TWO_SIDED
  if (!gl_FrontFacing) p.normal = -p.normal;
#endif
  vec3 tangent = normalize(in_tangent.xyz - p.normal * dot(p.normal, in_tangent.xyz));
  mat3 basis = mat3(tangent, cross(p.normal, tangent) * in_tangent.w, p.normal);
#if PARALLAX
  p.uv = parallax(p.uv, p.view * basis);
#endif

  Layer layer = evaluate(p);
#if ALPHA_TEST
  if (layer.coverage < material.alpha_cutoff) discard;
#endif
#if LOD_FADE
  const float bayer[16] = {0, 8, 2, 10, 12, 4, 14, 6, 3, 11, 1, 9, 15, 7, 13, 5};
  uvec2 pixel = uvec2(gl_FragCoord.xy) % 4u;
  if (bayer[pixel.y * 4u + pixel.x] < 16.0 * draw.lod_fade) discard;
#endif
  weather(layer, p);

  Shading s;
  s.position = p.position;
  s.geometric_normal = p.normal;
  s.normal = p.normal;
#if NORMAL_MAP
  s.normal = normalize(basis * layer.normal);
#endif
  s.tangent = tangent;
  s.view = p.view;
  s.diffuse = layer.albedo * (1.0 - layer.metalness);
  s.f0 = mix(vec3(0.04), layer.albedo, layer.metalness);
  s.roughness = clamp(layer.roughness, 0.089, 1.0);
#if SPECULAR_ANTIALIASING
  vec3 dx = dFdx(p.normal);
  vec3 dy = dFdy(p.normal);
  s.roughness = sqrt(saturate(s.roughness * s.roughness + min(0.3 * (dot(dx, dx) + dot(dy, dy)), 0.2)));
#endif
  s.depth = -(frame.view * vec4(p.position, 1)).z;

  vec2 screen = gl_FragCoord.xy * frame.inverse_resolution;
  float occlusion = layer.occlusion;
#if SCREEN_OCCLUSION
  occlusion = min(occlusion, textureLod(screen_occlusion, screen, 0.0).r);
#endif
  vec3 colour = reflected(s, frame.sun_direction.xyz) * frame.sun_colour.rgb;
#if CASCADES > 0
  colour *= sun_shadow(s);
#endif
#if CLUSTERED_LIGHTS
  colour += clustered_lights(s, screen);
#endif
#if LIGHTMAP
  vec4 baked = texture(lightmap, in_uvs.zw);
  colour += s.diffuse * occlusion * baked.rgb * baked.a * 8.0;
#else
  colour += s.diffuse * occlusion * irradiance(s.normal);
#endif
#if PROBE
  colour += environment(s, occlusion);
#endif
#if EMISSIVE
  colour += texture(maps[5], p.uv).rgb * material.emissive.rgb * exp2(material.emissive.w);
#endif

  out_colour = vec4(fogged(colour, s, screen) * frame.exposure, layer.coverage);
  out_normal_roughness = vec4(s.normal * 0.5 + 0.5, s.roughness);
  out_motion = vec2(0);
#if MOTION_VECTORS
  out_motion = 0.5 * (in_clip.xy / in_clip.w - in_previous_clip.xy / in_previous_clip.w);
#endif
}
