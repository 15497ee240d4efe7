// What the descriptors of a send mean. One list of fields for each message (messages.cc) both
// builds the bits and parses them.
//
//   describe(UntypedAccess{.surface = 3, .channels = 16, .components = 0b11},
//            {.first = 2, .response = 4})
//
// A payload is a run of parameters, each of a register for 8 channels or two for 16, after a header
// if there is one. The hardware joins a send's two payloads into one.

#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "compiler_core/targets/intel/isa/instruction.h"

namespace kiln::intel {

// An index in the binding table, or one of the values below.
using SurfaceIndex = uint8_t;
inline constexpr SurfaceIndex kBindlessSurface = 252;  // See bindless_offset().
inline constexpr SurfaceIndex kStatelessNonCoherent = 253;
inline constexpr SurfaceIndex kSharedLocalMemory = 254;
inline constexpr SurfaceIndex kStateless = 255;

// As the channels of a Gen7 message: two vertices. Each has half of a register, for four parameters
// or components.
inline constexpr uint8_t kSimd4x2 = 2;

// Where a bindless surface's state lies in its heap, in bytes, is in the extended descriptor.
constexpr uint32_t bindless_offset(const Send& send) { return (send.extended >> 12) * 64; }

// Parameters may be left off the end, and are then zero. A cube's or an array's layer follows its
// coordinates, so `ai` is used by cube arrays alone.
enum class SamplerOp : uint8_t {
  kSample,                       // u v r ai mlod
  kSampleBias,                   // bias u v r ai mlod
  kSampleLod,                    // lod u v r ai; in SIMD4x2, u v r ai lod
  kSampleCompare,                // ref u v r ai mlod
  kSampleGradients,              // u dudx dudy v dvdx dvdy r drdx drdy ai mlod; SIMD8 only
  kSampleBiasCompare,            // ref bias u v r ai
  kSampleLodCompare,             // ref lod u v r ai
  kLoad,                         // u v lod r; on Gen7 u lod v r, or in SIMD4x2 u v r lod
  kGather,                       // u v r ai
  kQueryLod,                     // u v r ai
  kQuerySize,                    // lod
  kQuerySamples,                 // Only a header.
  kGatherCompare = 16,           // ref u v r ai
  kGatherOffsets,                // u v offu offv r
  kGatherOffsetsCompare,         // ref u v offu offv r
  kSampleGradientsCompare = 20,  // ref, and then as kSampleGradients but for mlod
  kSampleLodZero = 24,           // u v r ai
  kSampleCompareLodZero,         // ref u v r ai
  kLoadLodZero,                  // u v r
  kLoadMultisampleWide = 28,     // si mcs0 mcs1 u v r lod
  kLoadMultisampleControl,       // u v r lod
  kLoadMultisample,              // si mcs u v r lod
};

// Header: dword 2 has the texel offsets (u in bits 11:8, v 7:4, r 3:0), the components that are
// not returned (15:12) and the one to gather (17:16). Dword 3 points at the sampler states.
struct SamplerMessage {
  SamplerOp op = SamplerOp::kSample;
  SurfaceIndex surface = 0;
  uint8_t sampler = 0;           // 0 to 15.
  uint8_t channels = 8;          // 8, 16 or kSimd4x2.
  bool half_parameters = false;  // Gen12.
  bool half_results = false;
  bool operator==(const SamplerMessage&) const = default;
};

enum class Direction : uint8_t { kRead, kWrite };
// A 32-bit offset in a surface, or a 64-bit address, for which the surface is a stateless one.
enum class Addressing : uint8_t { kSurface, kA64 };

// Up to four dwords at each channel's address. Payload: address, and then data for a write.
struct UntypedAccess {
  Direction direction = Direction::kRead;
  Addressing addressing = Addressing::kSurface;
  SurfaceIndex surface = 0;
  uint8_t channels = 8;    // 8, 16 or kSimd4x2.
  uint8_t components = 1;  // A bit for each that is moved. A write's start at bit 0, with no gap.
  bool operator==(const UntypedAccess&) const = default;
};

// `count` elements at each channel's address. Bytes are packed into the low end of a dword.
//   kSurface: 1, 2 or 4 bytes ("byte scattered"), or one dword ("dword scattered", whose addresses
//             count dwords).
//   kA64:     1, 2, 4 or 8 bytes, dwords or qwords.
struct ScatteredAccess {
  Direction direction = Direction::kRead;
  Addressing addressing = Addressing::kSurface;
  SurfaceIndex surface = 0;
  uint8_t channels = 8;  // 8 or 16.
  uint8_t element_bytes = 1;
  uint8_t count = 1;
  bool constant_cache = false;  // For a read of dwords from a surface.
  bool operator==(const ScatteredAccess&) const = default;
};

// One run of 16-byte units for the whole thread. The header has the offset in dword 2, or a 64-bit
// address in dwords 0 and 1. The offset counts 16-byte units, or bytes if `unaligned`.
struct BlockAccess {
  Direction direction = Direction::kRead;
  Addressing addressing = Addressing::kSurface;
  SurfaceIndex surface = 0;
  uint8_t owords = 2;           // 1, 2, 4 or 8; or 16 for Gen12's shared local memory.
  bool upper_half = false;      // A single unit is in the register's upper half.
  bool unaligned = false;       // A read that is aligned only to 4 bytes.
  bool constant_cache = false;  // For a read from a surface.
  bool operator==(const BlockAccess&) const = default;
};

// Whole registers in the thread's scratch space. The header is r0, or has r0.3 and r0.5.
struct ScratchAccess {
  Direction direction = Direction::kRead;
  uint8_t registers = 1;       // 1, 2, 4 or 8.
  uint16_t offset = 0;         // In registers, below 4096.
  bool dword_channels = true;  // A channel enables one dword. If not, as for BlockAccess.
  bool invalidate = false;
  bool operator==(const ScratchAccess&) const = default;
};

// Texels, for eight channels. Payload: u, v, r and the level, and then data for a write.
struct TypedAccess {
  Direction direction = Direction::kRead;
  SurfaceIndex surface = 0;
  bool upper_channels = false;  // It uses bits 8 to 15 of the mask.
  uint8_t components = 15;
  bool operator==(const TypedAccess&) const = default;
};

enum class AtomicOp : uint8_t {
  kAnd = 1,
  kOr,
  kXor,
  kExchange,
  kIncrement,
  kDecrement,
  kAdd,
  kSubtract,
  kReverseSubtract,
  kSignedMax,
  kSignedMin,
  kUnsignedMax,
  kUnsignedMin,
  kCompareExchange,  // The value to compare, and then the new one.
  kPreDecrement,
  kFloatMax = 17,  // The float ones have messages of their own, and the numbers 1 to 3 there.
  kFloatMin,
  kFloatCompareExchange,
};

constexpr unsigned operand_count(AtomicOp op) {
  if (op == AtomicOp::kCompareExchange || op == AtomicOp::kFloatCompareExchange) return 2;
  const bool counts =
      op == AtomicOp::kIncrement || op == AtomicOp::kDecrement || op == AtomicOp::kPreDecrement;
  return counts ? 0 : 1;
}

// Payload: address, and then the operands.
struct UntypedAtomic {
  AtomicOp op = AtomicOp::kAdd;
  Addressing addressing = Addressing::kSurface;
  SurfaceIndex surface = 0;
  uint8_t channels = 8;  // 8, or 16 for a surface.
  uint8_t bytes = 4;     // 8 for an integer at a 64-bit address. 2, in a dword, on Gen12.
  bool returns = false;
  bool operator==(const UntypedAtomic&) const = default;
};

// As TypedAccess, on 32-bit integers.
struct TypedAtomic {
  AtomicOp op = AtomicOp::kAdd;
  SurfaceIndex surface = 0;
  bool upper_channels = false;
  bool returns = false;
  bool operator==(const TypedAtomic&) const = default;
};

// Takes a header whose contents do not matter.
struct Fence {
  SurfaceIndex surface = 0;  // Gen12 fences kSharedLocalMemory apart from the rest.
  bool commit = true;        // Responds with one register once earlier accesses are visible.
  uint8_t flushes = 0;       // Five bits, for the read-only caches and L3.
  bool render_cache = false;
  bool operator==(const Fence&) const = default;
};

// For eight channels. Payload: the handles, which count as a header, the offsets if any, the mask
// if any (in bits 23:16), and then up to eight dwords of data for a write.
struct UrbAccess {
  Direction direction = Direction::kWrite;
  uint16_t offset = 0;  // In slots of 16 bytes, below 2048.
  bool per_channel_offsets = false;
  bool component_mask = false;
  bool operator==(const UrbAccess&) const = default;
};

// Gen7's write to the URB, for two vertices. Payload: r0, with a bit for each channel in bits 15:8
// of dword 5, and then an even number of slots, a register each.
struct VertexWrite {
  static constexpr uint32_t kMaskWord = 5;
  static constexpr uint32_t kAllChannels = 0xff00;

  uint16_t offset = 0;    // In pairs of slots.
  bool complete = false;  // No more will be written.
  bool operator==(const VertexWrite&) const = default;
};

enum class ColourLayout : uint8_t {
  kSimd16,
  kSimd16Replicated,
  kSimd8DualSourceLow,
  kSimd8DualSourceHigh,
  kSimd8,
};

// Payload: a header of two registers if any, source 0's alpha if any, the sample mask if any, the
// colours, the depth if any and the stencil if any.
struct RenderTargetWrite {
  // In the first word of a header: what the payload has.
  static constexpr uint32_t kSource0AlphaBit = 1U << 11;
  static constexpr uint32_t kStencilBit = 1U << 14;

  SurfaceIndex surface = 0;
  ColourLayout layout = ColourLayout::kSimd8;
  bool upper_channels = false;  // Channels 16 to 31.
  bool last = false;
  bool per_sample = false;
  bool coarse = false;  // This and the rest are Gen12's. Gen9 has the next two in the header.
  uint8_t target = 0;
  bool source0_alpha = false;
  bool null_target = false;
  bool operator==(const RenderTargetWrite&) const = default;
};

struct RenderTargetRead {
  SurfaceIndex surface = 0;
  uint8_t channels = 8;  // 8 or 16.
  bool upper_channels = false;
  bool per_sample = false;
  bool operator==(const RenderTargetRead&) const = default;
};

enum class InterpolateAt : uint8_t { kSharedOffset, kSample, kCentroid, kChannelOffsets };

// Responds with barycentric coordinates, laid out as in the thread's payload.
struct PixelInterpolation {
  InterpolateAt at = InterpolateAt::kCentroid;
  uint8_t channels = 8;  // 8 or 16.
  bool upper_channels = false;
  bool linear = false;
  bool coarse = false;
  // A shared offset in signed sixteenths, x in bits 3:0 and y in 7:4; or a sample, in 7:4.
  uint8_t position = 0;
  bool operator==(const PixelInterpolation&) const = default;
};

// To the gateway. Dword 2 of the payload has the barrier's number, as r0.2 does. The thread then
// waits with `wait n0` or `sync.bar`.
struct Barrier {
  uint8_t notify = 0;
  bool operator==(const Barrier&) const = default;
};

// To the thread spawner, with a copy of r0: how a compute thread ends.
struct EndThread {
  bool keep_urb_handle = false;
  bool operator==(const EndThread&) const = default;
};

using Message =
    std::variant<SamplerMessage, UntypedAccess, ScatteredAccess, BlockAccess, ScratchAccess,
                 TypedAccess, UntypedAtomic, TypedAtomic, Fence, UrbAccess, VertexWrite,
                 RenderTargetWrite, RenderTargetRead, PixelInterpolation, Barrier, EndThread>;

// In registers.
struct Lengths {
  unsigned first = 0;  // With the header. 1 to 15.
  unsigned second = 0;
  unsigned response = 0;
  bool header = false;
};

// The caller adds `end_of_thread`, and says if a descriptor is in a0. A message that has no
// encoding is an internal error.
Send describe(const Message& message, const Lengths& lengths);

// Empty if the descriptor is none of the above, or has any other bit set.
std::optional<Message> parse_message(const Send& send, Generation generation);

}  // namespace kiln::intel
