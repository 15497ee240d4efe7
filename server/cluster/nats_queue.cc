#include "server/cluster/nats_queue.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <kiln/internal/cluster.pb.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>

#include "proto/outage.h"
#include "server/cluster/intake.h"
#include "server/cluster/roster.h"
#include "server/cluster/threads.h"

namespace kiln::server {
namespace {

using Clock = std::chrono::steady_clock;
using internal::Heartbeat;
using internal::Letter;
using Role = ClusterOptions::Role;

// Half of what NATS allows by default.
constexpr size_t kMaxBodyBytes = size_t{512} << 10;
constexpr std::chrono::seconds kHeartbeatInterval(1);
constexpr auto kLongestSilence = 3 * kHeartbeatInterval;
// Orders wait for this many leases for a worker node to appear.
constexpr int kLeasesWithNoWorker = 4;

// For each worker. A few orders hide the trip to NATS, and more would wait behind a slow compile
// while other nodes stand idle. The rest of those held are waiting for the bucket.
constexpr Intake::Room kBulkRoom{.unstarted = 4, .held = 128};
constexpr Intake::Room kWaitingRoom{.unstarted = 1, .held = 32};
constexpr Intake::Room kAnswersRoom{.unstarted = 512, .held = 512};
constexpr size_t kCouriers = 32;

const char* lane_of(v1::Priority priority) {
  return priority == v1::PRIORITY_WAITING ? "waiting" : "bulk";
}

class NatsQueue final : public JobQueue {
 public:
  NatsQueue(Nats& nats, cache::s3::Bucket& bucket, ClusterOptions options, std::string build)
      : nats_(nats), bucket_(bucket), options_(std::move(options)), build_(std::move(build)) {}

  ~NatsQueue() override {
    close();
    couriers_.stop();
  }

  absl::Status open() {
    auto listener = nats_.listen(subject("nodes", build_), [this](const Nats::Message* message) {
      if (message != nullptr) hear(message->data);
    });
    if (!listener.ok()) return listener.status();
    listener_ = *std::move(listener);
    timer_ = repeat(kHeartbeatInterval, [this] {
      beat();
      give_up_on_lost_orders();
    });
    if (options_.role == Role::kWorker) return absl::OkStatus();

    for (const char* const queue : {"jobs", "answers"}) {
      absl::Status status = nats_.add_stream(
          {.name = stream(queue), .subjects = subject(queue, ">"), .queue_age = kLongestJob});
      if (!status.ok()) return status;
    }
    answers_.emplace(
        nats_, Nats::Consumer{stream("answers"), node_, subject("answers", node_), options_.lease},
        kAnswersRoom);
    return answers_->open([this](Intake::Ticket ticket, std::string_view data, uint64_t) {
      receive_answer(ticket, data);
    });
  }

  void send(v1::Priority priority, std::string order, Answer answer) override {
    if (!answers_) {
      return answer(absl::FailedPreconditionError("this node is a worker; ask a front end"));
    }
    Letter letter;
    letter.set_sender(node_);
    letter.set_sent(absl::ToUnixMicros(absl::Now()));
    std::unique_lock lock(mutex_);
    const bool is_hopeless = Clock::now() < deserted_until_;
    letter.set_number(++orders_sent_);
    awaited_[letter.number()] = {std::move(answer), Clock::now()};
    lock.unlock();

    absl::Status status = is_hopeless ? no_worker() : enclose(std::move(order), letter);
    if (status.ok()) status = post("jobs", absl::StrCat(build_, ".", lane_of(priority)), letter);
    if (!status.ok()) conclude(letter.number(), status);
  }

  void serve(size_t workers, Take take) override {
    if (options_.role == Role::kFrontEnd) return;
    take_ = std::move(take);
    for (const auto& [priority, room] :
         {std::pair(v1::PRIORITY_WAITING, kWaitingRoom), std::pair(v1::PRIORITY_BULK, kBulkRoom)}) {
      const char* const lane = lane_of(priority);
      auto made = std::make_unique<Intake>(
          nats_,
          Nats::Consumer{stream("jobs"), absl::StrCat(build_, "-", lane),
                         subject("jobs", absl::StrCat(build_, ".", lane)), options_.lease},
          Intake::Room{room.unstarted * workers, room.held * workers});
      const absl::Status status =
          made->open(std::bind_front(&NatsQueue::receive_order, this, std::ref(*made)));
      if (!status.ok()) spdlog::error("cannot take jobs: {}", std::string(status.message()));
      const std::lock_guard lock(mutex_);
      lanes_.push_back(std::move(made));
      workers_ = workers;
    }
    beat();
  }

  void stop_taking() override {
    for (const auto& lane : lanes_) lane->stop_taking();
  }

  bool is_idle() const override {
    return std::ranges::all_of(lanes_, [](const auto& lane) { return lane->is_idle(); });
  }

  void close() override {
    nats_.interrupt();
    timer_ = {};
    listener_ = {};
    for (const auto& lane : lanes_) lane->close();
    if (answers_) answers_->close();
    openers_.stop();
  }

  WorkerPool::Load load() const override {
    const std::lock_guard lock(mutex_);
    return roster_.load();
  }

 private:
  struct Awaited {
    Answer answer;
    Clock::time_point sent;
  };

  std::string stream(const char* queue) const { return absl::StrCat(options_.name, "_", queue); }
  std::string subject(const char* kind, const std::string& rest) const {
    return absl::StrCat(options_.name, ".", kind, ".", rest);
  }

  absl::Status no_worker() const {
    return protocol::outage(absl::StrCat("no worker node with the compiler ", build_,
                                         " has been heard from, over NATS"));
  }

  absl::Status post(const char* queue, const std::string& to, const Letter& letter) {
    return nats_.store(stream(queue), subject(queue, to), letter.SerializeAsString()).status();
  }

  absl::Status enclose(std::string body, Letter& letter) {
    if (body.size() <= kMaxBodyBytes) {
      letter.set_body(std::move(body));
      return absl::OkStatus();
    }
    letter.set_parcel(nats_.make_name());
    return bucket_.put({kParcelPrefix + letter.parcel(), body});
  }

  absl::StatusOr<std::string> content_of(Letter& letter) {
    if (letter.has_failure()) {
      return absl::Status(static_cast<absl::StatusCode>(letter.failure().code()),
                          letter.failure().message());
    }
    if (!letter.has_parcel()) return std::move(*letter.mutable_body());
    cache::Found<std::string> body = bucket_.get(kParcelPrefix + letter.parcel());
    if (!body) return body.failure(protocol::outage("a job's data has gone from the bucket"));
    return *std::move(body);
  }

  // One that stays is collected with the bucket.
  void discard_parcel(const Letter& letter) {
    if (letter.has_parcel())
      bucket_.erase(std::array{kParcelPrefix + letter.parcel()}).IgnoreError();
  }

  static Letter read_letter(std::string_view data) {
    Letter letter;
    letter.ParseFromArray(data.data(), static_cast<int>(data.size()));
    return letter;
  }

  // The count of deliveries cannot tell, as it also rises while NATS elects a leader. So each node
  // but the first leaves its name in the bucket, and those that have since fallen silent count.
  absl::Status check_tries(const Letter& order, uint64_t deliveries) {
    if (deliveries == 1) return absl::OkStatus();
    const std::string prefix =
        absl::StrCat(kParcelPrefix, order.sender(), ".", order.number(), ".");
    uint32_t silent = 1;
    const absl::Status status = bucket_.list(prefix, [&](const cache::s3::Bucket::Listed& mark) {
      const std::string taker = mark.key.substr(prefix.size());
      const std::lock_guard lock(mutex_);
      silent += taker != node_ && !roster_.has(taker);
      return absl::OkStatus();
    });
    if (silent < options_.tries) return status.ok() ? bucket_.put({prefix + node_, ""}) : status;
    return absl::InternalError(
        absl::StrCat("the job was given to ", silent, " worker nodes in turn, and none answered"));
  }

  // A wait for the bucket must not hold up the letters behind it.
  void receive_order(Intake& lane, Intake::Ticket ticket, std::string_view data,
                     uint64_t deliveries) {
    Letter letter = read_letter(data);
    if (letter.sender().empty()) return lane.acknowledge(ticket);
    if (deliveries == 1 && !letter.has_parcel()) return deliver(lane, ticket, letter, deliveries);
    openers_.submit([=, this, &lane]() mutable { deliver(lane, ticket, letter, deliveries); });
  }

  void deliver(Intake& lane, Intake::Ticket ticket, Letter& letter, uint64_t deliveries) {
    const absl::Status may_try = check_tries(letter, deliveries);
    absl::StatusOr<std::string> order = may_try.ok() ? content_of(letter) : may_try;
    Answer answer = [this, &lane, ticket, letter](absl::StatusOr<std::string> body) {
      if (absl::IsCancelled(body.status())) return lane.hand_back(ticket);
      couriers_.submit([this, &lane, ticket, letter, body = std::move(body)]() mutable {
        if (!reply(letter, std::move(body)).ok()) return lane.put_off(ticket);
        lane.acknowledge(ticket);
        discard_parcel(letter);
      });
    };
    if (!order.ok()) return answer(order.status());
    const absl::Duration waited = absl::Now() - absl::FromUnixMicros(letter.sent());
    take_({.order = *std::move(order),
           .waited = absl::ToChronoMicroseconds(std::max(waited, absl::ZeroDuration())),
           .started = [&lane, ticket] { lane.start(ticket); },
           .answer = std::move(answer)});
  }

  absl::Status reply(const Letter& order, absl::StatusOr<std::string> body) {
    Letter letter;
    letter.set_number(order.number());
    const absl::Status status = body.ok() ? enclose(*std::move(body), letter) : body.status();
    if (!status.ok()) {
      letter.mutable_failure()->set_code(static_cast<int>(status.code()));
      letter.mutable_failure()->set_message(std::string(status.message()));
    }
    return post("answers", order.sender(), letter);
  }

  void receive_answer(Intake::Ticket ticket, std::string_view data) {
    Letter letter = read_letter(data);
    const bool has_parcel = letter.has_parcel();
    auto open = [this, ticket, letter = std::move(letter)]() mutable {
      conclude(letter.number(), content_of(letter));
      answers_->acknowledge(ticket);
      discard_parcel(letter);
    };
    if (!has_parcel) return open();
    openers_.submit(std::move(open));
  }

  // Only the first answer counts.
  void conclude(uint64_t number, absl::StatusOr<std::string> body) {
    std::unique_lock lock(mutex_);
    const auto awaited = awaited_.extract(number);
    lock.unlock();
    if (awaited) awaited.mapped().answer(std::move(body));
  }

  void beat() {
    Heartbeat heartbeat;
    heartbeat.set_node(node_);
    std::unique_lock lock(mutex_);
    heartbeat.set_workers(workers_);
    heartbeat.set_awaited(awaited_.size());
    heartbeat.set_is_cut_off(bucket_.is_failing());
    // It would fail jobs faster than the others can do them. With no other, that failure is news.
    const bool leaves_jobs_to_others =
        heartbeat.is_cut_off() && roster_.has_able_worker_besides(node_);
    for (const auto& lane : lanes_) {
      lane->set_paused(leaves_jobs_to_others);
      const Intake::Room used = lane->used();
      heartbeat.set_started(heartbeat.started() + used.held - used.unstarted);
    }
    roster_.forget_silent_since(Clock::now() - kLongestSilence);
    lock.unlock();
    if (nats_.check().ok()) nats_.tell(subject("nodes", build_), heartbeat.SerializeAsString());
  }

  void hear(std::string_view data) {
    Heartbeat heartbeat;
    if (!heartbeat.ParseFromArray(data.data(), static_cast<int>(data.size()))) return;
    const std::lock_guard lock(mutex_);
    roster_.note(heartbeat, Clock::now());
    if (heartbeat.workers() == 0) return;
    worker_heard_ = Clock::now();
    deserted_until_ = {};
  }

  void give_up_on_lost_orders() {
    std::vector<std::pair<uint64_t, absl::Status>> lost;
    std::unique_lock lock(mutex_);
    const Clock::time_point now = Clock::now();
    // The oldest is first.
    const bool is_deserted =
        !awaited_.empty() && now - std::max(worker_heard_, awaited_.begin()->second.sent) >
                                 kLeasesWithNoWorker * options_.lease;
    // The rest of a long batch then fails without the same wait.
    if (is_deserted) deserted_until_ = now + kLongestSilence;
    for (const auto& [number, awaited] : awaited_) {
      if (!is_deserted && now - awaited.sent < kLongestJob) break;
      lost.emplace_back(
          number, is_deserted ? no_worker() : protocol::outage("the job expired in the queue"));
    }
    lock.unlock();
    for (const auto& [number, cause] : lost) conclude(number, cause);
  }

  Nats& nats_;
  cache::s3::Bucket& bucket_;
  const ClusterOptions options_;
  const std::string build_;
  const std::string node_ = nats_.make_name();
  Take take_;

  mutable std::mutex mutex_;
  std::map<uint64_t, Awaited> awaited_;
  uint64_t orders_sent_ = 0;
  Roster roster_;
  Clock::time_point worker_heard_;
  Clock::time_point deserted_until_;
  size_t workers_ = 0;

  std::vector<std::unique_ptr<Intake>> lanes_;
  std::optional<Intake> answers_;
  ThreadPool openers_{kCouriers};
  ThreadPool couriers_{kCouriers};
  std::jthread listener_;
  std::jthread timer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<JobQueue>> open_nats_queue(Nats& nats, cache::s3::Bucket& bucket,
                                                          const ClusterOptions& options,
                                                          const std::string& build) {
  auto queue = std::make_unique<NatsQueue>(nats, bucket, options, build);
  if (absl::Status status = queue->open(); !status.ok()) return status;
  return queue;
}

}  // namespace kiln::server
