#include "server/batch_call.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <thread>
#include <utility>

#include "proto/protocol.h"
#include "server/fetch_ahead.h"

namespace kiln::server {
namespace {

// What one call may have queued, running or unread: about a thousand small modules.
constexpr size_t kCallBytes = size_t{64} << 20;
// gRPC's blocking interface tells of a cancellation only when asked.
constexpr std::chrono::milliseconds kCancellationCheckInterval(50);

using BatchPtr = std::shared_ptr<const BatchHeader>;

// Where finished jobs wait to be written, so that a client that stalls holds up no worker.
// Jobs share it, as they may outlive a cancelled call.
class Outbox {
 public:
  struct Letter {
    BatchPtr batch;
    uint64_t item;
    size_t cost;
    bool is_paid;
    Results results;
  };

  // Waits until the call has room for one more job.
  bool expect(size_t cost, const std::stop_token& cancelled) {
    if (!budget_.acquire(cost, cancelled)) return false;
    const std::lock_guard lock(mutex_);
    ++expected_;
    return true;
  }

  void post(Letter letter) {
    const std::lock_guard lock(mutex_);
    letters_.push_back(std::move(letter));
    --expected_;
    changed_.notify_one();
  }

  void expect_no_more() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_one();
  }

  // Whether every job has had its results written.
  bool is_idle() const { return budget_.is_unused(); }

  // Writes what arrives within a short time. Returns whether more may come.
  bool deliver(const BatchStream& stream) {
    std::unique_lock lock(mutex_);
    const auto is_over = [&] { return closed_ && expected_ == 0; };
    changed_.wait_for(lock, kCancellationCheckInterval,
                      [&] { return !letters_.empty() || is_over(); });
    std::vector<Letter> letters = std::exchange(letters_, {});
    const bool more = !is_over();
    if (expected_ != 0) stream.watched.note_work();
    lock.unlock();

    size_t cost = 0;
    for (Letter& letter : letters) {
      if (!letter.is_paid && std::ranges::any_of(letter.results, took_worker))
        stream.count_compiles(1);
      stream.results.add(*letter.batch, letter.item, std::move(letter.results));
      cost += letter.cost;
    }
    stream.results.flush();
    budget_.release(cost);
    return more;
  }

 private:
  Budget budget_{kCallBytes};
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Letter> letters_;
  size_t expected_ = 0;
  bool closed_ = false;
};

// Joins the pieces of a module. Past the limit, it only counts them.
class ModulePieces {
 public:
  void add(const std::string& piece) {
    size_ += piece.size();
    if (size_ <= protocol::kMaxModuleBytes) content_ += piece;
  }

  absl::StatusOr<std::string> take() {
    std::string content = std::exchange(content_, {});
    absl::Status status = protocol::check_module_size(std::exchange(size_, 0));
    if (!status.ok()) return status;
    return content;
  }

  bool empty() const { return size_ == 0; }

 private:
  std::string content_;
  size_t size_ = 0;
};

class BatchCall {
 public:
  BatchCall(BatchMethod method, const BatchStream& stream, const cache::Store& store,
            Scheduler& scheduler)
      : method_(method), stream_(stream), store_(store), scheduler_(scheduler) {}

  absl::Status serve() {
    absl::Status status = read_batches();
    if (!status.ok()) cancellation_.request_stop();
    outbox_->expect_no_more();
    if (courier_.joinable()) courier_.join();
    return status;
  }

 private:
  absl::Status read_batches() {
    for (v1::Batch message; !cancellation_.stop_requested() && stream_.read(message);) {
      // It sends no content, so the lookup must be what checks it.
      if (method_ == BatchMethod::kFindMissing) {
        message.clear_want_binary();
        message.clear_want_ir();
      }
      const absl::StatusOr<BatchPtr> batch = BatchHeader::parse(message);
      if (!batch.ok()) return batch.status();
      // A client may keep one stream for ever.
      if (outbox_->is_idle()) stream_.watched.renew_lease();
      if (method_ != BatchMethod::kCompile) prefetch(store_, **batch, message);
      if (pieces_.empty() && suits_fetch_ahead(message)) {
        fetch_ahead(store_, **batch, message, [&](int item, std::vector<Results> slice) {
          for (Results& results : slice) reply(**batch, message.items(item++), std::move(results));
          stream_.results.flush();
        });
      } else {
        answer_in_turn(*batch, message);
      }
      stream_.results.flush();
    }
    if (pieces_.empty()) return absl::OkStatus();
    return absl::InvalidArgumentError("the stream ended in the middle of a module");
  }

  void answer_in_turn(const BatchPtr& batch, const v1::Batch& message) {
    for (const v1::Item& item : message.items()) {
      pieces_.add(item.module());
      if (item.has_program()) pieces_.add(protocol::write_program(item.program()));
      if (!item.partial() && !cancellation_.stop_requested()) answer(batch, item);
    }
  }

  void answer(const BatchPtr& batch, const v1::Item& item) {
    absl::StatusOr<std::string> module = pieces_.take();
    if (item.has_key()) return reply(*batch, item, look_up_key(store_, *batch, item.key()));
    absl::StatusOr<Request> request = make_request(batch, item, std::move(module));
    if (!request.ok()) {
      reply(*batch, item, fail_item(*batch, request.status()));
    } else if (method_ == BatchMethod::kCompile) {
      compile(item, *std::move(request));
    } else {
      const auto record = store_.find_module(batch->title, request->module_digest);
      reply(*batch, item, look_up_module(store_, *request, record));
    }
  }

  static absl::StatusOr<Request> make_request(const BatchPtr& batch, const v1::Item& item,
                                              absl::StatusOr<std::string> module) {
    if (batch->settings.empty()) return absl::InvalidArgumentError("the batch has no settings");
    Request request{.batch = batch, .selection = item.selection()};
    if (item.has_module() || item.has_program()) {
      if (!module.ok()) return module.status();
      request.module_digest = cache::Digest::of(*module);
      request.module = *std::move(module);
      return request;
    }
    if (!item.has_module_sha256()) {
      return absl::InvalidArgumentError("the item has no module, module_sha256 or key");
    }
    const auto digest = cache::Digest::from_bytes(item.module_sha256(), "module_sha256");
    if (!digest.ok()) return digest.status();
    request.module_digest = *digest;
    return request;
  }

  void compile(const v1::Item& item, Request request) {
    Job job{.request = std::move(request), .cancelled = cancellation_.get_token()};
    if (!scheduler_.prepare(job)) {
      reply(*job.request.batch, item, std::move(job.results));
      return;
    }
    // In a cluster, a digest that this node does not know may well prove a hit or a miss.
    const bool is_paid = job.request.module || job.record;
    if (const absl::Status status = stream_.spend_compiles(is_paid ? 1 : 0); !status.ok()) {
      reply(*job.request.batch, item, fail_item(*job.request.batch, status));
      return;
    }
    job.done = [outbox = outbox_, batch = job.request.batch, id = item.id(), cost = job.cost,
                is_paid](Results results) {
      outbox->post({.batch = batch,
                    .item = id,
                    .cost = cost,
                    .is_paid = is_paid,
                    .results = std::move(results)});
    };
    if (!courier_.joinable()) courier_ = std::thread([this] { deliver_until_done(); });
    if (outbox_->expect(job.cost, job.cancelled)) {
      scheduler_.submit(std::make_shared<Job>(std::move(job)));
    }
  }

  void reply(const BatchHeader& batch, const v1::Item& item, Results results) {
    if (method_ == BatchMethod::kFindMissing) std::erase_if(results, protocol::has_succeeded);
    stream_.results.add(batch, item.id(), std::move(results));
  }

  void deliver_until_done() {
    while (!cancellation_.stop_requested() && outbox_->deliver(stream_)) {
      if (stream_.is_cancelled()) cancellation_.request_stop();
    }
  }

  const BatchMethod method_;
  const BatchStream& stream_;
  const cache::Store& store_;
  Scheduler& scheduler_;

  ModulePieces pieces_;
  std::stop_source cancellation_;
  const std::shared_ptr<Outbox> outbox_ = std::make_shared<Outbox>();
  // Writes the results of jobs while this thread reads. Started by the first job.
  std::thread courier_;
};

}  // namespace

absl::Status serve_batches(BatchMethod method, const BatchStream& stream, const cache::Store& store,
                           Scheduler& scheduler) {
  return BatchCall(method, stream, store, scheduler).serve();
}

}  // namespace kiln::server
