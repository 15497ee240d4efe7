// The start and end of a thread: surveys the shader, settles its payload, and ends it.

#include <absl/strings/str_cat.h>

#include <bit>

#include "compiler_core/passes/value_facts.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/codegen/messages.h"

namespace kiln::intel::codegen {
namespace {

struct Survey {
  std::vector<Value> loads;
  // Of inputs, outputs and system values.
  std::vector<Value> reads;
  std::vector<Value> stores;
  bool keeps_subnormals = false;
};

// Only 32-bit arithmetic that is not exact may flush them. A test for a NaN cannot tell.
bool needs_subnormals(const Selection& s, Value value) {
  const ir::Signature signature = info_of(s.op(value)).signature;
  if (signature == ir::Signature::kCompareFloats) {
    if (s.operand(value, 0) == s.operand(value, 1)) return false;
  } else if (signature != ir::Signature::kFloats && signature != ir::Signature::kFloatToFloat) {
    return false;
  }
  const ir::Scalar read = s.function.type(s.operand(value, 0)).scalar();
  const bool converts_half = signature == ir::Signature::kFloatToFloat && read == ir::Scalar::kF16;
  return !converts_half && (s.is_exact(value) || read != ir::Scalar::kF32);
}

void survey_operation(Selection& s, Value value, Survey& survey) {
  Behaviour& behaviour = s.selected().behaviour;
  const ir::Instr& instr = s.function[value];
  switch (instr.op) {
    case ir::Op::kLoad:
      s.thread.needs_fences |=
          instr.as<ir::MemoryAccess>().visibility == ir::Visibility::kCoherent &&
          is_shared_with_all(instr.as<ir::MemoryAccess>().space);
      return survey.loads.push_back(value);
    case ir::Op::kStore:
    case ir::Op::kAtomic:
      behaviour.writes_memory |= is_shared_with_all(instr.as<ir::MemoryAccess>().space);
      return;
    case ir::Op::kImage:
      behaviour.writes_memory |= instr.as<ir::ImageAccess>().has(ir::ImageSource::kData);
      return;
    case ir::Op::kDemote: behaviour.discards = true; return;
    case ir::Op::kLoadIo:
    case ir::Op::kInterpolateIo:
    case ir::Op::kSystemValue: return survey.reads.push_back(value);
    case ir::Op::kStoreIo: return survey.stores.push_back(value);
    default: survey.keeps_subnormals |= needs_subnormals(s, value);
  }
}

Survey survey_function(Selection& s) {
  const ir::Function& function = s.function;
  Survey survey;
  s.thread.arm_ends = ir::ValueMap<Value>(function);
  std::vector<Value> ends;
  for (const Value value : function.all()) {
    const ir::Op op = function.op(value);
    if (has(op, ir::kOpens)) {
      ends.push_back(function[value].as<ir::Extent>().middle);
    } else if (op == ir::Op::kElse) {
      ends.back() = function.end_of(function.target(value));
    } else if (op == ir::Op::kEnd) {
      ends.pop_back();
    } else if (passes::is_return(function, value)) {
      s.thread.first_return = std::min(s.thread.first_return, value);
    } else if (!has(op, ir::kStructural) && !ends.empty()) {
      s.thread.arm_ends[value] = ends.back();
      survey_operation(s, value, survey);
    }
  }
  s.thread.needs_fences |= s.selected().behaviour.writes_memory;
  for (const Value load : survey.loads) survey_load(s, load);
  return survey;
}

void place_zones(Frame& frame, const PayloadLayout& layout, unsigned width) {
  frame.payload_registers = layout.end;
  frame.areas.resize(index_of(Zone::kCount));
  const auto place = [&](Zone zone, unsigned bank, uint32_t reg) {
    frame.areas[index_of(zone)].first_byte[bank] = reg * kRegisterBytes;
  };
  for (const unsigned bank : {0U, 1U}) {
    place(Zone::kPushed, bank, layout.pushed);
    place(Zone::kInputs, bank, layout.inputs);
    place(Zone::kOutputHandles, bank, layout.output_handles);
    place(Zone::kVertexHandles, bank, layout.vertex_handles);
    place(Zone::kTessCoord, bank, layout.tess_coord);
    place(Zone::kPrimitiveId, bank, layout.primitive_id);
    const PixelRegisters& pixels = layout.pixels[bank];
    place(Zone::kSubspans, bank, pixels.subspans);
    place(Zone::kDepth, bank, pixels.depth);
    place(Zone::kW, bank, pixels.w);
    place(Zone::kCoverage, bank, pixels.coverage);
    for (unsigned axis = 0; axis < layout.local_ids.size(); ++axis) {
      place(Zone::kLocalIds + axis, bank, layout.local_ids[axis] + bank);
    }
    for (unsigned mode = 0; mode < kBarycentricModes; ++mode) {
      const uint32_t pair = pixels.barycentrics[mode];
      place(Zone::kBarycentrics + (2 * mode), bank, pair);
      place(Zone::kBarycentrics + (2 * mode + 1), bank, pair + (width < kBankLanes ? 1 : 2));
    }
  }
}

// As values, their registers are free again once they have been read.
void preload_inputs(Selection& s, const PayloadLayout& layout) {
  if (layout.inputs == 0) return;
  if (const uint32_t count = layout.end - layout.inputs; count > kMaxInputRegisters) {
    refuse_over_limit(absl::StrCat("the shader reads ", count, " words of input, and the limit is ",
                                   kMaxInputRegisters));
  }
  for (uint32_t reg = layout.inputs; reg < std::min(layout.end, kRegisterCount); ++reg) {
    s.thread.inputs.push_back(s.builder().preload(reg));
  }
  s.thread.inputs.resize(layout.end - layout.inputs, literal(0));
}

// Each lane's variables are in one piece, so that a vector takes one message.
Term own_scratch(Selection& s) {
  constexpr uint32_t kPointerMask = ~1023U;
  const uint32_t bytes = (s.shader.launch.scratch_bytes + 15) / 16 * 16;
  const Term lane = s.field(payload_op(s, PayloadOp::kLane), s.is_vec4() ? 2 : 0, ~0U);
  return s.add(s.multiply(part_of(lane, Type::kUW), literal(bytes)),
               s.field(uniform_at(Zone::kHeader, kScratchBaseWord * kWordBytes), 0, kPointerMask));
}

void end_compute_thread(Selection& s) {
  // As Intel's compiler does: the thread's writes must land before the launch is seen to end.
  if (s.shader.launch.stage == Stage::kKernel && s.generation() == Generation::kGen12 &&
      s.selected().behaviour.writes_memory) {
    emit_fence(s, 0);
  }
  send(s,
       {.message = EndThread{.keep_urb_handle = s.generation() == Generation::kGen7},
        .ends_thread = true},
       {}, kNoResponse, kInPlace);
}

}  // namespace

Term payload_op(Selection& s, PayloadOp op, backend::Operands operands, Type type) {
  if (op != PayloadOp::kIndexed && op != PayloadOp::kRoom) s.selected().need_staging(1);
  const Term result = s.builder().new_value();
  s.emit(Op::kPayloadOp, index_of(op), {as(type, result)}, operands);
  return result;
}

Term header_field(Selection& s, PayloadField field) {
  const Term word = uniform_at(Zone::kHeader, field.word * kWordBytes);
  if (field.bits == 32) return word;
  if (field.shift == 16) return s.field(part_of(word, Type::kUW, 2), 0, (1U << field.bits) - 1);
  return s.field(word, field.shift, (1U << field.bits) - 1);
}

Term pushed_word(const Selection& s, WordSource source, size_t subject, uint32_t offset) {
  return uniform_at(Zone::kPushed,
                    s.pushed.byte_of({source, static_cast<uint32_t>(subject), offset}));
}

void begin_thread(Selection& s) {
  const exec::Launch& launch = s.shader.launch;
  Selected& selected = s.selected();
  const Survey survey = survey_function(s);
  selected.behaviour.runs_per_sample = s.shader.lowered.per_sample;
  selected.behaviour.sees_subgroups = s.shader.lowered.subgroup_size != 0;
  selected.payload.pushed_registers = s.pushed.registers;
  ask_for_inputs(s, survey.reads);
  if (launch.stage != Stage::kFragment && !runs_as_grid(launch.stage)) {
    selected.most_width = kWidths.front();
    size_outputs(s, survey.stores);
  }
  for (const unsigned width : kWidths) {
    place_zones(selected.frames[width_index(width)],
                lay_out_payload(launch, selected.lanes_at(width), selected.payload), width);
  }

  if (launch.stage == Stage::kVertex || launch.stage == Stage::kGeometry) {
    preload_inputs(s,
                   lay_out_payload(launch, selected.lanes_at(kWidths.front()), selected.payload));
  }
  if (s.generation() == Generation::kGen7) {
    if (launch.shared_bytes != 0)
      s.emit(Op::kPayloadOp, index_of(PayloadOp::kFindSharedMemory), {}, {}, kInPlace);
  } else if (launch.stage == Stage::kKernel || survey.keeps_subnormals) {
    s.emit(Op::kPayloadOp, index_of(PayloadOp::kKeepSubnormals), {}, {}, kInPlace);
  }
  for (unsigned mode = 0; mode < kBarycentricModes; ++mode) {
    // They arrive as pln reads them, which Gen12 lacks.
    if (s.generation() != Generation::kGen12) break;
    if ((selected.payload.barycentrics >> mode & 1U) == 0) continue;
    selected.need_staging(1);
    s.emit(Op::kPayloadOp, index_of(PayloadOp::kSortBarycentrics), {},
           {lanes_at(Zone::kBarycentrics + (2 * mode))}, kInPlace);
  }
  if (launch.scratch_bytes != 0) s.thread.scratch = own_scratch(s);
}

void end_thread(Selection& s) {
  if (s.is_vec4()) return write_vec4_vertices(s);
  switch (s.shader.launch.stage) {
    case Stage::kVertex:
    case Stage::kTessEvaluation: return write_last_vertex(s);
    case Stage::kTessControl: return end_patch(s);
    case Stage::kGeometry: return end_primitives(s);
    case Stage::kFragment: return write_render_targets(s);
    default: return end_compute_thread(s);
  }
}

}  // namespace kiln::intel::codegen
