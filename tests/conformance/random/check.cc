#include "tests/conformance/random/check.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "compiler_core/interp/interpreter.h"
#include "compiler_core/ir/io_layout.h"
#include "compiler_core/ir/serialise.h"
#include "compiler_core/ir/text.h"
#include "compiler_core/passes/recipes.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/opencl/passes.h"
#include "tests/conformance/isolated.h"
#include "tests/conformance/random/kernel.h"

namespace kiln::conformance::random {
namespace {

constexpr std::chrono::seconds kTimeLimit{200};

// The interpreter takes a kernel only once its arguments have their places.
ir::Shader runnable(ir::Shader shader) {
  if (!shader.entry().contains(ir::Op::kArgument)) return shader;
  passes::inline_calls(shader);
  passes::lower_pointers(shader);
  passes::remove_dead_code(shader);
  opencl::assign_arguments(shader);
  return shader;
}

class Checker {
 public:
  Checker(const Program& program, uint32_t lanes) : scenario_(program.scenario), lanes_(lanes) {
    const Program* original = program.original.get();
    expected_ = original != nullptr ? in_one_heap(interpret(original->shader, original->scenario))
                                    : interpret(program.shader, scenario_);
  }

  void after_pass(std::string_view pass, const ir::Shader& shader) {
    std::string bytes = ir::serialise(shader);
    if (bytes == bytes_) return;
    bytes_ = std::move(bytes);
    const std::string before = std::exchange(text_, ir::print(shader));
    try {
      // Both readers verify what they read.
      if (ir::print(ir::parse(text_)) != text_) internal_error("the text form is not stable");
      if (ir::print(ir::deserialise(bytes_)) != text_)
        internal_error("the binary form loses something");
      if (!shader.entry().is_masked()) compare(interpret(runnable(shader), scenario_));
    } catch (const Refusal& refusal) {
      internal_error(absl::StrCat("after ", std::string(pass), ": ", refusal.what(), "\n; before\n",
                                  before, "; after\n", text_));
    }
  }

  // What a kernel's launch adds to the ends of the blocks is no result.
  void compare(const Memory& memory) const {
    for (size_t block = 0; block < memory.size(); ++block) {
      const auto [got, wanted] = std::ranges::mismatch(memory[block], expected_[block]);
      if (wanted == expected_[block].end()) continue;
      internal_error(absl::StrCat("byte ", got - memory[block].begin(), " of memory block ", block,
                                  " is ", static_cast<int>(*got), ", not ",
                                  static_cast<int>(*wanted)));
    }
  }

 private:
  Memory interpret(const ir::Shader& shader, const Scenario& scenario) const {
    Memory memory = scenario.memory;
    interp::interpret(shader, scenario.bind(memory, ir::describe_interface(shader)),
                      {.lanes = lanes_});
    return memory;
  }

  const Scenario& scenario_;
  const uint32_t lanes_;
  Memory expected_;
  // Of the latest shader.
  std::string bytes_;
  std::string text_;
};

void optimise(passes::Pipeline& pipeline, BackEnd& back_end, const v1::CompileSettings& settings) {
  if (!settings.target().opencl()) return back_end.optimise(pipeline, settings);
  opencl::Device device = back_end.opencl_device(settings);
  if (settings.options().skip_optimisation()) device.optimise.reset();
  opencl::Library library;
  opencl::lower_kernel(pipeline, library, device, std::nullopt);
}

}  // namespace

absl::Status check(const Program& program, const Target& target,
                   const v1::CompileSettings& settings, Depth depth) {
  const auto work = [&] {
    Checker checker(program, target.lanes_of(settings));
    const auto after_pass = [&](std::string_view pass, const ir::Shader& shader) {
      if (depth == Depth::kEachPass) checker.after_pass(pass, shader);
    };
    ir::Shader shader = program.shader;
    after_pass("generate", shader);
    passes::Pipeline pipeline(shader, after_pass);
    passes::preprocess(pipeline);
    optimise(pipeline, *target.back_end, settings);
    target.back_end->lower(pipeline, settings);
    v1::ShaderStats stats;
    std::string binary;
    try {
      binary = target.back_end->generate(shader, settings, stats);
      checker.compare(target.run(binary, program.scenario).memory);
    } catch (const Refusal& refusal) {
      const std::string code = binary.empty() ? "" : target.back_end->disassemble(binary, settings);
      internal_error(
          absl::StrCat("in the binary: ", refusal.what(), "\n", ir::print(shader), code));
    }
    return std::string();
  };
  return Isolated(work, kTimeLimit).wait().status();
}

}  // namespace kiln::conformance::random
