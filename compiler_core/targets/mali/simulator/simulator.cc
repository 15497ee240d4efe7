#include "compiler_core/targets/mali/simulator/simulator.h"

#include <algorithm>

#include "compiler_core/exec/sound_interface.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/simulator/stages.h"

namespace kiln::mali::simulator {
namespace {

constexpr uint32_t kMaxScratchBytes = 1U << 24;

// Without Valhall's padding, which would decode as instructions.
std::string_view code_of(const Program& program, Family family) {
  const std::string_view code = program.code;
  return family == Family::kBifrost ? code
                                    : code.substr(0, program.instructions * sizeof(uint64_t));
}

bool fits(const Program& program, Family family) {
  return (family == Family::kBifrost ||
          program.instructions <= program.code.size() / sizeof(uint64_t)) &&
         program.uniforms.size() <= kMaxUniformWords && program.scratch_bytes <= kMaxScratchBytes;
}

bool is_varying(const exec::IoRow& row) { return varying_offset(row.slot) / 4 < kVaryingWords; }

void check(const Executable& executable) {
  const exec::Interface& interface = executable.interface;
  if (!exec::is_sound(interface) || executable.programs.empty() ||
      !std::ranges::all_of(
          executable.programs,
          [&](const Program& program) { return fits(program, executable.family()); }) ||
      executable.blend_returns.size() > kMaxColourTargets ||
      executable.placements.size() != interface.bindings.size() ||
      !std::ranges::all_of(interface.inputs, is_varying) ||
      !std::ranges::all_of(interface.outputs, is_varying)) {
    refuse_invalid("the Mali artifact is damaged");
  }
}

}  // namespace

Simulator::Simulator(Executable executable) : executable_(std::move(executable)) {
  check(executable_);
  for (const Program& program : executable_.programs) {
    code_.emplace_back(code_of(program, executable_.family()), program.registers,
                       executable_.family());
  }
}

exec::Attributes Simulator::run(const exec::Job& job, const exec::Simulation& simulation) const {
  Binding binding(executable_, job);
  Environment& environment = binding.environment();
  environment.samples = simulation.samples;
  environment.steps_left = simulation.step_limit;
  for (const exec::Heap& heap : simulation.heaps) environment.memory.map_at(heap);

  std::vector<Shader> shaders;
  shaders.reserve(code_.size());
  for (size_t i = 0; i < code_.size(); ++i) {
    shaders.push_back(binding.shader_of(executable_.programs[i], code_[i]));
  }
  const Draw draw{executable_, job, binding, shaders};
  const Stage stage = binding.launch().stage;
  if (stage == Stage::kVertex) return run_vertices(draw);
  if (stage == Stage::kFragment) return run_fragments(draw);
  run_grid(draw);
  return {};
}

}  // namespace kiln::mali::simulator
