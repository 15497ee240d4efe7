// Floating-point arithmetic and conversions. A 16-bit operation works on both halves of a word.

#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "compiler_core/targets/mali/codegen/selection.h"

namespace kiln::mali::codegen {
namespace {

Type float_type(ir::Type type) { return type.bits() == 16 ? Type::kV2F16 : Type::kF32; }

// Adding it changes nothing, not even a zero's sign.
Input minus_zero() { return Input(literal(0)).negated(); }

Input halves_input(Selection& s, Value value) {
  const Piece low = s.pieces(value).front();
  const Piece high = s.pieces(value).back();
  if (is(low.word, FastKind::kLiteral) || !same_word(low.word, high.word)) {
    return s.pack(std::array{low, high}, 16);
  }
  if (low.byte == 0) return {low.word, high.byte == 0 ? Swizzle::kH00 : Swizzle::kNone};
  return {low.word, high.byte == 0 ? Swizzle::kH10 : Swizzle::kH11};
}

Inputs float_inputs(Selection& s, Value value, const Instruction& instruction) {
  const Form& form = form_of(instruction);
  Inputs inputs;
  for (const Value operand : s.function.operands(value)) {
    inputs.push_back(float_input(s, operand, form.sources()[inputs.size()]));
  }
  return inputs;
}

Operand unary(Selection& s, const Instruction& instruction, Value operand) {
  return s.compute(instruction, {float_input(s, operand, form_of(instruction).sources()[0])});
}

Operand fma(Selection& s, Input a, Input b, Input c, Clamp clamp = Clamp::kNone) {
  return s.compute(Instruction(Opcode::kFma, Type::kF32).with(clamp), {a, b, c});
}

// A literal that the table lacks goes in the instruction, if nothing else needs its bits.
Operand sum(Selection& s, Instruction add, Input a, Input b) {
  if (is(a.word, FastKind::kLiteral)) std::swap(a, b);
  if (s.is_bifrost() || !is(b.word, FastKind::kLiteral) || !a.is_plain() ||
      add.get<Clamp>() != Clamp::kNone || table_constant(b, form_of(add).sources()[1], add.type)) {
    return s.compute(add, {a, b});
  }
  const uint32_t sign = add.type == Type::kF32 ? 0x80000000 : 0x80008000;
  const auto bits = static_cast<int32_t>(b.word.bits ^ (b.neg ? sign : 0));
  return s.compute(Instruction(Opcode::kFaddImm, add.type).with_immediate(bits), {a});
}

std::optional<Opcode> clamping_opcode(Op op) {
  switch (op) {
    case Op::kFadd:
    case Op::kFsub: return Opcode::kFadd;
    case Op::kFmul:
    case Op::kFfma: return Opcode::kFma;
    case Op::kFmin: return Opcode::kFmin;
    case Op::kFmax: return Opcode::kFmax;
    default: return std::nullopt;
  }
}

Operand arithmetic(Selection& s, Value value, Opcode opcode, Clamp clamp) {
  const auto instruction = Instruction(opcode, float_type(s.function.type(value))).with(clamp);
  Inputs inputs = float_inputs(s, value, instruction);
  if (s.op(value) == Op::kFsub) inputs[1] = inputs[1].negated();
  if (s.op(value) == Op::kFmul) inputs.push_back(minus_zero());
  if (opcode == Opcode::kFadd) return sum(s, instruction, inputs[0], inputs[1]);
  return s.compute(instruction, inputs);
}

// The value, through an instruction that does nothing but apply modifiers.
Operand modified(Selection& s, Value value, Clamp clamp) {
  const auto add = Instruction(Opcode::kFadd, float_type(s.function.type(value))).with(clamp);
  return s.compute(add, {float_input(s, value, form_of(add).sources()[0]), minus_zero()});
}

struct Clamped {
  Value value;
  Clamp clamp;
};

std::optional<Clamped> clamp_of(const Selection& s, Value outer) {
  for (const auto& [low, clamp] : {std::pair(0, Clamp::kUnit), {-1, Clamp::kSignedUnit}}) {
    if (const auto inner = s.clamped(outer, low)) return Clamped{*inner, clamp};
  }
  if (!s.is_bound(outer, Op::kFmax, 0)) return std::nullopt;
  return Clamped{s.operand(outer, 0), Clamp::kPositive};
}

Operand bound(Selection& s, Value value, Opcode opcode) {
  const auto clamped = clamp_of(s, value);
  if (!clamped) return arithmetic(s, value, opcode, Clamp::kNone);
  const auto absorber = clamping_opcode(s.op(clamped->value));
  if (absorber && s.has_one_use(clamped->value)) {
    return arithmetic(s, clamped->value, *absorber, clamped->clamp);
  }
  return modified(s, clamped->value, clamped->clamp);
}

// Arithmetic would quieten a NaN, so an exact one changes the bit itself.
Operand signed_as_told(Selection& s, Value value) {
  if (!s.is_exact(value)) return modified(s, value, Clamp::kNone);
  const uint32_t sign = s.function.type(value).bits() == 16 ? 0x80008000 : 0x80000000;
  const bool negates = s.op(value) == Op::kFneg;
  return s.compute(Instruction(negates ? Opcode::kLshiftXor : Opcode::kLshiftAnd, Type::kI32),
                   {s.word(s.operand(value, 0)), Input(literal(0), Swizzle::kB00),
                    literal(negates ? sign : ~sign)});
}

// FEXP takes 8.24 fixed point. The scaling can do one multiplication on the way.
Operand scaled_power(Selection& s, Value power) {
  const Instruction scale(Opcode::kFmaRscale, Type::kF32);
  if (s.op(power) != Op::kFmul || !s.has_one_use(power)) {
    return fma(s, float_input(s, power, form_of(scale).sources()[0]), real(0x1p24F), minus_zero());
  }
  const Inputs factors = float_inputs(s, power, scale);
  if (const auto bits = literal_of(factors[1].word)) {
    const float factor = std::bit_cast<float>(*bits) * 0x1p24F;
    if (std::isfinite(factor) && factors[1].is_plain())
      return fma(s, factors[0], real(factor), minus_zero());
  }
  return s.compute(scale, {factors[0], factors[1], minus_zero(), literal(24)});
}

Operand exp2(Selection& s, Value power) {
  const Operand scaled = scaled_power(s, power);
  const Operand fixed = s.compute(Instruction(Opcode::kF32ToS32), {scaled});
  return s.compute(Instruction(Opcode::kFexp, Type::kF32), {fixed, scaled});
}

// With x = m * 2^e, FLOGD gives log2(m) / (m - 1), and FADD_LSCALE gives m - 1.
Operand log2(Selection& s, Value operand) {
  const Operand x = s.word(operand);
  const Operand exponent =
      s.compute(Instruction(Opcode::kFrexpe, Type::kF32).with(Flag::kLog), {x});
  const Operand whole = s.compute(Instruction(Opcode::kS32ToF32), {exponent});
  const Operand excess = s.compute(Instruction(Opcode::kFaddLscale, Type::kF32), {real(-1), x});
  return fma(s, s.compute(Instruction(Opcode::kFlogd, Type::kF32), {x}), excess, whole);
}

// The tables hold the 64 multiples of pi/32. With f from them, and e the rest of the angle,
// f + e (f' - e (f + e f' / 3) / 2) is within 2^-21.
Operand sine_or_cosine(Selection& s, Value value) {
  // Adding this leaves a number's sixteenths in the lowest bits.
  constexpr float kRounder = 0x1.8p19F;
  constexpr float kQuarterTurn = std::numbers::pi_v<float> / 2;
  const Instruction add(Opcode::kFadd, Type::kF32);
  const Input angle = float_input(s, s.operand(value, 0), form_of(add).sources()[0]);
  const Operand index = fma(s, angle, real(1 / kQuarterTurn), real(kRounder));
  const Operand rest = fma(s, sum(s, add, index, real(-kRounder)), real(-kQuarterTurn), angle);
  const Operand sine = s.compute(Instruction(Opcode::kFsinTable), {index});
  const Operand cosine = s.compute(Instruction(Opcode::kFcosTable), {index});

  const bool is_sine = s.op(value) == Op::kSin;
  const Operand entry = is_sine ? sine : cosine;
  const Input slope = is_sine ? cosine : Input(sine).negated();
  const Operand bend = fma(s, fma(s, rest, real(1.0F / 3), minus_zero()), slope, entry);
  const Operand mean_slope = fma(s, fma(s, rest, real(-0.5F), minus_zero()), bend, slope);
  return fma(s, rest, mean_slope, entry, Clamp::kSignedUnit);
}

Operand resized(Selection& s, Value value) {
  const Value from = s.operand(value, 0);
  if (s.function.type(value) == ir::kF32) return s.widen_half(s.piece(from));
  const Instruction round(Opcode::kV2F32ToV2F16);
  const Input whole = float_input(s, from, form_of(round).sources()[0]);
  return s.compute(round, {whole, whole});
}

std::optional<Round> rounding_of(Op op) {
  switch (op) {
    case Op::kFloor: return Round::kDown;
    case Op::kCeil: return Round::kUp;
    case Op::kTrunc: return Round::kTowardsZero;
    case Op::kRoundEven: return Round::kNearestEven;
    default: return std::nullopt;
  }
}

Operand to_integer(Selection& s, Value value, Opcode opcode) {
  const Value from = s.operand(value, 0);
  const auto rounding = rounding_of(s.op(from));
  const Value unrounded = rounding ? s.operand(from, 0) : from;
  const Round round = rounding.value_or(Round::kTowardsZero);
  const auto axis = s.pixel_axis(unrounded);
  if (axis && (round == Round::kTowardsZero || round == Round::kDown)) {
    return s.zero_extend({s.preload(kPixelRegister), 2 * *axis}, 16);
  }
  return unary(s, Instruction(opcode).with(round), unrounded);
}

Operand from_integer(Selection& s, Value value) {
  const Input from = s.narrowest(s.word(s.operand(value, 0)));
  Opcode opcode = s.op(value) == Op::kUtof ? Opcode::kU32ToF32 : Opcode::kS32ToF32;
  if (from.swizzle != Swizzle::kNone) {
    opcode = from.swizzle >= Swizzle::kB0 ? Opcode::kU8ToF32 : Opcode::kU16ToF32;
  }
  return s.compute(Instruction(opcode), {from});
}

Operand wide_only(Selection& s, Value value) {
  const Value last = s.function.operands(value).back();
  if (s.function.type(value).bytes() != 4 || s.function.type(last).bits() != 32) {
    refuse_operation(s, value);
  }
  if (const auto rounding = rounding_of(s.op(value))) {
    return unary(s, Instruction(Opcode::kFround, Type::kF32).with(*rounding), last);
  }
  switch (s.op(value)) {
    case Op::kFdiv:
      if (!s.is_constant(s.operand(value, 0), real(1).bits)) refuse_operation(s, value);
      return unary(s, Instruction(Opcode::kFrcp, Type::kF32), last);
    case Op::kRsqrt: return unary(s, Instruction(Opcode::kFrsq, Type::kF32), last);
    case Op::kExp2: return exp2(s, last);
    case Op::kLog2: return log2(s, last);
    case Op::kSin:
    case Op::kCos: return sine_or_cosine(s, value);
    case Op::kFtou: return to_integer(s, value, Opcode::kF32ToU32);
    case Op::kFtos: return to_integer(s, value, Opcode::kF32ToS32);
    case Op::kUtof:
    case Op::kStof: return from_integer(s, value);
    default: refuse_operation(s, value);
  }
}

Operand float_result(Selection& s, Value value) {
  const Op op = s.op(value);
  if (const auto opcode = clamping_opcode(op)) {
    const bool is_bound = op == Op::kFmin || op == Op::kFmax;
    return is_bound ? bound(s, value, *opcode) : arithmetic(s, value, *opcode, Clamp::kNone);
  }
  if (op == Op::kFneg || op == Op::kFabs) return signed_as_told(s, value);
  return op == Op::kFresize ? resized(s, value) : wide_only(s, value);
}

}  // namespace

Input float_input(Selection& s, Value value, const SourceForm& form) {
  const backend::Signed sign = form.takes_abs_neg() ? s.signed_of(value) : backend::Signed{value};
  value = sign.value;
  Input input = s.piece(value).word;
  if (s.function.type(value).bits() == 16) {
    input = halves_input(s, value);
  } else if (s.op(value) == Op::kFresize && form.takes(Swizzle::kH1)) {
    const Piece half = s.piece(s.operand(value, 0));
    if (!is(half.word, FastKind::kLiteral)) input = {half.word, half_lane(half.byte)};
  }
  // An undefined value is a literal zero, and may not have been folded.
  input.abs = sign.absolute && !is(input.word, FastKind::kLiteral);
  input.neg = sign.negated;
  return input;
}

void select_float(Selection& s, Value value) {
  if (s.function.type(value).bytes() > 4) refuse_operation(s, value);
  s.define_packed(value, float_result(s, value));
}

}  // namespace kiln::mali::codegen
