// Lays an instruction into the fields of fields.h.

#include <algorithm>
#include <bit>

#include "compiler_core/targets/intel/isa/encoding.h"
#include "compiler_core/targets/intel/isa/fields.h"

namespace kiln::intel {
namespace {

using CodeOfType = std::array<uint8_t, static_cast<size_t>(Type::kVF) + 1>;

constexpr CodeOfType invert(const TypeCodes& types) {
  CodeOfType codes{};
  for (size_t code = 0; code < types.size(); ++code)
    if (const auto type = types[code]) codes[static_cast<size_t>(*type)] = code;
  return codes;
}

unsigned dependency_code(const Instruction& instruction) {
  const auto [distance, use, token] = instruction.dependency;
  if (use == TokenUse::kNone) return distance;
  if (distance != 0) return kDistanceAndToken | (distance << 4) | token;
  return (kTokenUseCodes[static_cast<size_t>(use)] << 4) | token;
}

unsigned register_number(const Operand& operand) {
  if (operand.is_general()) return operand.number;
  return operand.is_null() ? 0 : (static_cast<unsigned>(operand.file) << 4) | operand.number;
}

// The fields are a template's argument, and the helpers are inlined, so every shift is a constant.
template <const Fields& kFields>
class Encoder {
 public:
  explicit Encoder(const Instruction& instruction) : instruction_(instruction) {}

  Bits run() {
    const OpcodeInfo& opcode = info(instruction_.opcode);
    const bool split = !kGen12 && instruction_.is_send() && !instruction_.send.legacy;
    bits_.put(kOpcodeField, opcode.number(kFields.generation) + (split ? kSplitSendStep : 0));
    bits_.put(kFields.dependency, dependency_code(instruction_));
    if (opcode.layout == Layout::kBare) return bits_;
    controls(opcode.layout);
    switch (opcode.layout) {
      case Layout::kSync: sync(); break;
      case Layout::kSend: send(); break;
      case Layout::kJump:
      case Layout::kTwoJumps: branch(opcode.layout); break;
      default: arithmetic(opcode.layout);
    }
    return bits_;
  }

 private:
  static constexpr bool kGen7 = kFields.generation == Generation::kGen7;
  static constexpr bool kGen12 = kFields.generation == Generation::kGen12;
  static constexpr CodeOfType kRegisterTypes = invert(kFields.register_types);
  static constexpr CodeOfType kImmediateTypes = invert(kFields.immediate_types);
  static constexpr CodeOfType kTernaryTypes = invert(kFields.ternary_types);

  template <typename T>
  void put(Field field, T value) {
    bits_.put(field, static_cast<uint64_t>(value));
  }
  void put(Field field, const CodeOfType& codes, Type type) {
    put(field, codes[static_cast<size_t>(type)]);
  }

  void controls(Layout layout) {
    put(kFields.channels, std::countr_zero(instruction_.channels));
    bits_.scatter(kFields.channel_offset, instruction_.channel_offset / 4);
    put(kFields.predicate, instruction_.predicate);
    put(kFields.predicate_inverted, instruction_.predicate_inverted);
    put(layout == Layout::kTernary ? kFields.ternary_flag : kFields.flag, instruction_.flag);
    put(kFields.no_mask, instruction_.no_mask);
    put(kFields.atomic, instruction_.atomic);
    put(kFields.switch_thread, instruction_.switch_thread);
    put(kFields.no_dependency_clear, instruction_.no_dependency_clear);
    put(kFields.no_dependency_check, instruction_.no_dependency_check);
    put(kFields.align16, instruction_.align16);
  }

  [[gnu::always_inline]] void location(const OperandFields& fields, const Operand& operand) {
    if (operand.file == File::kIndirect) {
      put(fields.general, !kGen12);
      put(fields.indirect, true);
      put(fields.address_word, operand.number);
      bits_.scatter(fields.displacement, operand.bits);
      return;
    }
    put(fields.general, operand.is_general());
    put(fields.number, register_number(operand));
    put(fields.offset, operand.offset);
  }

  void destination(const Operand& operand) {
    constexpr const OperandFields& kOwn = kFields.destination;
    put(kOwn.type, kRegisterTypes, operand.type);
    location(kOwn, operand);
    put(kOwn.horizontal, stride_code(operand.region.horizontal));
    if (instruction_.align16) bits_.scatter(kOwn.swizzle, instruction_.write_mask);
  }

  [[gnu::always_inline]] void immediate(const OperandFields& fields, Type type, uint64_t value) {
    put(fields.immediate, true);
    put(fields.general, !kGen12);
    put(fields.type, kImmediateTypes, kGen7 && type == Type::kDF ? Type::kF : type);
    if (size_of(type) == 8) return bits_.scatter(kFields.wide_immediate, value);
    const bool repeated = size_of(type) == 2 && !is_packed_vector(type);
    put(kImmediateField, repeated ? value * 0x1'0001 : value);
  }

  [[gnu::always_inline]] void source(const OperandFields& fields, const Operand& operand) {
    if (operand.is_immediate()) return immediate(fields, operand.type, operand.bits);
    put(fields.type, kRegisterTypes, operand.type);
    location(fields, operand);
    put(fields.negate, operand.negate);
    put(fields.absolute, operand.absolute);
    const Region region = operand.region;
    const bool per_row = region.vertical == Region::kAddressPerRow;
    bits_.scatter(fields.vertical, per_row ? kAddressPerRowCode : stride_code(region.vertical));
    if (instruction_.align16) return bits_.scatter(fields.swizzle, operand.swizzle);
    put(fields.width, std::countr_zero(region.width));
    put(fields.horizontal, stride_code(region.horizontal));
  }

  void arithmetic(Layout layout) {
    put(kFields.saturate, instruction_.saturate);
    put(kFields.write_accumulator, instruction_.write_accumulator);
    put(kFields.function, instruction_.condition);
    put(kFields.function, instruction_.math);
    if (layout == Layout::kTernary) return kGen12 ? align1_ternary() : align16_ternary();
    destination(instruction_.destination);
    source(kFields.sources[0], instruction_.sources[0]);
    if (source_count(instruction_) == 2) source(kFields.sources[1], instruction_.sources[1]);
  }

  [[gnu::always_inline]] void align16_source(const OperandFields& fields, const Operand& operand) {
    put(fields.number, operand.number);
    put(fields.negate, operand.negate);
    put(fields.absolute, operand.absolute);
    put(fields.half_float, operand.type == Type::kHF);
    if (operand.region.is_scalar() && operand.type == Type::kDF) {
      bits_.scatter(fields.word_offset, operand.offset / 16 * 8);
      bits_.scatter(fields.swizzle, kDoubleSwizzles[operand.offset / 8 % 2]);
      return;
    }
    put(fields.replicate, operand.region.is_scalar());
    bits_.scatter(fields.word_offset, operand.offset / 2);
    bits_.scatter(fields.swizzle, operand.swizzle);
  }

  void align16_ternary() {
    constexpr const OperandFields& kOwn = kFields.ternary_destination;
    const Operand& result = instruction_.destination;
    put(kFields.align16, true);
    put(kOwn.type, kTernaryTypes, result.type);
    put(kOwn.number, result.number);
    put(kOwn.offset, result.offset / 16 * 4);
    unsigned write_mask = instruction_.write_mask;
    if (instruction_.channels == 1) {
      // Align16 works on 16 bytes at least, so a scalar is those with one element written.
      const bool doubles = result.type == Type::kDF;
      put(kFields.channels, doubles ? 1 : 2);
      write_mask = (doubles ? 0b11 : 0b1) << (result.offset % 16 / 4);
    }
    bits_.scatter(kOwn.swizzle, write_mask);
    put(kFields.ternary_sources[0].type, kTernaryTypes, instruction_.sources[0].type);
    align16_source(kFields.ternary_sources[0], instruction_.sources[0]);
    align16_source(kFields.ternary_sources[1], instruction_.sources[1]);
    align16_source(kFields.ternary_sources[2], instruction_.sources[2]);
  }

  [[gnu::always_inline]] void align1_source(const OperandFields& fields, const Operand& operand) {
    put(fields.type, kTernaryTypes, operand.type);
    if (operand.is_immediate()) {
      put(fields.immediate, true);
      put(fields.value, operand.bits);
      return;
    }
    location(fields, operand);
    put(fields.negate, operand.negate);
    put(fields.absolute, operand.absolute);
    // The width is implied, and the region is linear, so any rows with the right step will do.
    const Region region = operand.region;
    const unsigned step = region.step();
    const bool has_rows = fields.vertical[0].width != 0;
    const bool one_to_a_row = step != 2 && (region.width == 1 || region.vertical < 4);
    if (!has_rows || !one_to_a_row) put(fields.horizontal, stride_code(step));
    const unsigned vertical = one_to_a_row ? step : std::clamp<unsigned>(region.vertical, 4, 8);
    const auto code = std::ranges::find(kTernaryVerticalStrides, vertical);
    bits_.scatter(fields.vertical, code - kTernaryVerticalStrides.begin());
  }

  void align1_ternary() {
    constexpr const OperandFields& kOwn = kFields.ternary_destination;
    const Operand& result = instruction_.destination;
    put(kFields.ternary_floats, is_float(result.type));
    put(kOwn.type, kTernaryTypes, result.type);
    location(kOwn, result);
    put(kOwn.horizontal, result.region.horizontal == 2);
    align1_source(kFields.ternary_sources[0], instruction_.sources[0]);
    align1_source(kFields.ternary_sources[1], instruction_.sources[1]);
    align1_source(kFields.ternary_sources[2], instruction_.sources[2]);
  }

  void sync() {
    const Operand& operand = instruction_.sources[0];
    if (kGen12) {
      put(kFields.function, instruction_.sync);
      put(kFields.destination.horizontal, stride_code(1));
    } else {
      destination(operand.stride(1));
    }
    if (!operand.is_null()) source(kFields.sources[0], operand);
  }

  void legacy_send() {
    const Send& message = instruction_.send;
    constexpr const OperandFields& kSecond = kFields.sources[1];
    destination(instruction_.destination.stride(1));
    put(kFields.sources[0].type, kRegisterTypes, instruction_.sources[0].type);
    location(kFields.sources[0], instruction_.sources[0]);
    if (kGen7) {
      const Operand& payload = instruction_.sources[0];
      source(kFields.sources[0],
             instruction_.align16 ? payload.swizzled(Operand::kInOrder) : payload);
    } else {
      bits_.scatter(kLegacyExtendedFields, message.extended >> kFields.send.extended_shift);
    }
    if (message.descriptor_in_address) return location(kSecond, Operand::address(0));
    immediate(kSecond, Type::kUD, message.descriptor);
  }

  void send() {
    constexpr const SendFields& kOwn = kFields.send;
    const Send& message = instruction_.send;
    const Operand& result = instruction_.destination;
    put(kFields.function, message.function);
    put(kOwn.end_of_thread, message.end_of_thread);
    put(kOwn.serialise, message.serialise);
    if (!kGen12 && message.legacy) return legacy_send();
    if (!kGen12) put(kFields.destination.type, kRegisterTypes, result.type);
    put(kOwn.destination_general, result.is_general());
    put(kFields.destination.number, register_number(result));
    put(kOwn.first_general, instruction_.sources[0].is_general());
    put(kFields.sources[0].number, register_number(instruction_.sources[0]));
    put(kOwn.second_general, instruction_.sources[1].is_general());
    put(kOwn.second_number, register_number(instruction_.sources[1]));
    put(kOwn.descriptor_in_address, message.descriptor_in_address);
    if (!message.descriptor_in_address) bits_.scatter(kOwn.descriptor, message.descriptor);
    put(kOwn.extended_in_address, message.extended_in_address());
    if (message.extended_in_address()) return put(kOwn.extended_address, message.extended_address);
    put(kOwn.second_length, message.second_length());
    bits_.scatter(kOwn.extended, message.extended >> kOwn.extended_shift);
  }

  void short_branch(Layout layout) {
    const Operand null = Operand::null(Type::kD);
    destination(null);
    source(kFields.sources[0], null.scalar());
    immediate(kFields.sources[1], Type::kD, 0);
    put(kShortJipField, instruction_.jip / kShortJumpBytes);
    if (layout == Layout::kTwoJumps && instruction_.opcode != Opcode::kElse)
      put(kShortUipField, instruction_.uip / kShortJumpBytes);
  }

  void branch(Layout layout) {
    if (kGen7 && instruction_.opcode != Opcode::kJmpi) return short_branch(layout);
    const bool two = layout == Layout::kTwoJumps;
    auto jip = static_cast<uint32_t>(instruction_.jip);
    put(kFields.write_accumulator, instruction_.branch_control);
    if (two) put(kUipField, instruction_.uip);
    if (kGen12) {
      put(kFields.sources[0].immediate, true);
      put(kFields.sources[1].immediate, two);
      put(kImmediateField, jip);
      return;
    }
    // Before Gen12, jmpi is an addition to the address of the next instruction.
    const bool adds = instruction_.opcode == Opcode::kJmpi;
    const Operand pointer = Operand::in(File::kInstructionPointer, 0, Type::kUD);
    destination(adds ? pointer : Operand::null());
    if (adds) {
      source(kFields.sources[0], pointer.scalar());
      jip -= sizeof(Bits);
    }
    if (two) return immediate(kFields.sources[0], Type::kD, jip);
    immediate(kFields.sources[1], Type::kD, jip);
  }

  const Instruction& instruction_;
  Bits bits_;
};

}  // namespace

Bits encode(const Instruction& instruction, Generation generation) {
  if (generation == Generation::kGen7) return Encoder<kGen7Fields>(instruction).run();
  if (generation == Generation::kGen9) return Encoder<kGen9Fields>(instruction).run();
  return Encoder<kGen12Fields>(instruction).run();
}

}  // namespace kiln::intel
