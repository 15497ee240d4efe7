// What Prometheus scrapes. docs/operator/monitoring.md lists it.

#pragma once

#include <kiln/v1/service.pb.h>

#include <map>
#include <memory>
#include <string>

#include "server/ops/events.h"
#include "server/ops/reach.h"
#include "server/ops/target_names.h"
#include "server/ops/timeline.h"

namespace kiln::ops {

// For any number of threads. Clients choose titles and targets, so only the first few of each get a
// label of their own.
class Metrics {
 public:
  static constexpr size_t kMaxTitles = 50;
  static constexpr size_t kMaxTargets = 25;

  Metrics(const std::string& version, const std::string& compiler);
  ~Metrics();

  void count_call(std::string_view method, absl::StatusCode code, Duration took);
  void count_results(const cache::Title& title, const TargetName& target, v1::Outcome outcome,
                     uint64_t count);
  void count_wait(Duration waited);
  void count_compile(const TargetName& target, v1::Outcome outcome, Duration took);
  void count_lookups(const cache::Title& title, const TargetName& target, uint64_t hits,
                     uint64_t misses);
  void count_misses(const cache::Title& title, const std::string& reason, uint64_t count);

  void set_gauges(const Gauges& gauges);
  void set_ready(bool is_ready);
  // Of all titles.
  void set_devices(const std::map<cache::Title, Following>& devices);

  // In the text format.
  std::string write() const;

 private:
  struct Families;
  const std::unique_ptr<Families> families_;
};

}  // namespace kiln::ops
