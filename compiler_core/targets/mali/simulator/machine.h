// A Mali shader core, a warp at a time: hardware state in, hardware state out. It knows nothing
// of Kiln's artifacts, so it runs any compiler's code.

#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler_core/exec/address_space.h"
#include "compiler_core/exec/descriptors.h"
#include "compiler_core/targets/mali/abi.h"
#include "compiler_core/targets/mali/isa/instruction.h"
#include "compiler_core/targets/mali/simulator/descriptor.h"

namespace kiln::mali::simulator {

inline constexpr uint32_t kTables = 64;
inline constexpr uint32_t kFirstPreload = 55;
inline constexpr uint32_t kVaryingWords = 4 * kMaxVaryingLocations;

// The hardware gives this for a place outside a buffer or an image. An address with its bit reads
// as zero, and a write to it is dropped.
inline constexpr uint64_t kNowhere = uint64_t{1} << 63;

struct Step;

// A program, decoded once.
class Code {
 public:
  // Throws a Refusal that names an instruction which breaks an encoding rule, or uses a register
  // that a program of `registers` lacks.
  Code(std::string_view bytes, uint32_t registers, Family family = Family::kValhall);
  Code(Code&&) noexcept;
  ~Code();

  std::span<const Step> steps() const;
  Family family() const { return family_; }
  // Names a step in errors.
  std::string locate(size_t position) const;

 private:
  Family family_;
  std::vector<Step> steps_;
};

// What the rasteriser gives a fragment's thread, and what that leaves in the tile buffer.
struct Fragment {
  // All as they are at the centre of the pixel.
  std::array<uint32_t, kVaryingWords> varyings = {};
  // In the order of LD_VAR_SPECIAL's index: the point's x and y, 1/w and z.
  std::array<uint32_t, 4> specials = {};
  bool is_helper = false;

  bool was_discarded = false;
  uint32_t coverage = 0;
  uint32_t depth = 0;
  uint32_t stencil = 0;
  // Floats and integers of 32 bits, not yet in an attachment's format.
  std::array<exec::Texel, kMaxColourTargets> colours = {};
  exec::Texel second_colour = {};
};

struct Thread {
  uint32_t& preload(uint32_t number) { return preloads[number - kFirstPreload]; }

  std::array<uint32_t, 64 - kFirstPreload> preloads = {};
  // Null in other stages.
  Fragment* fragment = nullptr;
};

// The low word of a blend descriptor. With kBlendShader, the high word is the shader's address.
enum class BlendMode : uint8_t { kBlendShader = 0, kFixedFunction = 2 };
constexpr uint32_t blend_word(BlendMode mode, uint32_t target) {
  return static_cast<uint32_t>(mode) | target << 16U;
}

// All that a draw or a dispatch sets up.
struct Environment {
  exec::AddressSpace memory;
  std::array<std::vector<Descriptor>, kTables> tables;
  // What the descriptors of images and samplers refer to, and where each image is mapped.
  const exec::DescriptorTable* images = nullptr;
  std::vector<uint64_t> image_addresses;

  uint32_t workgroup_bytes = 0;
  uint32_t samples = 1;
  BlendMode blend_mode = BlendMode::kFixedFunction;
  // Instructions that warps may still execute.
  uint64_t steps_left = uint64_t{1} << 32;
};

// The hardware's shader descriptor, with its fast-access uniforms.
struct Shader {
  const Code& code;
  uint64_t preloads = 0;
  uint32_t scratch_bytes = 0;
  std::array<uint32_t, kMaxUniformWords> uniforms = {};
  // What Bifrost's blend descriptors hold, and Valhall's instructions. See Executable.
  std::array<RegisterFormat, kMaxColourTargets> colour_formats = {};
  std::array<uint32_t, kMaxColourTargets> blend_returns = {};
};

// Runs threads to their end, as one workgroup, in warps of consecutive threads. Throws a Refusal
// that names the instruction and the cause: kInvalid for a wild address, kLimit when no steps are
// left, kUnsupported for an instruction whose meaning is not public, and kInternal for code that
// breaks a rule of the hardware.
void run_threads(const Shader& shader, Environment& environment, std::span<const Thread> threads);

}  // namespace kiln::mali::simulator
