// What each arithmetic instruction computes. The special functions are correctly rounded, which
// the hardware's need not be.

#include <bit>
#include <cmath>
#include <type_traits>
#include <utility>

#include "compiler_core/targets/intel/simulator/operands.h"

namespace kiln::intel::simulator {
namespace {

// What a channel's function may need besides its sources.
struct Context {
  const Step& step;
  exec::Rounding rounding;
};
using C = const Context&;

// Runs a function of a Context and some sources in each channel.
template <typename Value, auto kFunction, size_t kSources>
void each(RunningThread& thread, const Step& step, uint32_t enabled) {
  const Operands operands(thread, step, enabled);
  const Context context = {step, operands.rounding()};
  std::array<Channels<Value>, kSources> sources;
  for (size_t i = 0; i < kSources; ++i) operands.read(step.sources[i], sources[i]);
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    for (unsigned i = 0, count = operands.channels(); i < count; ++i) {
      sources[0][i] = static_cast<Value>(kFunction(context, sources[kIndex][i]...));
    }
  }(std::make_index_sequence<kSources>());
  operands.write(sources[0]);
}

template <typename Value, auto kFunction>
constexpr Handler kEach = each < Value,
                  kFunction,
                  std::is_invocable_v<decltype(kFunction), C, Value>          ? 1
                  : std::is_invocable_v<decltype(kFunction), C, Value, Value> ? 2
                                                                              : 3 > ;
template <auto kFunction>
constexpr Handler kInteger = kEach<int64_t, kFunction>;
template <auto kFunction>
constexpr Handler kReal = kEach<double, kFunction>;

// Comparisons and selections.

template <typename Value>
uint32_t compared(const Operands& operands, const Step& step, const Channels<Value>& a,
                  const Channels<Value>& b) {
  const Condition condition = step.instruction.condition;
  if constexpr (std::is_integral_v<Value>) {
    if (step.sources[0].type == Type::kUQ) {
      return operands.where([&](unsigned i) { return holds<uint64_t>(condition, a[i], b[i]); });
    }
  } else if (step.instruction.opcode == Opcode::kCmpn) {
    return operands.where([&](unsigned i) {
      return std::isnan(b[i]) ? condition != Condition::kNotEqual : holds(condition, a[i], b[i]);
    });
  }
  return operands.where([&](unsigned i) { return holds(condition, a[i], b[i]); });
}

template <typename Value>
void compare(RunningThread& thread, const Step& step, uint32_t enabled) {
  const Operands operands(thread, step, enabled);
  Channels<Value> a;
  Channels<Value> b;
  operands.read(step.sources[0], a);
  operands.read(step.sources[1], b);
  const uint32_t truths = compared(operands, step, a, b);
  Integers masks;
  for (unsigned i = 0; i < operands.channels(); ++i) masks[i] = -int64_t{truths >> i & 1U};
  operands.store(step.destination, masks);
  operands.set_flag(truths);
}

template <typename Value>
uint32_t compared_with_zero(const Operands& operands, const Step& step) {
  Channels<Value> tested;
  operands.read(step.sources[2], tested);
  return operands.where(
      [&](unsigned i) { return holds<Value>(step.instruction.condition, tested[i], 0); });
}

template <typename Value>
void select(RunningThread& thread, const Step& step, uint32_t enabled) {
  const Operands operands(thread, step, enabled);
  Channels<Value> a;
  Channels<Value> b;
  operands.read(step.sources[0], a);
  operands.read(step.sources[1], b);
  uint32_t firsts = 0;
  if (step.instruction.opcode == Opcode::kCsel) {
    firsts = is_float(step.sources[2].type) ? compared_with_zero<double>(operands, step)
                                            : compared_with_zero<int64_t>(operands, step);
  } else if (step.instruction.condition != Condition::kNone) {
    firsts = compared(operands, step, a, b);
  } else {
    firsts = thread.predicate(step.instruction);
  }
  for (unsigned i = 0; i < operands.channels(); ++i) a[i] = (firsts >> i & 1U) != 0 ? a[i] : b[i];
  operands.write(a);
}

// Integers.

unsigned shift_bits(C c) {
  return size_of(c.step.sources[0].type) == 8 || size_of(c.step.destination.type) == 8 ? 64 : 32;
}

uint64_t shift_right(C c, int64_t value, uint64_t count) {
  const unsigned bits = std::max(16U, 8 * size_of(c.step.sources[0].type));
  return static_cast<uint64_t>(wrapped(value, bits, Type::kUQ)) >> count % shift_bits(c);
}

uint32_t rotate_left(C c, uint32_t value, int64_t count) {
  const auto places = static_cast<int>(count % 32);
  if (size_of(c.step.sources[0].type) == 4) return std::rotl(value, places);
  return std::rotl(static_cast<uint16_t>(value), places);
}

uint32_t reverse_bits(C, uint32_t value) {
  uint32_t reversed = 0;
  for (unsigned i = 0; i < 32; ++i) reversed |= (value >> i & 1U) << (31 - i);
  return reversed;
}

int64_t extract_field(C c, uint32_t width, uint32_t offset, int64_t value) {
  const Type type = c.step.destination.type;
  return width % 32 == 0 ? 0 : wrapped(wrapped(value, 32, type) >> offset % 32, width % 32, type);
}

uint32_t insert_field(C, uint32_t mask, uint32_t field, uint32_t base) {
  return (field << std::countr_zero(mask) % 32 & mask) | (base & ~mask);
}

// From the top, and past the sign of a signed number.
int first_bit_high(C, int64_t value) {
  const auto bits = static_cast<uint32_t>(value < 0 ? ~value : value);
  return bits == 0 ? -1 : std::countl_zero(bits);
}

int64_t dot_bytes(C c, int64_t sum, int64_t a, int64_t b) {
  for (unsigned shift = 0; shift < 32; shift += 8) {
    sum += wrapped(a >> shift, 8, c.step.sources[1].type) *
           wrapped(b >> shift, 8, c.step.sources[2].type);
  }
  return sum;
}

int64_t quotient(C c, int64_t a, int64_t b) {
  if (b != 0) return a / b;
  if (!is_signed_integer(c.step.sources[0].type)) return UINT32_MAX;
  return a < 0 ? INT32_MIN : INT32_MAX;
}

// A mul has left the product with src1's low word in the accumulator, and this adds the rest.
// Without AccWrEn, Gen12 gives the low half.
void multiply_high(RunningThread& thread, const Step& step, uint32_t enabled) {
  const Operands operands(thread, step, enabled);
  Integers a;
  Integers b;
  Integers product;
  operands.read(step.sources[0], a);
  operands.read(step.sources[1], b);
  operands.read(step.accumulator, product);
  const bool gives_low =
      !step.instruction.write_accumulator && thread.generation() == Generation::kGen12;
  for (unsigned i = 0; i < operands.channels(); ++i) {
    const auto top = static_cast<uint64_t>(thread.accumulator_top(step.accumulator.offsets[i]));
    const uint64_t partial = top << 32 | static_cast<uint32_t>(product[i]);
    product[i] = static_cast<int64_t>(partial + (static_cast<uint64_t>(a[i] * (b[i] >> 16)) << 16));
    a[i] = gives_low ? product[i] : wrapped(product[i] >> 32, 32, step.destination.type);
  }
  operands.write(a);
  if (step.instruction.write_accumulator) operands.store(step.accumulator, product);
}

void add_with_carry(RunningThread& thread, const Step& step, uint32_t enabled) {
  const Operands operands(thread, step, enabled);
  Integers a;
  Integers b;
  operands.read(step.sources[0], a);
  operands.read(step.sources[1], b);
  for (unsigned i = 0; i < operands.channels(); ++i) {
    a[i] += step.instruction.opcode == Opcode::kAddc ? b[i] : -b[i];
    b[i] = a[i] >> 32 & 1;
  }
  operands.write(a);
  operands.store(step.accumulator, b);
}

template <typename Value, auto kMultiplyAdd>
void accumulate(RunningThread& thread, const Step& step, uint32_t enabled) {
  const Operands operands(thread, step, enabled);
  Channels<Value> a;
  Channels<Value> b;
  Channels<Value> sum;
  operands.read(step.sources[0], a);
  operands.read(step.sources[1], b);
  operands.read(step.accumulator, sum);
  for (unsigned i = 0; i < operands.channels(); ++i) {
    sum[i] = kMultiplyAdd({step, operands.rounding()}, sum[i], a[i], b[i]);
  }
  operands.write(sum);
}

uint64_t multiply_add_integers(C, uint64_t a, uint64_t b, uint64_t c) { return a + b * c; }

Handler integer_handler(const Instruction& instruction) {
  using U = uint64_t;
  switch (instruction.opcode) {
    case Opcode::kMov: return kInteger<[](C, U a) { return a; }>;
    case Opcode::kSel:
    case Opcode::kCsel: return select<int64_t>;
    case Opcode::kCmp:
    case Opcode::kCmpn: return compare<int64_t>;
    case Opcode::kNot: return kInteger<[](C, U a) { return ~a; }>;
    case Opcode::kAnd: return kInteger<[](C, U a, U b) { return a & b; }>;
    case Opcode::kOr: return kInteger<[](C, U a, U b) { return a | b; }>;
    case Opcode::kXor: return kInteger<[](C, U a, U b) { return a ^ b; }>;
    case Opcode::kShl: return kInteger<[](C c, U a, U b) { return a << b % shift_bits(c); }>;
    case Opcode::kShr: return kInteger<shift_right>;
    case Opcode::kAsr: return kInteger<[](C c, int64_t a, U b) { return a >> b % shift_bits(c); }>;
    case Opcode::kRol: return kInteger<rotate_left>;
    case Opcode::kRor: return kInteger<[](C c, U a, int64_t b) { return rotate_left(c, a, -b); }>;
    case Opcode::kBfrev: return kInteger<reverse_bits>;
    case Opcode::kBfe: return kInteger<extract_field>;
    case Opcode::kBfi1:
      return kInteger<[](C, U width, U offset) {
        return first_channels(width % 32) << offset % 32;
      }>;
    case Opcode::kBfi2: return kInteger<insert_field>;
    case Opcode::kLzd: return kInteger<[](C, uint32_t a) { return std::countl_zero(a); }>;
    case Opcode::kFbh: return kInteger<first_bit_high>;
    case Opcode::kFbl:
      return kInteger<[](C, uint32_t a) { return a == 0 ? -1 : std::countr_zero(a); }>;
    case Opcode::kCbit: return kInteger<[](C, uint32_t a) { return std::popcount(a); }>;
    case Opcode::kAdd: return kInteger<[](C, U a, U b) { return a + b; }>;
    case Opcode::kMul: return kInteger<[](C, U a, U b) { return a * b; }>;
    case Opcode::kMad: return kInteger<multiply_add_integers>;
    case Opcode::kMac: return accumulate<int64_t, multiply_add_integers>;
    case Opcode::kAvg: return kInteger<[](C, int64_t a, int64_t b) { return (a + b + 1) >> 1; }>;
    case Opcode::kMach: return multiply_high;
    case Opcode::kAddc:
    case Opcode::kSubb: return add_with_carry;
    case Opcode::kDp4a: return kInteger<dot_bytes>;
    default: break;
  }
  if (instruction.math == Math::kQuotient) return kInteger<quotient>;
  if (instruction.math != Math::kRemainder) return nullptr;
  return kInteger<[](C, int64_t a, int64_t b) { return b == 0 ? UINT32_MAX : a % b; }>;
}

// Floats.

bool is_double(C c) { return c.step.execution_bits == 64; }

double add(C c, double a, double b) {
  // To round a sum of floats to nearest twice does no harm.
  return c.rounding == exec::Rounding::kNearestEven ? a + b : exec::sum_to_odd(a, b, c.rounding);
}

// The product of two floats is exact as a double.
double multiply_add(C c, double sum, double a, double b) {
  return is_double(c) ? std::fma(a, b, sum) : exec::sum_to_odd(a * b, sum, c.rounding);
}

// The first source is a plane's x, y, nothing and constant. `line` has no y.
void evaluate_plane(RunningThread& thread, const Step& step, uint32_t enabled) {
  const Operands operands(thread, step, enabled);
  Reals plane;
  Reals u;
  Reals v = {};
  operands.read(step.sources[0], plane);
  operands.read(step.sources[1], u);
  const bool has_v = step.instruction.opcode == Opcode::kPln;
  if (has_v) operands.read(step.sources[2], v);
  for (unsigned i = 0; i < operands.channels(); ++i) {
    u[i] = plane[0] * u[i] + (has_v ? plane[1] * v[i] + plane[3] : plane[3]);
  }
  operands.write(u);
}

// Of each four channels.
void dot_product(RunningThread& thread, const Step& step, uint32_t enabled) {
  const Operands operands(thread, step, enabled);
  const Opcode opcode = step.instruction.opcode;
  const unsigned count = opcode == Opcode::kDp4 ? 4 : opcode == Opcode::kDp2 ? 2 : 3;
  Reals a;
  Reals b;
  operands.read(step.sources[0], a);
  operands.read(step.sources[1], b);
  for (unsigned first = 0; first < operands.channels(); first += 4) {
    double sum = a[first] * b[first];
    for (unsigned i = first + 1; i < first + count; ++i) sum += a[i] * b[i];
    std::fill_n(&a[first], 4, opcode == Opcode::kDph ? sum + b[first + 3] : sum);
  }
  operands.write(a);
}

Handler math_handler(Math function) {
  switch (function) {
    case Math::kInverse: return kReal<[](C, double a) { return 1 / a; }>;
    case Math::kLog: return kReal<[](C, double a) { return std::log2(a); }>;
    case Math::kExp: return kReal<[](C, double a) { return std::exp2(a); }>;
    case Math::kSqrt: return kReal<[](C, double a) { return std::sqrt(a); }>;
    case Math::kRsqrt: return kReal<[](C, double a) { return 1 / std::sqrt(a); }>;
    case Math::kSin: return kReal<[](C, double a) { return std::sin(a); }>;
    case Math::kCos: return kReal<[](C, double a) { return std::cos(a); }>;
    case Math::kDivide: return kReal<[](C, double a, double b) { return a / b; }>;
    case Math::kPow: return kReal<[](C, double a, double b) { return std::pow(std::abs(a), b); }>;
    default: return nullptr;
  }
}

Handler float_handler(const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::kDp4:
    case Opcode::kDph:
    case Opcode::kDp3:
    case Opcode::kDp2: return dot_product;
    case Opcode::kF32to16:
    case Opcode::kF16to32:
    case Opcode::kDim:
    case Opcode::kMov: return kReal<[](C, double a) { return a; }>;
    case Opcode::kSel:
      if (instruction.condition == Condition::kLess) {
        return kReal<[](C, double a, double b) { return exec::lesser(a, b); }>;
      }
      if (instruction.condition == Condition::kGreaterOrEqual) {
        return kReal<[](C, double a, double b) { return exec::greater(a, b); }>;
      }
      return select<double>;
    case Opcode::kCsel: return select<double>;
    case Opcode::kCmp:
    case Opcode::kCmpn: return compare<double>;
    case Opcode::kAdd: return kReal<add>;
    case Opcode::kMul: return kReal<[](C, double a, double b) { return a * b; }>;
    case Opcode::kMad: return kReal<multiply_add>;
    case Opcode::kMac: return accumulate<double, multiply_add>;
    case Opcode::kLrp:
      return kReal<[](C, double t, double a, double b) { return t * a + (1 - t) * b; }>;
    case Opcode::kFrc: return kReal<[](C c, double a) { return add(c, a, -std::floor(a)); }>;
    case Opcode::kRndu: return kReal<[](C, double a) { return std::ceil(a); }>;
    case Opcode::kRndd: return kReal<[](C, double a) { return std::floor(a); }>;
    case Opcode::kRnde: return kReal<[](C, double a) { return std::nearbyint(a); }>;
    case Opcode::kRndz: return kReal<[](C, double a) { return std::trunc(a); }>;
    case Opcode::kLine:
    case Opcode::kPln: return evaluate_plane;
    default: return math_handler(instruction.math);
  }
}

}  // namespace

Handler alu_handler(const Step& step) {
  const Instruction& instruction = step.instruction;
  const bool has_floats = is_float(step.sources[0].type);
  if (!has_floats && instruction.saturate && step.execution_bits == 64 &&
      instruction.opcode != Opcode::kMov) {
    refuse_unsupported("saturating arithmetic on 64 bits is not modelled");
  }
  const Handler handler = has_floats ? float_handler(instruction) : integer_handler(instruction);
  if (handler == nullptr) refuse_unsupported("its meaning for these types is not modelled");
  return handler;
}

}  // namespace kiln::intel::simulator
