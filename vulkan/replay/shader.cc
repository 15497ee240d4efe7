#include "vulkan/replay/shader.h"

#include <algorithm>
#include <set>

#include "compiler_core/spirv/instruction.h"
#include "compiler_core/support/refusal.h"

namespace kiln::vulkan {
namespace {

using spirv::Instruction;

// By SPIR-V's minor version.
constexpr auto kVersionNeeds =
    std::to_array<Need>({"", "VK_VERSION_1_1", "VK_VERSION_1_1", "VK_VERSION_1_1",
                         "VK_VERSION_1_2|VK_KHR_spirv_1_4", "VK_VERSION_1_2", "VK_VERSION_1_3"});

// The storage formats that every driver has. Another gets one of the same numeric type.
constexpr auto kFormats = std::to_array<std::pair<spv::ImageFormat, VkFormat>>({
    {spv::ImageFormat::Rgba32f, VK_FORMAT_R32G32B32A32_SFLOAT},
    {spv::ImageFormat::Rgba16f, VK_FORMAT_R16G16B16A16_SFLOAT},
    {spv::ImageFormat::R32f, VK_FORMAT_R32_SFLOAT},
    {spv::ImageFormat::Rgba8Snorm, VK_FORMAT_R8G8B8A8_SNORM},
    {spv::ImageFormat::Rgba32i, VK_FORMAT_R32G32B32A32_SINT},
    {spv::ImageFormat::Rgba16i, VK_FORMAT_R16G16B16A16_SINT},
    {spv::ImageFormat::Rgba8i, VK_FORMAT_R8G8B8A8_SINT},
    {spv::ImageFormat::Rgba32ui, VK_FORMAT_R32G32B32A32_UINT},
    {spv::ImageFormat::Rgba16ui, VK_FORMAT_R16G16B16A16_UINT},
    {spv::ImageFormat::Rgba8ui, VK_FORMAT_R8G8B8A8_UINT},
});

VkShaderStageFlags stage_of(spv::ExecutionModel model) {
  using enum spv::ExecutionModel;
  const auto bit_after = [&](spv::ExecutionModel first, VkShaderStageFlags flag) {
    return flag << (static_cast<uint32_t>(model) - static_cast<uint32_t>(first));
  };
  if (model <= GLCompute) return bit_after(Vertex, VK_SHADER_STAGE_VERTEX_BIT);
  if (model == TaskNV || model == TaskEXT) return VK_SHADER_STAGE_TASK_BIT_EXT;
  if (model == MeshNV || model == MeshEXT) return VK_SHADER_STAGE_MESH_BIT_EXT;
  if (model == RayGenerationKHR) return VK_SHADER_STAGE_RAYGEN_BIT_KHR;
  if (model == IntersectionKHR) return VK_SHADER_STAGE_INTERSECTION_BIT_KHR;
  if (model == CallableKHR) return VK_SHADER_STAGE_CALLABLE_BIT_KHR;
  if (model >= AnyHitKHR && model <= MissKHR)
    return bit_after(AnyHitKHR, VK_SHADER_STAGE_ANY_HIT_BIT_KHR);
  return 0;
}

class Reader {
 public:
  void read(Instruction instruction) {
    const auto word = [&](size_t index) {
      if (index >= instruction.size())
        refuse_invalid("a module has an instruction that is too short");
      return instruction[index];
    };
    switch (instruction.op()) {
      case spv::Op::OpCapability:
        add_need(find_spirv_capability(word(1)), "capability " + std::to_string(word(1)));
        shader_.follows_addresses |=
            spv::Capability{word(1)} == spv::Capability::PhysicalStorageBufferAddresses;
        break;
      case spv::Op::OpExtension:
        add_need(find_spirv_extension(instruction.string(1)),
                 "extension " + std::string(instruction.string(1).substr(0, 80)));
        break;
      case spv::Op::OpEntryPoint: {
        const uint32_t function = word(2);
        shader_.entry_points.insert(
            {function,
             {std::string(instruction.string(3)), stage_of(spv::ExecutionModel{word(1)})}});
        break;
      }
      case spv::Op::OpExecutionMode:
        if (spv::ExecutionMode{word(2)} == spv::ExecutionMode::LocalSize)
          workgroups_[word(1)] = {word(3), word(4), word(5)};
        break;
      case spv::Op::OpDecorate:
        if (spv::Decoration{word(2)} == spv::Decoration::DescriptorSet)
          slots_[word(1)].set = word(3);
        if (spv::Decoration{word(2)} == spv::Decoration::Binding) slots_[word(1)].binding = word(3);
        break;
      case spv::Op::OpTypeInt: is_signed_[word(1)] = word(3) != 0; break;
      case spv::Op::OpTypeImage: shapes_[word(1)] = shape_of(instruction, word(8)); break;
      case spv::Op::OpTypeSampledImage:
      case spv::Op::OpTypeArray:
      case spv::Op::OpTypeRuntimeArray: pass_shape(word(2), word(1)); break;
      case spv::Op::OpTypePointer: pass_shape(word(3), word(1)); break;
      case spv::Op::OpVariable:
        if (shapes_.contains(word(1))) shader_.images[slots_[word(2)]] = shapes_[word(1)];
        break;
      case spv::Op::OpLoopMerge: uncounted_loops_.insert(word(1)); break;
      case spv::Op::OpBranchConditional:
        if (!integer_tests_.contains(word(1))) break;
        uncounted_loops_.erase(word(2));
        uncounted_loops_.erase(word(3));
        break;
      default:
        if (instruction.op() >= spv::Op::OpUGreaterThan &&
            instruction.op() <= spv::Op::OpSLessThanEqual)
          integer_tests_.insert(word(2));
    }
  }

  Shader finish(Need version) {
    shader_.has_uncounted_loop = !uncounted_loops_.empty();
    shader_.needs.push_back(version);
    for (auto& [function, entry] : shader_.entry_points) {
      if (workgroups_.contains(function)) entry.workgroup = workgroups_[function];
    }
    return std::move(shader_);
  }

 private:
  void add_need(const SpirvTerm* term, const std::string& what) {
    if (term == nullptr) refuse_unsupported("Kiln does not know the SPIR-V " + what);
    shader_.needs.push_back(term->need);
  }

  void pass_shape(uint32_t from, uint32_t to) {
    if (shapes_.contains(from)) shapes_[to] = shapes_[from];
  }

  ImageShape shape_of(Instruction image, uint32_t format) {
    ImageShape shape{.samples = image[6] != 0 ? VK_SAMPLE_COUNT_4_BIT : VK_SAMPLE_COUNT_1_BIT,
                     .is_integer = is_signed_.contains(image[2]),
                     .is_shadow = image[4] == 1};
    const bool is_array = image[5] != 0;
    switch (image.as<spv::Dim>(3)) {
      case spv::Dim::Dim1D:
        shape.type = is_array ? VK_IMAGE_VIEW_TYPE_1D_ARRAY : VK_IMAGE_VIEW_TYPE_1D;
        break;
      case spv::Dim::Dim3D: shape.type = VK_IMAGE_VIEW_TYPE_3D; break;
      case spv::Dim::Cube:
        shape.type = is_array ? VK_IMAGE_VIEW_TYPE_CUBE_ARRAY : VK_IMAGE_VIEW_TYPE_CUBE;
        break;
      default: shape.type = is_array ? VK_IMAGE_VIEW_TYPE_2D_ARRAY : VK_IMAGE_VIEW_TYPE_2D;
    }
    if (shape.is_shadow) shape.format = VK_FORMAT_D32_SFLOAT;
    if (shape.is_integer)
      shape.format = is_signed_[image[2]] ? VK_FORMAT_R32_SINT : VK_FORMAT_R32_UINT;
    for (const auto& [declared, native] : kFormats) {
      if (declared == spv::ImageFormat{format}) shape.format = native;
    }
    return shape;
  }

  Shader shader_;
  // All by id.
  std::map<uint32_t, std::array<uint32_t, 3>> workgroups_;
  std::map<uint32_t, Slot> slots_;
  std::map<uint32_t, bool> is_signed_;
  std::map<uint32_t, ImageShape> shapes_;
  std::set<uint32_t> integer_tests_;
  // Their merge blocks.
  std::set<uint32_t> uncounted_loops_;
};

}  // namespace

Shader Shader::read(std::span<const uint32_t> words) {
  if (words.size() < spirv::kHeaderWords || words[0] != spv::MagicNumber)
    refuse_invalid("a module is not SPIR-V");
  const uint32_t minor = (words[spirv::kVersionWord] - spirv::version_word(1, 0)) >> 8;
  if (minor >= kVersionNeeds.size()) refuse_unsupported("Kiln does not know a module's version");
  Reader reader;
  for (words = words.subspan(spirv::kHeaderWords); !words.empty();) {
    const Instruction instruction(words.data());
    if (instruction.size() == 0 || instruction.size() > words.size())
      refuse_invalid("a module ends within an instruction");
    reader.read(instruction);
    words = words.subspan(instruction.size());
  }
  return reader.finish(kVersionNeeds[minor]);
}

}  // namespace kiln::vulkan
