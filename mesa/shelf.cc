#include "mesa/shelf.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <set>

#include "cache/process.h"
#include "mesa/drivers.h"
#include "mesa/probe/library.h"
#include "mesa/probe/survey.h"
#include "mesa/profile.h"
#include "mesa/tree.h"

namespace kiln::mesa {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> entries_of(const fs::path& folder) {
  std::set<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    // A tree is hidden until it is whole.
    if (!entry->path().filename().string().starts_with('.')) paths.insert(*entry);
  }
  return paths;
}

std::vector<DriverBuild> builds_in(const fs::path& tree, const fs::path& programs) {
  std::vector<DriverBuild> builds;
  for (const std::string architecture : {"x86_64", "aarch64"}) {
    const std::vector<fs::path> folders = library_folders(tree, architecture);
    for (const DriverKind& kind : kDrivers) {
      for (const fs::path& folder : folders) {
        const std::optional<LibraryInfo> info = read_library(folder / kind.library);
        if (!info || info->architecture != architecture) continue;
        builds.push_back(
            {kind.driver, architecture, info->build_id, tree, folder / kind.library, programs});
        break;
      }
    }
  }
  return builds;
}

bool has_llvm(const DriverBuild& build, const std::string& build_id) {
  for (const fs::path& folder : library_folders(build.tree, build.architecture)) {
    for (const fs::path& file : entries_of(folder)) {
      if (file.filename().string().starts_with("libLLVM") &&
          read_library(file).value_or(LibraryInfo()).build_id == build_id) {
        return true;
      }
    }
  }
  return false;
}

// "the device has A, B and the farm does not", or nothing.
void note_extra(const v1::Processor& owner, const std::string& owner_name,
                const v1::Processor& other, std::vector<std::string>& differences) {
  std::set<std::string> extra(owner.features().begin(), owner.features().end());
  for (const std::string& feature : other.features()) extra.erase(feature);
  if (!extra.empty())
    differences.push_back(
        absl::StrCat("only the ", owner_name, " has ", absl::StrJoin(extra, ", ")));
}

// LLVM asks the CPU itself, which no shim can answer for.
absl::Status check_processor(const v1::DriverProfile& profile) {
  static const v1::Processor kOwn = own_processor();
  const v1::Processor& wanted = profile.processor();
  std::vector<std::string> differences;
  if (profile.architecture() != kOwnArchitecture) {
    differences.push_back(absl::StrCat("the device is ", profile.architecture(),
                                       " and the farm is ", std::string(kOwnArchitecture)));
  } else {
    if (wanted.family() != kOwn.family()) {
      differences.push_back(absl::StrCat("the device's family is ", wanted.family(),
                                         " and the farm's is ", kOwn.family()));
    }
    note_extra(wanted, "device", kOwn, differences);
    note_extra(kOwn, "farm", wanted, differences);
  }
  if (differences.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("lavapipe's code must be built on a CPU like the device's: ",
                   absl::StrJoin(differences, "; ")));
}

}  // namespace

fs::path installed_programs() { return cache::sibling_program("../lib/kiln").lexically_normal(); }

std::vector<DriverBuild> Shelf::builds() const {
  std::vector<DriverBuild> all;
  for (const fs::path& given : folders_) {
    std::error_code error;
    const fs::path folder = fs::absolute(given, error);
    const bool is_tree = fs::is_directory(folder / "usr", error);
    for (const fs::path& tree : is_tree ? std::set{folder} : entries_of(folder))
      std::ranges::move(builds_in(tree, programs_), std::back_inserter(all));
  }
  return all;
}

absl::StatusOr<DriverBuild> Shelf::find(const v1::DriverProfile& profile) const {
  std::string lacking = absl::StrCat("no Mesa with build id ", profile.build_id());
  for (const DriverBuild& build : builds()) {
    if (build.driver != profile.driver() || build.architecture != profile.architecture() ||
        build.build_id != profile.build_id()) {
      continue;
    }
    if (!profile.llvm_build_id().empty() && !has_llvm(build, profile.llvm_build_id())) {
      lacking = absl::StrCat("Mesa with build id ", profile.build_id(),
                             ", but not with the LLVM of build id ", profile.llvm_build_id());
      continue;
    }
    absl::Status status = runs_on_cpu(build.driver) ? check_processor(profile) : absl::OkStatus();
    if (status.ok()) status = command_in_tree(build, host_program(build), {}).status();
    if (!status.ok()) return status;
    return build;
  }
  return absl::FailedPreconditionError(
      absl::StrCat("the farm has ", lacking, " (", summary(profile),
                   "); its operator can add that with kiln-mesa-tree"));
}

}  // namespace kiln::mesa
