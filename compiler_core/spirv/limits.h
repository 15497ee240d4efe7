// The largest modules that Kiln reads.

#pragma once

#include <cstddef>
#include <cstdint>

namespace kiln::spirv {

inline constexpr size_t kMaxModuleBytes = size_t{256} << 20;
// The specification's universal limit.
inline constexpr uint32_t kMaxIdBound = 4'194'303;
inline constexpr uint32_t kMaxCallDepth = 512;
// The specification's too.
inline constexpr uint32_t kMaxConstructDepth = 1023;
inline constexpr uint32_t kMaxTypeDepth = 256;
// A type and its members, and theirs in turn. An array's elements count as one.
inline constexpr uint32_t kMaxTypeParts = 1U << 18;
inline constexpr uint32_t kMaxGroupedDecorations = 1U << 20;

// SPIRV-Tools takes quadratic time in these. Blocks count only in a function that Kiln cannot prove
// sound itself: one that is not, or that has dead blocks.
inline constexpr uint32_t kMaxLoopsInFunction = 8192;
inline constexpr uint32_t kMaxUnprovenBlocks = 16384;

}  // namespace kiln::spirv
