// What a release's shaders cost on each target, beside what they cost in an earlier release.

#pragma once

#include <absl/status/statusor.h>
#include <kiln/v1/releases.pb.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/connection.h"
#include "proto/figures.h"

namespace kiln::report {

using protocol::kMetrics;
using protocol::Metric;

// In the order that a reader cares about them.
enum class Change : uint8_t { kBroken, kWorse, kBetter, kMended, kAdded, kRemoved, kSame };
std::string name_of(Change change);

// One entry point of one labelled shader.
struct Shader {
  // Absent if that release lacks it.
  std::optional<v1::Cost> before;
  std::optional<v1::Cost> after;

  const v1::Cost& latest() const { return after ? *after : *before; }
  // With its entry point, unless that is `main`.
  std::string name() const;
  // By the first metric that differs, with spills first.
  Change change() const;
};

// Nothing for a shader that is absent or failed.
std::optional<double> measure(const std::optional<v1::Cost>& cost, Metric metric);
// As a share of `before`; infinite if that is zero.
double growth(double before, double after);
// As in "12", "0.75" and "+4.2%".
std::string format_number(double number);
std::string format_growth(double before, double after);

struct TargetCosts {
  std::string target;
  // The costliest first; or in a comparison, by kind of change and then by its size.
  std::vector<Shader> shaders;
  // From the earlier release, or from nothing.
  v1::Step download;

  // Cycles if it has them, or else instructions.
  Metric main_metric() const;
  size_t failures() const;
  size_t count(Change change) const;

  struct Total {
    double before = 0;
    double after = 0;
  };
  // In a comparison, over the shaders that compile in both releases.
  Total total(Metric metric) const;

  bool is_comparison = false;
};

struct Costs {
  std::string title;
  std::optional<std::string> earlier_release;
  std::string release;
  std::vector<TargetCosts> targets;
  // Those that only the earlier release has. Their devices cannot take the step.
  std::vector<std::string> dropped_targets;
};

struct Question {
  std::string title;
  // Each is a release, or a channel that points to one.
  std::optional<std::string> earlier;
  std::string release;
  // With their defaults filled in. Default: all of the release's.
  std::vector<v1::Target> targets;
};

absl::StatusOr<Costs> fetch_costs(client::Connection& connection, const Question& question);

}  // namespace kiln::report
