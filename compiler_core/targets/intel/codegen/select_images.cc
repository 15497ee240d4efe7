// Images. Sampling, fetches and queries go to the sampler, and storage images to typed messages.

#include <algorithm>
#include <array>
#include <bit>

#include "compiler_core/ir/builder.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/codegen/messages.h"

namespace kiln::intel::codegen {
namespace {

using exec::ImageDim;
using exec::ImageOp;
using exec::ImageSource;

// A message has at most eleven registers.
constexpr size_t kMostWideParameters = 5;
constexpr unsigned kUnwantedShift = 12;
constexpr unsigned kGatheredShift = 16;

bool is_zero(const Term& term) { return literal_of(term) == 0U; }

// Parameters that are left off are zero.
void trim(Terms& parameters) {
  while (parameters.size() > 1 && is_zero(parameters.back())) parameters.pop_back();
}

// Gives the first `count` components. A gather cannot leave any out, and nor can Gen7.
Term send_to_sampler(Selection& s, SamplerMessage message, Parts parts, uint32_t header_bits,
                     std::span<const Term> parameters, unsigned count) {
  const bool is_gather =
      message.op == SamplerOp::kGather ||
      (message.op >= SamplerOp::kGatherCompare && message.op <= SamplerOp::kGatherOffsetsCompare);
  if (is_gather || s.generation() == Generation::kGen7) count = 4;
  const bool has_gradients =
      message.op == SamplerOp::kSampleGradients || message.op == SamplerOp::kSampleGradientsCompare;
  Request request = {.message = message,
                     .has_header = header_bits != 0 || is_gather || is_present(parts.samplers) ||
                                   parameters.empty(),
                     .header_bits = header_bits | (0xfU << count & 0xfU) << kUnwantedShift};
  if (has_gradients || parameters.size() > kMostWideParameters) request.most_lanes = kRegisterWords;
  if (request.has_header) {
    set_payload(s, parts, {}, parameters);
  } else {
    split_payload(s, parts, parameters);
  }
  return send(s, request, parts, lane_shape(count), kSampling);
}

class ImageSelection {
 public:
  ImageSelection(Selection& selection, Value value) : s_(selection), value_(value) {}

  void run() {
    if (has(ImageSource::kProjector) || access_.sparse) {
      internal_error("an image access was not lowered for Intel");
    }
    switch (access_.op) {
      case ImageOp::kSample: return sample();
      case ImageOp::kGather: return gather();
      case ImageOp::kFetch: return fetch();
      case ImageOp::kRead: return is_fetched() ? fetch() : read();
      case ImageOp::kWrite: return write();
      case ImageOp::kAtomic: return atomic();
      case ImageOp::kSize: return size();
      case ImageOp::kLevels:
        return s_.define(value_, query_size(s_, value_, image_, literal(0), 4)[3]);
      case ImageOp::kSamples: return define_from_sampler(SamplerOp::kQuerySamples, {});
      case ImageOp::kQueryLod: return define_from_sampler(SamplerOp::kQueryLod, coordinates());
    }
  }

 private:
  bool has(ImageSource source) const { return access_.has(source); }
  bool is_gen7() const { return s_.generation() == Generation::kGen7; }
  bool is_fetched() const {
    const exec::Binding* binding = binding_of(s_, image_);
    return access_.dim == ImageDim::kSubpass ||
           (binding != nullptr && reads_by_sampler(*binding, s_.generation()) &&
            !has(ImageSource::kSample));
  }
  Term word(ImageSource source, unsigned component = 0) const {
    return has(source) ? s_.word(sources_[source], component) : literal(0);
  }

  Terms coordinates() {
    Terms words = s_.words(sources_[ImageSource::kCoord]);
    words.resize(exec::coordinate_count(access_));
    if (access_.dim == ImageDim::kSubpass) {
      words.resize(2);
      words.push_back(header_field(s_, header_fields(s_.generation()).layer));
    }
    return words;
  }
  // The coordinates, after those of these that the access has.
  Terms coordinates_after(std::initializer_list<ImageSource> leading) {
    Terms parameters;
    for (const ImageSource source : leading) {
      if (has(source)) parameters.push_back(word(source));
    }
    std::ranges::copy(coordinates(), std::back_inserter(parameters));
    return parameters;
  }

  // ---- The sampler

  // As a header holds them, if they fit.
  std::optional<uint32_t> constant_offsets() const {
    uint32_t bits = 0;
    for (unsigned axis = 0; has(ImageSource::kOffset) && axis < exec::dimension_count(access_.dim);
         ++axis) {
      const auto offset = literal_of(word(ImageSource::kOffset, axis));
      if (!offset || *offset + 8 > 15) return std::nullopt;
      bits |= (*offset & 15U) << (8 - 4 * axis);
    }
    return bits;
  }

  SamplerMessage name_states(SamplerOp op, Parts& parts) {
    SamplerMessage message = {.op = op, .surface = name_surface(s_, value_, image_, parts)};
    if (has(ImageSource::kSampler)) {
      message.sampler = name_sampler(s_, value_, sources_[ImageSource::kSampler], parts);
    }
    return message;
  }
  Term ask_sampler(SamplerOp op, Terms parameters, uint32_t header_bits, unsigned count) {
    // Wa_14012688258: Gen12 needs all of a cube's parameters.
    if (access_.dim != ImageDim::kCube) trim(parameters);
    Parts parts;
    const SamplerMessage message = name_states(op, parts);
    return send_to_sampler(s_, message, parts, header_bits, parameters, count);
  }
  // In vec4 form, the usual messages take four parameters in a register and give a texel in one.
  // The others are SIMD8, and so do each vertex four times. Returns whether it could.
  bool define_in_vec4(SamplerOp op, unsigned level_place) {
    if (!s_.is_vec4() || has(ImageSource::kOffset) || has(ImageSource::kReference)) return false;
    Parts parts;
    SamplerMessage message = name_states(op, parts);
    if (is_present(parts.samplers)) return false;
    message.channels = kSimd4x2;
    Terms parameters = channels_of(s_, sources_[ImageSource::kCoord]);
    parameters.resize(exec::coordinate_count(access_));
    parameters.resize(level_place, literal(0));
    parameters.push_back(word(ImageSource::kLod));
    Terms registers;
    for (size_t first = 0; first < parameters.size(); first += kChannels) {
      registers.push_back(s_.register_of(
          std::span<const Term>(parameters)
              .subspan(first, std::min<size_t>(kChannels, parameters.size() - first))));
    }
    set_payload(s_, parts, {}, registers);
    s_.define(value_, swizzled(send(s_, {.message = message}, parts, lane_shape(1), kSampling)));
    return true;
  }
  void define_from_sampler(SamplerOp op, const Terms& parameters, uint32_t header_bits = 0) {
    s_.define(value_, ask_sampler(op, parameters, header_bits, s_.read_count(value_)));
  }

  Terms with_gradients() {
    Terms parameters;
    if (has(ImageSource::kReference)) parameters.push_back(word(ImageSource::kReference));
    const Terms at = coordinates();
    for (unsigned axis = 0; axis < at.size(); ++axis) {
      parameters.push_back(at[axis]);
      if (axis >= exec::dimension_count(access_.dim)) break;
      parameters.push_back(word(ImageSource::kGradX, axis));
      parameters.push_back(word(ImageSource::kGradY, axis));
    }
    return parameters;
  }

  void sample() {
    using enum SamplerOp;
    if (has(ImageSource::kLod) && define_in_vec4(kSampleLod, 4)) return;
    const bool compares = has(ImageSource::kReference);
    SamplerOp op = compares ? kSampleCompare : kSample;
    Terms parameters;
    // Where the least level goes.
    size_t last = compares || has(ImageSource::kBias) ? 5 : 4;
    if (has(ImageSource::kGradX)) {
      op = compares ? kSampleGradientsCompare : kSampleGradients;
      parameters = with_gradients();
      last = 10;
    } else if (has(ImageSource::kLod) && is_zero(word(ImageSource::kLod)) && !is_gen7()) {
      op = compares ? kSampleCompareLodZero : kSampleLodZero;
      parameters = coordinates_after({ImageSource::kReference});
    } else {
      if (has(ImageSource::kLod)) op = compares ? kSampleLodCompare : kSampleLod;
      if (has(ImageSource::kBias)) op = compares ? kSampleBiasCompare : kSampleBias;
      parameters =
          coordinates_after({ImageSource::kReference, ImageSource::kBias, ImageSource::kLod});
    }
    if (has(ImageSource::kMinLod)) {
      parameters.resize(last, literal(0));
      parameters.push_back(word(ImageSource::kMinLod));
    }
    const auto offsets = constant_offsets();
    if (!offsets) refuse_unsupported("a sample whose offset is not from -8 to 7, on Intel");
    define_from_sampler(op, parameters, *offsets);
  }

  void gather() {
    const bool compares = has(ImageSource::kReference);
    const uint32_t channel = compares ? 0 : uint32_t{access_.component} << kGatheredShift;
    Terms parameters = coordinates_after({ImageSource::kReference});
    if (const auto offsets = constant_offsets()) {
      return define_from_sampler(compares ? SamplerOp::kGatherCompare : SamplerOp::kGather,
                                 parameters, channel | *offsets);
    }
    parameters.insert(parameters.begin() + (compares ? 3 : 2),
                      {word(ImageSource::kOffset, 0), word(ImageSource::kOffset, 1)});
    define_from_sampler(compares ? SamplerOp::kGatherOffsetsCompare : SamplerOp::kGatherOffsets,
                        parameters, channel);
  }

  void fetch() {
    if (!has(ImageSource::kSample) && define_in_vec4(SamplerOp::kLoad, 3)) return;
    Terms parameters = coordinates();
    if (has(ImageSource::kSample)) {
      // A compressed image first says where it keeps each sample of the pixel.
      const Term control = ask_sampler(SamplerOp::kLoadMultisampleControl, parameters, 0, 2);
      if (!is_gen7()) parameters.insert(parameters.begin(), control.part(1));
      parameters.insert(parameters.begin(), {word(ImageSource::kSample), control.part(0)});
      return define_from_sampler(
          is_gen7() ? SamplerOp::kLoadMultisample : SamplerOp::kLoadMultisampleWide, parameters);
    }
    const Term level = word(ImageSource::kLod);
    if (is_zero(level) && !is_gen7())
      return define_from_sampler(SamplerOp::kLoadLodZero, parameters);
    if (parameters.size() < 2) parameters.push_back(literal(0));
    parameters.insert(parameters.begin() + (is_gen7() ? 1 : 2), level);
    define_from_sampler(SamplerOp::kLoad, parameters);
  }

  void size() {
    Terms size = query_size(s_, value_, image_, word(ImageSource::kLod), s_.read_count(value_));
    if (!access_.arrayed || size.size() < s_.function.type(value_).components()) {
      return s_.define(value_, size);
    }
    const exec::Binding* binding = binding_of(s_, image_);
    if (access_.dim == ImageDim::kCube && !binding) {
      refuse_unsupported("the layers of a cube array that is chosen at run time, on Intel");
    }
    if (access_.dim == ImageDim::kCube && binding->kind == exec::ResourceKind::kStorageImage) {
      // A sixth, for fewer than 2^16 faces.
      size[2] = s_.field(s_.multiply(size[2], literal(0xaaab)), 18, ~0U);
    } else if (s_.generation() == Generation::kGen12) {
      // Wa_1806565034: an array of one layer may say that it has none.
      const auto choose = [&](Condition condition, const Term& a, const Term& b) {
        return s_.compute({.opcode = Opcode::kSel, .condition = condition}, Type::kUD, {a, b});
      };
      size.back() = choose(Condition::kGreaterOrEqual, size.back(),
                           choose(Condition::kLess, size[0], literal(1)));
    }
    s_.define(value_, size);
  }

  // ---- Typed messages

  Request typed(const Message& message) const {
    return {.message = message, .most_lanes = kRegisterWords, .has_header = is_gen7()};
  }

  SurfaceIndex typed_payload(Parts& parts, std::span<const Term> data) {
    if (has(ImageSource::kSample)) refuse_unsupported("multisampled storage images, on Intel");
    if (data.empty()) {
      split_payload(s_, parts, coordinates());
    } else {
      set_payload(s_, parts, coordinates(), data);
    }
    return name_surface(s_, value_, image_, parts);
  }

  void read() {
    const unsigned mask = std::max(s_.read_mask(value_), 1U);
    Parts parts;
    const TypedAccess access = {.surface = typed_payload(parts, {}),
                                .components = static_cast<uint8_t>(mask)};
    define_from_packed(s_, value_,
                       send(s_, typed(access), parts, lane_shape(std::popcount(mask)), kReading));
  }

  // Those that the format has.
  unsigned stored_components() const {
    const exec::Binding* binding = binding_of(s_, image_);
    const auto format = binding ? exec::format_from_spirv(binding->format) : std::nullopt;
    if (!format) return 4;
    return std::ranges::count_if(exec::format_info(*format).channels,
                                 [](exec::Channel channel) { return channel.bits != 0; });
  }

  void write() {
    Terms data = s_.words(sources_[ImageSource::kData]);
    data.resize(stored_components(), literal(0));
    Parts parts;
    const TypedAccess access = {.direction = Direction::kWrite,
                                .surface = typed_payload(parts, data),
                                .components = static_cast<uint8_t>((1U << data.size()) - 1)};
    send(s_, typed(access), parts, kNoResponse, kWriting, writing_lanes(s_));
  }

  void atomic() {
    const auto operands = s_.function.operands(value_).last(has(ImageSource::kComparator) ? 2 : 1);
    Terms data;
    Parts parts;
    const TypedAtomic atomic = {.op = atomic_of(s_, access_.atomic, operands, data),
                                .surface = typed_payload(parts, data),
                                .returns = !s_.is_unused(value_)};
    send_atomic(s_, value_, typed(atomic), parts);
  }

  Selection& s_;
  Value value_;
  exec::ImageAccess access_ = s_.function[value_].as<exec::ImageAccess>();
  ir::ImageSources sources_{access_, s_.function.operands(value_)};
  Value image_ = sources_[ImageSource::kImage];
};

}  // namespace

Terms query_size(Selection& s, Value at, Value handle, const Term& level, unsigned count) {
  Parts parts;
  const SamplerMessage message = {.op = SamplerOp::kQuerySize,
                                  .surface = name_surface(s, at, handle, parts)};
  const bool is_once = is_uniform(level) && names_safely(s, at, handle, parts);
  if (is_once) parts.first = level;
  const unsigned returned = s.generation() == Generation::kGen7 ? 4 : count;
  const Term response = is_once ? send(s, {.message = message}, parts,
                                       scalar_shape(returned * kRegisterWords), kSampling)
                                : send_to_sampler(s, message, parts, 0, {&level, 1}, count);
  Terms words;
  for (unsigned i = 0; i < count; ++i)
    words.push_back(response.part(is_once ? i * kRegisterWords : i));
  return words;
}

void select_image(Selection& s, Value value) { ImageSelection(s, value).run(); }

}  // namespace kiln::intel::codegen
