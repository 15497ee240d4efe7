// Confines itself as kilnd says, and then becomes a driver's host. It is a program apart because a
// guest under qemu-user cannot confine itself, and so that the driver never runs unconfined.

#include <fcntl.h>
#include <kiln/internal/replay.pb.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "cache/process.h"
#include "server/worker/channel.h"
#include "server/worker/sandbox.h"

namespace kiln::mesa {
namespace {

constexpr uint64_t kReadFile = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE;
constexpr uint64_t kRead = kReadFile | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr uint64_t kWrite = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR |
                            LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG |
                            LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
                            LANDLOCK_ACCESS_FS_REMOVE_DIR;
// All that Landlock's first version governs.
constexpr uint64_t kEveryRight = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1;

// What a loader, an emulator and Mesa read of any machine.
constexpr std::array kAlwaysReadable = {
    "/usr/lib",      "/usr/lib64",    "/lib",         "/lib64",     "/etc/ld.so.cache",
    "/proc/cpuinfo", "/proc/meminfo", "/proc/sys/vm", "/proc/self", "/sys/devices/system/cpu"};

constexpr std::array kCalls = {
    // Files, of which Landlock decides.
    SCMP_SYS(openat), SCMP_SYS(close), SCMP_SYS(read), SCMP_SYS(pread64), SCMP_SYS(lseek),
    SCMP_SYS(fstat), SCMP_SYS(newfstatat), SCMP_SYS(statx), SCMP_SYS(getdents64), SCMP_SYS(getcwd),
    SCMP_SYS(readlink), SCMP_SYS(readlinkat), SCMP_SYS(access), SCMP_SYS(faccessat),
    SCMP_SYS(faccessat2), SCMP_SYS(renameat2), SCMP_SYS(mkdir), SCMP_SYS(mkdirat), SCMP_SYS(rename),
    SCMP_SYS(renameat), SCMP_SYS(unlink), SCMP_SYS(unlinkat), SCMP_SYS(rmdir), SCMP_SYS(flock),
    SCMP_SYS(ftruncate), SCMP_SYS(fallocate), SCMP_SYS(dup2), SCMP_SYS(dup3),
    // The GPU's memory.
    SCMP_SYS(memfd_create),
    // Starting this program and its threads. What it starts is as confined as it is.
    SCMP_SYS(execve), SCMP_SYS(arch_prctl), SCMP_SYS(set_tid_address), SCMP_SYS(set_robust_list),
    SCMP_SYS(rseq), SCMP_SYS(membarrier), SCMP_SYS(poll), SCMP_SYS(ppoll), SCMP_SYS(rt_sigsuspend),
    // Questions.
    SCMP_SYS(uname), SCMP_SYS(sysinfo), SCMP_SYS(sched_getaffinity), SCMP_SYS(clock_getres),
    SCMP_SYS(getuid), SCMP_SYS(geteuid), SCMP_SYS(getgid), SCMP_SYS(getegid)};

void check(bool worked, const char* what) {
  if (!worked) throw std::system_error(errno, std::system_category(), what);
}

void allow_path(int rules, const char* path, uint64_t rights) {
  // It stays open, or /proc would forget the file that the rule is about.
  const int file = open(path, O_PATH);
  struct stat status{};
  if (file < 0 || fstat(file, &status) != 0) return;
  const landlock_path_beneath_attr rule{S_ISDIR(status.st_mode) ? rights : rights & kReadFile,
                                        file};
  check(syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0, path);
}

void confine_files(const internal::Confinement& orders) {
  const landlock_ruleset_attr governed{.handled_access_fs = kEveryRight};
  const int rules =
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &governed, sizeof governed, 0));
  check(rules >= 0, "the farm's kernel has no Landlock (see kilnd's --mesa-without-landlock)");
  for (const char* path : kAlwaysReadable) allow_path(rules, path, kRead);
  for (const std::string& path : orders.readable()) allow_path(rules, path.c_str(), kRead);
  allow_path(rules, orders.writable().c_str(), kWrite);
  check(syscall(SYS_landlock_restrict_self, rules, 0) == 0, "Landlock");
}

void confine_calls() {
  constexpr uint64_t kAllBits = UINT32_MAX;
  std::vector<server::Allowance> allowed = {
      {SCMP_SYS(clone), 0, CLONE_THREAD, CLONE_THREAD},
      // Of this process alone. An emulator passes on its guest's fatal signal with kill.
      {SCMP_SYS(kill), 0, kAllBits, static_cast<uint64_t>(getpid())},
      {SCMP_SYS(prlimit64), 0, kAllBits, 0},
      {SCMP_SYS(prctl), 0, kAllBits, PR_SET_NAME}};
  // Others could have signals sent to another process.
  for (const uint64_t command : {F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETLK})
    allowed.push_back({SCMP_SYS(fcntl), 1, kAllBits, command});
  for (const int call : kCalls) allowed.push_back({call});
  server::enter_sandbox(allowed);
}

void become_host() {
  internal::Confinement orders;
  check(server::receive_message(STDIN_FILENO, orders, server::kForever) &&
            !orders.arguments().empty(),
        "this program is kilnd's to start");
  std::vector<std::string> arguments(orders.arguments().begin(), orders.arguments().end());
  std::vector<std::string> environment(orders.environment().begin(), orders.environment().end());

  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  check(chdir(orders.writable().c_str()) == 0, "chdir");
  check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "prctl");
  if (!orders.leaves_files_unconfined()) confine_files(orders);
  confine_calls();
  execve(arguments[0].c_str(), cache::pointers_to(arguments).data(),
         cache::pointers_to(environment).data());
  check(false, arguments[0].c_str());
}

}  // namespace
}  // namespace kiln::mesa

int main() {
  try {
    kiln::mesa::become_host();
  } catch (const std::system_error& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  // Exit handlers, such as LeakSanitizer's, need calls that the sandbox denies.
  std::_Exit(EXIT_FAILURE);
}
