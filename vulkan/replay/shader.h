// What the replayer must know of a SPIR-V module before a driver sees it.

#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "vulkan/registry/schema.h"

namespace kiln::vulkan {

struct Slot {
  uint32_t set;
  uint32_t binding;

  auto operator<=>(const Slot&) const = default;
};

// An image or texel buffer that suits a shader's declaration.
struct ImageShape {
  VkImageViewType type = VK_IMAGE_VIEW_TYPE_2D;
  VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
  VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_1_BIT;
  bool is_integer = false;
  bool is_shadow = false;
};

struct Shader {
  struct EntryPoint {
    std::string name;
    VkShaderStageFlags stage;
    // Where the module gives it as plain numbers.
    std::array<uint32_t, 3> workgroup{1, 1, 1};
  };

  // Refuses what is not SPIR-V, and capabilities and extensions that the registry lacks.
  static Shader read(std::span<const uint32_t> words);

  std::vector<Need> needs;
  std::multimap<uint32_t, EntryPoint> entry_points;
  std::map<Slot, ImageShape> images;
  // On zeros it would fault.
  bool follows_addresses = false;
  // A loop is not ended by comparing integers, so on zeros it may run for ever.
  bool has_uncounted_loop = false;
};

}  // namespace kiln::vulkan
