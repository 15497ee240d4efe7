#include "client/report/costs.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>

#include "cache/key.h"
#include "cache/title.h"
#include "client/releases.h"
#include "client/report/pairing.h"

namespace kiln::report {
namespace {

using Build = v1::Release::Build;
using client::build_for;

bool has_code(const std::optional<v1::Cost>& cost) { return cost && cost->has_stats(); }

v1::EditionName name_of(const v1::Edition& edition) {
  v1::EditionName name;
  name.set_title(edition.title());
  name.set_release(edition.release());
  *name.mutable_target() = edition.target();
  return name;
}

void put_in_order(TargetCosts& costs) {
  const Metric metric = costs.main_metric();
  std::vector<std::tuple<Change, double, size_t>> ranks;
  for (const Shader& shader : costs.shaders) {
    const std::optional<double> before = measure(shader.before, metric);
    const std::optional<double> after = measure(shader.after, metric);
    const double weight = before && after ? std::abs(growth(*before, *after)) : after.value_or(0);
    ranks.emplace_back(shader.change(), -weight, ranks.size());
  }
  std::ranges::sort(ranks);
  std::vector<Shader> shaders = std::exchange(costs.shaders, {});
  for (const auto& [change, weight, place] : ranks)
    costs.shaders.push_back(std::move(shaders[place]));
}

absl::StatusOr<TargetCosts> fetch_target(client::Connection& connection, const Question& question,
                                         const Build* earlier, const Build& build) {
  Pairing pairing;
  const auto add = [&](const Build& one, Pairing::Side side) {
    v1::ListCostsRequest request;
    *request.mutable_edition() = name_of(one.edition());
    return connection.stream<v1::Costs>(request, [&](const v1::Costs& costs) {
      for (const v1::Cost& cost : costs.costs()) pairing.add(cost, side);
      return absl::OkStatus();
    });
  };
  absl::Status status = add(build, Pairing::Side::kAfter);
  if (earlier != nullptr) status.Update(add(*earlier, Pairing::Side::kBefore));
  v1::MeasureStepRequest request;
  *request.mutable_to() = name_of(build.edition());
  if (earlier != nullptr) request.set_from(earlier->edition().release());
  const absl::StatusOr<v1::Step> step = status.ok() ? connection.ask<v1::Step>(request) : status;
  if (!step.ok()) return step.status();

  TargetCosts costs{build.target(), pairing.take(), *step, question.earlier.has_value()};
  put_in_order(costs);
  return costs;
}

}  // namespace

std::string name_of(Change change) {
  return std::array{
      "broken", "worse", "better", "mended", "added", "removed", "same"}[static_cast<size_t>(
      change)];
}

std::optional<double> measure(const std::optional<v1::Cost>& cost, Metric metric) {
  return has_code(cost) ? protocol::measure(cost->stats(), metric) : std::nullopt;
}

double growth(double before, double after) {
  if (before == after) return 0;
  return before == 0 ? std::numeric_limits<double>::infinity() : (after - before) / before;
}

std::string format_number(double number) {
  return absl::StrFormat("%.*f", number == std::floor(number) ? 0 : 2, number);
}

std::string format_growth(double before, double after) {
  if (before == after) return "0%";
  return before == 0 ? "new" : absl::StrFormat("%+.1f%%", 100 * growth(before, after));
}

std::string Shader::name() const {
  const v1::Cost& cost = latest();
  const bool is_plain = cost.entry().empty() || cost.entry() == "main";
  return cost.shader().label() + (is_plain ? "" : " " + cost.entry());
}

Change Shader::change() const {
  if (!before || !after) return after ? Change::kAdded : Change::kRemoved;
  if (has_code(before) != has_code(after))
    return has_code(after) ? Change::kMended : Change::kBroken;
  for (const Metric metric : {Metric::kSpills, Metric::kCycles, Metric::kInstructions,
                              Metric::kRegisters, Metric::kCodeBytes}) {
    const std::optional<double> was = measure(before, metric);
    const std::optional<double> is = measure(after, metric);
    if (is != was) return is > was ? Change::kWorse : Change::kBetter;
  }
  return Change::kSame;
}

Metric TargetCosts::main_metric() const {
  const auto has_cycles = [](const Shader& shader) {
    return shader.latest().stats().has_limiting_unit();
  };
  return std::ranges::any_of(shaders, has_cycles) ? Metric::kCycles : Metric::kInstructions;
}

size_t TargetCosts::failures() const {
  return std::ranges::count_if(
      shaders, [](const Shader& shader) { return shader.after && !has_code(shader.after); });
}

size_t TargetCosts::count(Change change) const {
  return std::ranges::count(shaders, change, &Shader::change);
}

TargetCosts::Total TargetCosts::total(Metric metric) const {
  Total total;
  for (const Shader& shader : shaders) {
    const std::optional<double> before = measure(shader.before, metric);
    const std::optional<double> after = measure(shader.after, metric);
    if (!after || (is_comparison && !before)) continue;
    total.before += before.value_or(0);
    total.after += *after;
  }
  return total;
}

absl::StatusOr<Costs> fetch_costs(client::Connection& connection, const Question& question) {
  const absl::StatusOr<v1::Release> release =
      client::find_release(connection, question.title, question.release);
  if (!release.ok()) return release.status();
  const absl::StatusOr<v1::Release> earlier =
      question.earlier ? client::find_release(connection, question.title, *question.earlier)
                       : v1::Release();
  if (!earlier.ok()) return earlier.status();

  Costs costs{.title = cache::Title::parse(question.title).value().name(),
              .release = release->name()};
  if (question.earlier) costs.earlier_release = earlier->name();
  std::vector<v1::Target> targets = question.targets;
  if (targets.empty()) {
    for (const Build& build : release->builds()) targets.push_back(build.edition().target());
    std::erase_if(targets, std::mem_fn(&v1::Target::has_mesa));
    for (const Build& build : earlier->builds()) {
      const v1::Target& target = build.edition().target();
      if (!target.has_mesa() && build_for(*release, target) == nullptr)
        costs.dropped_targets.push_back(build.target());
    }
  }
  if (targets.empty() || std::ranges::any_of(targets, &v1::Target::has_mesa)) {
    return absl::FailedPreconditionError("only Kiln's own targets have costs; Mesa reports none");
  }
  for (const v1::Target& target : targets) {
    const Build* const build = build_for(*release, target);
    if (build == nullptr) {
      return absl::NotFoundError(absl::StrCat(
          "the release '", release->name(), "' is not built for ", cache::describe_target(target)));
    }
    absl::StatusOr<TargetCosts> one =
        fetch_target(connection, question, build_for(*earlier, target), *build);
    if (!one.ok()) return one.status();
    costs.targets.push_back(*std::move(one));
  }
  return costs;
}

}  // namespace kiln::report
