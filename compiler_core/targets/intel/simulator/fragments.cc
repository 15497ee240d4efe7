// The windower, which gives fragment threads their payloads, and what becomes of their pixels.

#include <algorithm>
#include <bit>

#include "compiler_core/targets/intel/simulator/pixel_units.h"
#include "compiler_core/targets/intel/simulator/stages.h"

namespace kiln::intel::simulator {
namespace {

using exec::Builtin;
using exec::SlotWords;

constexpr uint32_t kHalfLanes = 16;
// No topology is zero, which Mesa's test of the face relies on.
constexpr PayloadField kTopologyField = {0, 0, 5};
constexpr uint32_t kTriangleList = 4;
constexpr uint32_t kOne = std::bit_cast<uint32_t>(1.0F);
constexpr uint32_t kOneHalf = std::bit_cast<uint32_t>(0.5F);

class Fragments {
 public:
  explicit Fragments(Draw& draw) : draw_(draw) {
    if (executable_.behaviour.discards) outputs_[{{Builtin::kDiscarded}}].resize(job_.items);
  }

  exec::Attributes run() && {
    for (const Raster& raster : rasterise(draw_))
      counts_samples_ ? run_by_sample(raster) : run(raster);
    return std::move(outputs_);
  }

 private:
  void run(const Raster& raster) {
    PixelUnits units(draw_, raster);
    const Thread thread = thread_for(raster, units);
    draw_.run({&thread, 1});
    units.expect_ended(1);
    for (const uint32_t lane : raster.lit) report(units.pixel(lane), raster.first_item + lane);
  }

  // Gives each quad a thread, in which it is the subspan that has its sample.
  void run_by_sample(const Raster& raster) {
    for (uint32_t first = 0; first < raster.points.size(); first += 4) {
      const uint32_t lit = raster.lit.bits() >> first & 15U;
      if (lit == 0) continue;
      const uint32_t before = value(Builtin::kSampleId, raster.first_item + first) % 2 * 4;
      Raster quad = raster;
      quad.first_item += first - before;
      quad.lit = exec::LaneSet(lit << before);
      quad.points.assign(before, {});
      quad.points.insert(quad.points.end(), &raster.points[first], &raster.points[first] + 4);
      run(quad);
    }
  }

  uint32_t value(Builtin builtin, uint32_t item) const {
    return supplied(job_, {builtin}, item)[0];
  }

  Thread thread_for(const Raster& raster, PixelUnits& units) const {
    NewThread thread = draw_.new_thread(raster.points.size(), units);
    thread.dispatch_mask = raster.lit;
    thread.runs_vector_mask = true;
    for (uint32_t first = 0; const PixelRegisters& half : draw_.layout().pixels) {
      if (half.subspans == 0) break;
      thread.payload[half.subspans] = {};
      const uint32_t lit = raster.lit.bits() >> first & 0xffffU;
      thread.set(half.subspans, kPixelMaskWord, lit << 16U | lit);
      first += kHalfLanes;
    }
    const uint32_t item = raster.first_item + raster.lit.first();
    const HeaderFields fields = header_fields(executable_.generation);
    thread.set(kTopologyField, kTriangleList);
    thread.set(fields.back_facing, value(Builtin::kFrontFacing, item) == 0 ? 1 : 0);
    thread.set(fields.layer, value(Builtin::kLayer, item));
    thread.set(fields.viewport_index, value(Builtin::kViewportIndex, item));
    if (counts_samples_) {
      thread.vector_mask = thread.vector_mask - exec::LaneSet::below(raster.lit.first() / 4 * 4);
      thread.set(kSamplePairField, value(Builtin::kSampleId, item) / 2);
    }
    for (const uint32_t lane : thread.vector_mask) add_lane(thread, raster, lane);
    for (uint32_t i = 0; i < raster.planes.size(); ++i) {
      thread.set<SlotWords>(draw_.layout().inputs, i, raster.planes[i]);
    }
    return thread;
  }

  void add_lane(NewThread& thread, const Raster& raster, uint32_t thread_lane) const {
    const PixelRegisters& half = draw_.layout().pixels[thread_lane / kHalfLanes];
    const uint32_t lane = thread_lane % kHalfLanes;
    const uint32_t item = raster.first_item + thread_lane;
    const auto [x, y, depth, inverse_w] =
        supplied(job_, {Builtin::kFragCoord}, item, {0, 0, 0, kOne});
    if (lane % 4 == 0) {
      RegisterWords& subspans = thread.payload[half.subspans];
      subspans[kSubspanWord + lane / 4] = exec::packed_pixel(x, y);
      if (executable_.generation != Generation::kGen7)
        subspans[kSampleIdsWord] |= (value(Builtin::kSampleId, item) & 0xfU) << lane;
    }
    for (const uint32_t mode :
         exec::LaneSet(draw_.payload().barycentrics % (1U << kBarycentricModes))) {
      put_weights(std::span(thread.payload).subspan(half.barycentrics[mode]), lane,
                  raster.weights(static_cast<Barycentric>(mode)).at(raster.points[thread_lane]));
    }
    if (half.depth != 0) thread.set(half.depth, lane, depth);
    if (half.w != 0) thread.set<float>(half.w, lane, 1 / std::bit_cast<float>(inverse_w));
    if (half.sample_position != 0) {
      const SlotWords position =
          supplied(job_, {Builtin::kSamplePosition}, item, {kOneHalf, kOneHalf});
      for (uint32_t axis = 0; axis < 2; ++axis) {
        const float sixteenths = std::bit_cast<float>(position[axis]) * 16;
        thread.set<uint8_t>(half.sample_position, 2 * lane + axis,
                            static_cast<uint8_t>(std::min(std::max(0.F, sixteenths), 15.F)));
      }
    }
    if (half.coverage != 0) {
      const uint32_t mask = supplied(job_, {Builtin::kSampleMask}, item, {all_samples_})[0];
      thread.set(half.coverage, lane, raster.lit.contains(thread_lane) ? mask : 0);
    }
  }

  SlotWords output(const Pixel& pixel, exec::Slot slot) const {
    switch (slot.builtin) {
      case Builtin::kNone:
        return slot.index < kMaxColourTargets ? pixel.colours[slot.index] : SlotWords{};
      case Builtin::kSecondColor: return pixel.second_colour;
      case Builtin::kFragDepth: return {pixel.depth};
      case Builtin::kFragStencil: return {pixel.stencil};
      case Builtin::kSampleMask: return {pixel.coverage & all_samples_};
      default: return {};
    }
  }

  void report(const Pixel& pixel, uint32_t item) {
    for (const exec::IoRow& row : executable_.interface.outputs) {
      write_output(row, output(pixel, row.slot), outputs_[{row.slot, row.per_vertex}].at(item));
    }
    if (pixel.is_complete) return;
    if (pixel.is_written) internal_error("the code writes a fragment, and then discards it");
    if (!executable_.behaviour.discards) {
      internal_error("the code discards a fragment, and its artifact says that it does not");
    }
    outputs_[{{Builtin::kDiscarded}}][item][0] = 1;
  }

  Draw& draw_;
  const Executable& executable_ = draw_.executable();
  const exec::Job& job_ = draw_.job();
  // Gen7 gives a thread's subspans consecutive samples.
  const bool counts_samples_ = executable_.generation == Generation::kGen7 &&
                               executable_.behaviour.runs_per_sample && draw_.samples() > 1;
  const uint32_t all_samples_ = (1U << draw_.samples()) - 1;
  exec::Attributes outputs_ = empty_outputs(executable_.interface, job_.items);
};

}  // namespace

exec::Attributes run_fragments(Draw& draw) { return Fragments(draw).run(); }

}  // namespace kiln::intel::simulator
