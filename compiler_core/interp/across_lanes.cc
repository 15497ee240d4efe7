// The operations that read other lanes of the subgroup.

#include "compiler_core/interp/operations.h"
#include "compiler_core/ir/evaluate.h"

namespace kiln::interp {
namespace {

// The active lanes whose values go into a lane's result.
LaneSet contributors(const Step& step, const ir::Reduction& reduction, uint32_t lane) {
  return step.active().where([&](uint32_t other) {
    if (reduction.cluster != 0 && other / reduction.cluster != lane / reduction.cluster)
      return false;
    if (reduction.scan == ir::Scan::kNone) return true;
    return other < lane || (other == lane && reduction.scan == ir::Scan::kInclusive);
  });
}

}  // namespace

void run_vote(const Step& step) {
  const Register condition = step.operand(0);
  const LaneSet ayes = step.active().where([&](uint32_t lane) { return condition(lane) != 0; });
  const uint32_t answer = step.op() == ir::Op::kBallot ? ayes.bits() : std::min(ayes.bits(), 1U);
  step.define([&](uint32_t, uint32_t) { return answer; });
}

void run_first_lane(const Step& step) {
  const Register value = step.operand(0);
  step.define(
      [&](uint32_t, uint32_t component) { return value(step.active().first(), component); });
}

void run_shuffle(const Step& step) {
  const Register value = step.operand(0);
  const Register source = step.operand(1);
  step.define([&](uint32_t lane, uint32_t component) {
    return step.active().contains(source(lane)) ? value(source(lane), component)
                                                : step.liberties().any_value(value.scalar());
  });
}

void run_reduce(const Step& step) {
  const auto reduction = step.attributes<ir::Reduction>();
  const Register value = step.operand(0);
  const Register result = step.result();
  const ir::Scalar scalar = value.scalar();
  step.define([&](uint32_t lane, uint32_t component) {
    const LaneSet sources = contributors(step, reduction, lane);
    if (sources.empty()) return ir::identity_of(reduction.combine, scalar);
    // Lanes that reduce together get one answer, however it was rounded.
    if (reduction.scan == ir::Scan::kNone && lane != sources.first()) {
      return result(sources.first(), component);
    }
    uint64_t total = value(sources.first(), component);
    for (const uint32_t other : sources - LaneSet::below(sources.first() + 1)) {
      total = step.liberties().calculate(
          {reduction.combine, scalar, scalar, {total, value(other, component)}});
    }
    return total;
  });
}

void run_derive(const Step& step) {
  const auto derivative = step.attributes<ir::Derivative>();
  const Register value = step.operand(0);
  Liberties& liberties = step.liberties();
  const uint32_t along = derivative.axis == ir::Axis::kX ? 1 : 2;
  // Vulkan lets a coarse derivative be a fine one.
  const bool is_coarse = derivative.coarse && liberties.any_below(2) == 0;
  step.define([&](uint32_t lane, uint32_t component) {
    if (!step.has_whole_quad(lane)) return liberties.any_value(value.scalar());
    const uint32_t from = lane & ~(is_coarse ? 3U : along);
    return liberties.calculate({ir::Op::kFsub,
                                value.scalar(),
                                value.scalar(),
                                {value(from + along, component), value(from, component)}});
  });
}

}  // namespace kiln::interp
