// libkiln: finds the binary of a shader in a device's signed packs, or else asks Kiln's daemon.
//
// - Any number of threads may use a cache at once, until it is closed.
// - A struct that the caller fills in starts with its `size`. Zero the rest: zero is always the
//   default. Later versions add fields only at the end, and refuse one that they do not know only
//   if it is set.
// - A struct that the library returns may grow at its end too, so never copy one or step over it.
// - No call throws, aborts, prints, or keeps a pointer that it was given.

#ifndef KILN_H
#define KILN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming, modernize-use-using): this is C.

typedef enum kiln_status {
  KILN_OK = 0,
  // There is no binary that can be trusted, or none in time. Compile the shader some other way.
  KILN_MISS = 1,
  // The arguments are wrong, or do not fit the module.
  KILN_INVALID = 2,
  // A file or the machine is at fault.
  KILN_FAILED = 3,
} kiln_status;

// Why this thread's last call did not return KILN_OK. It lasts until the next that does not.
const char* kiln_message(void);

// Such as "0.1.0".
const char* kiln_version(void);

// The shaders of one title, for one target.
typedef struct kiln_cache kiln_cache;

typedef struct kiln_config {
  size_t size;
  // A preset, such as "mali-g610". Required.
  const char* target;
  // Default: KILN_TITLE, or else "default".
  const char* title;
  // Where `kiln sync` keeps packs and keys. Default: as for that command.
  const char* device_dir;
  // Files from `kiln export`, searched after the folder's pack. Those of other targets are skipped.
  const char* const* packs;
  size_t pack_count;
  // Keys to trust besides the folder's, as `kiln keys` prints them.
  const char* trusted_keys;
  // unix:PATH or HOST:PORT[,HOST:PORT...], or "" for none. Default: KILN_SERVER, or else none.
  const char* server;
  // The subgroup size of a CPU target: 4, 8 or 16. Default: the preset's.
  size_t cpu_lanes;
  // A folder from `kiln token create --out`, or "" for none. Default: KILN_CREDENTIALS and
  // KILN_TOKEN. If it cannot be read, the packs still serve and each miss says why.
  const char* credentials;
} kiln_config;

// Fails if no key is trusted, or if one of `packs` is refused. The folder need have no pack yet.
kiln_status kiln_open(const kiln_config* config, kiln_cache** cache);
// Leaves the counts that have not been reported in the device's folder. Takes NULL.
void kiln_close(kiln_cache* cache);

// Sends the counts of hits and misses to the server. If there is none, or the timeout is 0 or
// passes, it leaves them in the device's folder for `kiln sync`.
kiln_status kiln_report(kiln_cache* cache, uint32_t timeout_ms);

// The values of VkShaderStageFlagBits.
enum {
  KILN_STAGE_VERTEX = 0x1,
  KILN_STAGE_TESS_CONTROL = 0x2,
  KILN_STAGE_TESS_EVALUATION = 0x4,
  KILN_STAGE_GEOMETRY = 0x8,
  KILN_STAGE_FRAGMENT = 0x10,
  KILN_STAGE_COMPUTE = 0x20,
  KILN_STAGE_TASK = 0x40,
  KILN_STAGE_MESH = 0x80,
};

// These two are laid out as VkSpecializationMapEntry and VkSpecializationInfo, and never grow.
typedef struct kiln_constant {
  uint32_t id;
  uint32_t offset;
  size_t size;
} kiln_constant;

typedef struct kiln_constants {
  uint32_t count;
  const kiln_constant* entries;
  size_t data_size;
  const void* data;
} kiln_constants;

// CompileOptions of compile.proto, which describes each field. A flag is set if it is not 0.
typedef struct kiln_options {
  size_t size;
  uint32_t skip_optimisation;
  uint32_t packed_uniforms;
  uint32_t avoid_aos;
  uint32_t max_registers;
  uint32_t rounded_division;
  uint32_t preprocessed_ir;
  uint32_t simd_width;
  uint32_t reserved;
} kiln_options;

enum { KILN_ROBUST_DEFAULT = 0, KILN_ROBUST_OFF = 1, KILN_ROBUST_ON = 2 };
enum { KILN_DOMAIN_TRIANGLES = 1, KILN_DOMAIN_QUADS = 2, KILN_DOMAIN_ISOLINES = 3 };

// It never grows.
typedef struct kiln_tile_input {
  uint32_t set;
  uint32_t binding;
  uint32_t attachment;
} kiln_tile_input;

// PipelineState of compile.proto.
typedef struct kiln_state {
  size_t size;
  const uint32_t* colour_formats;
  size_t colour_format_count;
  const kiln_tile_input* tile_inputs;
  size_t tile_input_count;
  // A KILN_ROBUST_ value.
  uint32_t robust_access;
  uint32_t samples;
  uint32_t workgroup_size[3];
  uint32_t draws_points;
  uint32_t transform_feedback;
  uint32_t linear_varyings;
  uint32_t patch_vertices;
  // A KILN_DOMAIN_ value.
  uint32_t patch_domain;
  uint32_t alpha_to_coverage;
  uint32_t reserved;
} kiln_state;

typedef struct kiln_request {
  size_t size;
  // The module, byte for byte as it was published; or NULL, and the 32 bytes of its SHA-256.
  const void* spirv;
  size_t spirv_size;
  const uint8_t* sha256;
  // With `stage`, it must match one entry point. Default: any name.
  const char* entry;
  const kiln_constants* constants;
  const kiln_options* options;
  const kiln_state* state;
  // A KILN_STAGE_ value. Default: any stage, which is also how to ask for a kernel.
  uint32_t stage;
  // How long a miss in the packs may wait for the server. Default: it is not asked.
  uint32_t timeout_ms;
} kiln_request;

enum { KILN_FROM_PACK = 1, KILN_FROM_SERVER = 2 };

// A checked copy, which may outlive its cache.
typedef struct kiln_binary {
  const void* data;
  size_t size;
  // A KILN_FROM_ value.
  uint32_t origin;
} kiln_binary;

// `*binary` is NULL unless this returns KILN_OK.
kiln_status kiln_find(kiln_cache* cache, const kiln_request* request, const kiln_binary** binary);
// Takes NULL.
void kiln_free_binary(const kiln_binary* binary);

// The rest is for OpenCL drivers, which must list a program's kernels before they find each one.

// It never grows.
typedef struct kiln_header {
  const char* path;
  const char* text;
  size_t text_size;
} kiln_header;

typedef struct kiln_program_request {
  size_t size;
  // Kernel SPIR-V; or NULL, and the rest.
  const void* spirv;
  size_t spirv_size;
  // OpenCL C, and its options as clBuildProgram takes them.
  const char* source;
  size_t source_size;
  const char* options;
  // The files that it includes, in the order in which `kiln` gathers them.
  const kiln_header* headers;
  size_t header_count;
} kiln_program_request;

enum { KILN_CONST = 0x1, KILN_RESTRICT = 0x2, KILN_VOLATILE = 0x4 };

typedef struct kiln_argument {
  const char* name;
  const char* type_name;
  uint32_t qualifiers;
} kiln_argument;

typedef struct kiln_kernel {
  const char* name;
  // As CL_KERNEL_ATTRIBUTES reports them.
  const char* attributes;
  // None if the module does not describe them.
  const kiln_argument* const* arguments;
  size_t argument_count;
} kiln_kernel;

typedef struct kiln_program {
  // For kiln_request.
  uint8_t sha256[32];
  // What was built from the source, and the warnings. Both are empty if the request was SPIR-V.
  const void* spirv;
  size_t spirv_size;
  const char* log;
  const kiln_kernel* const* kernels;
  size_t kernel_count;
} kiln_program;

// Looks only in the packs. `*program` is NULL unless this returns KILN_OK.
kiln_status kiln_find_program(kiln_cache* cache, const kiln_program_request* request,
                              const kiln_program** program);
// Takes NULL.
void kiln_free_program(const kiln_program* program);

// NOLINTEND(readability-identifier-naming, modernize-use-using)
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
