// Long runs of random programs.

#include <CLI/CLI.hpp>
#include <iostream>

#include "cache/number_flags.h"
#include "compiler_core/ir/text.h"
#include "tests/conformance/random/check.h"

int main(int argc, char** argv) {
  using namespace kiln::conformance::random;
  std::string name = "llvmpipe";
  uint64_t first = 0;
  uint64_t count = 1000;
  bool prints = false;
  bool binary_only = false;
  bool is_short = false;
  CLI::App app("Checks a target's passes and code against the interpreter, on random programs.");
  app.option_defaults()->always_capture_default();
  app.add_option("--target", name, "A preset");
  app.add_option("--first", first, "The first seed");
  app.add_option("--count", count, "How many seeds");
  app.add_flag("--print", prints, "Print each program before it is checked");
  app.add_flag("--binary-only", binary_only, "Check each pass only to place a failure");
  app.add_flag("--short", is_short, "Make programs of a few statements, which compile sooner");
  kiln::cache::read_numbers_strictly(app);
  CLI11_PARSE(app, argc, argv);

  const absl::StatusOr<Target> target = find_target(name);
  if (!target.ok()) {
    std::cerr << target.status().message() << '\n';
    return 2;
  }
  uint64_t failures = 0;
  for (uint64_t seed = first; seed - first < count; ++seed) {
    const Program program =
        generate(seed, target->features, is_short ? Length::kShort : Length::kAny);
    if (prints) std::cout << kiln::ir::print(program.shader);
    const kiln::v1::CompileSettings settings = target->settings_for(seed);
    absl::Status status =
        check(program, *target, settings, binary_only ? Depth::kBinary : Depth::kEachPass);
    if (status.ok()) continue;
    if (binary_only) {
      if (absl::Status placed = check(program, *target, settings); !placed.ok()) status = placed;
    }
    ++failures;
    std::cout << "seed " << seed << " (" << settings.ShortDebugString() << "): " << status.message()
              << '\n';
    // A crash leaves no IR of its own.
    if (absl::IsAborted(status)) std::cout << kiln::ir::print(program.shader);
  }
  std::cout << failures << " of " << count << " programs failed\n";
  return failures == 0 ? 0 : 1;
}
