// The texture unit: hands a message to Kiln's image unit, which does the sampling.

#include <algorithm>
#include <bit>

#include "compiler_core/exec/cube.h"
#include "compiler_core/exec/image_unit.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/simulator/messages.h"
#include "compiler_core/targets/mali/simulator/operands.h"
#include "compiler_core/targets/mali/simulator/texture_message.h"

namespace kiln::mali::simulator {
namespace {

using exec::ImageOp;
using exec::ImageSource;

// Levels of detail are signed, with eight bits of fraction.
constexpr float kLodUnit = 256;

uint32_t float_bits(float value) { return std::bit_cast<uint32_t>(value); }
uint32_t lod_bits(uint32_t fixed) { return float_bits(static_cast<int16_t>(fixed) / kLodUnit); }

// The face replaces the top three bits of s, which lies between 0 and 1 and so has them known.
std::array<float, 3> cube_direction(uint32_t s_and_face, uint32_t t) {
  const float across = 2 * std::bit_cast<float>((s_and_face & 0x1fffffffU) | 0x20000000U) - 1;
  const float down = 2 * std::bit_cast<float>(t) - 1;
  // A little over one, so that a point on an edge stays on its face.
  const std::array on_face = {across, down, 0x1.000002p0F};
  std::array<float, 3> direction = {};
  for (size_t i = 0; i < on_face.size(); ++i) {
    std::array<int32_t, 3> unit = {};
    unit[i] = 1;
    const std::array<int32_t, 3> axis = exec::from_face<int32_t>(s_and_face >> 29U, unit);
    for (size_t j = 0; j < axis.size(); ++j)
      direction[j] += on_face[i] * static_cast<float>(axis[j]);
  }
  return direction;
}

class Request {
 public:
  Request(Warp& warp, const TextureMessage& message, ImageOp op)
      : warp_(warp), message_(message), access_{.op = op} {
    static constexpr std::array kDims = {exec::ImageDim::k1d, exec::ImageDim::k2d,
                                         exec::ImageDim::k3d, exec::ImageDim::kCube};
    access_.dim = kDims[index_of(instruction_.get<Dimension>())];
    add_resources();
  }

  void fetch() {
    if (is_cube()) internal_error("a texel fetch has no cubes");
    add_coordinate();
    add_layer();
    add_offsets();
    run();
    write_channels([](size_t channel) { return channel; });
  }

  void sample() {
    add_point();
    add_lod();
    run();
    // A comparison has one result.
    write_channels([&](size_t channel) { return instruction_.has(Flag::kShadow) ? 0 : channel; });
  }

  void gather() {
    if (instruction_.has(Flag::kIntegerCoordinates)) refuse_unknown_meaning();
    access_.component = index_of(instruction_.get<GatherChannel>());
    add_point();
    run();
    // The hardware's texels are in rows from the top left; the image unit's are in Vulkan's order.
    write_channels([](size_t channel) { return std::array{3U, 2U, 0U, 1U}[channel]; });
  }

  // The descriptor's first 16 bits are the level. The rest is not public.
  void measure_gradient() {
    if (instruction_.has(Flag::kForceDelta) || !instruction_.has(Flag::kNoLodClamp)) {
      refuse_unknown_meaning();
    }
    if (instruction_.has(Flag::kDerivatives)) {
      add_gradients();
    } else {
      add_coordinate();
    }
    run();
    for (const uint32_t lane : warp_.active()) {
      float lod = std::bit_cast<float>(result(1, lane));
      if (instruction_.has(Flag::kNoLodBias)) lod -= sampler_of(lane).lod_bias;
      const auto fixed = static_cast<int16_t>(
          std::fmin(std::fmax(std::nearbyint(lod * kLodUnit), INT16_MIN), INT16_MAX));
      write(lane, RegisterFormat::kAuto, {static_cast<uint16_t>(fixed)});
    }
  }

 private:
  bool is_cube() const { return access_.dim == exec::ImageDim::kCube; }
  uint32_t axes() const { return dimension_count(access_.dim); }

  const Row& take_register() {
    if (taken_ == message_.operands.size()) internal_error("it has too few staging registers");
    return message_.operands[taken_++];
  }

  exec::Row& row(ImageSource source, uint32_t component = 0) {
    access_.sources |= 1U << index_of(source);
    return operands_.rows[exec::ImageOperands::first_row(source) + component];
  }
  void add(ImageSource source, uint32_t component, const Row& values, auto&& convert) {
    std::ranges::transform(values, row(source, component).begin(), convert);
  }
  uint32_t result(size_t channel, uint32_t lane) const {
    return operands_.rows[exec::ImageOperands::kResultRow + channel][lane];
  }
  const exec::Sampler& sampler_of(uint32_t lane) {
    return (*warp_.environment().images)[row(ImageSource::kSampler)[lane]].resource->sampler;
  }

  void add_resources() {
    require_one_handle(warp_, message_.images);
    require_one_handle(warp_, message_.samplers);
    for (const uint32_t lane : warp_.active()) {
      row(ImageSource::kImage)[lane] =
          descriptor_of(warp_, message_.images[lane], Descriptor::Kind::kImage).handle();
      row(ImageSource::kSampler)[lane] =
          descriptor_of(warp_, message_.samplers[lane], Descriptor::Kind::kSampler).handle();
    }
  }

  void add_coordinate() {
    if (!is_cube()) {
      for (uint32_t axis = 0; axis < axes(); ++axis) {
        add(ImageSource::kCoord, axis, take_register(), std::identity());
      }
      return;
    }
    const Row& s = take_register();
    const Row& t = take_register();
    for (uint32_t lane = 0; lane < kMaxWarpLanes; ++lane) {
      const std::array<float, 3> direction = cube_direction(s[lane], t[lane]);
      for (uint32_t axis = 0; axis < 3; ++axis) {
        row(ImageSource::kCoord, axis)[lane] = float_bits(direction[axis]);
      }
    }
  }

  // An integer for a fetch, and otherwise a float.
  void add_layer() {
    access_.arrayed = instruction_.has(Flag::kArray);
    if (access_.arrayed) add(ImageSource::kCoord, axes(), take_register(), std::identity());
  }

  // Four fields: offsets along x and y, that along z or the sample, and the level of a fetch.
  void add_offsets() {
    const bool has_register = instruction_.has(Flag::kTexelOffset);
    const Row& fields = has_register ? take_register() : message_.small_operands;
    const uint32_t width = has_register ? 8 : 4;
    const auto field = [&](uint32_t word, uint32_t place) {
      return static_cast<uint32_t>(word >> place * width & low_bits(width));
    };
    for (uint32_t axis = 0; axis < axes() && !is_cube(); ++axis) {
      add(ImageSource::kOffset, axis, fields, [&](uint32_t word) {
        return static_cast<uint32_t>(sign_extended(field(word, axis), width));
      });
    }
    if (access_.op != ImageOp::kFetch) return;
    if (axes() == 2) add(ImageSource::kSample, 0, fields, [&](uint32_t w) { return field(w, 2); });
    for (uint32_t lane = 0; lane < kMaxWarpLanes; ++lane) {
      row(ImageSource::kLod)[lane] =
          field(fields[lane], 3) + (has_register ? message_.small_operands[lane] >> 12U & 0xfU : 0);
    }
  }

  void add_point() {
    add_coordinate();
    add_layer();
    if (instruction_.has(Flag::kShadow)) {
      add(ImageSource::kReference, 0, take_register(), std::identity());
    }
    add_offsets();
  }

  void add_lod() {
    const auto mode = instruction_.get<LodMode>();
    if (mode == LodMode::kComputed) return;
    if (mode != LodMode::kComputedBias) {
      add(ImageSource::kLod, 0, mode == LodMode::kZero ? Row{} : take_register(), lod_bits);
      if (mode == LodMode::kGradientDescriptor) take_register();
      return;
    }
    const Row& bias_and_least = take_register();
    add(ImageSource::kBias, 0, bias_and_least, lod_bits);
    add(ImageSource::kMinLod, 0, bias_and_least,
        [](uint32_t word) { return lod_bits(word >> 16U); });
  }

  void add_gradients() {
    if (is_cube()) refuse_unknown_meaning();
    for (uint32_t axis = 0; axis < axes(); ++axis) {
      add(ImageSource::kGradX, axis, take_register(), std::identity());
      add(ImageSource::kGradY, axis, take_register(), std::identity());
    }
  }

  void run() {
    if (taken_ != message_.operands.size()) internal_error("it has too many staging registers");
    run_image_access(access_, *warp_.environment().images, warp_.active().bits(), operands_);
  }

  void write(uint32_t lane, RegisterFormat format, exec::Texel vector) {
    if (instruction_.has(Flag::kSkip) && warp_.helpers().contains(lane)) vector.fill(kRubbish);
    write_vector(warp_, lane, instruction_.destination, format, vector);
  }

  RegisterFormat format_of(uint32_t lane) {
    if (instruction_.get<RegisterWidth>() == RegisterWidth::k32) return RegisterFormat::kAuto;
    const auto type = instruction_.get<RegisterType>();
    const exec::Texture& texture =
        warp_.environment().images->texture(row(ImageSource::kImage)[lane]);
    const bool is_integer = type == RegisterType::kFromTexture
                                ? !texture.is_null() && texture.format().is_integer()
                                : type != RegisterType::kFloat;
    return is_integer ? RegisterFormat::kU16 : RegisterFormat::kF16;
  }

  void write_channels(auto&& row_of_channel) {
    for (const uint32_t lane : warp_.active()) {
      exec::Texel vector = {};
      size_t count = 0;
      for (const uint32_t channel : LaneSet(index_of(instruction_.get<Channels>()))) {
        vector[count++] = result(row_of_channel(channel), lane);
      }
      write(lane, format_of(lane), vector);
    }
  }

  Warp& warp_;
  const TextureMessage& message_;
  const Instruction& instruction_ = message_.instruction;
  exec::ImageAccess access_;
  uint32_t taken_ = 0;
  exec::ImageOperands operands_ = {};
};

void run_request(Warp& warp, const Step& step) {
  const TextureMessage message = unpack_texture_message(warp, step);
  switch (message.instruction.opcode) {
    case Opcode::kTexFetch: return Request(warp, message, ImageOp::kFetch).fetch();
    case Opcode::kTexGather: return Request(warp, message, ImageOp::kGather).gather();
    case Opcode::kTexGradient: return Request(warp, message, ImageOp::kQueryLod).measure_gradient();
    default: return Request(warp, message, ImageOp::kSample).sample();
  }
}

}  // namespace

Handler texture_handler(Opcode opcode) {
  switch (opcode) {
    case Opcode::kTexFetch:
    case Opcode::kTexSingle:
    case Opcode::kTexGather:
    case Opcode::kTexGradient:
    case Opcode::kTexc:
    case Opcode::kTexs2d:
    case Opcode::kTexsCube: return run_request;
    default: return nullptr;
  }
}

}  // namespace kiln::mali::simulator
