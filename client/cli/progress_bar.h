// A progress bar on standard error, if that is a terminal.

#pragma once

#include <unistd.h>

#include <chrono>
#include <cstddef>

namespace kiln::cli {

class ProgressBar {
 public:
  explicit ProgressBar(size_t total) : total_(total) {}

  void advance();
  // Call before printing anything else. The next step draws the bar again.
  void erase();

 private:
  using Clock = std::chrono::steady_clock;

  const bool enabled_ = isatty(STDERR_FILENO) == 1;
  const size_t total_;
  size_t done_ = 0;
  bool visible_ = false;
  Clock::time_point drawn_at_;
};

}  // namespace kiln::cli
