#include "server/mesa/captures.h"

#include <absl/strings/str_cat.h>

#include <set>

#include "proto/protocol.h"
#include "server/mesa/pipelines.h"
#include "server/releases/waiting.h"
#include "vulkan/pipeline.h"

namespace kiln::server {
namespace {

using cache::Digest;
using internal::ReleaseRecord;

// Pipelines join the release in batches of about this size.
constexpr size_t kBatchBytes = size_t{8} << 20;

void reserve_module(const cache::Store& store, const cache::Title& title, const Digest& module) {
  store.uses().reserve(cache::row_name(cache::Table::kModules, title, module.view()));
}

// A module's record names no compiler, so the first compile that wants it reads it afresh.
absl::Status store_modules(cache::Store& store, const cache::Title& title,
                           const v1::UploadRequest& message, std::string& unfinished) {
  cache::Update update;
  for (const v1::UploadRequest::Piece& piece : message.modules()) {
    if (absl::Status fits = protocol::check_module_size(unfinished.size() + piece.bytes().size());
        !fits.ok()) {
      return fits;
    }
    unfinished += piece.bytes();
    if (piece.partial()) continue;
    const std::string module = std::exchange(unfinished, {});
    const Digest digest = Digest::of(module);
    reserve_module(store, title, digest);
    const cache::Found<internal::ModuleRecord> known = store.find_module(title, digest);
    if (!known.outage().ok()) return known.outage();
    internal::ModuleRecord blank;
    blank.set_size(module.size());
    update.add_module(title, digest, module, known.value_or(blank));
  }
  return update.empty() ? absl::OkStatus() : store.publish({&update, 1});
}

// An inherited one is not among them: sending it again keeps it for the next release.
absl::StatusOr<PipelineIds> unwanted_by(const cache::Store& store, const ReleaseRecord& release) {
  PipelineIds ids;
  absl::Status status = read_ids(store, release.pipelines().ids(), ids);
  status.Update(read_ids(store, release.captures().sent().ids(), ids));
  if (!status.ok()) return status;
  return ids;
}

}  // namespace

absl::Status Captures::check_room(const ReleaseRecord& release) const {
  const ReleaseRecord::Captures& captures = release.captures();
  if (captures.sent().count() - captures.further_states() < max_sent_) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "the release '", release.name(), "' takes no more captures: --max-captured is ", max_sent_));
}

absl::StatusOr<v1::Wanted> Captures::offer(const cache::Title& title,
                                           const v1::OfferRequest& request) const {
  v1::Wanted wanted;
  if (!request.pipelines().empty()) {
    const absl::StatusOr<ReleaseRecord> release = catalogue_.find_release(title, request.release());
    const absl::StatusOr<PipelineIds> had =
        release.ok() ? unwanted_by(store_, *release) : release.status();
    if (!had.ok()) return had.status();
    for (int i = 0; i < request.pipelines_size(); ++i) {
      if (!had->contains(request.pipelines(i))) wanted.add_pipelines(i);
    }
    if (absl::Status room = check_room(*release); !room.ok() && !wanted.pipelines().empty())
      return room;
  }
  for (int i = 0; i < request.modules_size(); ++i) {
    const absl::StatusOr<Digest> module = Digest::from_bytes(request.modules(i), "module's digest");
    if (!module.ok()) return module.status();
    if (store_.find_module(title, *module) && store_.read_frame(module->view())) {
      reserve_module(store_, title, *module);
    } else {
      wanted.add_modules(i);
    }
  }
  return wanted;
}

absl::StatusOr<v1::Uploaded> Captures::upload(const UploadStream& stream) {
  v1::UploadRequest message;
  stream.read(message);
  const absl::StatusOr<cache::Title> title = cache::Title::parse(message.title());
  if (!title.ok()) return title.status();
  const std::string release = message.release();
  // A device may store modules only for captures that a release will take.
  if (release.empty()) {
    if (absl::Status status = stream.may_publish(); !status.ok()) return status;
  } else {
    const absl::StatusOr<ReleaseRecord> record = catalogue_.find_release(*title, release);
    if (absl::Status status = record.ok() ? check_room(*record) : record.status(); !status.ok())
      return status;
  }

  v1::Uploaded uploaded;
  std::string unfinished;
  std::vector<internal::StoredPipeline> batch;
  size_t batch_bytes = 0;
  for (bool has_more = true; has_more;) {
    absl::Status status = store_modules(store_, *title, message, unfinished);
    if (!status.ok()) return status;
    for (const v1::Pipeline& pipeline : message.pipelines()) {
      auto admitted = admit_pipeline(store_, *title, pipeline);
      if (!admitted.ok()) return admitted.status();
      batch_bytes += batch.emplace_back(*std::move(admitted)).ByteSizeLong();
    }
    has_more = stream.read(message);
    if (stream.is_cancelled()) return cancelled();
    if (batch.empty() || (has_more && batch_bytes < kBatchBytes)) continue;
    status = stream.spend_compiles(batch.size());
    if (status.ok()) status = add(*title, release, std::exchange(batch, {}), uploaded);
    if (!status.ok()) return status;
    batch_bytes = 0;
  }
  if (!unfinished.empty()) return absl::InvalidArgumentError("the upload ends within a module");
  return uploaded;
}

absl::Status Captures::add(const cache::Title& title, const std::string& release,
                           std::span<const internal::StoredPipeline> pipelines,
                           v1::Uploaded& uploaded) {
  // Before the catalogue is locked, as it takes a while.
  std::vector<std::string> subjects;
  for (const internal::StoredPipeline& pipeline : pipelines)
    subjects.push_back(vulkan::subject_of(pipeline.given().description()).bytes());

  uint64_t added = 0;
  absl::Status room;
  absl::Status status = catalogue_.amend(title, release, [&](ReleaseRecord& record) {
    ReleaseRecord::Captures& captures = *record.mutable_captures();
    absl::StatusOr<PipelineIds> had = unwanted_by(store_, record);
    PipelineIds inherited;
    PipelineIds had_subjects;
    BlobWriter blobs(store_);
    PipelineWriter writer(blobs, *captures.mutable_sent());
    ListWriter<internal::Ids> subject_writer(blobs, *captures.mutable_subjects());
    absl::Status read = had.status();
    read.Update(read_ids(store_, captures.inherited().ids(), inherited));
    read.Update(read_ids(store_, captures.subjects(), had_subjects));
    read.Update(writer.resume(store_));
    read.Update(subject_writer.resume(store_));
    if (!read.ok()) return read;

    added = 0;
    for (size_t i = 0; i < pipelines.size(); ++i) {
      const Digest id = Digest::of(pipelines[i].given().description());
      if (!had->insert(id.bytes()).second) continue;
      if (had_subjects.contains(subjects[i])) {
        // Without an error, which would keep the new pipelines in the same capture back.
        if (captures.further_states() >= max_sent_) continue;
        captures.set_further_states(captures.further_states() + 1);
      } else {
        if (room = check_room(record); !room.ok()) break;
        had_subjects.insert(subjects[i]);
        subject_writer.open_chunk().add_ids(subjects[i]);
        subject_writer.added(Digest::kSize);
      }
      writer.add(id, pipelines[i]);
      added += !inherited.contains(id.bytes());
    }
    writer.close();
    subject_writer.close();
    return blobs.flush();
  });
  uploaded.set_pipelines(uploaded.pipelines() + added);
  return status.ok() ? room : status;
}

absl::StatusOr<v1::Forgotten> Captures::forget(const cache::Title& title,
                                               const std::string& release) {
  v1::Forgotten forgotten;
  absl::Status status = catalogue_.amend(title, release, [&](ReleaseRecord& record) {
    ReleaseRecord::Captures& captures = *record.mutable_captures();
    forgotten.set_pipelines(captures.inherited().count() + captures.sent().count());
    if (forgotten.pipelines() == 0) return absl::OkStatus();
    const uint64_t generation = captures.generation() + 1;
    captures.Clear();
    captures.set_generation(generation);
    erase_builds(record, is_for_mesa);
    return absl::OkStatus();
  });
  if (!status.ok()) return status;
  return forgotten;
}

absl::Status Captures::bequeath(const cache::Title& title, ReleaseRecord& heir) const {
  const absl::StatusOr<std::vector<v1::Pointer>> channels = catalogue_.list_channels(title);
  if (!channels.ok()) return channels.status();
  std::set<std::string> names;
  for (const v1::Pointer& pointer : *channels) names.insert(pointer.release());

  PipelineIds had;
  absl::Status status = read_ids(store_, heir.pipelines().ids(), had);
  BlobWriter blobs(store_);
  internal::PipelineList inherited;
  PipelineWriter writer(blobs, inherited);
  const auto take = [&](const internal::Pipelines& chunk) {
    for (const internal::StoredPipeline& pipeline : chunk.pipelines()) {
      const Digest id = Digest::of(pipeline.given().description());
      // There is room for as many further states as pipelines.
      if (inherited.count() / 2 >= max_sent_ || !had.insert(id.bytes()).second) continue;
      if (admit_pipeline(store_, title, pipeline.given()).ok()) writer.add(id, pipeline);
    }
    return absl::OkStatus();
  };
  for (const std::string& name : names) {
    const absl::StatusOr<ReleaseRecord> earlier = catalogue_.find_release(title, name);
    // Damage may have taken it.
    if (!absl::IsNotFound(earlier.status())) status.Update(earlier.status());
    if (!earlier.ok()) continue;
    // If no device has sent any, that says nothing against those that it inherited.
    const ReleaseRecord::Captures& captures = earlier->captures();
    const auto& list = captures.sent().count() != 0 ? captures.sent() : captures.inherited();
    status.Update(for_each_chunk<internal::Pipelines>(store_, list.pipelines(), take));
  }
  writer.close();
  if (inherited.count() != 0) *heir.mutable_captures()->mutable_inherited() = std::move(inherited);
  // Damage to an old release must not stop a new one, and devices will send theirs again.
  return status.ok() || absl::IsDataLoss(status) ? blobs.flush() : status;
}

}  // namespace kiln::server
