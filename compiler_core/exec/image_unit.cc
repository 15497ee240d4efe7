// Groups lanes by descriptor, and runs the operations that need no sampler. Texels out of range
// behave as under Vulkan's robustImageAccess2.

#include "compiler_core/exec/image_unit.h"

#include "compiler_core/exec/atomic.h"
#include "compiler_core/exec/cpu_isa.h"
#include "compiler_core/exec/sample.h"

namespace kiln::exec {
namespace {

KILN_BEGIN_INLINED

// Runs the operations that name a texel by its whole coordinates.
template <size_t N>
class DirectAccess {
 public:
  explicit DirectAccess(const ImageLanes<N>& lanes)
      : lanes_(lanes),
        format_(lanes.texture.format()),
        exists_(is_below(lanes.integers(ImageSource::kLod), lanes.texture.levels().size())),
        level_(lanes.texture, lanes.integers(ImageSource::kLod) & exists_) {}

  void run() {
    const ImageOp op = lanes_.access().op;
    if (op == ImageOp::kSize) return query_size();
    locate();
    if (op == ImageOp::kWrite) return write();
    if (op == ImageOp::kAtomic) return update_atomically();
    read();
  }

 private:
  static Mask<N> is_below(Ints<N> values, auto limit) {
    return values >= 0 && values < Ints<N>(limit);
  }

  void locate() {
    const uint32_t axes = lanes_.axes();
    const bool has_layer = lanes_.is_cube() || lanes_.access().arrayed;
    const Ints<N> layer = has_layer ? lanes_.integers(ImageSource::kCoord, axes) : Ints<N>(0);
    const Ints<N> sample = lanes_.integers(ImageSource::kSample);
    exists_ &= lanes_.active & is_below(layer, lanes_.texture.layers()) &
               is_below(sample, lanes_.texture.samples());
    indices_ = level_.of_layer(layer) + same_bits<uint32_t>(sample);
    for (uint32_t axis = 0; axis < axes; ++axis) {
      const Ints<N> at = same_bits<int32_t>(lanes_.words(ImageSource::kCoord, axis) +
                                            lanes_.words(ImageSource::kOffset, axis));
      exists_ &= is_below(at, level_.extent(axis));
      indices_ += level_.along(axis, at);
    }
    indices_ &= same_bits<uint32_t>(exists_);
  }

  void read() const {
    Texels<N> stored;
    level_.load(indices_, stored);
    // In every format, zero bits are zero.
    for (size_t word = 0; 4 * word < format_.bytes; ++word)
      stored[word] &= same_bits<uint32_t>(exists_);
    const Texels<N> texels = decode_texels(format_, stored);
    if (format_.is_wide()) {
      lanes_.set_results(std::array<Words<N>, 8>{texels[0], texels[1], 0, 0, 0, 0, 1, 0});
    } else {
      lanes_.set_results(texels);
    }
  }

  void write() const {
    const auto data = [&](uint32_t row) { return lanes_.words(ImageSource::kData, row); };
    level_.store(indices_, encode_texels<N>(format_, {data(0), data(1), data(2), data(3)}),
                 lanes_of<N>(exists_));
  }

  void update_atomically() const {
    std::array<Words<N>, 2> olds = {};
    for (const uint32_t lane : lanes_of<N>(exists_)) {
      const auto operand = [&](ImageSource source) {
        const uint64_t high = format_.is_wide() ? lanes_.words(source, 1)[lane] : 0;
        return high << 32U | lanes_.words(source)[lane];
      };
      const uint64_t old = apply_atomic(
          {lanes_.access().atomic, operand(ImageSource::kData), operand(ImageSource::kComparator)},
          level_.bytes(indices_, lane));
      olds[0][lane] = static_cast<uint32_t>(old);
      olds[1][lane] = old >> 32U;
    }
    lanes_.set_results(olds);
  }

  void query_size() const {
    const uint32_t axes = lanes_.axes();
    const uint32_t layers = lanes_.texture.layers() / (lanes_.is_cube() ? kCubeFaces : 1);
    Texels<N> size = {};
    for (uint32_t axis = 0; axis < axes; ++axis)
      size[axis] = same_bits<uint32_t>(level_.extent(axis) & exists_);
    size[axes] = layers & same_bits<uint32_t>(exists_);
    lanes_.set_results(size);
  }

  const ImageLanes<N>& lanes_;
  const FormatInfo& format_;
  // The level, and once it is located, the texel of an active lane.
  Mask<N> exists_;
  const LevelLanes<N> level_;
  Words<N> indices_;
};

template <size_t N>
void run_group(const ImageLanes<N>& lanes) {
  // Every texel is resident, so whichever row holds the residency code is zero.
  if (lanes.texture.is_null() || lanes.access().sparse)
    lanes.set_results(std::array<Words<N>, ImageOperands::kResultRows>{});
  if (lanes.texture.is_null()) return;

  switch (lanes.access().op) {
    case ImageOp::kSample:
    case ImageOp::kGather:
    case ImageOp::kQueryLod: return Sampling<N>(lanes).run();
    case ImageOp::kFetch:
    case ImageOp::kRead:
    case ImageOp::kWrite:
    case ImageOp::kAtomic:
    case ImageOp::kSize: return DirectAccess<N>(lanes).run();
    case ImageOp::kLevels: return lanes.set_result(0, lanes.texture.levels().size(), lanes.active);
    case ImageOp::kSamples: return lanes.set_result(0, lanes.texture.samples(), lanes.active);
  }
}

template <size_t N>
void run_by(ImageAccess access, const DescriptorTable& descriptors, uint32_t active,
            ImageOperands& operands) {
  for (uint32_t first = 0; active != 0; first += N, active >>= N) {
    const OperandLanes<N> lanes(access, operands, first);
    const Words<N> images = lanes.words(ImageSource::kImage);
    const Words<N> samplers =
        access.has(ImageSource::kSampler) ? lanes.words(ImageSource::kSampler) : images;
    for (Mask<N> left = mask_of<N>(LaneSet(active)); any<N>(left);) {
      const uint32_t leader = lanes_of<N>(left).first();
      const uint32_t image = images[leader];
      const uint32_t sampler = samplers[leader];
      const Mask<N> alike = left & (images == image) & (samplers == sampler);
      run_group<N>(
          {lanes, alike, descriptors.texture(image), descriptors[sampler].resource->sampler});
      left &= ~alike;
    }
  }
}

KILN_END_INLINED

[[gnu::noinline]] void run_on_any_cpu(ImageAccess access, const DescriptorTable& descriptors,
                                      uint32_t active, ImageOperands& operands) {
  run_by<8>(access, descriptors, active, operands);
}

#ifdef __x86_64__
[[gnu::target("arch=x86-64-v3")]] void run_on_v3(ImageAccess access,
                                                 const DescriptorTable& descriptors,
                                                 uint32_t active, ImageOperands& operands) {
  run_by<8>(access, descriptors, active, operands);
}

[[gnu::target("arch=x86-64-v4"), clang::min_vector_width(512)]] void run_on_v4(
    ImageAccess access, const DescriptorTable& descriptors, uint32_t active,
    ImageOperands& operands) {
  run_by<16>(access, descriptors, active, operands);
}
#endif

}  // namespace

// Every CPU gives the same bits, as each step is rounded as IEEE 754 says.
void run_image_access(ImageAccess access, const DescriptorTable& descriptors, uint32_t active,
                      ImageOperands& operands) {
#ifdef __x86_64__
  if (active > 0xff && host_supports(CpuIsa::kX86V4))
    return run_on_v4(access, descriptors, active, operands);
  if (host_supports(CpuIsa::kX86V3)) return run_on_v3(access, descriptors, active, operands);
#endif
  run_on_any_cpu(access, descriptors, active, operands);
}

}  // namespace kiln::exec
