// Describes a device's objects as they are created, and writes each pipeline with all that it
// needs.

#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "vulkan/layer/writer.h"
#include "vulkan/registry/codec.h"
#include "vulkan/state.h"

namespace kiln::vulkan {

struct Record {
  Handle name;
  // These two are given up once it has been written. The recorder's lock guards them.
  Writer::Entry entry;
  std::vector<std::shared_ptr<Record>> needs;

  std::optional<Pass> pass;
  // Of a set layout: how many descriptors each binding has.
  std::map<uint32_t, uint32_t> bindings;
};
using SharedRecord = std::shared_ptr<Record>;

// Any thread may call it.
class Recorder {
 public:
  Recorder(const std::filesystem::path& file, const Json& application,
           const Writer::Limits& limits = {});

  void add(const VkSamplerYcbcrConversionCreateInfo& info, VkSamplerYcbcrConversion conversion);
  void add(const VkSamplerCreateInfo& info, VkSampler sampler);
  void add(const VkDescriptorSetLayoutCreateInfo& info, VkDescriptorSetLayout layout);
  void add(const VkPipelineLayoutCreateInfo& info, VkPipelineLayout layout);
  void add(const VkShaderModuleCreateInfo& info, VkShaderModule module);
  void add(const VkRenderPassCreateInfo& info, VkRenderPass pass);
  void add(const VkRenderPassCreateInfo2& info, VkRenderPass pass);
  void add(const VkGraphicsPipelineCreateInfo& info, VkPipeline pipeline);
  void add(const VkComputePipelineCreateInfo& info, VkPipeline pipeline);
  void add(const VkRayTracingPipelineCreateInfoKHR& info, VkPipeline pipeline);
  void remove(VkObjectType type, Handle handle);

  // Null if it is not known.
  SharedRecord find(VkObjectType type, Handle handle) const;

  // `use` names objects where Vulkan would have handles, and `needs` has those.
  void add_use(Json use, std::vector<SharedRecord> needs);

  void flush() const { writer_.flush(); }

 private:
  class Draft;

  template <typename Info>
  void add_pipeline(VkStructureType type, const Info& info,
                    std::span<const VkPipelineShaderStageCreateInfo> stages, Ignored ignored,
                    VkPipeline pipeline);
  void keep(VkObjectType type, Handle handle, SharedRecord record);
  void write(const SharedRecord& record);
  void list_unwritten(const SharedRecord& record, std::vector<SharedRecord>& list) const;

  mutable std::mutex mutex_;
  std::map<VkObjectType, std::unordered_map<Handle, SharedRecord>> records_;
  std::unordered_set<Handle> written_;
  SharedRecord application_;
  Writer writer_;
};

}  // namespace kiln::vulkan
