// Vulkan's standard sample locations.

#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace kiln {

// In sixteenths of a pixel, from its top left corner.
struct SamplePosition {
  uint8_t x;
  uint8_t y;
};

// The count is 1, 2, 4, 8 or 16.
inline std::span<const SamplePosition> sample_positions(uint32_t count) {
  // clang-format off
  static constexpr auto kPositions = std::to_array<SamplePosition>({
      {8, 8},
      {12, 12}, {4, 4},
      {6, 2}, {14, 6}, {2, 10}, {10, 14},
      {9, 5}, {7, 11}, {13, 9}, {5, 3}, {3, 13}, {1, 7}, {11, 15}, {15, 1},
      {9, 9}, {7, 5}, {5, 10}, {12, 7}, {3, 6}, {10, 13}, {13, 11}, {11, 3},
      {6, 14}, {8, 1}, {4, 2}, {2, 12}, {0, 8}, {15, 4}, {14, 15}, {1, 0}});
  // clang-format on
  return std::span(kPositions).subspan(count - 1, count);
}

}  // namespace kiln
