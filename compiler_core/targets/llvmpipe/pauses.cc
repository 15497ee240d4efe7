#include "compiler_core/targets/llvmpipe/pauses.h"

#include <algorithm>

#include "compiler_core/passes/cost.h"

namespace kiln::llvmpipe {
namespace {

using namespace ir;

constexpr uint32_t kPartWeight = 1024;

// About the LLVM instructions that an instruction becomes.
uint32_t weight_of(const Function& function, Value value) {
  const Op op = function.op(value);
  const bool is_checked =
      (op == Op::kLoad || op == Op::kStore) && !function.is_constant(function.operand(value, 1));
  return is_checked ? 8 : passes::cost_of(function, value);
}

}  // namespace

Pauses::Pauses(const Shader& shader, const ScopeTree& tree, const Machine& machine)
    : function_(shader.entry()), tree_(tree), outlives_pause_(function_) {
  const bool takes_turns = machine.subgroups(shader.launch) > 1;
  for (const Value value : function_.all()) {
    if (takes_turns && function_.op(value) == Op::kBarrier &&
        function_[value].as<Barrier>().execution >= Reach::kWorkgroup) {
      barriers_.push_back(value);
    }
  }
  place_cuts();
  std::ranges::merge(barriers_, cuts_, std::back_inserter(all_));
  for (const Value use : function_.all()) {
    for (const Value value : function_.operands(use)) {
      outlives_pause_[value] = outlives_pause_[value] || separates(value, use);
    }
  }
}

void Pauses::place_cuts() {
  // The weight of all that comes before each instruction.
  ValueMap<uint32_t> before(function_);
  uint32_t total = 0;
  for (const Value value : function_.all())
    before[value] = std::exchange(total, total + weight_of(function_, value));

  uint32_t start = 0;
  for (const Value value : function_.all()) {
    const bool is_statement = weight_of(function_, value) > 0 && value != kFunctionScope;
    if (!is_statement || before[value] - start < kPartWeight ||
        total - before[value] < kPartWeight / 2)
      continue;
    // A cut in a small scope, above all in a loop, would cost far more than it saves.
    const Value scope = tree_.parent(value);
    if (before[function_.end_of(scope)] - before[scope] < kPartWeight) continue;
    cuts_.push_back(value);
    start = before[value];
  }
}

Part Pauses::part_of(Value value) const {
  return static_cast<Part>(std::ranges::upper_bound(cuts_, value) - cuts_.begin());
}

bool Pauses::separates(Value value, Value use) const {
  const auto pause = std::ranges::upper_bound(all_, value);
  if (pause == all_.end()) return false;
  const Value loop = tree_.outermost_loop(use, value);
  return *pause <= (loop == kNoValue ? use : function_.end_of(loop));
}

}  // namespace kiln::llvmpipe
