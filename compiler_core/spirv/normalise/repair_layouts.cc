// Drops the layout decorations that lay nothing out, which newer validators refuse.

#include "compiler_core/spirv/normalise/steps.h"

namespace kiln::spirv {
namespace {

using enum spv::Op;

bool is_array(spv::Op op) { return op == OpTypeArray || op == OpTypeRuntimeArray; }
bool is_aggregate(spv::Op op) { return is_array(op) || op == OpTypeStruct; }

bool is_layout(Instruction decoration) {
  using enum spv::Decoration;
  if (decoration.op() != OpMemberDecorate) return decorates_with(decoration, ArrayStride);
  const auto kind = decoration.as<spv::Decoration>(3);
  return kind == Offset || kind == MatrixStride || kind == RowMajor || kind == ColMajor;
}

// The types whose layout the pointers of a module can expose.
std::vector<Id> exposed_pointees(const Draft& draft) {
  using enum spv::StorageClass;
  IdTable<bool> is_block(draft.bound());
  for (const Place place : draft.sections.decorations) {
    if (decorates_with(draft[place], spv::Decoration::Block) ||
        decorates_with(draft[place], spv::Decoration::BufferBlock)) {
      is_block[draft[place].id(1)] = true;
    }
  }
  const bool captures_outputs = draft.declares(spv::Capability::TransformFeedback);

  std::vector<Id> pointees;
  for (const Place place : draft.sections.declarations) {
    const Instruction pointer = draft[place];
    if (pointer.op() != OpTypePointer) continue;
    const auto storage = pointer.as<spv::StorageClass>(2);
    if (storage == Function || storage == Private || storage == Input) continue;
    if (storage == Output && !captures_outputs) continue;
    const Instruction pointee = draft.definition_of(pointer.id(3));
    const bool holds_descriptors = (storage == Uniform || storage == StorageBuffer) &&
                                   is_array(pointee.op()) && is_block[pointee.id(2)];
    pointees.push_back(holds_descriptors ? pointee.id(2) : pointer.id(3));
  }
  return pointees;
}

}  // namespace

void drop_idle_layouts(Draft& draft) {
  // With physical addressing, all memory has a layout that a cast can expose.
  if (draft.declares(spv::Capability::Addresses)) return;

  IdTable<bool> exposed(draft.bound());
  for (std::vector<Id> pending = exposed_pointees(draft); !pending.empty();) {
    const Id type = pending.back();
    pending.pop_back();
    if (exposed[type] || !is_aggregate(draft.definition_of(type).op())) continue;
    exposed[type] = true;
    draft.for_each_id(draft.place_of(type), [&](Id part) { pending.push_back(part); });
  }
  std::erase_if(draft.sections.decorations, [&](Place place) {
    const Id target = draft[place].id(1);
    return is_layout(draft[place]) && is_aggregate(draft.definition_of(target).op()) &&
           !exposed[target];
  });
}

}  // namespace kiln::spirv
