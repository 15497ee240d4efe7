#include "compiler_core/targets/llvmpipe/lane_facts.h"

#include <algorithm>
#include <bit>

namespace kiln::llvmpipe {
namespace {

using namespace ir;

// A chain of loop params takes a sweep for each link. Past this, every param's pattern is a guess.
constexpr int kMaxSweeps = 4;

LaneFacts guessed(LaneFacts facts) {
  facts.is_certain = false;
  return facts;
}

bool agree(const LaneFacts& first, const LaneFacts& second) {
  return first.is_certain && second.is_certain && first.run == second.run &&
         first.stride == second.stride && first.repeats == second.repeats;
}

class LaneAnalysis {
 public:
  LaneAnalysis(const Shader& shader, const ScopeTree& tree, const Machine& machine)
      : function_(shader.entry()),
        tree_(tree),
        lanes_(machine.lanes),
        subgroups_(machine.subgroups(shader.launch)),
        facts_(function_),
        changes_pattern_(function_) {}

  ValueMap<LaneFacts> run(const Divergence& divergence) && {
    for (int sweeps = 1; sweep(divergence); ++sweeps) is_hopeful_ = sweeps < kMaxSweeps;
    return std::move(facts_);
  }

 private:
  // Returns whether a param turned out not to keep its first pattern.
  bool sweep(const Divergence& divergence) {
    bool again = false;
    for (const Value value : function_.all()) {
      LaneFacts facts = divergence.is_divergent(value) ? pattern_of(value)
                                                       : LaneFacts{.run = lanes_, .repeats = true};
      facts.max = function_.type(value) == kI32 ? std::min<uint64_t>(bound_of(value), UINT32_MAX)
                                                : UINT32_MAX;
      facts_[value] = facts;
      if (function_.op(value) != Op::kContinue) continue;
      for (size_t i = 0; const Value param : function_.params(function_.target(value))) {
        const LaneFacts& hoped = facts_[param];
        if (!agree(hoped, of(value, i++)) && hoped.is_certain && hoped.run > 1)
          changes_pattern_[param] = again = true;
      }
    }
    return again;
  }

  const LaneFacts& of(Value value, size_t operand) const {
    return facts_[function_.operand(value, operand)];
  }
  std::optional<uint64_t> constant(Value value) const {
    return function_.constant(function_.operand(value, 1));
  }
  bool is_lane(Value value) const {
    return function_.op(value) == Op::kSystemValue &&
           function_[value].as<SystemValue>().builtin == Builtin::kLane;
  }

  // What all operands agree on, with a given stride.
  LaneFacts combined(Value value, uint32_t stride) const {
    LaneFacts facts{.run = lanes_, .stride = stride};
    for (const Value operand : function_.operands(value)) {
      facts.run = std::min(facts.run, facts_[operand].run);
      facts.is_certain &= facts_[operand].is_certain;
    }
    // Runs that are alike need not be so once they are cut shorter.
    facts.repeats = std::ranges::all_of(function_.operands(value), [&](Value operand) {
      const LaneFacts& part = facts_[operand];
      return part.repeats && (part.stride == 0 || part.run == facts.run);
    });
    return facts;
  }

  // Whatever else is merged into it, a value probably goes on as it began.
  LaneFacts pattern_of_param(Value param) const {
    const Value loop = function_.target(param);
    const LaneFacts& first = of(loop, index_of(param) - index_of(loop) - 1);
    if (is_hopeful_ && !changes_pattern_[param]) return first;
    return guessed(first);
  }

  LaneFacts pattern_of_result(Value result) const {
    const Value scope = function_.target(result);
    const size_t position = index_of(result) - index_of(function_.end_of(scope)) - 1;
    LaneFacts likeliest;
    bool is_certain = true;
    for (bool is_first = true; const Value exit : tree_.exits(scope)) {
      if (function_.op(exit) != Op::kBreak) continue;
      const LaneFacts& passed = of(exit, position);
      is_certain &= std::exchange(is_first, false) || agree(likeliest, passed);
      if (likeliest.stride == 0) likeliest = passed;
    }
    if (is_certain) return likeliest;
    return likeliest.stride == 0 ? LaneFacts{} : guessed(likeliest);
  }

  // The low or the high bits of the lane number.
  std::optional<LaneFacts> pattern_of_lane_bits(Value value) const {
    const Op op = function_.op(value);
    if ((op != Op::kIand && op != Op::kUshr) || !is_lane(function_.operand(value, 0)) ||
        !constant(value)) {
      return std::nullopt;
    }
    const uint64_t bits = *constant(value);
    if (op == Op::kUshr && bits < 5) return LaneFacts{.run = std::min(1U << bits, lanes_)};
    if (op == Op::kUshr || !std::has_single_bit(bits + 1) || bits >= lanes_) return std::nullopt;
    return LaneFacts{.run = static_cast<uint32_t>(bits + 1), .stride = 1, .repeats = true};
  }

  // The row or the column of an index. Neighbours mostly share a row, if rows are long enough.
  LaneFacts split(Value value, uint64_t row_length, uint32_t stride) const {
    const bool counts_up = of(value, 0).stride == 1 && of(value, 1).stride == 0;
    return counts_up && row_length >= lanes_ ? guessed(combined(value, stride)) : LaneFacts{};
  }

  LaneFacts pattern_of(Value value) const {
    const Op op = function_.op(value);
    if (is_lane(value)) return {.run = lanes_, .stride = 1, .repeats = true};
    if (op == Op::kParam) return pattern_of_param(value);
    if (op == Op::kResult) return pattern_of_result(value);
    if (!is_alu(op)) return {};
    if (const auto facts = pattern_of_lane_bits(value)) return *facts;

    const auto operands = function_.operands(value);
    if (std::ranges::all_of(operands, [&](Value operand) { return facts_[operand].stride == 0; })) {
      return combined(value, 0);
    }
    if (function_.type(value) != kI32) return {};
    const uint32_t first = of(value, 0).stride;
    switch (op) {
      case Op::kIadd: return combined(value, first + of(value, 1).stride);
      case Op::kIsub: return combined(value, first - of(value, 1).stride);
      case Op::kImul:
        return constant(value) ? combined(value, first * *constant(value)) : LaneFacts{};
      case Op::kShl:
        return constant(value) ? combined(value, first << *constant(value) % 32) : LaneFacts{};
      case Op::kUdiv:
      case Op::kSdiv: return split(value, constant(value).value_or(lanes_), 0);
      case Op::kUshr:
      case Op::kSshr: return split(value, uint64_t{1} << constant(value).value_or(0) % 32, 0);
      case Op::kUrem:
      case Op::kSrem: return split(value, constant(value).value_or(lanes_), 1);
      case Op::kIand:
        return split(value, 1ULL << std::countr_one<uint32_t>(constant(value).value_or(lanes_ - 1)),
                     1);
      case Op::kSmin:
      case Op::kSmax:
      case Op::kUmin:
      case Op::kUmax: return guessed(combined(value, first != 0 ? first : of(value, 1).stride));
      case Op::kSelect: {
        LaneFacts facts = guessed(of(value, of(value, 1).stride != 0 ? 1 : 2));
        facts.repeats = false;
        return facts;
      }
      default: return {};
    }
  }

  // May be past 32 bits, where the value may wrap.
  uint64_t bound_of(Value value) const {
    const auto max = [&](size_t operand) -> uint64_t { return of(value, operand).max; };
    switch (function_.op(value)) {
      case Op::kConstant: return *function_.constant(value);
      case Op::kSystemValue:
        if (function_[value].as<SystemValue>().builtin == Builtin::kSubgroupId)
          return subgroups_ - 1;
        return is_lane(value) ? lanes_ - 1 : UINT32_MAX;
      case Op::kIadd: return max(0) + max(1);
      case Op::kImul: return max(0) * max(1);
      case Op::kShl: return max(1) < 32 ? max(0) << max(1) : UINT32_MAX;
      case Op::kUshr: return max(0) >> constant(value).value_or(0) % 32;
      case Op::kUdiv: return max(0) / std::max<uint64_t>(constant(value).value_or(1), 1);
      case Op::kUrem:
      case Op::kIand:
      case Op::kUmin: return std::min(max(0), max(1));
      case Op::kSelect: return std::max(max(1), max(2));
      default: return UINT32_MAX;
    }
  }

  const Function& function_;
  const ScopeTree& tree_;
  const uint32_t lanes_;
  const uint32_t subgroups_;
  ValueMap<LaneFacts> facts_;
  ValueMap<bool> changes_pattern_;
  bool is_hopeful_ = true;
};

}  // namespace

ValueMap<LaneFacts> find_lane_facts(const Shader& shader, const ScopeTree& tree,
                                    const Divergence& divergence, const Machine& machine) {
  return LaneAnalysis(shader, tree, machine).run(divergence);
}

}  // namespace kiln::llvmpipe
