// kiln_conformance: checks files against the interpreter, and prints a line for each entry point.

#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <list>
#include <map>
#include <sstream>

#include "cache/number_flags.h"
#include "client/farm/paths.h"
#include "compiler_core/support/refusal.h"
#include "tests/conformance/check_module.h"
#include "tests/conformance/executors/executors.h"
#include "tests/conformance/isolated.h"

namespace kiln::conformance {
namespace {

constexpr std::chrono::seconds kFileLimit{900};

struct Flags {
  std::vector<std::string> paths;
  std::string against;
  uint32_t jobs = 1;
  CheckOptions check;
  v1::CompileSettings settings;
};

std::string line_for(const Verdict& verdict, const std::string& path) {
  std::ostringstream out;
  out << verdict << '\t' << path;
  std::string line = out.str();
  std::ranges::replace(line, '\n', ' ');
  return line + '\n';
}

std::string check_file(const client::Input& input, Executor& executor, const Flags& flags) {
  const auto check = [&] {
    const auto bytes = input.problem.ok() ? client::load_input(input, "") : input.problem;
    if (!bytes.ok()) refuse_invalid(std::string(bytes.status().message()));
    std::string lines;
    for (const Verdict& verdict : check_module(*bytes, executor, flags.check)) {
      lines += line_for(verdict, input.path);
    }
    return lines;
  };
  const absl::StatusOr<std::string> lines = Isolated(check, kFileLimit).wait();
  if (lines.ok()) return *lines;
  const std::string cause(lines.status().message());
  return line_for({Result::kMismatch, {}, "the check failed: " + cause}, input.path);
}

// Prints the lines as they come, and returns them all.
absl::StatusOr<std::string> check_files(Executor& executor, const Flags& flags) {
  const absl::StatusOr<client::Inputs> found = client::expand_paths(flags.paths);
  if (!found.ok()) return found.status();
  const std::vector<client::Input>& inputs = found->list;
  std::list<Isolated> workers;
  for (size_t first = 0; first < flags.jobs; ++first) {
    const auto check_share = [&] {
      std::string share;
      for (size_t i = first; i < inputs.size(); i += flags.jobs) {
        const std::string lines = check_file(inputs[i], executor, flags);
        std::cout << lines << std::flush;
        share += lines;
      }
      return share;
    };
    workers.emplace_back(check_share, std::chrono::seconds{0});
  }
  std::string all;
  for (Isolated& worker : workers) {
    const absl::StatusOr<std::string> share = worker.wait();
    if (!share.ok()) return share.status();
    all += *share;
  }
  return all;
}

// Returns the number of mismatches.
size_t print_totals(const std::string& lines) {
  using Counts = std::map<std::string, size_t>;
  std::map<std::string, Counts> by_stage;
  Counts total;
  for (const absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> result_and_stage = absl::StrSplit(line, '\t');
    ++by_stage[result_and_stage.second][result_and_stage.first];
    ++total[result_and_stage.first];
  }
  const auto count = [](Counts& counts, Result result) {
    return counts[std::string(name_of(result))];
  };
  const auto print = [&](const std::string& stage, Counts& counts) {
    std::cout << absl::StrFormat("%-16s %5d agree %5d mismatch %5d not comparable\n", stage,
                                 count(counts, Result::kAgree), count(counts, Result::kMismatch),
                                 count(counts, Result::kNotComparable));
  };
  for (auto& [stage, counts] : by_stage) print(stage.empty() ? "unread" : stage, counts);
  print("total", total);
  return count(total, Result::kMismatch);
}

int run(const Flags& flags) {
  const auto executor = make_executor(flags.against, flags.settings);
  const auto lines = executor.ok() ? check_files(**executor, flags) : executor.status();
  if (!lines.ok()) {
    std::cerr << "kiln_conformance: " << lines.status().message() << '\n';
    return 2;
  }
  return print_totals(*lines) == 0 ? 0 : 1;
}

}  // namespace
}  // namespace kiln::conformance

int main(int argc, char** argv) {
  kiln::conformance::Flags flags;
  kiln::v1::CompileOptions& options = *flags.settings.mutable_options();
  CLI::App app("Checks lavapipe, or one of Kiln's targets, against the interpreter");
  app.add_option("paths", flags.paths, "Modules, folders, or @FILE with one a line")->required();
  app.add_option("--against", flags.against, "lavapipe, passes, or a target's name")->required();
  app.add_option("--jobs", flags.jobs, "Files to check at once")->check(CLI::Range(1, 256));
  app.add_option("--seed", flags.check.seed, "Chooses the inputs");
  app.add_option("--runs", flags.check.good_runs, "Runs wanted for each entry point")
      ->check(CLI::PositiveNumber);
  app.add_flag_callback(
      "--skip-optimisation", [&] { options.set_skip_optimisation(true); },
      "Compile with only the passes that are needed");
  app.add_flag_callback(
      "--avoid-aos", [&] { options.set_avoid_aos(true); }, "Keep fragment shaders on the SoA path");
  app.add_option_function<uint32_t>(
      "--max-registers", [&](uint32_t count) { options.set_max_registers(count); },
      "Give a GPU's code so few, to force spills");
  app.add_option_function<uint32_t>(
      "--simd-width", [&](uint32_t lanes) { options.set_simd_width(lanes); },
      "Give Intel's code so many lanes, where its stage has a choice");
  kiln::v1::PipelineState& state = *flags.settings.mutable_state();
  app.add_flag_callback(
      "--robust-access", [&] { state.set_robust_access(true); },
      "Compile kernels and GPU code with it too");
  app.add_option_function<std::array<uint32_t, 3>>(
         "--workgroup-size",
         [&](const auto& size) { state.mutable_workgroup_size()->Add(size.begin(), size.end()); },
         "Compile kernels for workgroups of X,Y,Z")
      ->transform(kiln::cache::whole_number())
      ->delimiter(',');
  kiln::cache::read_numbers_strictly(app);
  CLI11_PARSE(app, argc, argv);
  return kiln::conformance::run(flags);
}
