// How a program ends. A vertex's outputs are stores to the hardware's buffers. A fragment's go
// through the alpha test, the depth and stencil test, and blending.

#include <absl/strings/str_cat.h>

#include <array>

#include "compiler_core/exec/format.h"
#include "compiler_core/passes/io_slots.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/codegen/selection.h"

namespace kiln::mali::codegen {
namespace {

using exec::Builtin;

exec::Slot slot_of(const Selection& s, Value store) {
  return passes::variable_at(s.shader, s.function[store].as<ir::IoAccess>()).slot;
}

[[noreturn]] void refuse_output(Builtin builtin) {
  refuse_unsupported(absl::StrCat("the output ", std::string(name_of(builtin)), ", on Mali"));
}

// A word for each component.
Words widened(Selection& s, Value value) {
  const ir::Type type = s.function.type(value);
  if (type.bits() != 16) return s.packed(value);
  Words words;
  for (const Piece& half : s.pieces(value)) {
    words.push_back(ir::is_float(type.scalar()) ? s.widen_half(half) : s.zero_extend(half, 16));
  }
  return words;
}

class VertexOutputs {
 public:
  explicit VertexOutputs(Selection& selection) : s_(selection) {}

  void write(exec::Slot slot, Value data) {
    switch (slot.builtin) {
      case Builtin::kPosition:
        return store(record(0), 0, MemoryAccess::kInternalStream, s_.packed(data), 16);
      case Builtin::kPointSize: return store_extra(kPointSizeOffset, data, 2);
      case Builtin::kLayer: return store_extra(kLayerOffset, data, 1);
      case Builtin::kNone: {
        const Words words = widened(s_, data);
        return store(record(0), varying_offset(slot), MemoryAccess::kExternalStream, words,
                     4 * words.size());
      }
      default: refuse_output(slot.builtin);
    }
  }

 private:
  Operand record(uint32_t indices_on) {
    // An instruction names the last four tables as 12 to 15.
    constexpr unsigned kShortTable = kVertexOutputTable % 16;
    std::optional<Operand>& known = indices_on == 0 ? record_ : extra_record_;
    if (!known) {
      known = s_.emit(Instruction(Opcode::kLeaBufImm).with_resource(kShortTable, 0),
                      {s_.add(s_.preload(kOutputIndexRegister), indices_on)}, {.result_words = 2});
    }
    return *known;
  }

  void store_extra(uint32_t offset, Value data, unsigned bytes) {
    store(record(kExtraPositionIndex), offset, MemoryAccess::kInternalStream, s_.packed(data),
          bytes);
  }

  void store(const Operand& address, uint32_t offset, MemoryAccess hint, const Words& words,
             unsigned bytes) {
    const auto type = access_type(bytes);
    if (!type) internal_error("a vertex output is wider than a slot");
    s_.emit(
        Instruction(Opcode::kStore, *type).with(hint).with_immediate(static_cast<int32_t>(offset)),
        {address}, {.effect = Effect::kOutputs, .staging = s_.gather(words)});
  }

  Selection& s_;
  std::optional<Operand> record_;
  std::optional<Operand> extra_record_;
};

// Bifrost converts each output to the format that the driver has given it.
void write_vertex_output_converted(Selection& s, exec::Slot slot, Value data) {
  constexpr uint32_t kShortEntries = 16;
  const Words words = widened(s, data);
  const auto store = [&](const Address& address, const Operand& conversion) {
    s.access(Instruction(Opcode::kStCvt).with(vector_size(words.size())), address,
             {.effect = Effect::kOutputs, .staging = s.gather(words)}, conversion);
  };
  if (s.kind == ProgramKind::kPosition) {
    return store({.base = s.preload(bifrost::kPositionAddressRegister),
                  .high = s.preload(bifrost::kPositionAddressRegister + 1)},
                 literal(bifrost::kPositionConversion));
  }
  uint32_t entry = slot.index;
  if (slot.builtin == Builtin::kPosition) entry = bifrost::kPositionVarying;
  if (slot.builtin == Builtin::kPointSize) entry = bifrost::kPointSizeVarying;
  if (slot.builtin != Builtin::kNone && entry == slot.index) refuse_output(slot.builtin);

  Instruction locate(Opcode::kLeaAttr);
  Inputs inputs = {s.vertex(), s.instance()};
  if (entry < kShortEntries) {
    locate = Instruction(Opcode::kLeaAttrImm).with_immediate(static_cast<int32_t>(entry));
  } else {
    inputs.emplace_back(literal(entry));
  }
  const Operand found = s.emit(locate, inputs, {.result_words = 3});
  store(s.address_in(found), found.part(2));
}

class FragmentOutputs {
 public:
  explicit FragmentOutputs(Selection& selection) : s_(selection) {}

  void note(exec::Slot slot, Value data) {
    switch (slot.builtin) {
      case Builtin::kSampleMask: mask_ = data; break;
      case Builtin::kFragDepth: depth_ = data; break;
      case Builtin::kFragStencil: stencil_ = data; break;
      case Builtin::kSecondColor: second_colour_ = data; break;
      case Builtin::kNone:
        if (slot.index >= kMaxColourTargets) {
          refuse_over_limit(absl::StrCat("Mali has ", kMaxColourTargets, " colour attachments"));
        }
        colours_[slot.index] = data;
        break;
      default: refuse_output(slot.builtin);
    }
  }

  void write() {
    s_.behaviour.writes_coverage = mask_.has_value();
    s_.behaviour.writes_depth = depth_.has_value();
    s_.behaviour.writes_stencil = stencil_.has_value();
    if (mask_) {
      coverage_ = s_.compute(Instruction(Opcode::kLshiftAnd, Type::kI32),
                             {coverage_, Input(literal(0), Swizzle::kB00), s_.word(*mask_)});
    }
    update_coverage(Instruction(Opcode::kAtest),
                    {coverage(), alpha(), settled(Source::special(Special::kAtestDatum))});
    if (depth_ || stencil_) write_depth_and_stencil();
    for (unsigned target = 0; target < colours_.size(); ++target) {
      if (const auto colour = colours_[target]) blend(target, *colour);
    }
  }

 private:
  // The hardware looks for it in one register.
  Operand coverage() const { return coverage_.fixed(kCoverageRegister); }
  void update_coverage(const Instruction& instruction, const Inputs& inputs) {
    coverage_ = s_.emit(
        instruction, inputs,
        {.result_words = 1, .effect = Effect::kOutputs, .result_register = kCoverageRegister});
  }

  Input alpha() const {
    const auto colour = colours_[0];
    if (!colour) return real(1);
    const ir::Type type = s_.function.type(*colour);
    if (type.components() < 4 || !ir::is_float(type.scalar())) return real(1);
    const Piece last = s_.piece(*colour, 3);
    return {last.word, type.bits() == 16 ? half_lane(last.byte) : Swizzle::kNone};
  }

  void write_depth_and_stencil() {
    Instruction emit(Opcode::kZsEmit);
    if (depth_) emit.with(Flag::kDepth);
    if (stencil_) emit.with(Flag::kStencil);
    update_coverage(emit, {depth_ ? s_.word(*depth_) : literal(0),
                           stencil_ ? s_.word(*stencil_) : literal(0), coverage()});
  }

  // Four components; those that the shader lacks are zero, or one for alpha.
  Operand whole_colour(Value colour) {
    const ir::Type type = s_.function.type(colour);
    uint32_t one = 1;
    if (ir::is_float(type.scalar())) one = type.bits() == 16 ? 0x3c00 : real(1).bits;
    std::array<Piece, 4> pieces = {literal(0), literal(0), literal(0), literal(one)};
    std::ranges::copy(s_.pieces(colour), pieces.begin());
    const size_t per_word = 32 / type.bits();
    Words words;
    for (size_t i = 0; i < pieces.size(); i += per_word) {
      words.push_back(s_.pack(std::span(pieces).subspan(i, per_word), type.bits()));
    }
    return s_.gather(words);
  }

  RegisterFormat format_of(unsigned target, ir::Type type) const {
    const bool is_float = ir::is_float(type.scalar());
    if (type.bits() == 32) return is_float ? RegisterFormat::kF32 : RegisterFormat::kAuto;
    if (is_float) return RegisterFormat::kF16;
    const exec::Format format = s_.machine.attachments.format_at(target);
    if (format == exec::Format{})
      refuse_unsupported("a 16-bit integer colour whose format is not in colour_formats, on Mali");
    const bool is_signed = exec::format_info(format).encoding == exec::Encoding::kSint;
    return is_signed ? RegisterFormat::kS16 : RegisterFormat::kU16;
  }

  void blend(unsigned target, Value colour) {
    Extras extras{.effect = Effect::kOutputs,
                  .staging = whole_colour(colour).fixed(kColourRegister),
                  .clobbers = blend_shader_registers_};
    const uint32_t bits = s_.function.type(colour).bits();
    if (bits == 16) s_.behaviour.half_colours |= 1U << target;
    if (target == 0 && second_colour_) {
      if (s_.function.type(*second_colour_).bits() != bits)
        refuse_unsupported("two blend sources of different widths, on Mali");
      extras.implied = whole_colour(*second_colour_).fixed(kSecondColourRegister);
    }
    s_.emit(Instruction(Opcode::kBlend)
                .with(VectorSize::k4)
                .with(format_of(target, s_.function.type(colour))),
            {settled_pair(Source::special(blend_descriptor(target))), coverage()}, extras);
  }

  Selection& s_;
  std::optional<Value> mask_;
  std::optional<Value> depth_;
  std::optional<Value> stencil_;
  std::optional<Value> second_colour_;
  std::array<std::optional<Value>, kMaxColourTargets> colours_;
  Operand coverage_ = s_.preload(kCoverageRegister);
  backend::ClobberId blend_shader_registers_ =
      s_.builder().clobber_set({{0, kBlendShaderRegisters}, {kBlendLinkRegister, 1}});
};

}  // namespace

void select_outputs(Selection& s, std::span<const Value> stores) {
  if (s.shader.launch.stage == Stage::kFragment) {
    FragmentOutputs outputs(s);
    for (const Value store : stores) outputs.note(slot_of(s, store), s.operand(store, 2));
    return outputs.write();
  }
  VertexOutputs outputs(s);
  for (const Value store : stores) {
    if (s.is_bifrost()) {
      write_vertex_output_converted(s, slot_of(s, store), s.operand(store, 2));
    } else {
      outputs.write(slot_of(s, store), s.operand(store, 2));
    }
  }
}

}  // namespace kiln::mali::codegen
