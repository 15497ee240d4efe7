#include "compiler_core/targets/intel/codegen/constant_pool.h"

#include <algorithm>

namespace kiln::intel::codegen {
namespace {

constexpr size_t kMostGroups = 24;
constexpr uint16_t kVectorFloats = 4;
constexpr uint32_t kSignBit = 0x8000'0000;

}  // namespace

std::optional<uint8_t> restricted_float(uint32_t bits) {
  constexpr unsigned kDroppedBits = 19;
  constexpr uint32_t kLeast = 124U << 4U;
  const uint32_t sign = bits >> 24U & 0x80U;
  const uint32_t magnitude = bits & ~kSignBit;
  if (magnitude == 0) return sign;
  const uint32_t kept = (magnitude >> kDroppedBits) - kLeast;
  if (magnitude % (1U << kDroppedBits) != 0 || kept == 0 || kept >= 0x80) return std::nullopt;
  return sign | kept;
}

std::optional<Term> ConstantPool::find(const Term& constant) const {
  const Type type = view_of(constant).type;
  for (const Group& group : groups_) {
    for (size_t i = 0; i < group.constants.size(); ++i) {
      const uint32_t difference = group.constants[i] ^ constant.bits;
      if (difference == 0 || (type == Type::kF && difference == kSignBit)) {
        return viewed(group.scalars.part(i), {.type = type, .negate = difference != 0});
      }
    }
  }
  return std::nullopt;
}

bool ConstantPool::is_cheap(const Term& constant) const {
  return restricted_float(constant.bits) || find(constant);
}

std::optional<Term> ConstantPool::find_or_add(const Term& constant, backend::Builder& builder) {
  if (const auto held = find(constant)) return held;
  const bool is_small = restricted_float(constant.bits).has_value();
  auto group = std::ranges::find_if(groups_, [&](const Group& other) {
    return is_small && other.constants.size() < other.scalars.size;
  });
  if (group == groups_.end()) {
    if (groups_.size() == kMostGroups) return std::nullopt;
    group = groups_.insert(group, {builder.new_value(scalar_shape(is_small ? kVectorFloats : 1))});
  }
  group->constants.push_back(constant.bits);
  return as(view_of(constant).type, group->scalars.part(group->constants.size() - 1));
}

void ConstantPool::define_in(backend::Program& program) const {
  for (const Group& group : groups_) {
    Term result = group.scalars;
    Term source = immediate(Type::kUD, group.constants[0]);
    if (result.size == kVectorFloats) {
      result = as(Type::kF, result);
      source = immediate(Type::kVF, 0);
      for (size_t i = 0; i < group.constants.size(); ++i) {
        source.bits |= uint32_t{restricted_float(group.constants[i]).value_or(0)} << (8 * i);
      }
    }
    program.append({.payload = Detail::of(Alu{}).payload(),
                    .opcode = static_cast<uint16_t>(Op::kAlu),
                    .traits = {.is_cheap = true}},
                   {&result, 1}, {&source, 1});
  }
  const auto added = static_cast<uint32_t>(groups_.size());
  std::ranges::rotate(program.instructions, program.instructions.end() - added);
  for (backend::Block& block : program.blocks) {
    block.begin += added;
    block.end += added;
  }
  program.blocks.front().begin = 0;
}

}  // namespace kiln::intel::codegen
