// Turns a job's resources into the flat table that a shader's handles index.

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compiler_core/exec/job.h"
#include "compiler_core/exec/texture.h"

namespace kiln::exec {

// CPU code reads `data` and `size`, so the layout is part of its ABI.
struct Descriptor {
  // Never null, even where the size is zero.
  std::byte* data;
  uint64_t size;
  // Never null. Its image's data is as long as its dimensions need.
  const Resource* resource;
};

// The handles of one Binding's elements.
struct HandleRange {
  uint32_t first;
  uint32_t count;
};

// Offsets are 32 bits, and CPU code treats them as signed.
inline constexpr uint64_t kMaxBufferBytes = (uint64_t{1} << 31) - 1;

// Handle 0 is the null descriptor, which an index past the end of an array also gives.
// The job must outlive the table.
class DescriptorTable {
 public:
  // Throws a Refusal for a buffer that is too large, or an image that does not fit its data.
  DescriptorTable(std::span<const Binding> bindings, const Job& job);

  std::span<const Descriptor> descriptors() const { return descriptors_; }
  // In the order of the bindings.
  std::span<const HandleRange> ranges() const { return ranges_; }

  const Descriptor& operator[](uint32_t handle) const {
    return descriptors_[handle < descriptors_.size() ? handle : 0];
  }
  const Texture& texture(uint32_t handle) const {
    return textures_[handle < textures_.size() ? handle : 0];
  }

 private:
  void add(ResourceKind kind, const Resource& resource);

  std::vector<Descriptor> descriptors_;
  std::vector<Texture> textures_;
  std::vector<HandleRange> ranges_;
};

}  // namespace kiln::exec
