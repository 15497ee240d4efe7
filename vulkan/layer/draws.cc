#include "vulkan/layer/draws.h"

#include <absl/hash/hash.h>

#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

namespace kiln::vulkan {
namespace {

constexpr size_t kMaxUsesOfPipeline = 256;
// Of one binding. An array that is longer is bindless, and changes with every texture.
constexpr uint32_t kMaxElements = 32;

Handle same_name(VkObjectType, Handle name) { return name; }

// A default value if there is none.
template <typename Map>
typename Map::mapped_type look_up(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? typename Map::mapped_type{} : found->second;
}

// A template's data need not be aligned.
template <typename Value>
Value load(const void* data, size_t offset) {
  Value value{};
  std::memcpy(static_cast<void*>(&value), static_cast<const char*>(data) + offset, sizeof(Value));
  return value;
}

size_t hash_of(const VkImageCreateInfo& image, const VkImageViewCreateInfo& view) {
  return absl::HashOf(to_text(encode(VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, &image, {})),
                      to_text(encode(VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, &view, {})));
}

// A shader's code depends on whether a side is a power of two, and on whether a view has levels
// after the first. Only small functions of newer Mesa's depend on the exact size.
size_t hash_of_kind(VkImageCreateInfo image, VkImageViewCreateInfo view) {
  for (uint32_t* side : {&image.extent.width, &image.extent.height, &image.extent.depth})
    *side = std::has_single_bit(*side);
  VkImageSubresourceRange& range = view.subresourceRange;
  range.levelCount = range.baseMipLevel != 0 || std::min(range.levelCount, image.mipLevels) > 1;
  range.baseMipLevel = range.baseMipLevel != 0;
  image.mipLevels = 0;
  return hash_of(image, view);
}

// Returns whether it is new, and there was room for it.
bool admit(std::unordered_set<size_t>& seen, size_t hash) {
  return seen.size() < kMaxUsesOfPipeline && seen.insert(hash).second;
}

}  // namespace

Draws::Position Draws::Set::settle(Position position) const {
  if (layout == nullptr) return position;
  for (auto at = layout->bindings.lower_bound(position.first); at != layout->bindings.end(); ++at) {
    if (position.second < at->second) return {at->first, position.second};
    position.second -= at->second;
  }
  return {position.first, kMaxElements};
}

void Draws::Set::put(Position position, Descriptor descriptor) {
  position = settle(position);
  if (position.second < kMaxElements) descriptors[position] = std::move(descriptor);
}

void Draws::add(const VkImageCreateInfo& info, VkImage image) {
  const std::lock_guard lock(mutex_);
  images_[image] = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                    nullptr,
                    info.flags,
                    info.imageType,
                    info.format,
                    info.extent,
                    info.mipLevels,
                    info.arrayLayers,
                    info.samples,
                    info.tiling,
                    info.usage};
}

void Draws::add(const VkImageViewCreateInfo& info, VkImageView view) {
  const std::lock_guard lock(mutex_);
  const auto image = images_.find(info.image);
  if (image == images_.end() || Chain(info).find<VkSamplerYcbcrConversionInfo>(
                                    VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_INFO) != nullptr) {
    return;
  }
  Texture texture{image->second, info};
  texture.view.pNext = nullptr;
  texture.view.image = VK_NULL_HANDLE;
  texture.hash = hash_of(texture.image, texture.view);
  texture.kind = hash_of_kind(texture.image, texture.view);
  textures_[view] = std::make_shared<const Texture>(texture);
}

void Draws::add(const VkBufferViewCreateInfo& info, VkBufferView view) {
  const std::lock_guard lock(mutex_);
  texel_formats_[view] = info.format;
}

void Draws::add(const VkDescriptorUpdateTemplateCreateInfo& info,
                VkDescriptorUpdateTemplate updater) {
  const auto entries = span_of(info.pDescriptorUpdateEntries, info.descriptorUpdateEntryCount);
  const std::lock_guard lock(mutex_);
  updaters_[updater] = {info.pipelineBindPoint, {entries.begin(), entries.end()}};
}

void Draws::remove(VkObjectType type, Handle handle) {
  const std::lock_guard lock(mutex_);
  switch (type) {
    case VK_OBJECT_TYPE_IMAGE: images_.erase(native_of<VkImage>(handle)); break;
    case VK_OBJECT_TYPE_IMAGE_VIEW: textures_.erase(native_of<VkImageView>(handle)); break;
    case VK_OBJECT_TYPE_BUFFER_VIEW: texel_formats_.erase(native_of<VkBufferView>(handle)); break;
    case VK_OBJECT_TYPE_COMMAND_BUFFER: commands_.erase(native_of<VkCommandBuffer>(handle)); break;
    case VK_OBJECT_TYPE_DESCRIPTOR_UPDATE_TEMPLATE:
      updaters_.erase(native_of<VkDescriptorUpdateTemplate>(handle));
      break;
    default:
      if (const auto pool = pools_.extract(native_of<VkDescriptorPool>(handle))) {
        for (const VkDescriptorSet set : pool.mapped()) sets_.erase(set);
      }
  }
}

void Draws::add_sets(const VkDescriptorSetAllocateInfo& info, const VkDescriptorSet* sets) {
  const std::lock_guard lock(mutex_);
  for (uint32_t i = 0; i < info.descriptorSetCount; ++i) {
    pools_[info.descriptorPool].insert(sets[i]);
    sets_[sets[i]] = std::make_shared<Set>(
        recorder_.find(VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT, handle_of(info.pSetLayouts[i])));
  }
}

void Draws::free_sets(VkDescriptorPool pool, std::span<const VkDescriptorSet> sets) {
  const std::lock_guard lock(mutex_);
  for (const VkDescriptorSet set : sets) {
    pools_[pool].erase(set);
    sets_.erase(set);
  }
}

void Draws::write(Set& set, const VkDescriptorUpdateTemplateEntry& entry, const void* data) const {
  const VkDescriptorType type = entry.descriptorType;
  if (!has_sampler(type) && !has_image(type) && !has_texels(type)) return;
  for (uint32_t i = 0; i < entry.descriptorCount; ++i) {
    const size_t at = entry.offset + i * entry.stride;
    Descriptor descriptor;
    if (has_texels(type))
      descriptor.texel_format = look_up(texel_formats_, load<VkBufferView>(data, at));
    if (has_sampler(type)) {
      descriptor.sampler =
          recorder_.find(VK_OBJECT_TYPE_SAMPLER,
                         load<Handle>(data, at + offsetof(VkDescriptorImageInfo, sampler)));
    }
    if (has_image(type)) {
      descriptor.texture = look_up(
          textures_, load<VkImageView>(data, at + offsetof(VkDescriptorImageInfo, imageView)));
    }
    set.put({entry.dstBinding, entry.dstArrayElement + i}, std::move(descriptor));
  }
}

void Draws::write(Set& set, const VkWriteDescriptorSet& given) const {
  const bool is_texels = has_texels(given.descriptorType);
  write(set,
        {given.dstBinding, given.dstArrayElement, given.descriptorCount, given.descriptorType, 0,
         is_texels ? sizeof(VkBufferView) : sizeof(VkDescriptorImageInfo)},
        is_texels ? static_cast<const void*>(given.pTexelBufferView) : given.pImageInfo);
}

void Draws::write(Set& set, const Updater& updater, const void* data) const {
  for (const VkDescriptorUpdateTemplateEntry& entry : updater.entries) write(set, entry, data);
}

void Draws::update_sets(std::span<const VkWriteDescriptorSet> writes,
                        std::span<const VkCopyDescriptorSet> copies) {
  const std::lock_guard lock(mutex_);
  for (const VkWriteDescriptorSet& given : writes) {
    if (const auto set = look_up(sets_, given.dstSet)) write(*set, given);
  }
  for (const VkCopyDescriptorSet& copy : copies) {
    const auto from = look_up(sets_, copy.srcSet);
    const auto to = look_up(sets_, copy.dstSet);
    for (uint32_t i = 0; from && to && i < std::min(copy.descriptorCount, kMaxElements); ++i) {
      const auto found =
          from->descriptors.find(from->settle({copy.srcBinding, copy.srcArrayElement + i}));
      if (found != from->descriptors.end())
        to->put({copy.dstBinding, copy.dstArrayElement + i}, found->second);
    }
  }
}

void Draws::update_set(VkDescriptorSet set, VkDescriptorUpdateTemplate updater, const void* data) {
  const std::lock_guard lock(mutex_);
  write(*sets_.at(set), updaters_.at(updater), data);
}

void Draws::bind_pipeline(VkCommandBuffer commands, VkPipelineBindPoint point,
                          VkPipeline pipeline) {
  const std::lock_guard lock(mutex_);
  commands_[commands].bound[point].pipeline =
      recorder_.find(VK_OBJECT_TYPE_PIPELINE, handle_of(pipeline));
}

void Draws::bind_sets(VkCommandBuffer commands, VkPipelineBindPoint point, uint32_t first,
                      std::span<const VkDescriptorSet> sets) {
  const std::lock_guard lock(mutex_);
  Binding& binding = commands_[commands].bound[point];
  for (const VkDescriptorSet handle : sets) {
    if (auto set = look_up(sets_, handle)) binding.sets[first] = std::move(set);
    ++first;
  }
}

Draws::Set& Draws::pushed_set(VkCommandBuffer commands, VkPipelineBindPoint point,
                              uint32_t number) {
  std::shared_ptr<Set>& set = commands_[commands].bound[point].sets[number];
  if (set == nullptr || set->layout != nullptr) set = std::make_shared<Set>();
  return *set;
}

void Draws::push_set(VkCommandBuffer commands, VkPipelineBindPoint point, uint32_t number,
                     std::span<const VkWriteDescriptorSet> writes) {
  const std::lock_guard lock(mutex_);
  for (const VkWriteDescriptorSet& given : writes)
    write(pushed_set(commands, point, number), given);
}

void Draws::push_set(VkCommandBuffer commands, uint32_t number, VkDescriptorUpdateTemplate updater,
                     const void* data) {
  const std::lock_guard lock(mutex_);
  write(pushed_set(commands, updaters_.at(updater).point, number), updaters_.at(updater), data);
}

void Draws::set_strides(VkCommandBuffer commands, uint32_t first,
                        std::span<const VkDeviceSize> strides) {
  if (strides.empty()) return;
  const std::lock_guard lock(mutex_);
  std::vector<VkDeviceSize>& all = commands_[commands].strides;
  all.resize(std::max(all.size(), first + strides.size()));
  std::ranges::copy(strides, all.begin() + first);
}

void Draws::set_state(VkCommandBuffer commands, VkStructureType type, const void* command) {
  const Json json = encode(type, command, {});
  Setting setting{{type, json.value("faceMask", json.value("firstAttachment", 0U))}, to_text(json)};
  const std::lock_guard lock(mutex_);
  std::vector<Setting>& settings = commands_[commands].settings;
  std::erase_if(settings, [&](const Setting& earlier) { return earlier.key == setting.key; });
  // In order of command, so that the order in which they were set does not make a new state.
  const auto command_of = [](const Setting& other) { return other.key.first; };
  settings.insert(std::ranges::upper_bound(settings, type, {}, command_of), std::move(setting));
}

void Draws::use(VkCommandBuffer commands, VkPipelineBindPoint point) {
  static const Commands kNoState;
  const std::lock_guard lock(mutex_);
  const Binding& binding = commands_[commands].bound[point];
  if (binding.pipeline == nullptr) return;
  Uses& seen = uses_[binding.pipeline->name];
  if (seen.kinds.size() == kMaxUsesOfPipeline) return;

  const Commands& state = point == VK_PIPELINE_BIND_POINT_GRAPHICS ? commands_[commands] : kNoState;
  size_t kind = absl::HashOf(state.strides);
  size_t sizes = 0;
  for (const Setting& setting : state.settings) kind = absl::HashOf(kind, setting.json);
  for (const auto& [number, set] : binding.sets) {
    for (const auto& [position, one] : set->descriptors) {
      kind = absl::HashOf(kind, number, position, one.sampler ? one.sampler->name : Handle{},
                          one.texture ? one.texture->kind : 0, one.texel_format);
      if (one.texture) sizes = absl::HashOf(sizes, one.texture->hash);
    }
  }
  // Only once, even if it cannot be written, or a full disk would slow every draw.
  const bool is_new_kind = admit(seen.kinds, kind);
  if (admit(seen.states, absl::HashOf(kind, sizes)) || is_new_kind) record(binding, state);
}

void Draws::record(const Binding& binding, const Commands& state) {
  std::vector<SharedRecord> needs{binding.pipeline};
  std::vector<DescriptorInfo> descriptors;
  for (const auto& [number, set] : binding.sets) {
    for (const auto& [position, one] : set->descriptors) {
      descriptors.push_back(
          {number, position.first, position.second,
           native_of<VkSampler>(one.sampler ? needs.emplace_back(one.sampler)->name : Handle{}),
           one.texture ? &one.texture->image : nullptr, one.texture ? &one.texture->view : nullptr,
           one.texel_format});
    }
  }
  const UseInfo use{UseInfo::kType,
                    nullptr,
                    native_of<VkPipeline>(binding.pipeline->name),
                    static_cast<uint32_t>(descriptors.size()),
                    descriptors.data(),
                    static_cast<uint32_t>(state.strides.size()),
                    state.strides.data()};
  Json json = encode(UseInfo::kType, &use, same_name);
  for (const Setting& setting : state.settings) json["pNext"].push_back(parse_json(setting.json));
  recorder_.add_use(std::move(json), std::move(needs));
}

}  // namespace kiln::vulkan
