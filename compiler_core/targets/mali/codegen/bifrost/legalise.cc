#include "compiler_core/targets/mali/codegen/bifrost/legalise.h"

#include <string>
#include <utility>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/bifrost/figures.h"

namespace kiln::mali::codegen {
namespace {

using bifrost::Pipe;

constexpr uint32_t kSign = 0x80000000;

void toggle(Instruction& instruction, Flag flag) { instruction.flags ^= 1U << index_of(flag); }

bool is_zero(const Input& input) { return literal_of(input.word) == 0U && !input.invert; }
Input no_shift() { return {literal(0), Swizzle::kB00}; }

class Legaliser {
 public:
  Legaliser(Emitter& emitter, const Instruction& instruction, Inputs inputs)
      : emitter_(emitter), instruction_(instruction), inputs_(std::move(inputs)) {}

  Operand emit(const Extras& extras) {
    // These need a second instruction after the first.
    const Opcode opcode = instruction_.opcode;
    if (opcode == Opcode::kMkvec8 && instruction_.type == Type::kV2I8) return pack_bytes();
    if ((opcode == Opcode::kFmin || opcode == Opcode::kFmax) && instruction_.type == Type::kV2F16 &&
        instruction_.get<Clamp>() != Clamp::kNone) {
      return bound_and_clamp();
    }

    if (instruction_.has(Flag::kArithmetic)) separate_signed_shift();
    rewrite();
    if (!fills_tuple(instruction_)) fit();
    return emitter_.emit_as_given(instruction_, std::move(inputs_), extras);
  }

 private:
  Operand pack_bytes() {
    const Input none(literal(0), Swizzle::kB0);
    const Operand low = emitter_.compute(Instruction(Opcode::kMkvec8, Type::kV4I8),
                                         {inputs_[0], inputs_[1], none, none});
    if (is_zero(inputs_[2])) return low;
    return emitter_.compute(Instruction(Opcode::kMkvec16, Type::kV2I16),
                            {Input(low, Swizzle::kH0), Input(inputs_[2].word, Swizzle::kH0)});
  }

  Operand bound_and_clamp() {
    const auto clamp = instruction_.get<Clamp>();
    return unchanged(emitter_.compute(instruction_.with(Clamp::kNone), inputs_), Type::kV2F16,
                     clamp);
  }

  // A float, through an instruction that does nothing but apply modifiers.
  Operand unchanged(const Input& input, Type type, Clamp clamp = Clamp::kNone) {
    return emitter_.compute(Instruction(Opcode::kFadd, type).with(clamp),
                            {input, Input(literal(0)).negated()});
  }

  void separate_signed_shift() {
    if (instruction_.opcode == Opcode::kRshiftOr && is_zero(inputs_[2]) &&
        !instruction_.has(Flag::kInvertResult)) {
      return inputs_.pop_back();
    }
    inputs_[0] =
        emitter_.compute(Instruction(Opcode::kRshiftOr, Type::kI32).with(Flag::kArithmetic),
                         {inputs_[0], inputs_[1], literal(0)});
    inputs_[1] = no_shift();
    toggle(instruction_, Flag::kArithmetic);
  }

  void put_in_register(Input& input) { input.word = emitter_.gather(std::array{input.word}); }

  void rewrite() {
    instruction_.with(MemoryAccess::kNone);
    switch (instruction_.opcode) {
      case Opcode::kIaddImm:
        inputs_.emplace_back(literal(instruction_.immediate));
        instruction_ = Instruction(Opcode::kIadd, Type::kU32);
        break;
      case Opcode::kFma:
      case Opcode::kFmaRscale:
        inputs_[1].neg = inputs_[1].neg != std::exchange(inputs_[0].neg, false);
        if (instruction_.type == Type::kF32 && literal_of(inputs_[2].word) == kSign) {
          inputs_[2] = inputs_[2].negated();
          inputs_[2].word = literal(0);
        }
        break;
      case Opcode::kIcmpOr:
      case Opcode::kFcmpOr:
        if (!is_zero(inputs_[2])) internal_error("Bifrost's comparisons combine with nothing");
        inputs_.pop_back();
        break;
      case Opcode::kCsel:
        if (instruction_.get<Condition>() != Condition::kNe) break;
        instruction_.with(Condition::kEq);
        std::swap(inputs_[2], inputs_[3]);
        break;
      case Opcode::kLshiftXor:
      case Opcode::kRshiftXor:
        if (std::exchange(inputs_[2].invert, false)) toggle(instruction_, Flag::kInvertResult);
        break;
      case Opcode::kLoad:
        if (instruction_.has(Flag::kUnsigned) && access_bytes(instruction_.type) > 2)
          toggle(instruction_, Flag::kUnsigned);
        break;
      // The format of these three's registers is in a descriptor.
      case Opcode::kBlend:
        inputs_[0].word.size = 1;
        inputs_.emplace_back(settled(
            Source::special(std::bit_cast<Source>(inputs_[0].word.bits).special_value(), 1)));
        instruction_.with(VectorSize::k1);
        [[fallthrough]];
      case Opcode::kLdCvt:
      case Opcode::kLdTile: instruction_.with(RegisterFormat::kAuto); break;
      // A branch's target is a constant, as a TEXC's operation is, and leaves no room for uniforms.
      case Opcode::kBranchz: put_in_register(inputs_[0]); break;
      case Opcode::kTexc:
        put_in_register(inputs_[0]);
        if (!is(inputs_[1].word, FastKind::kLiteral)) put_in_register(inputs_[1]);
        break;
      default: break;
    }
  }

  Instruction with_sources(const Inputs& inputs) const {
    Instruction instruction = instruction_;
    for (size_t i = 0; i < inputs.size(); ++i)
      instruction.sources[i] = inputs[i].at(Source::reg(0));
    return instruction;
  }

  // Takes the instruction as it is, or commuted, if either can be encoded.
  bool settle() {
    Instruction instruction = with_sources(inputs_);
    bool is_on_fma = static_cast<bool>(encode(instruction, Pipe::kFma));
    if (!is_on_fma && !encode(instruction, Pipe::kAdd)) {
      const std::optional<Instruction> other = bifrost::commuted(instruction);
      if (!other || !bifrost::is_encodable(*other)) return false;
      std::swap(inputs_[0], inputs_[1]);
      for (const size_t i : {0, 1}) inputs_[i].neg = other->sources[i].neg;
      instruction_ = *other;
      is_on_fma = static_cast<bool>(encode(*other, Pipe::kFma));
    }
    for (Input& input : inputs_) {
      if (is_on_fma && literal_of(input.word) == 0U) input.word = settled(Source::zero());
    }
    return true;
  }

  // The swizzle of a source that has had its own applied. Some sources always name a lane.
  Swizzle bare_swizzle(size_t source) const {
    const Swizzle swizzle = inputs_[source].swizzle;
    if (instruction_.opcode == Opcode::kMkvec8)
      return swizzle == Swizzle::kB2 ? swizzle : Swizzle::kB0;
    return swizzle == Swizzle::kB00 ? swizzle : Swizzle::kNone;
  }

  bool is_bare(size_t source) const {
    const Input& input = inputs_[source];
    return input.swizzle == bare_swizzle(source) && !input.abs && !input.neg;
  }

  Operand applied(const Input& input) {
    const Type type = instruction_.type;
    if (type != Type::kF32 && type != Type::kV2F16 && type != Type::kNone) {
      return emitter_.compute(
          Instruction(input.swizzle >= Swizzle::kB0 ? Opcode::kU8ToU32 : Opcode::kU16ToU32),
          {input});
    }
    const bool has_halves = type == Type::kV2F16;
    if (const auto bits = literal_of(input.word); bits && input.swizzle == Swizzle::kNone)
      return literal(*bits ^ (has_halves ? kSign | kSign >> 16U : kSign));
    return unchanged(input, has_halves ? type : Type::kF32);
  }

  // Has other instructions apply modifiers, until this one can do the rest. One that is enough by
  // itself goes first.
  void fit() {
    while (!settle()) {
      std::optional<size_t> chosen;
      for (size_t i = 0; i < inputs_.size(); ++i) {
        if (is_bare(i)) continue;
        Inputs others = inputs_;
        others[i] = {others[i].word, bare_swizzle(i)};
        const bool is_enough = bifrost::is_encodable(with_sources(others));
        if (is_enough || !chosen) chosen = i;
        if (is_enough) break;
      }
      if (!chosen)
        internal_error("Bifrost lacks opcode " + std::to_string(index_of(instruction_.opcode)) +
                       " as it was selected");
      inputs_[*chosen] = {applied(inputs_[*chosen]), bare_swizzle(*chosen)};
    }
  }

  Emitter& emitter_;
  Instruction instruction_;
  Inputs inputs_;
};

}  // namespace

Operand emit_for_bifrost(Emitter& emitter, const Instruction& instruction, Inputs inputs,
                         const Extras& extras) {
  return Legaliser(emitter, instruction, std::move(inputs)).emit(extras);
}

bool fills_tuple(const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::kCubeface1:
    case Opcode::kSegAdd:
    case Opcode::kLeaBuf:
    case Opcode::kLeaTex:
    case Opcode::kAtom1Return: return true;
    case Opcode::kAtomReturn: return instruction.get<Atomic>() != Atomic::kExchange;
    default: return false;
  }
}

Unit unit_on_bifrost(const Instruction& instruction) {
  const auto encodings = bifrost::encodings_of(instruction.opcode, instruction.type);
  return encodings.empty() ? Unit::kLoadStore : bifrost::unit_of(encodings.front()->message);
}

}  // namespace kiln::mali::codegen
