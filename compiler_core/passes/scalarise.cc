// Each component becomes a value of its own, which can be folded, shared or removed alone. Memory,
// images and I/O stay whole, since hardware moves several components at once.

#include <array>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/lowerings.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

Value build_dot(Builder& b, Value x, Value y) {
  Value sum = b.fmul(b.extract(x, 0), b.extract(y, 0));
  for (size_t i = 1; i < b.type(x).components(); ++i) {
    sum = b.fadd(sum, b.fmul(b.extract(x, i), b.extract(y, i)));
  }
  return sum;
}

Lowered split_operation(Builder& b, const Operation& operation) {
  const Op op = operation.op;
  if (op == Op::kFdot) return build_dot(b, operation[0], operation[1]);
  const bool is_componentwise = is_alu(op) || op == Op::kFirstLane || op == Op::kShuffle ||
                                op == Op::kReduce || op == Op::kDerive;
  if (!operation.type.is_vector() || (!is_componentwise && op != Op::kSwizzle)) return std::nullopt;

  Values components(operation.type.components());
  for (size_t i = 0; i < components.size(); ++i) {
    if (op == Op::kSwizzle) {
      components[i] = b.extract(operation[0], operation.as<Swizzle>()[i]);
      continue;
    }
    Values operands;
    for (const Value operand : operation.operands) {
      operands.push_back(b.type(operand).is_vector() ? b.extract(operand, i) : operand);
    }
    components[i] = b.emit(op, operation.type.element(), operands, operation.attributes);
  }
  return b.vector(components);
}

class Scalariser : public Rewriter {
 public:
  Scalariser(Builder& builder, const Function& function) : Rewriter(builder, function) {
    static const std::array<Lowering, 1> lowerings = {split_operation};
    b.set_lowerings(lowerings);
  }

 private:
  Values passed_by(Value branch) override {
    Values scalars;
    for (const Value value : map_operands(branch)) {
      for (const Value component : b.components(value)) scalars.push_back(component);
    }
    return scalars;
  }

  void regroup(ValueRange receivers, std::span<const Value> scalars) {
    for (const Value receiver : receivers) {
      const size_t count = source.type(receiver).components();
      bind(receiver, b.vector(scalars.first(count)));
      scalars = scalars.subspan(count);
    }
  }
  void receive_params(Value loop, Operands values) override {
    regroup(source.params(loop), values);
  }
  void receive_results(Value scope, Operands values) override {
    regroup(source.results(scope), values);
  }
};

}  // namespace

bool scalarise(Shader& shader) {
  rewrite<Scalariser>(shader.entry());
  return true;
}

}  // namespace kiln::passes
