#include "compiler_core/passes/lowerings.h"

#include "compiler_core/support/sample_positions.h"

namespace kiln::passes {

using namespace ir;

Type accessed_type(const Builder& b, const Operation& access) {
  return access.op == Op::kStore || access.op == Op::kStoreIo ? b.type(access[2]) : access.type;
}

bool is_basic_arithmetic(Op op) {
  return op == Op::kFadd || op == Op::kFsub || op == Op::kFmul || op == Op::kFfma ||
         op == Op::kFneg || op == Op::kFabs || op == Op::kFmin || op == Op::kFmax;
}

Value scale_components(Builder& b, Value vector, Value factor) {
  Values components = b.components(vector);
  for (Value& component : components) {
    component =
        b.fresize(b.type(vector).scalar(), b.fmul(b.fresize(Scalar::kF32, component), factor));
  }
  return b.vector(components);
}

Value build_sample_position(Builder& b, Value sample, uint32_t samples, double origin) {
  Value x = b.f32(0.5 - origin);
  Value y = x;
  for (uint32_t i = 0; const SamplePosition position : sample_positions(samples)) {
    const Value is_this = b.ieq(sample, b.i32(i++));
    x = b.select(is_this, b.f32(position.x / 16.0 - origin), x);
    y = b.select(is_this, b.f32(position.y / 16.0 - origin), y);
  }
  return b.vector({x, y});
}

}  // namespace kiln::passes
