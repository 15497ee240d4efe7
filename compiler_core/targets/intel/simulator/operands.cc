#include "compiler_core/targets/intel/simulator/operands.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>

namespace kiln::intel::simulator {
namespace {

using exec::Rounding;

// Bits of cr0.0.
constexpr unsigned kRoundingShift = 4;
constexpr uint32_t kKeepsDoubleSubnormals = 1U << 6;
constexpr uint32_t kKeepsFloatSubnormals = 1U << 7;
constexpr uint32_t kKeepsHalfSubnormals = 1U << 10;

struct Limits {
  int64_t least = 0;
  uint64_t most = 0;
};

Limits limits_of(Type type) {
  const uint64_t all = ~uint64_t{0} >> (64 - 8 * size_of(type));
  if (!is_signed_integer(type)) return {0, all};
  return {-static_cast<int64_t>(all / 2) - 1, all / 2};
}

int64_t clamped(int64_t value, Type from, Limits limits) {
  if (value < 0 && from != Type::kUQ) return std::max(value, limits.least);
  return static_cast<int64_t>(std::min<uint64_t>(value, limits.most));
}

int64_t to_integer(double value, Limits limits) {
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(limits.least)) return limits.least;
  if (value >= static_cast<double>(limits.most)) return static_cast<int64_t>(limits.most);
  return value < 0 ? static_cast<int64_t>(value)
                   : static_cast<int64_t>(static_cast<uint64_t>(value));
}

// Rounded to odd, unless it is to stay a double.
double to_real(int64_t value, Type from, Type to) {
  constexpr int64_t kLowWord = 0xffffffff;
  const auto low = static_cast<double>(value & kLowWord);
  const double high = from == Type::kUQ
                          ? static_cast<double>(static_cast<uint64_t>(value & ~kLowWord))
                          : static_cast<double>(value & ~kLowWord);
  return to == Type::kDF ? high + low : exec::sum_to_odd(high, low, Rounding::kNearestEven);
}

}  // namespace

Rounding Operands::rounding() const {
  return static_cast<Rounding>(thread_.registers()[kControlRegister][0] >> kRoundingShift & 3U);
}

template <typename Stored, typename Value>
void Operands::gather(const Location& source, Channels<Value>& values, auto&& convert) const {
  const std::byte* base = source.file == File::kImmediate ? source.literal.data() : thread_.bytes();
  const auto load = [&](unsigned offset) {
    Stored stored;
    std::memcpy(&stored, base + offset, sizeof stored);
    return static_cast<Value>(convert(stored));
  };
  const unsigned count = channels();
  if (source.is_scalar) {
    std::fill_n(values.begin(), count, load(source.offsets[0]));
    return;
  }
  const Channels<uint16_t>& offsets = thread_.offsets_of(step_, source);
  for (unsigned i = 0; i < count; ++i) values[i] = load(offsets[i]);
}

void Operands::read(const Location& source, Integers& values) const {
  const std::identity same;
  switch (source.type) {
    case Type::kUD: gather<uint32_t>(source, values, same); break;
    case Type::kD: gather<int32_t>(source, values, same); break;
    case Type::kUW: gather<uint16_t>(source, values, same); break;
    case Type::kW: gather<int16_t>(source, values, same); break;
    case Type::kUB: gather<uint8_t>(source, values, same); break;
    case Type::kB: gather<int8_t>(source, values, same); break;
    case Type::kUQ:
    case Type::kQ: gather<int64_t>(source, values, same); break;
    default: internal_error("it mixes floats and integers");
  }
  if (!source.negate && !source.absolute) return;

  const bool inverts = info(step_.instruction.opcode).has(OpcodeInfo::kInverts) &&
                       thread_.generation() != Generation::kGen7;
  // A narrower source is widened first, and the accumulator has bits to spare.
  const bool wraps =
      8 * size_of(source.type) == step_.execution_bits && source.file != File::kAccumulator;
  for (int64_t& value : std::span(values).first(channels())) {
    auto bits = static_cast<uint64_t>(value);
    if (source.absolute && value < 0 && source.type != Type::kUQ) bits = -bits;
    if (source.negate) bits = inverts ? ~bits : -bits;
    value = static_cast<int64_t>(bits);
    if (wraps) value = wrapped(value, step_.execution_bits, source.type);
  }
}

void Operands::read(const Location& source, Reals& values) const {
  switch (source.type) {
    case Type::kF: gather<float>(source, values, std::identity()); break;
    case Type::kDF: gather<double>(source, values, std::identity()); break;
    case Type::kHF: gather<uint16_t>(source, values, exec::decode_half); break;
    default: internal_error("it mixes floats and integers");
  }
  flush(source.type, values);
  const std::span used = std::span(values).first(channels());
  if (source.absolute) std::ranges::for_each(used, [](double& value) { value = std::abs(value); });
  if (source.negate) std::ranges::for_each(used, [](double& value) { value = -value; });
}

void Operands::flush(Type type, Reals& values) const {
  const uint32_t kept =
      thread_.registers()[kControlRegister][0] | (step_.keeps_halves ? kKeepsHalfSubnormals : 0);
  const auto [bit, least] = type == Type::kF    ? std::pair(kKeepsFloatSubnormals, 0x1p-126)
                            : type == Type::kHF ? std::pair(kKeepsHalfSubnormals, 0x1p-14)
                                                : std::pair(kKeepsDoubleSubnormals, 0x1p-1022);
  if ((kept & bit) != 0 && (type != Type::kF || thread_.generation() != Generation::kGen7)) return;
  for (double& value : std::span(values).first(channels())) {
    value = std::abs(value) < least ? std::copysign(0.0, value) : value;
  }
}

template <typename Stored>
void Operands::scatter(const Location& destination, const Integers& bits) const {
  const Channels<uint16_t>& offsets = thread_.offsets_of(step_, destination);
  std::byte* base = thread_.bytes();
  for (const uint32_t i : exec::LaneSet(enabled_)) {
    const auto stored = static_cast<Stored>(bits[i]);
    std::memcpy(base + offsets[i], &stored, sizeof stored);
  }
}

void Operands::store(const Location& destination, const Integers& bits) const {
  if (destination.file == File::kNull) return;
  switch (size_of(destination.type)) {
    case 1: scatter<uint8_t>(destination, bits); break;
    case 2: scatter<uint16_t>(destination, bits); break;
    case 4: scatter<uint32_t>(destination, bits); break;
    default: scatter<uint64_t>(destination, bits);
  }
  if (destination.file != File::kAccumulator) return;
  for (const uint32_t i : exec::LaneSet(enabled_)) {
    thread_.accumulator_top(destination.offsets[i]) = static_cast<int32_t>(bits[i] >> 32);
  }
}

void Operands::commit(const Integers& bits) const {
  store(step_.destination, bits);
  if (step_.instruction.write_accumulator) store(step_.accumulator, bits);
}

void Operands::write(Integers& values) const {
  const Instruction& instruction = step_.instruction;
  const Type from = step_.sources[0].type;
  const Type to = step_.destination.type;
  if (is_float(to)) {
    Reals reals;
    for (unsigned i = 0; i < channels(); ++i) reals[i] = to_real(values[i], from, to);
    write(reals);
    return;
  }
  const auto fitted = [&](unsigned i) { return wrapped(values[i], 8 * size_of(to), to); };
  if (instruction.condition == Condition::kOverflow) {
    set_flag(where([&](unsigned i) { return fitted(i) != values[i]; }));
  }
  if (instruction.saturate) {
    for (unsigned i = 0; i < channels(); ++i) values[i] = clamped(values[i], from, limits_of(to));
  }
  commit(values);
  if (!step_.writes_flag || instruction.condition == Condition::kOverflow) return;
  set_flag(where([&](unsigned i) {
    return to == Type::kUQ ? holds<uint64_t>(instruction.condition, values[i], 0)
                           : holds<int64_t>(instruction.condition, fitted(i), 0);
  }));
}

void Operands::write_as_integers(const Reals& values) const {
  const Limits limits = limits_of(step_.destination.type);
  Integers bits;
  for (unsigned i = 0; i < channels(); ++i) bits[i] = to_integer(values[i], limits);
  commit(bits);
  if (!step_.writes_flag) return;
  set_flag(
      where([&](unsigned i) { return holds<int64_t>(step_.instruction.condition, bits[i], 0); }));
}

void Operands::write(Reals& values) const {
  const Type to = step_.destination.type;
  if (!is_float(to)) {
    write_as_integers(values);
    return;
  }
  const std::span used = std::span(values).first(channels());
  if (step_.instruction.saturate) {
    for (double& value : used) value = value > 0 ? std::min(value, 1.0) : 0;
  }
  const Rounding mode = rounding();
  if (to == Type::kF && mode == Rounding::kNearestEven) {
    for (double& value : used) value = static_cast<float>(value);
  } else if (to != Type::kDF) {
    for (double& value : used) value = exec::round_to_width(value, 8 * size_of(to), mode);
  } else if (mode != Rounding::kNearestEven) {
    refuse_unsupported("doubles are rounded only to nearest");
  }
  flush(to, values);

  Integers bits;
  for (unsigned i = 0; i < used.size(); ++i) {
    const auto single = static_cast<float>(values[i]);
    bits[i] = to == Type::kF    ? std::bit_cast<uint32_t>(single)
              : to == Type::kHF ? exec::encode_half(single)
                                : std::bit_cast<int64_t>(values[i]);
  }
  commit(bits);
  if (!step_.writes_flag) return;
  set_flag(where([&](unsigned i) { return holds(step_.instruction.condition, values[i], 0.0); }));
}

}  // namespace kiln::intel::simulator
