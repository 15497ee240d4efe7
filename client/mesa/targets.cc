#include "client/mesa/targets.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "cache/file.h"
#include "client/cli/flags.h"
#include "client/cli/print.h"

namespace kiln::cli {

absl::StatusOr<std::vector<v1::DriverProfile>> read_profiles(
    const std::vector<std::string>& paths) {
  std::vector<v1::DriverProfile> profiles;
  for (const std::string& path : paths) {
    const absl::StatusOr<FoundTarget> named = find_target(path);
    if (!named.ok()) return named.status();
    if (!named->profile) {
      return cache::about(path, absl::InvalidArgumentError(
                                    "not a driver profile; `kiln device describe` makes one"));
    }
    profiles.push_back(*named->profile);
  }
  return profiles;
}

absl::StatusOr<mesa::Description> describe_machine() {
  absl::StatusOr<mesa::Description> description = mesa::describe_drivers();
  if (!description.ok() || !description->profiles.empty()) return description;
  return absl::NotFoundError(absl::StrCat(
      "this machine has no Mesa driver for Vulkan that Kiln can build for",
      description->passed_over.empty() ? "" : ": ", absl::StrJoin(description->passed_over, "; ")));
}

void print_progress(const v1::Preparation& preparation) {
  print_log(absl::StrCat("the farm is building ", preparation.release(), " for this driver: ",
                         preparation.done(), " of ", preparation.total(), " pipelines\n"));
}

void print_skipped(const std::vector<absl::Status>& skipped) {
  constexpr size_t kListed = 100;
  for (size_t i = 0; i < std::min(kListed, skipped.size()); ++i)
    print_log(absl::StrCat(skipped[i].message(), "\n"));
  if (!skipped.empty())
    print_log(absl::StrCat(skipped.size(), " pipelines cannot be replayed, and are skipped\n"));
}

}  // namespace kiln::cli
