// One item of a batch, checked, and what the store alone can say about it.

#pragma once

#include <absl/status/statusor.h>
#include <kiln/v1/service.pb.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cache/key.h"
#include "cache/store.h"

namespace kiln::server {

// What the items of one message share.
struct BatchHeader {
  static absl::StatusOr<std::shared_ptr<const BatchHeader>> parse(const v1::Batch& batch);
  // With no items.
  v1::Batch write() const;

  cache::Title title;
  v1::Priority priority;
  std::vector<cache::ResolvedSettings> settings;
  bool want_binary;
  bool want_ir;
  bool want_module;
  bool keep_modules;
};

struct Request {
  std::shared_ptr<const BatchHeader> batch;
  // Of the raw file.
  cache::Digest module_digest;
  // The file, if the client sent it.
  std::optional<std::string> module;
  v1::Selection selection;
};

inline std::string module_row_of(const Request& request) {
  return cache::row_name(cache::Table::kModules, request.batch->title,
                         request.module_digest.view());
}

// One result for each entry point and settings. Those that are OUTCOME_MISSING are still open.
using Results = std::vector<v1::Result>;

inline bool is_open(const v1::Result& result) { return result.outcome() == v1::OUTCOME_MISSING; }

inline bool took_worker(const v1::Result& result) {
  return result.outcome() != v1::OUTCOME_CACHED && !is_open(result);
}

// Precondition: the result came from plan_results.
cache::Digest key_of(const v1::Result& result);

// The same failure for each of the batch's settings.
Results fail_item(const BatchHeader& batch, const absl::Status& failure);

// Whether this compiler made the record, so that its keys hold.
bool is_current(const internal::ModuleRecord& record);
// The module of a captured pipeline is stored unread, with a record that has only its size.
inline bool is_described(const internal::ModuleRecord& record) {
  return !record.compiler().empty();
}

// Open results with their keys; closed ones for a program with no kernel; or failures, if the
// selection does not fit the module.
Results plan_results(const Request& request, const internal::ModuleRecord& record);

// Closes an open result if it was found, and fails it after an outage.
void close_with(cache::Found<v1::Artifact> artifact, v1::Result& result);
void look_up(const cache::Store& store, const cache::Title& title, v1::Result& result);

// Everything that can be said of a module, or of a key, without a worker.
Results look_up_module(const cache::Store& store, const Request& request,
                       const cache::Found<internal::ModuleRecord>& record);
Results look_up_key(const cache::Store& store, const BatchHeader& batch,
                    const std::string& key_bytes);

}  // namespace kiln::server
