// Reads an instruction's sources and writes its result, with the conversions, modifiers and flags
// that all arithmetic shares. Integers are worked on in 64 bits, and floats as doubles.

#pragma once

#include <cstdint>

#include "compiler_core/exec/rounding.h"
#include "compiler_core/targets/intel/simulator/thread.h"

namespace kiln::intel::simulator {

using Integers = Channels<int64_t>;
using Reals = Channels<double>;

// Extends the low bits of a value.
constexpr int64_t wrapped(int64_t value, unsigned bits, Type signed_as) {
  const uint64_t raised = static_cast<uint64_t>(value) << (64 - bits);
  return is_signed_integer(signed_as) ? static_cast<int64_t>(raised) >> (64 - bits)
                                      : static_cast<int64_t>(raised >> (64 - bits));
}

template <typename Number>
constexpr bool holds(Condition condition, Number a, Number b) {
  switch (condition) {
    case Condition::kEqual: return a == b;
    case Condition::kNotEqual: return a != b;
    case Condition::kGreater: return a > b;
    case Condition::kGreaterOrEqual: return a >= b;
    case Condition::kLess: return a < b;
    case Condition::kLessOrEqual: return a <= b;
    case Condition::kUnordered: return !(a <= b || a > b);
    default: return false;
  }
}

class Operands {
 public:
  Operands(RunningThread& thread, const Step& step, uint32_t enabled)
      : thread_(thread),
        step_(step),
        enabled_(enabled & step.instruction.write_mask * 0x11111111U) {}

  unsigned channels() const { return step_.instruction.channels; }
  exec::Rounding rounding() const;

  void read(const Location& source, Integers& values) const;
  void read(const Location& source, Reals& values) const;

  // Saturates and converts the values, stores them and sets the flag.
  void write(Integers& values) const;
  // Each is exact, or rounded to odd.
  void write(Reals& values) const;
  // Only stores them, in the enabled channels.
  void store(const Location& destination, const Integers& bits) const;
  void set_flag(uint32_t values) const { thread_.set_flag(step_.instruction, enabled_, values); }

  // A bit for each channel.
  uint32_t where(auto&& test) const {
    uint32_t bits = 0;
    for (unsigned i = 0; i < channels(); ++i) bits |= (test(i) ? 1U : 0U) << i;
    return bits;
  }

 private:
  template <typename Stored, typename Value>
  void gather(const Location& source, Channels<Value>& values, auto&& convert) const;
  template <typename Stored>
  void scatter(const Location& destination, const Integers& bits) const;
  void commit(const Integers& bits) const;
  void flush(Type type, Reals& values) const;
  void write_as_integers(const Reals& values) const;

  RunningThread& thread_;
  const Step& step_;
  uint32_t enabled_;
};

}  // namespace kiln::intel::simulator
