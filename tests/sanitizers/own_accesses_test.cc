// With the options that keep the libraries quiet, ThreadSanitizer must still report Kiln's faults.

#include <gtest/gtest.h>
#include <sanitizer/common_interface_defs.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace kiln::test {
namespace {

using Step = std::function<void()>;

// One after the other, but with nothing that orders their accesses.
[[noreturn]] void run_unordered(const Step& first, const Step& second) {
  __sanitizer_set_report_path("stderr");
  std::atomic<bool> is_done = false;
  std::thread other([&] {
    first();
    is_done.store(true, std::memory_order_relaxed);
  });
  while (!is_done.load(std::memory_order_relaxed)) std::this_thread::yield();
  second();
  other.join();
  std::exit(EXIT_SUCCESS);
}

class ThreadSanitizer : public testing::Test {
 protected:
  std::string text = std::string(100, 'a');
  const std::string other = std::string(100, 'b');
  std::string copy;
  const Step read = [this] { copy = text; };
};

TEST_F(ThreadSanitizer, ReportsRacesInAStringsBytes) {
  EXPECT_DEATH(run_unordered(read, [&] { other.copy(text.data(), 50); }), "data race");
  EXPECT_DEATH(run_unordered(read, [&] { text.replace(0, 50, 50, 'b'); }), "data race");
  EXPECT_DEATH(run_unordered(read, [&] { text.erase(0, 1); }), "data race");
  EXPECT_DEATH(run_unordered([&] { text[1] = 'b'; }, [&] { EXPECT_LT(text, other); }), "data race");
}

TEST_F(ThreadSanitizer, ReportsADeletionThatRacesWithAUse) {
  auto number = std::make_unique<int>();
  EXPECT_DEATH(run_unordered([&used = *number] { ++used; }, [&] { number.reset(); }), "data race");
}

TEST_F(ThreadSanitizer, ReportsLocksTakenInBothOrders) {
  const auto lock = [](std::mutex& outer, std::mutex& inner) {
    const std::lock_guard first(outer);
    const std::lock_guard second(inner);
  };
  std::mutex a;
  std::mutex b;
  EXPECT_DEATH(run_unordered([&] { lock(a, b); }, [&] { lock(b, a); }), "lock-order-inversion");
}

TEST_F(ThreadSanitizer, LetsTwoThreadsRead) {
  EXPECT_EXIT(run_unordered(read, [&] { EXPECT_LT(text, other); }),
              testing::ExitedWithCode(EXIT_SUCCESS), "");
}

}  // namespace
}  // namespace kiln::test
