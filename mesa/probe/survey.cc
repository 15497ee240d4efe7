#include "mesa/probe/survey.h"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "mesa/probe/devices.h"
#include "mesa/probe/kernel.h"

namespace kiln::mesa {
namespace {

namespace fs = std::filesystem;

// The starts of the names of x86's features that LLVM uses. The rest are for kernels, and differ
// between a virtual machine and its host.
constexpr std::array kCodeFeatures = {
    "abm", "adx",    "amx",   "apx", "avx",   "bmi", "cx16", "f16c",       "fma", "gfni",
    "pni", "popcnt", "movbe", "sse", "ssse3", "tbm", "vaes", "vpclmulqdq", "xop", "lahf_lm"};

std::map<std::string, std::string> first_cpu() {
  std::map<std::string, std::string> facts;
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const size_t colon = line.find(": ");
    if (colon == std::string::npos) continue;
    facts[line.substr(0, line.find_last_not_of(" \t", colon - 1) + 1)] = line.substr(colon + 2);
  }
  return facts;
}

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::vector<fs::path> drirc_files() {
  const char* chosen = std::getenv("DRIRC_CONFIGDIR");
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::path& file :
       fs::directory_iterator(chosen ? chosen : "/usr/share/drirc.d", error)) {
    if (file.extension() == ".conf") files.push_back(file);
  }
  std::ranges::sort(files);
  if (!chosen) files.emplace_back("/etc/drirc");
  if (const char* home = std::getenv("HOME")) files.push_back(fs::path(home) / ".drirc");
  return files;
}

void add_settings(v1::DriverProfile& profile) {
  for (const char* name : kCompilerVariables) {
    const char* value = std::getenv(name);
    if (!value) continue;
    auto& variable = *profile.add_environment();
    variable.set_name(name);
    variable.set_value(value);
  }
  for (const fs::path& path : drirc_files()) {
    std::ostringstream content;
    if (content << std::ifstream(path).rdbuf()) profile.add_drirc(content.str());
  }
}

// Returns why there can be no profile, or else nothing.
std::string fill(v1::DriverProfile& profile, const FoundDevice& device) {
  if (!device.kind) return "Kiln does not build for its driver";
  if (device.identity.cache_folder().empty()) return "its driver keeps no cache on disk";
  profile.set_driver(device.kind->driver);
  profile.set_architecture(std::string(kOwnArchitecture));
  profile.set_build_id(device.build_id);
  profile.set_llvm_build_id(device.llvm_build_id);
  *profile.mutable_identity() = device.identity;
  add_settings(profile);
  if (runs_on_cpu(device.kind->driver)) {
    *profile.mutable_processor() = own_processor();
    return {};
  }
  if (device.render_node) *profile.mutable_kernel() = ask_kernel(*device.render_node);
  if (profile.kernel().driver().empty()) return "its render node cannot be opened";
  if (profile.kernel().answers().empty())
    return "Kiln cannot stand in for the kernel driver " + profile.kernel().driver();
  return {};
}

}  // namespace

v1::Processor own_processor() {
  std::map<std::string, std::string> facts = first_cpu();
  v1::Processor processor;
  std::set<std::string> features;
  if (kOwnArchitecture == "x86_64") {
    processor.set_family(facts["vendor_id"] + " " + facts["cpu family"]);
    for (const std::string& flag : words_of(facts["flags"])) {
      const auto starts_it = [&](const char* start) { return flag.starts_with(start); };
      if (std::ranges::any_of(kCodeFeatures, starts_it)) features.insert(flag);
    }
  } else {
    processor.set_family("Arm " + facts["CPU implementer"] + " " + facts["CPU part"]);
    for (const std::string& flag : words_of(facts["Features"])) features.insert(flag);
  }
  for (const std::string& feature : features) processor.add_features(feature);

  cpu_set_t usable;
  processor.set_usable_count(sched_getaffinity(getpid(), sizeof usable, &usable) == 0
                                 ? CPU_COUNT(&usable)
                                 : sysconf(_SC_NPROCESSORS_ONLN));
  processor.set_configured_count(sysconf(_SC_NPROCESSORS_CONF));
  return processor;
}

internal::DriverSurvey survey_drivers(const fs::path& scratch) {
  // Layers could hide a device, or record this as if it were a game.
  unsetenv("VK_INSTANCE_LAYERS");
  setenv("VK_LOADER_LAYERS_DISABLE", "~all~", 1);
  setenv("NODEVICE_SELECT", "1", 1);

  internal::DriverSurvey survey;
  void* loader = dlopen("libvulkan.so.1", RTLD_NOW);
  if (!loader) return survey;
  const auto entry =
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(loader, "vkGetInstanceProcAddr"));
  for (const FoundDevice& device : find_devices(entry, scratch)) {
    v1::DriverProfile profile;
    if (const std::string reason = fill(profile, device); !reason.empty()) {
      survey.add_passed_over(device.identity.device_name() + ": " + reason);
    } else {
      *survey.add_profiles() = std::move(profile);
    }
  }
  return survey;
}

}  // namespace kiln::mesa
