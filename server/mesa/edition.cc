#include "server/mesa/edition.h"

#include <absl/container/flat_hash_map.h>
#include <kiln/internal/replay_task.pb.h>

#include <deque>

#include "server/mesa/pipelines.h"
#include "server/releases/waiting.h"

namespace kiln::server {
namespace {

using cache::Digest;
using cache::Row;
using cache::Table;
using internal::ReplayAnswer;
using internal::ReplayReply;

// Enough to keep the workers busy while one pipeline is slow. Their modules and entries wait in
// memory.
constexpr size_t kReplaysForWorker = 32;

// A device's pipeline may take over the host that replays it. So it never shares a host or a
// stored replay with the publisher's, and its entries never replace theirs.
enum class Source : uint8_t { kPublisher, kDevices };

v1::Outcome outcome_of(ReplayReply::Outcome outcome) {
  switch (outcome) {
    case ReplayReply::OUTCOME_BUILT: return v1::OUTCOME_COMPILED;
    case ReplayReply::OUTCOME_UNSUPPORTED:
    case ReplayReply::OUTCOME_UNKNOWN_STATE: return v1::OUTCOME_UNSUPPORTED;
    case ReplayReply::OUTCOME_INVALID: return v1::OUTCOME_INVALID;
    default: return v1::OUTCOME_ERROR;
  }
}

class MesaEditionBuilder {
 public:
  MesaEditionBuilder(const EditionOrder& order, const ReplayOrder& replays)
      : order_(order), replays_(replays), writer_(order) {}
  ~MesaEditionBuilder() { cancellation_.request_stop(); }

  absl::StatusOr<internal::BuildRecord> build() {
    const internal::ReleaseRecord& release = order_.release;
    const auto& inherited = release.captures().inherited();
    const auto& sent = release.captures().sent();
    absl::Status status;
    if (replays_.base != nullptr) {
      replays_.progress.total = sent.count() - replays_.base->captured();
      status = resume(*replays_.base);
    } else {
      replays_.progress.total = release.pipelines().count() + inherited.count() + sent.count();
      status = add_list(release.pipelines(), Source::kPublisher);
      if (status.ok()) status = add_list(inherited, Source::kDevices);
    }
    if (status.ok()) status = add_list(sent, Source::kDevices, resumed_at());
    // Also after a failure, so that the next try goes on from here.
    status.Update(order_.blobs.flush());
    if (!status.ok()) return status;
    grown_.close();

    cache::Rows rows;
    rows.reserve(entries_.size());
    for (const auto& [id, row] : entries_) rows.push_back(row);
    internal::BuildRecord build = writer_.finish(rows, replays_.registration.profile().build_id());
    build.set_captured(sent.count());
    *build.mutable_grown() = grown_chunks_;
    return build;
  }

 private:
  struct Pending {
    std::string label;
    Digest id;
    Digest key;
    // Either it is remembered, or it is on its way.
    std::optional<cache::Rows> rows;
    std::future<absl::StatusOr<std::string>> answer;
  };

  uint64_t resumed_at() const { return replays_.base != nullptr ? replays_.base->captured() : 0; }

  absl::Status resume(const internal::BuildRecord& base) {
    const absl::StatusOr<cache::Rows> rows = RowReader(order_.store, base).all();
    if (!rows.ok()) return rows.status();
    for (const Row& row : *rows) entries_.try_emplace(row.id.bytes(), row);
    grown_chunks_ = base.grown();
    absl::Status status = writer_.resume(base);
    status.Update(grown_.resume(order_.store));
    status.Update(read_ids(order_.store, order_.release.captures().inherited().ids(), seen_));
    return status;
  }

  absl::Status add_list(const internal::PipelineList& list, Source source, uint64_t skipped = 0) {
    internal::ReplayTask::Setting setting;
    setting.set_title(order_.title.name());
    *setting.mutable_profile() = replays_.registration.profile();
    setting.set_is_captured(source == Source::kDevices);
    task_.set_setting(setting.SerializeAsString());
    const size_t ahead = kReplaysForWorker * std::max<size_t>(order_.scheduler.load().workers, 1);
    uint64_t position = 0;
    const absl::Status status = for_each_chunk<internal::Pipelines>(
        order_.store, list.pipelines(), [&](const internal::Pipelines& chunk) {
          for (const internal::StoredPipeline& pipeline : chunk.pipelines()) {
            if (position++ < skipped) continue;
            absl::Status step = start(pipeline, source);
            if (step.ok()) step = take_until(ahead);
            if (!step.ok()) return step;
          }
          return order_.is_cancelled() ? cancelled() : absl::OkStatus();
        });
    return status.ok() ? take_until(0) : status;
  }

  absl::Status start(const internal::StoredPipeline& pipeline, Source source) {
    const Digest id = Digest::of(pipeline.given().description());
    if (!seen_.insert(id.bytes()).second) {
      ++replays_.progress.done;
      return absl::OkStatus();
    }
    cache::FieldHasher key;
    key.add(KILN_VERSION).add(replays_.registration.sha256()).add(id);
    key.add(static_cast<uint64_t>(source));
    Pending& pending = pending_.emplace_back(Pending{pipeline.given().label(), id, key.finish()});
    pending.rows = recall(pending.key);
    if (pending.rows) return absl::OkStatus();

    internal::ReplayRequest& request = *task_.mutable_request();
    request.Clear();
    request.set_pipeline(pipeline.given().description());
    for (const std::string& digest : pipeline.modules()) {
      cache::Found<std::string> code = order_.store.read_blob(digest);
      if (!code) return code.failure(damaged_release());
      internal::ReplayRequest::Module& module = *request.add_modules();
      module.set_digest(digest);
      module.set_code(*std::move(code));
    }
    const auto promise = std::make_shared<std::promise<absl::StatusOr<std::string>>>();
    pending.answer = promise->get_future();
    order_.count_compile();
    order_.scheduler.submit_task(
        task_.SerializeAsString(), cancellation_.get_token(),
        [promise](absl::StatusOr<std::string> answer) { promise->set_value(std::move(answer)); });
    return absl::OkStatus();
  }

  // Only if the store still has all the entries that this edition would take from it.
  std::optional<cache::Rows> recall(const Digest& key) const {
    const auto replay =
        order_.store.find_record<internal::Replay>(Table::kReplays, order_.title, key.view());
    cache::Rows rows;
    if (!replay || !cache::append_rows(rows, replay->rows())) return std::nullopt;
    const auto is_there = [&](const Row& row) {
      return entries_.contains(row.id.bytes()) || order_.store.read_frame(row.blob.view());
    };
    return std::ranges::all_of(rows, is_there) ? std::optional(std::move(rows)) : std::nullopt;
  }

  absl::Status take_until(size_t left) {
    for (; pending_.size() > left; pending_.pop_front()) {
      if (absl::Status status = take(pending_.front()); !status.ok()) return status;
      ++replays_.progress.done;
    }
    return absl::OkStatus();
  }

  absl::Status take(Pending& pending) {
    v1::Result result;
    result.set_outcome(v1::OUTCOME_CACHED);
    if (!pending.rows) {
      if (absl::Status ready = wait_for(pending.answer, order_.is_cancelled); !ready.ok())
        return ready;
      const absl::StatusOr<std::string> bytes = pending.answer.get();
      if (!bytes.ok()) return bytes.status();
      ReplayAnswer answer;
      if (!answer.ParseFromString(*bytes))
        return absl::InternalError("a replay's answer is malformed");
      result.set_outcome(outcome_of(answer.outcome()));
      result.set_message(answer.message());
      replays_.events.worked({order_.title, order_.target, pending.id, result},
                             std::chrono::microseconds(answer.microseconds()));
      if (result.outcome() == v1::OUTCOME_COMPILED) pending.rows = store(pending.key, answer);
    }
    v1::Cost cost;
    cost.mutable_shader()->set_label(pending.label);
    cost.set_outcome(result.outcome());
    if (pending.rows) {
      cost.set_key(pending.key.bytes());
      for (const Row& row : *pending.rows) add_entry(row);
    } else {
      cost.set_message(result.message());
    }
    writer_.note(std::move(cost));
    return absl::OkStatus();
  }

  void add_entry(const Row& row) {
    if (!entries_.try_emplace(row.id.bytes(), row).second || replays_.base == nullptr) return;
    grown_.open_chunk().add_ids(row.id.bytes());
    grown_.added(Digest::kSize);
  }

  cache::Rows store(const Digest& key, const ReplayAnswer& answer) {
    cache::Rows rows;
    for (const ReplayAnswer::Entry& entry : answer.entries()) {
      // Mesa may give one key different bytes each time, and any will do.
      if (const auto known = entries_.find(entry.id()); known != entries_.end()) {
        rows.push_back(known->second);
      } else if (const auto id = Digest::from_bytes(entry.id(), "id"); id.ok()) {
        rows.push_back({*id, order_.blobs.add(entry.content()),
                        static_cast<uint32_t>(entry.content().size())});
      }
    }
    internal::Replay replay;
    replay.set_rows(std::string(cache::bytes_of(std::span<const Row>(rows))));
    order_.blobs.add_record(Table::kReplays, order_.title, key, replay);
    return rows;
  }

  const EditionOrder& order_;
  const ReplayOrder& replays_;
  BuildWriter writer_;
  // By id. The first for each stays.
  absl::flat_hash_map<std::string, Row> entries_;
  PipelineIds seen_;
  internal::Chunks grown_chunks_;
  ListWriter<internal::Ids> grown_{order_.blobs, grown_chunks_};

  internal::ReplayTask task_;
  std::deque<Pending> pending_;
  std::stop_source cancellation_;
};

}  // namespace

absl::StatusOr<internal::BuildRecord> build_mesa_edition(const EditionOrder& order,
                                                         const ReplayOrder& replays) {
  return MesaEditionBuilder(order, replays).build();
}

}  // namespace kiln::server
