#include "compiler_core/interp/control_flow.h"

#include <algorithm>

#include "compiler_core/interp/operations.h"

namespace kiln::interp {

using ir::Op;

void ControlFlow::start(Workgroup& workgroup, uint32_t subgroup_id) {
  subgroup_.start(workgroup, subgroup_id);
  const auto entry = static_cast<ir::FunctionId>(subgroup_.run().shader.functions.size() - 1);
  enter({entry, ir::kFunctionScope}, {entry, ir::kFunctionScope});
}

// All are read before any is written, since a loop may pass its params to each other.
void ControlFlow::pass_operands(const Step& step, ir::FunctionId function, ir::ValueRange to) {
  const auto for_each_cell = [&](const Register& value, auto&& visit) {
    for (uint32_t component = 0; component < value.components(); ++component) {
      for (const uint32_t lane : step.active()) visit(value(lane, component));
    }
  };
  passed_.clear();
  for (size_t i = 0; i < to.size(); ++i) {
    for_each_cell(step.operand(i), [&](uint64_t bits) { passed_.push_back(bits); });
  }
  size_t next = 0;
  for (const ir::Value value : to) {
    for_each_cell(subgroup_.at(function, value), [&](uint64_t& bits) { bits = passed_[next++]; });
  }
}

void ControlFlow::enter(Position opener, Position owner) {
  scopes_.push_back({opener, owner});
  next_ = {opener.function, function_of(opener).body(opener.value).first()};
}

void ControlFlow::enter_if(const Step& step) {
  const Register condition = step.operand(0);
  const LaneSet others = step.active().where([&](uint32_t lane) { return condition(lane) == 0; });
  const auto extent = step.attributes<ir::Extent>();
  enter(next_, next_);
  (extent.middle == extent.end ? scopes_.back().done : scopes_.back().again) = others;
  subgroup_.active = step.active() - others;
}

void ControlFlow::leave(const Step& step) {
  const ir::Value target = step.function.target(step.value);
  OpenScope& scope = *std::find_if(scopes_.rbegin(), scopes_.rend(), [&](const OpenScope& open) {
    return open.opener.value == target;
  });
  if (step.op() == Op::kContinue) {
    pass_operands(step, step.function_id, step.function.params(target));
    scope.again = scope.again | step.active();
  } else {
    pass_operands(step, scope.owner.function, function_of(scope.owner).results(scope.owner.value));
    scope.done = scope.done | step.active();
  }
  subgroup_.active = {};
}

void ControlFlow::wake_waiting_lanes() {
  OpenScope& scope = scopes_.back();
  if (scope.again.empty()) {
    subgroup_.active = scope.done;
    next_ = {scope.owner.function, function_of(scope.owner).next(scope.owner.value)};
    scopes_.pop_back();
    return;
  }
  const ir::Function& function = function_of(scope.opener);
  const ir::Value opener = scope.opener.value;
  const bool is_loop = function.op(opener) == Op::kLoop;
  subgroup_.active = std::exchange(scope.again, {});
  next_ = {scope.opener.function,
           (is_loop ? function.body(opener) : function.else_body(opener)).first()};
}

void ControlFlow::advance(const Step& step) {
  switch (step.op()) {
    case Op::kBlock:
    case Op::kLoop:
      pass_operands(step, step.function_id, step.function.params(step.value));
      return enter(next_, next_);
    case Op::kIf: return enter_if(step);
    case Op::kCall: {
      const Position callee{step.attributes<ir::Callee>().function, ir::kFunctionScope};
      pass_operands(step, callee.function, function_of(callee).params(callee.value));
      return enter(callee, next_);
    }
    case Op::kBreak:
    case Op::kContinue: return leave(step);
    default: execute(step); ++next_.value;
  }
}

ControlFlow::State ControlFlow::resume() {
  Run& run = subgroup_.run();
  while (!scopes_.empty()) {
    if (subgroup_.active.empty()) {
      wake_waiting_lanes();
      continue;
    }
    run.count_steps(1);
    const Step step{subgroup_, next_.function, function_of(next_), next_.value};
    advance(step);
    const Op op = step.op();
    if (op == Op::kBarrier && step.attributes<ir::Barrier>().execution >= ir::Reach::kWorkgroup) {
      if (!(subgroup_.occupied() - subgroup_.active).empty()) run.report(Lapse::kDivergentBarrier);
      return State::kAtBarrier;
    }
    const bool meets_others = op == Op::kLoad || op == Op::kStore || op == Op::kAtomic;
    if ((meets_others || op == Op::kImage) && run.liberties.any_below(4) == 1) return State::kReady;
  }
  return State::kFinished;
}

}  // namespace kiln::interp
