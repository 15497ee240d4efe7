#include "mesa/host/watch.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "mesa/shim/interpose.h"

namespace kiln::mesa {
namespace {

namespace fs = std::filesystem;

struct Watch {
  std::mutex mutex;
  std::string folder;
  Lookups lookups;
  std::vector<std::string> being_written;
};

Watch& watch() {
  static Watch the_watch;
  return the_watch;
}

void note_opening(std::string_view path, int flags, bool is_open) {
  constexpr std::string_view kDraftEnding = ".tmp";
  const std::lock_guard lock(watch().mutex);
  if (watch().folder.empty() || !path.starts_with(watch().folder)) return;
  if (path.ends_with(kDraftEnding)) {
    watch().being_written.emplace_back(path.substr(0, path.size() - kDraftEnding.size()));
  } else if ((flags & O_ACCMODE) == O_RDONLY) {
    watch().lookups.files.emplace(path);
    watch().lookups.has_miss |= !is_open;
  }
}

// Mesa 22.3 has no DRIRC_CONFIGDIR, and would read the farm's settings in place of the device's.
std::string in_devices_drirc(std::string_view path) {
  constexpr std::string_view kStandardFolder = "/usr/share/drirc.d";
  if (path == "/etc/drirc") return {};
  const char* folder = path.starts_with(kStandardFolder) ? std::getenv("DRIRC_CONFIGDIR") : nullptr;
  return folder ? folder + std::string(path.substr(kStandardFolder.size())) : std::string(path);
}

// How often the other threads have gone to sleep, or nothing if one is awake.
std::optional<uint64_t> count_sleeps() {
  uint64_t sleeps = 0;
  for (const fs::path& thread : fs::directory_iterator("/proc/self/task")) {
    if (thread.filename() == std::to_string(gettid())) continue;
    std::ifstream status(thread / "status");
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("State:") && !line.starts_with("State:\tS")) return std::nullopt;
      if (line.starts_with("voluntary_ctxt_switches:"))
        sleeps += std::stoull(line.substr(line.find(':') + 1));
    }
  }
  return sleeps;
}

}  // namespace

void watch_cache(const fs::path& folder) {
  setenv("MESA_SHADER_CACHE_DIR", folder.c_str(), 1);
  setenv("MESA_DISK_CACHE_SINGLE_FILE", "false", 1);
  setenv("MESA_DISK_CACHE_DATABASE", "false", 1);
  setenv("MESA_DISK_CACHE_MULTI_FILE", "true", 1);
  // Mesa could evict an entry before it is collected, so kilnd limits the size instead.
  setenv("MESA_SHADER_CACHE_MAX_SIZE", "1000G", 1);
  const std::lock_guard lock(watch().mutex);
  watch().folder = folder;
}

Lookups take_lookups() {
  const std::lock_guard lock(watch().mutex);
  return std::exchange(watch().lookups, {});
}

bool take_lost_write() {
  const std::lock_guard lock(watch().mutex);
  return std::ranges::any_of(std::exchange(watch().being_written, {}), [](const std::string& path) {
    return access(path.c_str(), F_OK) != 0;
  });
}

// Mesa exports no way to wait for its queue, short of destroying the instance. But queueing a job
// wakes a writer, which sleeps again only when there is none left or another holds the lock. So the
// queue is empty if all the threads are asleep at once, as two equal counts prove.
void wait_for_writers() {
  constexpr std::chrono::microseconds kPause(200);
  for (;;) {
    const std::optional<uint64_t> sleeps = count_sleeps();
    if (sleeps && sleeps == count_sleeps()) return;
    std::this_thread::sleep_for(kPause);
  }
}

KILN_INTERPOSED int open64(const char* path, int flags, ...) {
  mode_t mode = 0;
  KILN_ARGUMENT_AFTER(flags, mode);
  const int file = KILN_NEXT(open64)(in_devices_drirc(path).c_str(), flags, mode);
  const int error = errno;
  note_opening(path, flags, file >= 0);
  errno = error;
  return file;
}

KILN_INTERPOSED int scandir64(const char* path, dirent64*** entries, int (*keep)(const dirent64*),
                              int (*compare)(const dirent64**, const dirent64**)) {
  return KILN_NEXT(scandir64)(in_devices_drirc(path).c_str(), entries, keep, compare);
}

}  // namespace kiln::mesa
