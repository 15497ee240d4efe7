// Runs a GPU's artifacts in its simulator, whichever compiler made them.

#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler_core/conformance/executor.h"

namespace kiln::conformance {

// Whatever the simulator refuses is an internal error.
Outcome run_on_mali(std::string_view binary, const Scenario& scenario, uint32_t samples);
Outcome run_on_intel(std::string_view binary, const Scenario& scenario, uint32_t samples);

// The parts of PipelineState that change what a GPU's code leaves behind.
struct GpuState {
  // A bit for each location that has an attachment, if the formats are known.
  std::optional<uint32_t> attachments;
  // The set and binding of each.
  std::vector<std::pair<uint32_t, uint32_t>> tile_inputs;
  bool stores_point_size = true;
  bool transform_feedback = false;
  bool alpha_to_coverage = false;
  uint32_t linear_varyings = 0;
};

class GpuExecutor : public Executor {
 public:
  // The traits are those that depend on the compiler.
  GpuExecutor(Compile compile, const Traits& traits, GpuState state = {})
      : compile_(std::move(compile)), traits_(traits), state_(std::move(state)) {}

  Traits traits() const override;
  // Drops what nothing would read. A sample mask keeps only the bits of samples that exist.
  void observe(const Subject& subject, exec::Attributes& outputs) const override;

 protected:
  const GpuState& state() const { return state_; }
  // Refuses a shader that the state makes do what the interpreter cannot.
  void require_comparable(const Subject& subject) const;
  std::string compile(const Subject& subject, const Scenario& scenario) const {
    return compile_(subject, scenario);
  }
  static void change(exec::Attributes& outputs, exec::Builtin builtin, auto&& convert) {
    const auto found = outputs.find({{builtin}});
    if (found == outputs.end()) return;
    std::ranges::transform(found->second, found->second.begin(), convert);
  }

 private:
  Compile compile_;
  Traits traits_;
  GpuState state_;
};

// Its traits must have the lanes of the GPU's warps.
class MaliExecutor : public GpuExecutor {
 public:
  using GpuExecutor::GpuExecutor;

  Outcome run(const Subject& subject, const Scenario& scenario) override;
  void observe(const Subject& subject, exec::Attributes& outputs) const override;
  void loosen(const Subject& subject, exec::Attributes& outputs) const override;
};

class IntelExecutor : public GpuExecutor {
 public:
  using GpuExecutor::GpuExecutor;

  Traits traits() const override;
  uint32_t lanes_for(const Subject& subject) const override;
  Outcome run(const Subject& subject, const Scenario& scenario) override;
  void observe(const Subject& subject, exec::Attributes& outputs) const override;
};

}  // namespace kiln::conformance
