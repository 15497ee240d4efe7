// System values, from the thread's payload.

#include <absl/strings/str_cat.h>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/codegen/messages.h"

namespace kiln::intel::codegen {
namespace {

using exec::Builtin;

Term id_word(Selection& s, IdWord word) {
  return vertex_element(s, ElementSource::kIds, 0, index_of(word));
}

Term pixel_position(Selection& s, unsigned axis, Type type) {
  const Term corners =
      uniform_at(Zone::kSubspans, (kSubspanWord * kWordBytes) + (2 * axis), Type::kUW);
  return payload_op(s, axis == 0 ? PayloadOp::kPixelX : PayloadOp::kPixelY, {corners}, type);
}

Term frag_coord(Selection& s, unsigned component) {
  if (component == 2) return lanes_at(Zone::kDepth);
  if (component == 3) {
    return s.compute({.opcode = Opcode::kMath, .math = Math::kInverse}, Type::kF,
                     {lanes_at(Zone::kW, 0, Type::kF)});
  }
  return s.compute(Opcode::kAdd, Type::kF,
                   {as(Type::kF, pixel_position(s, component, Type::kF)), real(0.5F)});
}

// The bit is the sign of a half word.
Term front_facing(Selection& s) {
  const PayloadField back = header_fields(s.generation()).back_facing;
  const Term half = uniform_at(Zone::kHeader, back.word * kWordBytes, Type::kW);
  return s.compute(Opcode::kNot, Type::kUD,
                   {s.compute(Opcode::kAsr, Type::kD, {half, literal(back.shift)})});
}

Term sample_id(Selection& s) {
  if (!s.shader.lowered.per_sample) return literal(0);
  if (s.generation() == Generation::kGen7) {
    if (s.machine.samples == 1) return literal(0);
    return s.add(s.field(payload_op(s, PayloadOp::kLane), 2, ~0U),
                 s.shift_left(header_field(s, kSamplePairField), 1));
  }
  return payload_op(s, PayloadOp::kNibbleOfSubspan,
                    {uniform_at(Zone::kSubspans, kSampleIdsWord * kWordBytes, Type::kUB)});
}

// The payload has the whole pixel's, even if the lane is one sample.
Term sample_mask(Selection& s) {
  const Term covered = lanes_at(Zone::kCoverage);
  if (!s.shader.lowered.per_sample) return covered;
  const Term own = s.compute(Opcode::kShl, Type::kUD, {literal(1), sample_id(s)});
  return s.compute(Opcode::kAnd, Type::kUD, {covered, own});
}

Term helper_invocation(Selection& s) {
  const Term mask = uniform_at(Zone::kSubspans, kPixelMaskWord * kWordBytes, Type::kUB);
  return s.add(payload_op(s, PayloadOp::kBitOfLane, {mask}), literal(~0U));
}

Term invocation_id(Selection& s) {
  if (s.shader.launch.stage == Stage::kGeometry) {
    return s.field(lanes_at(Zone::kOutputHandles), kGeometryInstanceShift, ~0U);
  }
  const Term lane = payload_op(s, PayloadOp::kLane);
  if (s.shader.launch.output_vertices <= kRegisterWords) return lane;
  return s.add(lane, s.shift_left(header_field(s, header_fields(s.generation()).patch_thread), 3));
}

Term primitive_id(Selection& s) {
  switch (s.shader.launch.stage) {
    case Stage::kFragment: return flat_input(s, kPrimitiveIdSlot * kSlotWords);
    case Stage::kGeometry: return lanes_at(Zone::kPrimitiveId);
    default: return header_field(s, kPatchPrimitiveIdField);
  }
}

}  // namespace

Term system_value(Selection& s, Builtin builtin, unsigned component) {
  switch (builtin) {
    case Builtin::kLane: return payload_op(s, PayloadOp::kLane);
    case Builtin::kLocalId: return lanes_at(Zone::kLocalIds + component, 0, Type::kUW);
    case Builtin::kWorkgroupId: return header_field(s, kWorkgroupIdFields[component]);
    case Builtin::kVertexIndex:
      return s.add(id_word(s, IdWord::kVertexId), id_word(s, IdWord::kBaseVertex));
    case Builtin::kInstanceId: return id_word(s, IdWord::kInstanceId);
    case Builtin::kBaseVertex: return id_word(s, IdWord::kBaseVertex);
    case Builtin::kBaseInstance: return id_word(s, IdWord::kBaseInstance);
    case Builtin::kDrawIndex: return vertex_element(s, ElementSource::kDraw, 0, 0);
    case Builtin::kInvocationId: return invocation_id(s);
    case Builtin::kPrimitiveId: return primitive_id(s);
    case Builtin::kTessCoord: return lanes_at(Zone::kTessCoord, component * kRegisterBytes);
    case Builtin::kFragCoord: return frag_coord(s, component);
    case Builtin::kFrontFacing: return front_facing(s);
    case Builtin::kPointCoord:
      return interpolate(s, (kPointCoordSlot * kSlotWords) + component, Barycentric::kPixel);
    case Builtin::kSampleId: return sample_id(s);
    case Builtin::kSampleMask: return sample_mask(s);
    case Builtin::kHelperInvocation: return helper_invocation(s);
    case Builtin::kLayer: return header_field(s, header_fields(s.generation()).layer);
    case Builtin::kViewportIndex:
      return header_field(s, header_fields(s.generation()).viewport_index);
    default:
      refuse_unsupported(
          absl::StrCat("the built-in ", std::string(name_of(builtin)), ", on Intel"));
  }
}

std::optional<Term> whole_pixel(Selection& s, Value number) {
  const auto axis = s.pixel_axis(number);
  return axis ? std::optional(pixel_position(s, *axis, Type::kUD)) : std::nullopt;
}

void select_system_value(Selection& s, Value value) {
  define_each(s, value, [&](unsigned component) {
    if (const auto first = s.pushed.first_byte[value]) {
      return uniform_at(Zone::kPushed, *first + (component * kWordBytes));
    }
    return system_value(s, s.function[value].as<ir::SystemValue>().builtin, component);
  });
}

}  // namespace kiln::intel::codegen
