// The views of what is stored: a release's shaders, one shader, its code, and searches.

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <set>

#include "cache/identity.h"
#include "proto/figures.h"
#include "proto/protocol.h"
#include "server/explain/differences.h"
#include "server/ops/views.h"
#include "server/releases/chunks.h"

namespace kiln::ops {
namespace {

using cache::Digest;
using internal::ModuleRecord;
using internal::Origin;
using internal::ReleaseRecord;
using protocol::Metric;

constexpr size_t kPageRows = 50;
constexpr size_t kMaxOffset = 10'000;
constexpr size_t kMaxMatches = 8;
constexpr size_t kMaxResults = 200;
constexpr size_t kMaxCodeBytes = size_t{2} << 20;
constexpr size_t kLeastDigestDigits = 6;
constexpr size_t kReleasesSearchedForLabel = 5;
constexpr absl::Duration kSearchTime = absl::Seconds(2);

// Every word must be in a name, in any case. Several hex digits may instead begin a digest.
class Pattern {
 public:
  explicit Pattern(const std::string& text)
      : words_(absl::StrSplit(absl::AsciiStrToLower(text), ' ', absl::SkipEmpty())) {}

  bool empty() const { return words_.empty(); }

  bool matches(const std::string& name) const {
    if (empty()) return true;
    const std::string lower = absl::AsciiStrToLower(name);
    return std::ranges::all_of(words_, [&](auto& word) { return absl::StrContains(lower, word); });
  }

  bool matches(const v1::Shader& shader) const {
    return matches(shader.label()) ||
           (words_.size() == 1 && words_[0].size() >= kLeastDigestDigits &&
            absl::BytesToHexString(shader.module_sha256()).starts_with(words_[0]));
  }

 private:
  std::vector<std::string> words_;
};

absl::Status for_each_shader(const Query& query, const ReleaseRecord& release,
                             absl::FunctionRef<void(const v1::Shader&)> visit) {
  return server::for_each_chunk<internal::Shaders>(query.daemon.store, release.shaders(),
                                                   [&](const internal::Shaders& chunk) {
                                                     std::ranges::for_each(chunk.shaders(), visit);
                                                     return absl::OkStatus();
                                                   });
}

absl::Status for_each_cost(const Query& query, const internal::BuildRecord& build,
                           absl::FunctionRef<void(const v1::Cost&)> visit) {
  return server::for_each_chunk<v1::Costs>(query.daemon.store, build.costs(),
                                           [&](const v1::Costs& chunk) {
                                             std::ranges::for_each(chunk.costs(), visit);
                                             return absl::OkStatus();
                                           });
}

// Newest first.
absl::StatusOr<std::vector<std::string>> list_release_names(const Query& query,
                                                            const cache::Title& title) {
  const auto releases = query.daemon.catalogue.list_releases(title);
  if (!releases.ok()) return releases.status();
  std::vector<std::string> names;
  for (auto one = releases->rbegin(); one != releases->rend(); ++one) names.push_back(one->name());
  return names;
}

Json describe_figures(const v1::ShaderStats& stats) {
  Json figures = {{"simd_width", stats.simd_width()}, {"limiting_unit", stats.limiting_unit()}};
  for (const Metric metric : protocol::kMetrics) {
    figures[name_of(metric)] = or_null(measure(stats, metric));
  }
  if (stats.has_occupancy()) figures["occupancy"] = stats.occupancy();
  return figures;
}

Json describe_cost(const v1::Cost& cost) {
  return {{"label", cost.shader().label()},
          {"module", absl::BytesToHexString(cost.shader().module_sha256())},
          {"entry", cost.entry()},
          {"stage", protocol::name_of(cost.stage())},
          {"cause", protocol::name_of(cost.outcome())},
          {"message", cost.message()},
          {"figures", cost.has_stats() ? describe_figures(cost.stats()) : Json()}};
}

bool has_failed(const v1::Cost& cost) { return cost.outcome() != v1::OUTCOME_CACHED; }

// One page of a build's shaders, costliest first, or of its failures.
absl::StatusOr<Json> rank_shaders(const Query& query, const internal::BuildRecord& build) {
  const v1::Target& target = build.summary().edition().target();
  std::string order = query["sort"];
  if (order.empty()) order = target.has_cpu() ? "instructions" : "cycles";
  const Metric* const metric =
      std::ranges::find(protocol::kMetrics, order, [](Metric one) { return name_of(one); });
  const bool wants_failures = order == "failed";
  if (metric == protocol::kMetrics.end() && !wants_failures) {
    return absl::InvalidArgumentError("`sort` must name a figure, or be `failed`");
  }
  size_t offset = 0;
  if (!query["offset"].empty() &&
      (!absl::SimpleAtoi(query["offset"], &offset) || offset > kMaxOffset)) {
    return absl::InvalidArgumentError(absl::StrCat("`offset` must be from 0 to ", kMaxOffset));
  }

  const Pattern pattern(query["q"]);
  std::multimap<double, v1::Cost, std::greater<>> best;
  size_t matches = 0;
  const absl::Status status = for_each_cost(query, build, [&](const v1::Cost& cost) {
    if (has_failed(cost) != wants_failures || !pattern.matches(cost.shader())) return;
    ++matches;
    const double figure = wants_failures ? 0 : measure(cost.stats(), *metric).value_or(0);
    if (best.size() == offset + kPageRows) {
      if (figure <= best.rbegin()->first) return;
      best.erase(std::prev(best.end()));
    }
    best.emplace(figure, cost);
  });
  if (!status.ok()) return status;

  Json shaders = Json::array();
  for (size_t rank = 0; const auto& [figure, cost] : best) {
    if (rank++ >= offset) shaders.push_back(describe_cost(cost));
  }
  return Json{{"sort", order},
              {"offset", offset},
              {"page", kPageRows},
              {"last_offset", kMaxOffset},
              {"matches", matches},
              {"most", best.empty() ? 0 : best.begin()->first},
              {"binaries", build.summary().binaries()},
              {"failures", build.summary().failures()},
              {"shaders", shaders}};
}

absl::Status search_title(const Query& query, const cache::Title& title, const Pattern& pattern,
                          Json& found) {
  const auto add = [&](const char* list, Json match) {
    match["title"] = title.name();
    if (found[list].size() < kMaxMatches && std::ranges::count(found[list], match) == 0) {
      found[list].push_back(std::move(match));
    }
  };
  const auto names = list_release_names(query, title);
  if (!names.ok()) return names.status();
  for (const std::string& name : *names) {
    if (pattern.matches(name)) add("releases", {{"release", name}});
  }
  if (found["shaders"].size() == kMaxMatches) return absl::OkStatus();
  const absl::StatusOr<Digest> digest = Digest::from_hex(query["q"], "digest");
  if (digest.ok() && query.daemon.store.find_module(title, *digest)) {
    add("shaders", {{"module", digest->hex()}});
    return absl::OkStatus();
  }
  if (names->empty()) return absl::OkStatus();
  const auto newest = query.daemon.catalogue.find_release(title, names->front());
  if (!newest.ok()) return newest.status();
  return for_each_shader(query, *newest, [&](const v1::Shader& shader) {
    if (found["shaders"].size() < kMaxMatches && !shader.module_sha256().empty() &&
        pattern.matches(shader)) {
      add("shaders",
          {{"label", shader.label()}, {"module", absl::BytesToHexString(shader.module_sha256())}});
    }
  });
}

// The module that a query names, with its results.
struct StoredModule {
  static absl::StatusOr<StoredModule> find(const Query& query) {
    const absl::StatusOr<Digest> file = Digest::from_hex(query["module"], "module");
    if (!file.ok()) return file.status();
    const cache::Store& store = query.daemon.store;
    const cache::Found<ModuleRecord> record = store.find_module(query.title, *file);
    if (!record.outage().ok()) return record.outage();
    if (!record) return StoredModule{*file};
    auto origins =
        store.list_records<Origin>(cache::Table::kOrigins, query.title, record->normal_sha256());
    if (!origins.ok()) return origins.status();
    return StoredModule{*file, *record, *std::move(origins)};
  }

  Digest file;
  // Nothing if the title lacks it.
  std::optional<ModuleRecord> record;
  std::vector<Origin> origins;
};

// How its constants, options and state differ from their defaults.
Json describe_variant(const Origin& origin, const ModuleRecord& record) {
  Origin plain = origin;
  plain.clear_constants();
  plain.mutable_settings()->clear_options();
  plain.mutable_settings()->clear_state();
  if (const auto settings = cache::ResolvedSettings::resolve(plain.settings()); settings.ok()) {
    *plain.mutable_settings() = settings->settings();
  }
  Json variant = Json::array();
  for (const auto& difference : server::compare(origin, plain, record).list) {
    variant.push_back(difference.what() + " = " + difference.asked());
  }
  return variant;
}

Json describe_results(const Query& query, const StoredModule& module) {
  Json results = Json::array();
  for (const Origin& origin : module.origins) {
    if (results.size() == kMaxResults) break;
    const auto key = Digest::from_bytes(origin.key(), "key");
    if (!key.ok()) continue;
    const auto artifact = query.daemon.store.find_artifact_unchecked(query.title, *key);
    if (!artifact) continue;
    results.push_back(
        {{"key", key->hex()},
         {"target", query.recorder.names().name(query.title, origin.settings().target()).target},
         {"entry", origin.entry()},
         {"stage", protocol::name_of(origin.stage())},
         {"variant", describe_variant(origin, *module.record)},
         {"is_current", origin.compiler() == cache::compiler_identity().view()},
         {"figures", describe_figures(artifact->stats())}});
  }
  return results;
}

// Only releases know what a module is called, and which of their targets it failed on.
absl::Status add_labels_and_failures(const Query& query, const Digest& file, Json& shader) {
  absl::StatusOr<std::vector<std::string>> names = list_release_names(query, query.title);
  if (!names.ok()) return names.status();
  const bool is_named = std::ranges::count(*names, query["release"]) != 0;
  names->resize(std::min(names->size(), kReleasesSearchedForLabel));
  if (is_named) names->insert(names->begin(), query["release"]);

  for (const std::string& name : *names) {
    const auto release = query.daemon.catalogue.find_release(query.title, name);
    if (!release.ok()) return release.status();
    std::set<std::string> labels;
    absl::Status status = for_each_shader(query, *release, [&](const v1::Shader& one) {
      if (one.module_sha256() == file.view() && labels.size() < kMaxMatches) {
        labels.insert(one.label());
      }
    });
    if (status.ok() && labels.empty()) continue;
    shader.update({{"labels", labels}, {"release", name}});
    for (const internal::BuildRecord& build : release->builds()) {
      if (build.summary().failures() == 0) continue;
      const TargetName target =
          query.recorder.names().name(query.title, build.summary().edition().target());
      status.Update(for_each_cost(query, build, [&](const v1::Cost& cost) {
        if (has_failed(cost) && cost.shader().module_sha256() == file.view() &&
            shader["failures"].size() < kMaxResults) {
          shader["failures"].emplace_back(describe_cost(cost))["target"] = target.target;
        }
      }));
    }
    return status;
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::InspectRequest::View> find_view(const std::string& name) {
  if (name == "ir") return v1::InspectRequest::VIEW_IR;
  if (name == "disassembly") return v1::InspectRequest::VIEW_DISASSEMBLY;
  if (name == "interface") return v1::InspectRequest::VIEW_INTERFACE;
  return absl::InvalidArgumentError("`view` must be ir, disassembly or interface");
}

}  // namespace

absl::StatusOr<Json> view_search(const Query& query) {
  const auto known = read_titles(query);
  if (!known.ok()) return known.status();
  Json found = {{"titles", Json::array()},
                {"releases", Json::array()},
                {"shaders", Json::array()},
                {"is_partial", false}};
  const Pattern pattern(query["q"]);
  if (pattern.empty()) return found;

  // The title that the viewer is looking at comes first.
  std::vector<cache::Title> titles;
  for (const auto& [title, activity] : *known) titles.push_back(title);
  if (const auto own = std::ranges::find(titles, query.title); own != titles.end()) {
    std::rotate(titles.begin(), own, own + 1);
  }
  const absl::Time deadline = absl::Now() + kSearchTime;
  for (const cache::Title& title : titles) {
    if (found["titles"].size() < kMaxMatches && pattern.matches(title.name())) {
      found["titles"].push_back({{"title", title.name()}});
    }
    // One damaged release must not hide the other titles' matches.
    if (absl::Now() > deadline || !search_title(query, title, pattern, found).ok()) {
      found["is_partial"] = true;
    }
  }
  return found;
}

absl::StatusOr<Json> view_shaders(const Query& query) {
  const auto names = list_release_names(query, query.title);
  if (!names.ok()) return names.status();
  Json json = {{"releases", *names}, {"targets", Json::array()}};
  if (names->empty() && query["release"].empty()) return json;
  const auto release = query.daemon.catalogue.find_release(
      query.title, query["release"].empty() ? names->front() : query["release"]);
  if (!release.ok()) return release.status();
  json["release"] = release->name();

  // Mesa's entries have no figures, so another target is the better default.
  const internal::BuildRecord* chosen = nullptr;
  const auto target_of = [](const auto& build) { return build.summary().edition().target(); };
  for (const internal::BuildRecord& build : release->builds()) {
    const v1::Target target = target_of(build);
    const std::string id = query.recorder.names().id(query.title, target);
    const TargetName name = query.recorder.names().name(query.title, target);
    json["targets"].push_back({{"id", id},
                               {"target", name.target},
                               {"driver", name.driver},
                               {"is_mesa", target.has_mesa()}});
    const bool is_better = !chosen || (target_of(*chosen).has_mesa() && !target.has_mesa());
    if (query["target"].empty() ? is_better : id == query["target"]) {
      chosen = &build;
      json["target"] = id;
    }
  }
  if (!chosen && query["target"].empty()) return json;
  if (!chosen) return absl::NotFoundError("the release is not built for that target");
  const absl::StatusOr<Json> page = rank_shaders(query, *chosen);
  if (!page.ok()) return page.status();
  json.update(*page);
  return json;
}

absl::StatusOr<Json> view_shader(const Query& query) {
  const absl::StatusOr<StoredModule> module = StoredModule::find(query);
  if (!module.ok()) return module.status();
  const absl::StatusOr<TitleActivity> activity = query.recorder.journal().read(query.title);
  if (!activity.ok()) return activity.status();

  Json shader = {{"module", module->file.hex()},
                 {"bytes", module->record ? Json(module->record->size()) : Json()},
                 {"results", describe_results(query, *module)},
                 {"more_results", module->origins.size() > kMaxResults},
                 {"labels", Json::array()},
                 {"failures", Json::array()}};
  const absl::Status status = add_labels_and_failures(query, module->file, shader);
  if (!status.ok()) return status;
  for (const Incident& failure : activity->failures()) {
    const auto is_same = [&](const Json& listed) { return listed["target"] == failure.target(); };
    if (failure.module_sha256() == module->file.view() &&
        std::ranges::none_of(shader["failures"], is_same)) {
      shader["failures"].push_back(describe(failure));
    }
  }
  return shader;
}

absl::StatusOr<Json> view_code(const Query& query) {
  const absl::StatusOr<StoredModule> module = StoredModule::find(query);
  if (!module.ok()) return module.status();
  const absl::StatusOr<Digest> key = Digest::from_hex(query["key"], "key");
  if (!key.ok()) return key.status();
  const auto view = find_view(query["view"]);
  if (!view.ok()) return view.status();
  const auto origin = std::ranges::find(module->origins, key->bytes(), &Origin::key);
  if (origin == module->origins.end()) return absl::NotFoundError("the title lacks that result");

  const cache::Found<std::string> file = module->record->has_built_module()
                                             ? cache::Found(module->record->built_module())
                                             : query.daemon.store.read_blob(module->file.view());
  if (!file) return file.failure(absl::NotFoundError("the module is no longer stored"));
  v1::InspectRequest request;
  request.set_module(*file);
  request.set_view(*view);
  *request.mutable_settings() = origin->settings();
  v1::Selection& selection = *request.mutable_selection();
  selection.set_entry(origin->entry());
  selection.set_stage(origin->stage());
  for (const auto& [id, bits] : origin->constants()) {
    v1::Constant& constant = *selection.add_constants();
    constant.set_id(id);
    constant.set_bits(bits);
  }

  const absl::StatusOr<std::string> text =
      query.daemon.scheduler.inspect(request, query.still_wanted);
  if (absl::IsUnavailable(text.status())) return text.status();
  // A compiler's refusal has a code that would mean something else in HTTP.
  if (!text.ok()) return absl::FailedPreconditionError(text.status().message());
  return Json{{"text", text->substr(0, kMaxCodeBytes)}, {"is_cut", text->size() > kMaxCodeBytes}};
}

}  // namespace kiln::ops
