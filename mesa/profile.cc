#include "mesa/profile.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <sched.h>

#include "mesa/drivers.h"
#include "proto/protocol.h"

namespace kiln::mesa {
namespace {

constexpr size_t kMaxProfileBytes = size_t{1} << 20;
constexpr size_t kMaxTextBytes = 256;
constexpr int kMaxDrircFiles = 100;
constexpr int kMaxListLength = 512;

bool is_hex(const std::string& text) {
  return text.size() <= kMaxTextBytes && text.find_first_not_of("0123456789abcdef") == text.npos;
}

bool is_text(const std::string& text) {
  return text.size() <= kMaxTextBytes && std::ranges::all_of(text, absl::ascii_isprint);
}

bool is_words(const std::string& text, std::string_view punctuation) {
  return text.size() <= kMaxTextBytes && std::ranges::all_of(text, [&](char letter) {
           return absl::ascii_isalnum(letter) || punctuation.find(letter) != punctuation.npos;
         });
}

bool is_name(const std::string& text) { return !text.empty() && is_words(text, "_-"); }

bool is_compiler_variable(const v1::DriverProfile::Variable& variable) {
  return std::ranges::count(kCompilerVariables, variable.name()) != 0 &&
         is_words(variable.value(), "_-+,.: ");
}

bool is_kernel_of(const v1::KernelDevice& kernel, v1::DriverProfile::Driver driver) {
  if (driver == v1::DriverProfile::DRIVER_PANVK)
    return kernel.driver() == "panthor" || kernel.driver() == "panfrost";
  return kernel.driver() == "i915";
}

bool is_count(uint32_t cpus) { return cpus >= 1 && cpus <= CPU_SETSIZE; }

}  // namespace

bool is_cache_folder(const std::string& text) {
  const std::vector<std::string> names = absl::StrSplit(text, '/');
  return names.size() == 2 && std::ranges::all_of(names, is_name);
}

absl::Status check_profile(const v1::DriverProfile& profile) {
  if (profile.ByteSizeLong() > kMaxProfileBytes)
    return absl::InvalidArgumentError("the driver profile is larger than 1 MiB");
  if (absl::Status status = protocol::refuse_unknown_fields(profile); !status.ok()) return status;

  const bool on_cpu = runs_on_cpu(profile.driver());
  const v1::DriverIdentity& identity = profile.identity();
  const v1::KernelDevice& kernel = profile.kernel();
  const v1::Processor& processor = profile.processor();
  struct Rule {
    bool holds;
    const char* complaint;
  };
  const std::array rules = {
      Rule{kind_of(profile.driver()) != nullptr, "driver is not one that Kiln builds for"},
      Rule{profile.architecture() == "x86_64" || profile.architecture() == "aarch64",
           "architecture is not x86_64 or aarch64"},
      Rule{!profile.build_id().empty() && is_hex(profile.build_id()),
           "build_id is not in lower-case hex"},
      Rule{is_hex(profile.llvm_build_id()), "llvm_build_id is not in lower-case hex"},
      Rule{is_text(identity.device_name()), "device_name is not a short line of ASCII"},
      Rule{is_text(identity.version()), "version is not a short line of ASCII"},
      Rule{is_hex(identity.pipeline_cache_uuid()), "pipeline_cache_uuid is not in lower-case hex"},
      Rule{is_cache_folder(identity.cache_folder()), "cache_folder is not two plain names"},
      Rule{profile.environment().size() <= std::ssize(kCompilerVariables) &&
               std::ranges::all_of(profile.environment(), is_compiler_variable),
           "environment has a variable or a value that Kiln does not pass on"},
      Rule{profile.drirc().size() <= kMaxDrircFiles, "drirc has more than 100 files"},
      Rule{on_cpu ? !profile.has_kernel() : is_kernel_of(kernel, profile.driver()),
           "kernel is not one that this driver runs on"},
      Rule{kernel.answers().size() <= kMaxListLength &&
               std::ranges::all_of(kernel.answers(), is_text, &v1::KernelDevice::Answer::question),
           "kernel has too many answers, or a question that is not a name"},
      Rule{on_cpu ? is_count(processor.usable_count()) && is_count(processor.configured_count())
                  : !profile.has_processor(),
           "processor must count 1 to 1024 CPUs for lavapipe, and be absent for a GPU"},
      Rule{is_text(processor.family()) && processor.features().size() <= kMaxListLength &&
               std::ranges::all_of(processor.features(), is_name),
           "processor has a family or a feature that is not a name"},
  };
  for (const Rule& rule : rules) {
    if (!rule.holds)
      return absl::InvalidArgumentError(absl::StrCat("the driver profile's ", rule.complaint));
  }
  return absl::OkStatus();
}

cache::Digest profile_digest(const v1::DriverProfile& profile) {
  return cache::Digest::of(profile.SerializeAsString());
}

std::string summary(const v1::DriverProfile& profile) {
  const DriverKind* kind = kind_of(profile.driver());
  return absl::StrCat(std::string(kind ? kind->name : "an unknown driver"), " on ",
                      profile.identity().device_name(), ", ", profile.identity().version(), ", ",
                      profile.architecture());
}

}  // namespace kiln::mesa
