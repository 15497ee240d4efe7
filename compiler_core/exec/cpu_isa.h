// The instruction sets of CPU code, and which of them this CPU has.

#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kiln::exec {

// Numbered as kiln.v1.CpuTarget.Isa is. Of two sets that a CPU has, the later is the better.
enum class CpuIsa : uint8_t { kX86V3 = 1, kX86V4, kAarch64 };

inline constexpr std::array kCpuIsas = {CpuIsa::kX86V3, CpuIsa::kX86V4, CpuIsa::kAarch64};

constexpr std::string_view name_of(CpuIsa isa) {
  switch (isa) {
    case CpuIsa::kX86V3: return "x86-64-v3";
    case CpuIsa::kX86V4: return "x86-64-v4";
    case CpuIsa::kAarch64: return "aarch64";
  }
  return "unknown";
}

inline bool host_supports(CpuIsa isa) {
#ifdef __x86_64__
  return (isa == CpuIsa::kX86V3 && __builtin_cpu_supports("x86-64-v3")) ||
         (isa == CpuIsa::kX86V4 && __builtin_cpu_supports("x86-64-v4"));
#elif defined(__aarch64__)
  return isa == CpuIsa::kAarch64;
#else
  return false;
#endif
}

}  // namespace kiln::exec
