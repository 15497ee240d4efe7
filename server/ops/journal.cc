#include "server/ops/journal.h"

#include <absl/time/clock.h>

#include <vector>

#include "cache/store/rows.h"

namespace kiln::ops {
namespace {

constexpr std::string_view kPrefix = "activity/";
// These two bound the memory that a flood of reports or an outage of the ledger can take.
constexpr size_t kMaxUnsavedTitles = 1024;
constexpr size_t kAdditionsBetweenTidying = 2048;

std::string key_of(const cache::Title& title) { return std::string(kPrefix) + title.name(); }

// A damaged record starts again from nothing.
TitleActivity parse(const std::string& value) {
  TitleActivity activity;
  return activity.ParseFromString(cache::decompress(value).value_or("")) ? activity
                                                                         : TitleActivity();
}

TitleActivity parse_and_tidy(const std::string& value) {
  TitleActivity activity = parse(value);
  tidy(activity, absl::Now());
  return activity;
}

}  // namespace

void Journal::add(const cache::Title& title, absl::FunctionRef<void(TitleActivity&)> append) {
  const std::lock_guard lock(mutex_);
  if (unsaved_.size() >= kMaxUnsavedTitles && !unsaved_.contains(title)) return;
  Unsaved& unsaved = unsaved_[title];
  append(unsaved.activity);
  if (++unsaved.additions % kAdditionsBetweenTidying == 0) tidy(unsaved.activity, absl::Now());
}

absl::Status Journal::save(const cache::Title& title) {
  const std::lock_guard saving(saving_);
  std::unique_lock lock(mutex_);
  const auto taken = unsaved_.extract(title);
  lock.unlock();
  if (taken.empty() || taken.mapped().activity.ByteSizeLong() == 0) return absl::OkStatus();

  const TitleActivity& more = taken.mapped().activity;
  absl::Status status = ledger_.change(key_of(title), [&](const std::optional<std::string>& value) {
    TitleActivity activity = value ? parse(*value) : TitleActivity();
    add_activity(activity, more);
    tidy(activity, absl::Now());
    return cache::compress(activity.SerializeAsString());
  });
  if (!status.ok()) {
    add(title, [&](TitleActivity& activity) {
      add_activity(activity, more);
      tidy(activity, absl::Now());
    });
  }
  return status;
}

absl::Status Journal::save() {
  std::vector<cache::Title> titles;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [title, unsaved] : unsaved_) titles.push_back(title);
  }
  absl::Status status;
  for (const cache::Title& title : titles) {
    // In an outage, each would wait for its own time-out.
    if (!absl::IsUnavailable(status)) status.Update(save(title));
  }
  return status;
}

absl::Status Journal::sweep() {
  const std::lock_guard saving(saving_);
  const auto entries = ledger_.list(std::string(kPrefix));
  if (!entries.ok()) return entries.status();
  absl::Status status;
  for (const server::Ledger::Entry& entry : *entries) {
    if (parse_and_tidy(entry.value).ByteSizeLong() == 0) status.Update(ledger_.erase(entry.key));
  }
  return status;
}

// A full disk must not hide what was saved before it.
absl::StatusOr<TitleActivity> Journal::read(const cache::Title& title) {
  if (absl::Status status = save(title); absl::IsUnavailable(status)) return status;
  const auto entry = ledger_.get(key_of(title));
  if (!entry.ok()) return entry.status();
  return *entry ? parse_and_tidy((*entry)->value) : TitleActivity();
}

absl::StatusOr<Journal::Activities> Journal::read_all(
    absl::FunctionRef<bool(const cache::Title&)> is_wanted) {
  if (absl::Status status = save(); absl::IsUnavailable(status)) return status;
  const auto entries = ledger_.list(std::string(kPrefix));
  if (!entries.ok()) return entries.status();
  Activities activities;
  for (const server::Ledger::Entry& entry : *entries) {
    const auto title = cache::Title::parse(entry.key.substr(kPrefix.size()));
    if (title.ok() && is_wanted(*title)) activities[*title] = parse_and_tidy(entry.value);
  }
  return activities;
}

}  // namespace kiln::ops
