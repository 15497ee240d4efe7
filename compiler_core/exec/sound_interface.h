// Whether a description that was read from bytes is one that the compiler could have made.

#pragma once

#include <algorithm>

#include "compiler_core/exec/job.h"

namespace kiln::exec {

// Of a patch, or that an invocation emits.
inline constexpr uint32_t kMaxLaunchVertices = 1024;

inline bool is_sound(const Launch& launch) {
  using enum Stage;
  const Stage stage = launch.stage;
  const auto [x, y, z] = launch.workgroup_size;
  const bool has_vertices = stage >= kTessControl && stage <= kGeometry;
  if (stage < kVertex || stage > kKernel || launch.shared_bytes > kMaxSharedBytes ||
      launch.input_vertices > kMaxLaunchVertices ||
      launch.output_vertices > (has_vertices ? kMaxLaunchVertices : 0) ||
      (stage != kGeometry && launch.geometry_instances != 1) ||
      std::max({x, y, z}) > kMaxWorkgroupInvocations) {
    return false;
  }
  const uint64_t invocations = uint64_t{x} * y * z;
  if (invocations == 0) return stage == kKernel && (x | y | z) == 0;
  if (runs_as_grid(stage)) return invocations <= kMaxWorkgroupInvocations;
  return y * z == 1 && x == (stage == kTessControl ? launch.output_vertices : 1);
}

inline bool is_sound(const Interface& interface) {
  const Stage stage = interface.launch.stage;
  const auto fits_slot = [](const IoRow& row) { return row.first_word + row.words <= 4; };
  const auto is_sound_output = [&](const IoRow& row) {
    return fits_slot(row) &&
           (!row.per_vertex || stage == Stage::kTessControl || stage == Stage::kGeometry);
  };
  return is_sound(interface.launch) && std::ranges::all_of(interface.inputs, fits_slot) &&
         std::ranges::all_of(interface.outputs, is_sound_output);
}

}  // namespace kiln::exec
