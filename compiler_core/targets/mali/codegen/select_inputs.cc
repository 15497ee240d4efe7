// What an invocation is given: attributes, varyings, the tile buffer, system values, and the values
// of other lanes.

#include <absl/strings/str_cat.h>

#include <array>
#include <bit>

#include "compiler_core/passes/io_slots.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/bifrost/encoding.h"
#include "compiler_core/targets/mali/codegen/selection.h"

namespace kiln::mali::codegen {
namespace {

using exec::Builtin;

// What LD_VAR_SPECIAL can interpolate.
enum class SpecialVarying : uint8_t { kPoint = 0, kInverseW = 2, kDepth = 3 };

Operand sample_id(Selection& s) { return s.field(s.preload(kSampleRegister), 16, 31); }

// Floats of 16 bits are converted by the load. Integers arrive as words, whatever their width.
bool is_converted(ir::Type type) { return type.scalar() == ir::Scalar::kF16; }

RegisterFormat format_of(ir::Type type) {
  if (is_converted(type)) return RegisterFormat::kF16;
  return ir::is_float(type.scalar()) ? RegisterFormat::kF32 : RegisterFormat::kAuto;
}

void define_loaded(Selection& s, Value value, Instruction load, const Inputs& inputs,
                   Effect effect = Effect::kNone) {
  const ir::Type type = s.function.type(value);
  const unsigned count = s.read_count(value);
  const unsigned words = is_converted(type) ? (count + 1) / 2 : count;
  const Operand loaded =
      s.emit(load.with(vector_size(count)), inputs, {.result_words = words, .effect = effect});
  if (is_converted(type)) return s.define_packed(value, loaded);
  Pieces pieces(type.components(), literal(0));
  for (unsigned i = 0; i < count; ++i) pieces[i] = loaded.part(i);
  s.define(value, pieces);
}

void load_attribute(Selection& s, Value value, uint32_t location) {
  constexpr uint32_t kShortEntries = 16;
  if (location >= kMaxAttributes) {
    refuse_over_limit(absl::StrCat("Mali has ", kMaxAttributes, " vertex attributes"));
  }
  Instruction load(Opcode::kLdAttr);
  Inputs inputs = {s.vertex(), s.instance()};
  if (location < kShortEntries) {
    load = Instruction(Opcode::kLdAttrImm).with_resource(kDriverTable, location);
  } else {
    inputs.emplace_back(literal(make_handle(kDriverTable, location)));
  }
  define_loaded(s, value, load.with(format_of(s.function.type(value))), inputs);
}

struct SamplePlace {
  SampleMode mode;
  Operand where;
};

// A load at the centre does not look at its source.
Operand centre(Selection& s) { return s.is_bifrost() ? literal(0) : s.preload(kSampleRegister); }

SamplePlace declared_place(Selection& s, const ir::Variable& variable) {
  constexpr std::array kModes = {SampleMode::kCentre, SampleMode::kCentroid, SampleMode::kSample};
  s.behaviour.runs_per_sample |= variable.sample_point == exec::SamplePoint::kSample;
  const SampleMode mode = kModes[index_of(variable.sample_point)];
  return {mode, mode == SampleMode::kCentre ? centre(s) : s.preload(kSampleRegister)};
}

SamplePlace chosen_place(Selection& s, Value value) {
  const ir::InterpolationPoint point = s.function[value].as<ir::IoAccess>().point;
  const Value where = s.operand(value, 2);
  if (point == ir::InterpolationPoint::kCentroid) {
    return {SampleMode::kCentroid, s.preload(kSampleRegister)};
  }
  if (point == ir::InterpolationPoint::kSample) {
    return {SampleMode::kSample, s.pack(std::array<Piece, 2>{literal(0), s.piece(where)}, 16)};
  }
  // Signed 8.8 fixed point, from the pixel's corner. The large term leaves that in the low half.
  const auto fixed_point = [&](size_t axis) {
    return s.compute(Instruction(Opcode::kFma, Type::kF32),
                     {s.piece(where, axis).word, real(256), real(0x1.8p23F + 128)});
  };
  return {SampleMode::kExplicit, s.pack(std::array<Piece, 2>{fixed_point(0), fixed_point(1)}, 16)};
}

struct VaryingLoad {
  Instruction instruction;
  Inputs inputs;
};

// On Valhall.
VaryingLoad by_offset(exec::Slot slot, ir::Type type, const SamplePlace& place, bool is_flat) {
  Instruction load(Opcode::kLdVarBufImm, is_converted(type) && !is_flat ? Type::kF16 : Type::kF32);
  load.with(is_flat ? SourceFormat::kFlat32 : SourceFormat::kF32);
  load.with(is_flat ? SampleMode::kCentre : place.mode);
  const uint32_t offset = varying_offset(slot);
  if (!form_of(load).takes_immediate(offset)) {
    refuse_over_limit(
        absl::StrCat("a fragment input is at location ", slot.index, ", and Mali's last is 15"));
  }
  return {load.with_immediate(static_cast<int32_t>(offset)), {place.where}};
}

// On Bifrost.
VaryingLoad by_index(exec::Slot slot, ir::Type type, const SamplePlace& place, bool is_flat) {
  VaryingLoad load{Instruction(Opcode::kLdVar).with(format_of(type)).with(place.mode),
                   {place.where}};
  if (is_flat) load = {Instruction(Opcode::kLdVarFlat).with(RegisterFormat::kU32)};
  if (slot.index < bifrost::kShortVaryings) {
    load.instruction.opcode = is_flat ? Opcode::kLdVarFlatImm : Opcode::kLdVarImm;
    load.instruction.immediate = slot.index;
  } else {
    load.inputs.emplace_back(literal(slot.index));
  }
  return load;
}

void load_varying(Selection& s, Value value, const ir::Variable& variable) {
  const ir::Type type = s.function.type(value);
  // A flat load converts nothing, so a 16-bit float is narrowed afterwards.
  const bool is_flat =
      variable.interpolation == exec::Interpolation::kFlat || !ir::is_float(type.scalar());
  const SamplePlace place = s.op(value) == Op::kInterpolateIo && !is_flat
                                ? chosen_place(s, value)
                                : declared_place(s, variable);
  auto [load, inputs] =
      (s.is_bifrost() ? by_index : by_offset)(variable.slot, type, place, is_flat);
  if (!is_flat || !is_converted(type)) return define_loaded(s, value, load, inputs);

  const unsigned count = s.read_count(value);
  const Operand wide = s.emit(load.with(vector_size(count)), inputs, {.result_words = count});
  Words words;
  for (unsigned i = 0; i < count; i += 2) {
    words.push_back(s.compute(Instruction(Opcode::kV2F32ToV2F16),
                              {wide.part(i), wide.part(std::min(i + 1, count - 1))}));
  }
  s.define_packed(value, words);
}

// The first input has a byte each for the sample, the attachment, x, and y, which is all ones for
// the fragment's own pixel.
void load_tile(Selection& s, Value value, uint32_t attachment) {
  // Bifrost takes the registers' format from the driver's conversion, which is for 32 bits.
  if (s.is_bifrost() && is_converted(s.function.type(value))) refuse_operation(s, value);
  s.behaviour.reads_tile = true;
  s.behaviour.runs_per_sample |= s.machine.samples > 1;
  const Operand sample = s.machine.samples > 1 ? sample_id(s) : literal(0);
  define_loaded(s, value, Instruction(Opcode::kLdTile).with(format_of(s.function.type(value))),
                {s.add(sample, 0xff000000 | attachment << 8U), s.preload(kCoverageRegister),
                 s.driver_word(DriverValue::kTileConversion, attachment)},
                Effect::kSeesLanes);
}

Operand load_special(Selection& s, SpecialVarying varying, unsigned components) {
  const auto load = Instruction(Opcode::kLdVarSpecial)
                        .with(RegisterFormat::kF32)
                        .with(vector_size(components))
                        .with(UpdateMode::kClobber)
                        .with_immediate(static_cast<int32_t>(varying));
  return s.emit(load, {centre(s)}, {.result_words = components});
}

Pieces fragment_position(Selection& s) {
  const auto along = [&](Swizzle half) {
    const Operand corner =
        s.compute(Instruction(Opcode::kU16ToF32), {Input(s.preload(kPixelRegister), half)});
    if (s.shader.launch.pixel_center_integer) return corner;
    return s.compute(Instruction(Opcode::kFadd, Type::kF32), {corner, real(0.5F)});
  };
  return {along(Swizzle::kH0), along(Swizzle::kH1), load_special(s, SpecialVarying::kDepth, 1),
          load_special(s, SpecialVarying::kInverseW, 1)};
}

Pieces builtin_pieces(Selection& s, Builtin builtin) {
  const auto three_from = [&](uint32_t reg) {
    return Pieces{s.preload(reg), s.preload(reg + 1), s.preload(reg + 2)};
  };
  const auto half = [&](uint32_t reg, unsigned byte) {
    return s.zero_extend({s.preload(reg), byte}, 16);
  };
  switch (builtin) {
    case Builtin::kLane: return {settled(Source::special(Special::kLaneId))};
    case Builtin::kLocalId:
      return {half(kLocalIdXyRegister, 0), half(kLocalIdXyRegister, 2), half(kLocalIdZRegister, 0)};
    case Builtin::kWorkgroupId: return three_from(kWorkgroupIdRegister);
    case Builtin::kGlobalId: return three_from(kGlobalIdRegister);
    case Builtin::kVertexIndex:
      if (!s.is_bifrost()) return {s.vertex()};
      return {s.add(s.vertex(), s.driver_word(DriverValue::kFirstVertex, 0))};
    case Builtin::kInstanceId: return {s.instance()};
    case Builtin::kDrawIndex: return {s.preload(kDrawIndexRegister)};
    case Builtin::kFragCoord: return fragment_position(s);
    case Builtin::kFrontFacing:
      return {s.compute(Instruction(Opcode::kIcmpOr, Type::kU32).with(ResultType::kAllOnes),
                        {s.preload(kBackFacingRegister), literal(0), literal(0)})};
    case Builtin::kPointCoord: {
      const Operand point = load_special(s, SpecialVarying::kPoint, 2);
      return {point.part(0), point.part(1)};
    }
    case Builtin::kSampleId: s.behaviour.runs_per_sample = true; return {sample_id(s)};
    case Builtin::kSampleMask: return {half(kSampleRegister, 0)};
    case Builtin::kPrimitiveId: return {s.preload(kPrimitiveIdRegister)};
    case Builtin::kLayer: return {s.zero_extend(s.preload(kLayerRegister), 8)};
    default:
      refuse_unsupported(absl::StrCat("the built-in ", std::string(name_of(builtin)), ", on Mali"));
  }
}

SubgroupSize size_of_group(unsigned lanes) {
  return static_cast<SubgroupSize>(std::countr_zero(lanes) - 1);
}

// The size of the group of lanes whose first is `lane`, as in lane & ~3.
std::optional<unsigned> group_started_by(const Selection& s, Value lane) {
  if (s.op(lane) != Op::kIand || !s.is_builtin(s.operand(lane, 0), Builtin::kLane))
    return std::nullopt;
  const auto mask = s.function.constant(s.operand(lane, 1));
  const unsigned size = (~mask.value_or(~0U) % s.machine.lanes()) + 1;
  return size > 1 && std::has_single_bit(size) ? std::optional(size) : std::nullopt;
}

// CLPER can work out a partner, or a place in the lane's own group, from the lane's number.
Operand shuffle(Selection& s, const Operand& data, Value lane) {
  const bool has_constant =
      ir::is_alu(s.op(lane)) && s.function.is_constant(s.function.operands(lane).back());
  const uint32_t constant = has_constant ? s.piece(s.function.operands(lane).back()).word.bits : 0;
  const bool has_place = has_constant && s.op(lane) == Op::kIor;
  const uint32_t place = has_place ? constant : 0;
  const auto group = group_started_by(s, has_place ? s.operand(lane, 0) : lane);

  auto permute = Instruction(Opcode::kClper, Type::kI32).with(size_of_group(s.machine.lanes()));
  Operand which = s.word(lane);
  if (has_constant && s.op(lane) == Op::kIxor && s.is_builtin(s.operand(lane, 0), Builtin::kLane)) {
    permute.with(LaneOperation::kXor);
    which = literal(constant);
  } else if (group && place < *group) {
    permute.with(size_of_group(*group));
    which = literal(place);
  }
  // It reads other lanes' registers, so even a uniform must be in one.
  return s.emit(permute, {s.gather(std::array{data}), Input(which, Swizzle::kB00)},
                {.result_words = 1, .effect = Effect::kSeesLanes});
}

}  // namespace

void select_input(Selection& s, Value value) {
  const ir::Variable& variable =
      passes::variable_at(s.shader, s.function[value].as<ir::IoAccess>());
  if (s.shader.launch.stage == Stage::kVertex) return load_attribute(s, value, variable.slot.index);
  switch (variable.slot.builtin) {
    case Builtin::kAttachment: return load_tile(s, value, variable.slot.index);
    case Builtin::kNone: return load_varying(s, value, variable);
    default: return s.define(value, builtin_pieces(s, variable.slot.builtin));
  }
}

void select_system_value(Selection& s, Value value) {
  s.define(value, builtin_pieces(s, s.function[value].as<ir::SystemValue>().builtin));
}

void select_across_lanes(Selection& s, Value value) {
  if (word_count(s.function.type(value)) != 1) refuse_operation(s, value);
  const Operand data = s.word(s.operand(value, 0));
  if (s.op(value) == Op::kShuffle) {
    return s.define_packed(value, shuffle(s, data, s.operand(value, 1)));
  }
  s.define_packed(value, s.emit(Instruction(Opcode::kWmask).with(size_of_group(s.machine.lanes())),
                                {data}, {.result_words = 1, .effect = Effect::kSeesLanes}));
}

}  // namespace kiln::mali::codegen
