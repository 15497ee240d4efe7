#include "vulkan/registry/schema.h"

#include <algorithm>
#include <array>
#include <cstddef>

namespace kiln::vulkan {
namespace {

#include "vulkan/registry/tables.inc"

template <typename Rows, typename Key, typename Field>
const typename Rows::value_type* find_row(const Rows& rows, const Key& key, Field field) {
  const auto found = std::ranges::find(rows, key, field);
  return found == rows.end() ? nullptr : &*found;
}

}  // namespace

const Structure* find_structure(VkStructureType type) {
  const Structure* const* found = find_row(kStructures, type, &Structure::type);
  return found != nullptr ? *found : nullptr;
}

const FeatureGroup* find_feature_group(VkStructureType type) {
  return find_row(kFeatureGroups, type, &FeatureGroup::type);
}

const SpirvTerm* find_spirv_capability(uint32_t number) {
  return find_row(kSpirvCapabilities, number, &SpirvTerm::number);
}

const SpirvTerm* find_spirv_extension(std::string_view name) {
  return find_row(kSpirvExtensions, name, &SpirvTerm::name);
}

bool is_device_option(VkStructureType type) {
  return std::ranges::count(kDeviceOptions, type) != 0;
}

std::span<const FeatureGroup> feature_groups() { return kFeatureGroups; }
std::span<const PropertyBit> property_bits() { return kPropertyBits; }
std::span<const char* const> plain_extensions() { return kPlainExtensions; }

}  // namespace kiln::vulkan
