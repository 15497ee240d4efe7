// What the dashboard's pages ask for, as JSON. The caller has been let in by then.

#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <string>

#include "server/access/caller.h"
#include "server/ops/json.h"
#include "server/ops/monitor.h"
#include "server/ops/recorder.h"
#include "server/ops/release_reading.h"

namespace kiln::ops {

// One request.
struct Query {
  const Watched& daemon;
  Recorder& recorder;
  Labels& labels;
  const server::Caller& caller;
  std::map<std::string, std::string> parameters;
  server::StillWanted still_wanted;

  // From the parameters `title` and `range`.
  cache::Title title;
  const Range& range;

  // Empty if absent.
  std::string operator[](const std::string& name) const {
    const auto found = parameters.find(name);
    return found == parameters.end() ? "" : found->second;
  }
};

// Those with activity or releases that the caller may read.
absl::StatusOr<Journal::Activities> read_titles(const Query& query);
Json describe(const Range& range, absl::Time now);
Json describe(const Incident& incident);

absl::StatusOr<Json> view_service(const Query& query);

absl::StatusOr<Json> view_titles(const Query& query);
absl::StatusOr<Json> view_title(const Query& query);
absl::StatusOr<Json> view_releases(const Query& query);

absl::StatusOr<Json> view_search(const Query& query);
absl::StatusOr<Json> view_shaders(const Query& query);
absl::StatusOr<Json> view_shader(const Query& query);
absl::StatusOr<Json> view_code(const Query& query);

}  // namespace kiln::ops
