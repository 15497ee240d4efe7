#include "tests/conformance/isolated.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "compiler_core/support/status.h"

namespace kiln::conformance {
namespace {

// The answer is a status code, and then the result or the status's message.
[[noreturn]] void answer(absl::FunctionRef<std::string()> work, int pipe) noexcept {
  const absl::StatusOr<std::string> result = catch_refusal(work);
  const std::string bytes = static_cast<char>(result.status().code()) +
                            (result.ok() ? *result : std::string(result.status().message()));
  std::fwrite(bytes.data(), 1, bytes.size(), fdopen(pipe, "w"));
  _exit(std::fflush(nullptr) == 0 ? 0 : 1);
}

}  // namespace

Isolated::Isolated(absl::FunctionRef<std::string()> work, std::chrono::seconds limit) {
  std::array<int, 2> ends;
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::system_category(), "pipe");
  answer_ = cache::Descriptor(ends[0]);
  const cache::Descriptor child_end(ends[1]);
  std::fflush(nullptr);
  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::system_category(), "fork");
  if (pid_ == 0) {
    alarm(limit.count());
    answer(work, child_end.number());
  }
}

absl::StatusOr<std::string> Isolated::wait() {
  absl::StatusOr<std::string> bytes = answer_.read();
  int ending = 0;
  waitpid(pid_, &ending, 0);
  if (WIFSIGNALED(ending)) {
    return absl::AbortedError(WTERMSIG(ending) == SIGALRM
                                  ? "ran out of time"
                                  : absl::StrCat("crashed: ", strsignal(WTERMSIG(ending))));
  }
  if (!bytes.ok()) return bytes;
  if (ending != 0 || bytes->empty()) {
    return absl::AbortedError(absl::StrCat("exited with ", WEXITSTATUS(ending)));
  }
  const auto code = static_cast<absl::StatusCode>(bytes->front());
  bytes->erase(0, 1);
  if (code != absl::StatusCode::kOk) return absl::Status(code, *bytes);
  return bytes;
}

}  // namespace kiln::conformance
