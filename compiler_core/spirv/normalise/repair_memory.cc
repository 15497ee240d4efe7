// Repairs of types and memory accesses.

#include <absl/container/flat_hash_map.h>
#include <absl/types/span.h>

#include "compiler_core/spirv/normalise/steps.h"

namespace kiln::spirv {
namespace {

using enum spv::Op;

// Equal structures and arrays are distinct types on purpose.
bool is_unique_by_operands(spv::Op op) {
  return (op >= OpTypeVoid && op <= OpTypeSampledImage) || op == OpTypePointer ||
         op == OpTypeFunction;
}

// The largest power of two that divides the alignment, or one.
uint32_t sound_alignment(uint32_t alignment) { return std::max(alignment & -alignment, 1U); }

// Zero for an instruction that has none.
size_t first_memory_operand(spv::Op op) {
  switch (op) {
    case OpStore:
    case OpCopyMemory: return 3;
    case OpLoad:
    case OpCopyMemorySized: return 4;
    default: return 0;
  }
}

void repair_access(Draft& draft, Place place) {
  size_t next = first_memory_operand(draft[place].op());
  if (next == 0) return;
  const std::span<uint32_t> words = draft.edit(place);
  // Each mask is followed by its alignment, if it has one, and then by ids.
  while (next < words.size()) {
    if (words[next++] & static_cast<uint32_t>(spv::MemoryAccessMask::Aligned)) {
      words[next] = sound_alignment(words[next]);
      ++next;
    }
    while (next < words.size() && draft.is_id(place, next)) ++next;
  }
}

}  // namespace

void merge_equal_types(Draft& draft) {
  IdTable<bool> decorated(draft.bound());
  for (const Place place : draft.sections.decorations) decorated[draft[place].id(1)] = true;

  absl::flat_hash_map<Id, Id> merged;
  const auto survivor = [&](Id id) {
    const auto found = merged.find(id);
    return found == merged.end() ? id : found->second;
  };
  absl::flat_hash_map<std::pair<spv::Op, absl::Span<const uint32_t>>, Id> types;
  std::erase_if(draft.sections.declarations, [&](Place place) {
    const Instruction type = draft[place];
    if (!is_unique_by_operands(type.op()) || decorated[type.id(1)]) return false;
    draft.replace_ids(place, survivor);
    const auto [first, is_new] = types.try_emplace({type.op(), type.words_from(2)}, type.id(1));
    if (!is_new) merged[type.id(1)] = first->second;
    return !is_new;
  });

  if (merged.empty()) return;
  for (Place place = draft.first(); place != draft.end(); place = draft.after(place)) {
    draft.replace_ids(place, survivor);
  }
}

void repair_alignments(Draft& draft) {
  for (const Place place : draft.sections.decorations) {
    const Instruction decoration = draft[place];
    if (decorates_with(decoration, spv::Decoration::Alignment)) {
      draft.edit(place)[3] = sound_alignment(decoration[3]);
    }
  }
  for (const Places& function : draft.sections.functions) {
    for (const Place place : function) repair_access(draft, place);
  }
}

void drop_misplaced_hints(Draft& draft) {
  std::erase_if(draft.sections.decorations, [&](Place place) {
    return decorates_with(draft[place], spv::Decoration::Constant) &&
           draft.definition_of(draft[place].id(1)).op() != OpVariable;
  });
}

}  // namespace kiln::spirv
