#include "compiler_core/targets/intel/codegen/emitter.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "compiler_core/ir/evaluate.h"
#include "compiler_core/targets/intel/codegen/macros.h"
#include "compiler_core/targets/intel/isa/table.h"

namespace kiln::intel::codegen {
namespace {

// A payload is used again if it is one of the last few, and need not hold its registers for long.
constexpr size_t kGathersKept = 4;
constexpr size_t kGatherReach = 12;

bool is_immediate(const Term& term) { return has_tag(term, Tag::kImmediate); }
bool is_byte(const Term& term) { return size_of(type_of(term)) == 1; }

bool is_plain(const Term& term) {
  const View view = view_of(term);
  return size_of(view.type) == kWordBytes && !view.negate && !view.absolute;
}

bool commutes(Alu alu) {
  switch (alu.opcode) {
    case Opcode::kAdd:
    case Opcode::kMul:
    case Opcode::kAnd:
    case Opcode::kOr:
    case Opcode::kXor:
    case Opcode::kDp2:
    case Opcode::kDp3:
    case Opcode::kDp4:
    case Opcode::kCmp:
    case Opcode::kSel: return true;
    default: return false;
  }
}

// The condition that holds when the operands change places.
Condition mirrored(Condition condition) {
  switch (condition) {
    case Condition::kLess: return Condition::kGreater;
    case Condition::kGreater: return Condition::kLess;
    case Condition::kLessOrEqual: return Condition::kGreaterOrEqual;
    case Condition::kGreaterOrEqual: return Condition::kLessOrEqual;
    default: return condition;
  }
}

// An integer immediate, extended to a word.
uint32_t extended_bits(const Term& constant) {
  const unsigned spare = 32 - (8 * size_of(type_of(constant)));
  const uint32_t high = constant.bits << spare;
  return is_signed_integer(type_of(constant)) ? static_cast<int32_t>(high) >> spare : high >> spare;
}

// A float immediate as a half, if that is the same number and is not subnormal.
std::optional<Term> exact_half(const Term& constant) {
  if (type_of(constant) == Type::kHF) return constant;
  if (type_of(constant) != Type::kF) return std::nullopt;
  const double number = std::bit_cast<float>(constant.bits);
  const uint64_t half = ir::encode_float(ir::Scalar::kF16, number);
  if (ir::decode_float(ir::Scalar::kF16, half) != number || std::abs(number) < 0x1p-14)
    return std::nullopt;
  return immediate(Type::kHF, half);
}

}  // namespace

Term negated(const Term& term) {
  View view = view_of(term);
  if (!is_immediate(term)) {
    view.negate = !view.negate;
    return viewed(term, view);
  }
  const uint32_t sign = 1U << (8 * size_of(view.type) - 1);
  return immediate(view.type, is_float(view.type) ? term.bits ^ sign : 0 - term.bits);
}

Term part_of(const Term& word, Type type, unsigned byte) {
  if (is_immediate(word)) return literal(extended_bits(immediate(type, word.bits >> (8 * byte))));
  if (has_tag(word, Tag::kPayload)) {
    PayloadPlace place = payload_place(word);
    place.byte += byte;
    place.step = place.step * size_of(type_of(word)) / size_of(type);
    return payload(type, place);
  }
  View view = view_of(word);
  view.type = type;
  view.byte += byte;
  view.negate = view.absolute = false;
  return viewed(word, view);
}

void Guard::invert() {
  for (Comparison& comparison : std::span(test.comparisons).first(test.size())) {
    comparison.is_inverted = !comparison.is_inverted;
    comparison.join =
        comparison.join == Comparison::Join::kAnd ? Comparison::Join::kOr : Comparison::Join::kAnd;
  }
}

Emitter::Emitter(Generation generation, Stage stage) : generation_(generation) {
  selected_.is_vec4 = intel::is_vec4(generation, stage);
}

Term Emitter::compute(Alu alu, Type type, Sources sources, Guard guard) {
  const bool is_ternary = sources.size() == kMaxSources;
  if (is_ternary) {
    legalise_ternary(alu, sources);
  } else if (sources.size() == 2) {
    legalise_binary(alu, sources, guard);
  } else if (alu.opcode != Opcode::kMov && is_immediate(sources[0])) {
    sources[0] = pooled(sources[0]);
  }

  backend::Shape shape = shape_for(sources);
  const bool is_dot = info(alu.opcode).has(OpcodeInfo::kDots);
  if (is_dot || !std::ranges::all_of(guard.compared, is_uniform)) shape = {};
  // Three sources leave room to name only every fourth word of a register, or every second on
  // Gen12.
  if (is_ternary && shape.is_shared) {
    shape.alignment = 2;
    if (generation_ != Generation::kGen12) shape = {};
  }
  const Term result = builder_.new_value(shape);
  const bool is_math = alu.opcode == Opcode::kMath;
  const bool makes_vector =
      is_vec4() && !is_dot &&
      (std::ranges::any_of(sources, is_vector) || std::ranges::any_of(guard.compared, is_vector));
  // Math takes time for each channel, so a scalar's is done in one.
  const bool is_in_x = is_vec4() && is_math && !makes_vector && !shape.is_shared;
  emit(Op::kAlu, Detail::of(alu).bits, {as(type, is_in_x ? masked(result, 1) : result)}, sources,
       {.latency = is_math ? kMathLatency : kArithmeticLatency}, guard);
  if (is_vec4()) remember(result, {alu, type, std::move(sources), std::move(guard)});
  if (is_in_x) return swizzled(result, repeating(0));
  return makes_vector ? swizzled(result) : result;
}

void Emitter::emit(Op op, uint32_t detail, backend::Operands results, backend::Operands operands,
                   backend::Traits traits, const Guard& guard) {
  const uint64_t bits = Detail{detail, guard.test}.payload();
  ++step_count_;
  if (op == Op::kSend) last_send_ = step_count_;
  selected_.tracks_pixels |= guard.test.subject != Test::Subject::kComparisons;
  if (guard.compared.empty()) return builder_.emit(op, bits, results, operands, traits);
  Terms all(operands.begin(), operands.end());
  all.insert(all.end(), guard.compared.begin(), guard.compared.end());
  builder_.emit(op, bits, results, all, traits);
}

backend::Shape Emitter::shape_for(std::span<const Term> sources) const {
  const bool is_scalar = !prefers_lanes_ && std::ranges::all_of(sources, is_uniform);
  return is_scalar ? scalar_shape() : backend::Shape{};
}

Guard Emitter::compare(Condition condition, Term a, Term b) {
  Alu alu{.opcode = Opcode::kCmp, .condition = condition};
  Sources sources = {a, b};
  Guard guard;
  legalise_binary(alu, sources, guard);
  guard.test.comparisons[0] = {.condition = alu.condition};
  guard.compared = {sources[0], sources[1]};
  return guard;
}

// Only the second source may be an immediate, and on Gen12 only the first a byte. The wider factor
// of a product comes first.
void Emitter::legalise_binary(Alu& alu, Sources& sources, Guard& guard) {
  Term& a = sources[0];
  Term& b = sources[1];
  const bool multiplies = alu.opcode == Opcode::kMul && !is_float(type_of(a));
  const auto is_bad_second = [&](const Term& term) {
    return is_byte(term) && (multiplies || generation_ == Generation::kGen12);
  };
  if (commutes(alu) && !multiplies && !is_immediate(b) && (is_immediate(a) || is_bad_second(b))) {
    std::swap(a, b);
    if (alu.opcode == Opcode::kCmp) alu.condition = mirrored(alu.condition);
    guard.invert();
  }
  if (is_immediate(a)) a = pooled(a);
  if (is_immediate(b) && alu.opcode == Opcode::kMath && generation_ == Generation::kGen7)
    b = pooled(b);
  if (is_bad_second(b)) b = as(Type::kD, resolved(b));
}

// Gen12 takes one immediate of 16 bits: a mad's integer factor, or its float addend as a half.
// Three sources can repeat a uniform word, but not a uniform vector.
void Emitter::legalise_ternary(Alu alu, Sources& sources) {
  for (Term& source : sources) {
    if (is_vector(source) && !source.is_in_lanes()) source = copy_of(source);
    if (!is_immediate(source)) continue;
    if (generation_ == Generation::kGen12 && alu.opcode == Opcode::kMad) {
      if (&source == &sources.back() && !is_float(type_of(source))) continue;
      if (const auto half = exact_half(source); half && &source == &sources.front()) {
        source = *half;
        continue;
      }
    }
    source = pooled(source);
  }
}

Term Emitter::pooled(const Term& constant) {
  if (const auto held = pool_.find_or_add(constant, builder_)) return *held;
  return as(type_of(constant), moved(literal(constant.bits), scalar_shape()));
}

Term Emitter::add(const Term& a, const Term& b) {
  if (is_immediate(a) && is_immediate(b)) return literal(a.bits + b.bits);
  if (literal_of(a) == 0U) return resolved(b);
  if (literal_of(b) == 0U) return resolved(a);
  return compute(Opcode::kAdd, Type::kUD, {a, b});
}

Term Emitter::multiply(Term a, Term b) {
  if (is_immediate(a) && is_immediate(b)) return literal(a.bits * b.bits);
  if (const auto factor = literal_of(b); factor && std::has_single_bit(*factor)) {
    return shift_left(a, std::countr_zero(*factor));
  }
  if (is_immediate(a)) return multiply(b, a);
  if (!as_half(b) && as_half(a)) std::swap(a, b);
  if (const auto half = as_half(b)) return compute(Opcode::kMul, Type::kD, {a, *half});
  a = resolved(a);
  b = resolved(b);
  if (generation_ == Generation::kGen9) return compute(Opcode::kMul, Type::kUD, {a, b});

  // The others multiply a word only by a half.
  const Term high = shift_left(multiply(a, part_of(b, Type::kUW, 2)), 16);
  const Term low = part_of(b, Type::kUW);
  if (literal_of(low) == 0U) return high;
  return multiply_add(a, *as_half(low), high);
}

std::optional<Term> Emitter::as_half(const Term& factor) {
  if (!is_immediate(factor)) {
    return size_of(type_of(factor)) == 2 ? std::optional(factor) : std::nullopt;
  }
  if (factor.bits <= UINT16_MAX) return immediate(Type::kUW, factor.bits);
  if (static_cast<int32_t>(factor.bits) == static_cast<int16_t>(factor.bits)) {
    return immediate(Type::kW, factor.bits & UINT16_MAX);
  }
  return std::nullopt;
}

Term Emitter::multiply_add(const Term& a, const Term& half, const Term& addend) {
  if (generation_ != Generation::kGen12)
    return add(compute(Opcode::kMul, Type::kD, {a, half}), addend);
  return compute(Opcode::kMad, Type::kD,
                 {as(Type::kD, resolved(addend)), as(Type::kD, resolved(a)), half});
}

Term Emitter::shift_left(const Term& a, unsigned count) {
  if (is_immediate(a)) return literal(a.bits << count);
  return count == 0 ? resolved(a) : compute(Opcode::kShl, Type::kUD, {a, literal(count)});
}

Term Emitter::bit_or(const Term& a, const Term& b) {
  if (is_immediate(a) && is_immediate(b)) return literal(a.bits | b.bits);
  if (literal_of(a) == 0U) return resolved(b);
  if (literal_of(b) == 0U) return resolved(a);
  return compute(Opcode::kOr, Type::kUD, {a, b});
}

Term Emitter::field(const Term& a, unsigned shift, uint32_t mask) {
  if (is_immediate(a)) return literal(a.bits >> shift & mask);
  const Term shifted = shift == 0 ? a : compute(Opcode::kShr, Type::kUD, {a, literal(shift)});
  if ((UINT32_MAX >> shift & ~mask) == 0) return resolved(shifted);
  return compute(Opcode::kAnd, Type::kUD, {shifted, literal(mask)});
}

Term Emitter::moved(const Term& term, backend::Shape shape) {
  const Term result = builder_.new_value(shape);
  const Type type = is_float(type_of(term)) || is_plain(term) ? type_of(term) : Type::kD;
  emit(Op::kAlu, Detail::of(Alu{}).bits, {as(type, result)}, {term},
       {.is_cheap = !term.is_value()});
  if (is_vec4()) remember(result, {.type = type, .sources = {term}});
  return is_vector(term) ? swizzled(result) : result;
}

Term Emitter::resolved(const Term& term) {
  if (is_immediate(term)) return literal(extended_bits(term));
  return is_plain(term) ? as(Type::kUD, term) : moved(term, shape_for({&term, 1}));
}

Term Emitter::in_lanes(const Term& term) {
  if (!is_plain(term) && !is_immediate(term)) return moved(term, {});
  const Term word = resolved(term);
  return word.is_in_lanes() && !view_of(word).is_swizzled ? word : moved(word, {});
}

Term Emitter::movable(const Term& term) {
  return is_immediate(term) || (!term.is_value() && is_plain(term)) ? resolved(term)
                                                                    : in_lanes(term);
}

Term Emitter::gather(std::span<const Term> words) {
  // The two payloads of one message must not overlap.
  for (Gathered& earlier : gathered_) {
    const bool is_free = earlier.step < last_send_ && step_count_ - earlier.step < kGatherReach;
    if (is_free && std::ranges::equal(earlier.words, words, is_same)) {
      earlier.step = step_count_;
      return earlier.value;
    }
  }
  Terms parts;
  uint16_t size = 0;
  for (const Term& word : words) {
    parts.push_back(has_tag(word, Tag::kNull) ? builder_.undefined() : movable(word));
    size += parts.back().size;
  }
  const Term value = builder_.collect({.size = size}, parts);
  if (gathered_.size() == kGathersKept) gathered_.erase(gathered_.begin());
  gathered_.push_back({{words.begin(), words.end()}, value, step_count_});
  return value;
}

void Emitter::start(backend::Builder::Label block, uint32_t loop_depth) {
  gathered_.clear();
  recipes_.clear();
  copies_.clear();
  builder_.start(block, loop_depth);
}

Term Emitter::first_lane(const Term& word) {
  if (is_uniform(word)) return resolved(word);
  const Term result = builder_.new_value(scalar_shape());
  need_row(1);
  emit(Op::kMacro, Macro{Macro::Kind::kFirstLane}.bits(), {result}, {in_lanes(word)});
  return result;
}

void Emitter::need_row(unsigned more) {
  for (const unsigned width : kWidths) {
    uint32_t& count = selected_.frames[width_index(width)].staging_registers;
    count = std::max(count, (width / kRegisterWords) + more);
  }
}

Selected Emitter::finish() && {
  selected_.program = std::move(builder_).finish();
  pool_.define_in(selected_.program);
  return std::move(selected_);
}

}  // namespace kiln::intel::codegen
