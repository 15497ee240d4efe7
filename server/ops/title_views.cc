// The views of what has happened: to the service, to all titles, and to one.

#include <absl/strings/escaping.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <ranges>

#include "cache/identity.h"
#include "proto/protocol.h"
#include "server/ops/reach.h"
#include "server/ops/views.h"

namespace kiln::ops {
namespace {

constexpr size_t kFailuresInOverview = 8;

// Counts at each step of a range.
class Line {
 public:
  Line(const Range& range, absl::Time now)
      : range_(range), first_(range.first_step(now)), steps_(range.steps) {}

  void add(const Series& series) {
    for (const auto& [step, counts] : series.tracks(static_cast<int>(range_.index())).steps()) {
      // Another front end's clock may be a little ahead.
      const int64_t position = std::min((step - first_) / range_.step_seconds, range_.steps - 1);
      if (step >= first_) ops::add(steps_[position], counts);
    }
  }

  bool empty() const {
    return std::ranges::all_of(steps_, [](const Counts& one) { return one.ByteSizeLong() == 0; });
  }

  Json json() const {
    Json line;
    for (const Counts& counts : steps_) {
      line["hits"].push_back(counts.hits());
      line["misses"].push_back(counts.misses());
      line["failures"].push_back(counts.failures());
    }
    return line;
  }

 private:
  const Range& range_;
  const int64_t first_;
  std::vector<Counts> steps_;
};

// Adds up the series of any number of titles.
class Traffic {
 public:
  Traffic(const Range& range, absl::Time now) : range_(range), now_(now) {}

  void add(const TitleActivity& activity) {
    for (const Series& series : activity.series()) {
      const SeriesName name{series.kind(), series.label(), series.driver()};
      lines_.try_emplace(name, range_, now_).first->second.add(series);
    }
  }

  Json json() const {
    Json json = {{"range", describe(range_, now_)},
                 {"farm", Json::array()},
                 {"devices", Json::array()},
                 {"reasons", Json::array()}};
    for (const auto& [name, line] : lines_) {
      if (line.empty()) continue;
      Json described = line.json();
      described.update({{"label", name.label}, {"driver", name.driver}});
      const char* const list = name.kind == Series::KIND_FARM      ? "farm"
                               : name.kind == Series::KIND_DEVICES ? "devices"
                                                                   : "reasons";
      json[list].push_back(std::move(described));
    }
    return json;
  }

 private:
  const Range& range_;
  const absl::Time now_;
  std::map<SeriesName, Line> lines_;
};

Json total_of(const TitleActivity& activity, Series::Kind kind, Line line) {
  for (const Series& series : activity.series()) {
    if (series.kind() == kind) line.add(series);
  }
  return line.json();
}

Json describe_all(const Query& query, const cache::Title& title, const auto& incidents) {
  std::set<std::string> modules;
  for (const Incident& incident : incidents) {
    if (!incident.module_sha256().empty()) modules.insert(incident.module_sha256());
  }
  Labels::Found labels = query.labels.find(title, modules);
  Json list = Json::array();
  for (const Incident& incident : incidents) {
    list.emplace_back(describe(incident))
        .update({{"title", title.name()}, {"label", labels[incident.module_sha256()]}});
  }
  return list;
}

// A crash is recorded twice: by the worker, which knows the shader, and as the client's answer.
std::vector<Incident> distinct_failures(const TitleActivity& activity) {
  std::vector<Incident> list;
  for (const Incident& failure : activity.failures()) {
    const auto says_more = [&](const Incident& other) {
      return !other.target().empty() && other.message() == failure.message();
    };
    if (!failure.target().empty() || std::ranges::none_of(activity.failures(), says_more)) {
      list.push_back(failure);
    }
  }
  return list;
}

Json describe_latest_failures(const Query& query, const Journal::Activities& activities) {
  std::multimap<int64_t, std::pair<cache::Title, Incident>, std::greater<>> latest;
  for (const auto& [title, activity] : activities) {
    for (const Incident& failure : distinct_failures(activity)) {
      latest.emplace(failure.time(), std::pair(title, failure));
      if (latest.size() > kFailuresInOverview) latest.erase(std::prev(latest.end()));
    }
  }
  Json list = Json::array();
  for (const auto& [time, failure] : latest) {
    list.push_back(describe_all(query, failure.first, std::span(&failure.second, 1)).front());
  }
  return list;
}

Json describe_devices(const internal::Census& census) {
  return {{"count", weight_of_device(census) * census.devices_size()},
          {"is_estimate", weight_of_device(census) > 1}};
}

Json describe_quantiles(const Latencies& latencies) {
  return {{"count", latencies.count()},
          {"p50", or_null(latencies.quantile(0.5))},
          {"p95", or_null(latencies.quantile(0.95))},
          {"p99", or_null(latencies.quantile(0.99))}};
}

Json describe_period(const Period& period) {
  return {{"cached", period.cached},
          {"compiled", period.compiled},
          {"failed", period.failed},
          {"most_queued", period.most_queued},
          {"work_seconds", std::chrono::duration<double>(period.work).count()},
          {"store_bytes", period.store_bytes},
          {"compiles", describe_quantiles(period.compiles)},
          {"waits", describe_quantiles(period.waits)}};
}

Json describe_release(const Query& query, const v1::Release& release, Reach& reach) {
  Json builds = Json::array();
  for (const v1::Release::Build& build : release.builds()) {
    const v1::Target& target = build.edition().target();
    const std::string id = query.recorder.names().id(query.title, target);
    const TargetName name = query.recorder.names().name(query.title, target);
    builds.push_back({{"id", id},
                      {"target", name.target},
                      {"driver", name.driver},
                      {"binaries", build.binaries()},
                      {"failures", build.failures()},
                      {"bytes", build.edition().blob_bytes()},
                      {"devices", reach.by_release_and_target[{release.name(), id}]},
                      {"devices_of_target", reach.by_target[id]}});
  }
  return {{"name", release.name()},
          {"published", release.published()},
          {"shaders", release.shaders()},
          {"channels", std::vector(release.channels().begin(), release.channels().end())},
          {"devices", reach.by_release[release.name()]},
          {"builds", builds}};
}

}  // namespace

Json describe(const Range& range, absl::Time now) {
  return {{"name", range.name},
          {"first", range.first_step(now)},
          {"step", range.step_seconds},
          {"steps", range.steps},
          {"now", absl::ToUnixSeconds(now)}};
}

Json describe(const Incident& incident) {
  return {{"time", incident.time()},
          {"count", incident.count()},
          {"target", incident.target()},
          {"module", absl::BytesToHexString(incident.module_sha256())},
          {"pipeline", absl::BytesToHexString(incident.pipeline())},
          {"entry", incident.entry()},
          {"stage", protocol::name_of(incident.stage())},
          {"cause",
           incident.reason().empty() ? protocol::name_of(incident.outcome()) : incident.reason()},
          {"message", incident.message()},
          {"seconds", incident.seconds()}};
}

absl::StatusOr<Journal::Activities> read_titles(const Query& query) {
  const auto may_read = [&](const cache::Title& title) {
    return query.caller.may(v1::ROLE_READ, title).ok();
  };
  absl::StatusOr<Journal::Activities> activities = query.recorder.journal().read_all(may_read);
  if (!activities.ok()) return activities;
  const auto with_releases = query.daemon.store.list_titles(cache::Table::kReleases);
  if (!with_releases.ok()) return with_releases.status();
  for (const cache::Title& title : *with_releases) {
    if (may_read(title)) activities->try_emplace(title);
  }
  return activities;
}

absl::StatusOr<Json> view_service(const Query& query) {
  const absl::Time now = absl::Now();
  const Range& range = query.range;
  const Gauges gauges = query.daemon.read_gauges();
  query.recorder.timeline().sample(gauges, now);
  const Timeline::Periods periods = query.recorder.timeline().periods(range);

  Period total;
  Json steps = Json::array();
  for (int64_t step = range.first_step(now); step <= range.step_of(now);
       step += range.step_seconds) {
    const auto period = periods.find(step);
    steps.push_back(period == periods.end() ? Json() : describe_period(period->second));
    if (period != periods.end()) total.add(period->second);
  }
  Json methods = Json::array();
  for (const auto& [method, calls] : total.calls) {
    methods.push_back(describe_quantiles(calls.latencies));
    methods.back().update(
        {{"method", method}, {"errors", calls.errors}, {"refusals", calls.refusals}});
  }
  return Json{{"range", describe(range, now)},
              {"version", KILN_VERSION},
              {"compiler", cache::compiler_identity().hex()},
              {"problem", std::string(query.daemon.check_ready().message())},
              {"is_cache", query.daemon.store.shared() != nullptr},
              {"queued", gauges.queued},
              {"running", gauges.running},
              {"workers", gauges.workers},
              {"store_bytes", gauges.store_bytes},
              {"store_limit_bytes", gauges.store_limit_bytes},
              {"disk_free_bytes", gauges.disk_free_bytes},
              {"total", describe_period(total)},
              {"steps", steps},
              {"methods", methods}};
}

absl::StatusOr<Json> view_titles(const Query& query) {
  const absl::StatusOr<Journal::Activities> activities = read_titles(query);
  if (!activities.ok()) return activities.status();

  const absl::Time now = absl::Now();
  const Line blank(query.range, now);
  Traffic traffic(query.range, now);
  Json titles = Json::array();
  for (const auto& [title, activity] : *activities) {
    traffic.add(activity);
    titles.push_back({{"name", title.name()},
                      {"farm", total_of(activity, Series::KIND_FARM, blank)},
                      {"devices", total_of(activity, Series::KIND_DEVICES, blank)},
                      {"fleet", describe_devices(activity.census())}});
  }
  Json json = traffic.json();
  json.update({{"titles", titles}, {"failures", describe_latest_failures(query, *activities)}});
  return json;
}

absl::StatusOr<Json> view_title(const Query& query) {
  const absl::StatusOr<TitleActivity> activity = query.recorder.journal().read(query.title);
  if (!activity.ok()) return activity.status();
  Traffic traffic(query.range, absl::Now());
  traffic.add(*activity);
  Json json = traffic.json();
  json.update({{"fleet", describe_devices(activity->census())},
               {"failures", describe_all(query, query.title, distinct_failures(*activity))},
               {"misses", describe_all(query, query.title, activity->misses())},
               {"compiles", describe_all(query, query.title, activity->compiles())}});
  return json;
}

absl::StatusOr<Json> view_releases(const Query& query) {
  const auto releases = query.daemon.catalogue.list_releases(query.title);
  if (!releases.ok()) return releases.status();
  const auto channels = query.daemon.catalogue.list_channels(query.title);
  if (!channels.ok()) return channels.status();
  const absl::StatusOr<TitleActivity> activity = query.recorder.journal().read(query.title);
  if (!activity.ok()) return activity.status();

  Reach reach = Reach::of(activity->census(), *channels);
  Json json = {{"fleet", describe_devices(activity->census())},
               {"without_release", reach.by_release[""]},
               {"releases", Json::array()},
               {"channels", Json::array()}};
  for (const v1::Release& release : std::views::reverse(*releases)) {
    json["releases"].push_back(describe_release(query, release, reach));
  }
  for (const v1::Pointer& pointer : *channels) {
    const Following& following = reach.by_channel[pointer.channel()];
    json["channels"].push_back({{"name", pointer.channel()},
                                {"release", pointer.release()},
                                {"current", following.current},
                                {"behind", following.behind}});
  }
  return json;
}

}  // namespace kiln::ops
