// Floating-point arithmetic and conversions.

#include <algorithm>
#include <array>

#include "compiler_core/passes/channels.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/codegen/macros.h"
#include "compiler_core/targets/intel/codegen/selection.h"

namespace kiln::intel::codegen {
namespace {

struct Row {
  ir::Op op;
  Alu alu;
};

constexpr Alu math(Math function) { return {.opcode = Opcode::kMath, .math = function}; }

constexpr auto kRows = std::to_array<Row>({
    {ir::Op::kFadd, {Opcode::kAdd}},
    {ir::Op::kFmul, {Opcode::kMul}},
    {ir::Op::kFfma, {Opcode::kMad}},
    {ir::Op::kFsub, {Opcode::kAdd}},
    {ir::Op::kFlerp, {Opcode::kLrp}},
    {ir::Op::kFmin, {Opcode::kSel, Condition::kLess}},
    {ir::Op::kFmax, {Opcode::kSel, Condition::kGreaterOrEqual}},
    {ir::Op::kFloor, {Opcode::kRndd}},
    {ir::Op::kCeil, {Opcode::kRndu}},
    {ir::Op::kTrunc, {Opcode::kRndz}},
    {ir::Op::kRoundEven, {Opcode::kRnde}},
    {ir::Op::kFdiv, math(Math::kInverse)},
    {ir::Op::kSqrt, math(Math::kSqrt)},
    {ir::Op::kRsqrt, math(Math::kRsqrt)},
    {ir::Op::kExp2, math(Math::kExp)},
    {ir::Op::kLog2, math(Math::kLog)},
    {ir::Op::kPow, math(Math::kPow)},
    {ir::Op::kSin, math(Math::kSin)},
    {ir::Op::kCos, math(Math::kCos)},
});

const Row* row_of(ir::Op op) {
  const auto* row = std::ranges::find(kRows, op, &Row::op);
  return row == kRows.end() ? nullptr : row;
}

Type float_type(ir::Type type) {
  if (type.bits() == 32) return Type::kF;
  return type.bits() == 16 ? Type::kHF : Type::kDF;
}

bool is_supported(const Selection& s, Value value, Alu alu) {
  if (s.op(value) == ir::Op::kFdiv && !s.is_constant(s.operand(value, 0), real(1).bits))
    return false;
  if (alu.opcode == Opcode::kLrp || alu.math == Math::kPow) {
    if (s.generation() == Generation::kGen12) return false;
  }
  constexpr std::array kAnyType = {Opcode::kAdd, Opcode::kMul, Opcode::kMad, Opcode::kSel};
  return s.function.type(value).element() == ir::kF32 ||
         std::ranges::count(kAnyType, alu.opcode) != 0;
}

// In the order of the instruction's sources.
Sources sources_of(const Selection& s, Value value) {
  const auto source = [&](size_t i) { return float_source(s, s.operand(value, i)); };
  switch (s.op(value)) {
    case ir::Op::kFsub: return {source(0), negated(source(1))};
    case ir::Op::kFdiv: return {source(1)};
    case ir::Op::kFfma: return {source(2), source(0), source(1)};
    case ir::Op::kFlerp: return {source(2), source(1), source(0)};
    default:
      if (s.function.operands(value).size() == 1) return {source(0)};
      return {source(0), source(1)};
  }
}

// The x of x - floor(x).
std::optional<Value> fraction_of(const Selection& s, Value value) {
  if (s.op(value) != ir::Op::kFsub || s.is_exact(value)) return std::nullopt;
  const Value whole = s.operand(value, 1);
  if (s.op(whole) != ir::Op::kFloor || s.operand(whole, 0) != s.operand(value, 0))
    return std::nullopt;
  return s.operand(value, 0);
}

// Each constant of a mad takes a move, whereas a product and a sum can hold one each. So does
// each uniform vector.
bool is_better_unfused(const Selection& s, Value value, const Sources& sources) {
  if (s.op(value) != ir::Op::kFfma || s.is_exact(value)) return false;
  if (s.function.type(value) == ir::kF16 && s.generation() == Generation::kGen9) return true;
  const auto is_dear = [&](size_t source, size_t operand) {
    if (s.needs_copy(sources[source])) return true;
    return literal_of(sources[source]) && s.has_one_use(s.operand(value, operand)) &&
           !s.pool().is_cheap(sources[source]);
  };
  return is_dear(0, 2) && (is_dear(2, 1) || s.needs_copy(sources[1]));
}

Term arithmetic(Selection& s, Value value, Alu alu) {
  const Type type = float_type(s.function.type(value));
  if (const auto whole = fraction_of(s, value)) {
    return s.compute(Opcode::kFrc, type, {float_source(s, *whole)});
  }
  const Sources sources = sources_of(s, value);
  if (is_better_unfused(s, value, sources)) {
    const Term product = s.compute(Opcode::kMul, type, {sources[1], sources[2]});
    alu.opcode = Opcode::kAdd;
    return s.compute(alu, type, {as(type, product), sources[0]});
  }
  return s.compute(alu, type, sources);
}

// Gen9 has three sources only side by side.
bool needs_dense_form(const Selection& s, Value value) {
  const ir::Type type = s.function.type(value);
  return type == ir::kF64 || (type == ir::kF16 && s.op(value) == ir::Op::kFfma &&
                              s.is_exact(value) && s.generation() == Generation::kGen9);
}

Term dense_arithmetic(Selection& s, Value value, Alu alu) {
  const auto operands = s.function.operands(value);
  ir::Values ordered(operands.begin(), operands.end());
  if (alu.opcode == Opcode::kMad) std::ranges::rotate(ordered, ordered.begin() + 2);
  Terms sources;
  for (const Value operand : ordered) add_dense_source(s, operand, sources);
  if (s.op(value) == ir::Op::kFsub) {
    sources.back() = as(Type::kDF, negated(as(Type::kF, sources.back())));
  }
  return emit_dense(s, alu, float_type(s.function.type(value)), sources);
}

Term saturated(Selection& s, Value value) {
  const Row* row = row_of(s.op(value));
  if (row == nullptr || !s.has_one_use(value) || fraction_of(s, value) ||
      needs_dense_form(s, value)) {
    return s.compute({.saturate = true}, float_type(s.function.type(value)),
                     {float_source(s, value)});
  }
  Alu alu = row->alu;
  alu.saturate = true;
  return arithmetic(s, value, alu);
}

// A sum or a product that is needed only negated can negate its sources instead.
std::optional<Term> negated_arithmetic(Selection& s, Value value) {
  constexpr std::array kOps = {ir::Op::kFadd, ir::Op::kFsub, ir::Op::kFmul, ir::Op::kFfma};
  if (std::ranges::count(kOps, s.op(value)) == 0 || !s.has_one_use(value) || s.is_exact(value) ||
      s.function.type(value).element() != ir::kF32) {
    return std::nullopt;
  }
  Sources sources = sources_of(s, value);
  sources[0] = negated(sources[0]);
  if (s.op(value) != ir::Op::kFmul) sources[1] = negated(sources[1]);
  return s.compute(row_of(s.op(value))->alu, Type::kF, sources);
}

// A float's move may quieten a NaN, so an exact one changes the bit itself.
void select_sign(Selection& s, Value value) {
  const ir::Type type = s.function.type(value);
  const bool negates = s.op(value) == ir::Op::kFneg;
  if (!s.is_exact(value) && type != ir::kF64) {
    if (const auto result = negates ? negated_arithmetic(s, s.operand(value, 0)) : std::nullopt) {
      return s.define(value, *result);
    }
    return s.define(value, s.compute(Opcode::kMov, float_type(type), {float_source(s, value)}));
  }
  const uint32_t sign = type == ir::kF16 ? 0x8000 : 0x8000'0000;
  Terms words =
      s.is_whole(value) ? Terms{s.word(s.operand(value, 0))} : s.words(s.operand(value, 0));
  words.back() = s.compute(negates ? Opcode::kXor : Opcode::kAnd, Type::kUD,
                           {words.back(), literal(negates ? sign : ~sign)});
  s.define(value, words);
}

Term converted(Selection& s, Value value) {
  const ir::Op op = s.op(value);
  const Value from = s.operand(value, 0);
  const ir::Type from_type = s.function.type(from).element();
  const ir::Type to_type = s.function.type(value).element();
  const auto is_either = [&](ir::Type type) { return from_type == type || to_type == type; };
  if (!is_either(op == ir::Op::kFresize ? ir::kF32 : ir::kI32)) refuse_operation(s, value);

  const Type integer = op == ir::Op::kUtof || op == ir::Op::kFtou ? Type::kUD : Type::kD;
  const Type type = ir::is_float(to_type.scalar()) ? float_type(to_type) : integer;
  if (!is_either(ir::kF64)) {
    return s.compute(
        Opcode::kMov, type,
        {from_type == ir::kI32 ? integer_source(s, from, integer) : float_source(s, from)});
  }
  Terms sources;
  if (from_type == ir::kI32) {
    sources = {as(integer, s.word(from))};
  } else {
    add_dense_source(s, from, sources);
  }
  return emit_dense(s, {}, type, sources);
}

Term with_sign(const Term& term, backend::Signed sign) {
  if (has_tag(term, Tag::kImmediate)) {
    const uint32_t sign_bit = type_of(term) == Type::kHF ? 0x8000 : 0x8000'0000;
    const uint32_t bits = term.bits & (sign.absolute ? ~sign_bit : ~0U);
    return immediate(type_of(term), bits ^ (sign.negated ? sign_bit : 0));
  }
  View view = view_of(term);
  view.absolute = sign.absolute;
  view.negate = sign.negated;
  return viewed(term, view);
}

}  // namespace

Term float_source(const Selection& s, Value value) {
  const backend::Signed sign = s.signed_of(passes::repeated_by(s.function, value));
  if (s.function.type(value) == ir::kF16) {
    return with_sign(as(Type::kHF, s.low_part(sign.value, Type::kUW)), sign);
  }
  return with_sign(as(Type::kF, s.word(sign.value)), sign);
}

void add_dense_source(const Selection& s, Value value, Terms& sources) {
  if (s.function.type(value) != ir::kF64) return sources.push_back(float_source(s, value));
  const backend::Signed sign = s.signed_of(value);
  sources.push_back(as(Type::kDF, s.word(sign.value, 0)));
  sources.push_back(with_sign(as(Type::kDF, s.word(sign.value, 1)), sign));
}

Term emit_dense(Selection& s, Alu alu, Type type, const Terms& sources) {
  if (s.generation() != Generation::kGen9)
    refuse_unsupported("double arithmetic, on this Intel GPU");
  const bool is_wide = type == Type::kDF && alu.opcode != Opcode::kCmp;
  const Term result = s.builder().new_value({.size = static_cast<uint16_t>(is_wide ? 2 : 1)});
  s.selected().need_staging((kMaxSources + 1) * kDenseRegisters);
  s.emit(Op::kMacro, Macro{Macro::Kind::kDense, alu.opcode, alu.condition}.bits(),
         {as(type, result)}, sources);
  return result;
}

void select_float(Selection& s, Value value) {
  const ir::Op op = s.op(value);
  if (op == ir::Op::kFtos || op == ir::Op::kFtou) {
    if (const auto pixel = whole_pixel(s, s.operand(value, 0))) return s.define(value, *pixel);
  }
  if (ir::is_conversion(op)) return s.define(value, converted(s, value));
  if (op == ir::Op::kFneg || op == ir::Op::kFabs) return select_sign(s, value);
  const Row* row = row_of(op);
  if (row == nullptr || !is_supported(s, value, row->alu)) refuse_operation(s, value);
  if (needs_dense_form(s, value)) return s.define(value, dense_arithmetic(s, value, row->alu));
  const auto inner = row->alu.opcode == Opcode::kSel ? s.clamped(value, 0) : std::nullopt;
  s.define(value, inner ? saturated(s, *inner) : arithmetic(s, value, row->alu));
}

}  // namespace kiln::intel::codegen
