// kiln-replay: creates the pipelines of captures on this machine's Vulkan driver.

#include <absl/strings/str_format.h>
#include <dlfcn.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cache/number_flags.h"
#include "vulkan/registry/codec.h"
#include "vulkan/replay/replayer.h"
#include "vulkan/split.h"

namespace kiln::vulkan {
namespace {

struct Options {
  std::vector<std::filesystem::path> captures;
  ReplayOptions replay;
  uint32_t device = 0;
  bool is_json = false;
};

// By Verdict.
constexpr std::array kVerdictNames = {"created",       "compile-required", "unsupported",
                                      "unknown-state", "invalid",          "failed"};

double milliseconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

class Report {
 public:
  explicit Report(const Options& options) : is_json_(options.is_json) {}

  void add(const CapturedPipeline& pipeline, const Outcome& outcome) {
    ++counts_[outcome.verdict];
    creation_ += outcome.creation;
    first_use_ += outcome.first_use;
    const char* verdict = kVerdictNames[static_cast<size_t>(outcome.verdict)];
    if (is_json_) {
      std::cout << to_text({{"file", pipeline.file.string()},
                            {"name", pipeline.name},
                            {"verdict", verdict},
                            {"message", outcome.message},
                            {"creation_ms", milliseconds(outcome.creation)},
                            {"first_use_ms", milliseconds(outcome.first_use)}})
                << '\n';
    } else if (outcome.verdict != Verdict::kCreated) {
      std::cout << absl::StrFormat("%s %s: %s: %s\n", pipeline.file.string(), pipeline.name,
                                   verdict, outcome.message);
    }
    // So that it is clear how far a driver got before it crashed.
    std::cout.flush();
  }

  // Returns the exit status.
  int finish() const {
    for (const auto& [verdict, count] : counts_) {
      if (!is_json_)
        std::cout << count << ' ' << kVerdictNames[static_cast<size_t>(verdict)] << ", ";
    }
    if (!is_json_) {
      std::cout << absl::StrFormat("%.1f ms creating, %.1f ms in first use\n",
                                   milliseconds(creation_), milliseconds(first_use_));
    }
    const bool has_failed = counts_.contains(Verdict::kCompileRequired) ||
                            counts_.contains(Verdict::kInvalid) ||
                            counts_.contains(Verdict::kFailed);
    return has_failed || !std::cout.flush() ? 1 : 0;
  }

 private:
  bool is_json_;
  std::map<Verdict, uint64_t> counts_;
  std::chrono::nanoseconds creation_{};
  std::chrono::nanoseconds first_use_{};
};

int fail(std::string_view message) {
  std::cerr << "kiln-replay: " << message << '\n';
  return 1;
}

int run(const Options& options) {
  absl::StatusOr<Splitter> splitter = Splitter::open(options.captures);
  if (!splitter.ok()) return fail(std::string(splitter.status().message()));
  void* loader = dlopen("libvulkan.so.1", RTLD_NOW);
  if (loader == nullptr) return fail(std::string("cannot load Vulkan: ") + dlerror());
  Replayer replayer(
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(loader, "vkGetInstanceProcAddr")),
      options.device);
  const ModuleSource modules = [&](const std::string& hex) -> std::optional<std::string> {
    absl::StatusOr<std::string> code =
        splitter->module(cache::Digest::from_hex(hex, "digest").value());
    return code.ok() ? std::optional(*std::move(code)) : std::nullopt;
  };

  Report report(options);
  bool is_first = true;
  splitter->for_each([&](const CapturedPipeline& captured) {
    const absl::Status& status = captured.pipeline.status();
    if (!status.ok()) {
      return report.add(captured,
                        {absl::IsUnimplemented(status) ? Verdict::kUnknownState : Verdict::kInvalid,
                         std::string(status.message())});
    }
    const std::string& description = captured.pipeline->description;
    // Mesa reads this once, to choose its workarounds.
    if (const std::string name = std::exchange(is_first, false) ? executable_of(description) : "";
        !name.empty())
      setenv("MESA_DRICONF_EXECUTABLE_OVERRIDE", name.c_str(), 0);
    report.add(captured, replayer.replay(description, modules, options.replay));
  });
  return report.finish();
}

}  // namespace
}  // namespace kiln::vulkan

int main(int argc, char** argv) {
  kiln::vulkan::Options options;
  CLI::App app("Creates the pipelines of Fossilize captures on this machine's Vulkan driver.");
  app.set_version_flag("--version", "kiln-replay " KILN_VERSION);
  app.add_option("captures", options.captures, "The .foz files of one program")->required();
  app.add_flag("--no-compile", options.replay.only_if_cached,
               "Fail each pipeline that is not in the driver's cache");
  app.add_flag("!--no-first-use", options.replay.first_use,
               "Do not draw or dispatch on a CPU driver");
  app.add_option("--device", options.device, "The number of the physical device");
  app.add_flag("--json", options.is_json, "Print a line of JSON for each pipeline");
  kiln::cache::read_numbers_strictly(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return kiln::vulkan::run(options);
}
