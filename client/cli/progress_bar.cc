#include "client/cli/progress_bar.h"

#include <absl/strings/str_format.h>

#include <iostream>
#include <string>
#include <utility>

namespace kiln::cli {
namespace {

constexpr int kWidth = 30;
constexpr std::chrono::milliseconds kRedrawInterval(50);
constexpr const char* kEraseLine = "\r\x1b[K";

}  // namespace

void ProgressBar::advance() {
  ++done_;
  if (!enabled_ || (visible_ && Clock::now() - drawn_at_ < kRedrawInterval)) return;
  std::cerr << absl::StrFormat("%s[%-*s] %d/%d", kEraseLine, kWidth,
                               std::string(done_ * kWidth / total_, '#'), done_, total_);
  visible_ = true;
  drawn_at_ = Clock::now();
}

void ProgressBar::erase() {
  if (std::exchange(visible_, false)) std::cerr << kEraseLine;
}

}  // namespace kiln::cli
