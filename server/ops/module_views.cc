// The views of one module: its results on every target, and the code of one of them.

#include <algorithm>
#include <set>

#include "cache/identity.h"
#include "proto/protocol.h"
#include "server/explain/differences.h"
#include "server/ops/release_reading.h"
#include "server/ops/views.h"

namespace kiln::ops {
namespace {

using cache::Digest;
using internal::ModuleRecord;
using internal::Origin;

constexpr size_t kMaxResults = 200;
constexpr size_t kMaxLabels = 8;
constexpr size_t kMaxCodeBytes = size_t{2} << 20;
constexpr size_t kReleasesSearchedForLabel = 5;

// The module that a query names, with its results.
struct StoredModule {
  static absl::StatusOr<StoredModule> find(const Query& query) {
    const absl::StatusOr<Digest> file = Digest::from_hex(query["module"], "module");
    if (!file.ok()) return file.status();
    const cache::Store& store = query.daemon.store;
    const cache::Found<ModuleRecord> record = store.find_module(query.title, *file);
    if (!record.outage().ok()) return record.outage();
    if (!record) return StoredModule{*file};
    // It has no normal form, and an empty prefix would list the results of every module.
    if (!server::is_described(*record)) return StoredModule{*file, record};
    auto origins =
        store.list_records<Origin>(cache::Table::kOrigins, query.title, record->normal_sha256());
    if (!origins.ok()) return origins.status();
    // Only so many are listed, and the one that a link names must be among them.
    const std::string key = Digest::from_hex(query["key"], "key").value_or(Digest()).bytes();
    const auto named = std::ranges::find(*origins, key, &Origin::key);
    if (named != origins->end()) std::iter_swap(origins->begin(), named);
    return StoredModule{*file, record, *std::move(origins)};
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
  absl::StatusOr<std::vector<std::string>> names =
      list_release_names(query.daemon.catalogue, query.title);
  if (!names.ok()) return names.status();
  const bool is_named = std::ranges::count(*names, query["release"]) != 0;
  names->resize(std::min(names->size(), kReleasesSearchedForLabel));
  if (is_named) names->insert(names->begin(), query["release"]);

  for (const std::string& name : *names) {
    const auto release = query.daemon.catalogue.find_release(query.title, name);
    if (!release.ok()) return release.status();
    std::set<std::string> labels;
    absl::Status status =
        for_each_shader(query.daemon.catalogue, *release, [&](const v1::Shader& one) {
          if (one.module_sha256() == file.view() && labels.size() < kMaxLabels) {
            labels.insert(one.label());
          }
        });
    if (status.ok() && labels.empty()) continue;
    shader.update({{"labels", labels}, {"release", name}});
    for (const internal::BuildRecord& build : release->builds()) {
      if (build.summary().failures() == 0) continue;
      const TargetName target =
          query.recorder.names().name(query.title, build.summary().edition().target());
      status.Update(for_each_cost(query.daemon.catalogue, build, [&](const v1::Cost& cost) {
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
  absl::Status status = add_labels_and_failures(query, module->file, shader);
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
