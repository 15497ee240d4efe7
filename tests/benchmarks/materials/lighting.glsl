// Forward shading: a sun with cascaded shadows, clustered lights, a probe and fog.

struct Light {
  vec3 position;
  float range;
  vec3 colour;
  uint is_spot;
  vec3 direction;
  int shadow_layer;
  vec2 cone;  // Scale and bias of the cosine.
  mat4 shadow_matrix;
};

layout(set = 0, binding = 1) readonly buffer Lights { Light lights[]; };
layout(set = 0, binding = 2) readonly buffer Clusters { uvec2 clusters[]; };
layout(set = 0, binding = 3) readonly buffer LightLists { uint light_lists[]; };
layout(set = 0, binding = 4) uniform sampler2DArrayShadow shadow_maps;
layout(set = 0, binding = 5) uniform samplerCube probe;
layout(set = 0, binding = 6) uniform sampler2D split_sum;
layout(set = 0, binding = 7) uniform sampler2D screen_occlusion;
layout(set = 0, binding = 8) uniform sampler3D fog_volume;

struct Shading {
  vec3 position;
  vec3 normal;
  vec3 geometric_normal;
  vec3 tangent;
  vec3 view;
  vec3 diffuse;
  vec3 f0;
  float roughness;
  float depth;
};

vec3 fresnel(vec3 f0, float cosine) { return f0 + (1.0 - f0) * pow(1.0 - cosine, 5.0); }

float distribution(float nh, float alpha) {
  float d = nh * nh * (alpha * alpha - 1.0) + 1.0;
  return alpha * alpha / (PI * d * d);
}

float stretched_distribution(Shading s, vec3 h, float alpha) {
  vec2 alphas = max(alpha * (1.0 + vec2(1, -1) * material.anisotropy), 0.01);
  float area = alphas.x * alphas.y;
  vec3 v = vec3(alphas.y * dot(s.tangent, h), alphas.x * dot(cross(s.normal, s.tangent), h),
                area * dot(s.normal, h));
  float w = area / dot(v, v);
  return area * w * w / PI;
}

float visibility(float nv, float nl, float alpha) {
  float a2 = alpha * alpha;
  return 0.5 / max(nl * sqrt(nv * nv * (1.0 - a2) + a2) + nv * sqrt(nl * nl * (1.0 - a2) + a2), 1e-4);
}

vec3 reflected(Shading s, vec3 l) {
  vec3 h = normalize(s.view + l);
  float nl = saturate(dot(s.normal, l));
  float nv = abs(dot(s.normal, s.view)) + 1e-4;
  float nh = saturate(dot(s.normal, h));
  float lh = saturate(dot(l, h));
  float alpha = s.roughness * s.roughness;
  float d;
#if ANISOTROPY
  d = stretched_distribution(s, h, alpha);
#else
  d = distribution(nh, alpha);
#endif
  vec3 f = fresnel(s.f0, lh);
  vec3 colour = (s.diffuse * (1.0 - f) / PI + d * visibility(nv, nl, alpha) * f) * nl;
#if SHEEN
  float inverse = 1.0 / max(material.sheen.w, 0.07);
  float fibres = (2.0 + inverse) * pow(max(1.0 - nh * nh, 0.0078), 0.5 * inverse) / (2.0 * PI);
  colour += material.sheen.rgb * fibres * nl / (4.0 * (nl + nv - nl * nv));
#endif
#if SUBSURFACE
  float through = exp2(saturate(dot(s.view, -l)) * material.subsurface.w - material.subsurface.w);
  colour += material.subsurface.rgb * s.diffuse * mix(saturate(0.5 - 0.5 * nl), 1.0, through) / PI;
#endif
#if CLEAR_COAT
  float coat = fresnel(vec3(0.04), lh).x * material.coat;
  float gloss = distribution(saturate(dot(s.geometric_normal, h)),
                             clamp(material.coat_roughness, 0.05, 1.0));
  colour = colour * (1.0 - coat) +
           gloss * coat * saturate(dot(s.geometric_normal, l)) * 0.25 / max(lh * lh, 1e-3);
#endif
  return colour;
}

float filtered_shadow(vec3 at, float layer) {
  float lit = 0.0;
  for (int y = -SHADOW_RADIUS; y <= SHADOW_RADIUS; ++y) {
    for (int x = -SHADOW_RADIUS; x <= SHADOW_RADIUS; ++x) {
      vec2 uv = at.xy * 0.5 + 0.5 + vec2(x, y) * frame.shadow.x;
      lit += texture(shadow_maps, vec4(uv, layer, at.z - frame.shadow.y));
    }
  }
  return lit / float((2 * SHADOW_RADIUS + 1) * (2 * SHADOW_RADIUS + 1));
}

float cascade_shadow(Shading s, int cascade) {
  vec3 position = s.position + s.geometric_normal * frame.shadow.z * float(cascade + 1);
  return filtered_shadow((frame.cascade_matrices[cascade] * vec4(position, 1)).xyz, float(cascade));
}

float sun_shadow(Shading s) {
  int cascade = 0;
  for (int i = 0; i < CASCADES - 1; ++i) {
    if (s.depth > frame.cascade_ends[i]) cascade = i + 1;
  }
  float lit = cascade_shadow(s, cascade);
#if BLEND_CASCADES
  float next = saturate(10.0 * s.depth / frame.cascade_ends[cascade] - 9.0);
  if (next > 0.0 && cascade < CASCADES - 1) lit = mix(lit, cascade_shadow(s, cascade + 1), next);
#endif
  return mix(lit, 1.0, smoothstep(0.8, 1.0, s.depth / frame.shadow.w));
}

vec3 clustered_lights(Shading s, vec2 screen) {
  float slice = max(log2(max(s.depth, 0.01)) * frame.cluster_slices.x + frame.cluster_slices.y, 0.0);
  uvec3 counts = frame.cluster_counts.xyz;
  uvec3 cell = min(uvec3(saturate(screen) * vec2(counts.xy), slice), counts - 1u);
  uvec2 list = clusters[(cell.z * counts.y + cell.y) * counts.x + cell.x];
  vec3 sum = vec3(0);
  for (uint i = 0u; i < min(list.y, 32u); ++i) {
    Light light = lights[light_lists[list.x + i]];
    vec3 to_light = light.position - s.position;
    float squared = dot(to_light, to_light);
    float reach = squared / (light.range * light.range);
    if (reach >= 1.0) continue;
    vec3 l = to_light * inversesqrt(squared);
    float window = 1.0 - reach * reach;
    float strength = window * window / max(squared, 0.01);
    if (light.is_spot != 0u) {
      float cone = saturate(dot(light.direction, -l) * light.cone.x + light.cone.y);
      strength *= cone * cone;
#if LIGHT_SHADOWS
      if (light.shadow_layer >= 0 && strength > 0.0) {
        vec4 at = light.shadow_matrix * vec4(s.position, 1);
        strength *= filtered_shadow(at.xyz / at.w, float(light.shadow_layer));
      }
#endif
    }
    sum += reflected(s, l) * light.colour * strength;
  }
  return sum;
}

vec3 irradiance(vec3 n) {
  vec4 sum = frame.irradiance[0] + frame.irradiance[1] * n.y + frame.irradiance[2] * n.z +
             frame.irradiance[3] * n.x + frame.irradiance[4] * (n.y * n.x) +
             frame.irradiance[5] * (n.y * n.z) + frame.irradiance[6] * (3.0 * n.z * n.z - 1.0) +
             frame.irradiance[7] * (n.z * n.x) + frame.irradiance[8] * (n.x * n.x - n.y * n.y);
  return max(sum.rgb, 0.0);
}

vec3 probe_radiance(vec3 position, vec3 direction, float roughness) {
#if BOX_PROJECTION
  vec3 local = position - frame.probe_centre.xyz;
  vec3 distances = (sign(direction) * frame.probe_extent.xyz - local) / direction;
  direction = local + direction * min(distances.x, min(distances.y, distances.z));
#endif
  float level = roughness * (2.0 - roughness) * frame.probe_levels;
  return textureLod(probe, direction, level).rgb * frame.probe_intensity;
}

vec3 environment(Shading s, float occlusion) {
  float nv = saturate(dot(s.normal, s.view));
  vec2 terms = textureLod(split_sum, vec2(nv, s.roughness), 0.0).xy;
  vec3 colour = probe_radiance(s.position, reflect(-s.view, s.normal), s.roughness);
  colour *= (s.f0 * terms.x + terms.y) *
            saturate(pow(nv + occlusion, exp2(-16.0 * s.roughness - 1.0)) - 1.0 + occlusion);
#if CLEAR_COAT
  vec3 coat = probe_radiance(s.position, reflect(-s.view, s.geometric_normal), material.coat_roughness);
  colour = mix(colour, coat, fresnel(vec3(0.04), nv).x * material.coat);
#endif
  return colour;
}

vec3 fogged(vec3 colour, Shading s, vec2 screen) {
#if FOG == 1
  float rise = (s.position.y - frame.camera_position.y) * frame.fog.y;
  float density = frame.fog.x * exp(-frame.fog.y * (frame.camera_position.y - frame.fog.z));
  density *= abs(rise) > 0.01 ? (1.0 - exp(-rise)) / rise : 1.0;
  float glow = pow(saturate(dot(-s.view, frame.sun_direction.xyz)), 8.0);
  colour = mix(frame.fog_colour.rgb + frame.sun_colour.rgb * glow, colour,
               saturate(exp(-density * max(s.depth - frame.fog.w, 0.0))));
#endif
#if FOG == 2
  vec4 scattered = textureLod(fog_volume, vec3(screen, sqrt(saturate(s.depth / 128.0))), 0.0);
  colour = colour * scattered.a + scattered.rgb;
#endif
  return colour;
}
