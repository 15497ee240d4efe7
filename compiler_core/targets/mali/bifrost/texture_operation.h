// The word that tells TEXC what to do.
//
// TEXC's first two sources are x and y. Its staging registers hold, as far as each is called for:
// z, the level, the reference, the layer, the offsets and sample, the sampler and the texture.

#pragma once

#include <bit>
#include <cstdint>

namespace kiln::mali::bifrost {

constexpr uint32_t code_of(auto enumerator) { return static_cast<uint32_t>(enumerator); }

struct TextureOperation {
  // Which of the two indices `index` is. The others are staged.
  enum class Indices : uint8_t { kBoth = 0xc, kSampler, kTexture, kNeither };
  enum class Kind : uint8_t { kGradient = 5, kFetch, kSample };
  // A level has eight bits of fraction, even for a fetch. A bias has the least level above it.
  enum class Level : uint8_t { kExplicit = 4, kBias, kZero, kComputed };
  enum class Fetch : uint8_t { kTexel = 1, kGatherRed = 4 };
  enum class Format : uint8_t { kF16 = 0, kF32 = 4, kU16 = 12, kS16, kU32, kS32 };

  // With `has_both_indices` the sampler, beside the texture in `index`. Otherwise Indices.
  uint32_t sampler : 4 = 0;
  uint32_t index : 7 = 0;
  uint32_t has_both_indices : 1 = 0;
  uint32_t kind : 3 = 0;
  uint32_t has_offsets : 1 = 0;    // For a gradient: without the sampler's bias.
  uint32_t has_reference : 1 = 0;  // For a gradient: without the sampler's limits.
  uint32_t has_layer : 1 = 0;
  uint32_t dimensions : 2 = 0;  // None for a cube.
  uint32_t mode : 3 = 0;        // A Level, or a Fetch.
  uint32_t reserved : 1 = 0;
  uint32_t format : 4 = 0;
  uint32_t channels : 4 = 0;

  static constexpr uint32_t kIndexLimit = 128;
  static constexpr uint32_t kSamplerLimit = 16;

  constexpr bool is(Kind wanted) const { return kind == code_of(wanted); }
  constexpr bool stages_level() const {
    return is(Kind::kFetch) || (is(Kind::kSample) && mode < code_of(Level::kZero));
  }
  constexpr bool needs_derivatives() const {
    return is(Kind::kGradient) || (is(Kind::kSample) && (mode == code_of(Level::kBias) ||
                                                         mode == code_of(Level::kComputed)));
  }
  constexpr bool stages_sampler() const {
    return has_both_indices == 0 && sampler >= code_of(Indices::kTexture);
  }
  constexpr bool stages_texture() const { return has_both_indices == 0 && sampler % 2 == 1; }
  constexpr unsigned staged_words() const {
    const unsigned extras = is(Kind::kGradient) ? 0 : has_reference + has_offsets;
    return (dimensions == 3 ? 1 : 0) + (stages_level() ? 1 : 0) + extras + has_layer +
           (stages_sampler() ? 1 : 0) + (stages_texture() ? 1 : 0);
  }
  constexpr unsigned returned_words() const {
    const unsigned count = std::popcount(channels);
    return gives_halves() ? (count + 1) / 2 : count;
  }
  constexpr bool gives_halves() const {
    return format < code_of(Format::kF32) || format / 2 == code_of(Format::kU16) / 2;
  }
};
static_assert(sizeof(TextureOperation) == sizeof(uint32_t));

}  // namespace kiln::mali::bifrost
