// The contract between Mali code and the driver that binds and launches it. docs/targets/mali.md
// explains it. An artifact is an Executable in kArtifactFormat. Namespace bifrost has what differs
// there.

#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compiler_core/exec/interface.h"
#include "compiler_core/support/artifact.h"

namespace kiln::mali {

inline constexpr ArtifactFormat kArtifactFormat = {"Kiln Mali", 1, "the Mali artifact"};

enum class Family : uint8_t { kBifrost, kValhall };
constexpr Family family_of(uint32_t architecture) {
  return architecture < 9 ? Family::kBifrost : Family::kValhall;
}

inline constexpr uint32_t kMaxWarpLanes = 16;
constexpr uint32_t warp_lanes(Family family) { return family == Family::kBifrost ? 8 : 16; }

// ---- Descriptors

// A handle names an entry of a resource table. Each entry takes 32 bytes.
constexpr uint32_t make_handle(uint32_t table, uint32_t entry) { return table << 24U | entry; }
constexpr uint32_t table_of(uint32_t handle) { return handle >> 24U; }
constexpr uint32_t entry_of(uint32_t handle) { return handle & 0xffffffU; }

inline constexpr uint32_t kDescriptorBytes = 32;

// Entry N of this table is the vertex attribute at location N. The next is a sampler of any kind,
// which texel fetches name and do not use.
inline constexpr uint32_t kDriverTable = 0;
inline constexpr uint32_t kMaxAttributes = 32;
inline constexpr uint32_t kFetchSampler = make_handle(kDriverTable, kMaxAttributes);
// Entry 0 holds the hardware's buffers for the outputs of a vertex shader.
inline constexpr uint32_t kVertexOutputTable = 61;
// Entry N is table N itself, as a buffer, so that code can read descriptors.
inline constexpr uint32_t kTableOfTables = 62;

// The bytes of a descriptor that code reads. An image's sizes are 16 bits, less one.
inline constexpr uint32_t kBufferBytesOffset = 4;
inline constexpr uint32_t kTexelCountOffset = 24;       // of a texel buffer; the driver's own word
inline constexpr uint32_t kTexelConversionOffset = 28;  // of a texel buffer
inline constexpr uint32_t kWidthHeightOffset = 4;
inline constexpr uint32_t kLevelsOffset = 8;    // less one, in 5 bits from bit 16
inline constexpr uint32_t kSamplesOffset = 12;  // the logarithm, in 3 bits from bit 13
inline constexpr uint32_t kLayersOffset = 24;   // whole cubes, if it has cubes
inline constexpr uint32_t kDepthOffset = 28;
// A sampler's first word has its top bit set if it blends levels. The halves of its second hold the
// least and the greatest level, with 8 bits of fraction.
inline constexpr uint32_t kSamplerLodMask = 0x1fff;

// Where the driver puts the descriptors of a binding: element N is at `handle + N * stride`. A
// combined image and sampler takes two entries, the image first.
struct Placement {
  uint32_t handle = 0;
  uint32_t stride = 1;

  void fields(auto&& visit) {
    visit("handle", handle);
    visit("stride", stride);
  }
};

// ---- Fast-access uniforms

inline constexpr uint32_t kMaxUniformWords = 128;

// What the driver knows of a draw or dispatch. Addresses take two words.
//   kPushAddress        a copy of the push constants, or of a kernel's arguments
//   kConstantsAddress   a copy of Executable::constant_data
//   kTileConversion     word N is the conversion descriptor of colour attachment N
//   kFirstVertex        on Bifrost, the vertex index that the hardware numbers as zero
KILN_NAMED_ENUM(DriverValue, kPushAddress, kConstantsAddress, kTileConversion, kFirstVertex)

// What the driver puts in one 32-bit word, and what `subject` and `offset` mean:
//   kLiteral   the bits, and nothing
//   kPush      nothing, and a byte offset in the push constants or a kernel's arguments
//   kBuffer    a uniform buffer's handle, and a byte offset in it
//   kBuiltin   an exec::Builtin that is the same for the whole launch, and its component
//   kDriver    a DriverValue, and its word
KILN_NAMED_ENUM(UniformSource, kLiteral, kPush, kBuffer, kBuiltin, kDriver)

struct UniformWord {
  UniformSource source = UniformSource::kLiteral;
  uint32_t subject = 0;
  uint32_t offset = 0;

  auto operator<=>(const UniformWord&) const = default;
  void fields(auto&& visit) {
    visit("source", source);
    visit("subject", subject);
    visit("offset", offset);
  }
};

// ---- Registers that the hardware fills before a program starts

// Compute shaders and kernels.
inline constexpr uint32_t kLocalIdXyRegister = 55;    // 16 bits each
inline constexpr uint32_t kLocalIdZRegister = 56;     // the low 16 bits
inline constexpr uint32_t kWorkgroupIdRegister = 57;  // and the next two
inline constexpr uint32_t kGlobalIdRegister = 60;     // and the next two; no global offset
// Vertex shaders.
inline constexpr uint32_t kOutputIndexRegister = 59;
inline constexpr uint32_t kVertexIndexRegister = 60;  // includes the base vertex
inline constexpr uint32_t kInstanceIdRegister = 61;   // counts from zero
inline constexpr uint32_t kDrawIndexRegister = 62;
// Fragment shaders.
inline constexpr uint32_t kPrimitiveIdRegister = 57;
inline constexpr uint32_t kBackFacingRegister = 58;  // 0 or 1
inline constexpr uint32_t kPixelRegister = 59;       // x and y, 16 bits each
inline constexpr uint32_t kCoverageRegister = 60;
inline constexpr uint32_t kSampleRegister = 61;  // the input mask, and the sample from bit 16
inline constexpr uint32_t kLayerRegister = 62;   // the low 8 bits

// ---- Between the vertex and fragment stages

// The position program stores x, y and z in the window, and 1/w, at its output index. The point
// size (a 16-bit float), the layer (a byte) and the primitive id are in the record at this many
// indices further on.
inline constexpr uint32_t kExtraPositionIndex = 4;
inline constexpr uint32_t kPointSizeOffset = 0;
inline constexpr uint32_t kLayerOffset = 2;

// Other outputs lie in a record for each vertex, in 32-bit words: narrower floats are widened, and
// narrower integers zero-extended. Location N is at byte 16 N.
inline constexpr uint32_t kMaxVaryingLocations = 32;
constexpr uint32_t varying_offset(exec::Slot slot) { return 16 * slot.index; }

// Colour location N goes to blend descriptor N. If that names a blend shader, the code calls it
// with the colour from r0, any second colour from r4, and the coverage in its register. It may
// destroy r0 to r15, and returns to the address in r48, or ends the thread if that is zero.
inline constexpr uint32_t kMaxColourTargets = 8;
inline constexpr uint32_t kColourRegister = 0;
inline constexpr uint32_t kSecondColourRegister = 4;
inline constexpr uint32_t kBlendShaderRegisters = 16;
inline constexpr uint32_t kBlendLinkRegister = 48;

// ---- Bifrost

namespace bifrost {

// The hardware has a table for each kind of resource, and a handle's entry is an index in it.
// Images and texel buffers follow the vertex attributes in kDriverTable. A combined image and
// sampler has the same entry in two tables, and the driver gives any other texture some sampler.
inline constexpr uint32_t kUniformTable = 1;
inline constexpr uint32_t kTextureTable = 2;
inline constexpr uint32_t kSamplerTable = 3;
// The hardware knows nothing of this one. No storage buffer may cross a multiple of 4 GiB, nor may
// the push constants or the constant data.
inline constexpr uint32_t kStorageTable = 4;
// The first uniform buffers stand for kTableOfTables: buffer N describes table N, in descriptors
// like Valhall's.
inline constexpr uint32_t kFirstUniformBuffer = 5;
inline constexpr uint32_t kMaxUniformBuffers = 256;
inline constexpr uint32_t kBufferAddressOffset = 8;

// Entry N is location N. A kMain vertex program also stores its position and point size here.
inline constexpr uint32_t kVaryingTable = 5;
inline constexpr uint32_t kPositionVarying = kMaxVaryingLocations;
inline constexpr uint32_t kPointSizeVarying = kMaxVaryingLocations + 1;
// A kPosition program stores four floats with this conversion, at the address in two registers.
inline constexpr uint32_t kPositionConversion = 0x0105e000;
inline constexpr uint32_t kPositionAddressRegister = 58;
inline constexpr uint32_t kVertexRegister = 61;  // counts from DriverValue::kFirstVertex
inline constexpr uint32_t kInstanceRegister = 62;

}  // namespace bifrost

// Where the sampler of a combined image and sampler is.
constexpr uint32_t sampler_beside(uint32_t image, Family family) {
  return family == Family::kBifrost ? make_handle(bifrost::kSamplerTable, entry_of(image))
                                    : image + 1;
}

// ---- The artifact

// A vertex shader has a kPosition program and, if it has other outputs, a kVarying one, which runs
// only for vertices that survive culling. Any other shader has one kMain program, and so has a
// vertex shader on Bifrost that writes a point size.
KILN_NAMED_ENUM(ProgramKind, kMain, kPosition, kVarying)

struct Program {
  ProgramKind kind = ProgramKind::kMain;
  // Instructions of 8 bytes, or Bifrost's clauses, and then zeros that the hardware may fetch.
  std::string code;
  // Without the zeros, or Bifrost's NOPs.
  uint32_t instructions = 0;
  // 64, or 32 if it uses only r0 to r15 and r48 to r63; twice as many threads then fit.
  uint32_t registers = 64;
  // A bit for each register that the hardware must fill.
  uint64_t preloads = 0;
  // For each thread, at thread_local_pointer: private variables, and then spilled values.
  uint32_t scratch_bytes = 0;
  std::vector<UniformWord> uniforms;

  void fields(auto&& visit) {
    visit("kind", kind);
    visit("code", code);
    visit("instructions", instructions);
    visit("registers", registers);
    visit("preloads", preloads);
    visit("scratch_bytes", scratch_bytes);
    visit("uniform", uniforms);
  }
};

// What decides early depth tests, sample shading and blend shaders.
struct Behaviour {
  bool writes_memory = false;
  bool has_barrier = false;
  bool discards = false;
  bool writes_depth = false;
  bool writes_stencil = false;
  bool writes_coverage = false;
  bool reads_tile = false;
  bool runs_per_sample = false;
  // A bit for each colour that is blended from 16-bit components, whatever it was declared with.
  uint32_t half_colours = 0;

  void fields(auto&& visit) {
    visit("writes_memory", writes_memory);
    visit("has_barrier", has_barrier);
    visit("discards", discards);
    visit("writes_depth", writes_depth);
    visit("writes_stencil", writes_stencil);
    visit("writes_coverage", writes_coverage);
    visit("reads_tile", reads_tile);
    visit("runs_per_sample", runs_per_sample);
    visit("half_colours", half_colours);
  }
};

struct Executable {
  uint32_t abi_version = kArtifactFormat.version;
  // 7 for Mali-G52, 9 for Mali-G57, 10 for Mali-G610.
  uint32_t architecture = 10;
  // Workgroup memory, of Launch::shared_bytes, is at workgroup_local_pointer. Neither that nor
  // scratch memory may cross a multiple of 4 GiB.
  exec::Interface interface;
  // One for each of the interface's bindings.
  std::vector<Placement> placements;
  std::vector<uint8_t> constant_data;
  Behaviour behaviour;
  std::vector<Program> programs;
  // Only on Bifrost, by colour: the offset in the code to which a blend shader returns, for its
  // blend descriptor. Zero, or no entry, ends the thread.
  std::vector<uint32_t> blend_returns;

  Family family() const { return family_of(architecture); }

  void fields(auto&& visit) {
    visit("abi_version", abi_version);
    visit("architecture", architecture);
    visit("interface", interface);
    visit("placement", placements);
    visit("constant_data", constant_data);
    visit("behaviour", behaviour);
    visit("program", programs);
    if (family() == Family::kBifrost) visit("blend_returns", blend_returns);
  }
};

inline std::string write_executable(const Executable& executable) {
  return kArtifactFormat.write(executable);
}
inline Executable read_executable(std::string_view bytes) {
  return kArtifactFormat.read<Executable>(bytes);
}

}  // namespace kiln::mali
