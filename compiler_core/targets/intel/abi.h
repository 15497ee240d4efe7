// The contract between Intel code and the driver that binds and launches it, with thread_payload.h
// and urb_layout.h. docs/targets/intel.md explains it. An artifact is an Executable in
// kArtifactFormat.

#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compiler_core/exec/format.h"
#include "compiler_core/exec/interface.h"
#include "compiler_core/support/artifact.h"
#include "compiler_core/targets/intel/thread_payload.h"
#include "compiler_core/targets/intel/urb_layout.h"

namespace kiln::intel {

inline constexpr ArtifactFormat kArtifactFormat = {"Kiln Intel", 1, "the Intel artifact"};

// ---- Surfaces and samplers
//
// A buffer is a raw surface, whose bounds the hardware checks word by word. Its size is rounded up
// to a word, and the padding is then added again, so resinfo's width W gives (W & ~3) - (W & 3).
// A storage cube is an array of 2D images, an input attachment is an array that the layer indexes,
// and a rectangle has an unnormalised sampler. A multisampled image may be compressed.

// The binding table starts with the render targets: colour N goes to entry N.
inline constexpr uint32_t kBindingTableEntries = 240;
// Haswell's untyped messages need a surface. If a program has scratch space, this entry is a raw
// one that starts at the general state's base, from which r0.5 counts.
inline constexpr uint32_t kScratchEntry = kBindingTableEntries - 1;
inline constexpr uint32_t kMaxColourTargets = 8;
inline constexpr uint32_t kSamplerTableEntries = 128;
// A message's header moves the table's pointer for the others.
inline constexpr uint32_t kSamplersInDescriptor = 16;
inline constexpr uint32_t kSamplerStateBytes = 16;

// Element N of a bindless array has the handle of element 0, which is pushed, plus N steps. A
// surface's handle is an extended descriptor. A sampler's is word 3 of a header, for sampler 0.
// Haswell has no such heaps. The driver puts the array in entries of the table that nothing else
// has, and a handle is the number of the first.
inline constexpr uint32_t kBindlessSurfaceStep = 1U << 12;
inline constexpr uint32_t kBindlessSamplerStep = 32;

KILN_NAMED_ENUM(Heap, kNone, kTable, kBindless)

struct Place {
  // kNone if the binding has no such state, or the code does not use it.
  Heap heap = Heap::kNone;
  // In a table, element N is at this entry plus N.
  uint32_t entry = 0;

  void fields(auto&& visit) {
    visit("heap", heap);
    visit("entry", entry);
  }
};

// Where the driver puts the descriptors of a binding.
struct Placement {
  Place surface;
  Place sampler;
  // If not Format{}, a storage image's surface has this format, and the code converts its texels.
  exec::Format view{};

  void fields(auto&& visit) {
    visit("surface", surface);
    visit("sampler", sampler);
    visit("view", view);
  }
};

// Buffers that the driver makes, for loads that are not pushed. Both go in the binding table.
struct Copies {
  Place push_constants;
  // Of Executable::constant_data.
  Place constant_data;

  void fields(auto&& visit) {
    visit("push_constants", push_constants);
    visit("constant_data", constant_data);
  }
};

// Typed writes convert to any format. If typed reads cannot convert from this one, code that reads
// has a second binding of the image, with a view in an integer format that is as large. On
// Haswell, code that only reads such an image, or one of no declared format, uses the sampler.
inline bool has_typed_reads(Generation generation, const exec::FormatInfo& format) {
  if (generation == Generation::kGen7) {
    const uint32_t bits = format.channels[0].bits;
    return bits == 32 ? format.bytes == 4
                      : bits % 8 == 0 && format.encoding == exec::Encoding::kUint;
  }
  const bool is_normalised =
      format.encoding == exec::Encoding::kUnorm || format.encoding == exec::Encoding::kSnorm;
  return format.channels[0].bits % 8 == 0 && (!is_normalised || generation >= Generation::kGen12);
}

// ---- Pushed data

// What the driver puts in one word, and what `subject` and `offset` mean:
//   kLiteral         the bits, and nothing
//   kPush            nothing, and a byte offset in the push constants
//   kBuiltin         an exec::Builtin that is the same for the whole launch, and its component
//   kLevelMask       a level, and nothing: its level_mask in the pipeline's domain
//   kSurfaceHandle   a bindless binding's position in the interface, and nothing
//   kSamplerHandle   likewise
//   kBufferAddress   a storage buffer's position, and twice its element plus the address's word
KILN_NAMED_ENUM(WordSource, kLiteral, kPush, kBuiltin, kLevelMask, kSurfaceHandle, kSamplerHandle,
                kBufferAddress)

struct PushedWord {
  WordSource source = WordSource::kLiteral;
  uint32_t subject = 0;
  uint32_t offset = 0;

  auto operator<=>(const PushedWord&) const = default;
  void fields(auto&& visit) {
    visit("source", source);
    visit("subject", subject);
    visit("offset", offset);
  }
};

// The hardware gathers four ranges for a graphics stage, and the words take one if there are any.
// A compute shader has only words. The hardware checks no bounds, so robust code has no ranges.
inline constexpr uint32_t kMaxPushedRanges = 4;

// Registers that the hardware fills from a uniform buffer.
struct PushedRange {
  // A position in the interface's bindings, and an index in that array.
  uint32_t binding = 0;
  uint32_t element = 0;
  // Both count 32 bytes.
  uint32_t first = 0;
  uint32_t registers = 0;

  void fields(auto&& visit) {
    visit("binding", binding);
    visit("element", element);
    visit("first", first);
    visit("registers", registers);
  }
};

// ---- The artifact

inline constexpr uint32_t kMaxScratchBytes = 1U << 21;
inline constexpr uint32_t kMaxSharedBytes = 1U << 16;
// A workgroup runs on one subslice.
constexpr uint32_t max_workgroup_threads(Generation generation) {
  return generation == Generation::kGen9 ? 56 : 64;
}

// A thread starts in IEEE mode, rounding to nearest even and flushing subnormals. Code changes cr0
// if it needs more, except on Haswell, which always flushes them. A fragment thread runs whole
// subspans, helpers included.
struct Program {
  // Instructions, with no padding. The hardware may fetch 128 bytes past them.
  std::string code;
  // The SIMD width, and so the subgroup size: 8, 16 or 32. Before the fragment stage only 8,
  // or kVec4Lanes.
  uint32_t lanes = 8;
  // A SIMD32 fragment shader again, in SIMD16. A driver enables both and the hardware chooses,
  // since SIMD32 cannot be enabled alone on Gen12, nor at all with 16 samples.
  std::string simd16_code;
  Payload payload;
  // The pushed registers are these words, eight to a register, and then the ranges. A kernel has
  // neither: its pushed registers are the block of exec/kernel.h.
  std::vector<PushedWord> words;
  std::vector<PushedRange> ranges;
  // For each thread: private variables and spills. The driver rounds it up to a power of two, of at
  // least 1 KiB, or 2 KiB for a compute shader on Haswell.
  uint32_t scratch_bytes = 0;

  void fields(auto&& visit) {
    visit("code", code);
    visit("lanes", lanes);
    visit("simd16_code", simd16_code);
    visit("payload", payload);
    visit("word", words);
    visit("range", ranges);
    visit("scratch_bytes", scratch_bytes);
  }
};

// What decides early depth tests, sample shading and the like.
struct Behaviour {
  bool writes_memory = false;
  bool has_barrier = false;
  bool discards = false;
  bool writes_depth = false;
  bool writes_stencil = false;
  bool writes_coverage = false;
  bool runs_per_sample = false;
  // The code can tell which invocations share a thread.
  bool sees_subgroups = false;

  void fields(auto&& visit) {
    visit("writes_memory", writes_memory);
    visit("has_barrier", has_barrier);
    visit("discards", discards);
    visit("writes_depth", writes_depth);
    visit("writes_stencil", writes_stencil);
    visit("writes_coverage", writes_coverage);
    visit("runs_per_sample", runs_per_sample);
    visit("sees_subgroups", sees_subgroups);
  }
};

struct Executable {
  uint32_t abi_version = kArtifactFormat.version;
  Generation generation = Generation::kGen12;
  // Workgroup memory, of Launch::shared_bytes, is the hardware's shared local memory.
  exec::Interface interface;
  // One for each of the interface's bindings.
  std::vector<Placement> placements;
  Copies copies;
  // Entries of the binding table that are render targets: null ones, where there is no attachment.
  // A fragment shader has at least one, and takes 32-bit colours.
  uint32_t render_targets = 0;
  // The size of the URB entry that the code writes: a vertex, a patch or a GeometryOutput.
  uint32_t output_slots = 0;
  GeometryOutput geometry;
  std::vector<uint8_t> constant_data;
  Behaviour behaviour;
  Program program;

  void fields(auto&& visit) {
    visit("abi_version", abi_version);
    visit("generation", generation);
    visit("interface", interface);
    visit("placement", placements);
    visit("copies", copies);
    visit("render_targets", render_targets);
    visit("output_slots", output_slots);
    visit("geometry", geometry);
    visit("constant_data", constant_data);
    visit("behaviour", behaviour);
    visit("program", program);
  }
};

inline std::string write_executable(const Executable& executable) {
  return kArtifactFormat.write(executable);
}
inline Executable read_executable(std::string_view bytes) {
  return kArtifactFormat.read<Executable>(bytes);
}

}  // namespace kiln::intel
