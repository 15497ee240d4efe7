#include "cache/store/eraser.h"

#include <utility>

namespace kiln::cache {
namespace {

// Lookups wait for each write, so it should take about a millisecond.
constexpr size_t kRowsInWrite = 512;

}  // namespace

Eraser::Eraser(Store& store) : store_(store), turn_(store.erasers_turn_) {
  const std::lock_guard lock(store_.erasing_);
  store_.has_eraser_ = true;
  horizon_ = store_.uses().horizon();
}

Eraser::~Eraser() {
  const std::lock_guard lock(store_.erasing_);
  store_.has_eraser_ = false;
}

absl::Status Eraser::erase(std::string_view name) {
  pending_.emplace_back(name);
  return pending_.size() < kRowsInWrite ? absl::OkStatus() : flush();
}

absl::Status Eraser::erase_damaged(const std::string& name, absl::FunctionRef<bool()> is_sound) {
  const std::lock_guard lock(store_.erasing_);
  return is_sound() ? absl::OkStatus() : erase_now({&name, 1});
}

absl::Status Eraser::flush() {
  std::vector<std::string> names = std::exchange(pending_, {});
  const std::lock_guard lock(store_.erasing_);
  std::erase_if(names, [&](const std::string& name) { return is_in_use(name); });
  return erase_now(names);
}

absl::Status Eraser::erase_now(std::span<const std::string> names) {
  if (names.empty()) return absl::OkStatus();
  for (const std::string& name : names) {
    store_.uses().forget(name);
    store_.doubts().remove(name);
    ++erased_[static_cast<uint8_t>(table_of(name))];
  }
  return store_.database().erase(names);
}

}  // namespace kiln::cache
