// What the back ends of GPUs read alike from the settings, and write alike to the statistics.

#pragma once

#include <string>

#include "compiler_core/targets/attachments.h"
#include "compiler_core/targets/back_end.h"
#include "compiler_core/targets/figures.h"

namespace kiln::gpu {

inline Attachments attachments_of(const v1::PipelineState& state) {
  Attachments attachments;
  for (const uint32_t format : state.colour_formats())
    attachments.formats.push_back(exec::Format{format});
  return attachments;
}

// The caller clears the cycles of a unit that its GPU lacks.
inline void report(const Costs& costs, v1::ShaderStats& stats) {
  const Figures& figures = costs.figures;
  stats.set_instructions(figures.instructions);
  stats.set_registers(figures.registers);
  stats.set_spills(costs.spills);
  stats.set_code_bytes(costs.code_bytes);
  stats.set_simd_width(costs.lanes);
  stats.set_reloads(costs.reloads);
  stats.set_occupancy(figures.occupancy);
  stats.set_fma_cycles(figures.cycles(Unit::kFma));
  stats.set_cvt_cycles(figures.cycles(Unit::kCvt));
  stats.set_sfu_cycles(figures.cycles(Unit::kSfu));
  stats.set_load_store_cycles(figures.cycles(Unit::kLoadStore));
  stats.set_varying_cycles(figures.cycles(Unit::kVarying));
  stats.set_texture_cycles(figures.cycles(Unit::kTexture));
  stats.set_limiting_unit(std::string(name_of(figures.limiting_unit())));
}

}  // namespace kiln::gpu
