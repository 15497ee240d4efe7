// Proves control flow structured by giving each block the one construct that directly holds it.
//
// A header claims its merge block and continue target, and any other block is claimed by its only
// predecessor. Every other branch must be an exit that the construct allows, or fall into another
// case. Blocks that nothing claims are not proven.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "compiler_core/spirv/limits.h"
#include "compiler_core/spirv/validate/flow_graph.h"
#include "compiler_core/support/refusal.h"

namespace kiln::spirv {
namespace {

// Where the blocks directly inside a construct may branch to.
struct Construct {
  const Block* merge = nullptr;
  const Block* switch_merge = nullptr;
  const Block* loop_merge = nullptr;
  const Block* continue_target = nullptr;
  // For a continue construct, its loop's header.
  const Block* back_edge_target = nullptr;
  // For a case, its first block.
  const Block* case_start = nullptr;
  // Within a continue construct, every path leads to the back edge.
  bool must_go_on = false;
  uint32_t depth = 0;

  bool is_exit(const Block* target) const {
    return target == merge || target == switch_merge || target == loop_merge ||
           target == continue_target;
  }
};

class StructureProof {
 public:
  StructureProof(const Draft& draft, const FlowGraph& graph)
      : draft_(draft), graph_(graph), holders_(graph.blocks().size()) {}

  bool run() {
    claim(graph_.blocks().data(), {});
    size_t visited = 0;
    for (; !pending_.empty(); ++visited) {
      const Block& block = *pending_.back();
      pending_.pop_back();
      if (!visit(block, holder_of(&block).value())) return false;
    }
    return visited == graph_.blocks().size() && open_loops_ == 0 &&
           std::ranges::all_of(graph_.blocks(), [&](const Block& block) {
             return !is_switch(block) || falls_in_order(block);
           });
  }

 private:
  std::optional<Construct>& holder_of(const Block* block) {
    return holders_[graph_.index_of(block)];
  }

  bool claim(const Block* block, const Construct& holder) {
    if (holder_of(block)) return false;
    if (holder.depth > kMaxConstructDepth) {
      refuse_over_limit("a function's control flow nests more than " +
                        std::to_string(kMaxConstructDepth) + " deep");
    }
    holder_of(block) = holder;
    pending_.push_back(block);
    return true;
  }

  bool visit(const Block& block, const Construct& holder) {
    if (!block.merge) return visit_plain(block, holder);
    if (!claim(block.merge, holder)) return false;
    if (block.continue_target) return visit_loop(block, holder);

    Construct inner = holder;
    inner.merge = block.merge;
    inner.back_edge_target = nullptr;
    inner.case_start = nullptr;
    ++inner.depth;
    if (is_switch(block)) return visit_switch(block, inner);
    return std::ranges::all_of(block.successors, [&](const Block* target) {
      return inner.is_exit(target) || claim(target, inner);
    });
  }

  // Without a selection merge, at most one way stays in the construct.
  bool visit_plain(const Block& block, const Construct& holder) {
    if (is_switch(block)) return false;
    if (block.successors.empty()) return !holder.must_go_on;
    if (block.successors.size() == 1 && is_other_case(block.successors[0], holder))
      return falls_.emplace(holder.case_start, block.successors[0]).second;
    if (std::ranges::count(block.successors, holder.back_edge_target) != 0) {
      return visit_back_edge(block, *holder.back_edge_target);
    }
    int staying = 0;
    for (const Block* target : block.successors) {
      if (!holder.is_exit(target) && (++staying > 1 || !claim(target, holder))) return false;
    }
    return true;
  }

  bool visit_loop(const Block& header, const Construct& holder) {
    ++open_loops_;
    if (header.continue_target == &header) return visit_back_edge(header, header);
    const uint32_t depth = holder.depth + 1;
    return claim(header.continue_target,
                 {.back_edge_target = &header, .must_go_on = true, .depth = depth}) &&
           visit_plain(header, {.loop_merge = header.merge,
                                .continue_target = header.continue_target,
                                .must_go_on = holder.must_go_on,
                                .depth = depth});
  }

  // The blocks directly in a continue construct form one chain, so no loop is closed twice.
  bool visit_back_edge(const Block& block, const Block& header) {
    --open_loops_;
    const auto count = [&](const Block* target) {
      return static_cast<size_t>(std::ranges::count(block.successors, target));
    };
    return count(&header) == 1 && count(header.merge) == block.successors.size() - 1;
  }

  bool visit_switch(const Block& header, Construct inner) {
    inner.switch_merge = header.merge;
    std::vector<const Block*> cases = header.successors;
    std::ranges::sort(cases);
    cases.erase(std::unique(cases.begin(), cases.end()), cases.end());
    return std::ranges::all_of(cases, [&](const Block* target) {
      inner.case_start = target;
      return target == header.merge || claim(target, inner);
    });
  }

  bool is_other_case(const Block* target, const Construct& holder) {
    const std::optional<Construct>& other = holder_of(target);
    return holder.case_start && target != holder.case_start && other &&
           other->case_start == target && other->merge == holder.merge;
  }

  const Block* fall_of(const Block* start) const {
    const auto found = falls_.find(start);
    return found == falls_.end() ? nullptr : found->second;
  }

  // At most one case falls into any other. It is the one that the switch lists before it, though a
  // default that is not listed may come between them.
  bool falls_in_order(const Block& header) const {
    const Block* const fallback = header.successors.front();
    std::vector<const Block*> listed(header.successors.begin() + 1, header.successors.end());
    listed.erase(std::unique(listed.begin(), listed.end()), listed.end());
    const bool lists_default = std::ranges::count(listed, fallback) != 0;
    absl::flat_hash_set<const Block*> entered;
    if (!lists_default) entered.insert(fall_of(fallback));
    for (size_t i = 0; i < listed.size(); ++i) {
      const Block* next = fall_of(listed[i]);
      if (next && !entered.insert(next).second) return false;
      if (next == fallback && !lists_default) next = fall_of(fallback);
      if (next && (i + 1 == listed.size() || next != listed[i + 1])) return false;
    }
    return true;
  }

  bool is_switch(const Block& block) const {
    return draft_[block.code.back()].op() == spv::Op::OpSwitch;
  }

  const Draft& draft_;
  const FlowGraph& graph_;
  std::vector<std::optional<Construct>> holders_;
  std::vector<const Block*> pending_;
  // From the first block of a case, to that of the one that it falls into.
  absl::flat_hash_map<const Block*, const Block*> falls_;
  // Those whose back edge has not been seen.
  size_t open_loops_ = 0;
};

}  // namespace

bool proves_structure(const Draft& draft, const FlowGraph& graph) {
  return StructureProof(draft, graph).run();
}

}  // namespace kiln::spirv
