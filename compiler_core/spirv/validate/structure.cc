// Proves control flow structured by giving each block the one construct that directly holds it.
//
// A header claims its merge block and continue target, and any other block is claimed by its only
// predecessor. Every other branch must be an exit that the construct allows. Cases that fall
// through, and blocks that nothing claims, are not proven.

#include <algorithm>

#include "compiler_core/spirv/validate/flow_graph.h"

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
  // Within a continue construct, every path leads to the back edge.
  bool must_go_on = false;
  uint32_t depth = 0;

  bool is_exit(const Block* target) const {
    return target == merge || target == switch_merge || target == loop_merge ||
           target == continue_target;
  }
};

// Well within the specification's limit, however that is counted.
constexpr uint32_t kMaxDepth = 256;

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
    return visited == graph_.blocks().size() && open_loops_ == 0;
  }

 private:
  std::optional<Construct>& holder_of(const Block* block) {
    return holders_[graph_.index_of(block)];
  }

  bool claim(const Block* block, const Construct& holder) {
    if (holder_of(block) || holder.depth > kMaxDepth) return false;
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
    return std::ranges::all_of(
        cases, [&](const Block* target) { return target == header.merge || claim(target, inner); });
  }

  bool is_switch(const Block& block) const {
    return draft_[block.code.back()].op() == spv::Op::OpSwitch;
  }

  const Draft& draft_;
  const FlowGraph& graph_;
  std::vector<std::optional<Construct>> holders_;
  std::vector<const Block*> pending_;
  // Those whose back edge has not been seen.
  size_t open_loops_ = 0;
};

}  // namespace

bool proves_structure(const Draft& draft, const FlowGraph& graph) {
  return StructureProof(draft, graph).run();
}

}  // namespace kiln::spirv
