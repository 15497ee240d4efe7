// Runs the .ir files beside this one. docs/internals/ir.md describes them.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <set>

#include "compiler_core/conformance/inputs/stage_inputs.h"
#include "compiler_core/exec/kernel_launch.h"
#include "compiler_core/interp/interpreter.h"
#include "compiler_core/ir/io_layout.h"
#include "compiler_core/ir/text.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/opencl/passes.h"
#include "tests/compiler_core/passes/commands.h"
#include "tests/support/files.h"

namespace kiln::passes {
namespace {

const std::filesystem::path kFolder = KILN_SOURCE_DIR "/tests/compiler_core/passes";

using Words = std::vector<uint32_t>;

struct Results {
  Words buffer;
  exec::Attributes outputs;
};

// The interpreter takes a kernel only once it is lowered, so this does the least that will serve.
// Each pointer argument leads to its own part of the heap.
void interpret_kernel(ir::Shader kernel, const exec::Heap& heap) {
  opencl::lower_global_ids(kernel, opencl::Grouping::kAsLaunched);
  ir::lower_operations(kernel, {opencl::lower_printf});
  lower_pointers(kernel);
  if (kernel.launch.push_bytes == 0) opencl::assign_arguments(kernel);
  std::vector<exec::ArgumentValue> values;
  values.reserve(kernel.kernel.arguments.size());
  for (const exec::Argument& argument : kernel.kernel.arguments) {
    values.push_back({.bytes = std::vector(argument.bytes, std::byte{1}),
                      .address = heap.address + 256 * values.size(),
                      .image_format = {2, 3}});
  }
  const exec::KernelLaunch launch(ir::describe_interface(kernel), values, {.group_size = {8, 1, 1}},
                                  {.heap = heap, .printf_buffer = heap.address + 512});
  interp::interpret(kernel, launch.job(), {.lanes = kTestLanes});
}

// Every buffer binding and the heap are the same memory, so that all of them may alias. Its words
// are ordinary floats, whose low bits vary.
Results interpret(const ir::Shader& shader, const exec::Interface& original) {
  conformance::Dice dice(conformance::kStyles[0], 1);
  Results results{Words(256)};
  for (uint32_t& word : results.buffer) word = dice.bits(ir::Scalar::kF32);
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(results.buffer));
  exec::Job job{.heap = {.address = 4096, .bytes = bytes}};
  if (shader.launch.stage == Stage::kKernel) {
    interpret_kernel(shader, job.heap);
    return results;
  }
  for (const exec::Binding& binding : original.bindings) {
    job.resources.push_back({binding.set, binding.binding, binding.kind, {{bytes}}});
  }
  conformance::add_stage_inputs(original, dice, job);
  results.outputs = interp::interpret(shader, job,
                                      {.lanes = kTestLanes,
                                       .samples = kTestSamples,
                                       .uniforms = conformance::make_uniforms(original, dice)});
  return results;
}

bool can_run(const ir::Shader& shader) {
  return !shader.entry().is_masked() && !shader.lowered.uniforms_in_buffer;
}

// The functions, after the declarations if those differ from the input's.
std::string text_of(const ir::Shader& shader, const ir::Shader& input) {
  const std::string text = ir::print(shader);
  const size_t functions = text.find("\n^") + 1;
  return ir::print(input).starts_with(text.substr(0, functions)) ? text.substr(functions) : text;
}

// Takes a file's sections in order.
class Script {
 public:
  explicit Script(std::string preamble) : preamble_(std::move(preamble)) {}

  // Returns the body that the section should have.
  std::string follow(absl::string_view heading, const std::string& body) {
    if (absl::ConsumePrefix(&heading, "case: ")) {
      title_ = std::string(heading);
      shader_ = input_ = ir::parse(preamble_ + body);
      progress_ = false;
    } else if (absl::ConsumePrefix(&heading, "run: ")) {
      progress_ |= run_checked(std::string(heading), pass_for(std::string(heading)), shader_);
    } else if (heading == "unchanged") {
      EXPECT_FALSE(progress_) << title_ << "\n" << ir::print(shader_);
    } else if (heading == "gives" || heading == "gives, with other results") {
      EXPECT_TRUE(std::exchange(progress_, false)) << title_;
      if (heading == "gives" && can_run(shader_)) compare_results();
      return text_of(shader_, input_) + (body.ends_with("\n\n") ? "\n" : "");
    } else {
      ADD_FAILURE() << "unknown heading: " << heading;
    }
    return body;
  }

  const std::string& title() const { return title_; }

 private:
  void compare_results() const {
    const exec::Interface interface = ir::describe_interface(input_);
    const Results before = interpret(input_, interface);
    const Results after = interpret(shader_, interface);
    EXPECT_EQ(after.buffer, before.buffer) << title_;
    EXPECT_EQ(after.outputs, before.outputs) << title_;
  }

  const std::string preamble_;
  std::string title_;
  ir::Shader input_;
  ir::Shader shader_;
  // Since the last expectation.
  bool progress_ = false;
};

class Text : public testing::TestWithParam<std::string> {};

TEST_P(Text, GivesWhatItSays) {
  const std::filesystem::path path = kFolder / (GetParam() + ".ir");
  const bool updates = std::getenv("KILN_UPDATE_EXPECTED") != nullptr;
  const std::vector<std::string> sections = absl::StrSplit(test::read_file(path), ";; ");
  ASSERT_GT(sections.size(), 1);

  Script script(sections.front());
  std::string updated = sections.front();
  for (const std::string& section : std::span(sections).subspan(1)) {
    const auto [heading, body] =
        std::pair<std::string, std::string>(absl::StrSplit(section, absl::MaxSplits('\n', 1)));
    try {
      const std::string actual = script.follow(heading, body);
      if (!updates) EXPECT_EQ(actual, body) << script.title();
      absl::StrAppend(&updated, ";; ", heading, "\n", actual);
    } catch (const Refusal& refusal) {
      FAIL() << script.title() << ": " << refusal.what();
    }
  }
  if (updates) test::write_file(path, updated);
}

std::set<std::string> file_stems() {
  std::set<std::string> stems;
  for (const auto& entry : std::filesystem::directory_iterator(kFolder)) {
    if (entry.path().extension() == ".ir") stems.insert(entry.path().stem());
  }
  return stems;
}

INSTANTIATE_TEST_SUITE_P(Passes, Text, testing::ValuesIn(file_stems()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace kiln::passes
