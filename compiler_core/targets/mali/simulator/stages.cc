#include "compiler_core/targets/mali/simulator/stages.h"

#include <algorithm>
#include <bit>

#include "compiler_core/exec/job_words.h"
#include "compiler_core/support/refusal.h"

namespace kiln::mali::simulator {
namespace {

using exec::Builtin;
using exec::IoRow;
using exec::Scalar;
using Words = exec::SlotWords;

constexpr uint32_t kMaxVertexIndex = 1U << 20;
constexpr uint32_t kSlotBytes = sizeof(Words);

float real(uint32_t bits) { return std::bit_cast<float>(bits); }
uint32_t bits_of(float value) { return std::bit_cast<uint32_t>(value); }

uint32_t conversion_for(Scalar scalar) {
  const bool is_float = scalar == Scalar::kF16 || scalar == Scalar::kF32;
  return conversion_of(exec::format_named(is_float ? "R32G32B32A32_SFLOAT" : "R32G32B32A32_UINT"));
}

class Vertices {
 public:
  explicit Vertices(const Draw& draw) : draw_(draw), job_(draw.job) {
    for (const IoRow& row : draw.executable.interface.inputs) {
      if (row.slot.builtin == Builtin::kNone) add_attribute(row);
    }
    if (!is_bifrost_) return;
    for (const IoRow& row : draw.executable.interface.outputs) add_varying(row);
  }

  exec::Attributes run() {
    exec::Attributes outputs = empty_outputs(draw_.executable.interface, job_.items);
    for (uint32_t first = 0; first < job_.items; first += draw_.lanes()) {
      const uint32_t count = std::min(job_.items - first, draw_.lanes());
      std::ranges::fill(records_, Record{});
      for (size_t i = 0; i < draw_.shaders.size(); ++i) run_warp(i, first, count);
      for (const IoRow& row : draw_.executable.interface.outputs) {
        for (uint32_t lane = 0; lane < count; ++lane) {
          write_output(row, records_[lane].output(row.slot), outputs[{row.slot}][first + lane]);
        }
      }
    }
    return outputs;
  }

 private:
  // One vertex's outputs. Each program finds its part by an index that counts slots.
  struct Record {
    std::array<Words, 2 * size_t{kExtraPositionIndex}> position;
    std::array<Words, kVaryingWords / 4> varyings;

    Words output(exec::Slot slot) const {
      const uint32_t extras = position[kExtraPositionIndex][0];
      switch (slot.builtin) {
        case Builtin::kPosition: return position[0];
        case Builtin::kPointSize: return {widened(Scalar::kF16, extras >> 8 * kPointSizeOffset)};
        case Builtin::kLayer: return {extras >> 8 * kLayerOffset & 0xffU};
        case Builtin::kNone: return varyings.at(varying_offset(slot) / kSlotBytes);
        default: return {};
      }
    }
  };

  uint32_t vertex_number(uint32_t item) const {
    return vertex_index(job_, item) - draw_.binding.first_vertex();
  }

  // On Bifrost each output has a descriptor, which here has the first lane's record.
  void add_varying(const IoRow& row) {
    uint32_t entry = row.slot.index;
    size_t offset = offsetof(Record, varyings) + varying_offset(row.slot);
    uint32_t conversion = conversion_for(row.scalar);
    if (row.slot.builtin == Builtin::kPosition) {
      entry = bifrost::kPositionVarying;
      offset = offsetof(Record, position);
    } else if (row.slot.builtin == Builtin::kPointSize) {
      entry = bifrost::kPointSizeVarying;
      offset =
          offsetof(Record, position) + size_t{kExtraPositionIndex * kSlotBytes} + kPointSizeOffset;
      conversion = conversion_of(exec::format_named("R16_SFLOAT"));
    }
    const Descriptor::Buffer records = output_buffer_.buffer();
    draw_.binding.set_descriptor(
        make_handle(bifrost::kVaryingTable, entry),
        Descriptor::of_attribute({records.address + offset,
                                  static_cast<uint32_t>(records.bytes - offset), sizeof(Record),
                                  conversion}));
  }

  void add_attribute(const IoRow& row) {
    std::vector<Words>& values = attributes_[row.slot.index];
    for (uint32_t item = 0; item < job_.items; ++item) {
      const uint32_t index = vertex_number(item);
      if (index > kMaxVertexIndex) refuse_over_limit("a vertex has an index of over 2^20");
      values.resize(std::max<size_t>(values.size(), index + 1));
      read_input(job_, row, item, values[index]);
    }
    draw_.binding.set_descriptor(
        make_handle(kDriverTable, row.slot.index),
        Descriptor::of_attribute(slots_at(std::span(values), conversion_for(row.scalar))));
  }

  Descriptor::Buffer slots_at(auto values, uint32_t conversion = 0) {
    const std::span<std::byte> bytes = std::as_writable_bytes(values);
    return {draw_.binding.environment().memory.map(bytes), static_cast<uint32_t>(bytes.size()),
            kSlotBytes, conversion};
  }

  void run_warp(size_t program, uint32_t first, uint32_t count) {
    const bool is_varying = draw_.executable.programs[program].kind == ProgramKind::kVarying;
    const size_t part = is_varying ? offsetof(Record, varyings) : offsetof(Record, position);
    draw_.binding.set_descriptor(make_handle(kVertexOutputTable, 0), output_buffer_);
    std::array<Thread, kMaxWarpLanes> threads;
    for (uint32_t lane = 0; lane < count; ++lane) {
      Thread& thread = threads[lane];
      if (is_bifrost_) {
        const uint64_t position = output_buffer_.buffer().address + lane * sizeof(Record);
        thread.preload(bifrost::kPositionAddressRegister) = static_cast<uint32_t>(position);
        thread.preload(bifrost::kPositionAddressRegister + 1) = position >> 32U;
        thread.preload(bifrost::kVertexRegister) = vertex_number(first + lane);
        thread.preload(bifrost::kInstanceRegister) = instance_id(job_, first + lane);
        continue;
      }
      thread.preload(kOutputIndexRegister) = (lane * sizeof(Record) + part) / kSlotBytes;
      thread.preload(kVertexIndexRegister) = vertex_index(job_, first + lane);
      thread.preload(kInstanceIdRegister) = instance_id(job_, first + lane);
      thread.preload(kDrawIndexRegister) = supplied(job_, {Builtin::kDrawIndex}, first + lane)[0];
    }
    run_threads(draw_.shaders[program], draw_.binding.environment(),
                std::span(threads).first(count));
  }

  const Draw& draw_;
  const exec::Job& job_;
  const bool is_bifrost_ = draw_.executable.family() == Family::kBifrost;
  std::map<uint32_t, std::vector<Words>> attributes_;
  std::vector<Record> records_ = std::vector<Record>(kMaxWarpLanes);
  Descriptor output_buffer_ = Descriptor::of_buffer(slots_at(std::span(records_)));
};

class Fragments {
 public:
  explicit Fragments(const Draw& draw) : draw_(draw), job_(draw.job) {
    const bool is_bifrost = draw.executable.family() == Family::kBifrost;
    for (const IoRow& row : draw.executable.interface.inputs) {
      if (row.slot.builtin != Builtin::kNone) continue;
      draw.binding.set_descriptor(
          make_handle(is_bifrost ? bifrost::kVaryingTable : kDriverTable, row.slot.index),
          Descriptor::of_attribute(
              {.address = varying_offset(row.slot), .conversion = conversion_for(row.scalar)}));
    }
  }

  exec::Attributes run() {
    exec::Attributes outputs = empty_outputs(draw_.executable.interface, job_.items);
    if (draw_.executable.behaviour.discards) outputs[{{Builtin::kDiscarded}}].resize(job_.items);
    Environment& environment = draw_.binding.environment();
    for (uint32_t first = 0; first < job_.items; first += draw_.lanes()) {
      // Code must work with either way of blending, so warps take turns.
      const bool calls_shader =
          first / draw_.lanes() % 2 == 1 || outputs.contains({{Builtin::kSecondColor}});
      environment.blend_mode = calls_shader ? BlendMode::kBlendShader : BlendMode::kFixedFunction;
      const uint32_t count = std::min(job_.items - first, draw_.lanes());
      std::array<Thread, kMaxWarpLanes> threads;
      for (uint32_t lane = 0; lane < count; ++lane) {
        threads[lane] = rasterise(first + lane, fragments_[lane]);
      }
      run_threads(draw_.shaders.front(), environment, std::span(threads).first(count));
      for (uint32_t lane = 0; lane < count; ++lane) report(fragments_[lane], first + lane, outputs);
    }
    return outputs;
  }

 private:
  void add_input(const IoRow& row, uint32_t item, float inverse_w, Fragment& fragment) const {
    if (row.slot.builtin == Builtin::kAttachment) {
      read_input(job_, row, item, fragment.colours.at(row.slot.index));
    }
    if (row.slot.builtin != Builtin::kNone) return;
    const auto slot = std::span(fragment.varyings).subspan(varying_offset(row.slot) / 4, 4);
    read_input(job_, row, item, slot);
    if (row.interpolation != exec::Interpolation::kNoPerspective) return;
    for (uint32_t& word : slot.subspan(row.first_word, row.words)) {
      word = bits_of(real(word) / inverse_w);
    }
  }

  Thread rasterise(uint32_t item, Fragment& fragment) const {
    const auto value = [&](Builtin builtin) { return supplied(job_, {builtin}, item); };
    const auto [x, y, z, inverse_w] =
        supplied(job_, {Builtin::kFragCoord}, item, {0, 0, 0, bits_of(1)});
    const Words point = value(Builtin::kPointCoord);
    fragment = {.specials = {point[0], point[1], inverse_w, z},
                .is_helper = value(Builtin::kHelperInvocation)[0] != 0};
    for (const IoRow& row : draw_.executable.interface.inputs) {
      add_input(row, item, real(inverse_w), fragment);
    }

    const uint32_t all_samples = (1U << draw_.binding.environment().samples) - 1;
    const uint32_t coverage =
        fragment.is_helper
            ? 0
            : supplied(job_, {Builtin::kSampleMask}, item, {all_samples})[0] & 0xffffU;
    Thread thread{.fragment = &fragment};
    thread.preload(kPrimitiveIdRegister) = value(Builtin::kPrimitiveId)[0];
    thread.preload(kBackFacingRegister) = value(Builtin::kFrontFacing)[0] == 0 ? 1 : 0;
    thread.preload(kPixelRegister) = exec::packed_pixel(x, y);
    thread.preload(kCoverageRegister) = coverage;
    thread.preload(kSampleRegister) = coverage | value(Builtin::kSampleId)[0] << 16U;
    thread.preload(kLayerRegister) = value(Builtin::kLayer)[0] & 0xffU;
    return thread;
  }

  static Words output(const Fragment& fragment, exec::Slot slot) {
    switch (slot.builtin) {
      case Builtin::kNone:
        return slot.index < kMaxColourTargets ? fragment.colours[slot.index] : Words{};
      case Builtin::kSecondColor: return fragment.second_colour;
      case Builtin::kFragDepth: return {fragment.depth};
      case Builtin::kFragStencil: return {fragment.stencil};
      case Builtin::kSampleMask: return {fragment.coverage};
      default: return {};
    }
  }

  void report(const Fragment& fragment, uint32_t item, exec::Attributes& outputs) const {
    for (const IoRow& row : draw_.executable.interface.outputs) {
      write_output(row, output(fragment, row.slot), outputs[{row.slot}][item]);
    }
    if (!fragment.was_discarded) return;
    if (!draw_.executable.behaviour.discards) {
      internal_error("the code discards a fragment, and its artifact says that it does not");
    }
    outputs[{{Builtin::kDiscarded}}][item][0] = 1;
  }

  const Draw& draw_;
  const exec::Job& job_;
  std::vector<Fragment> fragments_ = std::vector<Fragment>(kMaxWarpLanes);
};

void run_workgroup(const Draw& draw, std::array<uint32_t, 3> group, std::span<Thread> threads) {
  const std::array<uint32_t, 3>& size = draw.binding.launch().workgroup_size;
  for (uint32_t index = 0; Thread& thread : threads) {
    const std::array<uint32_t, 3> local = local_id(draw.binding.launch(), index);
    thread.preload(kLocalIdXyRegister) = local[0] | local[1] << 16U;
    thread.preload(kLocalIdZRegister) = local[2];
    for (uint32_t axis = 0; axis < 3; ++axis) {
      thread.preload(kWorkgroupIdRegister + axis) = group[axis];
      thread.preload(kGlobalIdRegister + axis) = group[axis] * size[axis] + local[axis];
    }
    ++index;
  }
  run_threads(draw.shaders.front(), draw.binding.environment(), threads);
}

}  // namespace

void run_grid(const Draw& draw) {
  std::vector<Thread> threads(draw.binding.launch().workgroup_invocations());
  for_each_workgroup(draw.job,
                     [&](std::array<uint32_t, 3> group) { run_workgroup(draw, group, threads); });
}

exec::Attributes run_vertices(const Draw& draw) { return Vertices(draw).run(); }
exec::Attributes run_fragments(const Draw& draw) { return Fragments(draw).run(); }

}  // namespace kiln::mali::simulator
