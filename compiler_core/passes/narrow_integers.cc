// Kernels index with size_t, and most such values end up as 32-bit offsets. The sweep gives each
// 64-bit integer a twin that computes only its low half, and takes the twin where that is all that
// is wanted. Whichever of the two nothing uses is left for remove_dead_code.

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/passes/value_facts.h"

namespace kiln::passes {
namespace {

using namespace ir;

class Narrower : public Rewriter {
 public:
  Narrower(Builder& builder, const Function& function)
      : Rewriter(builder, function), twins_(function, kNoValue) {}

 private:
  void visit(Value statement) override {
    const Instr& instr = source[statement];
    const auto operands = source.operands(statement);
    const bool reads_wide = is_alu(instr.op) && source.type(operands.back()) == kI64;
    if (reads_wide && instr.op == Op::kUresize) {
      return bind(statement, b.uresize(instr.type.scalar(), low(operands[0])));
    }
    if (reads_wide && is_same_when_small(instr.op) &&
        std::ranges::all_of(operands, [&](Value operand) { return is_small(operand); })) {
      const Value narrow = b.alu(instr.op, lows(operands));
      bind(statement, instr.type == kI64 ? b.uresize(Scalar::kI64, narrow) : narrow);
    } else {
      copy(statement);
    }
    if (instr.type == kI64) twins_[statement] = build_twin(statement);
  }

  static bool is_same_when_small(Op op) {
    return op == Op::kIeq || op == Op::kIne || op == Op::kUlt || op == Op::kUle ||
           op == Op::kUdiv || op == Op::kUrem || op == Op::kUmin || op == Op::kUmax;
  }
  // Whether its high half is zero.
  bool is_small(Value value) {
    const Value built = map(value);
    return b.function().op(built) == Op::kUresize ||
           b.constant_of(built).value_or(UINT64_MAX) <= UINT32_MAX;
  }

  Value low(Value value) {
    if (source.type(value) != kI64) return map(value);
    return twins_[value] == kNoValue ? b.uresize(Scalar::kI32, map(value)) : twins_[value];
  }
  Values lows(Operands values) {
    Values result;
    for (const Value value : values) result.push_back(low(value));
    return result;
  }

  Value shifted_low(Value value, uint64_t count) {
    return count < 32 ? b.shl(low(value), b.i32(count)) : b.i32(0);
  }
  std::optional<uint64_t> count_of(Value shift) const {
    const auto count = source.constant(source.operand(shift, 1));
    return count ? std::optional(*count % 64) : std::nullopt;
  }

  Value build_twin(Value value) {
    const auto operands = source.operands(value);
    switch (source.op(value)) {
      case Op::kIadd:
      case Op::kIsub:
      case Op::kImul:
      case Op::kIand:
      case Op::kIor:
      case Op::kIxor:
      case Op::kInot:
      case Op::kSelect: return b.alu(source.op(value), lows(operands));
      case Op::kShl: return count_of(value) ? shifted_low(operands[0], *count_of(value)) : kNoValue;
      case Op::kUshr:
      case Op::kSshr: return twin_of_extension(value);
      default: return kNoValue;
    }
  }

  // Optimisers write an extension and a scaling as a shift up and a shorter one down.
  Value twin_of_extension(Value down) {
    const Value up = source.operand(down, 0);
    if (source.op(up) != Op::kShl || !count_of(up) || !count_of(down) ||
        *count_of(down) > std::min<uint64_t>(*count_of(up), 32)) {
      return kNoValue;
    }
    return shifted_low(source.operand(up, 0), *count_of(up) - *count_of(down));
  }

  // Twins are passed after all else.
  Values passed_by(Value branch) override {
    Values values = map_operands(branch);
    if (is_return(source, branch)) return values;
    for (const Value operand : source.operands(branch)) {
      if (source.type(operand) == kI64) values.push_back(low(operand));
    }
    return values;
  }

  void receive(ValueRange receivers, Operands values) {
    bind(receivers, values);
    for (size_t next = receivers.size(); const Value receiver : receivers) {
      if (source.type(receiver) == kI64) twins_[receiver] = values[next++];
    }
  }
  void receive_params(Value loop, Operands values) override {
    receive(source.params(loop), values);
  }
  void receive_results(Value scope, Operands values) override {
    receive(source.results(scope), values);
  }

  // kNoValue where truncating the value is the best way.
  ValueMap<Value> twins_;
};

}  // namespace

bool narrow_integers(Shader& shader) {
  const Function& function = shader.entry();
  for (const Value value : function.all()) {
    if (function.type(value) != kI64) continue;
    rewrite<Narrower>(shader.entry());
    return true;
  }
  return false;
}

}  // namespace kiln::passes
