// Morphs, skins, places and sways a mesh, then adds the material's own offset.

#include "frame.glsl"
#include "nodes.glsl"

struct Instance {
  mat3x4 transform;
  mat3x4 previous_transform;
  vec4 tint;
};

struct Morph {
  vec4 position;
  vec4 normal;
};

layout(set = 1, binding = 1) uniform sampler2D maps[6];
layout(set = 2, binding = 0) readonly buffer Instances { Instance instances[]; };
layout(set = 2, binding = 1) readonly buffer Bones { mat3x4 bones[]; };
layout(set = 2, binding = 2) readonly buffer PreviousBones { mat3x4 previous_bones[]; };
layout(set = 2, binding = 3) readonly buffer Morphs { Morph morphs[]; };
layout(set = 2, binding = 4) uniform MorphWeights { vec4 morph_weights[2]; };

layout(location = 0) in vec3 in_position;
layout(location = 1) in vec3 in_normal;
layout(location = 2) in vec4 in_tangent;
layout(location = 3) in vec4 in_uvs;
layout(location = 4) in vec4 in_colour;
layout(location = 5) in uvec4 in_joints[2];
layout(location = 7) in vec4 in_weights[2];

layout(location = 0) out vec3 out_position;
layout(location = 1) out vec3 out_normal;
layout(location = 2) out vec4 out_tangent;
layout(location = 3) out vec4 out_uvs;
layout(location = 4) out vec4 out_colour;
layout(location = 5) out vec4 out_clip;
layout(location = 6) out vec4 out_previous_clip;

struct Point {
  vec3 position;
  vec3 normal;
  vec3 view;
  vec2 uv;
  vec4 colour;
};

// Defines `vec3 evaluate(Point p)`.
#include "graph.glsl"

vec3 unpack_octahedron(vec2 folded) {
  vec3 n = vec3(folded, 1.0 - abs(folded.x) - abs(folded.y));
  n.xy -= sign(n.xy) * saturate(-n.z);
  return normalize(n);
}

mat4 skin(bool is_previous) {
  mat3x4 sum = mat3x4(0);
  for (int i = 0; i < BONES; ++i) {
    uint bone = draw.first_bone + in_joints[i / 4][i % 4];
    sum += (is_previous ? previous_bones[bone] : bones[bone]) * in_weights[i / 4][i % 4];
  }
  return transpose(mat4(sum));
}

vec3 sway(vec3 position, vec3 root, vec3 normal, float time) {
  float phase = dot(root, vec3(0.7, 0.0, 1.3));
  float height = max(position.y - root.y, 0.0);
  float gust = 0.6 + 0.4 * sin(0.7 * time + phase) * cos(0.23 * time + 0.5 * phase);
  vec3 bent = position - root + frame.wind.xyz * frame.wind.w * gust * height * height /
                                    (1.0 + abs(material.stiffness));
  position = root + normalize(bent) * distance(position, root);
#if WIND == 2
  vec4 waves = abs(fract((time + phase + in_colour.g) * vec4(1.975, 0.793, 0.375, 0.193)) * 2.0 - 1.0);
  waves = waves * waves * (3.0 - 2.0 * waves);
  position += 0.1 * frame.wind.w * (normal * (waves.x + waves.y) * in_colour.r +
                                    vec3(0, waves.z + waves.w, 0) * in_colour.b);
#endif
  return position;
}

void main() {
  vec3 position = in_position;
  vec3 normal = in_normal;
#if PACKED_NORMALS
  normal = unpack_octahedron(in_normal.xy);
#endif
#if MORPHS > 0
  for (int i = 0; i < MORPHS; ++i) {
    float weight = morph_weights[i / 4][i % 4];
    if (weight == 0.0) continue;
    Morph morph = morphs[uint(i) * draw.morph_stride + uint(gl_VertexIndex)];
    position += morph.position.xyz * weight;
    normal += morph.normal.xyz * weight;
  }
#endif

  mat4 model = draw.model;
  mat4 previous_model = draw.model;
  out_colour = in_colour;
#if INSTANCED
  Instance instance = instances[draw.first_instance + uint(gl_InstanceIndex)];
  model = transpose(mat4(instance.transform));
  previous_model = transpose(mat4(instance.previous_transform));
  out_colour *= instance.tint;
#endif
#if BONES > 0
  model *= skin(false);
  previous_model *= skin(true);
#endif

  vec3 world = (model * vec4(position, 1)).xyz;
  vec3 previous = (previous_model * vec4(position, 1)).xyz;
#if UNEVEN_SCALE
  normal = normalize(transpose(inverse(mat3(model))) * normal);
#else
  normal = normalize(mat3(model) * normal);
#endif
#if WIND > 0
  world = sway(world, model[3].xyz, normal, frame.time);
  previous = sway(previous, previous_model[3].xyz, normal, frame.time - 1.0 / 60.0);
#endif

  vec2 uv = in_uvs.xy * material.uv_transform.xy + material.uv_transform.zw;
  vec3 view = normalize(frame.camera_position.xyz - world);
  vec3 offset = evaluate(Point(world, normal, view, uv, saturate(in_colour)));

  out_position = world + offset;
  out_normal = normal;
  out_tangent = vec4(normalize(mat3(model) * in_tangent.xyz), in_tangent.w);
  out_uvs = vec4(uv, in_uvs.zw * draw.lightmap_transform.xy + draw.lightmap_transform.zw);
  out_clip = frame.view_projection * vec4(out_position, 1);
  out_previous_clip = out_clip;
#if MOTION_VECTORS
  out_previous_clip = frame.previous_view_projection * vec4(previous + offset, 1);
#endif
  gl_Position = out_clip + vec4(frame.jitter.xy * out_clip.w, 0, 0);
}
