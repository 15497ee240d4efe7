#include "server/ops/activity.h"

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <google/protobuf/util/message_differencer.h>

#include <random>

#include "cache/store/rows.h"
#include "server/cluster/ledger.h"
#include "server/ops/reach.h"
#include "server/ops/timeline.h"

namespace kiln::ops {
namespace {

constexpr absl::Time kNow = absl::FromUnixSeconds(1'800'000'000);

Counts hits(uint64_t count) {
  Counts counts;
  counts.set_hits(count);
  return counts;
}

uint64_t hits_in(const TitleActivity& activity, const Range& range) {
  Counts sum;
  for (const Series& series : activity.series()) {
    for (const auto& [step, counts] : series.tracks(static_cast<int>(range.index())).steps()) {
      add(sum, counts);
    }
  }
  return sum.hits();
}

void report(TitleActivity& activity, int id, const std::string& release, absl::Time time,
            const std::string& target = "mali-g610") {
  v1::Device device;
  device.set_id(absl::StrCat(id));
  device.set_channel("stable");
  device.set_release(release);
  add_device(activity, device, target, time);
}

Reach reach_of(const TitleActivity& activity) {
  v1::Pointer stable;
  stable.set_channel("stable");
  stable.set_release("new");
  return Reach::of(activity.census(), {&stable, 1});
}

TEST(Activity, EachRangeForgetsInItsOwnTime) {
  TitleActivity activity;
  add_counts(activity, {Series::KIND_FARM, "a"}, hits(1), kNow);
  report(activity, 1, "new", kNow);
  activity.add_failures()->set_time(absl::ToUnixSeconds(kNow));

  tidy(activity, kNow + absl::Hours(2));
  EXPECT_EQ(hits_in(activity, kRanges[1]), 0);
  EXPECT_EQ(hits_in(activity, kRanges[2]), 1);
  tidy(activity, kNow + kMemory);
  EXPECT_TRUE(activity.series().empty());
  EXPECT_EQ(reach_of(activity).devices, 1);
  tidy(activity, kNow + kMemory + absl::Seconds(1));
  EXPECT_EQ(activity.ByteSizeLong(), 0);
}

TEST(Activity, CountsNeverWrapRound) {
  TitleActivity activity;
  for (int i = 0; i < 2; ++i) add_counts(activity, {Series::KIND_FARM, "a"}, hits(~0ULL), kNow);
  tidy(activity, kNow);
  EXPECT_EQ(hits_in(activity, kRanges[0]), ~0ULL);
}

TEST(Activity, ADeviceIsBehindUntilAllItsTargetsHaveMoved) {
  TitleActivity activity;
  report(activity, 1, "new", kNow);
  report(activity, 1, "old", kNow - absl::Seconds(1));
  report(activity, 2, "new", kNow);
  report(activity, 2, "old", kNow, "opencl");
  tidy(activity, kNow);
  Reach reach = reach_of(activity);
  EXPECT_FALSE(reach.is_estimate);
  EXPECT_EQ(reach.devices, 2);
  EXPECT_EQ(reach.by_release["old"], 1);
  EXPECT_EQ(reach.by_channel["stable"].current, 1);
  EXPECT_EQ(reach.by_channel["stable"].behind, 1);
}

TEST(Activity, FrontEndsAgreeOnALargeFleet) {
  constexpr int kDevices = 100'000;
  TitleActivity one;
  TitleActivity other;
  for (int id = 0; id < kDevices; ++id) {
    report(one, id, "old", kNow - absl::Hours(1));
    if (id % 4 == 0) report(other, id, "new", kNow);
  }
  for (TitleActivity* const own : {&one, &other}) {
    add_counts(*own, {Series::KIND_DEVICES, "a"}, hits(2), kNow);
    tidy(*own, kNow);
  }
  ASSERT_GT(one.census().level(), other.census().level());

  TitleActivity forwards = one;
  TitleActivity backwards = other;
  add_activity(forwards, other);
  add_activity(backwards, one);
  tidy(forwards, kNow);
  tidy(backwards, kNow);
  EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(forwards, backwards));
  EXPECT_EQ(hits_in(forwards, kRanges[0]), 4);
  Reach reach = reach_of(forwards);
  EXPECT_TRUE(reach.is_estimate);
  EXPECT_NEAR(reach.devices, kDevices, kDevices * 0.05);
  EXPECT_NEAR(reach.by_release["new"], kDevices * 0.25, kDevices * 0.025);
}

TEST(Activity, AFullRecordFitsTheLedgerAndLosesNoCount) {
  std::mt19937 random(1);
  const auto noise = [&](size_t bytes) {
    std::string text(bytes, ' ');
    for (char& letter : text) letter = static_cast<char>('!' + random() % 90);
    return text;
  };
  TitleActivity activity;
  uint64_t all_hits = 0;
  for (const Range& range : kRanges) {
    for (int64_t step = 0; step < range.steps; ++step) {
      const absl::Duration age = absl::Seconds(step * range.step_seconds);
      for (int target = 0; target < 2 * kMaxSeries; ++target) {
        Counts counts = hits(random());
        counts.set_misses(random());
        all_hits += counts.hits();
        add_counts(activity, {Series::KIND_DEVICES, absl::StrCat(target)}, counts, kNow - age);
      }
    }
  }
  for (int i = 0; i < 3000; ++i) report(activity, i, noise(128), kNow);
  for (int i = 0; i < 2 * kMaxIncidents; ++i) {
    Incident incident;
    incident.set_time(absl::ToUnixSeconds(kNow));
    incident.set_entry(noise(1000));
    incident.set_message(noise(kMaxIncidentText - 4) + "ééé");
    *activity.add_failures() = *activity.add_misses() = *activity.add_compiles() = incident;
  }
  tidy(activity, kNow);

  EXPECT_EQ(activity.series_size(), kMaxSeries + 1);
  EXPECT_EQ(activity.series(kMaxSeries).label(), kOtherLabel);
  EXPECT_EQ(hits_in(activity, kRanges.back()), all_hits);
  EXPECT_EQ(activity.failures_size(), kMaxIncidents);
  const std::string bytes = activity.SerializeAsString();
  EXPECT_TRUE(TitleActivity().ParseFromString(bytes)) << "a character was cut in two";
  EXPECT_LT(cache::compress(bytes).size(), server::Ledger::kMaxValueBytes);
}

TEST(Latencies, QuantilesAreWithinATenth) {
  Latencies latencies;
  EXPECT_EQ(latencies.quantile(0.5), std::nullopt);
  for (int i = 1; i <= 1000; ++i) latencies.add(std::chrono::milliseconds(i));
  for (const double share : {0.01, 0.5, 0.95, 0.99}) {
    EXPECT_NEAR(latencies.quantile(share).value_or(0), share, share / 10);
  }
  latencies.add(Duration::zero());
  latencies.add(std::chrono::hours(1000));
  EXPECT_EQ(latencies.count(), 1002);
}

}  // namespace
}  // namespace kiln::ops
