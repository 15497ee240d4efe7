// What a machine instruction (backend/machine.h) means on Intel. It is the same for every width.
//
// A lane value's unit is one 32-bit word in each lane. Narrower numbers lie within their word, and
// a 64-bit one is two units, the low words first. Units are numbered so that the last is at the top
// of the file at any width; in SIMD8, unit N is register N.
//
// A shared value, here called a scalar, is a run of words that hold for all lanes. An instruction
// that makes one runs in one channel, whatever the mask, and reads no lane value as a whole.

#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "compiler_core/backend/machine.h"
#include "compiler_core/targets/intel/isa/instruction.h"

namespace kiln::intel::codegen {

// An operand or a result of a machine instruction.
using Term = backend::Operand;

inline constexpr unsigned kWordBytes = 4;
inline constexpr unsigned kRegisterWords = kRegisterBytes / kWordBytes;

// One word, or a run that a message can write if its length is a multiple of kRegisterWords.
constexpr backend::Shape scalar_shape(uint16_t words = 1) {
  const auto alignment = std::min<unsigned>(std::bit_ceil(words), kRegisterWords);
  return {.size = words, .alignment = static_cast<uint8_t>(alignment), .is_shared = true};
}

// How a term is read or written. With no modifiers it is an unsigned word.
struct View {
  Type type = Type::kUD;
  uint8_t byte = 0;  // Where it starts in a value's word.
  bool negate : 1 = false;
  bool absolute : 1 = false;
  // In vec4 form (channels.h): a source's swizzle, or a result's write mask.
  bool is_swizzled : 1 = false;
  uint8_t spare : 5 = 0;
  uint8_t swizzle = 0;
};
inline View view_of(const Term& term) { return std::bit_cast<View>(term.modifiers); }
inline Term viewed(const Term& term, View view) {
  return term.with_modifiers(std::bit_cast<uint32_t>(view));
}
inline Term as(Type type, const Term& term) {
  View view = view_of(term);
  view.type = type;
  return viewed(term, view);
}

// Terms that are not values. Any may be collected, or passed to a block.
enum class Tag : uint16_t {
  kImmediate,
  kPayload,
  kNull,  // As a result: the instruction is there for its flag or its effect.
};
inline bool has_tag(const Term& term, Tag tag) {
  return term.kind == Term::Kind::kOpaque && term.tag() == static_cast<uint16_t>(tag);
}
inline Term immediate(Type type, uint32_t bits) {
  return as(type, Term::opaque(bits, static_cast<uint16_t>(Tag::kImmediate)));
}
inline Term null_term(Type type = Type::kUD) {
  return as(type, Term::opaque(0, static_cast<uint16_t>(Tag::kNull)));
}

// A part of what a thread starts with, such as its header, its pushed constants or its local ids.
// A Frame (selected.h) says where each is. Nothing writes to one, so it is good to the end.
enum class AreaId : uint8_t {};

struct PayloadPlace {
  uint16_t byte = 0;  // In the area.
  AreaId area{};
  uint8_t step = 0;  // In elements, from one lane to the next. With 0, all read the same.
};
inline Term payload(Type type, PayloadPlace place) {
  return as(type,
            Term::opaque(std::bit_cast<uint32_t>(place), static_cast<uint16_t>(Tag::kPayload)));
}
inline PayloadPlace payload_place(const Term& term) {
  return std::bit_cast<PayloadPlace>(term.bits);
}

// A value keeps its name wherever it is moved.
inline bool is_same_word(const Term& a, const Term& b) {
  return a.kind == b.kind && a.bits == b.bits && a.offset == b.offset && a.size == b.size &&
         a.is_shared == b.is_shared;
}
inline bool is_same(const Term& a, const Term& b) {
  return is_same_word(a, b) && a.modifiers == b.modifiers;
}

// Whether an instruction that makes a scalar may read it.
inline bool is_uniform(const Term& term) {
  if (view_of(term).is_swizzled) return false;
  if (term.is_value()) return term.is_shared;
  return !has_tag(term, Tag::kPayload) || payload_place(term).step == 0;
}

// For the last payload of a thread, which must lie in the top sixteen registers.
inline Term at_top(const Term& lanes) { return lanes.fixed(kRegisterCount - lanes.size); }

// A machine instruction's opcode.
enum class Op : uint16_t {
  // One hardware instruction, which the detail describes as an Alu. Its operands are the sources,
  // already legal, then any tied value that lanes which fail its test keep, then the test's.
  kAlu,
  kMacro,      // Several that share a flag, the accumulator or the staging registers.
  kSend,       // A message.
  kPayloadOp,  // Reads the thread's payload in a way that depends on the width.
  kBranch,     // Ends a block with two successors. Lanes that pass its test go to the first.
};

struct Alu {
  Opcode opcode = Opcode::kMov;
  Condition condition = Condition::kNone;
  Math math = Math::kNone;
  bool saturate = false;
};

// Compares two operands, and joins the answer to that of the comparisons before it.
struct Comparison {
  enum class Join : uint8_t { kAnd, kOr };

  Condition condition : 4 = Condition::kNone;
  Join join : 3 = Join::kAnd;
  bool is_inverted : 1 = false;

  bool operator==(const Comparison&) const = default;
};

// What predicates an instruction. Flags are not allocated: the operands of each comparison come
// last among the instruction's own, and expansion sets a flag from them unless one is still good.
struct Test {
  enum class Subject : uint8_t {
    kComparisons,
    kLivePixels,  // Passes the lanes that are neither helpers nor demoted. It compares nothing.
    kDemotion,    // Predicates nothing: the lanes that pass stop being live.
  };

  std::array<Comparison, 3> comparisons{};  // Either all are inverted, or none.
  Subject subject = Subject::kComparisons;

  unsigned size() const {
    unsigned count = 0;
    while (count < comparisons.size() && comparisons[count].condition != Condition::kNone) ++count;
    return count;
  }
  bool empty() const { return size() == 0 && subject == Subject::kComparisons; }
  bool operator==(const Test&) const = default;
};

// A machine instruction's payload.
struct Detail {
  uint32_t bits = 0;  // An Alu, or what the op's own expansion understands.
  Test test;

  static Detail of(Alu alu, Test test = {}) { return {std::bit_cast<uint32_t>(alu), test}; }
  static Detail of(const backend::Instruction& instruction) {
    return std::bit_cast<Detail>(instruction.payload);
  }
  Alu alu() const { return std::bit_cast<Alu>(bits); }
  uint64_t payload() const { return std::bit_cast<uint64_t>(*this); }
};

}  // namespace kiln::intel::codegen
