#include "server/cluster/intake.h"

#include <absl/strings/str_cat.h>
#include <spdlog/spdlog.h>

#include "server/cluster/threads.h"

namespace kiln::server {
namespace {

constexpr std::chrono::milliseconds kRound(500);
// The server answers every request, if only to say that it has lapsed.
constexpr auto kLongestSilence = 4 * kRound;

}  // namespace

Intake::Intake(Nats& nats, Nats::Consumer consumer, Room room)
    : nats_(nats), consumer_(std::move(consumer)), room_(room), inbox_(nats.make_inbox()) {}

Intake::~Intake() {
  close();
  for (const auto& [ticket, held] : held_) nats_.tell(held.receipt, "-NAK");
}

absl::Status Intake::open(Take take) {
  take_ = std::move(take);
  auto listener = nats_.listen(inbox_, [this](const Nats::Message* message) { receive(message); });
  if (!listener.ok()) return listener.status();
  listener_ = *std::move(listener);
  timer_ = repeat(kRound, [this] { begin_round(); });
  return absl::OkStatus();
}

void Intake::stop_taking() {
  const std::lock_guard lock(mutex_);
  is_taking_ = false;
}

void Intake::set_paused(bool is_paused) {
  const std::lock_guard lock(mutex_);
  is_paused_ = is_paused;
}

bool Intake::is_idle() const {
  const std::lock_guard lock(mutex_);
  return held_.empty() && !is_taking_ && (asked_ == 0 || Clock::now() > round_end_);
}

void Intake::close() {
  stop_taking();
  listener_ = {};
  timer_ = {};
}

void Intake::receive(const Nats::Message* message) {
  if (message == nullptr) {
    if (Clock::now() - last_heard_ < kLongestSilence) return;
    // It is new, or was dropped while this node was cut off. A worker may also start before any
    // front end has made the stream.
    const absl::Status status = nats_.add_consumer(consumer_);
    if (!status.ok()) spdlog::debug("{}: {}", consumer_.stream, std::string(status.message()));
    last_heard_ = Clock::now();
    if (status.ok()) begin_round();
    return;
  }
  last_heard_ = Clock::now();
  if (message->receipt.empty()) return;

  std::unique_lock lock(mutex_);
  const Ticket ticket{++taken_};
  held_[ticket] = {.receipt = std::string(message->receipt), .renewed = last_heard_};
  ++unstarted_;
  asked_ -= std::min<size_t>(asked_, 1);
  lock.unlock();
  take_(ticket, message->data, message->deliveries);
}

void Intake::start(Ticket ticket) {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(held_.at(ticket).is_started, true)) --unstarted_;
  ask();
}

void Intake::settle(Ticket ticket, std::string_view verdict) {
  const std::lock_guard lock(mutex_);
  const Held held = std::move(held_.extract(ticket).mapped());
  if (!held.is_started) --unstarted_;
  nats_.tell(held.receipt, verdict);
  ask();
}

void Intake::begin_round() {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (!nats_.check().ok()) return;
  for (auto& [ticket, held] : held_) {
    if (now - held.renewed < consumer_.lease / 4) continue;
    nats_.tell(held.receipt, "+WPI");
    held.renewed = now;
  }
  round_end_ = now + kRound;
  asked_ = 0;
  ask();
}

void Intake::ask() {
  const auto left = [&](size_t room, size_t used) { return room - std::min(room, used + asked_); };
  const size_t count = std::min(left(room_.unstarted, unstarted_), left(room_.held, held_.size()));
  const auto time = std::chrono::nanoseconds(round_end_ - Clock::now()).count();
  // A request for each message would double the traffic.
  if (!is_taking_ || is_paused_ || time <= 0 || count == 0 || count < room_.unstarted / 2) return;
  asked_ += count;
  nats_.tell(absl::StrCat("$JS.API.CONSUMER.MSG.NEXT.", consumer_.stream, ".", consumer_.name),
             absl::StrCat(R"({"batch":)", count, R"(,"expires":)", time, "}"), inbox_);
}

Intake::Room Intake::used() const {
  const std::lock_guard lock(mutex_);
  return {.unstarted = unstarted_, .held = held_.size()};
}

}  // namespace kiln::server
