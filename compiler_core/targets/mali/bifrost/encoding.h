// Between instructions and their bits in a tuple: 23 on the FMA pipe, and 20 on the ADD pipe.
//
// An instruction names no register. It has a three-bit selector for each source, which picks among
// what its tuple has at hand, and those are left to assemble.cc.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "compiler_core/targets/mali/isa/table.h"

namespace kiln::mali::bifrost {

enum class Pipe : uint8_t { kFma, kAdd };
inline constexpr std::array kPipes = {Pipe::kFma, Pipe::kAdd};

// What a clause asks of the units outside the core. The values are the header's codes.
enum class Message : uint8_t {
  kNone,
  kVarying,
  kAttribute,
  kTexture,
  kVaryingTexture,
  kLoad,
  kStore,
  kAtomic,
  kBarrier,
  kBlend,
  kTile,
  kDepthStencil = 12,
  kAlphaTest,
};

enum class Selector : uint8_t {
  kPort0,
  kPort1,
  kPort2,
  kOwnFma,  // The FMA itself reads zero here.
  kFauLow,
  kFauHigh,
  kLastFma,
  kLastAdd,
};

constexpr uint8_t bit_of(Selector selector) { return 1U << static_cast<unsigned>(selector); }
constexpr Selector selector_of(Passed passed) {
  return std::array{Selector::kLastFma, Selector::kLastAdd,
                    Selector::kOwnFma}[static_cast<size_t>(passed)];
}

// One thing that an Instruction says, as a number.
struct Property {
  enum class Kind : uint8_t {
    kModifier,
    kFlag,
    kWrittenPart,
    kImmediate,
    kTable,
    // Whether the first source has a greater selector than the second, which some instructions
    // take for one more bit.
    kDescends,
    // Of the source at `index`.
    kSwizzle,
    kAbs,
    kNeg,
    kInvert,
  };

  Kind kind = Kind::kModifier;
  uint8_t index = 0;

  bool is_of_source() const { return kind >= Kind::kSwizzle; }
};

// Some bits, and what each of their codes says of one property. Several fields may have the same
// bits, and a field with none says the same of every such instruction.
struct Field {
  static constexpr unsigned kMostCodes = 32;
  static constexpr uint8_t kReserved = 0xff;

  Property property;
  uint8_t group = 0;  // The first field that has the same bits.
  uint8_t code_count = 0;
  uint32_t mask = 0;  // A code's bits lie here, in order.
  std::array<uint8_t, kMostCodes> values = {};
  // As instructions.cc gives them. For a number, what is printed before it.
  std::string_view words;
  bool is_number = false;

  unsigned code_in(uint32_t bits) const;
};

struct SourceSlot {
  // Nothing for a source that the tuple must have at hand, though no selector names it.
  std::optional<uint8_t> shift;
  uint8_t selectors = 0xff;  // Those that it may have.
  // If so, it cannot swizzle its own tuple's FMA result.
  bool swizzles_late = false;
  // Whether it is always narrow, so that to take the lowest lane is not to swizzle.
  bool names_a_lane = false;
};

struct Encoding {
  std::string_view name;
  std::string_view suffix;
  Opcode opcode{};
  Type type{};
  Pipe pipe{};
  Message message = Message::kNone;
  Count staged = Count::kZero;
  Count returned = Count::kZero;
  bool has_result = true;  // One that can go to a register through a port.
  bool ends_clause = false;
  bool is_ordered = false;  // Whether it has Property::Kind::kDescends.
  uint8_t source_count = 0;
  std::array<SourceSlot, kMaxSources> sources;
  // Selectors of operands that are not sources: one that must read zero, and a branch's target.
  std::optional<uint8_t> zero_shift;
  std::optional<uint8_t> target_shift;
  uint32_t fixed_bits = 0;
  uint32_t fixed_mask = 0;
  std::vector<Field> fields;
};

// Where Property::Kind::kDescends lies, for the masks of fields. No instruction is this long.
inline constexpr unsigned kDescendsBit = 24;

// The indices that fit in LD_VAR_IMM, and in TEXS_2D.
inline constexpr unsigned kShortVaryings = 20;
inline constexpr unsigned kShortTextures = 8;

// instructions.cc
std::span<const Encoding> all_encodings();
std::span<const Encoding* const> encodings_of(Opcode opcode, Type type);

// An instruction's bits, but for the selectors of its sources and its target.
struct Encoded {
  const Encoding* encoding = nullptr;
  uint32_t bits = 0;

  explicit operator bool() const { return encoding != nullptr; }
};

enum class Order : uint8_t { kAscending, kDescending };

// Empty if the pipe lacks the instruction, or any of its modifiers. Registers are not looked at.
Encoded encode(const Instruction& instruction, Pipe pipe, Order order = Order::kAscending);
bool is_encodable(const Instruction& instruction);

struct Decoded {
  Encoded encoded;
  // Its sources have only their swizzles and modifiers.
  Instruction instruction;
};
std::optional<Decoded> decode(uint32_t bits, Pipe pipe);

// The instruction that gives the same result with its first two sources exchanged, if there is one.
std::optional<Instruction> commuted(Instruction instruction);

Message message_of(const Encoding& encoding, const Instruction& instruction);
// What Mesa's disassembler prints for a field's code.
std::string_view text_of(const Field& field, unsigned code);

}  // namespace kiln::mali::bifrost
