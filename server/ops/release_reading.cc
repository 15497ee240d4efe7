#include "server/ops/release_reading.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <ranges>

#include "proto/figures.h"
#include "proto/protocol.h"
#include "server/releases/chunks.h"

namespace kiln::ops {

absl::Status for_each_shader(const server::Catalogue& catalogue,
                             const internal::ReleaseRecord& release,
                             absl::FunctionRef<void(const v1::Shader&)> visit) {
  return server::for_each_chunk<internal::Shaders>(catalogue.store(), release.shaders(),
                                                   [&](const internal::Shaders& chunk) {
                                                     std::ranges::for_each(chunk.shaders(), visit);
                                                     return absl::OkStatus();
                                                   });
}

absl::Status for_each_cost(const server::Catalogue& catalogue, const internal::BuildRecord& build,
                           absl::FunctionRef<void(const v1::Cost&)> visit) {
  return server::for_each_chunk<v1::Costs>(catalogue.store(), build.costs(),
                                           [&](const v1::Costs& chunk) {
                                             std::ranges::for_each(chunk.costs(), visit);
                                             return absl::OkStatus();
                                           });
}

absl::StatusOr<std::vector<std::string>> list_release_names(const server::Catalogue& catalogue,
                                                            const cache::Title& title) {
  const auto releases = catalogue.list_releases(title);
  if (!releases.ok()) return releases.status();
  std::vector<std::string> names;
  names.reserve(releases->size());
  for (const v1::Release& one : std::views::reverse(*releases)) names.push_back(one.name());
  return names;
}

Json describe_figures(const v1::ShaderStats& stats) {
  Json figures = {{"simd_width", stats.simd_width()}, {"limiting_unit", stats.limiting_unit()}};
  for (const protocol::Metric metric : protocol::kMetrics) {
    figures[name_of(metric)] = or_null(measure(stats, metric));
  }
  if (stats.has_occupancy()) figures["occupancy"] = stats.occupancy();
  return figures;
}

Json describe_cost(const v1::Cost& cost) {
  return {{"label", cost.shader().label()},
          {"module", absl::BytesToHexString(cost.shader().module_sha256())},
          {"key", absl::BytesToHexString(cost.key())},
          {"entry", cost.entry()},
          {"stage", protocol::name_of(cost.stage())},
          {"cause", protocol::name_of(cost.outcome())},
          {"message", cost.message()},
          {"figures", cost.has_stats() ? describe_figures(cost.stats()) : Json()}};
}

Labels::Found Labels::find(const cache::Title& title, const std::set<std::string>& modules) {
  constexpr size_t kMaxKnown = 16384;
  if (modules.empty()) return {};
  const auto names = list_release_names(catalogue_, title);
  if (!names.ok() || names->empty()) return {};
  const auto release = catalogue_.find_release(title, names->front());
  if (!release.ok()) return {};

  Found found;
  std::unique_lock lock(mutex_);
  for (const std::string& module : modules) {
    const auto known = known_.find({release->contents(), module});
    if (known != known_.end()) found[module] = known->second;
  }
  if (found.size() == modules.size()) return found;
  lock.unlock();

  const absl::Status status = for_each_shader(catalogue_, *release, [&](const v1::Shader& shader) {
    if (modules.contains(shader.module_sha256()))
      found.emplace(shader.module_sha256(), shader.label());
  });
  if (!status.ok()) return found;
  lock.lock();
  if (known_.size() > kMaxKnown) known_.clear();
  for (const std::string& module : modules) known_[{release->contents(), module}] = found[module];
  return found;
}

}  // namespace kiln::ops
