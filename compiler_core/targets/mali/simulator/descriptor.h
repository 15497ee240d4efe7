// An entry of a resource table. The fields that code can be seen to read lie where the hardware has
// them; the others are the simulator's own.

#pragma once

#include <array>
#include <cstdint>

#include "compiler_core/exec/format.h"
#include "compiler_core/targets/mali/abi.h"

namespace kiln::mali::simulator {

// How a texel or an attribute lies in memory. Zero stands for no format.
constexpr uint32_t kConversionMark = 1U << 31;
constexpr uint32_t conversion_of(exec::Format format) {
  return kConversionMark | static_cast<uint32_t>(format);
}

class Descriptor {
 public:
  enum class Kind : uint8_t { kNull = 0, kSampler = 1, kImage = 2, kAttribute = 5, kBuffer = 9 };

  // Elements of `stride` bytes, which may have a format.
  struct Buffer {
    uint64_t address = 0;
    uint32_t bytes = 0;
    uint32_t stride = 0;
    uint32_t conversion = 0;
  };

  Descriptor() = default;
  static Descriptor of_buffer(const Buffer& buffer);
  // An element for each vertex. For a varying, the address is an offset in the vertex's record.
  static Descriptor of_attribute(const Buffer& buffer);
  // `handle` is that of the image or sampler in the image unit's table.
  static Descriptor of_image(uint32_t handle, const exec::Image& image, exec::ImageDim dim);
  static Descriptor of_sampler(uint32_t handle, const exec::Sampler& sampler);

  Kind kind() const { return static_cast<Kind>(words_[0] & 0xfU); }
  Buffer buffer() const;
  uint32_t handle() const { return words_[kHandleWord]; }
  bool is_1d() const { return (words_[0] >> 4U & 3U) == 1; }

 private:
  static constexpr size_t kAddressWord = bifrost::kBufferAddressOffset / 4;
  static constexpr size_t kStrideWord = 4;
  static constexpr size_t kHandleWord = 4;

  explicit Descriptor(Kind kind) : words_{static_cast<uint32_t>(kind)} {}
  uint32_t& at_byte(uint32_t offset) { return words_[offset / 4]; }

  std::array<uint32_t, kDescriptorBytes / 4> words_ = {};
};

}  // namespace kiln::mali::simulator
