// Finds out why devices missed, as `kiln why` would.

#pragma once

#include <kiln/v1/explain.pb.h>

#include <stop_token>
#include <string_view>

#include "server/explain/release_map.h"
#include "server/ops/recorder.h"
#include "server/releases/catalogue.h"
#include "server/scheduler.h"

namespace kiln::ops {

// The reasons that need no inquiry. docs/operator/monitoring.md lists them all.
inline constexpr std::string_view kNewPipeline = "new_pipeline";
inline constexpr std::string_view kUnexamined = "unexamined";

// For one thread.
class MissExplainer {
 public:
  MissExplainer(Recorder& recorder, const server::Catalogue& catalogue,
                server::Scheduler& scheduler)
      : recorder_(recorder), catalogue_(catalogue), scheduler_(scheduler) {}

  // Records a reason for each miss that the recorder has.
  void explain_all(const std::stop_token& stop);

 private:
  struct Finding {
    static Finding of(std::string_view reason, const absl::Status& detail) {
      Finding finding{reason};
      finding.explanation.set_message(std::string(detail.message()));
      return finding;
    }

    std::string_view reason = kUnexamined;
    v1::Explanation explanation;
  };

  Finding explain(const Unexplained& question, const v1::Miss& miss);
  absl::StatusOr<std::string> release_for(const Unexplained& question) const;

  Recorder& recorder_;
  const server::Catalogue& catalogue_;
  server::Scheduler& scheduler_;
  server::LastReleaseMap maps_;
};

}  // namespace kiln::ops
