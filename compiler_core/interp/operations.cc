// Picks the code for an operation, and holds that of arithmetic, vectors and system values.

#include "compiler_core/interp/operations.h"

#include <bit>
#include <string>

#include "compiler_core/exec/job_words.h"
#include "compiler_core/support/refusal.h"

namespace kiln::interp {
namespace {

using exec::Builtin;
using ir::Op;

void run_alu(const Step& step) {
  const size_t last = step.operand_count() - 1;
  const Register a = step.operand(0);
  const Register b = step.operand(std::min<size_t>(1, last));
  const Register c = step.operand(last);
  Calculation calculation{
      step.op(), step.result().scalar(), a.scalar(), {}, step.attributes<ir::Accuracy>()};
  step.define([&](uint32_t lane, uint32_t component) {
    calculation.operands = {a(lane, component), b(lane, component), c(lane, component)};
    return step.liberties().calculate(calculation);
  });
}

void run_dot(const Step& step) {
  const Register a = step.operand(0);
  const Register b = step.operand(1);
  const auto apply = [&](Op op, uint64_t left, uint64_t right) {
    return step.liberties().calculate(
        {op, a.scalar(), a.scalar(), {left, right}, step.attributes<ir::Accuracy>()});
  };
  step.define([&](uint32_t lane, uint32_t) {
    uint64_t sum = apply(Op::kFmul, a(lane), b(lane));
    for (uint32_t c = 1; c < a.components(); ++c) {
      sum = apply(Op::kFadd, sum, apply(Op::kFmul, a(lane, c), b(lane, c)));
    }
    return sum;
  });
}

void run_rearrangement(const Step& step) {
  step.define([&](uint32_t lane, uint32_t component) {
    switch (step.op()) {
      case Op::kVector: return step.operand(component)(lane);
      case Op::kSwizzle: return step.operand(0)(lane, step.attributes<ir::Swizzle>()[component]);
      case Op::kWriteMask:
        return step.operand(step.attributes<ir::WriteMask>().mask >> component & 1U)(lane,
                                                                                     component);
      default: return step.operand(0)(lane, component);
    }
  });
}

void run_repack(const Step& step) {
  const Register source = step.operand(0);
  const uint32_t from = source.type().bits();
  const uint32_t to = step.result().type().bits();
  step.define([&](uint32_t lane, uint32_t component) {
    uint64_t bits = 0;
    for (uint32_t bit = 0; bit < to; bit += from) {
      const uint32_t place = component * to + bit;
      bits |= source(lane, place / from) >> place % from << bit;
    }
    return bits & ir::mask_of(step.result().scalar());
  });
}

uint32_t system_value(const Subgroup& subgroup, Builtin builtin, uint32_t lane,
                      uint32_t component) {
  const Run& run = subgroup.run();
  const Workgroup& workgroup = subgroup.workgroup();
  const auto& size = run.launch.workgroup_size;
  const uint32_t index = subgroup.local_index(lane);
  if (builtin == Builtin::kInvocationId && run.shader.launch.stage == Stage::kTessControl) {
    return index;
  }
  switch (builtin) {
    case Builtin::kWorkgroupCount: return run.job.groups[component];
    case Builtin::kWorkgroupId: return workgroup.id[component];
    case Builtin::kWorkgroupSize: return size[component];
    case Builtin::kLocalId: return exec::local_id(run.launch, index)[component];
    case Builtin::kGlobalId:
      return workgroup.id[component] * size[component] +
             system_value(subgroup, Builtin::kLocalId, lane, component);
    case Builtin::kLocalIndex: return index;
    case Builtin::kSubgroupSize: return subgroup.lanes();
    case Builtin::kSubgroupCount:
      return (workgroup.invocations + subgroup.lanes() - 1) / subgroup.lanes();
    case Builtin::kSubgroupId: return subgroup.id();
    case Builtin::kLane: return lane;
    case Builtin::kLiveLanes: return std::popcount(subgroup.occupied().bits());
    default: return run.io.supplied(builtin, subgroup.item(lane), component);
  }
}

void run_system_value(const Step& step) {
  const Builtin builtin = step.attributes<ir::SystemValue>().builtin;
  const bool is_boolean = step.result().scalar() == ir::Scalar::kBool;
  step.define([&](uint32_t lane, uint32_t component) {
    const uint32_t word = system_value(step.subgroup, builtin, lane, component);
    return is_boolean ? std::min(word, 1U) : word;
  });
}

// The operations that tell the stage something about each active invocation.
void run_report(const Step& step) {
  Subgroup& subgroup = step.subgroup;
  StageIo& io = step.run().io;
  for (const uint32_t lane : step.active()) {
    const uint32_t item = subgroup.item(lane);
    switch (step.op()) {
      case Op::kEmitVertex: io.emit_vertex(item, step.attributes<ir::Stream>().stream); break;
      case Op::kEndPrimitive: io.end_primitive(item); break;
      default: io.discard(item);
    }
  }
  if (step.op() == Op::kDemote) subgroup.helpers = subgroup.helpers | step.active();
  if (step.op() == Op::kTerminate) subgroup.active = {};
}

void run_is_helper(const Step& step) {
  step.define([&](uint32_t lane, uint32_t) { return step.subgroup.helpers.contains(lane); });
}

}  // namespace

void execute(const Step& step) {
  if (ir::is_alu(step.op())) return run_alu(step);
  switch (step.op()) {
    // Constants are set when a subgroup is made, and memory is always in order.
    case Op::kNop:
    case Op::kConstant:
    case Op::kUndef:
    case Op::kBarrier: return;
    case Op::kCopy:
    case Op::kVector:
    case Op::kSwizzle:
    case Op::kWriteMask: return run_rearrangement(step);
    case Op::kRepack: return run_repack(step);
    case Op::kFdot: return run_dot(step);
    case Op::kVar: return run_var(step);
    case Op::kPart: return run_part(step);
    case Op::kLoadVar:
    case Op::kLoadIo: return run_load(step);
    case Op::kStoreVar:
    case Op::kStoreIo: return run_store(step);
    case Op::kCopyVar: return run_copy_var(step);
    case Op::kInterpolateVar:
    case Op::kInterpolateIo: return run_interpolate(step);
    case Op::kSystemValue: return run_system_value(step);
    case Op::kResource: return run_resource(step);
    case Op::kBufferSize: return run_buffer_size(step);
    case Op::kLoad:
    case Op::kLoadSlot: return run_memory_load(step);
    case Op::kStore: return run_memory_store(step);
    case Op::kAtomic: return run_atomic(step);
    case Op::kImage: return run_image(step);
    case Op::kAnyLane:
    case Op::kBallot: return run_vote(step);
    case Op::kFirstLane: return run_first_lane(step);
    case Op::kShuffle: return run_shuffle(step);
    case Op::kReduce: return run_reduce(step);
    case Op::kDerive: return run_derive(step);
    case Op::kIsHelper: return run_is_helper(step);
    case Op::kTerminate:
    case Op::kDemote:
    case Op::kEmitVertex:
    case Op::kEndPrimitive: return run_report(step);
    default: internal_error("the interpreter met a stray " + std::string(name_of(step.op())));
  }
}

}  // namespace kiln::interp
