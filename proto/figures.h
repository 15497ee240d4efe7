// The figures by which shaders are compared, in reports and on the dashboard.

#pragma once

#include <kiln/v1/compile.pb.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>

namespace kiln::protocol {

// Less is better in each. Cycles are those of the limiting unit, and only a GPU has them.
enum class Metric : uint8_t { kCycles, kInstructions, kRegisters, kSpills, kCodeBytes };
inline constexpr std::array kMetrics = {Metric::kCycles, Metric::kInstructions, Metric::kRegisters,
                                        Metric::kSpills, Metric::kCodeBytes};

inline std::string name_of(Metric metric) {
  return std::array{"cycles", "instructions", "registers", "spills",
                    "code_bytes"}[static_cast<size_t>(metric)];
}

inline std::optional<double> measure(const v1::ShaderStats& stats, Metric metric) {
  switch (metric) {
    case Metric::kInstructions: return stats.instructions();
    case Metric::kRegisters: return stats.registers();
    case Metric::kSpills: return stats.spills();
    case Metric::kCodeBytes: return stats.code_bytes();
    case Metric::kCycles: break;
  }
  if (!stats.has_limiting_unit()) return std::nullopt;
  return std::max({stats.fma_cycles(), stats.cvt_cycles(), stats.sfu_cycles(),
                   stats.load_store_cycles(), stats.varying_cycles(), stats.texture_cycles()});
}

}  // namespace kiln::protocol
