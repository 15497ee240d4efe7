// A farm with Mesa's drivers, and devices that run games on them.

#pragma once

#include "tests/fleet/farm.h"
#include "tests/support/daemon_output.h"
#include "tests/support/installed.h"
#include "tests/support/mesa_cache.h"

namespace kiln::test {

inline Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Those anywhere under the folder whose names end so.
inline std::vector<std::filesystem::path> files_ending(const std::filesystem::path& folder,
                                                       std::string_view end) {
  std::vector<std::filesystem::path> paths;
  std::error_code error;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder, error)) {
    if (file.is_regular_file() && file.path().native().ends_with(end)) paths.push_back(file);
  }
  return paths;
}

class Device {
 public:
  explicit Device(const Daemon& daemon) : daemon_(daemon) {
    EXPECT_THAT(kiln({"trust", files_.write("keys", daemon.kiln({"keys"}).out)}), succeeds());
  }

  std::filesystem::path folder() const { return files_ / "device"; }
  // Also for a game that has no synced cache.
  std::filesystem::path cache_dir() const { return folder() / "mesa"; }
  Environment environment() const {
    return {{"KILN_DEVICE_DIR", folder()},
            {"MESA_SHADER_CACHE_DIR", cache_dir()},
            {"MESA_SHADER_CACHE_DISABLE", "false"}};
  }

  ProgramResult kiln(const Arguments& arguments, Environment more = {}) const {
    more.merge(environment());
    return run_program(daemon_.kiln_command(arguments), more);
  }
  ProgramResult sync(const Arguments& flags = {}) const {
    return kiln(Arguments{"sync", "--target", "mesa", "--json"} + flags);
  }

 private:
  const Daemon& daemon_;
  TempDir files_;
};

// An X server with no screen, on a display that was free.
class VirtualScreen {
 public:
  static bool is_possible() { return has_program("Xvfb") && has_program("vkcube"); }
  static std::string vkcube() { return installed_program("vkcube"); }

  VirtualScreen() : server_({"Xvfb", "-displayfd", "1", "-nolisten", "tcp"}) {
    EXPECT_TRUE(eventually([&] { return server_.out().ends_with('\n'); })) << server_.err();
  }
  ~VirtualScreen() { server_.stop(SIGTERM); }

  std::string display() const { return ":" + std::to_string(std::stoi(server_.out())); }

 private:
  Process server_;
};

}  // namespace kiln::test
