// Images. Sampling and fetching go to the texture unit; storage images and texel buffers are
// memory that is converted on the way; sizes are read from descriptors.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "compiler_core/ir/builder.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/codegen/selection.h"

namespace kiln::mali::codegen {
namespace {

using exec::ImageDim;
using exec::ImageOp;
using exec::ImageSource;

class ImageSelection {
 public:
  ImageSelection(Selection& selection, Value value) : s_(selection), value_(value) {}

  void run() {
    if (has(ImageSource::kProjector) || has(ImageSource::kGradX) ||
        (has(ImageSource::kMinLod) && !access_.needs_derivatives())) {
      internal_error("an image access was not lowered for Mali");
    }
    const bool is_buffer = access_.dim == ImageDim::kBuffer;
    switch (access_.op) {
      case ImageOp::kSample:
      case ImageOp::kGather: return filter();
      case ImageOp::kFetch: return is_buffer ? read_buffer() : fetch();
      case ImageOp::kRead:
        if (access_.dim == ImageDim::kSubpass) return fetch();
        return is_buffer ? read_buffer() : read_image();
      case ImageOp::kWrite: return write();
      case ImageOp::kAtomic: return atomic();
      case ImageOp::kSize: return size();
      case ImageOp::kLevels: return s_.define_packed(value_, s_.add(last_level(), 1));
      case ImageOp::kSamples: return samples();
      case ImageOp::kQueryLod: return query_level();
    }
  }

 private:
  bool has(ImageSource source) const { return access_.has(source); }
  Operand word(ImageSource source, size_t component = 0) const {
    return s_.piece(sources_[source], component).word;
  }
  Operand word_or_zero(ImageSource source) const { return has(source) ? word(source) : literal(0); }
  Operand coordinate(size_t axis) const { return word(ImageSource::kCoord, axis); }
  Operand fma(Input a, Input b, Input c, Clamp clamp = Clamp::kNone) {
    return s_.compute(Instruction(Opcode::kFma, Type::kF32).with(clamp), {a, b, c});
  }
  Operand descriptor(uint32_t byte) {
    return descriptor_words(s_, placement_of(s_, image_), image_, byte);
  }
  Operand last_level() { return s_.field(descriptor(kLevelsOffset), 16, 31); }

  // ---- The texture unit

  Placement sampler_placement() const {
    const Value sampler = sources_[ImageSource::kSampler];
    Placement placement = placement_of(s_, sampler);
    if (s_.shader[binding_of(s_, sampler)].kind == exec::ResourceKind::kCombinedImageSampler)
      placement.handle = sampler_beside(placement.handle, s_.machine.family());
    return placement;
  }

  Dimension dimension() const {
    if (access_.dim == ImageDim::kCube) {
      return access_.op == ImageOp::kFetch ? Dimension::k2D : Dimension::kCube;
    }
    return static_cast<Dimension>(exec::dimension_count(access_.dim) - 1);
  }

  // The face goes in the top three bits of s, which a number from 0 to 1 can spare.
  Words cube_coordinates() {
    const Inputs direction = {coordinate(0), coordinate(1), coordinate(2)};
    // On Bifrost one tuple gives both.
    const Operand found = s_.emit(Instruction(Opcode::kCubeface1), direction,
                                  {.result_words = s_.is_bifrost() ? 2U : 1U});
    const Operand major = found.part(0);
    const Operand face =
        s_.is_bifrost() ? found.part(1) : s_.compute(Instruction(Opcode::kCubeface2), direction);
    const Operand scale =
        fma(s_.compute(Instruction(Opcode::kFrcp, Type::kF32), {major}), real(0.5F), real(-0.0F));
    const auto along = [&](Opcode selector, size_t a, size_t b) {
      const Operand minor = s_.compute(Instruction(selector), {direction[a], direction[b], face});
      return fma(scale, minor, real(0.5F), Clamp::kUnit);
    };
    const Operand s_and_face =
        s_.compute(Instruction(Opcode::kMux, Type::kI32).with(Mux::kBit),
                   {along(Opcode::kCubeSsel, 2, 0), face, literal(0x1fffffff)});
    return {s_and_face, along(Opcode::kCubeTsel, 1, 2)};
  }

  // With all of the access's sources but its level.
  TextureRequest request_for(const Instruction& instruction) {
    TextureRequest request{.instruction = instruction,
                           .dimension = dimension(),
                           .texel = s_.shader[binding_of(s_, image_)].texel,
                           .texture = word(ImageSource::kImage)};
    uint32_t axes = 3;
    if (request.dimension == Dimension::kCube) {
      request.coordinates = cube_coordinates();
    } else {
      axes = index_of(request.dimension) + 1;
      for (uint32_t axis = 0; axis < axes; ++axis) request.coordinates.push_back(coordinate(axis));
    }
    if (axes < exec::coordinate_count(access_)) request.layer = coordinate(axes);
    if (has(ImageSource::kReference)) request.reference = word(ImageSource::kReference);
    if (has(ImageSource::kSample)) request.sample = word(ImageSource::kSample);
    if (has(ImageSource::kOffset))
      std::ranges::copy(s_.pieces(sources_[ImageSource::kOffset]), request.offsets.begin());
    if (has(ImageSource::kSampler)) {
      const uint32_t own = placement_of(s_, sources_[ImageSource::kSampler]).handle;
      request.sampler =
          s_.add(word(ImageSource::kSampler), entry_of(sampler_placement().handle) - entry_of(own));
    }
    return request;
  }

  // Signed 8.8 fixed point, in the low half. No image has more than 16 levels.
  Operand fixed_point_level(const Operand& level) {
    constexpr float kLimit = 16;
    if (const auto bits = literal_of(level)) {
      const float clamped = std::fmin(std::fmax(std::bit_cast<float>(*bits), -kLimit), kLimit);
      return literal(static_cast<uint16_t>(std::lrint(clamped * 256)));
    }
    // Adding this leaves a number's integer in the lowest bits.
    constexpr float kRounder = 0x1.8p23F;
    const Operand unit = fma(level, real(1 / kLimit), real(-0.0F), Clamp::kSignedUnit);
    return fma(unit, real(kLimit * 256), real(kRounder));
  }

  // The level or the bias, with the least level above it.
  void add_level(TextureRequest& request) {
    Instruction& instruction = request.instruction;
    const auto stage = [&](ImageSource level) {
      const std::array<Piece, 2> halves = {fixed_point_level(word_or_zero(level)),
                                           fixed_point_level(word_or_zero(ImageSource::kMinLod))};
      request.level = s_.pack(halves, 16);
    };
    if (has(ImageSource::kBias) || has(ImageSource::kMinLod)) {
      instruction.with(LodMode::kComputedBias);
      stage(ImageSource::kBias);
    } else if (!has(ImageSource::kLod)) {
      instruction.with(LodMode::kComputed);
    } else if (literal_of(word(ImageSource::kLod)) != 0U) {
      instruction.with(LodMode::kExplicit);
      stage(ImageSource::kLod);
    }
  }

  // Asks only for the channels that are read. `order` has the channel of each component.
  void define_texel(const TextureRequest& request,
                    const std::array<unsigned, 4>& order = {0, 1, 2, 3}) {
    unsigned channels = 0;
    for (unsigned i = 0; i < order.size(); ++i) {
      channels |= (s_.read_mask(value_) >> i & 1U) << order[i];
    }
    if (channels == 0) return;
    if (s_.is_bifrost()) channels = index_of(Channels::kRgba);
    const Operand texel = send_texture_request(s_, request, channels);
    Words words;
    for (const unsigned channel : order) {
      const unsigned position = std::popcount(channels & ((1U << channel) - 1));
      words.push_back((channels >> channel & 1U) != 0 ? texel.part(position) : literal(0));
    }
    s_.define_packed(value_, words);
  }

  void filter() {
    const bool gathers = access_.op == ImageOp::kGather;
    TextureRequest request =
        request_for(Instruction(gathers ? Opcode::kTexGather : Opcode::kTexSingle));
    if (!gathers) {
      add_level(request);
      return define_texel(request);
    }
    if (has(ImageSource::kBias) || literal_of(word_or_zero(ImageSource::kLod)) != 0U) {
      refuse_unsupported("a gather with a level or a bias, on Mali");
    }
    request.instruction.with(static_cast<GatherChannel>(access_.component));
    define_texel(request, {2, 3, 1, 0});
  }

  void fetch() {
    TextureRequest request = request_for(Instruction(Opcode::kTexFetch));
    request.level = word_or_zero(ImageSource::kLod);
    define_texel(request);
  }

  // The hardware gives the level before any limit. Those of the sampler and the image are applied
  // here, in 8.8 fixed point.
  void query_level() {
    const auto limited = [&](Condition keeps_level, const Operand& level, const Operand& limit) {
      return s_.compute(Instruction(Opcode::kCsel, Type::kS32).with(keeps_level),
                        {level, limit, level, limit});
    };
    const auto to_float = [&](const Operand& level) {
      return fma(s_.compute(Instruction(Opcode::kS32ToF32), {level}), real(1.0F / 256),
                 real(-0.0F));
    };
    const Operand found = send_texture_request(
        s_, request_for(Instruction(Opcode::kTexGradient).with(Flag::kNoLodClamp)), 1);
    const Operand computed =
        s_.compute(Instruction(Opcode::kS16ToS32), {Input(found, Swizzle::kH0)});
    const Operand sampler =
        descriptor_words(s_, sampler_placement(), sources_[ImageSource::kSampler], 0, 2);

    Operand level =
        limited(Condition::kGt, computed, s_.field(sampler.part(1), 0, kSamplerLodMask));
    level = limited(Condition::kLt, level, s_.field(sampler.part(1), 16, kSamplerLodMask));
    level = to_float(limited(Condition::kLt, level, s_.multiply(last_level(), 256)));
    const Operand nearest = s_.compute(Instruction(Opcode::kFround, Type::kF32), {level});
    const Operand accessed = s_.compute(Instruction(Opcode::kMux, Type::kI32).with(Mux::kNegative),
                                        {level, nearest, sampler.part(0)});
    s_.define(value_, {accessed, to_float(computed)});
  }

  // ---- Storage images and texel buffers

  // A coordinate that does not fit must stay outside the image.
  Operand saturated(const Operand& wide) {
    constexpr uint32_t kLast = 0xffff;
    if (const auto known = literal_of(wide)) return literal(std::min(*known, kLast));
    return s_.compute(Instruction(Opcode::kCsel, Type::kU32).with(Condition::kLt),
                      {wide, literal(kLast), wide, literal(kLast)});
  }

  // Sixteen bits each: x and y; then z or the sample, and the layer. Bifrost has one number
  // for those, in which a layer's samples are consecutive.
  Inputs packed_coordinates() {
    const bool is_layered = access_.arrayed || access_.dim == ImageDim::kCube;
    const uint32_t axes = exec::coordinate_count(access_) - (is_layered ? 1 : 0);
    const Operand xy =
        axes == 1
            ? saturated(coordinate(0))
            : s_.pack(std::array<Piece, 2>{saturated(coordinate(0)), saturated(coordinate(1))}, 16);
    const std::array<Piece, 2> rest = {
        saturated(axes == 3 ? coordinate(2) : word_or_zero(ImageSource::kSample)),
        is_layered ? saturated(coordinate(axes)) : literal(0)};
    if (!s_.is_bifrost()) return {xy, s_.pack(rest, 16)};
    if (!is_layered || !has(ImageSource::kSample)) return {xy, rest[is_layered ? 1 : 0].word};
    return {xy, saturated(s_.compute(Instruction(Opcode::kLshiftOr, Type::kI32),
                                     {rest[1].word, sample_bits(), rest[0].word}))};
  }

  // Names the image in the instruction if it fits there, or else in one more input.
  Operand send_with_handle(Instruction instruction, Opcode immediate_form, Inputs inputs,
                           const Extras& extras) {
    const Operand handle = word(ImageSource::kImage);
    const uint32_t entries = immediate_form == Opcode::kLeaBufImm ? 256 : 16;
    if (const auto table = short_table(handle, entries); table && !s_.is_bifrost()) {
      instruction.opcode = immediate_form;
      instruction.with_resource(*table, entry_of(handle.bits));
    } else {
      inputs.emplace_back(handle);
    }
    return s_.emit(instruction, inputs, extras);
  }

  struct Texel {
    Address address;
    Operand conversion;
  };
  Texel locate() {
    const bool is_buffer = access_.dim == ImageDim::kBuffer;
    if (is_buffer && !s_.is_bifrost()) {
      return {{send_with_handle(Instruction(Opcode::kLeaBuf), Opcode::kLeaBufImm, {coordinate(0)},
                                {.result_words = 2})},
              descriptor(kTexelConversionOffset)};
    }
    const Operand found =
        is_buffer
            ? s_.emit(Instruction(Opcode::kLeaBuf),
                      {coordinate(0), literal(0), word(ImageSource::kImage)}, {.result_words = 3})
            : send_with_handle(Instruction(Opcode::kLeaTex), Opcode::kLeaTexImm,
                               packed_coordinates(), {.result_words = 3});
    return {s_.address_in(found), found.part(2)};
  }

  Instruction converting_load(Opcode opcode) const {
    const bool is_float = ir::is_float(s_.function.type(value_).scalar());
    return Instruction(opcode)
        .with(vector_size(s_.read_count(value_)))
        .with(is_float ? RegisterFormat::kF32 : RegisterFormat::kAuto);
  }
  Extras load_extras() const {
    return {.result_words = s_.read_count(value_),
            .effect = access_.op == ImageOp::kRead ? Effect::kLoads : Effect::kNone};
  }

  void read_buffer() {
    const Texel texel = locate();
    s_.define_packed(value_, s_.access(converting_load(Opcode::kLdCvt), texel.address,
                                       load_extras(), texel.conversion));
  }

  void read_image() {
    s_.define_packed(value_, send_with_handle(converting_load(Opcode::kLdTex), Opcode::kLdTexImm,
                                              packed_coordinates(), load_extras()));
  }

  void write() {
    s_.behaviour.writes_memory = true;
    const Texel texel = locate();
    const Words data = s_.packed(sources_[ImageSource::kData]);
    s_.access(Instruction(Opcode::kStCvt).with(vector_size(data.size())), texel.address,
              {.effect = Effect::kStores, .staging = s_.gather(data)}, texel.conversion);
  }

  void atomic() {
    s_.behaviour.writes_memory = true;
    const auto data = s_.function.operands(value_).last(has(ImageSource::kComparator) ? 2 : 1);
    emit_atomic(s_, value_, access_.atomic, locate().address, data);
  }

  // ---- Descriptors

  void size() {
    if (access_.dim == ImageDim::kBuffer) {
      return s_.define_packed(value_, descriptor(kTexelCountOffset));
    }
    const auto extent = [&](const Operand& holder, unsigned byte) {
      return s_.compute(Instruction(Opcode::kIadd, Type::kU32),
                        {Input(holder, half_lane(byte)), literal(1)});
    };
    const Operand width_and_height = descriptor(kWidthHeightOffset);
    Words words = {extent(width_and_height, 0)};
    if (access_.dim != ImageDim::k1d) words.push_back(extent(width_and_height, 2));
    if (access_.dim == ImageDim::k3d) words.push_back(extent(descriptor(kDepthOffset), 0));
    if (access_.arrayed) words.push_back(extent(descriptor(kLayersOffset), 0));
    s_.define_packed(value_, words);
  }

  // The logarithm of the count, as the amount of a shift.
  Input sample_bits() { return {s_.field(descriptor(kSamplesOffset), 13, 7), Swizzle::kB00}; }

  void samples() {
    s_.define_packed(value_, s_.compute(Instruction(Opcode::kLshiftOr, Type::kI32),
                                        {literal(1), sample_bits(), literal(0)}));
  }

  Selection& s_;
  Value value_;
  exec::ImageAccess access_ = s_.function[value_].as<exec::ImageAccess>();
  ir::ImageSources sources_{access_, s_.function.operands(value_)};
  Value image_ = sources_[ImageSource::kImage];
};

}  // namespace

void select_image(Selection& s, Value value) { ImageSelection(s, value).run(); }

}  // namespace kiln::mali::codegen
