// Decodes a program into steps, and checks what can be checked before it runs.

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#include "compiler_core/targets/intel/isa/program.h"
#include "compiler_core/targets/intel/isa/rules.h"
#include "compiler_core/targets/intel/simulator/thread.h"

namespace kiln::intel::simulator {
namespace {

// A sign, three bits of exponent and four of mantissa.
uint32_t unpack_small_float(uint32_t bits) {
  const uint32_t magnitude = bits & 0x7f;
  return (bits & 0x80) << 24 | (magnitude == 0 ? 0 : (magnitude + (124 << 4)) << 19);
}

Location locate_immediate(const Operand& operand) {
  Location location = {.file = File::kImmediate, .type = operand.type};
  if (!is_packed_vector(operand.type)) {
    location.is_scalar = true;
    std::memcpy(location.literal.data(), &operand.bits, sizeof operand.bits);
    return location;
  }
  location.type = operand.type == Type::kVF ? Type::kF : Type::kW;
  const unsigned size = size_of(location.type);
  const unsigned count = location.literal.size() / size;
  for (unsigned i = 0; i < count; ++i) {
    uint32_t element = operand.bits >> 32 / count * i & first_channels(32 / count);
    if (operand.type == Type::kVF) element = unpack_small_float(element);
    if (operand.type == Type::kV) element = (element ^ 8U) - 8;
    std::memcpy(&location.literal[size_t{i} * size], &element, size);
  }
  return location;
}

// Its first register, and how many it has.
std::pair<unsigned, unsigned> registers_of(File file) {
  switch (file) {
    case File::kGeneral:
    case File::kIndirect: return {0, kRegisterCount};
    case File::kAddress: return {kAddressRegister, 1};
    case File::kControl: return {kControlRegister, 1};
    case File::kAccumulator: return {kAccumulators, 2};
    case File::kFlag: return {kFlagRegisters, 2};
    case File::kChannelEnable: return {kChannelEnableRegister, 1};
    case File::kNotification: return {kNotificationRegister, 1};
    case File::kState: return {kStateRegister, 1};
    default: refuse_unsupported("its architecture register is not modelled");
  }
}

// `element_of` gives each channel's distance from the operand's start.
Location locate(const Operand& operand, unsigned channels, auto&& element_of) {
  if (operand.is_immediate()) return locate_immediate(operand);
  Location location = {.file = operand.file,
                       .type = operand.type,
                       .negate = operand.negate,
                       .absolute = operand.absolute};
  if (operand.is_null()) return location;
  const auto [first, count] = registers_of(operand.file);
  const bool is_direct = operand.file != File::kIndirect;
  const unsigned size = size_of(operand.type);
  location.is_scalar = is_direct;
  for (unsigned i = 0; i < channels; ++i) {
    const unsigned offset = (is_direct ? operand.byte_address() : 0) + element_of(i) * size;
    if (offset + size > count * kRegisterBytes) internal_error("an operand leaves its registers");
    location.offsets[i] = first * kRegisterBytes + offset;
    location.is_scalar &= location.offsets[i] == location.offsets[0];
  }
  return location;
}

Location locate_source(const Instruction& instruction, const Operand& operand) {
  if (is_packed_vector(operand.type)) {
    // A channel takes the element that lies where its destination does.
    Location location = locate_immediate(operand);
    const Operand& result = instruction.destination;
    const unsigned step = size_of(result.type) * result.region.horizontal;
    for (unsigned i = 0; i < kMaxChannels; ++i)
      location.offsets[i] = i * step % location.literal.size();
    return location;
  }
  const Region region = operand.region;
  return locate(operand, instruction.channels, [&](unsigned channel) {
    if (region.vertical == Region::kAddressPerRow) {
      return channel % region.width * region.horizontal;
    }
    if (!instruction.align16 && operand.swizzle == Operand::kInOrder) {
      return region.element_of(channel);
    }
    return region.element_of(channel / 4 * 4) + (operand.swizzle >> 2 * (channel % 4) & 3U);
  });
}

Location locate_destination(const Instruction& instruction, const Operand& operand) {
  return locate(operand, instruction.channels,
                [&](unsigned channel) { return channel * operand.region.horizontal; });
}

// line and pln read more than their regions say, so the rest becomes other operands.
void locate_plane(Step& step) {
  const Instruction& instruction = step.instruction;
  const Operand& plane = instruction.sources[0];
  step.sources[0] = locate(plane, kMaxChannels, [](unsigned channel) { return channel % 4; });
  if (instruction.opcode == Opcode::kLine) return;
  // Eight of u, then eight of v, and so on.
  for (const unsigned axis : {0, 1}) {
    step.sources[1 + axis] =
        locate(instruction.sources[1], instruction.channels,
               [&](unsigned channel) { return channel / 8 * 16 + axis * 8 + channel % 8; });
  }
}

void add_channels(ByteSet& set, const Location& location, unsigned first, unsigned end) {
  if (location.file == File::kNull || location.file > File::kGeneral) return;
  if (location.is_scalar) end = first + 1;
  for (unsigned i = first; i < end; ++i) set.add_bytes(location.offsets[i], size_of(location.type));
}

// The hardware runs an instruction that writes two registers as two halves.
void check_halves(const Step& step) {
  const unsigned channels = step.instruction.channels;
  const Location& destination = step.destination;
  if (destination.file != File::kGeneral ||
      destination.offsets[0] / kRegisterBytes ==
          destination.offsets[channels - 1] / kRegisterBytes) {
    return;
  }
  ByteSet written;
  ByteSet read;
  add_channels(written, destination, 0, channels / 2);
  for (const Location& source : step.sources) add_channels(read, source, channels / 2, channels);
  if (written.clash_with(read)) internal_error("its first half overwrites a source of its second");
}

Type unsigned_type(Type type) {
  return size_of(type) == 8 ? Type::kUQ : size_of(type) == 4 ? Type::kUD : Type::kUW;
}

// A float that is only copied keeps its bits.
void copy_floats_as_bits(Step& step) {
  const Instruction& instruction = step.instruction;
  const bool selects =
      instruction.opcode == Opcode::kCsel ||
      (instruction.opcode == Opcode::kSel && instruction.condition == Condition::kNone);
  if (!selects && instruction.opcode != Opcode::kMov) return;
  const Type type = step.destination.type;
  const std::span sources = std::span(step.sources).first(selects ? 2 : 1);
  const auto is_plain = [&](const Location& source) {
    return source.type == type && !source.negate && !source.absolute;
  };
  if (!is_float(type) || instruction.saturate || step.writes_flag ||
      !std::ranges::all_of(sources, is_plain)) {
    return;
  }
  step.destination.type = unsigned_type(type);
  for (Location& source : sources) source.type = unsigned_type(type);
}

// Intel's compiler never waits for these: a comparison that finds the live channels, and a
// selection that it puts before branches.
bool ignores_its_sources(const Step& step) {
  const auto is_first_source = [&](const Location& other) {
    const Location& first = step.sources[0];
    return other.file == File::kGeneral && first.file == File::kGeneral &&
           other.offsets == first.offsets && other.type == first.type && !is_float(first.type) &&
           other.negate == first.negate && other.absolute == first.absolute;
  };
  if (!is_first_source(step.sources[1])) return false;
  return step.instruction.opcode == Opcode::kCmp
             ? step.destination.file == File::kNull
             : step.instruction.opcode == Opcode::kCsel && is_first_source(step.destination);
}

void note_usage(Step& step) {
  const Instruction& instruction = step.instruction;
  if (ignores_its_sources(step)) return;
  add_channels(step.usage.writes, step.destination, 0, instruction.channels);
  step.is_indirect = step.destination.file == File::kIndirect;
  bool has_floats = is_float(step.destination.type);
  for (const Location& source : step.sources) {
    add_channels(step.usage.reads, source, 0, instruction.channels);
    step.is_indirect |= source.file == File::kIndirect;
    has_floats |= is_float(source.type);
  }
  if (has_floats) step.usage.reads.add_registers(kControlRegister, 1);
}

// Where Gen7's operands are not quite of the types that they name.
void retype_for_gen7(Step& step) {
  const Opcode opcode = step.instruction.opcode;
  if (opcode == Opcode::kF16to32) step.sources[0].type = Type::kHF;
  if (opcode == Opcode::kF32to16) step.destination.type = Type::kHF;
  // A product takes only the low word of its second factor.
  if (opcode == Opcode::kMul && is_dword_integer(step.sources[1].type))
    step.sources[1].type = Type::kUW;
}

void prepare_alu(Step& step, Generation generation) {
  const Instruction& instruction = step.instruction;
  const OpcodeInfo& opcode = info(instruction.opcode);
  step.destination = locate_destination(instruction, instruction.destination);
  for (unsigned i = 0; i < source_count(instruction); ++i) {
    step.sources[i] = locate_source(instruction, instruction.sources[i]);
    step.execution_bits =
        std::max<unsigned>(step.execution_bits, 8 * size_of(step.sources[i].type));
  }
  if (generation == Generation::kGen7) retype_for_gen7(step);
  if (instruction.opcode == Opcode::kLine || instruction.opcode == Opcode::kPln) locate_plane(step);
  if (instruction.write_accumulator || opcode.has(OpcodeInfo::kReadsAccumulator)) {
    Operand implied = instruction.destination;
    implied.file = File::kAccumulator;
    implied.number = 0;
    step.accumulator = locate_destination(instruction, implied);
  }
  step.is_predicate_a_mask &= instruction.opcode != Opcode::kSel;
  step.writes_flag = instruction.condition != Condition::kNone && !opcode.has(OpcodeInfo::kSelects);
  step.keeps_halves =
      generation == Generation::kGen7 || instruction.opcode == Opcode::kMath ||
      (instruction.opcode == Opcode::kMov && step.destination.type != step.sources[0].type);
  check_halves(step);
  copy_floats_as_bits(step);
  note_usage(step);
  step.run = alu_handler(step);
}

void prepare_send(Step& step, Generation generation) {
  const Send& send = step.instruction.send;
  step.is_indirect = send.descriptor_in_address || send.extended_in_address();
  if (!step.is_indirect) {
    step.usage.add_message(step.instruction, send);
    step.message = parse_message(send, generation);
  }
  step.run = run_send;
}

void check_targets(std::span<const Instruction> program, int32_t index) {
  const Instruction& branch = program[index];
  const auto is_ahead = [&](int32_t target, Opcode opcode) {
    return target > index && target < std::ssize(program) && program[target].opcode == opcode;
  };
  const auto require = [](bool holds, const char* fault) {
    if (!holds) internal_error(fault);
  };
  // Intel's compiler points the last join at itself.
  if (branch.opcode == Opcode::kJmpi || (branch.opcode == Opcode::kJoin && branch.jip == index))
    return;
  require((branch.jip > index) != (branch.opcode == Opcode::kWhile), "its JIP goes the wrong way");
  switch (branch.opcode) {
    case Opcode::kIf:
      require(is_ahead(branch.uip, Opcode::kEndif), "its UIP is not an endif");
      require(branch.jip == branch.uip || is_ahead(branch.jip - 1, Opcode::kElse),
              "its JIP is neither its endif nor just past an else");
      break;
    case Opcode::kElse:
      require(is_ahead(branch.branch_control ? branch.uip : branch.jip, Opcode::kEndif),
              "it does not lead to an endif");
      break;
    case Opcode::kBreak:
    case Opcode::kContinue:
      require(is_ahead(branch.uip, Opcode::kWhile), "its UIP is not a while");
      break;
    case Opcode::kGoto:
      require(branch.branch_control ? branch.uip <= index : is_ahead(branch.uip, Opcode::kJoin),
              "its UIP is neither a later join nor, with branch control, an earlier instruction");
      break;
    default: break;
  }
}

void prepare_branch(std::span<Step> steps, size_t index) {
  Step& step = steps[index];
  const Instruction& branch = step.instruction;
  step.is_branch = true;
  const int32_t meeting = branch.uip + (branch.opcode == Opcode::kBreak ? 1 : 0);
  for (const size_t target : {size_t(branch.jip), size_t(meeting), index + 1}) {
    if (target < steps.size()) steps[target].is_target = true;
  }
}

}  // namespace

Code::Code(Generation generation, std::string_view bytes) : generation_(generation) {
  const DecodedProgram program =
      decode_program({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}, generation);
  if (!program.error.empty()) internal_error("the code cannot be decoded: " + program.error);
  steps_.resize(program.instructions.size());
  for (size_t i = 0; i < steps_.size(); ++i) {
    Step& step = steps_[i];
    const Instruction& instruction = step.instruction = program.instructions[i];
    step.offset = program.offsets[i];
    step.is_predicate_a_mask = instruction.predicate != Predicate::kNone;
    try {
      if (const auto rule = broken_rule(instruction, generation))
        internal_error(std::string(*rule));
      if (info(instruction.opcode).is_alu()) {
        prepare_alu(step, generation);
      } else if (instruction.is_send()) {
        prepare_send(step, generation);
      } else {
        step.run = control_handler(instruction.opcode);
      }
      if (info(instruction.opcode).is_branch()) {
        check_targets(program.instructions, static_cast<int32_t>(i));
        prepare_branch(steps_, i);
      }
    } catch (const Refusal& cause) {
      refuse_at(step, generation, cause);
    }
  }
}

Code::Code(Code&&) noexcept = default;
Code::~Code() = default;

std::span<const Step> Code::steps() const { return steps_; }

}  // namespace kiln::intel::simulator
