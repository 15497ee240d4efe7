// The builder's values. builder_scopes.cc has its control flow.

#include "compiler_core/ir/builder.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "compiler_core/ir/algebra.h"
#include "compiler_core/ir/evaluate.h"
#include "compiler_core/ir/fold.h"
#include "compiler_core/ir/shader.h"
#include "compiler_core/support/refusal.h"

namespace kiln::ir {
namespace {

// How far a rule's result may be rewritten again.
constexpr uint32_t kMaxRewriteDepth = 5;

// Constants go last, so rules look for them in one place and equal sums look equal.
bool is_in_order(const Function& function, Value first, Value second) {
  const auto rank = [&](Value value) {
    const bool is_constant = function.op(value) == Op::kVector
                                 ? function.constant(value).has_value()
                                 : function.is_constant(value);
    return std::pair(is_constant, value);
  };
  return rank(first) <= rank(second);
}

bool lies_in(std::span<const Value> values, const Value* place) {
  const std::less<const Value*> before;
  return !before(place, values.data()) && before(place, values.data() + values.size());
}

[[noreturn, gnu::noinline]] void refuse_size(const Function& function) {
  if (function.size() < kMaxInstructions)
    refuse_over_limit("over 65535 values pass through one branch or call");
  refuse_over_limit(absl::StrCat("the shader grows past ", kMaxInstructions, " instructions"));
}

}  // namespace

void Builder::reserve(size_t instructions) {
  function_.instrs_.reserve(instructions);
  function_.operands_.reserve(2 * instructions);
  table_.reserve(instructions);
}

Value Builder::append(Op op, Type type, Operands operands, Attributes attributes) {
  if (function_.size() >= kMaxInstructions ||
      operands.size() > std::numeric_limits<uint16_t>::max()) {
    refuse_size(function_);
  }
  const auto value = static_cast<Value>(function_.size());
  function_.instrs_.emplace_back() = {op, type, static_cast<uint16_t>(operands.size()),
                                      static_cast<uint32_t>(function_.operands_.size()),
                                      attributes};
  for (const Value operand : operands) function_.operands_.push_back(operand);
  if (op != Op::kConstant && op != Op::kUndef) last_ = value;
  return value;
}

Value Builder::append_unique(const Operation& operation) {
  const ValueTable::Key key{operation.op, operation.type, operation.operands, operation.attributes};
  const uint32_t hash = key.hash();
  Value value = table_.find(function_, key, hash);
  if (value == kNoValue) {
    value = append(key.op, key.type, key.operands, key.attributes);
    table_.insert(function_, value, hash);
  }
  return value;
}

Value Builder::simplify(const Operation& operation) {
  if (level_ == Simplification::kNone || !has(operation.op, kPure)) return kNoValue;
  Value simpler = fold(*this, operation);
  if (simpler == kNoValue && level_ == Simplification::kFull && is_alu(operation.op) &&
      rewrite_depth_ < kMaxRewriteDepth) {
    ++rewrite_depth_;
    simpler = apply_rules(*this, operation);
    --rewrite_depth_;
  }
  return simpler;
}

std::optional<Value> Builder::lower(const Operation& operation) {
  const auto all = lowerings_;
  std::optional<Value> replacement;
  while (!replacement && !lowerings_.empty()) {
    const Lowering& lowering = lowerings_.front();
    lowerings_ = lowerings_.subspan(1);
    replacement = lowering(*this, operation);
  }
  lowerings_ = all;
  lowered_any_ |= replacement.has_value();
  return replacement;
}

Value Builder::emit(Op op, Type type, Operands operands, Attributes attributes) {
  if (op == Op::kConstant) return constant(type, attributes.bits());
  if (op == Op::kUndef) return undef(type);
  if (!reachable_) return type == kVoid ? kNoValue : undef(type);

  // Operands that lie in the function would move as it grows.
  if (lies_in(function_.operands_, operands.data()))
    return emit(op, type, Values(operands.begin(), operands.end()), attributes);
  std::array<Value, 3> swapped;
  if (level_ == Simplification::kFull && has(op, kCommutative) &&
      !is_in_order(function_, operands[0], operands[1])) {
    swapped = {operands[1], operands[0], operands.back()};
    operands = std::span(swapped).first(operands.size());
  }
  const Operation operation{op, type, operands, attributes};

  const bool was_exact = exact_;
  if (has_accuracy(op)) exact_ = operation.as<Accuracy>().exact;
  std::optional<Value> value = simplify(operation);
  if (value == kNoValue) value = lowerings_.empty() ? std::nullopt : lower(operation);
  exact_ = was_exact;
  if (value) return *value;

  if (level_ == Simplification::kFull && (has(op, kPure) || is_pure(op, attributes)))
    return append_unique(operation);
  reachable_ = !has(op, kTerminator);
  return append(op, type, operands, attributes);
}

Value Builder::constant(Type type, uint64_t bits) {
  const Bits masked{bits & mask_of(type.scalar())};
  return splat(append_unique({Op::kConstant, type.element(), {}, masked}), type.components());
}

Value Builder::real(Type type, double value) {
  return constant(type, encode_float(type.scalar(), value));
}

Value Builder::undef(Type type) { return append_unique({Op::kUndef, type}); }

Value Builder::alu(Op op, Operands operands) {
  Values matched(operands.begin(), operands.end());
  uint32_t components = 1;
  for (const Value operand : matched) components = std::max(components, type(operand).components());
  for (Value& operand : matched) {
    if (!type(operand).is_vector()) operand = splat(operand, components);
  }
  const Type operand_type = type(matched.back());
  const Signature signature = info_of(op).signature;
  const bool compares =
      signature == Signature::kCompareInts || signature == Signature::kCompareFloats;
  return emit(op, compares ? operand_type.with(Scalar::kBool) : operand_type, matched,
              Accuracy{exact_ && is_float(operand_type.scalar()) && op != Op::kSelect});
}

Value Builder::convert(Op op, Scalar to, Value value) {
  const Type from = type(value);
  if (from.scalar() == to) return value;
  return emit(op, from.with(to), {value}, Accuracy{exact_ && op == Op::kFresize});
}

Value Builder::fdot(Value a, Value b) {
  if (!type(a).is_vector()) return fmul(a, b);
  return emit(Op::kFdot, type(a).element(), {a, b}, Accuracy{exact_});
}

Value Builder::vector(Operands scalars) {
  if (scalars.size() == 1) return scalars.front();
  return emit(Op::kVector, type(scalars.front()).widened(scalars.size()), scalars);
}

Value Builder::splat(Value scalar, size_t components) {
  return components == 1 ? scalar : vector(Values(components, scalar));
}

Value Builder::extract(Value vector, size_t component) { return slice(vector, component, 1); }

Value Builder::swizzle(Value vector, std::span<const uint32_t> components) {
  if (!type(vector).is_vector()) return splat(vector, components.size());
  return emit(Op::kSwizzle, type(vector).widened(components.size()), {vector},
              Swizzle::of(components));
}

Value Builder::slice(Value vector, size_t first, size_t count) {
  std::array<uint32_t, kMaxComponents> components{};
  std::iota(components.begin(), components.begin() + count, first);
  return swizzle(vector, std::span(components).first(count));
}

Values Builder::components(Value vector) {
  Values scalars(type(vector).components());
  for (size_t i = 0; i < scalars.size(); ++i) scalars[i] = extract(vector, i);
  return scalars;
}

Value Builder::reinterpret(Type to, Value value) {
  const Type from = type(value);
  if (from.bits() == to.bits()) return bitcast(to.scalar(), value);

  const Values sources = components(bitcast(int_of(from.bits()), value));
  const Scalar piece = int_of(to.bits());
  Values pieces(to.components());
  for (size_t i = 0; i < pieces.size(); ++i) {
    const size_t first_bit = i * to.bits();
    const Value first = sources[first_bit / from.bits()];
    pieces[i] = uresize(piece, ushr(first, constant(type(first), first_bit % from.bits())));
    for (size_t bit = from.bits(); bit < to.bits(); bit += from.bits()) {
      const Value next = uresize(piece, sources[(first_bit + bit) / from.bits()]);
      pieces[i] = ior(pieces[i], shl(next, constant(piece, bit)));
    }
  }
  return bitcast(to.scalar(), vector(pieces));
}

Value Builder::system_value(Builtin builtin) {
  return emit(Op::kSystemValue, type_of(builtin), {}, SystemValue{builtin});
}

ImageSources::ImageSources(ImageAccess access, Operands operands) : ImageSources() {
  size_t next = 0;
  for (size_t source = 0; source < values_.size(); ++source) {
    if (access.has(static_cast<ImageSource>(source))) values_[source] = operands[next++];
  }
}

Value ImageSources::emit(Builder& builder, Type type, ImageAccess access) const {
  Values operands;
  access.sources = 0;
  for (size_t source = 0; source < values_.size(); ++source) {
    if (values_[source] == kNoValue) continue;
    access.sources |= 1U << source;
    operands.push_back(values_[source]);
  }
  return builder.emit(Op::kImage, type, operands, access);
}

}  // namespace kiln::ir
