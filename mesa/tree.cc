#include "mesa/tree.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <cstdlib>

#include "cache/file.h"
#include "mesa/drivers.h"

namespace kiln::mesa {
namespace {

namespace fs = std::filesystem;

constexpr std::array kGlibcParts = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0",
                                    "librt.so.1"};

std::optional<fs::path> find_in(const std::vector<fs::path>& folders, const std::string& name) {
  for (const fs::path& folder : folders) {
    if (access((folder / name).c_str(), F_OK) == 0) return folder / name;
  }
  return std::nullopt;
}

std::optional<fs::path> find_emulator(const std::string& architecture) {
  const char* path = std::getenv("PATH");
  std::vector<fs::path> folders;
  for (const absl::string_view folder : absl::StrSplit(path ? path : "/usr/bin", ':')) {
    if (!folder.empty() && folder.front() == '/') folders.emplace_back(std::string(folder));
  }
  const std::optional<fs::path> plain = find_in(folders, "qemu-" + architecture);
  return plain ? plain : find_in(folders, "qemu-" + architecture + "-static");
}

std::optional<fs::path> find_loader(const std::vector<fs::path>& folders,
                                    const std::string& architecture) {
  return find_in(folders,
                 architecture == "x86_64" ? "ld-linux-x86-64.so.2" : "ld-linux-aarch64.so.1");
}

// The 36 of glibc 2.36, from the text that the loader prints for --version.
int glibc_release(const fs::path& loader) {
  constexpr std::string_view kLead = "release version 2.";
  const std::string bytes = cache::read_file(loader).value_or("");
  const size_t at = bytes.find(kLead);
  int release = 0;
  return at != bytes.npos && absl::SimpleAtoi(bytes.substr(at + kLead.size(), 2), &release)
             ? release
             : 0;
}

// The driver needs its tree's glibc or a newer one, and Kiln's programs need this machine's or a
// newer one.
std::optional<fs::path> newer_loader(const DriverBuild& build) {
  const std::string& architecture = build.architecture;
  const auto in_tree = find_loader(library_folders(build.tree, architecture), architecture);
  const auto own =
      find_loader(architecture == kOwnArchitecture
                      ? library_folders("/", architecture)
                      : library_folders("/usr/" + architecture + "-linux-gnu", architecture),
                  architecture);
  if (!in_tree || !own) return in_tree ? in_tree : own;
  return glibc_release(*own) > glibc_release(*in_tree) ? own : in_tree;
}

std::string joined(const std::vector<fs::path>& paths) {
  return absl::StrJoin(paths, ":", [](std::string* out, const fs::path& path) { *out += path; });
}

}  // namespace

std::vector<fs::path> library_folders(const fs::path& tree, const std::string& architecture) {
  const std::string triplet = architecture + "-linux-gnu";
  std::vector<fs::path> folders;
  for (const fs::path& folder : {tree / "usr/lib" / triplet, tree / "lib" / triplet,
                                 tree / "usr/lib64", tree / "usr/lib", tree / "lib"}) {
    std::error_code error;
    if (fs::is_directory(folder, error)) folders.push_back(folder);
  }
  return folders;
}

fs::path host_program(const DriverBuild& build) {
  return build.programs / build.architecture / "mesa-host";
}

absl::StatusOr<internal::Confinement> command_in_tree(const DriverBuild& build,
                                                      const fs::path& program,
                                                      const std::string& name) {
  const std::string& architecture = build.architecture;
  const fs::path shim = build.programs / architecture / "drm-shim.so";
  if (access(program.c_str(), R_OK) != 0 || access(shim.c_str(), R_OK) != 0) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the farm's Kiln has no driver host for ", architecture,
        architecture == "aarch64" ? "; build it with g++-aarch64-linux-gnu installed" : ""));
  }
  const std::optional<fs::path> loader = newer_loader(build);
  if (!loader) return absl::FailedPreconditionError("the farm's tree for this driver has no glibc");

  internal::Confinement command;
  if (architecture != kOwnArchitecture) {
    const std::optional<fs::path> emulator = find_emulator(architecture);
    if (!emulator) {
      return absl::FailedPreconditionError(
          absl::StrCat("the farm needs qemu-", architecture, ", from qemu-user, for this driver"));
    }
    // The default CPU has pointer authentication, which takes most of the time to emulate.
    for (const char* word : {emulator->c_str(), "-cpu", "cortex-a72"}) command.add_arguments(word);
    command.add_readable(*emulator);
  }

  // A list of preloads is cut at spaces too, so the shim goes by its name alone.
  std::vector<fs::path> folders = library_folders(build.tree, architecture);
  std::vector<fs::path> preloaded = {shim.filename()};
  if (std::ranges::count(folders, loader->parent_path()) == 0) {
    // Every part of glibc must be the loader's own.
    for (const char* part : kGlibcParts) preloaded.push_back(loader->parent_path() / part);
  }
  folders.push_back(shim.parent_path());
  for (const fs::path& folder : folders) {
    if (folder.native().find_first_of(":;$") != std::string::npos) {
      return absl::FailedPreconditionError(
          "the farm's tree for this driver, or Kiln itself, has ':', ';' or '$' in its path");
    }
  }
  for (const std::string& word :
       std::initializer_list<std::string>{*loader, "--library-path", joined(folders), "--preload",
                                          joined(preloaded), "--argv0", name, program}) {
    command.add_arguments(word);
  }
  for (const fs::path& folder : folders) command.add_readable(folder);
  for (const fs::path& path : {loader->parent_path(), program}) command.add_readable(path);
  return command;
}

}  // namespace kiln::mesa
