#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/lowerings.h"
#include "compiler_core/support/sample_positions.h"
#include "compiler_core/targets/llvmpipe/passes.h"

namespace kiln::llvmpipe {
namespace {

using namespace ir;

Value offset_of_sample(Builder& b, Value sample, uint32_t samples) {
  Value offset = b.zero(kF32.widened(2));
  for (uint32_t i = 0; const SamplePosition position : sample_positions(samples)) {
    const Value here = b.vector({b.f32(position.x / 16.0 - 0.5), b.f32(position.y / 16.0 - 0.5)});
    offset = b.select(b.ieq(sample, b.i32(i++)), here, offset);
  }
  return offset;
}

}  // namespace

bool lower_interpolation(Shader& shader, const Machine& machine) {
  const auto lower = [&](Builder& b, const Operation& operation) -> passes::Lowered {
    if (operation.op != Op::kInterpolateVar) return std::nullopt;
    const InterpolationPoint point = operation.as<InterpolateAt>().point;
    const Value centre = b.load_var(operation.type, operation[0]);
    if (point == InterpolationPoint::kCentroid) return centre;

    const Value offset = point == InterpolationPoint::kOffset
                             ? operation[1]
                             : offset_of_sample(b, operation[1], machine.samples);
    Value value = centre;
    for (const Axis axis : {Axis::kX, Axis::kY}) {
      const Value slope = b.emit(Op::kDerive, operation.type, {centre}, Derivative{axis});
      const Value distance = b.fresize(operation.type.scalar(), b.extract(offset, index_of(axis)));
      value = b.fadd(value, b.fmul(slope, distance));
    }
    return value;
  };
  return shader.entry().contains(Op::kInterpolateVar) && lower_operations(shader, {lower});
}

}  // namespace kiln::llvmpipe
