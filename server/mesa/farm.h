// Keeps each release's Mesa editions up with the fleet's drivers and captures.

#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <thread>

#include "mesa/shelf.h"
#include "server/mesa/captures.h"
#include "server/mesa/edition.h"
#include "server/mesa/options.h"
#include "server/mesa/profiles.h"

namespace kiln::server {

// For any number of threads. Destroy it before the scheduler.
class MesaFarm {
 public:
  MesaFarm(const MesaOptions& options, cache::Store& store, Scheduler& scheduler,
           Catalogue& catalogue, const mesa::Shelf& shelf, ops::Events& events);
  ~MesaFarm();

  Profiles& profiles() { return profiles_; }
  Captures& captures() { return captures_; }

  // Says why this daemon cannot build for the profile.
  absl::Status check_driver(const v1::Registration& registration) const;

  // For a publisher: every pipeline is tried, also those that failed before.
  absl::StatusOr<internal::BuildRecord> build(const EditionOrder& order);
  // Makes `build`, which is of `source`, the edition for its profile, unless that has overtaken it.
  absl::Status adopt(const cache::Title& title, const internal::ReleaseRecord& source,
                     const internal::BuildRecord& build);

  // It is asked before a build starts, and may refuse.
  using Permit = absl::FunctionRef<absl::Status()>;
  absl::StatusOr<v1::Preparation> prepare(const cache::Title& title,
                                          const v1::PrepareRequest& request, Permit permit);

 private:
  using Clock = std::chrono::steady_clock;

  struct Subject {
    cache::Title title;
    std::string release;
    std::string profile;

    auto operator<=>(const Subject&) const = default;
  };

  // A build that belongs to no call.
  struct Errand {
    Progress progress;
    // Only one that failed is kept once it has ended.
    absl::Status failure;
    std::optional<Clock::time_point> ended;
  };

  absl::StatusOr<internal::BuildRecord> build(const EditionOrder& order,
                                              const internal::BuildRecord* base,
                                              Progress& progress);
  absl::StatusOr<std::shared_ptr<Errand>> find_or_start_errand(const Subject& subject,
                                                               const v1::Registration& registration,
                                                               Permit permit);
  absl::Status watch(const Errand& errand, Clock::duration longest, v1::Preparation& preparation);
  absl::Status catch_up(const Subject& subject, Progress& progress, const std::stop_token& stop);
  void run_errands(const std::stop_token& stop);
  void retire_stale_profiles(const std::stop_token& stop);

  cache::Store& store_;
  Scheduler& scheduler_;
  Catalogue& catalogue_;
  const mesa::Shelf& shelf_;
  ops::Events& events_;
  Profiles profiles_;
  Captures captures_;

  std::mutex mutex_;
  std::condition_variable_any has_changed_;
  std::map<Subject, std::shared_ptr<Errand>> errands_;
  std::deque<Subject> queue_;
  std::vector<std::jthread> builders_;
  std::jthread retirer_;
};

}  // namespace kiln::server
