// The largest modules that Kiln reads.

#pragma once

#include <cstddef>
#include <cstdint>

namespace kiln::spirv {

inline constexpr size_t kMaxModuleBytes = size_t{256} << 20;
// The specification's universal limit.
inline constexpr uint32_t kMaxIdBound = 4'194'303;
inline constexpr uint32_t kMaxCallDepth = 512;

}  // namespace kiln::spirv
