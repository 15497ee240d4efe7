// The targets for what the compiler reads, SPIR-V and both forms of the IR, and for the binaries
// that it writes and devices load.

#include "compiler_core/compiler.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "client/runtime/runnable.h"
#include "compiler_core/ir/serialise.h"
#include "compiler_core/ir/text.h"
#include "compiler_core/opencl_c/build.h"
#include "compiler_core/spirv/normalise/read.h"
#include "compiler_core/support/status.h"
#include "compiler_core/targets/presets.h"
#include "tests/fuzz/target.h"
#include "tests/support/files.h"
#include "tests/support/glsl.h"

namespace kiln::fuzz {
namespace {

// Larger ones would only slow the search.
constexpr size_t kMaxSeedBytes = 8 << 10;

Compiler& compiler() {
  static Compiler one;
  return one;
}

v1::CompileSettings choose_settings(Stage stage, Dice& dice) {
  static const std::vector<Preset> presets = list_presets();
  v1::CompileSettings settings;
  do {
    *settings.mutable_target() = dice.pick(presets).target;
  } while (settings.target().opencl() != (stage == Stage::kKernel));
  settings.mutable_options()->set_skip_optimisation(dice.one_in(6));
  if (dice.one_in(6)) settings.mutable_options()->set_max_registers(48);
  if (dice.one_in(4) && stage != Stage::kKernel) settings.mutable_state()->set_robust_access(true);
  if (dice.one_in(4)) settings.mutable_state()->set_samples(4);
  return resolve_settings(settings).value();
}

// Loading a GPU's code also checks it against the rules of its encoding.
Reach compile_and_load(const Preprocessed& shader, Dice& dice) {
  const v1::CompileSettings settings = choose_settings(stage_of(shader), dice);
  const absl::StatusOr<Artifact> artifact = compiler().compile(shader, settings);
  if (!is_accepted(artifact.status())) return Reach::kRefused;
  const auto loaded = catch_refusal([&] { return runtime::load(artifact->binary); });
  require(loaded.ok() || absl::StrContains(loaded.status().message(), "this CPU lacks"),
          "the binary does not load: " + loaded.status().ToString());
  return Reach::kAccepted;
}

// Empty for a file that is no shader.
std::string module_of(const std::filesystem::path& file) {
  const std::string extension = file.extension();
  if (extension == ".spv" || extension == ".spvasm") return test::read_file(file);
  if (extension == ".cl") {
    v1::Program program;
    program.add_sources()->set_text(test::read_file(file));
    program.set_options("-cl-std=CL3.0");
    std::string log;
    return opencl_c::build(program, log).value_or(opencl_c::Built()).module;
  }
  try {
    const Stage stage = test::stage_of_glsl(file);
    return test::compile_glsl(stage, test::read_file(file));
  } catch (const std::exception&) {
    return "";
  }
}

Seeds spirv_seeds(Samples samples) {
  Seeds seeds;
  for (const std::filesystem::path& file : samples) {
    const std::string module = module_of(file);
    if (!module.empty() && module.size() <= kMaxSeedBytes) seeds.push_back(module);
  }
  return seeds;
}

Reach check_spirv(const std::string& input) {
  const absl::StatusOr<spirv::Module> module = spirv::normalise(input);
  if (!is_accepted(module.status()) || !is_accepted(spirv::validate(*module)))
    return Reach::kRefused;
  const std::vector<uint32_t> words = spirv::read_words(input);
  is_accepted(catch_refusal([&] { opencl_c::read_kernel_infos(words); }));
  if (module->entry_points.empty()) return Reach::kRefused;

  Dice dice(input);
  std::map<spirv::SpecId, std::string> values;
  for (const spirv::SpecConstant& constant : module->spec_constants) {
    if (dice.one_in(3)) values[constant.id] = std::to_string(dice.below(2));
  }
  const auto constants = spirv::parse_specialisation(module->spec_constants, values);
  if (!is_accepted(constants.status())) return Reach::kRefused;
  const auto shader = compiler().preprocess(*module, dice.pick(module->entry_points), *constants);
  if (!is_accepted(shader.status())) return Reach::kRefused;
  const std::string stored = store(*shader);
  require(store(required(restore(stored), "preprocessed IR is restored")) == stored,
          "preprocessed IR is restored without loss");
  return compile_and_load(*shader, dice);
}

std::vector<Preprocessed> preprocess_all(Samples samples) {
  std::vector<Preprocessed> shaders;
  for (const std::string& bytes : spirv_seeds(samples)) {
    const absl::StatusOr<spirv::Module> module = spirv::normalise(bytes);
    if (!module.ok() || module->entry_points.empty() || !spirv::validate(*module).ok()) continue;
    const auto shader = compiler().preprocess(*module, module->entry_points.front(), {});
    if (shader.ok()) shaders.push_back(*shader);
  }
  return shaders;
}

// The shaders, and the cases of the passes' tests.
std::vector<ir::Shader> gather_ir(Samples samples) {
  std::vector<ir::Shader> shaders;
  for (const Preprocessed& shader : preprocess_all(samples)) shaders.push_back(*shader);
  for (const std::filesystem::path& file : samples) {
    if (file.extension() != ".ir") continue;
    const std::vector<std::string> sections = absl::StrSplit(test::read_file(file), "\n;; ");
    for (const std::string& section : sections) {
      if (section.starts_with("case:")) shaders.push_back(ir::parse(sections[0] + "\n;" + section));
    }
  }
  return shaders;
}

template <std::string (*write)(const ir::Shader&)>
Seeds ir_seeds(Samples samples) {
  Seeds seeds;
  for (const ir::Shader& shader : gather_ir(samples)) {
    if (ir::print(shader).size() <= kMaxSeedBytes) seeds.push_back(write(shader));
  }
  return seeds;
}

template <ir::Shader (*read)(std::string_view)>
Reach check_ir(const std::string& input) {
  const absl::StatusOr<ir::Shader> shader = catch_refusal([&] { return read(input); });
  if (!is_accepted(shader.status())) return Reach::kRefused;
  const std::string text = ir::print(*shader);
  const std::string bytes = ir::serialise(*shader);
  require(ir::print(ir::parse(text)) == text, "the text parses without loss");
  require(ir::print(ir::deserialise(bytes)) == text, "the binary form is read without loss");

  // A client may send it to be compiled.
  Dice dice(input);
  const absl::StatusOr<Preprocessed> restored = restore(bytes);
  if (is_accepted(restored.status())) compile_and_load(*restored, dice);
  return Reach::kAccepted;
}

Seeds binary_seeds(Samples samples) {
  Seeds seeds;
  Dice dice(uint64_t{0});
  for (const Preprocessed& shader : preprocess_all(samples)) {
    for (int i = 0; i < 2; ++i) {
      const auto artifact = compiler().compile(shader, choose_settings(stage_of(shader), dice));
      if (artifact.ok() && artifact->binary.size() <= kMaxSeedBytes)
        seeds.push_back(artifact->binary);
    }
  }
  return seeds;
}

Reach check_binary(const std::string& input) {
  const auto loaded = catch_refusal([&] { return runtime::load(input); });
  // Code for the CPU is trusted once it has loaded, so only a simulator may run this.
  if (input.starts_with("\177ELF"))
    return is_accepted(loaded.status()) ? Reach::kAccepted : Reach::kRefused;
  // Binaries are signed, so a simulator takes a broken rule of the hardware for Kiln's own fault.
  if (!loaded.ok()) return Reach::kRefused;

  static runtime::Device device(1);
  std::vector<std::byte> memory(1024, std::byte{1});
  exec::Job job{.push = memory, .items = 4, .input_vertices = 3};
  for (const exec::Binding& binding : (*loaded)->interface().bindings) {
    job.resources.push_back({binding.set, binding.binding, binding.kind, {{.buffer = memory}}});
  }
  catch_refusal([&] { (*loaded)->run(device, job, {.step_limit = 400}); }).IgnoreError();
  return Reach::kAccepted;
}

}  // namespace

const Target kSpirv{"spirv", spirv_seeds, mutate_spirv, check_spirv};
const Target kIrText{"ir-text", ir_seeds<ir::print>, mutate_text, check_ir<ir::parse>};
const Target kIrBinary{"ir-binary", ir_seeds<ir::serialise>, mutate_bytes,
                       check_ir<ir::deserialise>};
const Target kBinary{"binary", binary_seeds, mutate_bytes, check_binary};

}  // namespace kiln::fuzz
