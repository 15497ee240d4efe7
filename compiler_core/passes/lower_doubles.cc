#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/lowerings.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/passes/pieces.h"
#include "compiler_core/passes/soft_doubles.h"
#include "compiler_core/support/refusal.h"

namespace kiln::passes {
namespace {

using namespace ir;

bool is_basic(Op op, Type result, Type operand) {
  if (is_conversion(op)) {
    const Type other = result == kF64 ? operand : result;
    return other != kI64 && other != kF16;
  }
  return result == kBool || is_basic_arithmetic(op);
}

class DoubleLowerer {
 public:
  explicit DoubleLowerer(Builder& b) : b_(b), soft_(b) {}

  Value lower(const Operation& operation) {
    if (operation.type == kF64)
      return b_.bitcast(Scalar::kF64, join_pieces(b_, kI64, to_double(operation)));
    const Words x = split(operation[0]);
    if (operation.type == kBool) return soft_.compare(operation.op, x, split(operation[1]));
    const Scalar to = operation.type.scalar();
    if (is_float(to)) return b_.bitcast(to, b_.uresize(int_of(bits_of(to)), soft_.narrow(to, x)));
    const Words integer = soft_.to_integer(operation.op, to, x);
    return to == Scalar::kI64 ? join_pieces(b_, kI64, integer) : b_.uresize(to, integer[0]);
  }

 private:
  Words split(Value value) { return split_into(b_, Scalar::kI32, b_.bitcast(Scalar::kI64, value)); }

  Words to_double(const Operation& operation) {
    const Op op = operation.op;
    const auto in = [&](size_t position) { return split(operation[position]); };
    switch (op) {
      case Op::kFadd: return soft_.add(in(0), in(1));
      case Op::kFsub: return soft_.add(in(0), soft_.negate(in(1)));
      case Op::kFmul: return soft_.multiply(in(0), in(1));
      case Op::kFfma: return soft_.multiply_add(in(0), in(1), in(2));
      case Op::kFdiv: return soft_.divide(in(0), in(1));
      case Op::kSqrt: return soft_.square_root(in(0));
      case Op::kRsqrt: return soft_.divide(split(b_.real(kF64, 1)), soft_.square_root(in(0)));
      case Op::kFneg: return soft_.negate(in(0));
      case Op::kFabs: return soft_.magnitude(in(0));
      case Op::kFmin:
      case Op::kFmax: return soft_.bound(op, in(0), in(1));
      case Op::kSelect: return LongIntegers(b_).choose(operation[0], in(1), in(2));
      case Op::kFresize:
        return soft_.from_single(b_.bitcast(Scalar::kI32, b_.fresize(Scalar::kF32, operation[0])));
      case Op::kUtof:
      case Op::kStof: {
        if (b_.type(operation[0]) == kI64) return soft_.from_integer(op, in(0));
        const Op extend = op == Op::kStof ? Op::kSresize : Op::kUresize;
        return soft_.from_integer(op, {b_.convert(extend, Scalar::kI32, operation[0])});
      }
      case Op::kFloor:
      case Op::kCeil:
      case Op::kTrunc:
      case Op::kRoundEven: return soft_.round(op, in(0));
      default: internal_error("cannot lower " + std::string(name_of(op)) + " of doubles");
    }
  }

  Builder& b_;
  SoftDoubles soft_;
};

bool has_doubles(const Function& function) {
  for (const Value value : function.all()) {
    if (function.type(value) == kF64) return true;
  }
  return false;
}

}  // namespace

bool lower_doubles(Shader& shader, Doubles native) {
  const auto lower = [&](Builder& b, const Operation& operation) -> Lowered {
    if (!is_alu(operation.op) || operation.op == Op::kBitcast) return std::nullopt;
    const Type operand = b.type(operation[0]);
    if (operation.type != kF64 && operand != kF64) return std::nullopt;
    if (native == Doubles::kBasic && is_basic(operation.op, operation.type, operand))
      return std::nullopt;
    // The estimates in f32 need not be exact, even if the operation is.
    const bool was_exact = b.set_exact(false);
    const Value result = DoubleLowerer(b).lower(operation);
    b.set_exact(was_exact);
    return result;
  };
  return std::ranges::any_of(shader.functions, has_doubles) && lower_operations(shader, {lower});
}

}  // namespace kiln::passes
