// A four-channel machine has no instruction that gathers channels from several registers. It moves
// from one register at a time, with a swizzle and a write mask. Vectors of constants stay.

#include <bit>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/channels.h"
#include "compiler_core/passes/lowerings.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

Lowered lower_vector(Builder& b, const Operation& vector) {
  if (vector.op != Op::kVector) return std::nullopt;
  absl::InlinedVector<Channel, 4> channels;
  Values constants;
  uint16_t pending = 0;
  for (size_t i = 0; i < vector.operands.size(); ++i) {
    const bool is_constant = b.function().is_constant(vector[i]);
    channels.push_back(channel_of(b.function(), vector[i]));
    constants.push_back(is_constant ? vector[i] : b.zero(vector.type.element()));
    if (!is_constant) pending |= 1U << i;
  }
  if (pending == 0) return std::nullopt;

  const bool has_constants = std::cmp_less(std::popcount(pending), channels.size());
  Value result = has_constants ? b.vector(constants) : kNoValue;
  while (pending != 0) {
    const Value source = channels[std::countr_zero(pending)].source;
    absl::InlinedVector<uint32_t, 4> components(channels.size());
    WriteMask written;
    for (size_t i = 0; i < channels.size(); ++i) {
      if (channels[i].source != source) continue;
      components[i] = channels[i].component;
      written.mask |= 1U << i;
    }
    const Value moved = b.emit(Op::kSwizzle, vector.type, {source}, Swizzle::of(components));
    result =
        result == kNoValue ? moved : b.emit(Op::kWriteMask, vector.type, {result, moved}, written);
    pending &= ~written.mask;
  }
  return result;
}

}  // namespace

bool lower_vectors_to_write_masks(Shader& shader) {
  return lower_operations(shader, {lower_vector}, Simplification::kNone);
}

}  // namespace kiln::passes
