#include "tests/benchmarks/opencl/workloads.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>
#include <random>
#include <utility>

namespace kiln::benchmark {
namespace {

using Kind = Argument::Kind;
using Floats = std::vector<float>;
using Words = std::vector<uint32_t>;

constexpr size_t kGroup = 256;
constexpr size_t kTile = 16;

template <typename T>
Argument holding(Kind kind, const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {kind, {bytes.begin(), bytes.end()}};
}

Argument value(auto number) { return holding(Kind::kValue, std::vector{number}); }
Argument input(const auto& values) { return holding(Kind::kInput, values); }
Argument local_words(size_t count) { return holding(Kind::kLocal, Words(count)); }

struct Tolerance {
  // For floats: relative to the expected value, or to 1 if that is larger.
  double error = 1e-4;
  double share_of_outliers = 0;
};

// It starts as `initial`, and then zeros.
template <typename T>
Argument output(std::vector<T> expected, Tolerance tolerance = {}, std::vector<T> initial = {}) {
  initial.resize(expected.size());
  Argument argument = holding(Kind::kOutput, initial);
  argument.is_right = [expected = std::move(expected),
                       tolerance](std::span<const std::byte> bytes) {
    const double error = std::is_integral_v<T> ? 0 : tolerance.error;
    std::vector<T> actual(expected.size());
    std::memcpy(actual.data(), bytes.data(), bytes.size());
    double outliers = 0;
    for (size_t i = 0; i < expected.size(); ++i) {
      const double wanted = expected[i];
      outliers += std::abs(actual[i] - wanted) <= error * std::max(std::abs(wanted), 1.0) ? 0 : 1;
    }
    return outliers <= tolerance.share_of_outliers * expected.size();
  };
  return argument;
}

// From `low` up to `high`, which is left out.
template <typename T>
std::vector<T> random_values(size_t count, double low, double high) {
  static std::mt19937 random(1);
  std::vector<T> values(count);
  for (T& each : values) each = static_cast<T>(low + (high - low) * 0x1p-32 * random());
  return values;
}

Floats random_floats(size_t count) { return random_values<float>(count, -1, 1); }

auto tabulate(int count, auto value_at) {
  std::vector<decltype(value_at(0))> values(count);
  for (int i = 0; i < count; ++i) values[i] = value_at(i);
  return values;
}

auto tabulate_square(int side, auto value_at) {
  return tabulate(side * side, [&](int i) { return value_at(i % side, i / side); });
}

std::vector<size_t> square(size_t side) { return {side, side}; }

Workload product(int n, std::vector<size_t> local) {
  const Floats a = random_floats(n * n);
  const Floats b = random_floats(n * n);
  const Floats c = tabulate_square(n, [&](int column, int row) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
    return sum;
  });
  return {{input(a), input(b), output(c), value(n)}, square(n), std::move(local)};
}

Workload matmul_tiled() { return product(320, square(kTile)); }
Workload matmul_naive() { return product(320, {}); }

Workload reduction(int count) {
  const Floats values = random_floats(count);
  Floats sums(count / kGroup);
  for (int i = 0; i < count; ++i) sums[i / kGroup] += values[i];
  return {
      {input(values), output(sums), local_words(kGroup), value(count)}, {values.size()}, {kGroup}};
}

constexpr int kReducedValues = 1 << 21;

Workload reduce() { return reduction(kReducedValues); }

Workload scan() {
  constexpr int kCount = 1 << 21;
  const Words values = random_values<uint32_t>(kCount, 0, 1000);
  Words sums = values;
  for (int i = 0; i < kCount; ++i) sums[i] += i % kGroup == 0 ? 0 : sums[i - 1];
  return {{input(values), output(sums), local_words(kGroup)}, {kCount}, {kGroup}};
}

Workload nbody() {
  constexpr int kBodies = 3072;
  constexpr float kSoftening = 0.1F;
  const Floats bodies = random_values<float>(4 * kBodies, 0, 10);
  Floats accelerations(bodies.size());
  for (size_t i = 0; i < bodies.size(); i += 4) {
    for (size_t j = 0; j < bodies.size(); j += 4) {
      const std::array d = {bodies[j] - bodies[i], bodies[j + 1] - bodies[i + 1],
                            bodies[j + 2] - bodies[i + 2]};
      const float squared = std::inner_product(d.begin(), d.end(), d.begin(), kSoftening);
      const float pull = bodies[j + 3] / (squared * std::sqrt(squared));
      for (size_t axis = 0; axis < d.size(); ++axis) accelerations[i + axis] += d[axis] * pull;
    }
  }
  return {
      {input(bodies), output(accelerations, {.error = 1e-2}), value(kBodies), value(kSoftening)},
      {kBodies},
      {64}};
}

Workload mandelbrot() {
  constexpr int kSide = 512;
  constexpr int kLimit = 256;
  const auto counts = tabulate_square(kSide, [](int column, int row) {
    const float cx = -2.0F + 3.0F * column / kSide;
    const float cy = -1.25F + 2.5F * row / kSide;
    int count = 0;
    for (float x = 0, y = 0; count < kLimit && x * x + y * y <= 4; ++count) {
      y = 2 * std::exchange(x, x * x - y * y + cx) * y + cy;
    }
    return count;
  });
  // Near the set's edge, fusing a multiply and an add changes the count.
  return {{output(counts, {.share_of_outliers = 0.005}), value(kSide), value(kSide), value(kLimit)},
          square(kSide)};
}

Workload stencil() {
  constexpr int kSide = 3072;
  constexpr float kRate = 0.2F;
  const Floats before = random_floats(kSide * kSide);
  const Floats after = tabulate_square(kSide, [&](int x, int y) {
    const float* const at = &before[y * kSide + x];
    if (std::min(x, y) == 0 || std::max(x, y) == kSide - 1) return *at;
    return *at + kRate * (at[-1] + at[1] + at[-kSide] + at[kSide] - 4 * *at);
  });
  return {{input(before), output(after), value(kSide), value(kRate)}, square(kSide), square(kTile)};
}

Workload saxpy() {
  constexpr int kCount = 1 << 24;
  constexpr float kScale = 2.5F;
  const Floats x = random_floats(kCount);
  const Floats y = random_floats(kCount);
  const Floats sums = tabulate(kCount, [&](int i) { return kScale * x[i] + y[i]; });
  return {{value(kScale), input(x), output(sums, {}, y), value(kCount)}, {kCount}};
}

Workload black_scholes() {
  constexpr int kCount = 1 << 19;
  constexpr float kRate = 0.02F;
  constexpr float kVolatility = 0.3F;
  const Floats price = random_values<float>(kCount, 5, 30);
  const Floats strike = random_values<float>(kCount, 1, 100);
  const Floats years = random_values<float>(kCount, 0.25, 10);
  const auto normal = [](double d) { return std::erfc(-d / std::numbers::sqrt2) / 2; };
  Floats call(kCount);
  Floats put(kCount);
  for (int i = 0; i < kCount; ++i) {
    const double spread = kVolatility * std::sqrt(years[i]);
    const double discounted = strike[i] * std::exp(-kRate * years[i]);
    const double d1 = std::log(price[i] / discounted) / spread + spread / 2;
    call[i] = price[i] * normal(d1) - discounted * normal(d1 - spread);
    put[i] = call[i] + discounted - price[i];
  }
  return {{input(price), input(strike), input(years), output(call), output(put), value(kRate),
           value(kVolatility)},
          {kCount}};
}

Workload histogram() {
  constexpr int kCount = 1 << 22;
  constexpr int kBins = 256;
  const auto values = random_values<uint8_t>(kCount, 0, kBins);
  Words counts(kBins);
  for (const uint8_t each : values) ++counts[each];
  return {{input(values), output(counts), value(kCount)}, {64 * kGroup}, {kGroup}};
}

Workload transpose() {
  constexpr int kSide = 2048;
  const Floats from = random_floats(kSide * kSide);
  const Floats to = tabulate_square(kSide, [&](int x, int y) { return from[x * kSide + y]; });
  return {{input(from), output(to, {.error = 0}), value(kSide)}, square(kSide), square(kTile)};
}

Workload convolution() {
  constexpr int kSide = 1024;
  constexpr int kRadius = 2;
  constexpr int kWidth = 2 * kRadius + 1;
  const Floats from = random_floats(kSide * kSide);
  const Floats weights = random_floats(kWidth * kWidth);
  const auto inside = [](int place) { return std::clamp(place - kRadius, 0, kSide - 1); };
  const Floats to = tabulate_square(kSide, [&](int x, int y) {
    float sum = 0;
    for (int tap = 0; tap < kWidth * kWidth; ++tap) {
      sum += weights[tap] * from[inside(y + tap / kWidth) * kSide + inside(x + tap % kWidth)];
    }
    return sum;
  });
  return {{input(from), output(to), input(weights), value(kSide), value(kRadius)}, square(kSide)};
}

Workload hash() {
  constexpr int kCount = 1 << 20;
  constexpr int kWords = 16;
  const Words keys = random_values<uint32_t>(kCount * kWords, 0, 0x1p32);
  const Words hashes = tabulate(kCount, [&](int i) {
    uint32_t h = 0;
    for (const uint32_t word : std::span(keys).subspan(i * kWords, kWords)) {
      h = std::rotl(h ^ std::rotl(word * 0xcc9e2d51U, 15) * 0x1b873593U, 13) * 5 + 0xe6546b64U;
    }
    h ^= 4 * kWords;
    for (const auto& [shift, factor] : {std::pair{16, 0x85ebca6bU}, {13, 0xc2b2ae35U}, {16, 1}}) {
      h = (h ^ h >> shift) * factor;
    }
    return h;
  });
  return {{input(keys), output(hashes), value(kWords)}, {kCount}};
}

Workload sparse_product() {
  constexpr int kRows = 1 << 18;
  std::vector<int> starts = random_values<int>(kRows + 1, 4, 32);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  const auto columns = random_values<int>(starts.back(), 0, kRows);
  const Floats values = random_floats(starts.back());
  const Floats x = random_floats(kRows);
  const Floats y = tabulate(kRows, [&](int row) {
    float sum = 0;
    for (int i = starts[row]; i < starts[row + 1]; ++i) sum += values[i] * x[columns[i]];
    return sum;
  });
  return {{input(starts), input(columns), input(values), input(x), output(y)}, {kRows}};
}

}  // namespace

const std::map<std::string, Workload (*)()>& timed_workloads() {
  static const std::map<std::string, Workload (*)()> kWorkloads = {
      {"black_scholes", black_scholes},
      {"convolution", convolution},
      {"hash", hash},
      {"histogram", histogram},
      {"mandelbrot", mandelbrot},
      {"matmul_naive", matmul_naive},
      {"matmul_tiled", matmul_tiled},
      {"nbody", nbody},
      {"reduce", reduce},
      {"saxpy", saxpy},
      {"scan", scan},
      {"sparse_product", sparse_product},
      {"stencil", stencil},
      {"transpose", transpose}};
  return kWorkloads;
}

Workload large_reduction() { return reduction(10 * kReducedValues); }
Workload small_product() { return product(2 * kTile, square(kTile)); }
Workload one_increment() { return {{output(Words{1})}, {1}, {1}}; }

}  // namespace kiln::benchmark
