// The sampler: unpacks a message for Kiln's image unit, which does the sampling.

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler_core/exec/job_words.h"
#include "compiler_core/exec/small_float.h"
#include "compiler_core/targets/intel/simulator/image_request.h"

namespace kiln::intel::simulator {
namespace {

using exec::ImageDim;
using exec::ImageOp;
using exec::ImageSource;

// clang-format off
enum class Parameter : uint8_t {
  kNone, kU, kV, kR, kAi, kDudx, kDvdx, kDrdx, kDudy, kDvdy, kDrdy, kOffsetU, kOffsetV,
  kBias, kLod, kMinLod, kReference, kSample, kControlLow, kControlHigh, kCount
};
using enum Parameter;

struct Form {
  SamplerOp op;
  ImageOp image_op;
  std::array<Parameter, 11> parameters;
  bool has_lod_zero = false;
};

constexpr auto kForms = std::to_array<Form>({
  {SamplerOp::kSample,                 ImageOp::kSample,   {kU, kV, kR, kAi, kMinLod}},
  {SamplerOp::kSampleBias,             ImageOp::kSample,   {kBias, kU, kV, kR, kAi, kMinLod}},
  {SamplerOp::kSampleLod,              ImageOp::kSample,   {kLod, kU, kV, kR, kAi}},
  {SamplerOp::kSampleLodZero,          ImageOp::kSample,   {kU, kV, kR, kAi}, true},
  {SamplerOp::kSampleCompare,          ImageOp::kSample,   {kReference, kU, kV, kR, kAi, kMinLod}},
  {SamplerOp::kSampleBiasCompare,      ImageOp::kSample,   {kReference, kBias, kU, kV, kR, kAi}},
  {SamplerOp::kSampleLodCompare,       ImageOp::kSample,   {kReference, kLod, kU, kV, kR, kAi}},
  {SamplerOp::kSampleCompareLodZero,   ImageOp::kSample,   {kReference, kU, kV, kR, kAi}, true},
  {SamplerOp::kSampleGradients,        ImageOp::kSample,   {kU, kDudx, kDudy, kV, kDvdx, kDvdy,
                                                            kR, kDrdx, kDrdy, kAi, kMinLod}},
  {SamplerOp::kSampleGradientsCompare, ImageOp::kSample,   {kReference, kU, kDudx, kDudy, kV, kDvdx,
                                                            kDvdy, kR, kDrdx, kDrdy, kAi}},
  {SamplerOp::kGather,                 ImageOp::kGather,   {kU, kV, kR, kAi}},
  {SamplerOp::kGatherCompare,          ImageOp::kGather,   {kReference, kU, kV, kR, kAi}},
  {SamplerOp::kGatherOffsets,          ImageOp::kGather,   {kU, kV, kOffsetU, kOffsetV, kR}},
  {SamplerOp::kGatherOffsetsCompare,   ImageOp::kGather,   {kReference, kU, kV, kOffsetU, kOffsetV, kR}},
  {SamplerOp::kQueryLod,               ImageOp::kQueryLod, {kU, kV, kR, kAi}},
  {SamplerOp::kLoad,                   ImageOp::kFetch,    {kU, kV, kLod, kR}},
  {SamplerOp::kLoadLodZero,            ImageOp::kFetch,    {kU, kV, kR}},
  {SamplerOp::kLoadMultisampleControl, ImageOp::kFetch,    {kU, kV, kR, kLod}},
  {SamplerOp::kLoadMultisample,        ImageOp::kFetch,    {kSample, kControlLow, kU, kV, kR, kLod}},
  {SamplerOp::kLoadMultisampleWide,    ImageOp::kFetch,    {kSample, kControlLow, kControlHigh,
                                                            kU, kV, kR, kLod}},
  {SamplerOp::kQuerySize,              ImageOp::kSize,     {kLod}},
  {SamplerOp::kQuerySamples,           ImageOp::kSamples,  {}},
});

// Those that Gen7 lays out in another way.
constexpr Form kGen7Load = {SamplerOp::kLoad, ImageOp::kFetch, {kU, kLod, kV, kR}};
constexpr auto kSimd4x2Forms = std::to_array<Form>({
  {SamplerOp::kSampleLod, ImageOp::kSample, {kU, kV, kR, kAi, kLod}},
  {SamplerOp::kLoad,      ImageOp::kFetch,  {kU, kV, kR, kLod}},
  {SamplerOp::kQuerySize, ImageOp::kSize,   {kLod}},
});
// clang-format on

constexpr size_t kMaxPayloadRegisters = 11;
constexpr uint32_t kControlWord = 2;
constexpr uint32_t kStatePointerWord = 3;

const Form& form_of(const SamplerMessage& message, Generation generation) {
  const bool is_vec4 = message.channels == kSimd4x2;
  if (generation == Generation::kGen7 && message.op == SamplerOp::kLoad && !is_vec4)
    return kGen7Load;
  const auto forms = is_vec4 ? std::span<const Form>(kSimd4x2Forms) : kForms;
  const auto found = std::ranges::find(forms, message.op, &Form::op);
  if (found == forms.end()) refuse_unsupported("the simulator does not know this message");
  return *found;
}

uint32_t sign_extended(uint32_t word, uint32_t bits) {
  return static_cast<uint32_t>(static_cast<int32_t>(word << (32 - bits)) >> (32 - bits));
}

// A multisampled texel's control value has a field for each sample, which names the plane that
// holds it. Here sample N is in plane N.
uint32_t bits_per_plane(uint32_t samples) { return std::bit_width(samples - 1); }
uint64_t control_value(uint32_t samples) {
  uint64_t value = 0;
  for (uint64_t sample = 0; sample < std::min(samples, 16U); ++sample) {
    value |= sample << sample * bits_per_plane(samples);
  }
  return value;
}

class Sampling {
 public:
  Sampling(const Draw& draw, const SentMessage& sent, const SamplerMessage& message)
      : draw_(draw),
        sent_(sent),
        message_(message),
        form_(form_of(message, draw.executable().generation)),
        request_(draw, sent, message.surface, form_.image_op) {
    if (message.half_parameters) refuse_unsupported("the simulator has no 16-bit parameters");
    if (sent.exec_size > std::max<uint32_t>(message.channels, 8))
      internal_error("it has more channels than its message");
    if (takes(kDudx) && message.channels != 8) internal_error("gradients are SIMD8 only");
    read_payload();
  }

  void run() {
    const bool is_image = request_.surface().kind == SurfaceState::Kind::kImage;
    if (is_image && message_.op != SamplerOp::kLoadMultisampleControl) {
      add_sources();
      request_.run(sent_.enabled);
    }
    if (message_.channels == kSimd4x2) return respond_in_vec4(is_image);
    const uint32_t wanted = ~control_ >> 12U & 0xfU;
    const size_t stride = message_.half_results ? 1 : message_.channels / 8;
    if (sent_.response.size() % stride != 0 ||
        sent_.response.size() > std::popcount(wanted) * stride) {
      internal_error("its response has a wrong length");
    }
    if (is_gen7() && sent_.response.size() != std::popcount(wanted) * stride)
      internal_error("on Gen7 only a header can shorten a response");
    if (form_.image_op == ImageOp::kGather && sent_.response.size() != 4 * stride)
      internal_error("a gather must return all four texels");
    if (message_.channels == 8 && !std::has_single_bit(wanted + 1)) {
      refuse_unsupported("the simulator does not know where SIMD8 puts channels after a gap");
    }
    for (const uint32_t lane : sent_.enabled) {
      const exec::Texel texel = is_image ? image_result(lane) : buffer_result(lane);
      auto channel = exec::LaneSet(wanted).begin();
      for (size_t first = 0; first < sent_.response.size(); first += stride, ++channel) {
        respond(sent_.response.subspan(first, stride), lane, texel[*channel]);
      }
    }
  }

 private:
  bool is_gen7() const { return draw_.executable().generation == Generation::kGen7; }
  bool takes(Parameter which) const { return std::ranges::count(form_.parameters, which) != 0; }
  exec::Row& operator[](Parameter which) { return parameters_[index_of(which)]; }
  exec::Row& nth(Parameter first, uint32_t axis) { return parameters_[index_of(first) + axis]; }

  void read_payload() {
    PayloadReader payload(sent_);
    if (payload.registers_left() > kMaxPayloadRegisters) internal_error("its payload is too long");
    if (payload.has_header()) {
      const RegisterWords& header = payload.take_register();
      control_ = header[kControlWord];
      state_pointer_ = header[kStatePointerWord];
      if (control_ >> 18U != 0) internal_error("its header has stray bits in word 2");
    }
    message_.channels == kSimd4x2 ? take_vectors(payload) : take_parameters(payload);
    payload.finish();
    if (has_min_lod_ && is_gen7()) internal_error("Gen7 has no least level");
  }

  void take_parameters(PayloadReader& payload) {
    for (const Parameter which : form_.parameters) {
      if (which == kNone || payload.registers_left() == 0) break;
      (*this)[which] = payload.take_parameter(message_.channels);
      has_min_lod_ = which == kMinLod;
    }
  }

  // Each of a vertex's four channels then does the whole access.
  void take_vectors(PayloadReader& payload) {
    for (size_t first = 0; form_.parameters[first] != kNone && payload.registers_left() != 0;
         first += 4) {
      const RegisterWords& vectors = payload.take_register();
      for (size_t i = 0; i < 4; ++i) {
        for (size_t lane = 0; lane < vectors.size(); ++lane)
          (*this)[form_.parameters[first + i]][lane] = vectors[(lane & 4U) + i];
      }
    }
  }

  void respond_in_vec4(bool is_image) {
    if (sent_.response.size() != 1) internal_error("its response has a wrong length");
    for (const uint32_t lane : sent_.enabled)
      sent_.response[0][lane] = (is_image ? image_result(lane) : buffer_result(lane))[lane % 4];
  }

  void add_sampler() {
    constexpr uint32_t kLowBits = 31;
    if (draw_.executable().generation >= Generation::kGen12 && (state_pointer_ & kLowBits) != 0) {
      internal_error("its header has stray bits under the pointer to the sampler states");
    }
    request_.row(ImageSource::kSampler)
        .fill(draw_.sampler_at(state_pointer_ & ~kLowBits, message_.sampler));
  }

  void check_direction() {
    for (const uint32_t lane : sent_.enabled) {
      const auto size = [&](Parameter axis) {
        return std::abs(std::bit_cast<float>((*this)[axis][lane]));
      };
      const float sum = size(kU) + size(kV) + size(kR);
      if (std::isnormal(sum) && std::abs(std::max({size(kU), size(kV), size(kR)}) - 1) > 0x1p-8F) {
        internal_error("the largest component of a cube's direction is not 1 or -1");
      }
    }
  }

  void add_offsets(uint32_t axes) {
    for (uint32_t axis = 0; axis < axes; ++axis) {
      exec::Row& row = request_.row(ImageSource::kOffset, axis);
      row.fill(sign_extended(control_ >> (8 - 4 * axis), 4));
      if (!takes(kOffsetU) || axis == 2) continue;
      for (const uint32_t lane : sent_.enabled) {
        row[lane] += sign_extended(nth(kOffsetU, axis)[lane], 6);
      }
    }
  }

  void add_planes() {
    const uint32_t samples = request_.texture().samples();
    const uint32_t bits = bits_per_plane(samples);
    exec::Row& planes = request_.row(ImageSource::kSample) = (*this)[kSample];
    for (const uint32_t lane : sent_.enabled) {
      const uint64_t control =
          uint64_t{(*this)[kControlHigh][lane]} << 32U | (*this)[kControlLow][lane];
      if (planes[lane] < std::min(samples, 16U)) {
        planes[lane] = control >> planes[lane] * bits & ((1U << bits) - 1);
      }
    }
  }

  void add_sources() {
    const auto add = [&](Parameter which, ImageSource source) {
      if (takes(which)) request_.row(source) = (*this)[which];
    };
    add(kLod, ImageSource::kLod);
    if (form_.image_op == ImageOp::kSize || form_.image_op == ImageOp::kSamples) return;
    const bool is_cube = request_.access().dim == ImageDim::kCube;
    if (form_.image_op != ImageOp::kFetch) {
      add_sampler();
      if (is_cube) check_direction();
    }
    for (uint32_t axis = 0; axis < coordinate_count(request_.access()); ++axis) {
      request_.row(ImageSource::kCoord, axis) = nth(kU, axis);
    }
    const uint32_t axes = dimension_count(request_.access().dim);
    for (uint32_t axis = 0; axis < axes && takes(kDudx); ++axis) {
      request_.row(ImageSource::kGradX, axis) = nth(kDudx, axis);
      request_.row(ImageSource::kGradY, axis) = nth(kDudy, axis);
    }
    if (!is_cube) add_offsets(axes);
    add(kBias, ImageSource::kBias);
    add(kReference, ImageSource::kReference);
    if (has_min_lod_) add(kMinLod, ImageSource::kMinLod);
    if (form_.has_lod_zero) request_.row(ImageSource::kLod) = {};
    if (takes(kSample)) add_planes();
    request_.access().component = control_ >> 16U & 3U;
  }

  exec::Texel image_result(uint32_t lane) const {
    const exec::Texture& texture = request_.texture();
    if (message_.op == SamplerOp::kLoadMultisampleControl) {
      const uint64_t value = control_value(texture.samples());
      return {static_cast<uint32_t>(value), static_cast<uint32_t>(value >> 32U)};
    }
    exec::Texel texel = request_.result(lane);
    const exec::ImageAccess& access = request_.access();
    if (form_.image_op == ImageOp::kSize) {
      if (!access.arrayed && access.dim != ImageDim::k3d) {
        texel[access.dim == ImageDim::kCube ? 2 : dimension_count(access.dim)] = kUnpromised;
      }
      texel[3] = texture.levels().size();
    }
    return texel;
  }

  // A load reads four words from a byte offset, as ANV's uniform buffers do on Gen9.
  exec::Texel buffer_result(uint32_t lane) {
    const SurfaceState& surface = request_.surface();
    if (surface.kind == SurfaceState::Kind::kNull) return {};
    const auto bytes = static_cast<uint32_t>(surface.bytes);
    if (form_.image_op == ImageOp::kSize) return {bytes + 2 * (-bytes % 4)};
    if (form_.image_op != ImageOp::kFetch) internal_error("it samples a buffer");
    const std::span<const std::byte> all = draw_.environment().memory.find(surface.address, bytes);
    exec::Texel texel;
    for (uint64_t i = 0; i < texel.size(); ++i)
      texel[i] = exec::word_in(all, (*this)[kU][lane] + 4 * i);
    return texel;
  }

  void respond(std::span<RegisterWords> registers, uint32_t lane, uint32_t word) const {
    if (!message_.half_results) {
      registers[lane / 8][lane % 8] = word;
      return;
    }
    const bool is_float = form_.image_op == ImageOp::kQueryLod ||
                          (form_.image_op <= ImageOp::kFetch && !request_.texture().is_null() &&
                           !request_.texture().format().is_integer());
    const auto half =
        static_cast<uint16_t>(is_float ? exec::encode_half(std::bit_cast<float>(word)) : word);
    std::memcpy(&std::as_writable_bytes(registers)[lane * sizeof(half)], &half, sizeof(half));
  }

  const Draw& draw_;
  const SentMessage& sent_;
  const SamplerMessage& message_;
  const Form& form_;
  ImageRequest request_;
  uint32_t control_ = 0;
  uint32_t state_pointer_ = Draw::kSamplerTable;
  std::array<exec::Row, index_of(kCount)> parameters_ = {};
  bool has_min_lod_ = false;
};

}  // namespace

void run_message(const Draw& draw, const SentMessage& sent, const SamplerMessage& message) {
  Sampling(draw, sent, message).run();
}

}  // namespace kiln::intel::simulator
