// Reads an instruction from the fields of fields.h.

#include <algorithm>
#include <bit>

#include "compiler_core/targets/intel/isa/encoding.h"
#include "compiler_core/targets/intel/isa/fields.h"

namespace kiln::intel {
namespace {

// Bit N of each is set if N is a number of that enumeration.
constexpr unsigned kConditionCodes = 0b0011'0111'1111;
constexpr unsigned kMathCodes = 0b0011'1110'1111'1110;
constexpr unsigned kSyncCodes = 0b1100'0000'0000'1101;
constexpr unsigned kSharedFunctionCodes = 0b0001'1110'1111'1101;

class Decoder {
 public:
  Decoder(const Bits& bits, Generation generation)
      : bits_(bits),
        fields_(fields_of(generation)),
        gen7_(generation == Generation::kGen7),
        gen12_(generation == Generation::kGen12) {}

  std::optional<Instruction> run() {
    if (!opcode()) return std::nullopt;
    const Layout layout = info(result_.opcode).layout;
    dependency();
    if (layout != Layout::kBare) controls(layout);
    switch (layout) {
      case Layout::kBare: break;
      case Layout::kSync: sync(); break;
      case Layout::kSend: send(); break;
      case Layout::kJump:
      case Layout::kTwoJumps: branch(layout); break;
      default: arithmetic(layout);
    }
    if (!known_) return std::nullopt;
    return result_;
  }

 private:
  void require(bool condition) { known_ = known_ && condition; }
  uint8_t byte(Field field) const { return static_cast<uint8_t>(bits_.get(field)); }

  Type type(const TypeCodes& types, unsigned code) {
    require(types[code].has_value());
    return types[code].value_or(Type::kUD);
  }

  template <typename T>
  T function(unsigned known_codes) {
    const unsigned code = bits_.get(fields_.function);
    const bool known = ((known_codes >> code) & 1) != 0;
    require(known);
    return known ? static_cast<T>(code) : T{};
  }

  bool opcode() {
    const auto find = [&](unsigned number) {
      return std::ranges::find(kOpcodes, number, [&](const OpcodeInfo& opcode) {
        return opcode.number(fields_.generation);
      });
    };
    const unsigned number = bits_.get(kOpcodeField);
    const auto* found = find(number);
    const bool split = fields_.generation == Generation::kGen9 && found == kOpcodes.end();
    if (split) found = find(number - kSplitSendStep);
    if (found == kOpcodes.end()) return false;
    result_.opcode = static_cast<Opcode>(found - kOpcodes.begin());
    result_.send.legacy = !gen12_ && result_.is_send() && !split;
    return !split || result_.is_send();
  }

  void dependency() {
    const uint8_t code = byte(fields_.dependency);
    const uint8_t upper = (code >> 4) & 7;
    const uint8_t lower = code & 15;
    if ((code & kDistanceAndToken) != 0) {
      result_.dependency = {upper, is_unordered(result_) ? TokenUse::kSet : TokenUse::kDestination,
                            lower};
    } else if (upper == 0) {
      require(lower <= kMaxDistance);
      result_.dependency.distance = lower;
    } else if (const auto* use = std::ranges::find(kTokenUseCodes, upper);
               use != kTokenUseCodes.end()) {
      result_.dependency = {0, static_cast<TokenUse>(use - kTokenUseCodes.begin()), lower};
    } else {
      known_ = false;
    }
  }

  Predicate predicate() const {
    const uint8_t code = byte(fields_.predicate);
    const bool names_channel = gen7_ && bits_.test(fields_.align16) && code >= 2 && code <= 5;
    return static_cast<Predicate>(names_channel ? 16 + code : code);
  }

  void controls(Layout layout) {
    require(byte(fields_.channels) <= 5);
    require(byte(fields_.predicate) <= static_cast<uint8_t>(Predicate::kAll32));
    result_.channels = 1 << byte(fields_.channels);
    result_.channel_offset = 4 * bits_.gather(fields_.channel_offset);
    const bool is_ternary = layout == Layout::kTernary;
    if (gen7_) result_.align16 = !is_ternary && bits_.test(fields_.align16);
    result_.predicate = predicate();
    result_.predicate_inverted = bits_.test(fields_.predicate_inverted);
    result_.flag = static_cast<Flag>(byte(is_ternary ? fields_.ternary_flag : fields_.flag));
    result_.no_mask = bits_.test(fields_.no_mask);
    result_.atomic = bits_.test(fields_.atomic);
    result_.switch_thread = bits_.test(fields_.switch_thread);
    result_.no_dependency_clear = bits_.test(fields_.no_dependency_clear);
    result_.no_dependency_check = bits_.test(fields_.no_dependency_check);
  }

  Operand location(const OperandFields& fields, Type type) {
    if (bits_.test(fields.indirect)) {
      return Operand::indirect(byte(fields.address_word),
                               sign_extend(bits_.gather(fields.displacement), 10), type);
    }
    const uint8_t number = byte(fields.number);
    Operand operand = Operand::grf(number, type);
    if (!bits_.test(fields.general)) {
      require(number >> 4 < static_cast<uint8_t>(File::kGeneral));
      operand = Operand::in(static_cast<File>(number >> 4), number & 15, type);
    }
    operand.offset = result_.align16 ? 16 * byte(fields.upper_half) : byte(fields.offset);
    return operand;
  }

  void modifiers(const OperandFields& fields, Operand& operand) const {
    operand.negate = bits_.test(fields.negate);
    operand.absolute = bits_.test(fields.absolute);
  }

  void destination() {
    const OperandFields& fields = fields_.destination;
    result_.destination = location(fields, type(fields_.register_types, byte(fields.type)))
                              .stride(stride_of(byte(fields.horizontal)));
    if (result_.align16) result_.write_mask = bits_.gather(fields.swizzle);
  }

  Operand source(const OperandFields& fields) {
    if (bits_.test(fields.immediate)) {
      const Type own = result_.opcode == Opcode::kDim
                           ? Type::kDF
                           : type(fields_.immediate_types, byte(fields.type));
      if (size_of(own) != 8) return Operand::immediate(own, bits_.get(kImmediateField));
      const auto [high, low] = fields_.wide_immediate;
      return Operand::immediate(own, (uint64_t{bits_.get(high)} << 32) | bits_.get(low));
    }
    Operand operand = location(fields, type(fields_.register_types, byte(fields.type)));
    modifiers(fields, operand);
    const unsigned vertical = bits_.gather(fields.vertical);
    const bool per_row = vertical == kAddressPerRowCode;
    require(per_row || vertical <= stride_code(32));
    operand.region = {per_row ? Region::kAddressPerRow : stride_of(vertical), 4, 1};
    if (result_.align16) {
      operand.swizzle = bits_.gather(fields.swizzle);
    } else {
      require(byte(fields.width) <= 4);
      operand.region.width = 1 << byte(fields.width);
      operand.region.horizontal = stride_of(byte(fields.horizontal));
    }
    return operand;
  }

  void arithmetic(Layout layout) {
    result_.saturate = bits_.test(fields_.saturate);
    result_.write_accumulator = bits_.test(fields_.write_accumulator);
    if (layout == Layout::kTernary) {
      result_.condition = function<Condition>(kConditionCodes);
      return gen12_ ? align1_ternary() : align16_ternary();
    }
    result_.align16 = bits_.test(fields_.align16);
    destination();
    const Operand& first = result_.sources[0] = source(fields_.sources[0]);
    if (result_.opcode == Opcode::kMath) {
      result_.math = function<Math>(kMathCodes);
    } else if (!gen12_ || !first.is_immediate() || size_of(first.type) != 8) {
      result_.condition = function<Condition>(kConditionCodes);
    }
    if (source_count(result_) == 2) result_.sources[1] = source(fields_.sources[1]);
  }

  Operand align16_source(const OperandFields& fields, Type first_type) const {
    Type own = first_type;
    if (fields.half_float.width != 0 && (own == Type::kF || own == Type::kHF))
      own = bits_.test(fields.half_float) ? Type::kHF : Type::kF;
    Operand operand = Operand::grf(byte(fields.number), own).with({4, 4, 1});
    operand.offset = 2 * bits_.gather(fields.word_offset);
    modifiers(fields, operand);
    const uint8_t swizzle = bits_.gather(fields.swizzle);
    if (own == Type::kDF && (swizzle == kDoubleSwizzles[0] || swizzle == kDoubleSwizzles[1]))
      return operand.scalar(swizzle == kDoubleSwizzles[0] ? 0 : 1);
    operand.swizzle = swizzle;
    return bits_.test(fields.replicate) ? operand.scalar() : operand;
  }

  void align16_ternary() {
    const OperandFields& fields = fields_.ternary_destination;
    require(bits_.test(fields_.align16));
    Operand& written = result_.destination;
    written = Operand::grf(byte(fields.number), type(fields_.ternary_types, byte(fields.type)));
    written.offset = 4 * byte(fields.offset);
    const unsigned mask = bits_.gather(fields.swizzle);
    const unsigned size = size_of(written.type);
    if (result_.channels * size == 16 && std::popcount(mask) * 4U == size) {
      result_.channels = 1;
      written = written.advanced(4 * std::countr_zero(mask));
    } else {
      result_.write_mask = mask;
    }
    const Type first = type(fields_.ternary_types, byte(fields_.ternary_sources[0].type));
    for (unsigned i = 0; i < kMaxSources; ++i)
      result_.sources[i] = align16_source(fields_.ternary_sources[i], first);
  }

  Type align1_type(const OperandFields& fields) {
    return type(fields_.ternary_types, (byte(fields_.ternary_floats) << 3) | byte(fields.type));
  }

  Operand align1_source(const OperandFields& fields) {
    const Type own = align1_type(fields);
    if (bits_.test(fields.immediate)) return Operand::immediate(own, bits_.get(fields.value));
    Operand operand = location(fields, own);
    modifiers(fields, operand);
    const uint8_t horizontal = stride_of(byte(fields.horizontal));
    if (fields.vertical[0].width == 0) return operand.stride(horizontal);
    const uint8_t vertical = kTernaryVerticalStrides[bits_.gather(fields.vertical)];
    require(horizontal <= vertical);
    const uint8_t width = horizontal == 0 ? 1 : std::max(vertical / horizontal, 1);
    return operand.with({vertical, width, horizontal});
  }

  void align1_ternary() {
    const OperandFields& fields = fields_.ternary_destination;
    result_.destination = location(fields, align1_type(fields)).stride(1 + byte(fields.horizontal));
    for (unsigned i = 0; i < kMaxSources; ++i)
      result_.sources[i] = align1_source(fields_.ternary_sources[i]);
  }

  void sync() {
    if (gen12_) result_.sync = function<Sync>(kSyncCodes);
    const Operand operand = source(fields_.sources[0]);
    if (!operand.is_null()) result_.sources[0] = operand;
  }

  Operand payload(Field general, Field number) {
    if (general.width == 0 || bits_.test(general)) return Operand::grf(byte(number));
    require(byte(number) == 0);
    return Operand::null();
  }

  void legacy_send() {
    const OperandFields& first = fields_.sources[0];
    Send& message = result_.send;
    destination();
    result_.sources[0] =
        payload(first.general, first.number).as(type(fields_.register_types, byte(first.type)));
    if (gen7_) {
      result_.from(result_.sources[0]);  // Its region is encoded, so it must suit the channels.
    } else {
      message.extended = bits_.gather(kLegacyExtendedFields) << fields_.send.extended_shift;
    }
    message.descriptor_in_address = !bits_.test(fields_.sources[1].immediate);
  }

  void split_send() {
    const SendFields& fields = fields_.send;
    Send& message = result_.send;
    result_.destination = payload(fields.destination_general, fields_.destination.number);
    if (!gen12_)
      result_.destination.type = type(fields_.register_types, byte(fields_.destination.type));
    result_.sources[0] = payload(fields.first_general, fields_.sources[0].number);
    result_.sources[1] = payload(fields.second_general, fields.second_number);
    message.descriptor_in_address = bits_.test(fields.descriptor_in_address);
    if (bits_.test(fields.extended_in_address)) {
      message.extended_address = byte(fields.extended_address);
    } else {
      message.extended = (bits_.gather(fields.extended) << fields.extended_shift) |
                         (bits_.get(fields.second_length) << 6);
    }
  }

  void send() {
    Send& message = result_.send;
    message.function = function<SharedFunction>(kSharedFunctionCodes);
    message.end_of_thread = bits_.test(fields_.send.end_of_thread);
    message.serialise = bits_.test(fields_.send.serialise);
    message.legacy ? legacy_send() : split_send();
    if (!message.descriptor_in_address) message.descriptor = bits_.gather(fields_.send.descriptor);
  }

  void branch(Layout layout) {
    if (gen7_ && result_.opcode != Opcode::kJmpi) {
      const auto distance = [&](Field field) {
        return kShortJumpBytes * sign_extend(bits_.get(field), field.width);
      };
      result_.jip = distance(kShortJipField);
      if (layout == Layout::kTwoJumps)
        result_.uip = distance(result_.opcode == Opcode::kElse ? kShortJipField : kShortUipField);
      return;
    }
    uint32_t jip = bits_.get(kImmediateField);
    if (result_.opcode == Opcode::kJmpi) {
      require(bits_.test(fields_.sources[gen12_ ? 0 : 1].immediate));
      if (!gen12_) jip += sizeof(Bits);
    }
    result_.jip = static_cast<int32_t>(jip);
    if (layout == Layout::kTwoJumps) result_.uip = static_cast<int32_t>(bits_.get(kUipField));
    result_.branch_control = bits_.test(fields_.write_accumulator);
  }

  const Bits& bits_;
  const Fields& fields_;
  bool gen7_;
  bool gen12_;
  Instruction result_;
  bool known_ = true;
};

}  // namespace

std::optional<Instruction> decode(const Bits& bits, Generation generation) {
  return Decoder(bits, generation).run();
}

}  // namespace kiln::intel
