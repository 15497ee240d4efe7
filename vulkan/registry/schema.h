// What generate.py makes of Vulkan's registry. Capture and replay both follow these tables.

#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>

namespace kiln::vulkan {

// The structures of kiln.xml, one for each command that sets dynamic state, and `StateCommands`,
// a tuple of those.
#include "vulkan/registry/types.inc"

// The names of versions, extensions, features or properties, parted by "|". A driver needs any one
// of them. Empty if every driver will do.
using Need = std::string_view;

struct Value {
  uint64_t number;
  Need need;
};

enum class Kind : uint8_t {
  kUnsigned,
  kSigned,
  kFloat,
  kEnum,
  kFlags,
  kHandle,
  kString,
  kStructure,
};

enum class Shape : uint8_t {
  kOne,
  // `count` elements in place.
  kFixed,
  kPointer,
  // A pointer to as many elements, or bits, as the member numbered `count` says.
  kArray,
  kBitArray,
};

struct Structure;

struct Member {
  // As Fossilize spells it.
  const char* name;
  uint16_t offset;
  // Of one element.
  uint16_t size;
  // Whether the pointer may be null.
  bool is_optional;
  Shape shape;
  uint16_t count;
  Kind kind;
  // One of these, according to `kind`. The values are sorted.
  std::span<const Value> values;
  const Structure* structure;
  VkObjectType object;
};

inline constexpr VkStructureType kUntyped = VK_STRUCTURE_TYPE_MAX_ENUM;

struct Structure {
  const char* name;
  VkStructureType type;
  uint16_t size;
  // Without sType and pNext.
  std::span<const Member> members;
  // What it may be chained to.
  std::span<const VkStructureType> parents;
  Need need;
};

// A structure of features, with a VkBool32 for each name. The first is VkPhysicalDeviceFeatures2.
struct FeatureGroup {
  VkStructureType type;
  std::span<const char* const> names;
  Need need;
  // Fossilize records only those that change compiled code.
  bool is_in_fossilize;
};

// A property that SPIR-V may need.
struct PropertyBit {
  const char* name;
  VkStructureType type;
  uint16_t structure_size;
  uint16_t offset;
  uint32_t mask;
};

// A capability, or an extension, which has no number.
struct SpirvTerm {
  uint32_t number;
  std::string_view name;
  Need need;
};

// These give null for what Kiln does not know.
const Structure* find_structure(VkStructureType type);
const FeatureGroup* find_feature_group(VkStructureType type);
const SpirvTerm* find_spirv_capability(uint32_t number);
const SpirvTerm* find_spirv_extension(std::string_view name);

// Whether it is known to extend VkDeviceCreateInfo with something other than features.
bool is_device_option(VkStructureType type);

std::span<const FeatureGroup> feature_groups();
std::span<const PropertyBit> property_bits();
// Those that are neither deprecated, nor for video or a window system.
std::span<const char* const> plain_extensions();

// The VkBool32 that follow `structure`'s sType and pNext.
template <typename Base>
auto feature_flags(Base* structure, const FeatureGroup& group) {
  using Flag = std::conditional_t<std::is_const_v<Base>, const VkBool32, VkBool32>;
  return std::span(reinterpret_cast<Flag*>(structure + 1), group.names.size());
}

// Vulkan leaves some counts standing beside a null pointer.
template <typename Element>
std::span<const Element> span_of(const Element* first, size_t count) {
  return {first, first != nullptr ? count : 0};
}

// The structures that are chained to one, in order.
class Chain {
 public:
  struct Iterator {
    const VkBaseInStructure& operator*() const { return *at; }
    void operator++() { at = at->pNext; }
    bool operator==(const Iterator&) const = default;

    const VkBaseInStructure* at;
  };

  template <typename Parent>
  explicit Chain(const Parent& parent)
      : first_(static_cast<const VkBaseInStructure*>(parent.pNext)) {}

  Iterator begin() const { return {first_}; }
  static Iterator end() { return {nullptr}; }

  template <typename Chained>
  const Chained* find(VkStructureType type) const {
    for (const VkBaseInStructure& link : *this) {
      if (link.sType == type) return reinterpret_cast<const Chained*>(&link);
    }
    return nullptr;
  }

 private:
  const VkBaseInStructure* first_;
};

}  // namespace kiln::vulkan
