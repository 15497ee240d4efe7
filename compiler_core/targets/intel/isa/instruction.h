// One instruction in decoded form: what expansion builds and the simulator executes.
//
//   Instruction(Opcode::kAdd, 16).to(grf(4, kF)).from(grf(6, kF), Operand::f(1)).saturated()
//   Instruction(Opcode::kCmp, 8).to(Operand::null(kF)).from(a, b).with(Condition::kLess, Flag::k00)
//   Instruction(Opcode::kSend, 16).to(grf(4)).from(grf(2)).with(describe(message, lengths))
//
// The form is the same for all generations. Before Gen12 three sources are encoded in Align16, and
// Gen9 has separate opcodes for split sends; the encoder sees to both. Building checks nothing:
// rules.h does.

#pragma once

#include <array>
#include <cstdint>

#include "compiler_core/targets/intel/isa/operands.h"

namespace kiln::intel {

enum class Generation : uint8_t {
  kGen7 = 7,    // Haswell, which is Gen7.5.
  kGen9 = 9,    // Skylake.
  kGen12 = 12,  // Tiger Lake.
};

enum class Opcode : uint8_t {
#define KILN_INTEL_OP(enumerator, ...) enumerator,
#include "compiler_core/targets/intel/isa/opcodes.def"
};

// The enumerations below have the hardware's numbers.

// Which bits of the flag enable a channel: its own, or any or all of its group of N channels.
enum class Predicate : uint8_t {
  // clang-format off
  kNone, kNormal,
  kAnyVertical, kAllVertical,  // Its own bit in f0 and in f1.
  kAny2, kAll2, kAny4, kAll4, kAny8, kAll8, kAny16, kAll16, kAny32, kAll32,
  // Align16: one bit decides all four of its group. They reuse the numbers from 2 to 5.
  kX = 18, kY, kZ, kW
  // clang-format on
};

// What cmp tests. On sel it picks a minimum (kLess) or a maximum (kGreaterOrEqual), and on csel it
// compares src2 with zero; neither writes the flag. Elsewhere it compares the result with zero.
enum class Condition : uint8_t {
  kNone,
  kEqual,
  kNotEqual,
  kGreater,
  kGreaterOrEqual,
  kLess,
  kLessOrEqual,
  kOverflow = 8,
  kUnordered,
};

// Gen12 has neither kDivide nor kPow.
enum class Math : uint8_t {
  kNone,
  kInverse,
  kLog,
  kExp,
  kSqrt,
  kRsqrt,
  kSin,
  kCos,
  kDivide = 9,  // This and the rest have two sources.
  kPow,
  kQuotientAndRemainder,
  kQuotient,
  kRemainder,
};

enum class Sync : uint8_t {
  kNop,
  kAllRead = 2,  // Waits for the tokens in src0's mask, or for all if it is null. So does the next.
  kAllWritten,
  kBarrier = 14,
  kHost,
};

// The unit that a send goes to.
enum class SharedFunction : uint8_t {
  kNull,
  kSampler = 2,
  kGateway,
  kSamplerCache,  // "DC2" on Gen9.
  kRenderCache,
  kUrb,
  kThreadSpawner,
  kConstantCache = 9,
  kDataCache0,
  kPixelInterpolator,
  kDataCache1,
};

// What a send says of its message. messages.h builds and parses it. src0 is the first payload, src1
// the second or null, and the destination takes the response; their types and regions do not count.
struct Send {
  static constexpr uint8_t kImmediate = 0xFF;

  // If a descriptor is in a0, these bits are not encoded, but still give the lengths. The decoder
  // leaves them zero, and a simulator fills them in.
  uint32_t descriptor = 0;
  uint32_t extended = 0;  // Without its low six bits, which are `function` and `end_of_thread`.
  SharedFunction function = SharedFunction::kNull;
  bool end_of_thread : 1 = false;
  bool descriptor_in_address : 1 = false;  // The hardware reads a0.0:ud.
  bool legacy : 1 = false;                // It has one payload: always on Gen7, and never on Gen12.
  bool serialise : 1 = false;             // Gen12: it is not joined with the fused thread's.
  uint8_t extended_address = kImmediate;  // Or the dword of a0 that the hardware reads.

  constexpr bool extended_in_address() const { return extended_address != kImmediate; }
  // In registers.
  constexpr unsigned first_length() const { return (descriptor >> 25) & 15; }
  constexpr unsigned second_length() const { return (extended >> 6) & 31; }
  constexpr unsigned response_length() const { return (descriptor >> 20) & 31; }
  constexpr bool has_header() const { return ((descriptor >> 19) & 1) != 0; }

  bool operator==(const Send&) const = default;
};

inline constexpr unsigned kTokenCount = 16;
inline constexpr unsigned kMaxDistance = 7;

enum class TokenUse : uint8_t {
  kNone,
  kSet,          // $N: a send or math takes the token, first waiting until it is free.
  kSource,       // $N.src: waits until its holder has read its sources.
  kDestination,  // $N.dst: waits until its holder is done.
};

// Gen12's software scoreboard. A distance goes with kSet on a send or math, and with kDestination
// on any other instruction; there is no encoding for the other pairs.
struct Dependency {
  uint8_t distance = 0;  // @N: waits for the Nth in-order instruction back, and so all before it.
  TokenUse use = TokenUse::kNone;
  uint8_t token = 0;

  bool operator==(const Dependency&) const = default;
};

inline constexpr unsigned kMaxSources = 3;

struct Instruction {
  Opcode opcode = Opcode::kNop;
  uint8_t channels = 1;        // The execution size: 1, 2, 4, 8, 16 or 32.
  uint8_t channel_offset = 0;  // The first bit of the execution mask and flag: a multiple of 4.
  Predicate predicate = Predicate::kNone;
  Condition condition = Condition::kNone;
  Flag flag = Flag::k00;  // Both the predicate's and the condition's.
  Math math = Math::kNone;
  Sync sync = Sync::kNop;
  Dependency dependency;
  uint8_t write_mask : 4 = 15;  // With `align16`: which of each four channels are written.
  bool no_mask : 1 = false;
  bool predicate_inverted : 1 = false;
  bool saturate : 1 = false;
  bool write_accumulator : 1 = false;  // AccWrEn, which mach, addc and subb need.
  bool branch_control : 1 = false;     // A goto jumps back, or an else's JIP is before its endif.
  bool align16 : 1 = false;            // Before Gen12. Never set for three sources, which imply it.
  bool atomic : 1 = false;             // No other thread runs before the next instruction.
  bool switch_thread : 1 = false;      // Before Gen12, as are the next two.
  bool no_dependency_clear : 1 = false;
  bool no_dependency_check : 1 = false;
  Send send;
  // In a program (program.h), both are indices of instructions. To encoding.h they are bytes from
  // the start of this instruction, for jmpi too.
  int32_t jip = 0;
  int32_t uip = 0;
  Operand destination;
  std::array<Operand, kMaxSources> sources{};

  constexpr Instruction() = default;
  constexpr explicit Instruction(Opcode operation, unsigned execution_size = 1)
      : opcode(operation), channels(static_cast<uint8_t>(execution_size)) {}

  constexpr bool is_send() const { return opcode == Opcode::kSend || opcode == Opcode::kSendc; }

  // A scalar as a destination gets a stride of 1.
  constexpr Instruction& to(Operand operand) {
    const unsigned step = operand.region.step();
    destination = operand.stride(step == 0 ? 1 : step);
    return *this;
  }
  // Rows that are longer than the instruction are shortened, so set `channels` first.
  constexpr Instruction& from(Operand a, Operand b = {}, Operand c = {}) {
    sources = {a, b, c};
    for (Operand& source : sources) {
      Region& region = source.region;
      if (source.is_null() || region.vertical == Region::kAddressPerRow) continue;
      if (channels == 1) {
        region = Region::scalar();
      } else if (region.width > channels) {
        region = {static_cast<uint8_t>(channels * region.horizontal), channels, region.horizontal};
      }
    }
    return *this;
  }
  constexpr Instruction& at_channel(unsigned first) {
    channel_offset = static_cast<uint8_t>(first);
    return *this;
  }
  constexpr Instruction& unmasked() {
    no_mask = true;
    return *this;
  }
  constexpr Instruction& saturated() {
    saturate = true;
    return *this;
  }
  constexpr Instruction& accumulating() {
    write_accumulator = true;
    return *this;
  }
  constexpr Instruction& when(Flag which, Predicate how = Predicate::kNormal) {
    flag = which;
    predicate = how;
    return *this;
  }
  constexpr Instruction& unless(Flag which, Predicate how = Predicate::kNormal) {
    predicate_inverted = true;
    return when(which, how);
  }
  constexpr Instruction& with(Condition test, Flag which = Flag::k00) {
    condition = test;
    flag = which;
    return *this;
  }
  constexpr Instruction& with(Math function) {
    math = function;
    return *this;
  }
  constexpr Instruction& with(Sync function) {
    sync = function;
    return *this;
  }
  constexpr Instruction& with(Send message) {
    send = message;
    return *this;
  }
  constexpr Instruction& with(Dependency wait) {
    dependency = wait;
    return *this;
  }
  constexpr Instruction& jumping(int32_t join, int32_t update = 0) {
    jip = join;
    uip = update;
    return *this;
  }

  bool operator==(const Instruction&) const = default;
};
static_assert(sizeof(Instruction) <= 104);

}  // namespace kiln::intel
