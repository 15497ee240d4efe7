#include "cache/store/use_log.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "cache/file.h"

namespace kiln::cache {
namespace {

constexpr std::chrono::hours kReservation(2);
constexpr std::string_view kSealName = "uses";

// The file is a sealed array of these.
struct Entry {
  RowId row;
  UseLog::Time time;
};

}  // namespace

UseLog::UseLog(std::filesystem::path path) : path_(std::move(path)) {
  const std::string file = read_file(path_).value_or("");
  std::string_view entries = unseal(kSealName, file).value_or("");
  uses_.reserve(entries.size() / sizeof(Entry));
  for (Entry entry{}; entries.size() >= sizeof entry; entries.remove_prefix(sizeof entry)) {
    std::memcpy(&entry, entries.data(), sizeof entry);
    uses_[entry.row] = entry.time;
    now_ = loaded_ = std::max(loaded_, entry.time + 1);
  }
}

void UseLog::touch(std::string_view name) {
  const RowId row = id_of(name);
  const std::lock_guard lock(mutex_);
  uses_[row] = ++now_;
  is_saved_ = false;
}

UseLog::Time UseLog::last_use(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = uses_.find(id_of(name));
  return found == uses_.end() ? loaded_ : found->second;
}

void UseLog::forget(std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (uses_.erase(id_of(name)) != 0) is_saved_ = false;
}

UseLog::Lease UseLog::lease() {
  const std::lock_guard lock(mutex_);
  const auto entry = leases_.insert(now_ + 1);
  return {&*entry, [this, entry](const Time*) {
            const std::lock_guard ending(mutex_);
            leases_.erase(entry);
          }};
}

UseLog::Time UseLog::horizon() const {
  const std::lock_guard lock(mutex_);
  return leases_.empty() ? now_ + 1 : *leases_.begin();
}

void UseLog::reserve(std::string_view name) {
  const std::lock_guard lock(mutex_);
  reserved_until_[id_of(name)] = Clock::now() + kReservation;
}

void UseLog::end_reservation(std::string_view name) {
  const std::lock_guard lock(mutex_);
  reserved_until_.erase(id_of(name));
  if (reserved_until_.empty()) reserved_until_.rehash(0);
}

bool UseLog::is_reserved(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = reserved_until_.find(id_of(name));
  return found != reserved_until_.end() && found->second > Clock::now();
}

absl::Status UseLog::save() {
  std::string entries;
  {
    const std::lock_guard lock(mutex_);
    absl::erase_if(reserved_until_,
                   [now = Clock::now()](const auto& entry) { return entry.second <= now; });
    if (std::exchange(is_saved_, true)) return absl::OkStatus();
    entries.reserve(uses_.size() * sizeof(Entry));
    for (const auto& [row, time] : uses_) {
      const Entry entry{row, time};
      entries.append(reinterpret_cast<const char*>(&entry), sizeof entry);
    }
  }
  const absl::Status status =
      replace_file(path_, seal(kSealName, entries), {.draft = path_.string() + ".draft"});
  const std::lock_guard lock(mutex_);
  is_saved_ &= status.ok();
  return about(path_, status);
}

}  // namespace kiln::cache
