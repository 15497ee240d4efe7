#include "server/devices/activity_log.h"

#include <absl/strings/str_cat.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <ranges>

#include "cache/digest.h"
#include "server/cluster/threads.h"

namespace kiln::server {
namespace {

using cache::Digest;

constexpr char kPrefix[] = "usage/";
constexpr std::chrono::seconds kSaveInterval(10);

std::string folder_of(const std::string& title) {
  return absl::StrCat(kPrefix, Digest::of(title).hex(), "/");
}

std::string key_of(const v1::Usage& usage) {
  return folder_of(usage.title()) + Digest::of(usage.target().SerializeAsString()).hex();
}

v1::Usage parse(const std::string& value) {
  v1::Usage usage;
  return usage.ParseFromString(value) ? usage : v1::Usage();
}

std::string sum_of(const v1::Usage& saved, const v1::Usage& more) {
  protocol::UsageTally tally(more.title(), more.target());
  tally.add(saved);
  tally.add(more);
  v1::Usage sum = tally.usage();
  while (sum.ByteSizeLong() > Ledger::kMaxValueBytes && !sum.recent().empty())
    sum.mutable_recent()->RemoveLast();
  return sum.SerializeAsString();
}

absl::StatusOr<std::vector<Ledger::Entry>> list_oldest_first(const Ledger& ledger,
                                                             const std::string& prefix) {
  auto entries = ledger.list(prefix);
  if (entries.ok()) std::ranges::sort(*entries, {}, &Ledger::Entry::version);
  return entries;
}

}  // namespace

ActivityLog::ActivityLog(Ledger& ledger)
    : ledger_(ledger), saver_(repeat(kSaveInterval, [this] { save().IgnoreError(); })) {}

ActivityLog::~ActivityLog() {
  if (const absl::Status status = save(); !status.ok())
    spdlog::warn("the devices' latest counts are lost: {}", std::string(status.message()));
}

void ActivityLog::add_to(Tallies& tallies, const v1::Usage& usage) {
  if (protocol::is_empty(usage)) return;
  const auto tally = std::ranges::find_if(tallies, [&](auto& one) { return one.matches(usage); });
  if (tally == tallies.end()) {
    tallies.emplace_front(usage.title(), usage.target());
  } else {
    tallies.splice(tallies.begin(), tallies, tally);
  }
  tallies.front().add(usage);
  if (tallies.size() > kMaxTallies) tallies.pop_back();
}

void ActivityLog::add(const v1::Usage& usage) {
  const std::lock_guard lock(mutex_);
  add_to(unsaved_, usage);
}

absl::StatusOr<v1::Activity> ActivityLog::of(const cache::Title& title) const {
  const std::lock_guard no_save(saving_);
  const auto saved = list_oldest_first(ledger_, folder_of(title.name()));
  if (!saved.ok()) return saved.status();
  Tallies tallies;
  for (const Ledger::Entry& entry : *saved) add_to(tallies, parse(entry.value));

  const std::lock_guard lock(mutex_);
  for (const protocol::UsageTally& tally : std::views::reverse(unsaved_)) {
    if (tally.title() == title.name()) add_to(tallies, tally.usage());
  }
  v1::Activity activity;
  for (const protocol::UsageTally& tally : tallies) *activity.add_targets() = tally.usage();
  return activity;
}

absl::Status ActivityLog::save() {
  const std::lock_guard saving(saving_);
  std::unique_lock lock(mutex_);
  Tallies due = std::exchange(unsaved_, {});
  lock.unlock();

  absl::Status status;
  bool has_grown = false;
  while (status.ok() && !due.empty()) {
    const v1::Usage usage = due.back().usage();
    status = ledger_.change(key_of(usage), [&](const std::optional<std::string>& value) {
      has_grown |= !value;
      return sum_of(parse(value.value_or("")), usage);
    });
    if (status.ok()) due.pop_back();
  }
  if (status.ok() && has_grown) erase_oldest().IgnoreError();
  if (status.ok()) return status;

  lock.lock();
  for (const protocol::UsageTally& later : std::views::reverse(unsaved_))
    add_to(due, later.usage());
  unsaved_ = std::move(due);
  return status;
}

absl::Status ActivityLog::erase_oldest() {
  const auto entries = list_oldest_first(ledger_, kPrefix);
  absl::Status status = entries.status();
  for (size_t i = 0; status.ok() && i + kMaxTallies < entries->size(); ++i)
    status = ledger_.erase((*entries)[i].key);
  return status;
}

}  // namespace kiln::server
