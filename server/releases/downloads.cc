#include "server/releases/downloads.h"

#include <deque>
#include <set>

#include "proto/protocol.h"
#include "server/mesa/bundles.h"
#include "server/releases/chunks.h"

namespace kiln::server {
namespace {

using cache::Row;
using internal::BuildRecord;

// Reads rows in memory as RowReader does those in the store.
struct HeldRows {
  uint32_t size() const { return rows.size(); }
  absl::StatusOr<Row> at(uint32_t position) const { return rows[position]; }

  cache::Rows rows;
};

// The base of the request, if it is what `build` had before it grew.
std::optional<HeldRows> index_before_growth(const cache::Store& store, const BuildRecord& build,
                                            const v1::GetIndexRequest& request) {
  const uint32_t count = build.summary().edition().rows();
  if (build.grown().blobs().empty() || request.base_rows() >= count) return std::nullopt;
  std::vector<std::string> grown;
  const absl::Status status =
      for_each_chunk<internal::Ids>(store, build.grown(), [&](const internal::Ids& chunk) {
        grown.insert(grown.end(), chunk.ids().begin(), chunk.ids().end());
        return absl::OkStatus();
      });
  if (!status.ok() || count - request.base_rows() > grown.size()) return std::nullopt;
  const std::set<std::string_view> later(grown.end() - (count - request.base_rows()), grown.end());
  HeldRows held{RowReader(store, build).all().value_or(cache::Rows())};
  std::erase_if(held.rows, [&](const Row& row) { return later.contains(row.id.view()); });
  if (cache::Tree::over(held.rows).root.view() != request.base()) return std::nullopt;
  return held;
}

absl::StatusOr<BuildRecord> find_located(const Catalogue& catalogue, const v1::EditionName& name) {
  absl::StatusOr<BuildRecord> build = catalogue.find_build(name);
  if (!build.ok() || name.root().empty() || name.root() == build->summary().edition().root())
    return build;
  return absl::AbortedError("the edition has grown since it was located");
}

absl::Status send_changes(auto&& old_rows, RowReader new_rows, Send<v1::IndexChanges> send) {
  v1::IndexChanges changes;
  changes.set_from_base(old_rows.size() != 0);
  for (uint32_t from = 0, to = 0; from < old_rows.size() || to < new_rows.size();) {
    const bool has_old = from < old_rows.size();
    const bool has_new = to < new_rows.size();
    const absl::StatusOr<Row> old_row = has_old ? old_rows.at(from) : Row{};
    const absl::StatusOr<Row> new_row = has_new ? new_rows.at(to) : Row{};
    if (!old_row.ok()) return old_row.status();
    if (!new_row.ok()) return new_row.status();

    if (has_old && has_new && *old_row == *new_row) {
      ++from;
      ++to;
    } else if (has_old && (!has_new || *old_row < *new_row)) {
      changes.add_removed(from++);
    } else {
      changes.mutable_added()->append(cache::bytes_of(std::span(&*new_row, 1)));
      ++to;
    }
    if (changes.added().size() + sizeof(uint32_t) * changes.removed_size() >=
        protocol::kPieceBytes) {
      if (absl::Status status = send(changes); !status.ok()) return status;
      changes.clear_added();
      changes.clear_removed();
    }
  }
  return send(changes);
}

// Sends blobs as Frames describes, in groups of about a bundle's size.
class FrameSender {
 public:
  FrameSender(const cache::Store& store, Bundles& bundles, const v1::Edition& edition,
              Send<v1::Frames> send)
      : store_(store), bundles_(bundles), edition_(edition), send_(send) {}

  absl::Status add(const Row& row) {
    group_.push_back(row);
    group_bytes_ += sizeof row + row.size;
    return group_bytes_ < Bundles::kBundleBytes ? absl::OkStatus()
                                                : close_group(Bundles::kMadeAtOnce - 1);
  }

  absl::Status finish() {
    const absl::Status status = close_group(0);
    return status.ok() ? send(std::move(pending_)) : status;
  }

 private:
  absl::Status close_group(size_t bundles_ahead) {
    cache::Rows rows = std::exchange(group_, {});
    group_bytes_ = 0;
    if (!edition_.target().has_mesa()) {
      return for_each_blob(store_, rows, [&](const Row& row) {
        const cache::Found<std::string> frame = store_.serve_frame(row.blob.bytes());
        return frame ? append(*frame) : frame.failure(damaged_release());
      });
    }
    if (!rows.empty()) started_.push_back(bundles_.start(edition_.title(), std::move(rows)));
    for (; started_.size() > bundles_ahead; started_.pop_front()) {
      const absl::StatusOr<std::string>& bundle = started_.front().get();
      if (absl::Status status = bundle.ok() ? append(*bundle) : bundle.status(); !status.ok())
        return status;
    }
    return absl::OkStatus();
  }

  absl::Status append(const std::string& bytes) {
    pending_ += bytes;
    if (pending_.size() <= protocol::kPieceBytes) return absl::OkStatus();
    absl::Status status;
    pending_ = std::string(protocol::send_leading_pieces(pending_, [&](std::string piece) {
      if (status.ok()) status = send(std::move(piece));
    }));
    return status;
  }

  absl::Status send(std::string bytes) const {
    v1::Frames frames;
    frames.set_bytes(std::move(bytes));
    return send_(frames);
  }

  const cache::Store& store_;
  Bundles& bundles_;
  const v1::Edition& edition_;
  const Send<v1::Frames> send_;
  cache::Rows group_;
  size_t group_bytes_ = 0;
  std::deque<Bundles::Bundle> started_;
  std::string pending_;
};

}  // namespace

absl::StatusOr<v1::Location> locate(const Catalogue& catalogue, const KeyRing& keys,
                                    const v1::LocateRequest& request) {
  const absl::StatusOr<cache::Title> title = cache::Title::parse(request.title());
  if (!title.ok()) return title.status();
  v1::Location location;
  v1::EditionName name;
  name.set_title(request.title());
  name.set_release(request.release());
  *name.mutable_target() = request.target();
  if (request.has_channel()) {
    const absl::StatusOr<v1::Pointer> pointer = catalogue.find_channel(*title, request.channel());
    if (!pointer.ok()) return pointer.status();
    name.set_release(pointer->release());
    *location.mutable_pointer() = keys.sign(*pointer);
  }
  const absl::StatusOr<BuildRecord> build = catalogue.find_build(name);
  if (!build.ok()) return build.status();
  *location.mutable_edition() = keys.sign(build->summary().edition());
  // Last, so that the changes reach every key that has signed.
  *location.mutable_key_changes() = keys.changes();
  return location;
}

absl::Status send_index(const Catalogue& catalogue, const v1::GetIndexRequest& request,
                        Send<v1::IndexChanges> send) {
  const absl::StatusOr<BuildRecord> build = find_located(catalogue, request.edition());
  if (!build.ok()) return build.status();
  const cache::Store& store = catalogue.store();
  const RowReader rows(store, *build);
  if (request.base().empty()) return send_changes(HeldRows(), rows, send);

  const v1::Edition& edition = build->summary().edition();
  const auto releases = catalogue.list_records(cache::Title::parse(edition.title()).value());
  if (!releases.ok()) return releases.status();
  for (const internal::ReleaseRecord& release : *releases) {
    for (const BuildRecord& other : release.builds()) {
      if (other.summary().edition().root() == request.base())
        return send_changes(RowReader(store, other), rows, send);
    }
  }
  for (const internal::ReleaseRecord& release : *releases) {
    const BuildRecord* const other = build_for(release, edition.target());
    if (auto base = other ? index_before_growth(store, *other, request) : std::nullopt)
      return send_changes(*base, rows, send);
  }
  return send_changes(HeldRows(), rows, send);
}

absl::Status send_blobs(const Catalogue& catalogue, Bundles& bundles,
                        const v1::DownloadRequest& request, Send<v1::Frames> send) {
  const absl::StatusOr<BuildRecord> build = find_located(catalogue, request.edition());
  if (!build.ok()) return build.status();
  const cache::Store& store = catalogue.store();
  RowReader rows(store, *build);
  FrameSender sender(store, bundles, build->summary().edition(), send);
  for (uint64_t least = 0; const uint32_t position : request.rows()) {
    if (position < least || position >= rows.size()) {
      return absl::InvalidArgumentError("the rows must ascend, and lie in the index");
    }
    least = uint64_t{position} + 1;
    const absl::StatusOr<Row> row = rows.at(position);
    const absl::Status status = row.ok() ? sender.add(*row) : row.status();
    if (!status.ok()) return status;
  }
  return sender.finish();
}

absl::StatusOr<v1::Step> measure_step(const Catalogue& catalogue,
                                      const v1::MeasureStepRequest& request) {
  const absl::StatusOr<BuildRecord> build = catalogue.find_build(request.to());
  if (!build.ok()) return build.status();
  v1::EditionName from = request.to();
  from.set_release(request.from());
  const absl::StatusOr<BuildRecord> base =
      request.from().empty() ? BuildRecord() : catalogue.find_build(from);
  if (!base.ok()) return base.status();

  const cache::Store& store = catalogue.store();
  v1::Step step;
  cache::Rows added;
  const auto count = [&](const v1::IndexChanges& changes) {
    step.set_bytes(step.bytes() + changes.ByteSizeLong());
    cache::append_rows(added, changes.added());
    return absl::OkStatus();
  };
  absl::Status status = send_changes(RowReader(store, *base), RowReader(store, *build), count);
  if (!status.ok()) return status;
  const absl::StatusOr<cache::Rows> old_rows = RowReader(store, *base).all();
  if (!old_rows.ok()) return old_rows.status();

  const cache::RowsByBlob held(*old_rows);
  for (const uint32_t position : cache::BlobLayout::of(added).first_rows) {
    if (held.find(added[position].blob)) continue;
    const cache::Found<std::string> frame = store.read_frame(added[position].blob.view());
    if (!frame) return frame.failure(damaged_release());
    step.set_blobs(step.blobs() + 1);
    step.set_bytes(step.bytes() + frame->size());
  }
  return step;
}

}  // namespace kiln::server
