// What SPIR-V's machine-readable grammar says of each opcode and enumerant.

#pragma once

#include <cstdint>
#include <span>
#include <spirv/unified1/spirv.hpp11>
#include <string_view>

namespace kiln::spirv {

struct Enumeration;

struct Operand {
  enum class Kind : uint8_t {
    kResultType,
    kResult,
    kId,
    kLiteral,
    kString,
    kNumber,  // As wide as its type, and always last.
    kOpcode,  // Followed by that opcode's operands.
    kIdAndLiteral,
    kCase,  // A number as wide as the selector, and a label.
    kEnumerant,
    kMask,
  };
  enum class Count : uint8_t { kOne, kOptional, kAny };

  Kind kind;
  Count count;
  // For kEnumerant and kMask.
  const Enumeration* enumeration;
};

// An opcode, an enumerant or one bit of a mask.
struct Term {
  uint32_t value;
  // Modules before this version need one of the extensions to use the term. Zero if any module
  // with the right capabilities may.
  uint32_t version;
  std::string_view name;
  std::span<const Operand> operands;
  std::span<const std::string_view> extensions;
};

struct Enumeration {
  std::string_view name;
  // In order of value.
  std::span<const Term> terms;

  // Null if the grammar lacks the value.
  const Term* find(uint32_t value) const;
};

// Null if the grammar lacks the value.
const Term* find_term(spv::Op op);
const Term* find_term(spv::Capability capability);

bool is_known_extension(std::string_view name);

}  // namespace kiln::spirv
