// Times the compiler core alone, in this process: no daemon, store or start-up.
//
// Prints a line for each entry point: path, entry, the CPU milliseconds of reading and validating,
// preprocessing and compiling, then the instruction count or the refusal.

#include <absl/strings/str_format.h>

#include <ctime>
#include <iostream>

#include "compiler_core/compiler.h"
#include "compiler_core/targets/presets.h"
#include "tests/support/files.h"

namespace kiln {
namespace {

// CPU milliseconds since the last call.
double lap() {
  static std::clock_t last = 0;
  const std::clock_t now = std::clock();
  return 1000.0 * static_cast<double>(now - std::exchange(last, now)) / CLOCKS_PER_SEC;
}

void time_file(Compiler& compiler, const std::string& path, const v1::CompileSettings& settings) {
  const std::string bytes = test::read_file(path);
  lap();
  const auto module = spirv::normalise(bytes);
  const absl::Status validity = module.ok() ? spirv::validate(*module) : module.status();
  double reading = lap();
  if (!validity.ok()) {
    absl::PrintF("%s\t\t%.3f\t0\t0\t%s\n", path, reading, validity.ToString());
    return;
  }
  for (const spirv::EntryPoint& entry : module->entry_points) {
    const auto shader = compiler.preprocess(*module, entry, {});
    const double preprocessing = lap();
    const auto artifact = shader.ok() ? compiler.compile(*shader, settings) : shader.status();
    absl::PrintF("%s\t%s\t%.3f\t%.3f\t%.3f\t%s\n", path, entry.name, std::exchange(reading, 0),
                 preprocessing, lap(),
                 artifact.ok() ? std::to_string(artifact->stats.instructions())
                               : artifact.status().ToString());
  }
}

}  // namespace
}  // namespace kiln

int main(int argc, char** argv) {
  const auto target = kiln::find_preset(argc == 2 ? argv[1] : "");
  if (!target.ok()) {
    std::cerr << "usage: time_core TARGET < LIST\n" << target.status().message() << '\n';
    return 2;
  }
  kiln::v1::CompileSettings settings;
  *settings.mutable_target() = *target;
  settings = *kiln::resolve_settings(settings);
  kiln::Compiler compiler;
  for (std::string path; std::getline(std::cin, path);) kiln::time_file(compiler, path, settings);
}
