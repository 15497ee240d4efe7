#include "compiler_core/spirv/validate/flow_graph.h"

#include <algorithm>

namespace kiln::spirv {

using enum spv::Op;

std::optional<FlowGraph> FlowGraph::of(const Draft& draft, const Places& function) {
  FlowGraph graph;
  for (const std::span<const Place> code : draft.blocks_of(function)) {
    if (code.size() < 2) return std::nullopt;
    graph.blocks_.push_back({code});
  }
  const auto link = [&](Block& block) { return graph.link(draft, block); };
  if (graph.blocks_.empty() || !std::ranges::all_of(graph.blocks_, link)) return std::nullopt;
  return graph;
}

// In normal form, places rise through a function.
const Block* FlowGraph::block_holding(Place place) const {
  const auto last_place = [](const Block& block) { return block.code.back(); };
  const auto block = std::ranges::lower_bound(blocks_, place, {}, last_place);
  return block != blocks_.end() && block->code.front() <= place ? &*block : nullptr;
}

bool FlowGraph::link(const Draft& draft, Block& block) const {
  bool sound = true;
  const auto labelled = [&](Id id) {
    const Block* target = block_holding(draft.place_of(id));
    sound &= target && target->code.front() == draft.place_of(id);
    return target;
  };

  const Instruction merge = draft[block.code[block.code.size() - 2]];
  if (merge.op() == OpSelectionMerge || merge.op() == OpLoopMerge) {
    block.merge = labelled(merge.id(1));
    if (merge.op() == OpLoopMerge) block.continue_target = labelled(merge.id(2));
  }

  const Place last = block.code.back();
  const Instruction branch = draft[last];
  if (branch.op() == OpBranch) block.successors = {labelled(branch.id(1))};
  if (branch.op() == OpBranchConditional || branch.op() == OpSwitch) {
    for (size_t i = 2; i < branch.size(); ++i) {
      if (draft.is_id(last, i)) block.successors.push_back(labelled(branch.id(i)));
    }
  }
  return sound;
}

}  // namespace kiln::spirv
