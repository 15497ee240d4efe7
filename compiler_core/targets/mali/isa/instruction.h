// One Mali instruction in decoded form: what selection builds and the simulator executes.
//
//   Instruction(Opcode::kFma, Type::kF32).to(0).from(a, b, Source::zero().negated()).with(clamp)
//   Instruction(Opcode::kLoad, Type::kI64).to(2, 2).from(address).with(Slot::k1).with_immediate(16)
//
// opcodes.def says which types, sources and modifiers each opcode has on Valhall, and table.h
// answers questions about it. Bifrost encodes the same instructions in its own way (bifrost/).
// Building checks nothing: rules.h does.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "compiler_core/targets/mali/isa/operands.h"

namespace kiln::mali {

enum class Opcode : uint8_t {
#define KILN_MALI_OP(enumerator, ...) enumerator,
#include "compiler_core/targets/mali/isa/opcodes.def"
  // Only Bifrost has the rest. bifrost/instructions.cc describes them.
  kJump,
  kSegAdd,
  kSelectTable,
  kAtomStart,
  kAtomStartWithOne,
  kAtomSend,
  kAtomFinish,
  kTexc,
  kTexs2d,
  kTexsCube,
  kVarTex,
};

// The suffix that picks a member of a family. Conversions and most messages have none.
enum class Type : uint8_t {
  // clang-format off
  kNone,
  kF32, kF16, kV2F16,
  kU32, kV2U16, kV4U8, kU64,
  kS32, kV2S16, kV4S8, kS64,
  kV2I16, kV2I8, kV4I8,
  kI8, kI16, kI24, kI32, kI48, kI64, kI96, kI128
  // clang-format on
};

inline constexpr size_t kOpcodeCount = static_cast<size_t>(Opcode::kVarTex) + 1;
inline constexpr size_t kTypeCount = static_cast<size_t>(Type::kI128) + 1;

// What happens after the instruction. The first eight are masks of the slots to wait for.
enum class Flow : uint8_t {
  kNone,
  kWait0,
  kWait1,
  kWait01,
  kWait2,
  kWait02,
  kWait12,
  kWait012,
  kWait0126,  // Also for earlier fragments' depth and stencil: comes before ATEST and ZS_EMIT.
  kWait,      // For every slot: comes before the tile buffer is used, and is set on BARRIER.
  kReconverge,
  kWaitResource = 12,  // For earlier fragments' writes: comes before LD_TILE of an input.
  kDiscard,            // Ends the helper invocations.
  kEnd = 15,
};

// The modifiers that are on or off.
enum class Flag : uint8_t {
  kSaturate,
  kRoundUp,       // HADD.
  kArithmetic,    // A right shift that keeps the sign.
  kInvertResult,  // Shifts.
  kSqrt,          // FREXPM and FREXPE, as is the next.
  kLog,
  kFlushToZero,
  kFlushInf,
  kIfZero,  // Branches, as are the next two.
  kConservative,
  kAbsolute,
  kUnsigned,  // A load that extends with zeros. Mesa sets it on every load.
  kCompare,   // With Atomic::kExchange.
  kDepth,     // ZS_EMIT, as is the next.
  kStencil,
  kDepthStencil,  // LD_TILE.
  kSkip,          // Helper invocations need no result. The rest are for textures too.
  kWideIndices,
  kArray,
  kTexelOffset,
  kShadow,
  kIntegerCoordinates,
  kForceDelta,
  kNoLodBias,
  kNoLodClamp,
  kDerivatives,
};

#define KILN_MALI_MODIFIER(type, initial, spellings, ...) enum class type : uint8_t { __VA_ARGS__ };
#include "compiler_core/targets/mali/isa/modifiers.def"

enum class Modifier : uint8_t {
#define KILN_MALI_MODIFIER(type, ...) k##type,
#include "compiler_core/targets/mali/isa/modifiers.def"
};

#define KILN_MALI_MODIFIER(type, ...) \
  constexpr Modifier modifier_of(type) { return Modifier::k##type; }
#include "compiler_core/targets/mali/isa/modifiers.def"

inline constexpr std::array kDefaultModifiers = {
#define KILN_MALI_MODIFIER(type, initial, ...) static_cast<uint8_t>(type::initial),
#include "compiler_core/targets/mali/isa/modifiers.def"
};

template <typename T>
concept ModifierValue = requires(T value) { modifier_of(value); };

inline constexpr unsigned kMaxSources = 4;

struct Instruction {
  Opcode opcode = Opcode::kNop;
  Type type = Type::kNone;
  Flow flow = Flow::kNone;
  // The write mask: kH0 or kH1 keeps the register's other half. For a load, where the value goes.
  Swizzle written_part = Swizzle::kNone;
  Registers destination;  // An arithmetic result, or the staging registers that a message writes.
  Registers staging;      // The staging registers that a message reads.
  std::array<Source, kMaxSources> sources{};
  int32_t immediate = 0;  // The opcode's constant, offset, index, shift or target.
  uint32_t flags = 0;
  uint8_t table = 0;  // The resource table that `immediate` indexes.
  std::array<uint8_t, kDefaultModifiers.size()> modifiers = kDefaultModifiers;

  constexpr Instruction() = default;
  constexpr explicit Instruction(Opcode operation, Type suffix = Type::kNone)
      : opcode(operation), type(suffix) {}

  template <ModifierValue T>
  constexpr T get() const {
    return static_cast<T>(modifiers[static_cast<size_t>(modifier_of(T{}))]);
  }
  constexpr bool has(Flag flag) const { return ((flags >> static_cast<unsigned>(flag)) & 1) != 0; }

  constexpr Instruction& to(unsigned first, unsigned count = 1) {
    destination = {static_cast<uint8_t>(first), static_cast<uint8_t>(count)};
    return *this;
  }
  constexpr Instruction& reading(unsigned first, unsigned count) {
    staging = {static_cast<uint8_t>(first), static_cast<uint8_t>(count)};
    return *this;
  }
  constexpr Instruction& from(Source a, Source b = {}, Source c = {}, Source d = {}) {
    sources = {a, b, c, d};
    return *this;
  }
  template <ModifierValue T>
  constexpr Instruction& with(T value) {
    modifiers[static_cast<size_t>(modifier_of(value))] = static_cast<uint8_t>(value);
    return *this;
  }
  constexpr Instruction& with(Flag flag) {
    flags |= 1U << static_cast<unsigned>(flag);
    return *this;
  }
  constexpr Instruction& with(Flow next) {
    flow = next;
    return *this;
  }
  constexpr Instruction& with_immediate(int32_t value) {
    immediate = value;
    return *this;
  }
  constexpr Instruction& with_resource(unsigned resource_table, unsigned index) {
    table = static_cast<uint8_t>(resource_table);
    return with_immediate(static_cast<int32_t>(index));
  }

  bool operator==(const Instruction&) const = default;
};
static_assert(sizeof(Instruction) <= 64);

constexpr VectorSize vector_size(unsigned components) {
  return static_cast<VectorSize>(components - 1);
}
constexpr unsigned component_count(VectorSize size) { return static_cast<unsigned>(size) + 1; }

}  // namespace kiln::mali
