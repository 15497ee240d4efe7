// Reads the rules of rules.h, and applies them.

#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "compiler_core/ir/builder.h"

namespace kiln::ir {

struct Pattern {
  enum class Kind : uint8_t { kOperation, kName, kLiteral, kUndef };
  // What a name may match.
  enum class Guard : uint8_t { kAny, kBool, kConstant, kPowerOfTwo, kModerate };

  Kind kind = Kind::kOperation;
  Op op = Op::kNop;
  Guard guard = Guard::kAny;
  uint8_t name = 0;
  double literal = 0;
  // Its literal_bits for each Scalar.
  std::array<uint64_t, index_of(Scalar::kRef) + 1> bits{};
  std::vector<Pattern> operands;

  uint64_t bits_as(Type type) const { return bits[index_of(type.scalar())]; }
};

inline constexpr size_t kMaxRuleNames = 4;

struct Rule {
  std::string_view text;
  bool inexact = false;
  Pattern from;
  Pattern to;
};

std::span<const Rule> rules_for(Op op);

// The bits of a pattern's literal, as a scalar.
uint64_t literal_bits(Scalar scalar, double literal);

// Builds the replacement of the first rule that matches an ALU operation, or gives kNoValue.
Value apply_rules(Builder& builder, const Operation& alu);

}  // namespace kiln::ir
