#include "compiler_core/passes/system_values.h"

namespace kiln::passes {
namespace {

using namespace ir;

class Workgroup {
 public:
  Workgroup(Builder& b, const exec::Launch& launch) : b_(b), launch_(launch) {}

  Lowered build(Builtin builtin) {
    switch (builtin) {
      case Builtin::kLocalId: return b_.vector(local_id());
      case Builtin::kLocalIndex: return local_index();
      case Builtin::kSubgroupId: return in_subgroups(local_index());
      case Builtin::kSubgroupCount:
        return in_subgroups(b_.iadd(invocations(), b_.isub(lanes(), b_.i32(1))));
      case Builtin::kLiveLanes:
        return b_.umin(b_.isub(invocations(), b_.iand(local_index(), b_.ineg(lanes()))), lanes());
      default: return std::nullopt;
    }
  }

 private:
  Value lanes() { return b_.system_value(Builtin::kSubgroupSize); }
  Value in_subgroups(Value count) { return b_.udiv(count, lanes()); }

  Values size() {
    if (launch_.is_sized_at_launch())
      return b_.components(b_.system_value(Builtin::kWorkgroupSize));
    const auto [x, y, z] = launch_.workgroup_size;
    return {b_.i32(x), b_.i32(y), b_.i32(z)};
  }
  Value invocations() {
    const Values extents = size();
    return b_.imul(b_.imul(extents[0], extents[1]), extents[2]);
  }
  Values local_id() {
    Values id = b_.components(b_.system_value(Builtin::kLocalId));
    for (size_t axis = 0; axis < id.size(); ++axis) {
      if (launch_.workgroup_size[axis] == 1) id[axis] = b_.i32(0);
    }
    return id;
  }
  Value local_index() {
    const Values id = local_id();
    const Values extents = size();
    return b_.iadd(b_.imul(b_.iadd(b_.imul(id[2], extents[1]), id[1]), extents[0]), id[0]);
  }

  Builder& b_;
  const exec::Launch& launch_;
};

}  // namespace

Lowered lower_workgroup_values(Builder& b, const Operation& operation, const exec::Launch& launch) {
  if (operation.op != Op::kSystemValue) return std::nullopt;
  return Workgroup(b, launch).build(operation.as<SystemValue>().builtin);
}

}  // namespace kiln::passes
