#include "server/worker_requests.h"

#include "cache/module_record.h"

namespace kiln::server {

using internal::WorkerReply;
using internal::WorkerRequest;

WorkerRequest request_for(WorkerRequest::Action action, v1::Selection selection,
                          const std::string& entry, v1::Stage stage,
                          const cache::ResolvedSettings& settings) {
  selection.set_entry(entry);
  selection.set_stage(stage);
  WorkerRequest request;
  request.set_action(action);
  *request.mutable_selection() = std::move(selection);
  *request.mutable_settings() = settings.settings();
  return request;
}

absl::StatusOr<std::string> inspect_on(WorkerProcess& worker, const v1::InspectRequest& inspection,
                                       const cache::ResolvedSettings& settings,
                                       StillWanted still_wanted) {
  ModuleSession session(worker, inspection.module());
  const absl::StatusOr<WorkerReply> described = session.ask(WorkerRequest(), still_wanted);
  if (!described.ok()) return described.status();
  const auto entry = cache::select_entry_point(described->record(), inspection.selection());
  if (!entry.ok()) return entry.status();

  WorkerRequest request = request_for(WorkerRequest::ACTION_INSPECT, inspection.selection(),
                                      entry->name(), entry->stage(), settings);
  request.set_view(inspection.view());
  request.set_after_pass(inspection.after_pass());
  absl::StatusOr<WorkerReply> reply = session.ask(std::move(request), still_wanted);
  if (!reply.ok()) return reply.status();
  return std::move(*reply->mutable_text());
}

}  // namespace kiln::server
