// From create infos to a capture, and from a capture to pipelines, with no driver.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>

#include <random>

#include "cache/file.h"
#include "tests/vulkan/captures.h"
#include "vulkan/fossilize_forms.h"
#include "vulkan/layer/draws.h"

namespace kiln::vulkan {
namespace {

using testing::HasSubstr;

Handle same_name(VkObjectType, Handle handle) { return handle; }

// JSON with every member of a structure, chosen by the schema alone.
class Filler {
 public:
  Json fill(const Structure& structure) {
    Json json = Json::object();
    if (structure.type != kUntyped) json["sType"] = structure.type;
    for (const Member& member : structure.members) json[member.name] = element(member);
    for (const Member& member : structure.members) {
      if (member.shape == Shape::kOne || member.shape == Shape::kPointer) continue;
      const int length = member.shape == Shape::kFixed ? member.count : 2;
      if (member.shape == Shape::kArray) json[structure.members[member.count].name] = length;
      if (member.shape == Shape::kBitArray) json[structure.members[member.count].name] = 64;
      Json& list = json[member.name] = Json::array();
      for (int i = 0; i < length; ++i) list.push_back(element(member));
    }
    return json;
  }

 private:
  Json element(const Member& member) {
    switch (member.kind) {
      case Kind::kUnsigned: return random_() >> (64 - 8 * member.size);
      case Kind::kSigned: return static_cast<int32_t>(random_());
      case Kind::kFloat: return static_cast<float>(random_()) / 7;
      case Kind::kHandle: return name(random_());
      case Kind::kString: return "\"é" + name(random_());
      case Kind::kStructure: return fill(*member.structure);
      default:
        return member.values.empty() ? 0 : member.values[random_() % member.values.size()].number;
    }
  }

  std::mt19937_64 random_{7};
};

TEST(Codec, EveryStructureOfVulkansSurvivesBothDirections) {
  Filler filler;
  int count = 0;
  for (uint32_t block = 0; block < 1000; ++block) {
    for (uint32_t offset = 0; offset < 64; ++offset) {
      const uint32_t first = block == 0 ? 0 : 1'000'000'000 + (block - 1) * 1000;
      const Structure* structure = find_structure(static_cast<VkStructureType>(first + offset));
      if (structure == nullptr) continue;
      ++count;
      const Json given = filler.fill(*structure);
      Json stored = given;
      to_fossilize(stored);
      Json read = parse_json(to_text(stored));
      from_fossilize(read);
      Decoder decoder(same_name);
      EXPECT_EQ(encode(structure->type, &decoder.decode(structure->type, read), same_name), given)
          << structure->name;
    }
  }
  EXPECT_GT(count, 60);
}

TEST(Codec, ReadsFossilizesSpellings) {
  Json json =
      with(graphics_pipeline(), "/stages/0/specializationInfo",
           R"({"dataSize": 2, "data": "AQI=", "mapEntries": [{"constantID": 9, "size": 2}]})");
  json = with(json, "/vertexInputState/attributes/0", R"({"location": 6})");
  from_fossilize(json);
  Decoder decoder(same_name);
  const auto& info = decoder.decode<VkGraphicsPipelineCreateInfo>(
      VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, json);
  EXPECT_EQ(info.stageCount, 2);
  EXPECT_EQ(*static_cast<const uint16_t*>(info.pStages[0].pSpecializationInfo->pData), 0x0201);
  EXPECT_EQ(info.pVertexInputState->pVertexAttributeDescriptions[0].location, 6);
  EXPECT_EQ(info.pViewportState->pScissors[0].offset.x, -1);
  EXPECT_EQ(info.pViewportState->pScissors[0].extent.height, 4);
  EXPECT_EQ(info.pViewportState->pViewports, nullptr);
  EXPECT_EQ(info.pDynamicState->dynamicStateCount, 1);
}

Capture capture_of(const Json& pipeline, uint64_t base = 0) {
  Capture capture;
  capture.add_basics("vert", "frag", base);
  capture.add("graphicsPipelines", base + 9, pipeline);
  return capture;
}

TEST(Split, EqualPipelinesAreEqualBytes) {
  const Pipeline first = split(capture_of(graphics_pipeline())).at(0).pipeline.value();
  // Other names, a default spelt out, and hints.
  Json renamed = with(graphics_pipeline(100), "/rasterizationState/cullMode", "0");
  renamed["flags"] =
      VK_PIPELINE_CREATE_DERIVATIVE_BIT | VK_PIPELINE_CREATE_EARLY_RETURN_ON_FAILURE_BIT;
  renamed["basePipelineHandle"] = name(77);
  EXPECT_EQ(split(capture_of(renamed, 100)).at(0).pipeline.value().description, first.description);
  const Json culled = with(graphics_pipeline(), "/rasterizationState/cullMode", "1");
  EXPECT_NE(split(capture_of(culled)).at(0).pipeline.value().description, first.description);

  EXPECT_THAT(first.modules,
              testing::UnorderedElementsAre(cache::Digest::of("vert"), cache::Digest::of("frag")));
  EXPECT_EQ(modules_of(first.description).value(), first.modules);
  for (const char* text : {"", "[]", R"({"program": {}, "objects": []})"})
    EXPECT_TRUE(absl::IsInvalidArgument(modules_of(text).status())) << text;
}

TEST(Split, RefusesWhatItCannotReplayWhole) {
  using enum absl::StatusCode;
  const std::tuple<const char*, const char*, absl::StatusCode, const char*> cases[] = {
      {"/rasterizationState/sparkle", "1", kUnimplemented, "\"sparkle\""},
      {"/pNext", R"([{"sType": 1000999000}])", kUnimplemented, "1000999000"},
      {"/stages/0/pNext", R"([{"sType": 1000044002}])", kUnimplemented, "1000044002"},
      {"/inputAssemblyState/flags", "1073741824", kUnimplemented, "bit 30 of flags"},
      {"/dynamicState/dynamicState/0", "1000999000", kUnimplemented, "of dynamicState"},
      {"/layout", R"("00000000000000ff")", kInvalidArgument, "lacks the pipeline layout"},
      {"/layout", R"("3")", kInvalidArgument, "sixteen hex digits"},
      {"/subpass", "-1", kInvalidArgument, "subpass is not a number"},
      {"/subpass", "4294967296", kInvalidArgument, "subpass is not a number"},
      {"/viewportState/scissorCount", "2", kInvalidArgument, "scissors has a wrong length"},
      {"/dynamicState", R"({"dynamicStateCount": 9})", kInvalidArgument, "is missing"},
      {"/colorBlendState/blendConstants", "[1, 2, 3, 4, 5]", kInvalidArgument, "blendConstants"},
      {"/stages", "3", kInvalidArgument, "stages"},
      {"/pNext", R"([{"sType": 1000290000, "libraries": ["0000000000000009"]}])", kInvalidArgument,
       "nested too deeply"},
  };
  for (const auto& [pointer, value, code, message] : cases) {
    Capture capture = capture_of(with(graphics_pipeline(), pointer, value));
    capture.add("graphicsPipelines", 10, graphics_pipeline());
    const std::vector<CapturedPipeline> pipelines = split(capture);
    ASSERT_EQ(pipelines.size(), 2) << pointer;
    EXPECT_EQ(pipelines[0].pipeline.status().code(), code) << pointer;
    EXPECT_THAT(pipelines[0].pipeline.status().ToString(), HasSubstr(message));
    EXPECT_TRUE(pipelines[1].pipeline.ok()) << pointer;
  }
}

// A sync removes a damaged capture, but keeps such a one.
TEST(Split, AFileThatCannotBeReadIsNotCalledDamaged) {
  Capture capture;
  capture.add_basics("vert", "frag");
  capture.add("graphicsPipelines", 6, graphics_pipeline());
  const test::TempDir folder;
  const std::array<std::filesystem::path, 1> file = {folder.write("game.foz", capture.bytes)};
  Splitter splitter = Splitter::open(file).value();
  std::filesystem::remove(file.front());

  std::vector<absl::StatusCode> codes = {Splitter::open(file).status().code()};
  splitter.for_each(
      [&](const CapturedPipeline& one) { codes.push_back(one.pipeline.status().code()); });
  EXPECT_EQ(codes, std::vector(2, absl::StatusCode::kUnavailable));
}

TEST(Split, BoundsAChainOfLibraries) {
  Capture capture = capture_of(graphics_pipeline());
  for (uint64_t number = 10; number < 40; ++number) {
    const Json link = {{"sType", VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR},
                       {"libraries", {name(number - 1)}}};
    capture.add("graphicsPipelines", number, {{"flags", 0}, {"pNext", {link}}});
  }
  const std::vector<CapturedPipeline> pipelines = split(capture);
  EXPECT_TRUE(pipelines.at(5).pipeline.ok());
  EXPECT_THAT(pipelines.back().pipeline.status().ToString(), HasSubstr("nested too deeply"));
}

TEST(Split, BoundsTheNestingOfJson) {
  const std::string deep = std::string(200'000, '[') + std::string(200'000, ']');
  Capture capture = capture_of(graphics_pipeline());
  capture.bytes +=
      capture_entry({FozTag::kApplication, name(1)}, R"({"kilnProgram":)" + deep + "}");
  EXPECT_THAT(split(capture).at(0).pipeline.status().ToString(), HasSubstr("nests over 64"));
  EXPECT_TRUE(absl::IsResourceExhausted(modules_of(deep).status()));
}

TEST(Split, FollowsLinksAndParts) {
  Capture first;
  first.add_basics("vert", "frag");
  Capture second;
  second.add("graphicsPipelines", 9, graphics_pipeline());
  for (const int robust : {0, 1}) {
    second.add_entry(FozTag::kApplication, 20 + robust,
                     {{"applicationInfo", {{"applicationName", "game"}}},
                      {"physicalDeviceFeatures", {{"robustBufferAccess", robust}}}});
  }
  const test::TempDir folder;
  const auto split_both = [&] {
    return split_files({folder.write("a.foz", first.bytes), folder.write("a.1.foz", second.bytes)});
  };
  EXPECT_EQ(split_both().size(), 2);
  second.add_entry(FozTag::kLink, 30,
                   {{"link", {{"application", name(21)}, {"tag", 6}, {"hash", name(9)}}}});
  const std::vector<CapturedPipeline> linked = split_both();
  ASSERT_EQ(linked.size(), 1);
  EXPECT_THAT(linked[0].pipeline.value().description,
              HasSubstr(R"("features":["robustBufferAccess"])"));
}

class Recording : public testing::Test {
 protected:
  // Nothing can be read there.
  template <typename Pointee>
  static const Pointee* wild() {
    return native_of<const Pointee*>(Handle{16});
  }

  void start(const Writer::Limits& limits = {}) {
    recorder_.emplace(file_, Json{{"version", 6}, {"applicationInfo", Json::object()}}, limits);
  }

  std::vector<CapturedPipeline> finish() {
    recorder_.reset();
    return split_files({file_});
  }

  void add_compute(const std::vector<uint32_t>& code, const void* chain = nullptr) {
    const VkShaderModuleCreateInfo module{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                          code.size() * sizeof code[0], code.data()};
    recorder_->add(
        VkComputePipelineCreateInfo{.pNext = chain, .stage = {.pNext = &module, .pName = "main"}},
        native_of<VkPipeline>(Handle{1}));
  }

  test::TempDir folder_;
  std::filesystem::path file_ = folder_ / "new" / "game.foz";
  std::optional<Recorder> recorder_;
};

TEST_F(Recording, FollowsNoPointerThatVulkanIgnores) {
  start();
  const VkDescriptorSetLayoutBinding binding{0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1, 1,
                                             wild<VkSampler>()};
  recorder_->add(VkDescriptorSetLayoutCreateInfo{.bindingCount = 1, .pBindings = &binding}, {});

  VkPipelineRasterizationStateCreateInfo raster{.rasterizerDiscardEnable = VK_TRUE};
  VkGraphicsPipelineCreateInfo info{
      .pTessellationState = wild<VkPipelineTessellationStateCreateInfo>(),
      .pViewportState = wild<VkPipelineViewportStateCreateInfo>(),
      .pRasterizationState = &raster,
      .pMultisampleState = wild<VkPipelineMultisampleStateCreateInfo>(),
      .pDepthStencilState = wild<VkPipelineDepthStencilStateCreateInfo>(),
      .pColorBlendState = wild<VkPipelineColorBlendStateCreateInfo>()};
  const auto add = [&] { recorder_->add(info, native_of<VkPipeline>(Handle{1})); };
  add();

  // It rasterises, to no attachment and with dynamic state.
  raster.rasterizerDiscardEnable = VK_FALSE;
  const std::array states = {VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT,
                             VK_DYNAMIC_STATE_VERTEX_INPUT_EXT, VK_DYNAMIC_STATE_SAMPLE_MASK_EXT};
  const VkPipelineDynamicStateCreateInfo dynamic{.dynamicStateCount = states.size(),
                                                 .pDynamicStates = states.data()};
  const VkPipelineViewportStateCreateInfo viewports{{}, nullptr,         0, 1, wild<VkViewport>(),
                                                    1,  wild<VkRect2D>()};
  const VkPipelineMultisampleStateCreateInfo samples{.rasterizationSamples = VK_SAMPLE_COUNT_4_BIT,
                                                     .pSampleMask = wild<VkSampleMask>()};
  info.pDynamicState = &dynamic;
  info.pViewportState = &viewports;
  info.pMultisampleState = &samples;
  info.pVertexInputState = wild<VkPipelineVertexInputStateCreateInfo>();
  add();

  // Its one colour attachment is unused.
  const VkFormat none = VK_FORMAT_UNDEFINED;
  const VkPipelineRenderingCreateInfo unused{VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO,
                                             nullptr, 0, 1, &none};
  info.pNext = &unused;
  add();

  // A library of vertex input alone.
  const VkPipelineRenderingCreateInfo formats{VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO,
                                              nullptr, 0, 3, wild<VkFormat>()};
  const VkGraphicsPipelineLibraryCreateInfoEXT part{
      VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT,
      const_cast<VkPipelineRenderingCreateInfo*>(&formats),
      VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT};
  info.pNext = &part;
  info.stageCount = 2;
  info.pStages = wild<VkPipelineShaderStageCreateInfo>();
  info.pRasterizationState = wild<VkPipelineRasterizationStateCreateInfo>();
  info.layout = native_of<VkPipelineLayout>(Handle{16});
  add();

  std::set<std::set<std::string>> kept;
  for (const CapturedPipeline& pipeline : finish()) {
    std::set<std::string> members;
    for (const Json root = root_of(pipeline); const auto& item : root.items()) {
      if (item.key().ends_with("State")) members.insert(item.key());
    }
    kept.insert(members);
  }
  EXPECT_EQ(kept, (decltype(kept){
                      {"rasterizationState"},
                      {"dynamicState", "multisampleState", "rasterizationState", "viewportState"},
                      {"dynamicState"}}));
}

TEST_F(Recording, MarksWhatItDoesNotKnowAndLeavesOutReports) {
  start();
  const VkBaseInStructure unknown{static_cast<VkStructureType>(1000999000)};
  const VkPipelineCreationFeedbackCreateInfo report{
      VK_STRUCTURE_TYPE_PIPELINE_CREATION_FEEDBACK_CREATE_INFO};
  add_compute({1, 0xffffffff}, &unknown);
  add_compute({1, 0xffffffff}, &report);
  add_compute({1, 0xffffffff});
  std::vector<CapturedPipeline> pipelines = finish();
  ASSERT_EQ(pipelines.size(), 2);
  if (pipelines[0].pipeline.ok()) std::swap(pipelines[0], pipelines[1]);
  EXPECT_TRUE(absl::IsUnimplemented(pipelines[0].pipeline.status()));
  EXPECT_THAT(pipelines[0].pipeline.status().ToString(), HasSubstr("1000999000"));
  EXPECT_THAT(pipelines[1].pipeline.value().modules,
              testing::ElementsAre(cache::Digest::of({"\1\0\0\0\xff\xff\xff\xff", 8})));
}

TEST_F(Recording, HasAFileOnlyWithAPipelineAndLocksItUntilTheEnd) {
  start();
  recorder_->add(VkSamplerCreateInfo{}, native_of<VkSampler>(Handle{1}));
  recorder_->flush();
  EXPECT_FALSE(exists(file_));
  add_compute({1});
  while (!exists(file_)) recorder_->flush();
  const cache::Descriptor file = cache::Descriptor::open(file_, O_RDONLY).value();
  EXPECT_NE(flock(file.number(), LOCK_EX | LOCK_NB), 0);
  recorder_.reset();
  EXPECT_EQ(flock(file.number(), LOCK_EX), 0);
}

TEST_F(Recording, KeepsOnlyWholePipelinesPastItsLimits) {
  for (const Writer::Limits& limits :
       {Writer::Limits{.queue_bytes = 1}, Writer::Limits{.file_bytes = 1 << 16}}) {
    std::filesystem::remove(file_);
    testing::internal::CaptureStderr();
    start(limits);
    std::mt19937 random(1);
    std::vector<uint32_t> code(2000);
    for (int i = 0; i < 100; ++i) {
      std::ranges::generate(code, std::ref(random));
      add_compute(code);
    }
    const std::vector<CapturedPipeline> pipelines = finish();
    // Nothing is left out in silence.
    EXPECT_EQ(testing::internal::GetCapturedStderr().starts_with("kiln: "), pipelines.size() < 100);
    EXPECT_LE(file_size(file_), limits.file_bytes);
    EXPECT_FALSE(pipelines.empty());
    for (const CapturedPipeline& pipeline : pipelines)
      EXPECT_EQ(pipeline.pipeline.status(), absl::OkStatus());
  }
}

TEST_F(Recording, TexturesOfManySizesLeaveRoomForAnotherKind) {
  start();
  add_compute({1});
  Draws draws(*recorder_);
  const auto commands = native_of<VkCommandBuffer>(Handle{2});
  const auto image = native_of<VkImage>(Handle{3});
  const VkDescriptorImageInfo view{.imageView = native_of<VkImageView>(Handle{4})};
  const VkWriteDescriptorSet write{.descriptorCount = 1,
                                   .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
                                   .pImageInfo = &view};
  draws.bind_pipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, native_of<VkPipeline>(Handle{1}));
  // Only the last is a power of two.
  for (uint32_t width = 600; width <= 1024; ++width) {
    draws.add(VkImageCreateInfo{.extent = {width, 1, 1}}, image);
    draws.add(VkImageViewCreateInfo{.image = image}, view.imageView);
    draws.push_set(commands, VK_PIPELINE_BIND_POINT_COMPUTE, 0, {&write, 1});
    draws.use(commands, VK_PIPELINE_BIND_POINT_COMPUTE);
  }
  std::set<uint32_t> widths;
  for (const CapturedPipeline& use : finish())
    widths.insert(root_of(use)["descriptors"][0]["image"]["extent"]["width"].get<uint32_t>());
  EXPECT_EQ(widths.size(), 257);
  EXPECT_THAT(widths, testing::Contains(1024U));
}

TEST_F(Recording, CanBeReadWhenCutAtAnyByte) {
  start();
  add_compute({1});
  add_compute({2});
  ASSERT_EQ(finish().size(), 2);
  const std::string whole = test::read_file(file_);
  for (size_t size = kFozHeader.size(); size < whole.size(); ++size) {
    for (const CapturedPipeline& pipeline :
         split_files({folder_.write("cut.foz", whole.substr(0, size))}))
      ASSERT_EQ(pipeline.pipeline.status(), absl::OkStatus()) << size;
  }
}

}  // namespace
}  // namespace kiln::vulkan
