// Pulls messages from one of JetStream's queues as there is room for them, and keeps each from
// being delivered again for as long as this node lives and holds it.

#pragma once

#include <map>
#include <mutex>

#include "server/cluster/nats.h"

namespace kiln::server {

// For any number of threads.
class Intake {
 public:
  enum class Ticket : uint64_t {};
  // `deliveries` counts this one.
  using Take = std::function<void(Ticket, std::string_view data, uint64_t deliveries)>;

  struct Room {
    // For messages that have not been started, and for all that are held.
    size_t unstarted;
    size_t held;
  };

  Intake(Nats& nats, Nats::Consumer consumer, Room room);
  // Hands back what it still holds.
  ~Intake();

  // `take` runs on a thread of the intake's.
  absl::Status open(Take take);
  // What has been asked for may still arrive.
  void stop_taking();
  void set_paused(bool is_paused);
  // Whether it holds nothing, and nothing more can arrive.
  bool is_idle() const;
  // On return, `take` is not running. Tickets may still be settled.
  void close();

  void start(Ticket ticket);
  void acknowledge(Ticket ticket) { settle(ticket, "+ACK"); }
  void hand_back(Ticket ticket) { settle(ticket, "-NAK"); }
  // Hands it back after a second.
  void put_off(Ticket ticket) { settle(ticket, R"(-NAK {"delay":1000000000})"); }

  Room used() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Held {
    std::string receipt;
    bool is_started = false;
    Clock::time_point renewed;
  };

  void receive(const Nats::Message* message);
  void settle(Ticket ticket, std::string_view verdict);
  void begin_round();
  // Needs `mutex_`.
  void ask();

  Nats& nats_;
  const Nats::Consumer consumer_;
  const Room room_;
  const std::string inbox_;
  Take take_;

  mutable std::mutex mutex_;
  std::map<Ticket, Held> held_;
  uint64_t taken_ = 0;
  size_t unstarted_ = 0;
  bool is_taking_ = true;
  bool is_paused_ = false;
  // All requests of a round lapse at its end. So one that is lost costs the rest of a round.
  Clock::time_point round_end_;
  size_t asked_ = 0;

  // Only the listener uses it.
  Clock::time_point last_heard_;
  std::jthread listener_;
  std::jthread timer_;
};

}  // namespace kiln::server
