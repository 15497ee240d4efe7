#include "server/ops/activity.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "cache/digest.h"
#include "proto/usage_tally.h"

namespace kiln::ops {
namespace {

using internal::Census;
using protocol::saturating_sum;
template <typename Message>
using List = google::protobuf::RepeatedPtrField<Message>;

constexpr size_t kMaxHoldings = 16;

template <typename Message>
void keep_first(List<Message>& list, int count) {
  if (list.size() > count) list.DeleteSubrange(count, list.size() - count);
}

template <typename Message>
void sort(List<Message>& list, auto key_of) {
  std::sort(list.pointer_begin(), list.pointer_end(),
            [&](const Message* a, const Message* b) { return key_of(*a) < key_of(*b); });
}

Series::Track& track_of(Series& series, const Range& range) {
  while (std::cmp_less(series.tracks_size(), kRanges.size())) series.add_tracks();
  return *series.mutable_tracks(static_cast<int>(range.index()));
}

void set_name(Series& series, const SeriesName& name) {
  series.set_kind(name.kind);
  series.set_label(name.label);
  series.set_driver(name.driver);
}

// Returns whether any step was recent enough to keep.
bool add_recent_steps(Series& sum, Series& more, absl::Time now) {
  bool has_any = false;
  for (const Range& range : kRanges) {
    auto& steps = *track_of(sum, range).mutable_steps();
    for (const auto& [step, counts] : track_of(more, range).steps()) {
      if (step >= range.first_step(now)) add(steps[step], counts);
    }
    has_any |= !steps.empty();
  }
  return has_any;
}

// Those that came first keep their names. Reasons are few, and always do.
void tidy_series(List<Series>& list, absl::Time now) {
  std::map<SeriesName, Series> sums;
  std::vector<SeriesName> order;
  for (Series& series : list) {
    SeriesName name{series.kind(), series.label(), series.driver()};
    if (std::ssize(sums) >= kMaxSeries && !sums.contains(name) &&
        name.kind != Series::KIND_REASON) {
      name.label = name.driver = kOtherLabel;
    }
    const auto [sum, is_new] = sums.try_emplace(name);
    if (!add_recent_steps(sum->second, series, now)) {
      sums.erase(sum);
    } else if (is_new) {
      order.push_back(name);
    }
  }
  list.Clear();
  for (const SeriesName& name : order) set_name(*list.Add() = std::move(sums[name]), name);
}

// Cuts between characters, as protobuf takes only UTF-8.
void shorten(std::string& text) {
  if (text.size() <= kMaxIncidentText) return;
  size_t end = kMaxIncidentText - std::strlen("...");
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;
  text.resize(end);
  text += "...";
}

// Of those that befell the same shader in the same way, the newest stays, with all their counts.
void tidy_incidents(List<Incident>& list, absl::Time now, auto rank_of) {
  const int64_t oldest = absl::ToUnixSeconds(now - kMemory);
  std::map<std::string, Incident> newest;
  for (Incident& incident : list) {
    if (incident.time() < oldest) continue;
    shorten(*incident.mutable_entry());
    shorten(*incident.mutable_message());
    cache::FieldHasher name;
    name.add(incident.target()).add(incident.module_sha256()).add(incident.pipeline());
    name.add(incident.entry()).add(incident.stage()).add(incident.reason()).add(incident.message());
    Incident& kept = newest[name.finish().bytes()];
    const uint64_t count = saturating_sum(kept.count(), incident.count());
    if (incident.time() >= kept.time()) kept = std::move(incident);
    kept.set_count(count);
  }
  list.Clear();
  for (auto& [name, incident] : newest) *list.Add() = std::move(incident);
  sort(list, rank_of);
  keep_first(list, kMaxIncidents);
}

// The newest for each target.
void tidy_holdings(List<Census::Holding>& holdings, absl::Time now) {
  sort(holdings, [](const Census::Holding& holding) { return -holding.time(); });
  List<Census::Holding> kept;
  for (Census::Holding& holding : holdings) {
    if (holding.time() >= absl::ToUnixMicros(now - kMemory) &&
        std::cmp_less(kept.size(), kMaxHoldings) &&
        std::ranges::count(kept, holding.target(), &Census::Holding::target) == 0) {
      *kept.Add() = std::move(holding);
    }
  }
  holdings.Swap(&kept);
}

// Adaptive sampling, as in Flajolet's "On adaptive sampling": whether a device is in the sample
// depends on its id alone, so all its reports are kept or none, on every front end.
void tidy_census(Census& census, absl::Time now) {
  List<Census::Device> reports;
  reports.Swap(census.mutable_devices());
  sort(reports, [](const Census::Device& device) { return device.id(); });
  List<Census::Device>& devices = *census.mutable_devices();
  size_t bytes = 0;
  for (auto report = reports.begin(); report != reports.end() && bytes <= kMaxCensusBytes;) {
    Census::Device& device = *report;
    for (++report; report != reports.end() && report->id() == device.id(); ++report) {
      device.MergeFrom(*report);
    }
    if (std::cmp_less(std::countl_zero(device.id()), census.level())) break;
    tidy_holdings(*device.mutable_holdings(), now);
    if (device.holdings().empty()) continue;
    bytes += device.ByteSizeLong();
    *devices.Add() = std::move(device);
  }
  if (bytes <= kMaxCensusBytes) return;
  const int level = std::countl_zero(devices.rbegin()->id()) + 1;
  census.set_level(level);
  while (!devices.empty() && std::countl_zero(devices.rbegin()->id()) < level) devices.RemoveLast();
}

}  // namespace

void add(Counts& sum, const Counts& more) {
  sum.set_hits(saturating_sum(sum.hits(), more.hits()));
  sum.set_misses(saturating_sum(sum.misses(), more.misses()));
  sum.set_failures(saturating_sum(sum.failures(), more.failures()));
}

void add_counts(TitleActivity& activity, const SeriesName& name, const Counts& counts,
                absl::Time now) {
  if (counts.ByteSizeLong() == 0) return;
  Series& series = *activity.add_series();
  set_name(series, name);
  for (const Range& range : kRanges) {
    (*track_of(series, range).mutable_steps())[range.step_of(now)] = counts;
  }
}

void add_device(TitleActivity& activity, const v1::Device& device, const std::string& target,
                absl::Time now) {
  uint64_t id = 0;
  std::memcpy(&id, cache::Digest::of(device.id()).view().data(), sizeof id);
  Census::Device& counted = *activity.mutable_census()->add_devices();
  counted.set_id(id);
  Census::Holding& holding = *counted.add_holdings();
  holding.set_target(target);
  holding.set_channel(device.channel());
  holding.set_release(device.release());
  holding.set_time(absl::ToUnixMicros(now));
}

void add_activity(TitleActivity& activity, const TitleActivity& more) {
  const uint32_t level = std::max(activity.census().level(), more.census().level());
  activity.MergeFrom(more);
  activity.mutable_census()->set_level(level);
}

void tidy(TitleActivity& activity, absl::Time now) {
  tidy_series(*activity.mutable_series(), now);
  const auto newest_first = [](const Incident& incident) { return -incident.time(); };
  tidy_incidents(*activity.mutable_failures(), now, newest_first);
  tidy_incidents(*activity.mutable_misses(), now, newest_first);
  tidy_incidents(*activity.mutable_compiles(), now,
                 [](const Incident& compile) { return -compile.seconds(); });
  tidy_census(*activity.mutable_census(), now);
  if (activity.census().devices().empty()) activity.clear_census();
}

}  // namespace kiln::ops
