// Decides whether a Vulkan pipeline can do just what a job describes, and if so runs it.

#include <algorithm>

#include "compiler_core/support/refusal.h"
#include "tests/conformance/executors/executors.h"
#include "tests/conformance/executors/lavapipe/stages.h"
#include "tests/conformance/isolated.h"

namespace kiln::conformance {
namespace lavapipe {
namespace {

using exec::Builtin;

constexpr uint32_t kMaxLocations = 32;

// The inputs that a draw gives the values that the job has.
constexpr std::array kReproducedInputs = {
    Builtin::kNone,        Builtin::kVertexIndex,    Builtin::kInstanceIndex,
    Builtin::kBaseVertex,  Builtin::kBaseInstance,   Builtin::kDrawIndex,
    Builtin::kViewIndex,   Builtin::kDeviceIndex,    Builtin::kFragCoord,
    Builtin::kFrontFacing, Builtin::kPrimitiveId,    Builtin::kSampleId,
    Builtin::kSampleMask,  Builtin::kSamplePosition, Builtin::kHelperInvocation,
    Builtin::kLayer,       Builtin::kViewportIndex};

void check_row(const exec::IoRow& row) {
  if (row.slot.builtin != Builtin::kNone) return;
  const bool is_plain = row.scalar == exec::Scalar::kF32 || row.scalar == exec::Scalar::kI32;
  if (!is_plain || row.per_vertex || row.slot.index >= kMaxLocations) {
    refuse_unsupported("the check passes only 32 plain locations of 32-bit values through Vulkan");
  }
}

bool sees_subgroup(const ir::Instr& instr) {
  if (instr.op == ir::Op::kSystemValue)
    return instr.as<ir::SystemValue>().builtin == Builtin::kLane;
  return instr.op >= ir::Op::kAnyLane && instr.op <= ir::Op::kReduce;
}

bool asks_residency(const ir::Instr& instr) {
  return instr.op == ir::Op::kImage && instr.as<ir::ImageAccess>().sparse;
}

void check_reach(const Subject& subject) {
  const exec::Interface& interface = subject.interface;
  const Stage stage = interface.launch.stage;
  if (stage != Stage::kCompute && stage != Stage::kVertex && stage != Stage::kFragment) {
    refuse_unsupported("the check does not run this stage in Vulkan");
  }
  if (!interface.uniforms.empty() || interface.launch.origin_lower_left ||
      interface.launch.pixel_center_integer) {
    refuse_unsupported("it is an OpenGL module");
  }
  if (subject.uses_heap())
    refuse_unsupported("its pointers hold addresses that a driver would choose");
  if (stage != Stage::kCompute && subject.has_instruction(sees_subgroup)) {
    refuse_unsupported("it sees its subgroup, whose members a driver would choose");
  }
  if (subject.has_instruction(asks_residency)) {
    refuse_unsupported("lavapipe crashes on sparse reads of ordinary images");
  }
  for (const exec::IoRow& row : interface.inputs) {
    check_row(row);
    if (std::ranges::count(kReproducedInputs, row.slot.builtin) == 0) {
      refuse_unsupported("the check cannot set " + std::string(name_of(row.slot.builtin)) +
                         " in Vulkan");
    }
  }
  std::ranges::for_each(interface.outputs, check_row);
}

// The file itself, unless it is in a form that only Kiln reads.
std::string_view binary_of(const Subject& subject) {
  const std::string_view normal(reinterpret_cast<const char*>(subject.module.words.data()),
                                4 * subject.module.words.size());
  return subject.bytes.starts_with(normal.substr(0, 4)) ? subject.bytes : normal;
}

Outcome run_compute(const StageRun& run) {
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = run.stage,
      .layout = run.bindings.bind(VK_PIPELINE_BIND_POINT_COMPUTE)};
  VkPipeline pipeline = VK_NULL_HANDLE;
  require(
      vkCreateComputePipelines(run.device.handle(), VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
  vkCmdBindPipeline(run.device.commands(), VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vkCmdDispatch(run.device.commands(), run.job.groups[0], run.job.groups[1], run.job.groups[2]);
  return {run.bindings.finish()};
}

class LavapipeExecutor : public Executor {
 public:
  Traits traits() const override {
    return {.is_kiln = false,
            .zeroes_variables = false,
            .contains_lapses = false,
            .uses_image_unit = false};
  }

  Outcome run(const Subject& subject, const Scenario& scenario) override {
    check_reach(subject);
    const Device device;
    Bindings bindings(device, subject.interface, scenario);
    const auto as = [&](VkShaderStageFlagBits stage) {
      return StageRun{
          device, bindings, subject.interface, scenario.job,
          device.make_stage(stage, binary_of(subject), subject.entry_point.name.c_str())};
    };
    switch (subject.interface.launch.stage) {
      case Stage::kVertex: return run_vertex(as(VK_SHADER_STAGE_VERTEX_BIT));
      case Stage::kFragment: return run_fragment(as(VK_SHADER_STAGE_FRAGMENT_BIT));
      default: return run_compute(as(VK_SHADER_STAGE_COMPUTE_BIT));
    }
  }
};

}  // namespace
}  // namespace lavapipe

absl::StatusOr<std::unique_ptr<Executor>> make_lavapipe_executor() {
  const auto open_device = [] {
    const lavapipe::Device device;
    return std::string();
  };
  const absl::Status opened = Isolated(open_device, std::chrono::seconds{60}).wait().status();
  if (!opened.ok()) return absl::UnavailableError(opened.message());
  return std::make_unique<lavapipe::LavapipeExecutor>();
}

}  // namespace kiln::conformance
