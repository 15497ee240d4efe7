#include "compiler_core/backend/patterns.h"

#include <algorithm>
#include <bit>

#include "compiler_core/ir/evaluate.h"

namespace kiln::backend {

using ir::Op;
using ir::Value;

Patterns::Patterns(const ir::Function& subject) : function(subject), uses_(function) {
  for (const Value user : function.all()) {
    uint16_t components = UINT16_MAX;
    if (op(user) == Op::kSwizzle) {
      components = 0;
      for (uint32_t i = 0; i < function.type(user).components(); ++i) {
        components |= 1U << function[user].as<ir::Swizzle>()[i];
      }
    }
    if (op(user) == Op::kSelect) ++uses_[operand(user, 0)].choices;
    for (const Value used : function.operands(user)) {
      ++uses_[used].count;
      uses_[used].components |= components & ((1U << function.type(used).components()) - 1);
    }
  }
}

unsigned Patterns::read_count(Value value) const {
  return std::max<unsigned>(std::bit_width(read_mask(value)), 1);
}

Truth Patterns::truth_of(Value condition) const {
  Truth truth{condition};
  while (op(truth.value) == Op::kInot) truth = {operand(truth.value, 0), !truth.inverted};
  return truth;
}

Signed Patterns::signed_of(Value number) const {
  for (Signed found{number};; found.value = operand(found.value, 0)) {
    if (op(found.value) == Op::kFabs) {
      found.absolute = true;
    } else if (op(found.value) == Op::kFneg) {
      found.negated = found.negated != !found.absolute;
    } else {
      return found;
    }
  }
}

bool Patterns::is_bound(Value value, Op which, double bound) const {
  return op(value) == which &&
         is_constant(operand(value, 1), ir::encode_float(function.type(value).scalar(), bound));
}

std::optional<Value> Patterns::clamped(Value value, double low) const {
  const Value inner = operand(value, 0);
  // Only a NaN can tell which bound is taken first.
  if ((is_bound(value, Op::kFmin, 1) && is_bound(inner, Op::kFmax, low)) ||
      (!is_exact(value) && is_bound(value, Op::kFmax, low) && is_bound(inner, Op::kFmin, 1))) {
    return operand(inner, 0);
  }
  return std::nullopt;
}

std::optional<Value> Patterns::unrounded(Value half) const {
  if (op(half) == Op::kBitcast) half = operand(half, 0);
  if (op(half) != Op::kFresize || function.type(half) != ir::kF16) return std::nullopt;
  return operand(half, 0);
}

std::optional<unsigned> Patterns::pixel_axis(Value value) const {
  if (op(value) != Op::kSwizzle || !is_builtin(operand(value, 0), exec::Builtin::kFragCoord))
    return std::nullopt;
  const unsigned axis = function[value].as<ir::Swizzle>()[0];
  return axis < 2 ? std::optional(axis) : std::nullopt;
}

std::optional<Truth> Patterns::demotion_of(Value scope) const {
  if (function.results(scope).size() != 0) return std::nullopt;
  std::optional<Value> demote;
  for (const Value value : ir::ValueRange(scope + 1, function.end_of(scope))) {
    const Op inner = op(value);
    if (inner == Op::kDemote && !demote) {
      demote = value;
    } else if (inner != Op::kElse && (inner != Op::kBreak || function.target(value) != scope)) {
      return std::nullopt;
    }
  }
  if (!demote) return std::nullopt;
  Truth truth = truth_of(operand(scope, 0));
  truth.inverted = truth.inverted == function.body(scope).contains(*demote);
  return truth;
}

}  // namespace kiln::backend
