// Checks an executable against the limits of the fixed functions, and hands a job to its stage.

#include "compiler_core/targets/intel/simulator/simulator.h"

#include <algorithm>
#include <utility>

#include "compiler_core/exec/sound_interface.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/simulator/stages.h"

namespace kiln::intel::simulator {
namespace {

// The windower gives so few fragments to the SIMD16 code, if there is any.
constexpr uint32_t kNarrowLanes = 16;
constexpr uint32_t kMaxInputVertices = 6;
constexpr uint32_t kMaxEmittedVertices = 1024;

void require(bool holds, const char* what) {
  if (!holds) refuse_invalid(std::string("the Intel artifact cannot be launched: ") + what);
}

void check_pushed(const Executable& executable) {
  const Program& program = executable.program;
  const Stage stage = executable.interface.launch.stage;
  const size_t bindings = executable.interface.bindings.size();
  uint64_t registers = (program.words.size() + 7) / 8;
  for (const PushedRange& range : program.ranges) {
    require(range.binding < bindings, "a pushed range has no binding");
    registers += range.registers;
  }
  for (const PushedWord& word : program.words) {
    require(word.source < WordSource::kSurfaceHandle || word.subject < bindings,
            "a pushed word has no binding");
  }
  const size_t buffers = program.ranges.size() + (program.words.empty() ? 0 : 1);
  require(runs_as_grid(stage) ? program.ranges.empty() : buffers <= kMaxPushedRanges,
          "it pushes too many ranges");
  const uint32_t limit = stage == Stage::kKernel ? kRegisterCount : kMaxPushedRegisters;
  require(
      registers <= program.payload.pushed_registers && program.payload.pushed_registers <= limit,
      "it pushes too many registers");
}

void check_attributes(std::span<const Attribute> attributes) {
  require(attributes.size() <= kMaxAttributes, "it has too many attributes");
  const bool is_swizzled = attributes.size() <= kMaxSwizzledAttributes;
  const auto is_fetched = [](const Attribute& attribute) {
    return attribute.slot != kPointCoordSlot && attribute.slot != kPrimitiveIdSlot;
  };
  uint32_t first = kVertexSlots;
  for (uint32_t i = 0; i < attributes.size(); ++i) {
    if (is_fetched(attributes[i]))
      first = std::min(first, attributes[i].slot - (is_swizzled ? 0 : i));
  }
  first &= ~1U;
  for (uint32_t i = 0; i < attributes.size(); ++i) {
    const uint32_t slot = attributes[i].slot;
    require(!is_fetched(attributes[i]) ||
                (slot < kVertexSlots &&
                 (is_swizzled ? slot < first + kMaxAttributes : slot == first + i)),
            "attribute setup cannot reach a slot");
  }
}

void check_payload(const Executable& executable) {
  const exec::Launch& launch = executable.interface.launch;
  const Payload& payload = executable.program.payload;
  const uint32_t lanes = executable.program.lanes;
  const uint32_t least = is_vec4(executable.generation, launch.stage) ? kVec4Lanes : 8;
  require(lanes == least || (launch.stage >= Stage::kFragment && (lanes == 16 || lanes == 32)),
          "its stage has no such width");
  require(payload.elements.size() <= kMaxVertexElements &&
              std::ranges::all_of(payload.elements, [](auto each) { return each.words <= 0xf; }),
          "its vertex elements are wrong");
  require((payload.first_input_slot | payload.input_slots) % 2 == 0 &&
              std::max(payload.first_input_slot, payload.input_slots) < kMaxEntrySlots,
          "it reads the URB in odd slots");
  require(launch.stage != Stage::kGeometry || launch.input_vertices <= kMaxInputVertices,
          "its primitive has too many vertices");
  require(launch.geometry_instances <= 1 || payload.input_slots == 0,
          "instances of a geometry shader get no inputs in registers");
  require(launch.stage != Stage::kFragment || is_safe_to_dispatch(executable.generation, payload),
          "its payload has neither attributes nor pushed registers");
  check_attributes(payload.attributes);
  require(lay_out_payload(launch, lanes, payload).end <= kRegisterCount,
          "its payload is too large");
}

void check_outputs(const Executable& executable) {
  const exec::Launch& launch = executable.interface.launch;
  require(executable.output_slots <= kMaxEntrySlots, "its URB entry is too large");
  require(executable.render_targets <= kMaxColourTargets &&
              (executable.render_targets != 0) == (launch.stage == Stage::kFragment),
          "it has a wrong number of render targets");
  require(launch.output_vertices <=
              (launch.stage == Stage::kGeometry ? kMaxEmittedVertices : kMaxPatchVertices),
          "it has too many output vertices");
  if (launch.stage != Stage::kGeometry) return;
  const GeometryOutput& geometry = executable.geometry;
  require(geometry.vertex_slots % 2 == 0 && geometry.vertex_slots <= kVertexSlots &&
              geometry.vertex_slot(launch.output_vertices, launch.output_vertices) <=
                  executable.output_slots,
          "its vertices do not fit its URB entry");
}

Executable checked(Executable executable) {
  const exec::Interface& interface = executable.interface;
  require(
      (executable.generation == Generation::kGen7 || executable.generation == Generation::kGen9 ||
       executable.generation == Generation::kGen12) &&
          exec::is_sound(interface) && executable.placements.size() == interface.bindings.size(),
      "it is damaged");
  require(executable.program.scratch_bytes <= kMaxScratchBytes, "its scratch space is too large");
  check_pushed(executable);
  check_payload(executable);
  check_outputs(executable);
  return executable;
}

}  // namespace

Simulator::Simulator(Executable executable)
    : executable_(checked(std::move(executable))),
      code_(executable_.generation, executable_.program.code) {
  if (executable_.program.simd16_code.empty()) return;
  Executable narrow = executable_;
  narrow.program.code = std::exchange(narrow.program.simd16_code, {});
  narrow.program.lanes = kNarrowLanes;
  simd16_ = std::make_unique<Simulator>(std::move(narrow));
}

exec::Attributes Simulator::run(const exec::Job& job, const exec::Simulation& simulation) const {
  if (simd16_ != nullptr && job.items <= kNarrowLanes) return simd16_->run(job, simulation);
  Draw draw(executable_, code_, job, simulation);
  switch (draw.launch().stage) {
    case Stage::kVertex: return run_vertices(draw);
    case Stage::kTessControl: return run_patches(draw);
    case Stage::kTessEvaluation: return run_evaluations(draw);
    case Stage::kGeometry: return run_primitives(draw);
    case Stage::kFragment: return run_fragments(draw);
    default: run_grid(draw); return {};
  }
}

}  // namespace kiln::intel::simulator
