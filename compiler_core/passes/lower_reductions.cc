// Inactive lanes take the identity. A reduction is then a butterfly, and a scan is Hillis and
// Steele's. Both read inactive lanes, which a masked function computes like any other.

#include "compiler_core/ir/evaluate.h"
#include "compiler_core/passes/lowerings.h"

namespace kiln::passes {

using namespace ir;

Lowered lower_reductions(Builder& b, const Operation& operation, uint32_t lanes) {
  if (operation.op != Op::kReduce) return std::nullopt;
  const auto reduction = operation.as<Reduction>();
  const Type type = operation.type;
  const Value identity = b.constant(type, identity_of(reduction.combine, type.scalar()));
  const Value lane = b.system_value(Builtin::kLane);
  Value value = b.select(operation[1], operation[0], identity);

  const auto from_lane = [&](Value source) { return b.emit(Op::kShuffle, type, {value, source}); };
  const auto from_below = [&](uint32_t distance) {
    const Value source = b.iand(b.isub(lane, b.i32(distance)), b.i32(lanes - 1));
    return b.select(b.ult(lane, b.i32(distance)), identity, from_lane(source));
  };

  if (reduction.scan == Scan::kExclusive) value = from_below(1);
  const uint32_t width =
      reduction.cluster == 0 ? lanes : std::min<uint32_t>(reduction.cluster, lanes);
  for (uint32_t distance = 1; distance < width; distance *= 2) {
    const Value other = reduction.scan == Scan::kNone ? from_lane(b.ixor(lane, b.i32(distance)))
                                                      : from_below(distance);
    value = b.alu(reduction.combine, {value, other});
  }
  // Reading one lane shows that the whole subgroup's result is uniform.
  return reduction.scan == Scan::kNone && reduction.cluster == 0 ? from_lane(b.i32(0)) : value;
}

}  // namespace kiln::passes
