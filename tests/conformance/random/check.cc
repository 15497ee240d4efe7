#include "tests/conformance/random/check.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "compiler_core/interp/interpreter.h"
#include "compiler_core/ir/serialise.h"
#include "compiler_core/ir/text.h"
#include "compiler_core/passes/recipes.h"
#include "compiler_core/support/refusal.h"
#include "tests/conformance/isolated.h"

namespace kiln::conformance::random {
namespace {

constexpr std::chrono::seconds kTimeLimit{200};

class Checker {
 public:
  Checker(const Program& program, uint32_t lanes) : scenario_(program.scenario), lanes_(lanes) {
    expected_ = interpret(program.shader);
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
      if (!shader.entry().is_masked()) compare(interpret(shader));
    } catch (const Refusal& refusal) {
      internal_error(absl::StrCat("after ", std::string(pass), ": ", refusal.what(), "\n; before\n",
                                  before, "; after\n", text_));
    }
  }

  void after_running(const Outcome& outcome) const {
    try {
      compare(outcome.memory);
    } catch (const Refusal& refusal) {
      internal_error(absl::StrCat("in the binary: ", refusal.what(), "\n", text_));
    }
  }

 private:
  Memory interpret(const ir::Shader& shader) const {
    Memory memory = scenario_.memory;
    interp::interpret(shader, scenario_.bind(memory), {.lanes = lanes_});
    return memory;
  }

  void compare(const Memory& memory) const {
    for (size_t block = 0; block < memory.size(); ++block) {
      const auto [got, wanted] = std::ranges::mismatch(memory[block], expected_[block]);
      if (got == memory[block].end()) continue;
      internal_error(absl::StrCat("byte ", got - memory[block].begin(), " of memory block ", block,
                                  " is ", static_cast<int>(*got), ", not ",
                                  static_cast<int>(*wanted)));
    }
  }

  const Scenario& scenario_;
  const uint32_t lanes_;
  Memory expected_;
  // Of the latest shader.
  std::string bytes_;
  std::string text_;
};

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
    target.back_end->optimise(pipeline, settings);
    target.back_end->lower(pipeline, settings);
    v1::ShaderStats stats;
    checker.after_running(
        target.run(target.back_end->generate(shader, settings, stats), program.scenario));
    return std::string();
  };
  return Isolated(work, kTimeLimit).wait().status();
}

}  // namespace kiln::conformance::random
