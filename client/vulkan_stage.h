// Vulkan's names for stages, which captures and kiln.h both use.

#pragma once

#include <kiln/v1/compile.pb.h>

#include <array>
#include <bit>
#include <cstdint>

namespace kiln::client {

// Unspecified unless `bit` is one VkShaderStageFlagBits, of a graphics or compute pipeline.
inline v1::Stage stage_of_bit(uint32_t bit) {
  constexpr std::array kStages = {
      v1::STAGE_VERTEX,   v1::STAGE_TESS_CONTROL, v1::STAGE_TESS_EVALUATION,
      v1::STAGE_GEOMETRY, v1::STAGE_FRAGMENT,     v1::STAGE_COMPUTE,
      v1::STAGE_TASK,     v1::STAGE_MESH};
  const bool is_known = std::has_single_bit(bit) && bit >> kStages.size() == 0;
  return is_known ? kStages[std::countr_zero(bit)] : v1::STAGE_UNSPECIFIED;
}

}  // namespace kiln::client
