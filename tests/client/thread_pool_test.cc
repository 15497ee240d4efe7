#include "client/runtime/thread_pool.h"

#include <gtest/gtest.h>
#include <pthread.h>

#include <cstdlib>

namespace kiln::runtime {
namespace {

// No address space has room for such a stack. This lasts for the rest of the process.
void forbid_threads() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{1} << 60);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

[[noreturn]] void run_without_threads() {
  forbid_threads();
  std::atomic<int> ran = 0;
  ThreadPool(4).run([&](uint32_t) { ++ran; });
  std::_Exit(ran == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
}

TEST(ThreadPool, MakesDoWithTheThreadsThatItGets) {
  EXPECT_EXIT(run_without_threads(), testing::ExitedWithCode(EXIT_SUCCESS), "");
}

}  // namespace
}  // namespace kiln::runtime
