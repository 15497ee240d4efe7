#include "compiler_core/spirv/grammar.h"

#include <algorithm>
#include <array>

#include "compiler_core/spirv/names.h"

namespace kiln::spirv {
namespace {

using enum Operand::Kind;
using enum Operand::Count;

#include "grammar_tables.inc"

// Every instruction looks its opcode up, so opcodes get a direct index.
constexpr uint16_t kNoTerm = UINT16_MAX;
constexpr auto kTermOfOpcode = [] {
  std::array<uint16_t, kOp.terms.back().value + 1> index{};
  index.fill(kNoTerm);
  for (size_t i = 0; i < kOp.terms.size(); ++i) index[kOp.terms[i].value] = i;
  return index;
}();

template <typename Enum>
std::string name_in(const Enumeration& enumeration, Enum enumerant) {
  const auto value = static_cast<uint32_t>(enumerant);
  const Term* term = enumeration.find(value);
  return term ? std::string(term->name) : std::to_string(value);
}

}  // namespace

const Term* Enumeration::find(uint32_t value) const {
  const auto term = std::ranges::lower_bound(terms, value, {}, &Term::value);
  return term != terms.end() && term->value == value ? &*term : nullptr;
}

const Term* find_term(spv::Op op) {
  const auto opcode = static_cast<uint32_t>(op);
  if (opcode >= kTermOfOpcode.size() || kTermOfOpcode[opcode] == kNoTerm) return nullptr;
  return &kOp.terms[kTermOfOpcode[opcode]];
}

const Term* find_term(spv::Capability capability) {
  return kCapability.find(static_cast<uint32_t>(capability));
}

bool is_known_extension(std::string_view name) {
  return std::ranges::binary_search(kExtensions, name);
}

std::string name_of(spv::Op op) { return name_in(kOp, op); }
std::string name_of(spv::AddressingModel model) { return name_in(kAddressingModel, model); }
std::string name_of(spv::BuiltIn built_in) { return name_in(kBuiltIn, built_in); }
std::string name_of(spv::Capability capability) { return name_in(kCapability, capability); }
std::string name_of(spv::Decoration decoration) { return name_in(kDecoration, decoration); }
std::string name_of(spv::Dim dim) { return name_in(kDim, dim); }
std::string name_of(spv::ExecutionMode mode) { return name_in(kExecutionMode, mode); }
std::string name_of(spv::ExecutionModel model) { return name_in(kExecutionModel, model); }
std::string name_of(spv::ImageFormat format) { return name_in(kImageFormat, format); }
std::string name_of(spv::StorageClass storage_class) {
  return name_in(kStorageClass, storage_class);
}

}  // namespace kiln::spirv
