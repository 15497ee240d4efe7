#include "proto/usage_tally.h"

#include <algorithm>
#include <vector>

namespace kiln::protocol {

UsageTally::UsageTally(const std::string& title, const v1::Target& target) {
  totals_.set_title(title);
  *totals_.mutable_target() = target;
}

bool UsageTally::matches(const v1::Usage& usage) const {
  return usage.title() == title() &&
         usage.target().SerializeAsString() == totals_.target().SerializeAsString();
}

void UsageTally::add(const v1::Usage& usage) {
  totals_.set_hits(saturating_sum(totals_.hits(), usage.hits()));
  totals_.set_misses(saturating_sum(totals_.misses(), usage.misses()));
  for (int i = std::min<int>(usage.recent_size(), kMaxRecent); i-- > 0;) list(usage.recent(i));
}

void UsageTally::list(v1::Miss miss) {
  const uint64_t count = miss.count();
  miss.clear_count();
  if (miss.ByteSizeLong() > kMaxMissBytes) return;
  Seen& seen = recent_[miss.SerializeAsString()];
  seen = {.count = saturating_sum(seen.count, count), .turn = ++turn_};
  if (recent_.size() <= kMaxRecent) return;
  recent_.erase(std::ranges::min_element(recent_, {}, [](auto& one) { return one.second.turn; }));
}

v1::Usage UsageTally::usage() const {
  std::vector<const decltype(recent_)::value_type*> listed;
  listed.reserve(recent_.size());
  for (const auto& one : recent_) listed.push_back(&one);
  std::ranges::sort(listed, std::greater(), [](const auto* one) { return one->second.turn; });

  v1::Usage usage = totals_;
  for (const auto* const one : listed) {
    v1::Miss& miss = *usage.add_recent();
    miss.ParseFromString(one->first);
    miss.set_count(one->second.count);
  }
  return usage;
}

v1::Usage UsageTally::take() {
  v1::Usage taken = usage();
  *this = UsageTally(taken.title(), taken.target());
  return taken;
}

void count_miss(v1::Usage& usage, v1::Miss miss) {
  usage.set_misses(saturating_sum(usage.misses(), 1));
  miss.set_count(1);
  *usage.add_recent() = std::move(miss);
  auto& recent = *usage.mutable_recent();
  std::rotate(recent.begin(), recent.end() - 1, recent.end());
}

}  // namespace kiln::protocol
