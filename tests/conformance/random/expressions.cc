#include "tests/conformance/random/expressions.h"

#include "tests/support/awkward_values.h"

namespace kiln::conformance::random {

using namespace ir;

namespace {

constexpr uint32_t kMaxDepth = 3;

bool divides(Op op) {
  return op == Op::kUdiv || op == Op::kSdiv || op == Op::kUrem || op == Op::kSrem;
}

}  // namespace

Value Expressions::any(Type type, Spread spread) {
  if (plan_.one_in(8)) spread = Spread::kUniform;
  if (const Value old = reuse(type, spread); old != kNoValue && plan_.one_in(2)) return old;
  const bool is_leaf = depth_ >= kMaxDepth || (depth_ > 0 && plan_.one_in(3));
  const bool was_exact = b_.set_exact(true);
  ++depth_;
  const Value value = flushed(is_leaf ? leaf(type, spread) : compound(type, spread));
  --depth_;
  b_.set_exact(was_exact);
  if (!b_.constant_of(value)) offer(value, spread);
  return value;
}

Values Expressions::any(const Types& types, Spread spread) {
  Values values;
  for (const Type type : types) values.push_back(any(type, spread));
  return values;
}

Value Expressions::index(uint32_t count, Spread spread) {
  switch (plan_.dice.below(3)) {
    case 0: return b_.i32(plan_.dice.below(count));
    case 1: return b_.umin(any(kI32, spread), b_.i32(count - 1));
    default: return b_.urem(any(kI32, spread), b_.i32(count));
  }
}

// Comparing two arbitrary values seldom splits the lanes evenly.
Value Expressions::condition(Spread spread) {
  if (plan_.one_in(3)) return any(kBool, spread);
  const Value source = plan_.one_in(2) ? system_value(spread) : any(kI32, spread);
  return b_.alu(any_op(Signature::kCompareInts),
                {b_.urem(source, b_.i32(2 + plan_.dice.below(4))), b_.i32(plan_.dice.below(2))});
}

Value Expressions::constant(Type type) {
  const auto bits = [&] { return test::awkward_bits(type.scalar(), plan_.dice.below(UINT64_MAX)); };
  if (plan_.one_in(2)) return b_.constant(type, bits());
  Values components(type.components());
  for (Value& component : components) component = b_.constant(type.element(), bits());
  return b_.vector(components);
}

Value Expressions::settled(Value value) {
  const Type type = b_.type(value);
  return is_float(type.scalar()) ? b_.select(b_.fne(value, value), b_.real(type, NAN), value)
                                 : value;
}

Value Expressions::flushed(Value value) {
  const Type type = b_.type(value);
  if (plan_.features.subnormals || type.scalar() != Scalar::kF32) return value;
  return b_.select(b_.flt(b_.fabs(value), b_.real(type, 0x1p-126)), b_.zero(type), value);
}

Value Expressions::local_index() {
  if (plan_.one_in(2)) return b_.system_value(Builtin::kLocalIndex);
  const auto& size = plan_.program.shader.launch.workgroup_size;
  const Values id = b_.components(b_.system_value(Builtin::kLocalId));
  return b_.iadd(id[0], b_.imul(b_.iadd(id[1], b_.imul(id[2], b_.i32(size[1]))), b_.i32(size[0])));
}

Value Expressions::global_index() {
  const Values id = b_.components(b_.system_value(Builtin::kWorkgroupId));
  const Values count = b_.components(b_.system_value(Builtin::kWorkgroupCount));
  const Value group = b_.iadd(id[0], b_.imul(b_.iadd(id[1], b_.imul(id[2], count[1])), count[0]));
  return b_.iadd(b_.imul(group, b_.i32(plan_.workgroup_size())), local_index());
}

Value Expressions::handle(const Area& area, Value element) {
  return b_.emit(Op::kResource, kI32, {element}, BindingRef{plan_.dice.one_of(area.aliases)});
}

Value Expressions::access(Op op, Type type, const Area& area, Value offset, Operands rest,
                          AtomicOp atomic) {
  Values operands = {b_.i32(0), offset};
  if (!area.aliases.empty()) {
    operands[0] = handle(area, b_.i32(0));
  } else if (area.space == Space::kGlobal) {
    operands[0] = b_.constant(kI64, kHeapAddress);
    if (plan_.one_in(2))
      operands = {b_.iadd(operands[0], b_.uresize(Scalar::kI64, offset)), b_.i32(0)};
  }
  operands.insert(operands.end(), rest.begin(), rest.end());
  const MemoryAccess how{area.space, area.visibility, static_cast<uint8_t>(type.element().bytes()),
                         atomic};
  return b_.emit(op, op == Op::kStore ? kVoid : type, operands, how);
}

// Prefers what is recent.
Value Expressions::reuse(Type type, Spread spread) {
  Value found = kNoValue;
  for (const Offer& offer : std::views::reverse(offered_)) {
    if (b_.type(offer.value) != type || offer.spread > spread) continue;
    found = offer.value;
    if (plan_.one_in(3)) break;
  }
  return found;
}

Value Expressions::leaf(Type type, Spread spread) {
  if (plan_.one_in(3)) return constant(type);
  if (type.scalar() == Scalar::kBool) {
    return b_.slt(load_input(type.with(Scalar::kI32), spread), b_.i32(4));
  }
  return type == kI32 && plan_.one_in(2) ? system_value(spread) : load_input(type, spread);
}

Value Expressions::system_value(Spread spread) {
  constexpr std::array kUniform = {Builtin::kWorkgroupId, Builtin::kWorkgroupId,
                                   Builtin::kWorkgroupCount, Builtin::kSubgroupSize,
                                   Builtin::kSubgroupCount};
  constexpr std::array kVarying = {Builtin::kLocalId, Builtin::kLocalIndex, Builtin::kLocalIndex,
                                   Builtin::kLane, Builtin::kSubgroupId};
  const Value value =
      b_.system_value(plan_.dice.one_of(spread == Spread::kUniform ? kUniform : kVarying));
  return b_.extract(value, plan_.dice.below(b_.type(value).components()));
}

// Counts elements, and may be out of range.
Value Expressions::input_index(uint32_t count, Spread spread) {
  const bool may_nest = depth_ <= kMaxDepth;
  if (may_nest && plan_.one_in(8)) return any(kI32, spread);
  if (may_nest && plan_.one_in(5)) return index(count, spread);
  if (spread == Spread::kUniform && plan_.one_in(2)) return b_.i32(plan_.dice.below(count));

  Value first =
      spread == Spread::kVarying && plan_.one_in(2) ? global_index() : system_value(spread);
  if (plan_.one_in(3)) first = b_.iadd(first, system_value(spread));
  const uint32_t step = plan_.one_in(2) ? 1 : plan_.dice.below(7) - 2;
  const Value shift =
      may_nest && plan_.one_in(3) ? index(8, Spread::kUniform) : b_.i32(plan_.dice.below(8) - 2);
  const Value linear = b_.iadd(b_.imul(first, b_.i32(step)), shift);
  if (!plan_.one_in(4)) return linear;
  return b_.smin(b_.smax(linear, b_.i32(0)), b_.i32(plan_.dice.below(count)));
}

Value Expressions::load_input(Type type, Spread spread) {
  const Area area = plan_.dice.one_of(plan_.inputs);
  const uint32_t size = plan_.one_in(2) ? type.bytes() : type.element().bytes();
  Value offset = b_.imul(input_index(area.bytes / size + 1, spread), b_.i32(size));
  if (plan_.features.kernels ||
      (area.space == Space::kPush && !plan_.features.robust_push_constants)) {
    offset = b_.umin(offset, b_.i32(area.bytes - type.bytes()));
  }
  if (!plan_.features.robust_wrapping && size != type.bytes()) {
    offset = b_.umin(offset, b_.i32(-type.bytes()));
  }
  if (area.descriptors == 1) return settled(access(Op::kLoad, type, area, offset));

  const Value buffer = handle(area, b_.urem(system_value(spread), b_.i32(area.descriptors)));
  if (type == kI32 && !plan_.features.kernels && plan_.one_in(4))
    return b_.emit(Op::kBufferSize, kI32, {buffer});
  return settled(
      b_.emit(Op::kLoad, type, {buffer, offset}, MemoryAccess{area.space, area.visibility}));
}

Value Expressions::compound(Type type, Spread spread) {
  if (plan_.one_in(8))
    return b_.select(any(type.with(Scalar::kBool), spread), any(type, spread), any(type, spread));
  if (plan_.one_in(type.is_vector() ? 3 : 12)) return rearranged(type, spread);
  if (plan_.has_subgroup_ops && spread == Spread::kVarying && plan_.one_in(6))
    return across_lanes(type);
  if (type.scalar() == Scalar::kBool) return boolean(type, spread);
  return is_int(type.scalar()) ? integer(type, spread) : real(type, spread);
}

Value Expressions::rearranged(Type type, Spread spread) {
  if (type.is_vector() && plan_.one_in(2)) {
    return b_.vector(any(Types(type.components(), type.element()), spread));
  }
  const Type source = type.widened(2 + plan_.dice.below(3));
  std::vector<uint32_t> picks(type.components());
  for (uint32_t& pick : picks) pick = plan_.dice.below(source.components());
  return b_.swizzle(any(source, spread), picks);
}

Op Expressions::any_op(Signature signature, OpFlags without) {
  for (;;) {
    const auto op = static_cast<Op>(plan_.dice.below(kOps.size()));
    if (info_of(op).signature == signature && !has(op, without)) return op;
  }
}

Values Expressions::operands_for(Op op, Type type, Spread spread) {
  return any(Types(info_of(op).operands, type), spread);
}

Value Expressions::boolean(Type type, Spread spread) {
  const auto [signature, scalar] =
      plan_.dice.one_of(std::array{std::pair(Signature::kBitwise, Scalar::kBool),
                                   std::pair(Signature::kCompareInts, plan_.any_int()),
                                   std::pair(Signature::kCompareFloats, plan_.any_float())});
  const Op op = any_op(signature);
  return b_.alu(op, operands_for(op, type.with(scalar), spread));
}

Value Expressions::integer(Type type, Spread spread) {
  const Scalar to = type.scalar();
  switch (plan_.dice.below(14)) {
    case 0: return b_.uresize(to, any(type.with(plan_.any_int()), spread));
    case 1: return b_.sresize(to, any(type.with(plan_.any_int()), spread));
    case 2: return truncated(type, spread);
    case 3:
      if (to == Scalar::kI8 || (to == Scalar::kI16 && !plan_.features.halves) ||
          (to == Scalar::kI64 && !plan_.features.doubles))
        break;
      return b_.bitcast(to, settled(any(type.with(float_of(type.bits())), spread)));
    case 4: return b_.splat(b_.sresize(to, inexact(spread)), type.components());
    case 5: return b_.iadd(any(type, spread), constant(type));
    default: break;
  }
  const Op op = any_op(plan_.one_in(4) ? Signature::kBitwise : Signature::kInts);
  Values operands = operands_for(op, type, spread);
  if (divides(op))
    operands[1] = b_.select(b_.ieq(operands[1], b_.zero(type)), b_.constant(type, 7), operands[1]);
  return b_.alu(op, operands);
}

// A float that is in range, as an integer.
Value Expressions::truncated(Type type, Spread spread) {
  const Type from = type.with(plan_.any_float());
  const bool is_signed = plan_.one_in(2);
  const Value value = any(from, spread);
  const Value size = is_signed ? value : b_.fabs(value);
  const double limit = static_cast<double>(sign_bit(type.scalar())) * (is_signed ? 1 : 2);
  const Value fitting =
      b_.select(b_.flt(b_.fabs(value), b_.real(from, limit)), size, b_.real(from, 3));
  return b_.convert(is_signed ? Op::kFtos : Op::kFtou, type.scalar(), fitting);
}

Value Expressions::real(Type type, Spread spread) {
  const Scalar to = type.scalar();
  switch (plan_.dice.below(10)) {
    case 0: return b_.fresize(to, any(type.with(plan_.any_float()), spread));
    case 1: return b_.utof(to, any(type.with(plan_.any_int()), spread));
    case 2: return b_.stof(to, any(type.with(plan_.any_int()), spread));
    case 3: return settled(b_.bitcast(to, any(type.with(int_of(type.bits())), spread)));
    default: break;
  }
  Op op = any_op(Signature::kFloats, kApproximate);
  // These two round more than once, in no set way.
  if (op == Op::kFlerp || op == Op::kRsqrt) op = Op::kFadd;
  if (!plan_.features.subnormals && has(op, kCostly)) op = Op::kFmul;
  const Value result = b_.alu(op, operands_for(op, type, spread));
  // Either zero may be the lesser, and adding +0 makes them one.
  return op == Op::kFmin || op == Op::kFmax ? b_.fadd(result, b_.zero(type)) : result;
}

// From 1 to 8.
Value Expressions::small_whole(Type type, Spread spread) {
  if (plan_.one_in(4)) return b_.real(type, static_cast<double>(1 + plan_.dice.below(8)));
  const Value bits = b_.iand(any(type.with(Scalar::kI32), spread), b_.i32(7));
  return b_.utof(type.scalar(), b_.iadd(bits, b_.i32(1)));
}

// An i32 from operations that may err. In eighths, no result is near enough to a half to show it.
Value Expressions::inexact(Spread spread) {
  const auto operand = [&] { return small_whole(kF32, spread); };
  const Type vector = kF32.widened(2 + plan_.dice.below(3));
  const Op unary =
      plan_.dice.one_of(std::array{Op::kRsqrt, Op::kExp2, Op::kLog2, Op::kSin, Op::kCos});
  b_.set_exact(false);
  const Value result = [&] {
    switch (plan_.dice.below(6)) {
      case 0: return b_.flerp(operand(), operand(), operand());
      case 1: return b_.fdot(small_whole(vector, spread), small_whole(vector, spread));
      case 2: return b_.fsub(b_.fmul(operand(), operand()), b_.fdiv(operand(), b_.f32(4)));
      case 3: return b_.pow(operand(), b_.fmin(operand(), b_.f32(3)));
      default: return b_.alu(unary, {operand()});
    }
  }();
  b_.set_exact(true);
  return b_.ftos(Scalar::kI32, b_.round_even(b_.fmul(result, b_.f32(8))));
}

Value Expressions::across_lanes(Type type) {
  const auto ballot = [&](Value condition) { return b_.emit(Op::kBallot, kI32, {condition}); };
  if (type == kBool && plan_.one_in(2))
    return b_.emit(Op::kAnyLane, kBool, {condition(Spread::kVarying)});
  if (type == kI32 && plan_.one_in(4)) return ballot(any(kBool));
  if (plan_.one_in(2)) return reduction(type);
  if (plan_.one_in(3)) return b_.emit(Op::kFirstLane, type, {any(type)});

  const Value active = ballot(b_.boolean(true));
  const Value lane = b_.system_value(Builtin::kLane);
  const Value wanted = plan_.one_in(2) ? index(16) : b_.ixor(lane, b_.i32(plan_.dice.below(8)));
  const Value is_active = b_.ine(b_.iand(b_.ushr(active, wanted), b_.i32(1)), b_.i32(0));
  return b_.emit(Op::kShuffle, type,
                 {any(type), b_.select(is_active, wanted, b_.find_msb(active))});
}

Value Expressions::reduction(Type type) {
  constexpr std::array kOfBits = {Op::kIand, Op::kIor, Op::kIxor};
  constexpr std::array kOfInts = {Op::kIadd, Op::kImul, Op::kUmin, Op::kUmax, Op::kSmin, Op::kSmax};
  constexpr std::array kOfFloats = {Op::kFadd, Op::kFmin, Op::kFmax};
  Reduction how{.combine = plan_.dice.one_of(kOfBits),
                .scan = static_cast<Scan>(plan_.dice.below(3))};
  if (how.scan == Scan::kNone && plan_.one_in(2)) how.cluster = 1U << plan_.dice.below(3);
  if (is_int(type.scalar()) && !plan_.one_in(3)) how.combine = plan_.dice.one_of(kOfInts);
  if (!is_float(type.scalar())) return b_.emit(Op::kReduce, type, {any(type)}, how);
  how.combine = plan_.dice.one_of(kOfFloats);
  return b_.emit(Op::kReduce, type, {small_whole(type, Spread::kVarying)}, how);
}

}  // namespace kiln::conformance::random
