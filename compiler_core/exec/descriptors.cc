#include "compiler_core/exec/descriptors.h"

#include <map>
#include <string>
#include <tuple>

#include "compiler_core/support/refusal.h"

namespace kiln::exec {
namespace {

// What an empty buffer points to. It has room for the widest access, a vector of sixteen doubles.
alignas(64) std::array<std::byte, 128> no_bytes;

using Place = std::tuple<uint32_t, uint32_t, std::optional<ResourceKind>>;
using Supplies = std::map<Place, std::span<const Resource>>;

std::span<const Resource> supplied_for(const Binding& binding, const Supplies& supplies) {
  auto found = supplies.find({binding.set, binding.binding, binding.kind});
  if (found == supplies.end()) found = supplies.find({binding.set, binding.binding, std::nullopt});
  if (found == supplies.end()) return {};
  const std::span<const Resource> all = found->second;
  return binding.count != 0 && binding.count < all.size() ? all.first(binding.count) : all;
}

}  // namespace

DescriptorTable::DescriptorTable(std::span<const Binding> bindings, const Job& job) {
  static const Resource null_resource;
  add(ResourceKind::kSampler, null_resource);

  Supplies supplies;
  for (const BoundResources& bound : job.resources) {
    supplies[{bound.set, bound.binding, bound.kind}] = bound.elements;
  }
  for (const Binding& binding : bindings) {
    const std::span<const Resource> elements = supplied_for(binding, supplies);
    ranges_.push_back(
        {static_cast<uint32_t>(descriptors_.size()), static_cast<uint32_t>(elements.size())});
    try {
      for (const Resource& resource : elements) add(binding.kind, resource);
    } catch (const Refusal& refusal) {
      throw Refusal(refusal.kind(), "binding " + std::to_string(binding.set) + "." +
                                        std::to_string(binding.binding) + ": " + refusal.what());
    }
  }
}

void DescriptorTable::add(ResourceKind kind, const Resource& resource) {
  const std::span<std::byte> buffer = is_buffer(kind) ? resource.buffer : std::span<std::byte>();
  if (buffer.size() > kMaxBufferBytes) {
    refuse_over_limit("a buffer has " + std::to_string(buffer.size()) + " bytes; the limit is " +
                      std::to_string(kMaxBufferBytes));
  }
  descriptors_.push_back(
      {buffer.empty() ? no_bytes.data() : buffer.data(), buffer.size(), &resource});
  const bool is_image = !is_buffer(kind) && kind != ResourceKind::kSampler;
  textures_.push_back(is_image ? Texture(resource.image) : Texture());
}

}  // namespace kiln::exec
