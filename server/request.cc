#include "server/request.h"

#include <absl/strings/str_cat.h>

#include "cache/identity.h"
#include "cache/module_record.h"
#include "proto/protocol.h"

namespace kiln::server {
namespace {

constexpr size_t kMaxResultsOfItem = 65536;
// More than a message can hold, unless they name nothing. A call may have any number of batches.
constexpr int kMaxItemsInBatch = 131072;

v1::Result open_result(const cache::Digest& key) {
  v1::Result result;
  result.set_outcome(v1::OUTCOME_MISSING);
  result.set_key(key.bytes());
  return result;
}

Results cached_without_code(const BatchHeader& batch) {
  Results results(batch.settings.size());
  for (size_t i = 0; i < results.size(); ++i) {
    results[i].set_settings(i);
    results[i].set_outcome(v1::OUTCOME_CACHED);
  }
  return results;
}

Results plan_entry_points(const Request& request, const internal::ModuleRecord& record) {
  const BatchHeader& batch = *request.batch;
  const auto entry_points = cache::select_entry_points(record, request.selection);
  if (!entry_points.ok()) return fail_item(batch, entry_points.status());
  if (entry_points->size() * batch.settings.size() > kMaxResultsOfItem) {
    return fail_item(batch, absl::ResourceExhaustedError(absl::StrCat(
                                "entry points times targets is over ", kMaxResultsOfItem)));
  }
  const auto constants = cache::select_constants(record, request.selection);
  if (!constants.ok()) return fail_item(batch, constants.status());
  const auto module = cache::Digest::from_bytes(record.normal_sha256(), "module's digest");
  if (!module.ok()) return fail_item(batch, module.status());

  // Each entry point's results are neighbours, so a worker preprocesses it once for all of them.
  Results results;
  for (const internal::EntryPoint& entry : *entry_points) {
    for (size_t i = 0; i < batch.settings.size(); ++i) {
      v1::Result& result =
          results.emplace_back(open_result(cache::make_key({.compiler = cache::compiler_identity(),
                                                            .module = *module,
                                                            .entry = entry.name(),
                                                            .stage = entry.stage(),
                                                            .specialisation = *constants,
                                                            .settings = batch.settings[i]})));
      result.set_entry(entry.name());
      result.set_stage(entry.stage());
      result.set_settings(i);
      if (batch.want_module && entry.has_kernel()) *result.mutable_kernel() = entry.kernel();
    }
  }
  return results;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const BatchHeader>> BatchHeader::parse(const v1::Batch& batch) {
  if (batch.items_size() > kMaxItemsInBatch) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the batch has over ", kMaxItemsInBatch, " items; send several batches"));
  }
  if (absl::Status status = protocol::refuse_unknown_fields(batch); !status.ok()) return status;
  if (!v1::Priority_IsValid(batch.priority())) {
    return absl::InvalidArgumentError("the batch has an unknown priority");
  }
  if (batch.settings_size() > protocol::kMaxSettingsInBatch) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the batch has over ", protocol::kMaxSettingsInBatch, " settings"));
  }
  const absl::StatusOr<cache::Title> title = cache::Title::parse(batch.title());
  if (!title.ok()) return title.status();

  BatchHeader header{.title = *title,
                     .priority = batch.priority(),
                     .want_binary = batch.want_binary(),
                     .want_ir = batch.want_ir(),
                     .want_module = batch.want_module(),
                     .keep_modules = batch.keep_modules()};
  for (const v1::CompileSettings& settings : batch.settings()) {
    auto resolved = cache::ResolvedSettings::resolve(settings);
    if (!resolved.ok()) return resolved.status();
    header.settings.push_back(*std::move(resolved));
  }
  return std::make_shared<const BatchHeader>(std::move(header));
}

v1::Batch BatchHeader::write() const {
  v1::Batch batch;
  batch.set_title(title.name());
  batch.set_priority(priority);
  for (const cache::ResolvedSettings& resolved : settings) {
    *batch.add_settings() = resolved.settings();
  }
  batch.set_want_binary(want_binary);
  batch.set_want_ir(want_ir);
  batch.set_want_module(want_module);
  batch.set_keep_modules(keep_modules);
  return batch;
}

cache::Digest key_of(const v1::Result& result) {
  return cache::Digest::from_bytes(result.key(), "key").value();
}

Results fail_item(const BatchHeader& batch, const absl::Status& failure) {
  return protocol::fail_for_each_settings(batch.settings.size(), failure);
}

bool is_current(const internal::ModuleRecord& record) {
  return record.compiler() == cache::compiler_identity().view();
}

Results plan_results(const Request& request, const internal::ModuleRecord& record) {
  const bool has_nothing_to_compile = record.has_built_module() && record.entry_points().empty() &&
                                      request.selection.entry().empty();
  Results results = has_nothing_to_compile ? cached_without_code(*request.batch)
                                           : plan_entry_points(request, record);
  results.front().set_log(record.log());
  if (request.batch->want_module) results.front().set_module(record.built_module());
  return results;
}

void close_with(cache::Found<v1::Artifact> artifact, v1::Result& result) {
  if (artifact) {
    result.set_outcome(v1::OUTCOME_CACHED);
    *result.mutable_artifact() = *std::move(artifact);
  } else if (!artifact.outage().ok()) {
    protocol::set_failure(result, artifact.outage());
  }
}

void look_up(const cache::Store& store, const cache::Title& title, v1::Result& result) {
  if (is_open(result)) close_with(store.find_artifact(title, key_of(result)), result);
}

Results look_up_module(const cache::Store& store, const Request& request,
                       const cache::Found<internal::ModuleRecord>& record) {
  if (!record) {
    return fail_item(*request.batch,
                     record.failure(absl::NotFoundError("the module is not stored")));
  }
  if (!is_described(*record))
    return fail_item(*request.batch, absl::NotFoundError("the module has not been compiled"));
  if (!is_current(*record)) {
    return fail_item(*request.batch,
                     absl::NotFoundError("the module was last compiled by another build of Kiln"));
  }
  Results results = plan_results(request, *record);
  for (v1::Result& result : results) look_up(store, request.batch->title, result);
  return results;
}

Results look_up_key(const cache::Store& store, const BatchHeader& batch,
                    const std::string& key_bytes) {
  const absl::StatusOr<cache::Digest> key = cache::Digest::from_bytes(key_bytes, "key");
  if (!key.ok()) return fail_item(batch, key.status());
  Results results(1);
  results.front() = open_result(*key);
  // A key never causes a compile, so only the blobs that are sent need be sound.
  close_with(batch.want_binary || batch.want_ir ? store.find_artifact_unchecked(batch.title, *key)
                                                : store.find_artifact(batch.title, *key),
             results.front());
  return results;
}

}  // namespace kiln::server
