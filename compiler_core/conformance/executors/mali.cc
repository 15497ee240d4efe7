// How Mali's hardware differs from the interpreter.

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler_core/conformance/executors/gpu.h"
#include "compiler_core/exec/small_float.h"
#include "compiler_core/ir/io_layout.h"
#include "compiler_core/support/refusal.h"

namespace kiln::conformance {
namespace {

using exec::Builtin;
using Floats = std::array<float, 4>;
using Words = std::array<uint32_t, 4>;

// Unlike along each axis, and too small to hide an error in a position.
constexpr Floats kViewportScale = {2, -4, 0.5};
constexpr Floats kViewportOffset = {0x1p-10, 0x1p-9, 0x1p-8};

float clamped(float value, float least, float most) {
  return std::fmin(std::fmax(value, least), most);
}

Words in_window(Words position) {
  const auto clip = std::bit_cast<Floats>(position);
  Floats window;
  window[3] = clamped(1 / clip[3], -0x1p15, 0x1p15);
  for (size_t axis = 0; axis < 3; ++axis) {
    window[axis] = std::fma(clip[axis] * window[3], kViewportScale[axis], kViewportOffset[axis]);
  }
  return std::bit_cast<Words>(window);
}

Words as_point_size(Words size) {
  const float within = clamped(std::bit_cast<float>(size[0]), 0.125, 4094);
  return {std::bit_cast<uint32_t>(exec::decode_half(exec::encode_half(within)))};
}

bool is_linear(const exec::IoRow& row, uint32_t linear_varyings) {
  if (linear_varyings == 0 || row.slot.builtin != Builtin::kNone)
    return row.interpolation == exec::Interpolation::kNoPerspective;
  return row.slot.index < 32 && (linear_varyings >> row.slot.index & 1U) != 0;
}

// For a row of 32-bit floats. `convert` is given the item and the value.
void change_floats(const exec::IoRow& row, exec::Attributes& outputs, auto&& convert) {
  const auto values = outputs.find({row.slot});
  if (values == outputs.end() || row.scalar != exec::Scalar::kF32) return;
  for (size_t item = 0; item < values->second.size(); ++item) {
    for (uint32_t& word : std::span(values->second[item]).subspan(row.first_word, row.words)) {
      word = std::bit_cast<uint32_t>(convert(item, std::bit_cast<float>(word)));
    }
  }
}

// The varying unit always corrects for perspective, so an output that wants none is scaled by w.
void scale_linear_outputs(const exec::Interface& interface, uint32_t linear_varyings,
                          exec::Attributes& outputs) {
  const auto positions = outputs.find({{Builtin::kPosition}});
  if (positions == outputs.end()) return;
  for (const exec::IoRow& row : interface.outputs) {
    if (!is_linear(row, linear_varyings)) continue;
    // Only 32-bit floats are scaled here, so others cannot be compared.
    if (ir::is_float(row.scalar) && row.scalar != exec::Scalar::kF32) outputs.erase({row.slot});
    change_floats(row, outputs, [&](size_t item, float value) {
      return value * (1 / std::bit_cast<float>(positions->second[item][3]));
    });
  }
}

// A zero that is scaled need not take the sign of w.
void unscale_zeros(const exec::Interface& interface, uint32_t linear_varyings,
                   exec::Attributes& outputs) {
  for (const exec::IoRow& row : interface.outputs) {
    if (!is_linear(row, linear_varyings)) continue;
    change_floats(row, outputs, [](size_t, float value) { return value == 0 ? -value : value; });
  }
}

// Once the attachments are known, a colour of medium precision may leave as a half.
void narrow_colours(const ir::Shader& shader, exec::Attributes& outputs) {
  for (const ir::Variable& variable : shader.variables) {
    if (variable.mode != ir::Mode::kOutput || !variable.medium_precision) continue;
    for (const exec::IoRow& row : ir::io_rows(shader, variable)) {
      change_floats(row, outputs, [](size_t, float value) {
        return exec::decode_half(exec::encode_half(value));
      });
    }
  }
}

}  // namespace

Outcome MaliExecutor::run(const Subject& subject, const Scenario& scenario) {
  require_comparable(subject);
  if (traits().samples > 1 && subject.entry_point.stage == Stage::kFragment &&
      std::ranges::count(subject.shader.variables, exec::SamplePoint::kSample,
                         &ir::Variable::sample_point) != 0) {
    refuse_unsupported(
        "it has a `sample` input, which the interpreter does not move to its sample");
  }
  Scenario drawn = scenario;
  drawn.job.inputs[{{Builtin::kViewportScale}}] = {std::bit_cast<Words>(kViewportScale)};
  drawn.job.inputs[{{Builtin::kViewportOffset}}] = {std::bit_cast<Words>(kViewportOffset)};
  return run_on_mali(compile(subject, scenario), drawn, traits().samples);
}

void MaliExecutor::observe(const Subject& subject, exec::Attributes& outputs) const {
  GpuExecutor::observe(subject, outputs);
  change(outputs, Builtin::kLayer, [](Words layer) { return Words{layer[0] & 0xffU}; });
  change(outputs, Builtin::kPosition, in_window);
  change(outputs, Builtin::kPointSize, as_point_size);
  scale_linear_outputs(subject.interface, state().linear_varyings, outputs);
}

void MaliExecutor::loosen(const Subject& subject, exec::Attributes& outputs) const {
  if (subject.entry_point.stage == Stage::kVertex) {
    unscale_zeros(subject.interface, state().linear_varyings, outputs);
  } else if (state().attachments) {
    narrow_colours(subject.shader, outputs);
  }
}

}  // namespace kiln::conformance
