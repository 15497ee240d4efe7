#include "compiler_core/spirv/validate/sizes.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "compiler_core/spirv/limits.h"
#include "compiler_core/spirv/normalise/draft.h"
#include "compiler_core/support/refusal.h"

namespace kiln::spirv {
namespace {

using enum spv::Op;

struct TypeSize {
  uint32_t depth = 0;
  uint32_t parts = 0;
  // No walk follows such a pointer, as it may lead back to itself.
  bool is_forward = false;
};

std::span<const uint32_t> parts_of(Instruction type) {
  switch (type.op()) {
    case OpTypeStruct: return type.words_from(2);
    case OpTypePointer: return type.words().subspan(3, 1);
    default: return type.words().subspan(2, 1);
  }
}

void measure(Instruction type, IdTable<TypeSize>& sizes) {
  TypeSize whole{.parts = 1};
  for (const uint32_t id : parts_of(type)) {
    const TypeSize& part = sizes[Id{id}];
    whole.depth = std::max(whole.depth, part.depth + 1);
    whole.parts += std::max(part.parts, 1U);
    if (whole.parts > kMaxTypeParts)
      refuse_over_limit(absl::StrCat("a type has more than ", kMaxTypeParts, " nested members"));
  }
  if (whole.depth > kMaxTypeDepth)
    refuse_over_limit(absl::StrCat("types nest more than ", kMaxTypeDepth, " deep"));
  if (!sizes[type.id(1)].is_forward) sizes[type.id(1)] = whole;
}

}  // namespace

void check_sizes(const Module& module) {
  IdTable<TypeSize> sizes(module.words[kBoundWord]);
  uint32_t loops = 0;
  for (const Instruction instruction : Instructions(module)) {
    switch (instruction.op()) {
      case OpTypeForwardPointer: sizes[instruction.id(1)].is_forward = true; break;
      case OpTypeVector:
      case OpTypeMatrix:
      case OpTypeImage:
      case OpTypeSampledImage:
      case OpTypeArray:
      case OpTypeRuntimeArray:
      case OpTypeStruct:
      case OpTypePointer: measure(instruction, sizes); break;
      case OpFunction: loops = 0; break;
      case OpLoopMerge:
        if (++loops > kMaxLoopsInFunction)
          refuse_over_limit(absl::StrCat("a function has over ", kMaxLoopsInFunction, " loops"));
        break;
      default: break;
    }
  }
}

}  // namespace kiln::spirv
