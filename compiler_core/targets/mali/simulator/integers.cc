// Integer arithmetic, shifts, moves, choices and comparisons.

#include <algorithm>
#include <bit>
#include <functional>

#include "compiler_core/targets/mali/simulator/operands.h"

namespace kiln::mali::simulator {
namespace {

using Exact = __int128;

Exact exact(const Operands& x, unsigned source) {
  return x.is_signed() ? Exact{x.signed_bits(source)} : Exact{x.bits(source)};
}

uint64_t wrapped_or_saturated(const Operands& x, Exact value) {
  if (!x.has(Flag::kSaturate)) return value;
  const Exact most = low_bits(x.width() - (x.is_signed() ? 1 : 0));
  return std::clamp(value, x.is_signed() ? -most - 1 : 0, most);
}

template <typename Combine>
uint64_t arithmetic(const Operands& x) {
  return wrapped_or_saturated(x, Combine()(exact(x, 0), exact(x, 1)));
}

uint64_t multiply_words(const Operands& x) {
  return (x.bits(0) & UINT32_MAX) * (x.bits(1) & UINT32_MAX);
}

uint64_t shift_and_add(const Operands& x) {
  return x.bits(0) + (static_cast<uint64_t>(x.integer(1)) << x.instruction().immediate);
}

int64_t halve_sum(const Operands& x) {
  return (x.integer(0) + x.integer(1) + (x.has(Flag::kRoundUp) ? 1 : 0)) >> 1;
}

uint64_t dot_bytes(const Operands& x) {
  Exact sum = exact(x, 2);
  for (uint32_t shift = 0; shift < 32; shift += 8) {
    const auto byte = [&](unsigned source) {
      const uint64_t bits = x.bits(source) >> shift & 0xffU;
      return x.is_signed() ? sign_extended(bits, 8) : static_cast<int64_t>(bits);
    };
    sum += Exact{byte(0)} * byte(1);
  }
  return wrapped_or_saturated(x, sum);
}

uint64_t leading_zeros(const Operands& x) { return x.width() - std::bit_width(x.bits(0)); }

enum class Shift : uint8_t { kLeft, kRight };

// Mesa hands over the amount unmasked for shifts that wrap, so the hardware must mask it.
template <Shift kShift, typename Combine>
uint64_t shift_and_combine(const Operands& x) {
  const uint32_t amount = x.bits(1) % x.width();
  uint64_t shifted = x.bits(0) << amount;
  if (kShift == Shift::kRight) {
    shifted = x.has(Flag::kArithmetic) ? sign_extended(x.bits(0), x.width()) >> amount
                                       : x.bits(0) >> amount;
  }
  const uint64_t result =
      Combine()(shifted, x.instruction().sources[2].invert ? ~x.bits(2) : x.bits(2));
  return x.has(Flag::kInvertResult) ? ~result : result;
}

uint64_t multiplex(const Operands& x) {
  switch (x.get<Mux>()) {
    case Mux::kNegative: return x.bits(x.signed_bits(2) < 0 ? 0 : 1);
    case Mux::kIntZero: return x.bits(x.bits(2) == 0 ? 0 : 1);
    case Mux::kFloatZero: return x.bits((x.bits(2) & low_bits(x.width() - 1)) == 0 ? 0 : 1);
    default: return (x.bits(0) & x.bits(2)) | (x.bits(1) & ~x.bits(2));
  }
}

uint64_t truth(const Operands& x, bool value) {
  if (!value) return 0;
  switch (x.get<ResultType>()) {
    case ResultType::kAllOnes: return ~uint64_t{0};
    case ResultType::kFloatOne: return exec::bits_of_real(1, x.width());
    default: return 1;
  }
}

template <typename Combine>
uint64_t compare_and_combine(const Operands& x) {
  return truth(x, Combine()(compares(x), x.bits(2) != 0));
}

// Between equal high words, the low words' result decides.
uint64_t compare_words(const Operands& x) {
  const bool defers = x.get<ResultType>() != ResultType::kPartial && x.bits(0) == x.bits(1);
  return truth(x, defers ? x.bits(2) != 0 : compares(x));
}

Handler shift_handler(Opcode opcode) {
  switch (opcode) {
    case Opcode::kLshiftAnd: return each_element<shift_and_combine<Shift::kLeft, std::bit_and<>>>;
    case Opcode::kLshiftOr: return each_element<shift_and_combine<Shift::kLeft, std::bit_or<>>>;
    case Opcode::kLshiftXor: return each_element<shift_and_combine<Shift::kLeft, std::bit_xor<>>>;
    case Opcode::kRshiftAnd: return each_element<shift_and_combine<Shift::kRight, std::bit_and<>>>;
    case Opcode::kRshiftOr: return each_element<shift_and_combine<Shift::kRight, std::bit_or<>>>;
    case Opcode::kRshiftXor: return each_element<shift_and_combine<Shift::kRight, std::bit_xor<>>>;
    default: return nullptr;
  }
}

}  // namespace

Handler integer_handler(Opcode opcode) {
  using X = const Operands&;
  switch (opcode) {
    case Opcode::kMov:
    case Opcode::kS8ToS32:
    case Opcode::kU8ToU32:
    case Opcode::kS16ToS32:
    case Opcode::kU16ToU32:
    case Opcode::kV2S8ToV2S16:
    case Opcode::kV2U8ToV2U16: return each_element<[](X x) { return x.integer(0); }>;
    case Opcode::kMkvec16: return each_element<[](X x) { return x.bits(0) | x.bits(1) << 16U; }>;
    // Valhall's has a half where Bifrost's has two more bytes.
    case Opcode::kMkvec8:
      return each_element<[](X x) {
        return x.bits(0) | x.bits(1) << 8U | x.bits(2) << 16U | x.bits(3) << 24U;
      }>;
    case Opcode::kCsel: return each_element<[](X x) { return x.bits(compares(x) ? 2 : 3); }>;
    case Opcode::kMux: return each_element<multiplex>;

    case Opcode::kIadd:
    case Opcode::kIaddImm: return each_element<arithmetic<std::plus<>>>;
    case Opcode::kIsub: return each_element<arithmetic<std::minus<>>>;
    case Opcode::kImul: return each_element<arithmetic<std::multiplies<>>>;
    case Opcode::kImuld: return each_element<multiply_words>;
    case Opcode::kShaddx: return each_element<shift_and_add>;
    case Opcode::kHadd: return each_element<halve_sum>;
    case Opcode::kIdpadd: return each_element<dot_bytes>;
    case Opcode::kIabs: return each_element<[](X x) { return std::abs(x.integer(0)); }>;
    case Opcode::kClz: return each_element<leading_zeros>;
    case Opcode::kPopcount: return each_element<[](X x) { return std::popcount(x.bits(0)); }>;
    case Opcode::kBitrev:
      return each_element<[](X x) { return __builtin_bitreverse32(x.bits(0)); }>;

    case Opcode::kIcmpOr:
    case Opcode::kFcmpOr: return each_element<compare_and_combine<std::logical_or<>>>;
    case Opcode::kIcmpAnd:
    case Opcode::kFcmpAnd: return each_element<compare_and_combine<std::logical_and<>>>;
    case Opcode::kIcmpMulti: return each_element<compare_words>;
    default: return shift_handler(opcode);
  }
}

}  // namespace kiln::mali::simulator
