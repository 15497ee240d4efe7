#include "server/explain/why.h"

#include <algorithm>

#include "cache/identity.h"
#include "cache/module_record.h"
#include "server/explain/differences.h"

namespace kiln::server {
namespace {

using cache::Digest;
using internal::ModuleRecord;
using internal::Origin;
using v1::Explanation;

constexpr size_t kDigitsShown = 12;

struct Candidate {
  Origin origin;
  // Of the raw file. It is what a pack is searched by, and the store needs only the normal form.
  std::optional<Digest> file;
  std::optional<std::string> failure;
};

class Inquiry {
 public:
  Inquiry(const v1::WhyRequest& request, const Catalogue& catalogue, cache::Title title,
          Digest file)
      : request_(request),
        catalogue_(catalogue),
        store_(catalogue.store()),
        title_(std::move(title)),
        file_(file),
        stored_(find_description(store_, title_, file_)) {}

  absl::StatusOr<v1::Explanations> run(LastReleaseMap& maps, Scheduler& scheduler,
                                       StillWanted still_wanted) {
    const auto settings = cache::ResolvedSettings::resolve(request_.settings());
    if (!settings.ok()) return settings.status();
    v1::Explanations answer;
    if (!stored_ && !request_.has_module()) {
      answer.add_explanations()->set_verdict(Explanation::VERDICT_UNKNOWN_MODULE);
      return answer;
    }
    const absl::StatusOr<ModuleRecord> record =
        stored_ ? *stored_ : scheduler.describe_module(request_.module(), still_wanted);
    if (!record.ok()) return record.status();
    record_ = *record;
    const auto entries = cache::select_entry_points(record_, request_.selection());
    if (!entries.ok()) return entries.status();
    has_file_ = stored_.has_value();
    if (is_of_release()) {
      if (absl::Status status = search_release(maps); !status.ok()) return status;
    }

    for (const internal::EntryPoint& entry : *entries) {
      absl::StatusOr<Origin> asked =
          cache::make_origin(record_, request_.selection(), entry.name(), entry.stage(), *settings);
      if (!asked.ok()) return asked.status();
      // A device takes the binaries of whichever compiler the release was built with.
      if (!is_of_release()) {
        asked->set_compiler(cache::compiler_identity().bytes());
        search_store(*asked, *settings);
      }
      *answer.add_explanations() = explain(*asked);
    }
    return answer;
  }

 private:
  bool is_of_release() const { return !request_.release().empty(); }

  // A module may have very many results, so a hit is found by its key.
  void search_store(const Origin& asked, const cache::ResolvedSettings& settings) {
    const spirv::Specialisation constants =
        cache::select_constants(record_, request_.selection()).value();
    const Digest key =
        cache::make_key({.compiler = cache::compiler_identity(),
                         .module = Digest::from_bytes(record_.normal_sha256(), "module").value(),
                         .entry = asked.entry(),
                         .stage = asked.stage(),
                         .specialisation = constants,
                         .settings = settings});
    candidates_.clear();
    if (store_.find_artifact(title_, key)) {
      candidates_.emplace_back(Candidate{asked}).origin.set_key(key.bytes());
      return;
    }
    // The service tells of an outage.
    auto origins =
        store_.list_records<Origin>(cache::Table::kOrigins, title_, record_.normal_sha256());
    if (!origins.ok()) return;
    for (Origin& origin : *origins) {
      candidates_.push_back({std::move(origin)});
    }
  }

  absl::Status search_release(LastReleaseMap& maps) {
    const auto release = catalogue_.find_release(title_, request_.release());
    if (!release.ok()) return release.status();
    const auto map = maps.of(store_, title_, *release);
    if (!map.ok()) return map.status();
    absl::Status status = (*map)->for_each_cost(
        store_, record_.normal_sha256(),
        [&](const v1::Cost& cost, const v1::Target& target) { consider(cost, target); });
    has_file_ = std::ranges::count(candidates_, file_, &Candidate::file) != 0;
    return status;
  }

  void consider(const v1::Cost& cost, const v1::Target& target) {
    const v1::Shader& shader = cost.shader();
    const Digest file = Digest::from_bytes(shader.module_sha256(), "module").value();
    if (file != file_) {
      const std::optional<ModuleRecord> other = store_.find_module(title_, file);
      if (!other || other->normal_sha256() != record_.normal_sha256()) return;
    }
    const auto settings = cache::ResolvedSettings::resolve(settings_for(shader, target));
    if (!settings.ok()) return;
    auto origin =
        cache::make_origin(record_, shader.selection(), cost.entry(), cost.stage(), *settings);
    if (!origin.ok()) return;
    origin->set_key(cost.key());
    candidates_.push_back({*std::move(origin), file});
    if (cost.outcome() != v1::OUTCOME_CACHED) candidates_.back().failure = cost.message();
  }

  Differences differences_from(const Candidate& candidate, const Origin& asked) const {
    Differences differences = compare(asked, candidate.origin, record_);
    if (!has_file_) {
      Explanation::Difference& difference = differences.list.emplace_back();
      difference.set_what("debug text or ids");
      difference.set_asked("file " + file_.hex().substr(0, kDigitsShown));
      difference.set_stored(candidate.file ? "file " + candidate.file->hex().substr(0, kDigitsShown)
                                           : "another file");
      ++differences.distance;
    }
    return differences;
  }

  bool can_be_fetched(const Candidate& candidate) const {
    const auto key = Digest::from_bytes(candidate.origin.key(), "key");
    return is_of_release() || (key.ok() && store_.find_artifact(title_, *key));
  }

  Explanation explain(const Origin& asked) const {
    Explanation explanation;
    explanation.set_entry(asked.entry());
    explanation.set_stage(asked.stage());
    const bool is_known = has_file_ || (is_of_release() && !candidates_.empty());
    explanation.set_verdict(is_known ? Explanation::VERDICT_NO_RESULT
                                     : Explanation::VERDICT_UNKNOWN_MODULE);
    uint32_t nearest = ~0U;
    for (const Candidate& candidate : candidates_) {
      const Differences differences = differences_from(candidate, asked);
      const bool is_same = differences.distance == 0;
      if (differences.distance >= nearest || (candidate.failure && !is_same) ||
          !can_be_fetched(candidate)) {
        continue;
      }
      nearest = differences.distance;
      explanation.mutable_differences()->Assign(differences.list.begin(), differences.list.end());
      explanation.set_key(candidate.origin.key());
      explanation.set_message(candidate.failure.value_or(""));
      explanation.set_verdict(candidate.failure ? Explanation::VERDICT_FAILED
                              : is_same         ? Explanation::VERDICT_HIT
                                                : Explanation::VERDICT_DIFFERS);
      if (is_same) break;
    }
    return explanation;
  }

  const v1::WhyRequest& request_;
  const Catalogue& catalogue_;
  const cache::Store& store_;
  const cache::Title title_;
  const Digest file_;
  const std::optional<ModuleRecord> stored_;
  ModuleRecord record_;
  // If so, it finds the results of every file with its normal form.
  bool has_file_ = false;
  std::vector<Candidate> candidates_;
};

}  // namespace

std::optional<ModuleRecord> find_description(const cache::Store& store, const cache::Title& title,
                                             const Digest& file) {
  std::optional<ModuleRecord> record = store.find_module(title, file);
  if (record && !is_described(*record)) record.reset();
  return record;
}

absl::StatusOr<v1::Explanations> explain(const v1::WhyRequest& request, const Catalogue& catalogue,
                                         LastReleaseMap& maps, Scheduler& scheduler,
                                         StillWanted still_wanted) {
  const absl::StatusOr<cache::Title> title = cache::Title::parse(request.title());
  if (!title.ok()) return title.status();
  const absl::StatusOr<Digest> file =
      request.has_module() ? Digest::of(request.module())
                           : Digest::from_bytes(request.module_sha256(), "module_sha256");
  if (!file.ok()) return file.status();
  return Inquiry(request, catalogue, *title, *file).run(maps, scheduler, still_wanted);
}

}  // namespace kiln::server
