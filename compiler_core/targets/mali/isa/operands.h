// What a Mali instruction reads and writes: registers, and the fast-access (FAU) values, which
// are uniforms, constants from a fixed table, and special values.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kiln::mali {

inline constexpr unsigned kRegisterCount = 64;
inline constexpr unsigned kUniformsPerPage = 64;

// The part of a register that is used. The digits give the half (H), byte (B) or word (W) for each
// lane, lowest lane first. A part narrower than the instruction's lanes is widened to them.
enum class Swizzle : uint8_t {
  // clang-format off
  kNone,
  kH0, kH1,
  kH00, kH10, kH11,
  kB0, kB1, kB2, kB3,
  kB00, kB10, kB20, kB30, kB01, kB11, kB21, kB31, kB02, kB12, kB22, kB32, kB03, kB13, kB23, kB33,
  kB3210, kB0101, kB2323, kB0000, kB1111, kB2222, kB3333, kB2301, kB1032, kB0011, kB2233,
  kW0,
  kD0,            // A load that is extended to 64 bits.
  kAnd, kLowBits  // Ways for a branch to combine its source across lanes.
  // clang-format on
};

// In the order of the enum. A simulator can read the lanes from the digits.
inline constexpr auto kSwizzleNames = std::to_array<std::string_view>(
    {"",      "h0",    "h1",    "h00",   "h10",    "h11",   "b0",    "b1",    "b2",
     "b3",    "b00",   "b10",   "b20",   "b30",    "b01",   "b11",   "b21",   "b31",
     "b02",   "b12",   "b22",   "b32",   "b03",    "b13",   "b23",   "b33",   "b3210",
     "b0101", "b2323", "b0000", "b1111", "b2222",  "b3333", "b2301", "b1032", "b0011",
     "b2233", "w0",    "d0",    "and",   "lowbits"});
static_assert(kSwizzleNames.size() == static_cast<size_t>(Swizzle::kLowBits) + 1);

constexpr std::string_view name(Swizzle swizzle) {
  return kSwizzleNames[static_cast<size_t>(swizzle)];
}

// The constants that a source can name.
inline constexpr std::array<uint32_t, 32> kConstants = {
    0x00000000, 0xFFFFFFFF, 0x7FFFFFFF, 0xFAFCFDFE, 0x01000000, 0x80002000, 0x70605030, 0xC0B0A090,
    0x03020100, 0x07060504, 0x0B0A0908, 0x0F0E0D0C, 0x13121110, 0x17161514, 0x1B1A1918, 0x1F1E1D1C,
    0x3F800000, 0x3DCCCCCD, 0x3EA2F983, 0x3F317218, 0x40490FDB, 0x00000000, 0x477FFF00, 0x5C005BF8,
    0x2E660000, 0x34000000, 0x38000000, 0x3C000000, 0x40000000, 0x44000000, 0x48000000, 0x42480000};

// 64-bit values that the hardware provides. The high digit is the FAU page.
enum class Special : uint8_t {
  kZero = 0x00,  // Only on Bifrost.
  kWarpId = 0x02,
  kFramebufferSize = 0x04,
  kAtestDatum = 0x05,
  kSamplePositions = 0x06,
  kBlendDescriptor0 = 0x08,  // The other seven follow.
  kThreadLocalPointer = 0x11,
  kWorkgroupLocalPointer = 0x13,
  kResourceTablePointer = 0x17,
  kLaneId = 0x31,
  kCoreId = 0x33,
  kProgramCounter = 0x3F,
};

// Empty for a number that is no special value.
std::string_view name(Special value);

constexpr Special blend_descriptor(unsigned target) {
  return static_cast<Special>(static_cast<unsigned>(Special::kBlendDescriptor0) + target);
}

// On Bifrost, the results that have not reached a register: the two of the tuple before, and that
// of this tuple's FMA.
enum class Passed : uint8_t { kLastFma, kLastAdd, kOwnFma };

// A source of 64 bits names its low word, which must be even. A constant is extended with zeros.
struct Source {
  // Only Bifrost has the last two, and of kConstants it has only zero.
  enum class Kind : uint8_t { kNone, kRegister, kUniform, kConstant, kSpecial, kEmbedded, kPassed };

  Kind kind = Kind::kNone;
  uint8_t index = 0;  // A register, a 32-bit uniform, a place in kConstants, or 2 * Special + word.
  Swizzle swizzle = Swizzle::kNone;
  bool last_use : 1 = false;  // The register's value is undefined afterwards.
  bool abs : 1 = false;
  bool neg : 1 = false;     // Applies after `abs`.
  bool invert : 1 = false;  // Bitwise.

  static constexpr Source reg(unsigned number) { return of(Kind::kRegister, number); }
  static constexpr Source uniform(unsigned word) { return of(Kind::kUniform, word); }
  static constexpr Source table_entry(unsigned place) { return of(Kind::kConstant, place); }
  static constexpr Source zero() { return table_entry(0); }
  static constexpr Source special(Special value, unsigned word = 0) {
    return of(Kind::kSpecial, (2 * static_cast<unsigned>(value)) + word);
  }
  // One of the two literals that go with the instruction.
  static constexpr Source embedded(unsigned which) { return of(Kind::kEmbedded, which); }
  static constexpr Source passed(Passed which) {
    return of(Kind::kPassed, static_cast<unsigned>(which));
  }
  // The entry of kConstants with exactly these bits.
  static constexpr std::optional<Source> constant(uint32_t bits) {
    for (unsigned place = 0; place < kConstants.size(); ++place) {
      if (kConstants[place] == bits) return table_entry(place);
    }
    return std::nullopt;
  }

  constexpr Source swizzled(Swizzle lanes) const {
    Source result = *this;
    result.swizzle = lanes;
    return result;
  }
  constexpr Source negated() const {
    Source result = *this;
    result.neg = !neg;
    return result;
  }
  constexpr Source absolute() const {
    Source result = *this;
    result.abs = true;
    result.neg = false;
    return result;
  }
  constexpr Source inverted() const {
    Source result = *this;
    result.invert = !invert;
    return result;
  }
  // With the same swizzle and modifiers.
  constexpr Source moved_to(Source place) const {
    Source result = *this;
    result.kind = place.kind;
    result.index = place.index;
    result.last_use = false;
    return result;
  }
  constexpr Source last() const {
    Source result = *this;
    result.last_use = true;
    return result;
  }

  constexpr bool is_register() const { return kind == Kind::kRegister; }
  constexpr bool is_fau() const { return kind > Kind::kRegister; }
  constexpr Special special_value() const { return static_cast<Special>(index / 2); }
  constexpr unsigned fau_page() const {
    if (kind == Kind::kUniform) return index / kUniformsPerPage;
    return kind == Kind::kSpecial ? index / 32U : 0;
  }

  bool operator==(const Source&) const = default;

 private:
  static constexpr Source of(Kind kind, unsigned index) {
    return {.kind = kind, .index = static_cast<uint8_t>(index)};
  }
};
static_assert(sizeof(Source) == 4);

// Consecutive registers. More than one must start at an even number.
struct Registers {
  uint8_t first = 0;
  uint8_t count = 0;

  constexpr uint64_t mask() const { return ((uint64_t{1} << count) - 1) << first; }
  bool operator==(const Registers&) const = default;
};

}  // namespace kiln::mali
