// Follows what is bound at each draw and dispatch, and records each pipeline's distinct states.
//
// Only a driver that runs on the CPU needs this. No content of any image or buffer is read.

#pragma once

#include <absl/functional/function_ref.h>

#include "vulkan/layer/recorder.h"

namespace kiln::vulkan {

// Any thread may call it.
class Draws {
 public:
  explicit Draws(Recorder& recorder) : recorder_(recorder) {}

  void add(const VkImageCreateInfo& info, VkImage image);
  void add(const VkImageViewCreateInfo& info, VkImageView view);
  void add(const VkBufferViewCreateInfo& info, VkBufferView view);
  void add(const VkDescriptorUpdateTemplateCreateInfo& info, VkDescriptorUpdateTemplate updater);
  void remove(VkObjectType type, Handle handle);

  void add_sets(const VkDescriptorSetAllocateInfo& info, const VkDescriptorSet* sets);
  void free_sets(VkDescriptorPool pool, std::span<const VkDescriptorSet> sets);
  void update_sets(std::span<const VkWriteDescriptorSet> writes,
                   std::span<const VkCopyDescriptorSet> copies);
  void update_set(VkDescriptorSet set, VkDescriptorUpdateTemplate updater, const void* data);

  void bind_pipeline(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline pipeline);
  void bind_sets(VkCommandBuffer commands, VkPipelineBindPoint point, uint32_t first,
                 std::span<const VkDescriptorSet> sets);
  void push_set(VkCommandBuffer commands, VkPipelineBindPoint point, uint32_t number,
                std::span<const VkWriteDescriptorSet> writes);
  void push_set(VkCommandBuffer commands, uint32_t number, VkDescriptorUpdateTemplate updater,
                const void* data);
  void set_strides(VkCommandBuffer commands, uint32_t first, std::span<const VkDeviceSize> strides);
  // `command` is one of the StateCommands.
  void set_state(VkCommandBuffer commands, VkStructureType type, const void* command);
  void use(VkCommandBuffer commands, VkPipelineBindPoint point);

 private:
  struct Texture {
    VkImageCreateInfo image;
    VkImageViewCreateInfo view;
    // Of both, with and without their exact sizes.
    size_t hash;
    size_t kind;
  };
  struct Descriptor {
    SharedRecord sampler;
    std::shared_ptr<const Texture> texture;
    VkFormat texel_format = VK_FORMAT_UNDEFINED;
  };
  // A binding, and an element of it.
  using Position = std::pair<uint32_t, uint32_t>;
  struct Set {
    // Null if it is pushed.
    SharedRecord layout;
    std::map<Position, Descriptor> descriptors;

    // An update runs on from the end of a binding into the next.
    Position settle(Position position) const;
    void put(Position position, Descriptor descriptor);
  };
  struct Updater {
    VkPipelineBindPoint point;
    std::vector<VkDescriptorUpdateTemplateEntry> entries;
  };
  struct Binding {
    SharedRecord pipeline;
    std::map<uint32_t, std::shared_ptr<Set>> sets;
  };
  struct Setting {
    // The command, and which faces or attachments it sets.
    std::pair<VkStructureType, uint32_t> key;
    std::string json;
  };
  struct Commands {
    std::map<VkPipelineBindPoint, Binding> bound;
    std::vector<Setting> settings;
    std::vector<VkDeviceSize> strides;
  };

  // The hashes of what has been recorded for a pipeline. Kinds have a limit of their own, so that
  // textures of many sizes do not crowd out a state that needs another shader.
  struct Uses {
    std::unordered_set<size_t> states;
    std::unordered_set<size_t> kinds;
  };

  Set& pushed_set(VkCommandBuffer commands, VkPipelineBindPoint point, uint32_t number);
  void write(Set& set, const VkWriteDescriptorSet& write) const;
  void write(Set& set, const Updater& updater, const void* data) const;
  void write(Set& set, const VkDescriptorUpdateTemplateEntry& entry, const void* data) const;
  void record(const Binding& binding, const Commands& state);

  Recorder& recorder_;
  std::mutex mutex_;
  std::unordered_map<VkImage, VkImageCreateInfo> images_;
  std::unordered_map<VkImageView, std::shared_ptr<const Texture>> textures_;
  std::unordered_map<VkBufferView, VkFormat> texel_formats_;
  std::unordered_map<VkDescriptorUpdateTemplate, Updater> updaters_;
  std::unordered_map<VkDescriptorPool, std::unordered_set<VkDescriptorSet>> pools_;
  std::unordered_map<VkDescriptorSet, std::shared_ptr<Set>> sets_;
  std::unordered_map<VkCommandBuffer, Commands> commands_;
  // By the pipeline's name.
  std::unordered_map<Handle, Uses> uses_;
};

}  // namespace kiln::vulkan
