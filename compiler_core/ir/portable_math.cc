#include "compiler_core/ir/portable_math.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

namespace kiln::ir {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// sin(x + quarter_turns * pi / 2).
double turned_sin(double x, int64_t quarter_turns) {
  if (!std::isfinite(x)) return kNan;
  constexpr double kHalfPiHigh = std::numbers::pi / 2;
  constexpr double kHalfPiLow = 6.123233995736766e-17;
  // Out here floats lie many turns apart, so any value in range will do.
  if (std::abs(x) > 0x1p48) x = std::fmod(x, 4 * kHalfPiHigh);

  const double turns = std::nearbyint(x / kHalfPiHigh);
  const double rest = turns == 0 ? x : std::fma(-turns, kHalfPiHigh, x) - turns * kHalfPiLow;
  const auto quadrant = static_cast<uint64_t>(static_cast<int64_t>(turns) + quarter_turns) % 4;
  const bool is_sine = quadrant % 2 == 0;

  double sum = 1;
  for (int n = is_sine ? 17 : 16; n > 1; n -= 2) sum = 1 - sum * rest * rest / (n * (n - 1));
  if (is_sine) sum *= rest;
  return quadrant < 2 ? sum : -sum;
}

}  // namespace

double portable_exp2(double x) {
  if (std::isnan(x)) return x;
  x = std::clamp(x, -2000.0, 2000.0);
  const double whole = std::nearbyint(x);
  const double rest = (x - whole) * std::numbers::ln2;
  double sum = 1;
  for (int n = 13; n > 0; --n) sum = 1 + sum * rest / n;
  return std::ldexp(sum, static_cast<int>(whole));
}

double portable_log2(double x) {
  if (x == 0) return -kInfinity;
  if (x == kInfinity) return x;
  if (!(x > 0)) return kNan;
  int exponent = 0;
  double mantissa = std::frexp(x, &exponent);
  if (mantissa < std::numbers::sqrt2 / 2) {
    mantissa *= 2;
    --exponent;
  }
  // ln(m) = 2 atanh((m - 1) / (m + 1))
  const double ratio = (mantissa - 1) / (mantissa + 1);
  double sum = 0;
  for (int n = 21; n > 0; n -= 2) sum = 1.0 / n + sum * ratio * ratio;
  return exponent + 2 * ratio * sum * std::numbers::log2e;
}

double portable_sin(double x) { return turned_sin(x, 0); }
double portable_cos(double x) { return turned_sin(x, 1); }

}  // namespace kiln::ir
