// `kiln report` and `kiln diff`.

#include <absl/strings/str_cat.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "cache/file.h"
#include "client/cli/print.h"
#include "client/cli/report_commands.h"
#include "client/cli/table.h"
#include "client/report/budget.h"
#include "client/report/page.h"
#include "proto/protocol.h"

namespace kiln::cli {
namespace {

using report::Change;
using report::Metric;
using report::Shader;
using report::TargetCosts;
using Json = nlohmann::ordered_json;

Json json_of(const std::optional<v1::Cost>& cost) {
  if (!cost) return nullptr;
  if (!cost->has_stats()) {
    return {{"status", protocol::name_of(cost->outcome())}, {"message", cost->message()}};
  }
  Json json = fields_of(cost->stats());
  if (const auto cycles = report::measure(cost, Metric::kCycles)) json["cycles"] = *cycles;
  return json;
}

Json json_of(const TargetCosts& costs) {
  Json json = {{"target", costs.target},
               {"failures", costs.failures()},
               {"download_bytes", costs.download.bytes()},
               {"download_blobs", costs.download.blobs()}};
  for (const Metric metric : report::kMetrics) {
    if (metric == Metric::kCycles && costs.main_metric() != metric) continue;
    if (costs.is_comparison) json["total_before"][name_of(metric)] = costs.total(metric).before;
    json["total"][name_of(metric)] = costs.total(metric).after;
  }
  Json& shaders = json["shaders"] = Json::array();
  for (const Shader& shader : costs.shaders) {
    Json& line = shaders.emplace_back(Json{{"label", shader.latest().shader().label()},
                                           {"entry", shader.latest().entry()},
                                           {"stage", protocol::name_of(shader.latest().stage())}});
    if (costs.is_comparison) {
      line["change"] = name_of(shader.change());
      line["before"] = json_of(shader.before);
    }
    line["stats"] = json_of(shader.after);
  }
  return json;
}

void print_as_json(const report::Costs& costs, const std::vector<std::string>& breaches) {
  Json json = {{"title", costs.title}, {"release", costs.release}, {"over_budget", breaches}};
  if (costs.earlier_release) {
    json["earlier_release"] = *costs.earlier_release;
    json["dropped_targets"] = costs.dropped_targets;
  }
  for (const TargetCosts& target : costs.targets) json["targets"].push_back(json_of(target));
  std::cout << one_line(json) << '\n';
}

Figure figure_of(const Shader& shader, Metric metric) {
  const std::optional<double> before = report::measure(shader.before, metric);
  const std::optional<double> after = report::measure(shader.after, metric);
  if (!after) return {"-"};
  const bool has_changed = before && before != after;
  return {report::format_number(*after) +
          (has_changed ? " (" + report::format_growth(*before, *after) + ")" : "")};
}

void print_summary(const TargetCosts& costs) {
  std::string line = costs.target + ":";
  if (costs.is_comparison) {
    for (auto change = Change::kBroken; change <= Change::kSame;
         change = Change(static_cast<int>(change) + 1)) {
      if (const size_t count = costs.count(change))
        absl::StrAppend(&line, " ", count, " ", name_of(change), ",");
    }
  } else {
    absl::StrAppend(&line, " ", costs.shaders.size(), " shaders, ", costs.failures(), " failed,");
  }
  for (const Metric metric : {costs.main_metric(), Metric::kSpills}) {
    const auto [before, after] = costs.total(metric);
    absl::StrAppend(
        &line, " ",
        costs.is_comparison ? report::format_growth(before, after) : report::format_number(after),
        " ", name_of(metric), ",");
  }
  std::cout << printable(
      absl::StrCat(line, " ", to_text(ByteCount{costs.download.bytes()}), " to download\n"));
}

void print_as_table(const TargetCosts& costs, size_t top) {
  print_summary(costs);
  const size_t count = costs.shaders.size() - costs.count(Change::kSame);
  std::vector<TableRow> rows;
  for (const Shader& shader :
       std::span(costs.shaders).first(top == 0 ? count : std::min(count, top))) {
    TableRow& row = rows.emplace_back();
    if (costs.is_comparison) row.emplace_back("change", name_of(shader.change()));
    for (const Metric metric : report::kMetrics)
      row.emplace_back(name_of(metric), figure_of(shader, metric));
    row.emplace_back("limit", shader.latest().stats().limiting_unit());
    row.emplace_back("stage", protocol::name_of(shader.latest().stage()));
    row.emplace_back("shader", shader.name());
  }
  print_columns(rows);
  if (rows.size() < count)
    std::cout << "and " << count - rows.size() << " more; --top 0 shows all\n";
}

absl::StatusOr<Exit> answer(const DaemonFlags& daemon, const std::optional<std::string>& earlier,
                            const CostFlags& flags) {
  report::Question question{daemon.title, earlier, flags.release};
  for (const std::string& name : flags.targets) {
    const absl::StatusOr<FoundTarget> found = find_edition_target(name);
    if (!found.ok()) return found.status();
    question.targets.push_back(found->target);
  }
  std::vector<report::Budget> budgets;
  for (const std::string& text : flags.budgets) {
    const absl::StatusOr<report::Budget> budget = report::Budget::parse(text);
    if (!budget.ok()) return budget.status();
    budgets.push_back(*budget);
  }
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();
  const absl::StatusOr<report::Costs> costs = report::fetch_costs(**connection, question);
  if (!costs.ok()) return costs.status();

  std::vector<std::string> breaches;
  for (const report::Budget& budget : budgets) {
    const absl::StatusOr<std::vector<std::string>> found = budget.check(*costs);
    if (!found.ok()) return found.status();
    breaches.insert(breaches.end(), found->begin(), found->end());
  }
  if (flags.json) {
    print_as_json(*costs, breaches);
  } else {
    for (const char* gap = ""; const TargetCosts& target : costs->targets) {
      std::cout << std::exchange(gap, "\n");
      print_as_table(target, flags.top);
    }
  }
  for (const std::string& target : costs->dropped_targets) {
    print_log(
        absl::StrCat("the release ", costs->release, " is no longer built for ", target, "\n"));
  }
  for (const std::string& breach : breaches) print_log("over budget: " + breach + "\n");
  if (flags.html) {
    const absl::Status status =
        cache::replace_file(*flags.html, report::write_page(*costs, breaches));
    if (!status.ok()) return cache::about(*flags.html, status);
  }
  return breaches.empty() ? Exit::kSuccess : Exit::kFailure;
}

}  // namespace

absl::StatusOr<Exit> report_costs(const DaemonFlags& daemon, const CostFlags& flags) {
  return answer(daemon, std::nullopt, flags);
}

absl::StatusOr<Exit> diff(const DaemonFlags& daemon, const DiffFlags& flags) {
  return answer(daemon, flags.earlier, flags.costs);
}

}  // namespace kiln::cli
