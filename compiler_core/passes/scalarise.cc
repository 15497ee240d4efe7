// Each component becomes a value of its own, which can be folded, shared or removed alone. Memory,
// images and I/O stay whole, since hardware moves several components at once.

#include "compiler_core/passes/scalarise.h"

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/channels.h"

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

// How many components stay together, from the first of each run.
size_t run_length(Type type, size_t first, bool keeps_pairs) {
  return keeps_pairs && type.bits() == 16 && first + 1 < type.components() ? 2 : 1;
}

class Scalariser : public Rewriter {
 public:
  Scalariser(Builder& builder, const Function& function, ScalariseOptions options)
      : Rewriter(builder, function),
        keeps_pairs_(options.keeps_pairs != nullptr),
        keeps_vec4_(options.keeps_vec4 != nullptr),
        lowering_([options](Builder& to, const Operation& operation) {
          return split_operation(to, operation, options);
        }) {
    b.set_lowerings({&lowering_, 1});
  }

 private:
  Values passed_by(Value branch) override {
    Values runs;
    for (const Value value : map_operands(branch)) {
      const Type type = b.type(value);
      if (keeps_vec4_ && fits_vec4(type)) {
        runs.push_back(value);
        continue;
      }
      for (size_t i = 0; i < type.components(); i += b.type(runs.back()).components())
        runs.push_back(b.slice(value, i, run_length(type, i, keeps_pairs_)));
    }
    return runs;
  }

  void regroup(ValueRange receivers, Operands runs) {
    for (size_t next = 0; const Value receiver : receivers) {
      Values components;
      while (components.size() < source.type(receiver).components()) {
        for (const Value component : b.components(runs[next++])) components.push_back(component);
      }
      bind(receiver, b.vector(components));
    }
  }
  void receive_params(Value loop, Operands values) override {
    regroup(source.params(loop), values);
  }
  void receive_results(Value scope, Operands values) override {
    regroup(source.results(scope), values);
  }

  const bool keeps_pairs_;
  const bool keeps_vec4_;
  const Lowering lowering_;
};

}  // namespace

Lowered split_operation(Builder& b, const Operation& operation, ScalariseOptions options) {
  const Op op = operation.op;
  const Type type = operation.type;
  if (op == Op::kFdot && !b.type(operation[0]).is_vector())
    return b.fmul(operation[0], operation[1]);
  if (options.keeps_vec4 != nullptr && (op == Op::kSwizzle || options.keeps_vec4(op)) &&
      fits_vec4(type) && fits_vec4(b.type(operation[0]))) {
    return std::nullopt;
  }
  if (op == Op::kFdot) return build_dot(b, operation[0], operation[1]);
  const bool is_componentwise = is_alu(op) || op == Op::kFirstLane || op == Op::kShuffle ||
                                op == Op::kReduce || op == Op::kDerive;
  if (!type.is_vector() || (!is_componentwise && op != Op::kSwizzle)) return std::nullopt;
  const bool keeps_pairs =
      options.keeps_pairs != nullptr && (op == Op::kSwizzle || options.keeps_pairs(op));
  if (run_length(type, 0, keeps_pairs) == type.components()) return std::nullopt;

  Values components;
  while (components.size() < type.components()) {
    const size_t first = components.size();
    if (op == Op::kSwizzle) {
      components.push_back(b.extract(operation[0], operation.as<Swizzle>()[first]));
      continue;
    }
    const size_t count = run_length(type, first, keeps_pairs);
    Values operands;
    for (const Value operand : operation.operands) {
      operands.push_back(b.type(operand).is_vector() ? b.slice(operand, first, count) : operand);
    }
    const Value run = b.emit(op, type.widened(count), operands, operation.attributes);
    for (size_t i = 0; i < count; ++i) components.push_back(b.extract(run, i));
  }
  return b.vector(components);
}

bool scalarise(Shader& shader, ScalariseOptions options) {
  rewrite<Scalariser>(shader.entry(), options);
  return true;
}

}  // namespace kiln::passes
