#include "server/releases/edition_builder.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <deque>
#include <future>

#include "cache/file.h"
#include "cache/identity.h"
#include "cache/module_record.h"
#include "cache/pack/pack_writer.h"
#include "cache/pack/program_alias.h"
#include "cache/pack/shader_rows.h"
#include "proto/protocol.h"
#include "server/releases/catalogue.h"
#include "server/releases/waiting.h"

namespace kiln::server {
namespace {

using cache::Digest;

// Enough to keep the workers busy, and to let many results share a write.
constexpr size_t kJobsAhead = 1024;
constexpr int kFailuresListed = 100;

class EditionBuilder {
 public:
  explicit EditionBuilder(const EditionOrder& order) : order_(order), writer_(order) {}
  ~EditionBuilder() { cancellation_.request_stop(); }

  absl::StatusOr<internal::BuildRecord> build() {
    absl::Status status = for_each_chunk<internal::Shaders>(
        order_.store, order_.release.shaders(), [&](const internal::Shaders& chunk) {
          for (const v1::Shader& shader : chunk.shaders()) {
            if (is_for_target(shader)) start(shader);
            if (absl::Status taken = take_until(kJobsAhead); !taken.ok()) return taken;
          }
          return order_.is_cancelled() ? cancelled() : absl::OkStatus();
        });
    if (status.ok()) status = take_until(0);
    if (!status.ok()) return status;
    internal::BuildRecord build = writer_.finish(rows_, cache::compiler_identity().bytes());
    // Devices would take an empty pack in place of one that works.
    if (build.summary().binaries() != 0 || build.summary().failures() != 0) return build;
    return absl::InvalidArgumentError(absl::StrCat("the release has nothing for ", order_.label,
                                                   ", which takes only ",
                                                   order_.target.opencl() ? "kernels" : "shaders"));
  }

 private:
  struct Pending {
    v1::Shader shader;
    Request request;
    std::future<Results> results;
    bool is_counted = false;
  };

  bool is_for_target(const v1::Shader& shader) const {
    return shader.audience() != (order_.target.has_mali() ? v1::Shader::AUDIENCE_WITH_DOUBLES
                                                          : v1::Shader::AUDIENCE_WITHOUT_DOUBLES);
  }

  // A title may have both shaders and kernels, and each target takes its own kind.
  bool suits_target(v1::Stage stage) const {
    return stage == v1::STAGE_UNSPECIFIED || (stage == v1::STAGE_KERNEL) == order_.target.opencl();
  }

  absl::StatusOr<std::shared_ptr<const BatchHeader>> header_for(const v1::Shader& shader) {
    v1::Batch batch;
    batch.set_title(order_.title.name());
    batch.set_keep_modules(true);
    const v1::CompileSettings& settings = *batch.add_settings() =
        settings_for(shader, order_.target);
    if (std::string bytes = settings.SerializeAsString(); bytes != last_settings_) {
      last_settings_ = std::move(bytes);
      last_header_ = BatchHeader::parse(batch);
    }
    return last_header_;
  }

  void start(const v1::Shader& shader) {
    const auto promise = std::make_shared<std::promise<Results>>();
    Pending& pending = pending_.emplace_back(Pending{shader, {}, promise->get_future()});
    const auto header = shader.module_sha256().empty()
                            ? absl::InvalidArgumentError("no module was given for it")
                            : header_for(shader);
    if (!header.ok())
      return promise->set_value(protocol::fail_for_each_settings(1, header.status()));

    pending.request = {
        .batch = *header,
        .module_digest = Digest::from_bytes(shader.module_sha256(), "module").value(),
        .selection = shader.selection()};
    Job job{.request = pending.request, .cancelled = cancellation_.get_token()};
    const bool needs_worker = order_.scheduler.prepare(job);
    // The call's lease keeps the module from here on.
    order_.store.uses().end_reservation(module_row_of(job.request));
    // In a cluster, a digest that this node does not know may well prove a hit.
    pending.is_counted = !needs_worker || job.record;
    if (!needs_worker) return promise->set_value(std::move(job.results));
    if (pending.is_counted) order_.count_compile();
    job.done = [promise](Results results) { promise->set_value(std::move(results)); };
    order_.scheduler.submit(std::make_shared<Job>(std::move(job)));
  }

  absl::Status take_until(size_t left) {
    for (; pending_.size() > left; pending_.pop_front()) {
      Pending& pending = pending_.front();
      if (absl::Status ready = wait_for(pending.results, order_.is_cancelled); !ready.ok())
        return ready;
      const absl::Status status = take(pending, pending.results.get());
      if (!status.ok()) return cache::about(pending.shader.label(), status);
    }
    return absl::OkStatus();
  }

  absl::Status take(const Pending& pending, Results results) {
    if (!pending.is_counted && std::ranges::any_of(results, took_worker)) order_.count_compile();
    std::erase_if(results, [&](const v1::Result& result) { return !suits_target(result.stage()); });
    for (const v1::Result& result : results) {
      if (is_open(result)) return absl::NotFoundError("the module is not stored; compile it first");
      if (result.outcome() == v1::OUTCOME_ERROR) return protocol::status_of(result);
      note(pending.shader, result);
    }
    std::erase_if(results, [](const v1::Result& result) { return !result.has_artifact(); });
    return results.empty() ? absl::OkStatus() : add_rows(pending.request, results);
  }

  void note(const v1::Shader& shader, const v1::Result& result) {
    if (protocol::has_succeeded(result) && !result.has_artifact()) return;
    v1::Cost cost;
    *cost.mutable_shader() = shader;
    cost.set_entry(result.entry());
    cost.set_stage(result.stage());
    cost.set_outcome(result.outcome());
    if (result.has_artifact()) {
      cost.set_key(result.key());
      cost.set_binary_sha256(result.artifact().binary().sha256());
      *cost.mutable_stats() = result.artifact().stats();
    } else {
      cost.set_message(result.message());
    }
    writer_.note(std::move(cost));
  }

  absl::Status add_rows(const Request& request, const Results& results) {
    const auto record = order_.store.find_module(order_.title, request.module_digest);
    if (!record) return record.failure(damaged_release());
    // An upload that found no record may have written its own after the compile's.
    if (!is_described(*record))
      return absl::AbortedError("the module was sent again meanwhile; try again");
    const auto constants = cache::select_constants(*record, request.selection);
    if (!constants.ok()) return constants.status();

    const std::string packed = cache::write_pack_record(*record);
    rows_.push_back(
        {request.module_digest, order_.blobs.add(packed), static_cast<uint32_t>(packed.size())});
    for (const v1::Result& result : results) {
      const v1::Blob& binary = result.artifact().binary();
      rows_.push_back({cache::binary_id(*record, result.entry(), result.stage(), *constants,
                                        request.batch->settings.front()),
                       Digest::from_bytes(binary.sha256(), "binary").value(),
                       static_cast<uint32_t>(binary.size())});
    }
    return record->has_built_module() ? add_alias(request.module_digest) : absl::OkStatus();
  }

  absl::Status add_alias(const Digest& file_digest) {
    const cache::Found<std::string> file = order_.store.read_blob(file_digest.view());
    if (!file) return file.failure(damaged_release());
    const absl::StatusOr<v1::Program> program = protocol::read_program(*file);
    if (!program.ok()) return program.status();
    if (const std::optional<Digest> alias = cache::program_alias(*program)) {
      rows_.push_back({*alias, order_.blobs.add(file_digest.view()), Digest::kSize});
    }
    return absl::OkStatus();
  }

  const EditionOrder& order_;
  BuildWriter writer_;
  cache::Rows rows_;

  std::deque<Pending> pending_;
  std::stop_source cancellation_;
  std::string last_settings_;
  absl::StatusOr<std::shared_ptr<const BatchHeader>> last_header_;
};

}  // namespace

absl::Status BuildWriter::resume(const internal::BuildRecord& base) {
  *build_.mutable_summary() = base.summary();
  *build_.mutable_costs() = base.costs();
  return costs_.resume(order_.store);
}

void BuildWriter::note(v1::Cost cost) {
  v1::Release::Build& summary = *build_.mutable_summary();
  v1::Publication& publication = order_.publication;
  if (!cost.key().empty()) {
    summary.set_binaries(summary.binaries() + 1);
    publication.set_compiled(publication.compiled() + (cost.outcome() == v1::OUTCOME_COMPILED));
    cost.set_outcome(v1::OUTCOME_CACHED);
  } else {
    summary.set_failures(summary.failures() + 1);
    publication.set_failed(publication.failed() + 1);
    if (publication.failures_size() < kFailuresListed &&
        publication.ByteSizeLong() < protocol::kPieceBytes) {
      v1::Publication::Failure& failure = *publication.add_failures();
      failure.set_target(order_.label);
      *failure.mutable_shader() = cost;
    }
  }
  costs_.added(*costs_.open_chunk().add_costs() = std::move(cost));
}

internal::BuildRecord BuildWriter::finish(cache::Rows& rows, const std::string& compiler) {
  costs_.close();
  build_.mutable_summary()->set_target(order_.label);
  v1::Edition& edition = *build_.mutable_summary()->mutable_edition();
  edition.set_title(order_.title.name());
  edition.set_release(order_.release.name());
  edition.set_contents(order_.release.contents());
  *edition.mutable_target() = order_.target;
  edition.set_compiler(compiler);
  cache::seal_index(rows, edition);
  *build_.mutable_index() = order_.blobs.add_rows(rows);
  return build_;
}

absl::StatusOr<internal::BuildRecord> build_edition(const EditionOrder& order) {
  return EditionBuilder(order).build();
}

}  // namespace kiln::server
