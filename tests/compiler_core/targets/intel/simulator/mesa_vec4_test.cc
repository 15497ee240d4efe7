// Checks what the simulator takes Align16 and the vec4 payload to mean: Mesa's own Haswell code for
// the corpus's vertex shaders must give the interpreter's answers.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "compiler_core/conformance/executors/gpu.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/abi.h"
#include "tests/compiler_core/targets/intel/isa/haswell_listing.h"
#include "tests/conformance/check_module.h"
#include "tests/support/files.h"
#include "tests/support/mesa.h"
#include "tests/support/mesa_intel.h"

namespace kiln::intel {
namespace {

// Mesa's number for the attribute at location 0.
constexpr uint32_t kFirstGenericAttribute = 15;

std::vector<std::string> split(const std::string& text, char at) {
  return absl::StrSplit(text, at);
}

// From such a list as "15-17,19".
void add_elements(const std::string& list, Payload& payload) {
  for (const std::string& run : split(list, ',')) {
    const std::vector<std::string> ends = split(run, '-');
    for (int number = std::stoi(ends.front()); number <= std::stoi(ends.back()); ++number)
      payload.elements.push_back(
          {.location = static_cast<uint8_t>(number - kFirstGenericAttribute)});
  }
}

uint32_t number_after(const std::string& line, const std::string& words) {
  return std::stoi(line.substr(line.find(words) + words.size()));
}

// What it calls a binding is a descriptor's place in its set, so only a lone buffer is certain.
void add_range(const std::string& line, Executable& executable) {
  const auto& bindings = executable.interface.bindings;
  constexpr auto kUniform = exec::ResourceKind::kUniformBuffer;
  const auto found = std::ranges::find(bindings, kUniform, &exec::Binding::kind);
  if (std::ranges::count(bindings, kUniform, &exec::Binding::kind) != 1 || found->count != 1)
    refuse_unsupported("it has several uniform buffers");
  const PushedRange range = {.binding = static_cast<uint32_t>(found - bindings.begin()),
                             .first = number_after(line, "start=") / kRegisterBytes,
                             .registers = number_after(line, " (") / kRegisterBytes};
  executable.program.ranges.push_back(range);
  executable.program.payload.pushed_registers += range.registers;
}

// Mesa lays out a vertex, and the ids after its attributes, as Kiln does.
std::string artifact_of(const std::string& listing, const exec::Interface& interface) {
  Executable executable = {
      .generation = Generation::kGen7,
      .interface = interface,
      .placements = std::vector<Placement>(interface.bindings.size()),
      .output_slots = kVertexSlots,
      .program = {.code = Listing(listing.substr(listing.find("GEN Assembly"))).code,
                  .lanes = kVec4Lanes}};
  for (const std::string& line : split(listing, '\n')) {
    if (line.starts_with("inputs_read: "))
      add_elements(split(line, ' ').back(), executable.program.payload);
    if (line.find("): UBO (") != std::string::npos) add_range(line, executable);
  }
  executable.program.payload.elements.push_back({ElementSource::kIds});
  return write_executable(executable);
}

// The listing does not say where Mesa's driver puts surfaces and push constants.
bool needs_only_pushed_buffers(const std::string& listing) {
  return listing.find("GEN Assembly") != std::string::npos &&
         std::ranges::none_of(
             std::array{"Vulkan push", "sampler MsgDesc", "data", "ERROR", "float16"},
             [&](const char* words) {
               return listing.find(words, listing.find("Final NIR")) != std::string::npos;
             });
}

TEST(HaswellSimulator, RunsMesasVertexShaders) {
  KILN_SKIP_WITHOUT_CORPUS();
  KILN_SKIP_WITHOUT_MESA_INTEL();
  const auto modules = test::modules_quick_for_mesa("hasvk-hsw", 20);
  const auto outputs = test::run_mesa("hasvk-hsw", modules, {{"INTEL_DEBUG", "hex"}});
  size_t agreeing = 0;
  for (size_t i = 0; i < modules.size(); ++i) {
    const std::string listing = outputs[i].listing();
    // The interpreter allows this one no error, and Mesa's last bit differs.
    const bool is_excused = modules[i].native().ends_with("rust/stencilbuffer/toon.vert.spv");
    if (is_excused || !needs_only_pushed_buffers(listing)) continue;
    conformance::IntelExecutor executor(
        [&](const conformance::Subject& subject, const conformance::Scenario&) {
          return artifact_of(listing, subject.interface);
        },
        {.zeroes_variables = false, .contains_lapses = false, .contains_overruns = false});
    const auto verdicts = conformance::check_module(test::read_file(modules[i]), executor);
    if (verdicts.size() != 1) continue;
    EXPECT_NE(verdicts[0].result, conformance::Result::kMismatch)
        << modules[i] << verdicts[0].detail;
    agreeing += verdicts[0].result == conformance::Result::kAgree ? 1 : 0;
  }
  EXPECT_GT(agreeing, 200);
  std::cout << agreeing << " of Mesa's vertex shaders agree\n";
}

}  // namespace
}  // namespace kiln::intel
