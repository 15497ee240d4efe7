#include "server/ops/miss_reasons.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/time/clock.h>

#include "cache/module_record.h"
#include "server/explain/why.h"

namespace kiln::ops {
namespace {

using v1::Explanation;

// By how a difference's name begins. The first row that any difference fits is the reason.
constexpr std::pair<std::string_view, std::string_view> kReasonOfDifference[] = {
    {"entry point", "entry_point"}, {"target", "target"},
    {"constant", "constants"},      {"state", "state"},
    {"options", "options"},         {"debug text", "debug_text"}};

std::string_view reason_of(const Explanation& explanation) {
  switch (explanation.verdict()) {
    case Explanation::VERDICT_HIT: return "damaged_pack";
    case Explanation::VERDICT_FAILED: return "failed";
    case Explanation::VERDICT_DIFFERS: break;
    default: return "not_in_release";
  }
  for (const auto& [prefix, reason] : kReasonOfDifference) {
    for (const Explanation::Difference& difference : explanation.differences()) {
      if (difference.what().starts_with(prefix)) return reason;
    }
  }
  return kUnexamined;
}

std::string message_of(const Explanation& explanation) {
  if (explanation.differences().empty()) return explanation.message();
  return absl::StrJoin(explanation.differences(), "; ",
                       [](std::string* out, const Explanation::Difference& difference) {
                         absl::StrAppend(out, difference.what(), ": asked for ", difference.asked(),
                                         ", the release has ", difference.stored());
                       });
}

}  // namespace

// A device that asks on demand does not say what it holds. Most follow the default channel.
absl::StatusOr<std::string> MissExplainer::release_for(const Unexplained& question) const {
  if (question.release) return *question.release;
  const absl::StatusOr<v1::Pointer> stable = catalogue_.find_channel(question.title, "stable");
  if (stable.ok()) return stable->release();
  if (absl::IsNotFound(stable.status())) return "";
  return stable.status();
}

MissExplainer::Finding MissExplainer::explain(const Unexplained& question, const v1::Miss& miss) {
  const auto file = cache::Digest::from_bytes(miss.module_sha256(), "module");
  const absl::StatusOr<std::string> release = release_for(question);
  if (!file.ok() || !release.ok()) return {};
  const auto record = catalogue_.store().find_module(question.title, *file);
  if (!record) return {record.outage().ok() ? "unknown_module" : kUnexamined};
  if (!server::is_described(*record)) return {release->empty() ? "no_release" : "not_in_release"};
  if (const auto entries = cache::select_entry_points(*record, miss.selection()); !entries.ok()) {
    return Finding::of("entry_point", entries.status());
  }
  if (const auto constants = cache::select_constants(*record, miss.selection()); !constants.ok()) {
    return Finding::of("constants", constants.status());
  }
  if (release->empty()) return {"no_release"};

  v1::WhyRequest request;
  request.set_title(question.title.name());
  request.set_module_sha256(miss.module_sha256());
  *request.mutable_selection() = miss.selection();
  *request.mutable_settings() = miss.settings();
  request.set_release(*release);
  const absl::StatusOr<v1::Explanations> answer =
      server::explain(request, catalogue_, maps_, scheduler_, [] { return true; });
  if (!answer.ok()) return Finding::of(kUnexamined, answer.status());
  const Explanation& first = answer->explanations(0);
  Finding finding{reason_of(first), first};
  // The guess at its release was wrong, or it has synced none.
  if (!question.release && first.verdict() == Explanation::VERDICT_HIT) {
    finding.reason = "no_release";
  }
  return finding;
}

void MissExplainer::explain_all(const std::stop_token& stop) {
  for (const auto& [question, count] : recorder_.take_misses()) {
    v1::Miss miss;
    miss.ParseFromString(question.miss);
    const Finding finding = stop.stop_requested() ? Finding() : explain(question, miss);
    recorder_.count_reason(question.title, finding.reason, count);

    Incident incident;
    incident.set_time(absl::ToUnixSeconds(absl::Now()));
    incident.set_count(count);
    incident.set_target(recorder_.names().name(question.title, miss.settings().target()).target);
    incident.set_module_sha256(miss.module_sha256());
    incident.set_entry(miss.selection().entry());
    incident.set_stage(finding.explanation.stage());
    incident.set_reason(std::string(finding.reason));
    incident.set_message(message_of(finding.explanation));
    recorder_.journal().add(question.title,
                            [&](TitleActivity& activity) { *activity.add_misses() = incident; });
  }
}

}  // namespace kiln::ops
