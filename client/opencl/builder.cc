#include "client/opencl/builder.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>

#include "cache/file.h"
#include "cache/process.h"
#include "client/opencl/build_cache.h"
#include "client/opencl/published.h"
#include "client/opencl/seal.h"

namespace kiln::opencl {
namespace {

namespace fs = std::filesystem;
using cache::Descriptor;
using Clock = std::chrono::steady_clock;

// The daemon limits each compile. This is for a daemon that has stopped answering.
constexpr std::chrono::minutes kTimeLimit(10);

fs::path kiln_program() {
  Dl_info driver{};
  dladdr(&kTimeLimit, &driver);
  std::error_code ignored;
  return fs::canonical(driver.dli_fname, ignored).parent_path().parent_path() / "bin/kiln";
}

Descriptor checked(int number) {
  if (number < 0) throw std::system_error(errno, std::system_category());
  return Descriptor(number);
}

// Unlike a pipe, this cannot fill up, nor raise SIGPIPE in the host.
Descriptor file_holding(std::string_view content) {
  Descriptor file = checked(memfd_create("kiln-build", MFD_CLOEXEC));
  if (!file.write_at(0, content).ok())
    throw std::runtime_error("the request does not fit in memory");
  return file;
}

std::pair<Descriptor, Descriptor> make_pipe() {
  std::array ends = {-1, -1};
  pipe2(ends.data(), O_CLOEXEC);
  return {checked(ends[0]), checked(ends[1])};
}

// `kiln` writes nothing until it has the whole reply.
bool becomes_readable(const Descriptor& output) {
  const Clock::time_point deadline = Clock::now() + kTimeLimit;
  const auto time_left = [&] {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    return std::max<int>(left.count(), 0);
  };
  pollfd watched{.fd = output.number(), .events = POLLIN};
  return TEMP_FAILURE_RETRY(poll(&watched, 1, time_left())) == 1;
}

BuildReply run_kiln(const fs::path& program, const BuildRequest& request) {
  // In this order, so that none overwrites another if the host has closed its standard streams.
  const Descriptor input = file_holding(archive(request));
  auto [output, childs_output] = make_pipe();
  const Descriptor errors = file_holding({});
  const absl::StatusOr<pid_t> child = cache::spawn({.arguments = {program, "driver-build"},
                                                    .input = input.number(),
                                                    .output = childs_output.number(),
                                                    .errors = errors.number()});
  if (!child.ok()) throw std::runtime_error(std::string(child.status().message()));
  childs_output = Descriptor();

  const bool in_time = becomes_readable(output);
  if (!in_time) kill(*child, SIGKILL);
  const std::optional reply = unarchive<BuildReply>(output.read().value_or(""));
  // The host may have reaped it, so its exit status is not to be relied on.
  TEMP_FAILURE_RETRY(waitpid(*child, nullptr, 0));
  if (reply) return *reply;
  if (!in_time) throw std::runtime_error("the daemon gave no answer in ten minutes");
  lseek(errors.number(), 0, SEEK_SET);
  throw std::runtime_error("it gave no reply\n" + errors.read().value_or(""));
}

bool has_named_server() {
  const char* const server = secure_getenv("KILN_SERVER");
  return server != nullptr && *server != '\0';
}

BuildReply ask_daemon(const BuildRequest& request) {
  const fs::path program = kiln_program();
  try {
    return run_kiln(program, request);
  } catch (const std::runtime_error& fault) {
    return {.log = "error: " + program.string() + ": " + fault.what() + "\n"};
  }
}

}  // namespace

std::optional<BuildReply> stored_build(const BuildRequest& request) {
  std::optional<BuildReply> cached = BuildCache::of_user().find(request);
  if (cached) return cached;
  return published_build(request);
}

BuildReply fetch_build(const BuildRequest& request) {
  if (std::optional<BuildReply> stored = stored_build(request)) return *std::move(stored);
  // A device that runs from a release must not start a compiler just to run faster.
  if (!request.published.empty() && !has_named_server()) return {};
  BuildReply reply = ask_daemon(request);
  if (reply.outcome == BuildOutcome::kBuilt) BuildCache::of_user().store(request, reply);
  if (reply.outcome == BuildOutcome::kUnavailable)
    reply.log += "note: no kernel is stored for this program, and Kiln's daemon gave none\n";
  return reply;
}

}  // namespace kiln::opencl
