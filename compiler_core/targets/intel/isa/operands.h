// The operands of an Intel instruction: typed views of registers, and immediates.
//
//   Operand::grf(4, Type::kF)                        r4.0<8;8,1>:f, a value in every channel
//   Operand::grf(0, Type::kUD).scalar(5)             r0.5<0;1,0>:ud
//   Operand::grf(4, Type::kUW).element(1).stride(2)  r4.1<16;8,2>:uw, the upper halves of words
//
// A destination is written the same way, and only its region's horizontal stride counts.

#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace kiln::intel {

inline constexpr unsigned kRegisterBytes = 32;
inline constexpr unsigned kRegisterCount = 128;

// The last three are immediates only: eight 4-bit integers, or four 8-bit floats.
enum class Type : uint8_t { kUD, kD, kUW, kW, kUB, kB, kUQ, kQ, kHF, kF, kDF, kUV, kV, kVF };

// Of one element. Those of a vector immediate are as wide as they are once unpacked.
constexpr unsigned size_of(Type type) {
  constexpr std::array<uint8_t, 14> kSizes = {4, 4, 2, 2, 1, 1, 8, 8, 2, 4, 8, 2, 2, 4};
  return kSizes[static_cast<size_t>(type)];
}
constexpr bool is_float(Type type) {
  return type == Type::kHF || type == Type::kF || type == Type::kDF || type == Type::kVF;
}
constexpr bool is_signed_integer(Type type) {
  return type == Type::kD || type == Type::kW || type == Type::kB || type == Type::kQ ||
         type == Type::kV;
}
constexpr bool is_packed_vector(Type type) { return type >= Type::kUV; }

enum class File : uint8_t {
  // The architecture registers, in the order of their numbers.
  kNull,
  kAddress,        // a0: sixteen words.
  kAccumulator,    // acc0 and acc1.
  kFlag,           // f0 and f1: two words each.
  kChannelEnable,  // ce0.
  kMessageControl,
  kStackPointer,
  kState,         // sr0: the dispatch mask is sr0.2, and the vector mask sr0.3.
  kControl,       // cr0: rounding and subnormals.
  kNotification,  // n0.
  kInstructionPointer,
  kThreadDependency,
  kTimestamp,

  kGeneral,
  kIndirect,  // General registers, at the byte address that a word of a0 holds.
  kImmediate,
};

// Channel i reads element (i / width) * vertical + (i % width) * horizontal.
struct Region {
  // As a vertical stride of an indirect source: each row has its own word of a0.
  static constexpr uint8_t kAddressPerRow = 0xFF;

  uint8_t vertical = 8;
  uint8_t width = 8;
  uint8_t horizontal = 1;

  static constexpr Region scalar() { return {0, 1, 0}; }
  constexpr bool is_scalar() const { return vertical == 0 && (width == 1 || horizontal == 0); }
  // Whether channel i reads element i * step().
  constexpr bool is_linear() const { return width == 1 || vertical == width * horizontal; }
  constexpr unsigned step() const { return width == 1 ? vertical : horizontal; }
  constexpr unsigned element_of(unsigned channel) const {
    return channel / width * vertical + channel % width * horizontal;
  }

  bool operator==(const Region&) const = default;
};

struct Operand {
  static constexpr uint8_t kInOrder = 0b11'10'01'00;

  File file = File::kNull;
  Type type : 6 = Type::kUD;
  bool negate : 1 = false;  // After Gen7, for and, or, xor and not, this inverts the bits.
  bool absolute : 1 = false;
  uint8_t number = 0;  // The register. If indirect, the first word of a0 that holds an address.
  uint8_t offset = 0;  // In bytes, within the register.
  Region region;
  // Align16 only. In each four channels, channel i of a source reads the element that bits 2i and
  // 2i + 1 name.
  uint8_t swizzle = kInOrder;
  uint64_t bits = 0;  // An immediate, extended with zeros; or see displacement().

  static constexpr Operand null(Type type = Type::kUD) { return {.type = type}; }
  static constexpr Operand in(File file, unsigned number, Type type) {
    return Operand{.file = file, .type = type, .number = static_cast<uint8_t>(number)}.stride(1);
  }
  static constexpr Operand grf(unsigned number, Type type = Type::kUD) {
    return in(File::kGeneral, number, type);
  }
  static constexpr Operand accumulator(Type type) { return in(File::kAccumulator, 0, type); }
  // Element `index` of a0, counted in `type`.
  static constexpr Operand address(unsigned index, Type type = Type::kUW) {
    return in(File::kAddress, 0, type).element(index);
  }
  // The registers at a0.`word` + `bytes`, which must be in -512..511. For an address in each
  // channel, give it the region {Region::kAddressPerRow, 1, 0}.
  static constexpr Operand indirect(unsigned word, int bytes, Type type) {
    Operand operand = in(File::kIndirect, word, type);
    operand.bits = static_cast<uint32_t>(bytes);
    return operand;
  }
  // There are no immediates of 8 bits. One of 16 is given once; the encoder repeats it.
  static constexpr Operand immediate(Type type, uint64_t bits) {
    const unsigned width = is_packed_vector(type) ? 32 : 8 * size_of(type);
    return {.file = File::kImmediate,
            .type = type,
            .region = Region::scalar(),
            .bits = width == 64 ? bits : bits & ((uint64_t{1} << width) - 1)};
  }
  static constexpr Operand ud(uint32_t value) { return immediate(Type::kUD, value); }
  static constexpr Operand d(int32_t value) { return immediate(Type::kD, value); }
  static constexpr Operand uw(uint16_t value) { return immediate(Type::kUW, value); }
  static constexpr Operand w(int16_t value) { return immediate(Type::kW, value); }
  static constexpr Operand f(float value) {
    return immediate(Type::kF, std::bit_cast<uint32_t>(value));
  }

  constexpr bool is_null() const { return file == File::kNull; }
  constexpr bool is_immediate() const { return file == File::kImmediate; }
  constexpr bool is_general() const { return file == File::kGeneral; }
  constexpr bool is_architectural() const { return file < File::kGeneral; }
  // Where it starts, from the start of its file.
  constexpr unsigned byte_address() const { return number * kRegisterBytes + offset; }
  constexpr int displacement() const { return static_cast<int32_t>(bits); }

  // The same bytes as another type. The region, which counts elements, stays as it is.
  constexpr Operand as(Type other) const {
    Operand result = *this;
    result.type = other;
    return result;
  }
  constexpr Operand with(Region other) const {
    Operand result = *this;
    result.region = other;
    return result;
  }
  // Every `step`th element, in rows that are as long as a register allows. 0 gives a scalar. For
  // an instruction with fewer channels than a row, Instruction::from() shortens the rows.
  constexpr Operand stride(unsigned step) const {
    if (step == 0) return with(Region::scalar());
    if (step > 4) return with({static_cast<uint8_t>(step), 1, 0});
    const unsigned fits = kRegisterBytes / (step * size_of(type));
    const unsigned width = fits < 8 ? fits : 8;
    return with({static_cast<uint8_t>(width * step), static_cast<uint8_t>(width),
                 static_cast<uint8_t>(step)});
  }
  // Starting `bytes` further on, which may be in a later register.
  constexpr Operand advanced(unsigned bytes) const {
    Operand result = *this;
    result.number = static_cast<uint8_t>((byte_address() + bytes) / kRegisterBytes);
    result.offset = static_cast<uint8_t>((byte_address() + bytes) % kRegisterBytes);
    return result;
  }
  constexpr Operand element(unsigned index) const { return advanced(index * size_of(type)); }
  constexpr Operand scalar(unsigned index = 0) const { return element(index).stride(0); }
  // For Align16. With a `vertical` of 0, both groups of four channels read the same elements.
  constexpr Operand swizzled(uint8_t order, uint8_t vertical = 4) const {
    Operand result = with({vertical, 4, 1});
    result.swizzle = order;
    return result;
  }
  constexpr Operand negated() const {
    Operand result = *this;
    result.negate = !negate;
    return result;
  }
  constexpr Operand magnitude() const {
    Operand result = *this;
    result.negate = false;
    result.absolute = true;
    return result;
  }

  bool operator==(const Operand&) const = default;
};
static_assert(sizeof(Operand) == 16);

// A word of the flag registers: a bit for each of 16 channels. Channel i uses bit i, counted from
// the start of the word and with the channel offset added, so channels 16 to 31 of k00 are k01.
enum class Flag : uint8_t { k00, k01, k10, k11 };

// The flag as a scalar operand. As kUD, k00 or k10 is the whole register.
constexpr Operand flag_operand(Flag flag, Type type = Type::kUW) {
  const auto word = static_cast<unsigned>(flag);
  return Operand::in(File::kFlag, word / 2, type).advanced(word % 2 * 2).stride(0);
}

}  // namespace kiln::intel
