// Each lane waits at the place that it has jumped to, and the thread goes on with the rest. When
// none is left, a branch's JIP skips to the nearest place where one may be waiting.
//
// Jumps that nest become if, else, break and cont. Those that cross, or are shorter with one target
// for all, become goto and join, which work in the same way. Intel's compiler lets no goto leave a
// while, and no break pass a join. So if a loop holds a goto, all loops are made of gotos.
// Gen7 has neither, and its programs have only jumps that nest.

#include "compiler_core/targets/intel/codegen/flow.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "compiler_core/targets/intel/codegen/stretches.h"

namespace kiln::intel::codegen {
namespace {

// Where lanes are let into a stretch again.
struct Gate {
  uint32_t stretch = 0;
  // If it has several endifs: which, counted from 1 for the outermost.
  uint32_t depth = 0;
};

enum class Loops : uint8_t { kOfWhile, kOfGoto };

// What is decided about a stretch.
struct Plan {
  // It starts with a join, or else with an endif for each jump to it.
  bool joins = false;
  uint32_t entries = 0;
  // Whether it starts the second arm of an if, or comes after such an arm.
  bool follows_else = false;
  bool ends_else = false;

  bool is_in_loop = false;
  Opcode branch = Opcode::kGoto;
  Gate target;
  // The nearest gate where lanes may be waiting, at its start and after its branch.
  std::optional<Gate> waiting_at_start;
  std::optional<Gate> waiting_at_end;

  // In the code: where it starts, and its branch.
  int32_t begin = 0;
  int32_t end = 0;

  int32_t gates() const { return joins ? 1 : static_cast<int32_t>(follows_else ? 0 : entries); }
};

class Flow {
 public:
  Flow(std::vector<Stretch> stretches, unsigned width, Generation generation)
      : stretches_(std::move(stretches)), width_(width), generation_(generation) {
    // Nothing follows an endless loop, but its lanes still need a place to wait.
    if (stretches_.back().is_latch) stretches_.emplace_back();
  }

  std::vector<Instruction> write(std::span<const Instruction> expanded) && {
    make_plans(Loops::kOfWhile);
    if (has_goto_in_loop()) make_plans(Loops::kOfGoto);
    code_.reserve(expanded.size() + (2 * stretches_.size()));
    for (uint32_t at = 0; at < stretches_.size(); ++at) write_stretch(at, expanded);
    for (uint32_t at = 0; at < stretches_.size(); ++at) {
      link_gates(at);
      if (stretches_[at].target) link_branch(at);
    }
    return std::move(code_);
  }

 private:
  bool is_nearest(uint32_t at) const { return !waiting_.empty() && waiting_.back() == at; }
  std::optional<Gate> nearest_gate() const {
    if (waiting_.empty()) return std::nullopt;
    return Gate{waiting_.back(), plans_[waiting_.back()].entries};
  }

  void make_plans(Loops loops) {
    loops_ = loops;
    plans_.assign(stretches_.size(), {});
    find_nesting();
    choose_branches();
  }

  bool has_goto_in_loop() const {
    for (uint32_t at = 0; at < stretches_.size(); ++at) {
      const Plan& plan = plans_[at];
      if (plan.is_in_loop && stretches_[at].target && plan.branch == Opcode::kGoto) return true;
    }
    return false;
  }

  // Lanes wait at a while, or at the join that follows a backward goto.
  void open_loop(uint32_t latch) {
    if (loops_ == Loops::kOfWhile) return waiting_.push_back(latch);
    plans_[latch + 1].joins = true;
    if (!is_nearest(latch + 1)) waiting_.push_back(latch + 1);
  }

  void find_nesting() {
    const bool is_structured = loops_ == Loops::kOfWhile;
    std::vector<uint32_t> latches;
    for (uint32_t at = 0; at < stretches_.size(); ++at) {
      const Stretch& stretch = stretches_[at];
      Plan& plan = plans_[at];
      if (is_nearest(at)) waiting_.pop_back();
      plan.waiting_at_start = nearest_gate();
      if (stretch.latch) {
        latches.push_back(*stretch.latch);
        open_loop(*stretch.latch);
      }
      plan.is_in_loop = !latches.empty();
      if (!stretch.target) continue;

      const uint32_t target = plan.target.stretch = *stretch.target;
      if (stretch.is_latch) {
        latches.pop_back();
        if (is_structured) plan.branch = Opcode::kWhile;
      } else if (is_structured && plan.is_in_loop &&
                 (target == latches.back() || target == latches.back() + 1)) {
        plan.branch = target == latches.back() ? Opcode::kContinue : Opcode::kBreak;
      } else {
        add_jump(at, target);
      }
      plan.waiting_at_end = nearest_gate();
    }
  }

  void add_jump(uint32_t at, uint32_t target) {
    Plan& following = plans_[at + 1];
    Plan& there = plans_[target];
    const bool always_jumps = stretches_[at].always_jumps();
    const bool is_else = always_jumps && is_nearest(at + 1) && following.entries == 1 &&
                         !following.joins && !following.ends_else && target != at + 1;
    following.follows_else = is_else;
    there.ends_else |= is_else;
    const bool is_shorter = (always_jumps && !is_else) || (there.entries != 0 && !there.ends_else);
    there.joins |= (is_shorter && generation_ != Generation::kGen7) || stretches_[target].is_latch;
    plans_[at].target.depth = ++there.entries;

    auto place = std::ranges::lower_bound(waiting_, target, std::greater());
    if (place == waiting_.end() || *place != target) place = waiting_.insert(place, target);
    for (const uint32_t crossed : std::span(place + 1, waiting_.end())) {
      if (is_else && crossed == at + 1) continue;
      there.joins = plans_[crossed].joins = true;
    }
  }

  // An else that has become a goto takes its if with it.
  void choose_branches() {
    for (uint32_t at = stretches_.size(); at-- > 0;) {
      Plan& plan = plans_[at];
      if (!stretches_[at].target || stretches_[at].is_latch || plan.branch != Opcode::kGoto)
        continue;
      Plan& following = plans_[at + 1];
      if (!plans_[plan.target.stretch].joins) {
        plan.branch = following.follows_else ? Opcode::kElse : Opcode::kIf;
      } else if (std::exchange(following.follows_else, false)) {
        following.joins = true;
      }
    }
  }

  void write_stretch(uint32_t at, std::span<const Instruction> expanded) {
    const Stretch& stretch = stretches_[at];
    Plan& plan = plans_[at];
    plan.begin = static_cast<int32_t>(code_.size());
    code_.insert(code_.end(), plan.gates(),
                 Instruction(plan.joins ? Opcode::kJoin : Opcode::kEndif, width_));
    for (const Stretch::Code& code : stretch.code) {
      for (const Instruction& instruction : expanded.subspan(code.begin, code.end - code.begin)) {
        code_.push_back(instruction);
        if (!instruction.no_mask) code.when.apply(code_.back());
      }
    }
    if (stretch.target) write_branch(plan, stretch);
  }

  // The lanes that pass an if stay, as do those that pass a forward goto on Gen9. So that one needs
  // a predicate even if all are to jump.
  void write_branch(Plan& plan, const Stretch& stretch) {
    const bool is_goto = plan.branch == Opcode::kGoto;
    const bool names_stayers = plan.branch == Opcode::kIf ||
                               (is_goto && !stretch.is_latch && generation_ == Generation::kGen9);
    Predication when = stretch.when;
    if (names_stayers && when.how == Predicate::kNone) {
      code_.emplace_back(Opcode::kMov)
          .unmasked()
          .to(flag_operand(Flag::k00, Type::kUD))
          .from(Operand::ud(0));
      when = {Flag::k00, Predicate::kNormal};
    } else if (names_stayers) {
      when.is_inverted = !when.is_inverted;
    }
    plan.end = static_cast<int32_t>(code_.size());
    when.apply(code_.emplace_back(plan.branch, width_));
    code_.back().branch_control = is_goto && stretch.is_latch;
  }

  // Its else, endif, join or while.
  int32_t place_of(Gate gate) const {
    const Plan& plan = plans_[gate.stretch];
    if (plan.follows_else) return plan.begin - 1;
    return plan.begin + (plan.joins ? 0 : static_cast<int32_t>(plan.entries - gate.depth));
  }

  void link_gates(uint32_t at) {
    const Plan& plan = plans_[at];
    const int32_t limit = plan.begin + plan.gates();
    for (int32_t gate = plan.begin; gate < limit; ++gate) code_[gate].jumping(gate + 1);
    if (plan.gates() != 0 && plan.waiting_at_start) {
      code_[limit - 1].jumping(place_of(*plan.waiting_at_start));
    }
  }

  void link_branch(uint32_t at) {
    const Plan& plan = plans_[at];
    const Plan& there = plans_[plan.target.stretch];
    const int32_t gate = place_of(plan.target);
    const int32_t nearest = place_of(plan.waiting_at_end.value_or(plan.target));
    const int32_t body = there.begin + there.gates();
    Instruction& branch = code_[plan.end];
    switch (plan.branch) {
      case Opcode::kWhile: branch.jumping(body); break;
      case Opcode::kContinue: branch.jumping(nearest, there.end); break;
      case Opcode::kBreak: branch.jumping(nearest, plans_[plan.target.stretch - 1].end); break;
      case Opcode::kGoto: branch.jumping(nearest, stretches_[at].is_latch ? body : gate); break;
      default:
        branch.jumping(gate, gate);
        if (there.follows_else) {
          branch.jumping(there.begin, place_of(plans_[plan.target.stretch - 1].target));
        }
    }
  }

  std::vector<Stretch> stretches_;
  std::vector<Plan> plans_;
  const unsigned width_;
  const Generation generation_;
  Loops loops_ = Loops::kOfWhile;
  // The later stretches where lanes may be waiting, the nearest last.
  std::vector<uint32_t> waiting_;
  std::vector<Instruction> code_;
};

}  // namespace

std::vector<Instruction> add_flow(const backend::Program& allocated, const Expanded& expanded,
                                  unsigned width, Generation generation) {
  return Flow(find_stretches(allocated, expanded, generation), width, generation)
      .write(expanded.code);
}

}  // namespace kiln::intel::codegen
