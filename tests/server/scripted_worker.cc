// A worker that compiles nothing, and misbehaves on demand.
//
// Its "modules" are words, and what follows a # is debug text. Each word is a compute entry point,
// and how it starts says what compiling it does. Each compile is announced on standard error.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <iostream>
#include <list>
#include <thread>

#include "cache/module_record.h"
#include "server/worker/loop.h"
#include "tests/server/scripted_code.h"

namespace kiln::server {
namespace {

using internal::WorkerReply;
using internal::WorkerRequest;

constexpr size_t kMib = size_t{1} << 20;

[[noreturn]] void hog_memory() {
  // Bounded, so that a broken limit fails a test and not the machine.
  std::list<std::string> hoard;
  // Blocks this small come from the worker's pool until that is used up.
  constexpr size_t kBlockBytes = 4096;
  while (hoard.size() < 1024 * kMib / kBlockBytes) hoard.emplace_back(kBlockBytes, 'x');
  while (true) std::this_thread::yield();
}

[[gnu::noinline]] char use_stack(size_t mib) {
  std::array<volatile char, kMib> frame;
  for (size_t i = kMib; i > 0; i -= 4096) frame[i - 1] = 1;
  if (mib > 1) frame.back() = use_stack(mib - 1);
  return frame.back();
}

// Harmless things that the sandbox must deny.
std::string try_system_calls() {
  const auto verdict = [](int result) {
    return result < 0 && errno == EPERM ? "denied" : "allowed";
  };
  const std::string file = verdict(open("/dev/null", O_RDONLY));
  const std::string network = verdict(socket(AF_UNIX, SOCK_STREAM, 0));
  const std::string program = verdict(execl("/", "/", nullptr));
  const std::string signal = verdict(kill(getpid(), 0));
  return absl::StrCat(file, " ", network, " ", program, " ", signal);
}

absl::StatusOr<std::string> act(const std::string& word) {
  if (word.starts_with("refuse")) return absl::UnimplementedError("no \xff" + word);
  if (word.starts_with("system")) return try_system_calls();
  if (word.starts_with("crash")) std::abort();
  if (word.starts_with("hog")) hog_memory();
  if (word.starts_with("deep")) use_stack(32);
  if (word.starts_with("bottomless")) use_stack(1024);
  // Until the test sends SIGCONT, if it ever does.
  if (word.starts_with("hold")) std::raise(SIGSTOP);
  return test::scripted_code(word);
}

class ScriptedHandler : public RequestHandler {
 public:
  absl::StatusOr<WorkerReply> handle(const WorkerRequest& request) override {
    modules_received_ += request.has_module() ? 1 : 0;
    if (request.has_module()) script_ = request.module().substr(0, request.module().find('#'));
    if (script_.starts_with("garbage")) return absl::InvalidArgumentError("this is garbage");
    if (request.action() == WorkerRequest::ACTION_DESCRIBE) return describe();

    const std::string& word = request.selection().entry();
    std::cerr << absl::StrCat("compiling ", word, " in ", getpid(), "\n");
    const absl::StatusOr<std::string> binary =
        word == "count" ? absl::StrCat(modules_received_) : act(word);
    if (!binary.ok()) return binary.status();

    WorkerReply reply;
    if (request.action() == WorkerRequest::ACTION_INSPECT) {
      reply.set_text(*binary);
    } else {
      reply.mutable_artifact()->mutable_binary()->set_content(*binary);
      reply.mutable_artifact()->mutable_ir()->set_content("IR of " + script_);
      reply.mutable_artifact()->mutable_stats()->set_code_bytes(binary->size());
    }
    return reply;
  }

 private:
  WorkerReply describe() const {
    spirv::Module module{.words = {script_.begin(), script_.end()}};
    module.spec_constants = {{.kind = spirv::SpecConstant::Kind::kUnsigned, .bits = 32}};
    for (const absl::string_view word : absl::StrSplit(script_, ' ', absl::SkipEmpty())) {
      module.entry_points.push_back({.name = std::string(word), .stage = Stage::kCompute});
    }
    WorkerReply reply;
    *reply.mutable_record() = cache::make_record(module).value();
    return reply;
  }

  std::string script_;
  int modules_received_ = 0;
};

}  // namespace
}  // namespace kiln::server

int main() {
  kiln::server::ScriptedHandler handler;
  kiln::server::serve_daemon(handler);
}
