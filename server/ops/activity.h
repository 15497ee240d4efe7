// The arithmetic of a title's activity: adding to it, and keeping it small.
//
// Anything is added by appending, and `tidy` then folds together what belongs together. So the
// records of several front ends add up to the same, in whichever order they arrive.

#pragma once

#include <kiln/internal/activity.pb.h>
#include <kiln/v1/devices.pb.h>

#include <string>

#include "server/ops/ranges.h"

namespace kiln::ops {

using internal::Counts;
using internal::Incident;
using internal::Series;
using internal::TitleActivity;

// What stands for all the labels that found no room.
inline constexpr std::string_view kOtherLabel = "(other)";

// Together, these keep a record within what the ledger takes.
inline constexpr int kMaxSeries = 48;
inline constexpr int kMaxIncidents = 50;
inline constexpr size_t kMaxIncidentText = 500;
inline constexpr size_t kMaxCensusBytes = size_t{256} << 10;

// A device that has been silent for longer is no longer counted. Incidents last as long.
inline constexpr absl::Duration kMemory = absl::Hours(30 * 24);

// Counts come from devices, so they stop at the largest number.
void add(Counts& sum, const Counts& more);

struct SeriesName {
  Series::Kind kind;
  std::string label;
  std::string driver;

  auto operator<=>(const SeriesName&) const = default;
};

void add_counts(TitleActivity& activity, const SeriesName& name, const Counts& counts,
                absl::Time now);
void add_device(TitleActivity& activity, const v1::Device& device, const std::string& target,
                absl::Time now);
void add_activity(TitleActivity& activity, const TitleActivity& more);

// Also drops what is too old, or past a limit. With nothing left, the record has no bytes.
void tidy(TitleActivity& activity, absl::Time now);

// How many devices each one in a tidy census stands for.
inline uint64_t weight_of_device(const internal::Census& census) {
  return uint64_t{1} << census.level();
}

}  // namespace kiln::ops
