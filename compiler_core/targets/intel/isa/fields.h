// Where each generation keeps each part of an uncompacted instruction. The encoder, the decoder and
// compaction all read these tables, and little else of theirs knows a generation.

#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include "compiler_core/targets/intel/isa/bits.h"
#include "compiler_core/targets/intel/isa/table.h"

namespace kiln::intel {

inline constexpr Field kOpcodeField = {6, 0};
inline constexpr Field kCompactedField = bit(29);
inline constexpr Field kImmediateField = {127, 96};  // Also JIP.
inline constexpr Field kUipField = {95, 64};
// Gen7's jumps count 8 bytes.
inline constexpr Field kShortJipField = {111, 96};
inline constexpr Field kShortUipField = {127, 112};
inline constexpr int32_t kShortJumpBytes = 8;

struct OperandFields {
  Field type;
  Field general;  // Clear for an architecture register.
  Field immediate;
  Field number;
  Field offset;
  Field horizontal;
  Field width;
  std::array<Field, 2> vertical;
  Field negate;
  Field absolute;
  Field indirect;
  Field address_word;
  std::array<Field, 2> displacement;
  // Align16. The swizzle of a destination is its write mask.
  Field upper_half;
  std::array<Field, 2> swizzle;
  Field replicate;
  std::array<Field, 2> word_offset;
  Field half_float;
  Field value;  // An immediate of 16 bits.
};

struct SendFields {
  Field end_of_thread;
  Field serialise;
  Field destination_general;
  Field first_general;
  Field second_general;
  Field second_number;
  Field descriptor_in_address;
  std::array<Field, 5> descriptor;
  Field extended_in_address;
  Field extended_address;
  Field second_length;
  std::array<Field, 4> extended;  // Its upper bits, from bit `extended_shift`.
  unsigned extended_shift;
};

// The type that each number stands for.
using TypeCodes = std::array<std::optional<Type>, 16>;

struct Fields {
  Generation generation;
  Field dependency, align16, no_dependency_clear, no_dependency_check, atomic, switch_thread;
  std::array<Field, 2> channel_offset;  // In fours.
  Field channels, predicate, predicate_inverted, flag, ternary_flag, no_mask, saturate;
  Field function;           // The condition, the math or sync function, or the shared function.
  Field write_accumulator;  // Also the branch control.
  OperandFields destination;
  std::array<OperandFields, 2> sources;
  std::array<Field, 2> wide_immediate;
  OperandFields ternary_destination;
  std::array<OperandFields, 3> ternary_sources;
  Field ternary_floats;  // The top bit of all four types.
  SendFields send;
  TypeCodes register_types, immediate_types, ternary_types;
};

// clang-format off
inline constexpr Fields kGen9Fields = [] {
  using enum Type;
  return Fields{
    .generation = Generation::kGen9,
    .align16 = bit(8), .no_dependency_clear = bit(9), .no_dependency_check = bit(10),
    .atomic = bit(14), .switch_thread = bit(15), .channel_offset = {{{13, 11}}},
    .channels = {23, 21}, .predicate = {19, 16}, .predicate_inverted = bit(20), .flag = {33, 32},
    .ternary_flag = {33, 32}, .no_mask = bit(34),
    .saturate = bit(31), .function = {27, 24}, .write_accumulator = bit(28),
    .destination = {
      .type = {40, 37}, .general = bit(35), .number = {60, 53}, .offset = {52, 48},
      .horizontal = {62, 61}, .indirect = bit(63), .address_word = {60, 57},
      .displacement = {{bit(47), {56, 48}}}, .upper_half = bit(52), .swizzle = {{{51, 48}}}},
    .sources = {{
      {.type = {46, 43}, .general = bit(41), .immediate = bit(42), .number = {76, 69},
       .offset = {68, 64}, .horizontal = {81, 80}, .width = {84, 82}, .vertical = {{{88, 85}}},
       .negate = bit(78), .absolute = bit(77), .indirect = bit(79), .address_word = {76, 73},
       .displacement = {{bit(95), {72, 64}}}, .upper_half = bit(68),
       .swizzle = {{{83, 80}, {67, 64}}}},
      {.type = {94, 91}, .general = bit(89), .immediate = bit(90), .number = {108, 101},
       .offset = {100, 96}, .horizontal = {113, 112}, .width = {116, 114},
       .vertical = {{{120, 117}}}, .negate = bit(110), .absolute = bit(109), .indirect = bit(111),
       .address_word = {108, 105}, .displacement = {{bit(121), {104, 96}}}, .upper_half = bit(100),
       .swizzle = {{{115, 112}, {99, 96}}}}}},
    .wide_immediate = {{{127, 96}, {95, 64}}},
    .ternary_destination = {
      .type = {48, 46}, .number = {63, 56}, .offset = {55, 53}, .swizzle = {{{52, 49}}}},
    .ternary_sources = {{
      {.type = {45, 43}, .number = {83, 76}, .negate = bit(38), .absolute = bit(37),
       .swizzle = {{{72, 65}}}, .replicate = bit(64), .word_offset = {{{75, 73}, bit(84)}}},
      {.number = {104, 97}, .negate = bit(40), .absolute = bit(39), .swizzle = {{{93, 86}}},
       .replicate = bit(85), .word_offset = {{{96, 94}, bit(105)}}, .half_float = bit(36)},
      {.number = {125, 118}, .negate = bit(42), .absolute = bit(41), .swizzle = {{{114, 107}}},
       .replicate = bit(106), .word_offset = {{{117, 115}, bit(126)}}, .half_float = bit(35)}}},
    .send = {
      .end_of_thread = bit(127), .destination_general = bit(35), .second_general = bit(36),
      .second_number = {51, 44}, .descriptor_in_address = bit(77), .descriptor = {{{126, 96}}},
      .extended_in_address = bit(61), .extended_address = {82, 80}, .second_length = {67, 64},
      .extended = {{{95, 80}}}, .extended_shift = 16},
    .register_types = {kUD, kD, kUW, kW, kUB, kB, kDF, kF, kUQ, kQ, kHF},
    .immediate_types = {kUD, kD, kUW, kW, kUV, kVF, kV, kF, kUQ, kQ, kDF, kHF},
    .ternary_types = {kF, kD, kUD, kDF, kHF}};
}();

// Gen9's, but for where the flag, the files and the types lie, and the narrower indirect addresses.
inline constexpr Fields kGen7Fields = [] {
  using enum Type;
  Fields fields = kGen9Fields;
  fields.generation = Generation::kGen7;
  fields.no_mask = bit(9);
  fields.no_dependency_clear = bit(10);
  fields.no_dependency_check = bit(11);
  fields.channel_offset = {{{13, 12}, bit(47)}};
  fields.flag = {90, 89};
  fields.ternary_flag = {34, 33};
  const auto place = [](OperandFields& operand, uint8_t file, uint8_t address) {
    operand.general = bit(file);
    operand.immediate = bit(file + 1);
    operand.type = Field(file + 4, file + 2);
    operand.address_word = Field(address + 12, address + 10);
    operand.displacement = {Field(address + 9, address)};
  };
  place(fields.destination, 32, 48);
  place(fields.sources[0], 37, 64);
  place(fields.sources[1], 42, 96);
  fields.ternary_destination.type = {45, 44};
  fields.ternary_sources[0].type = {43, 42};
  for (uint8_t at = 36; OperandFields& source : fields.ternary_sources) {
    source.absolute = bit(at++);
    source.negate = bit(at++);
    source.half_float = {};
  }
  fields.register_types = {kUD, kD, kUW, kW, kUB, kB, kDF, kF};
  fields.immediate_types = {kUD, kD, kUW, kW, kUV, kVF, kV, kF};
  fields.ternary_types = {kF, kD, kUD, kDF};
  return fields;
}();

// Gen9's send has two operands like any other's, and the top of its extended descriptor in these.
inline constexpr std::array<Field, 4> kLegacyExtendedFields = {
    {{94, 91}, {88, 85}, {83, 80}, {67, 64}}};
inline constexpr unsigned kSplitSendStep = 2;  // From the opcode of send to that of sends.

inline constexpr Fields kGen12Fields = [] {
  using enum Type;
  constexpr std::nullopt_t kNone = std::nullopt;
  return Fields{
    .generation = Generation::kGen12,
    .dependency = {15, 8}, .atomic = bit(32), .channel_offset = {{{21, 19}}}, .channels = {18, 16},
    .predicate = {27, 24}, .predicate_inverted = bit(28), .flag = {23, 22},
    .ternary_flag = {23, 22}, .no_mask = bit(31),
    .saturate = bit(34), .function = {95, 92}, .write_accumulator = bit(33),
    .destination = {
      .type = {39, 36}, .general = bit(50), .number = {63, 56}, .offset = {55, 51},
      .horizontal = {49, 48}, .indirect = bit(35), .address_word = {63, 60},
      .displacement = {{{59, 50}}}},
    .sources = {{
      {.type = {43, 40}, .general = bit(66), .immediate = bit(46), .number = {79, 72},
       .offset = {71, 67}, .horizontal = {65, 64}, .width = {83, 81}, .vertical = {{{87, 84}}},
       .negate = bit(45), .absolute = bit(44), .indirect = bit(80), .address_word = {79, 76},
       .displacement = {{{75, 66}}}},
      {.type = {91, 88}, .general = bit(98), .immediate = bit(47), .number = {111, 104},
       .offset = {103, 99}, .horizontal = {97, 96}, .width = {115, 113}, .vertical = {{{119, 116}}},
       .negate = bit(121), .absolute = bit(120), .indirect = bit(112), .address_word = {111, 108},
       .displacement = {{{107, 98}}}}}},
    .wide_immediate = {{{95, 64}, {127, 96}}},
    .ternary_destination = {
      .type = {38, 36}, .general = bit(50), .number = {63, 56}, .offset = {55, 51},
      .horizontal = bit(48)},
    .ternary_sources = {{
      {.type = {42, 40}, .general = bit(66), .immediate = bit(46), .number = {79, 72},
       .offset = {71, 67}, .horizontal = {65, 64}, .vertical = {bit(43), bit(35)},
       .negate = bit(45), .absolute = bit(44), .value = {79, 64}},
      {.type = {90, 88}, .general = bit(98), .number = {111, 104}, .offset = {103, 99},
       .horizontal = {97, 96}, .vertical = {bit(91), bit(83)}, .negate = bit(87),
       .absolute = bit(86)},
      {.type = {82, 80}, .general = bit(114), .immediate = bit(47), .number = {127, 120},
       .offset = {119, 115}, .horizontal = {113, 112}, .negate = bit(85), .absolute = bit(84),
       .value = {127, 112}}}},
    .ternary_floats = bit(39),
    .send = {
      .end_of_thread = bit(34), .serialise = bit(33), .destination_general = bit(50),
      .first_general = bit(66), .second_general = bit(98), .second_number = {111, 104},
      .descriptor_in_address = bit(48),
      .descriptor = {{{123, 122}, {71, 67}, {55, 51}, {121, 113}, {91, 81}}},
      .extended_in_address = bit(49), .extended_address = {42, 40}, .second_length = {103, 99},
      .extended = {{{127, 124}, {97, 96}, {65, 64}, {47, 35}}}, .extended_shift = 11},
    .register_types = {kUB, kUW, kUD, kUQ, kB, kW, kD, kQ, kNone, kHF, kF, kDF},
    .immediate_types = {kUV, kUW, kUD, kUQ, kV, kW, kD, kQ, kVF, kHF, kF, kDF},
    .ternary_types = {kUB, kUW, kUD, kNone, kB, kW, kD, kNone, kNone, kHF, kF}};
}();
// clang-format on

constexpr const Fields& fields_of(Generation generation) {
  if (generation == Generation::kGen7) return kGen7Fields;
  return generation == Generation::kGen9 ? kGen9Fields : kGen12Fields;
}

// A stride's code is 0 for 0, or else one more than its logarithm.
constexpr unsigned stride_code(unsigned stride) { return std::bit_width(stride); }
constexpr uint8_t stride_of(unsigned code) { return static_cast<uint8_t>((1U << code) / 2); }
inline constexpr unsigned kAddressPerRowCode = 15;
inline constexpr std::array<uint8_t, 4> kTernaryVerticalStrides = {0, 1, 4, 8};

// Gen12's dependency byte: a token's use in bits 6:4, or bit 7 and a distance there.
inline constexpr std::array<uint8_t, 4> kTokenUseCodes = {0, 4, 3, 2};
inline constexpr unsigned kDistanceAndToken = 0x80;

// Align16 swizzles count 32 bits, so these repeat the first or the second double of 16 bytes.
inline constexpr std::array<uint8_t, 2> kDoubleSwizzles = {0b01'00'01'00, 0b11'10'11'10};

}  // namespace kiln::intel
