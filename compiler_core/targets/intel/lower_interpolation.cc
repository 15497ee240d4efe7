// An input is a plane across its quad, so any point is reached from the centre along its slopes.

#include <map>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/io_slots.h"
#include "compiler_core/targets/intel/passes.h"

namespace kiln::intel {
namespace {

using namespace ir;

class Interpolator : public Rewriter {
 public:
  Interpolator(Builder& builder, const Function& function, const Shader& shader, uint32_t samples)
      : Rewriter(builder, function), samples_(samples), planes_(function) {
    std::map<std::pair<uint64_t, uint32_t>, Planes> built;
    for (const Value value : function.all()) {
      if (function.op(value) != Op::kInterpolateIo) continue;
      auto access = function[value].as<IoAccess>();
      const Variable& variable = passes::variable_at(shader, access);
      const ir::Type type = function.type(value);
      const bool is_flat = variable.interpolation == exec::Interpolation::kFlat;
      if (access.point == InterpolationPoint::kCentroid && !is_flat) continue;
      access.point = InterpolationPoint::kOffset;
      Planes& planes = built[{Attributes(access).bits(), type.components()}];
      if (planes.empty()) planes = build_planes(variable, access, type);
      planes_[value] = planes;
    }
  }

 private:
  // A flat component has no slopes.
  struct Plane {
    Value centre = kNoValue;
    std::array<Value, 2> slopes = {kNoValue, kNoValue};
  };
  using Planes = std::vector<Plane>;

  Value load_centre(const Variable& variable, IoAccess access, ir::Type type) {
    if (variable.interpolation != exec::Interpolation::kFlat &&
        variable.sample_point != exec::SamplePoint::kCenter) {
      return b.emit(Op::kInterpolateIo, type, {b.i32(0), b.i32(0), b.zero(kF32.widened(2))},
                    access);
    }
    access.point = IoAccess().point;
    return b.emit(Op::kLoadIo, type, {b.i32(0), b.i32(0)}, access);
  }

  Planes build_planes(const Variable& variable, IoAccess access, ir::Type type) {
    Planes planes;
    for (const Value centre : b.components(load_centre(variable, access, type))) {
      Plane& plane = planes.emplace_back(Plane{centre});
      if (variable.interpolation == exec::Interpolation::kFlat) continue;
      for (const Axis axis : {Axis::kX, Axis::kY}) {
        plane.slopes[index_of(axis)] =
            b.emit(Op::kDerive, type.element(), {centre}, Derivative{axis});
      }
    }
    return planes;
  }

  void visit(Value statement) override {
    if (planes_[statement].empty()) return copy(statement);
    Value offset = map(source.operand(statement, 2));
    if (source[statement].as<IoAccess>().point == InterpolationPoint::kSample)
      offset = passes::build_sample_position(b, offset, samples_, 0.5);
    Values components;
    for (const Plane& plane : planes_[statement]) {
      Value value = plane.centre;
      for (size_t axis = 0; axis < 2 && plane.slopes[axis] != kNoValue; ++axis) {
        const Value distance = b.fresize(b.type(value).scalar(), b.extract(offset, axis));
        value = b.ffma(plane.slopes[axis], distance, value);
      }
      components.push_back(value);
    }
    bind(statement, b.vector(components));
  }

  const uint32_t samples_;
  ValueMap<Planes> planes_;
};

}  // namespace

bool lower_interpolation(Shader& shader, const Machine& machine) {
  if (!shader.entry().contains(Op::kInterpolateIo)) return false;
  rewrite<Interpolator>(shader.entry(), shader, machine.samples);
  return true;
}

}  // namespace kiln::intel
