#include "server/mesa/pipelines.h"

#include <absl/strings/str_cat.h>

#include "cache/file.h"
#include "vulkan/pipeline.h"

namespace kiln::server {
namespace {

constexpr size_t kMaxLabelBytes = 8192;

}  // namespace

absl::Status hold_module(const cache::Store& store, const cache::Title& title,
                         const cache::Digest& module) {
  const auto record = store.find_module(title, module);
  if (!record)
    return record.failure(absl::NotFoundError("the module is not stored; send it first"));
  store.uses().end_reservation(cache::row_name(cache::Table::kModules, title, module.view()));
  return absl::OkStatus();
}

absl::StatusOr<internal::StoredPipeline> admit_pipeline(const cache::Store& store,
                                                        const cache::Title& title,
                                                        const v1::Pipeline& pipeline) {
  if (pipeline.label().size() > kMaxLabelBytes ||
      pipeline.description().size() > vulkan::kMaxDescriptionBytes) {
    return absl::InvalidArgumentError(absl::StrCat("a pipeline's label has ", kMaxLabelBytes,
                                                   " bytes at most, and its description ",
                                                   vulkan::kMaxDescriptionBytes));
  }
  const auto modules = vulkan::modules_of(pipeline.description());
  if (!modules.ok()) return cache::about(pipeline.label(), modules.status());
  internal::StoredPipeline stored;
  *stored.mutable_given() = pipeline;
  for (const cache::Digest& module : *modules) {
    if (absl::Status status = hold_module(store, title, module); !status.ok())
      return cache::about(pipeline.label(), status);
    stored.add_modules(module.bytes());
  }
  return stored;
}

absl::Status read_ids(const cache::Store& store, const internal::Chunks& list, PipelineIds& ids) {
  return for_each_chunk<internal::Ids>(store, list, [&](const internal::Ids& chunk) {
    ids.insert(chunk.ids().begin(), chunk.ids().end());
    return absl::OkStatus();
  });
}

absl::Status PipelineWriter::resume(const cache::Store& store) {
  const absl::Status status = pipelines_.resume(store);
  return status.ok() ? ids_.resume(store) : status;
}

void PipelineWriter::add(const cache::Digest& id, const internal::StoredPipeline& pipeline) {
  pipelines_.added(*pipelines_.open_chunk().add_pipelines() = pipeline);
  ids_.open_chunk().add_ids(id.bytes());
  ids_.added(cache::Digest::kSize);
  list_.set_count(list_.count() + 1);
}

void PipelineWriter::close() {
  pipelines_.close();
  ids_.close();
}

}  // namespace kiln::server
