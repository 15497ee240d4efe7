#include "server/worker/loop.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <system_error>
#include <thread>

#include "cache/identity.h"
#include "server/worker/channel.h"
#include "server/worker/sandbox.h"

namespace kiln::server {

// Null unless the program has a sanitizer.
[[gnu::weak]] void warn_sanitizer_of_sandbox(void* settings) asm("__sanitizer_sandbox_on_notify");
[[gnu::weak]] const char* open_sanitizer_report() asm("__sanitizer_get_report_path");

namespace {

// Passes recurse as deep as a shader nests.
constexpr size_t kStackBytes = size_t{64} << 20;
// Free memory that is kept between compiles, which would otherwise fault it all in again.
constexpr int kKeptHeapBytes = 32 << 20;

void prepare_process() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_TRIM_THRESHOLD, kKeptHeapBytes);
  mallopt(M_MMAP_THRESHOLD, kKeptHeapBytes);
  std::set_new_handler([] { std::_Exit(kOutOfMemoryExit); });

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  const int error = pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::system_category(), "the stack size");
}

uintptr_t stack_end = 0;

// Any other fault happens again once the handler is gone, and ends the process as it would have.
// AddressSanitizer would look for the signal's stack, with calls that the sandbox denies.
[[gnu::no_sanitize_address]] void leave_if_out_of_stack(int, siginfo_t* fault, void*) {
  constexpr uintptr_t kMargin = uintptr_t{4} << 20;
  const auto address = reinterpret_cast<uintptr_t>(fault->si_addr);
  if (address > stack_end - kMargin && address < stack_end + kMargin) std::_Exit(kOutOfStackExit);
}

// Clang recurses as deep as the source nests, with no limit.
void watch_stack() {
  stack_end = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - kStackBytes;
  static std::array<char, size_t{64} << 10> spare;
  const stack_t stack{.ss_sp = spare.data(), .ss_size = spare.size()};
  struct sigaction action{};
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
  action.sa_sigaction = leave_if_out_of_stack;
  if (sigaltstack(&stack, nullptr) != 0 || sigaction(SIGSEGV, &action, nullptr) != 0)
    throw std::system_error(errno, std::system_category(), "the handler of faults");
}

// In the sandbox it could not open a file for its report, and its own thread could not start.
void prepare_sanitizer() {
  if (open_sanitizer_report == nullptr) return;
  open_sanitizer_report();
  warn_sanitizer_of_sandbox(nullptr);
}

internal::WorkerReply answer(RequestHandler& handler, const internal::WorkerRequest& request) {
  absl::StatusOr<internal::WorkerReply> handled = handler.handle(request);
  internal::WorkerReply reply;
  if (handled.ok()) {
    reply = *std::move(handled);
  } else {
    reply.mutable_refusal()->set_code(handled.status().raw_code());
    reply.mutable_refusal()->set_message(std::string(handled.status().message()));
  }
  reply.set_log(handler.take_log());
  return reply;
}

[[noreturn]] void answer_requests(RequestHandler& handler) {
  internal::WorkerGreeting greeting;
  greeting.set_compiler(cache::compiler_identity().bytes());
  watch_stack();
  prepare_sanitizer();
  enter_sandbox();

  bool connected = send_message(kWorkerSocket, greeting, kForever);
  while (connected) {
    internal::WorkerRequest request;
    connected = receive_message(kWorkerSocket, request, kForever) &&
                send_message(kWorkerSocket, answer(handler, request), kForever);
  }
  // Exit handlers, such as LeakSanitizer's, need calls that the sandbox denies.
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

void serve_daemon(RequestHandler& handler) {
  prepare_process();
  std::thread(answer_requests, std::ref(handler)).join();
  std::abort();
}

}  // namespace kiln::server
