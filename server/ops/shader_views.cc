// The views that look through many shaders: a release's costliest, and searches.

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>

#include <algorithm>

#include "proto/figures.h"
#include "server/ops/release_reading.h"
#include "server/ops/views.h"

namespace kiln::ops {
namespace {

using cache::Digest;
using protocol::Metric;

constexpr size_t kPageRows = 25;
constexpr size_t kMaxOffset = 10'000;
constexpr size_t kMaxMatches = 8;
constexpr size_t kLeastDigestDigits = 6;
constexpr absl::Duration kSearchTime = absl::Seconds(2);

// Every word must be in a name, in any case. Several hex digits may instead begin a digest.
class Pattern {
 public:
  explicit Pattern(const std::string& text)
      : words_(absl::StrSplit(absl::AsciiStrToLower(text), ' ', absl::SkipEmpty())),
        may_be_digest_(words_.size() == 1 && words_[0].size() >= kLeastDigestDigits &&
                       std::ranges::all_of(words_[0], absl::ascii_isxdigit)) {}

  bool empty() const { return words_.empty(); }

  bool matches(const std::string& name) const {
    if (empty()) return true;
    const std::string lower = absl::AsciiStrToLower(name);
    return std::ranges::all_of(words_, [&](auto& word) { return absl::StrContains(lower, word); });
  }

  bool matches(const v1::Shader& shader) const {
    return matches(shader.label()) ||
           (may_be_digest_ &&
            absl::BytesToHexString(shader.module_sha256()).starts_with(words_[0]));
  }

 private:
  std::vector<std::string> words_;
  bool may_be_digest_;
};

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
  // Of two that tie, the longer comes first.
  std::multimap<std::pair<double, uint32_t>, v1::Cost, std::greater<>> best;
  size_t matches = 0;
  absl::Status status = for_each_cost(query.daemon.catalogue, build, [&](const v1::Cost& cost) {
    if (has_failed(cost) != wants_failures || !pattern.matches(cost.shader())) return;
    ++matches;
    const std::pair figure(wants_failures ? 0 : measure(cost.stats(), *metric).value_or(0),
                           cost.stats().instructions());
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
              {"most", best.empty() ? 0 : best.begin()->first.first},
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
  const auto names = list_release_names(query.daemon.catalogue, title);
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
  return for_each_shader(query.daemon.catalogue, *newest, [&](const v1::Shader& shader) {
    if (found["shaders"].size() < kMaxMatches && !shader.module_sha256().empty() &&
        pattern.matches(shader)) {
      add("shaders",
          {{"label", shader.label()}, {"module", absl::BytesToHexString(shader.module_sha256())}});
    }
  });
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
  const auto names = list_release_names(query.daemon.catalogue, query.title);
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

}  // namespace kiln::ops
