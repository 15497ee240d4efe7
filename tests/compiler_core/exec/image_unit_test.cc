#include "compiler_core/exec/image_unit.h"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "compiler_core/exec/lane_set.h"
#include "compiler_core/support/refusal.h"

namespace kiln::exec {
namespace {

using enum ImageSource;
using testing::ElementsAre;

constexpr std::array kBindings = {Binding{.kind = ResourceKind::kCombinedImageSampler}};

Job job_of(const Resource& resource) { return {.resources = {{.elements = {resource}}}}; }

// One-channel images in which each texel holds its own position in memory.
class ImageUnit : public testing::Test {
 protected:
  void make(Image image) {
    image.format = format_named("R32_SFLOAT");
    texels_.resize(image_bytes(image) / sizeof(float));
    std::iota(texels_.begin(), texels_.end(), 0.F);
    image.data = std::as_writable_bytes(std::span(texels_));
    resource_.image = image;
    set<uint32_t>(kImage, {1});
  }

  template <typename T = float>
  void set(ImageSource source, std::initializer_list<std::type_identity_t<T>> values) {
    access_.sources |= 1U << index_of(source);
    uint32_t row = ImageOperands::first_row(source);
    for (const T value : values) operands_.rows[row++].fill(std::bit_cast<uint32_t>(value));
  }

  template <typename T = float>
  std::array<T, 4> run(ImageOp op) {
    access_.op = op;
    const Job job = job_of(resource_);
    run_image_access(access_, DescriptorTable(kBindings, job), 1, operands_);
    std::array<T, 4> result;
    for (size_t c = 0; c < 4; ++c) {
      result[c] = std::bit_cast<T>(operands_.rows[ImageOperands::kResultRow + c][0]);
    }
    return result;
  }

  float sample(std::initializer_list<float> coordinate) {
    set(kCoord, coordinate);
    return run(ImageOp::kSample)[0];
  }

  std::vector<float> texels_;
  Resource resource_;
  Sampler& sampler_ = resource_.sampler;
  ImageAccess access_;
  ImageOperands operands_ = {};
};

TEST_F(ImageUnit, BlendsTheTexelsAroundAPoint) {
  make({.width = 4, .height = 2, .depth = 2});
  EXPECT_EQ(sample({0.375F, 0.25F}), 1);
  EXPECT_EQ(sample({0.5F, 0.5F}), 3.5F);
  access_.dim = ImageDim::k3d;
  EXPECT_EQ(sample({0.5F, 0.5F, 0.5F}), 7.5F);
  set(kProjector, {2});
  EXPECT_EQ(sample({1, 1, 1}), 7.5F);
}

TEST_F(ImageUnit, WrapsByEachAddressMode) {
  make({.width = 3});
  sampler_.mag_filter = sampler_.min_filter = Filter::kNearest;
  sampler_.border = {std::bit_cast<uint32_t>(9.F)};
  const auto from_minus_four = [&](AddressMode mode) {
    sampler_.address[0] = mode;
    std::string seen;
    for (int x = -4; x < 6; ++x) seen += std::to_string(std::lround(sample({(x + 0.5F) / 3, 0})));
    return seen;
  };
  EXPECT_EQ(from_minus_four(AddressMode::kRepeat), "2012012012");
  EXPECT_EQ(from_minus_four(AddressMode::kMirroredRepeat), "2210012210");
  EXPECT_EQ(from_minus_four(AddressMode::kClampToEdge), "0000012222");
  EXPECT_EQ(from_minus_four(AddressMode::kClampToBorder), "9999012999");
  EXPECT_EQ(from_minus_four(AddressMode::kMirrorClampToEdge), "2210012222");
}

TEST_F(ImageUnit, ChoosesLevels) {
  make({.width = 4, .height = 4, .levels = 3});
  set(kCoord, {0.5F, 0.5F});
  operands_.rows[ImageOperands::first_row(kCoord)][1] = std::bit_cast<uint32_t>(1.F);
  EXPECT_EQ(run(ImageOp::kSample)[0], 17.5F);
  set(kBias, {4});
  EXPECT_THAT(run(ImageOp::kQueryLod), ElementsAre(2, 5, 0, 0));
  set(kBias, {0});
  set(kGradX, {0, 0});
  set(kGradY, {0, 1});
  EXPECT_EQ(run(ImageOp::kSample)[0], 20);
  set(kLod, {0.5F});
  EXPECT_EQ(run(ImageOp::kSample)[0], 12.5F);
  set(kMinLod, {1});
  EXPECT_EQ(run(ImageOp::kSample)[0], 17.5F);
}

TEST_F(ImageUnit, GathersAndCompares) {
  make({.width = 4, .height = 4, .layers = 2});
  access_.arrayed = true;
  set(kCoord, {0.5F, 0.5F, 7});
  set<int32_t>(kOffset, {1, -1});
  EXPECT_THAT(run(ImageOp::kGather), ElementsAre(22, 23, 19, 18));
  set(kReference, {23});
  EXPECT_THAT(run(ImageOp::kGather), ElementsAre(0, 1, 0, 0));
  EXPECT_EQ(run(ImageOp::kSample)[0], 0.25F);
}

TEST_F(ImageUnit, CubesHaveNoSeams) {
  make({.width = 4, .height = 4, .layers = 6});
  access_.dim = ImageDim::kCube;
  EXPECT_EQ(sample({0.75F, -0.75F, -1}), 5 * 16 + 3 * 4);
  // Where +X, +Y and +Z meet.
  EXPECT_FLOAT_EQ(sample({1, 1, 1}), (0 + 47 + 67) / 3.F);

  // Each edge, seen from both of its faces.
  for (uint32_t edge = 0; edge < 12; ++edge) {
    const auto from_face = [&](uint32_t nearer) {
      std::array<float, 3> at = {edge & 1U ? 1.F : -1.F, edge & 2U ? 1.F : -1.F, 0.3F};
      at[nearer] *= 1.00001F;
      std::ranges::rotate(at, at.begin() + edge / 4);
      return sample({at[0], at[1], at[2]});
    };
    EXPECT_NEAR(from_face(0), from_face(1), 0.01) << edge;
  }
}

TEST_F(ImageUnit, ReadsAndWritesSamples) {
  make({.width = 2, .height = 2, .samples = 4});
  set<int32_t>(kCoord, {1, 1});
  set<int32_t>(kSample, {2});
  EXPECT_THAT(run(ImageOp::kRead), ElementsAre(14, 0, 0, 1));
  set(kData, {50, 0, 0, 0});
  run(ImageOp::kWrite);
  access_.atomic = AtomicOp::kFadd;
  EXPECT_EQ(run(ImageOp::kAtomic)[0], 50);
  EXPECT_EQ(texels_[14], 100);
  set<int32_t>(kCoord, {2, 0});
  EXPECT_THAT(run(ImageOp::kRead), ElementsAre(0, 0, 0, 1));
}

TEST_F(ImageUnit, AnswersQueries) {
  make({.width = 8, .height = 8, .layers = 12, .levels = 2});
  access_.dim = ImageDim::kCube;
  access_.arrayed = true;
  set<int32_t>(kLod, {1});
  EXPECT_THAT(run<int32_t>(ImageOp::kSize), ElementsAre(4, 4, 2, 0));
  EXPECT_EQ(run<int32_t>(ImageOp::kLevels)[0], 2);
  set<uint32_t>(kImage, {99});
  EXPECT_THAT(run<int32_t>(ImageOp::kSize), ElementsAre(0, 0, 0, 0));
}

TEST_F(ImageUnit, RefusesAnImageThatIsCutShort) {
  make({.width = 4});
  resource_.image.height = 2;
  EXPECT_THAT([&] { run(ImageOp::kRead); },
              testing::ThrowsMessage<Refusal>(
                  testing::StrEq("binding 0.0: an image needs 32 bytes, but has 16")));
}

// The image is all zeros between walls of ones, and only zeros are written.
TEST(ImageUnitRobustness, NothingTakesItOutsideTheImage) {
  std::mt19937 random(1);
  const auto below = [&](size_t count) { return static_cast<uint32_t>(random() % count); };
  constexpr auto kWords = std::to_array<uint32_t>(
      {0, 1, 1, 2, ~0U, 0x7fffffff, 0x80000000, 0x7f800000, 0xff800000, 0x3f800000, 0xbf000000});
  constexpr size_t kWall = 4096;
  ImageOperands operands = {};
  for (int round = 0; round < 20000; ++round) {
    Resource resource;
    resource.image = {all_formats()[below(all_formats().size())].format,
                      2 + below(4),
                      1 + below(4),
                      1 + below(2),
                      1 + below(7),
                      1 + below(2),
                      1 + below(2)};
    const size_t size = image_bytes(resource.image);
    std::vector<std::byte> memory(size + 2 * kWall, std::byte{0x55});
    resource.image.data = std::span(memory).subspan(kWall, size);
    std::ranges::fill(resource.image.data, std::byte{0});
    const std::vector<std::byte> before = memory;
    resource.sampler.min_filter = static_cast<Filter>(below(2));
    resource.sampler.address.fill(static_cast<AddressMode>(below(5)));

    ImageAccess access{static_cast<ImageOp>(below(10)), static_cast<ImageDim>(below(7)),
                       below(2) == 0};
    access.atomic = AtomicOp::kExchange;
    access.sources = (below(1U << index_of(kData)) & ~(1U << index_of(kReference))) | 1U;
    for (Row& row : operands.rows) {
      std::generate_n(row.begin(), 4, [&] { return kWords[below(kWords.size())]; });
    }
    const Job job = job_of(resource);
    run_image_access(access, DescriptorTable(kBindings, job), 15, operands);
    ASSERT_EQ(memory, before);
    if (access.op <= ImageOp::kRead) ASSERT_EQ(operands.rows[ImageOperands::kResultRow][0], 0);
  }
}

// A lone lane among the first eight also takes narrower vectors, where the CPU has both.
TEST(ImageUnitProperty, EachLaneGetsWhatItWouldAlone) {
  std::mt19937 random(2);
  const auto below = [&](size_t count) { return static_cast<uint32_t>(random() % count); };
  std::uniform_real_distribution<float> real(-1.5F, 2.5F);
  for (int round = 0; round < 2000; ++round) {
    const uint32_t side = 4 + below(4);
    Resource resource{.image = {all_formats()[below(all_formats().size())].format, side, side,
                                1 + below(2), kCubeFaces, 3}};
    std::vector<std::byte> memory(image_bytes(resource.image));
    // Without these bits, no float is a NaN, whose sign might vary.
    std::ranges::generate(memory, [&] { return static_cast<std::byte>(below(256) & 0x33U); });
    resource.image.data = memory;
    resource.sampler.mag_filter = static_cast<Filter>(below(2));
    resource.sampler.address.fill(static_cast<AddressMode>(below(5)));
    const Job job = job_of(resource);
    const DescriptorTable table(kBindings, job);

    ImageAccess access{static_cast<ImageOp>(below(3)), static_cast<ImageDim>(below(4))};
    for (const ImageSource source : {kImage, kCoord, below(2) == 0 ? kLod : kImage})
      access.sources |= 1U << index_of(source);
    ImageOperands together = {};
    for (Row& row : std::span(together.rows).first(ImageOperands::kResultRow)) {
      std::ranges::generate(row, [&] {
        return access.op == ImageOp::kFetch ? below(5) : std::bit_cast<uint32_t>(real(random));
      });
    }
    std::ranges::generate(together.rows[ImageOperands::first_row(kImage)],
                          [&] { return std::min(below(8), 1U); });
    ImageOperands alone = together;
    const uint32_t active = random();
    run_image_access(access, table, active, together);
    for (const uint32_t lane : LaneSet(active)) run_image_access(access, table, 1U << lane, alone);
    ASSERT_EQ(together.rows, alone.rows) << "round " << round;
  }
}

TEST_F(ImageUnit, FindsTheLevelOfAnyGradient) {
  make({.width = 64, .height = 64, .levels = 7});
  set(kCoord, {0, 0});
  set(kGradY, {0, 0});
  const auto level_of = [&](float texels) {
    set(kGradX, {texels / 64, 0});
    return run(ImageOp::kQueryLod)[1];
  };
  for (int step = -300; step < 300; ++step) {
    const float texels = std::pow(1.037F, static_cast<float>(step));
    ASSERT_NEAR(level_of(texels), std::log2(texels), 4e-6) << texels;
  }
  EXPECT_EQ(level_of(8), 3);
  EXPECT_EQ(level_of(0), -INFINITY);
  EXPECT_EQ(level_of(INFINITY), INFINITY);
}

TEST(Images, HaveAtMostSoManyTexelsInALevel) {
  Image image{.format = format_named("R16_UNORM"), .width = 1U << 16U, .height = 1U << 16U};
  EXPECT_EQ(image_bytes(image), uint64_t{1} << 33U);
  image.layers = 2;
  EXPECT_THROW(image_bytes(image), Refusal);
}

TEST(Descriptors, FindEachBindingsResources) {
  std::array<std::byte, 4> bytes;
  const Job job{.resources = {{.binding = 1, .elements = {{bytes}, {bytes}, {}}},
                              {.binding = 2, .kind = ResourceKind::kSampler, .elements = {{}}}}};
  const std::array bindings = {Binding{.binding = 1, .count = 2}, Binding{.binding = 1, .count = 0},
                               Binding{.binding = 2}};
  const DescriptorTable table(bindings, job);
  EXPECT_THAT(table.ranges(), ElementsAre(testing::FieldsAre(1, 2), testing::FieldsAre(3, 3),
                                          testing::FieldsAre(6, 0)));
  EXPECT_EQ(table[1].data, bytes.data());
  EXPECT_NE(table[5].data, nullptr);
  EXPECT_EQ(table[6].size, 0);
}

}  // namespace
}  // namespace kiln::exec
