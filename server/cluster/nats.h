// One connection to NATS, and the little of JetStream that Kiln uses, with nats.c out of sight.

#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "cache/breaker.h"
#include "server/cluster/options.h"

namespace kiln::server {

// For any number of threads. Calls that need an answer ride out the loss of one server, which may
// take as long as an election. If they cannot, they are Unavailable.
class Nats {
 public:
  using Seconds = std::chrono::duration<double>;
  enum class Sequence : uint64_t { kNone = 0 };

  struct Message {
    // Empty in a server's word about a request for messages.
    std::string_view data;
    // Where JetStream takes acknowledgements, and how often it has delivered the message.
    std::string_view receipt;
    uint64_t deliveries = 0;
  };

  struct Stored {
    std::string data;
    Sequence sequence;
    std::string id;
  };

  struct Stream {
    std::string name;
    std::string subjects;
    // A queue drops a message once it is acknowledged or this old. Any other stream keeps the last
    // message of each subject.
    std::optional<Seconds> queue_age;
  };

  struct Consumer {
    std::string stream;
    std::string name;
    std::string subject;
    Seconds lease;
  };

  // Fails if no server answers. Afterwards it reconnects for ever.
  static absl::StatusOr<std::unique_ptr<Nats>> connect(const ClusterOptions& options);
  ~Nats();

  // Never waits.
  absl::Status check() const;
  // From now on, calls are tried only once.
  void interrupt() { is_interrupted_ = true; }
  // Another for each call, and on each node.
  std::string make_name();
  std::string make_inbox() { return inbox_prefix_ + "." + make_name(); }

  // It may be lost.
  void tell(const std::string& subject, std::string_view data, const std::string& reply = {});
  // `on_message` runs on the thread, and gets null after each quiet tenth of a second.
  absl::StatusOr<std::jthread> listen(const std::string& subject,
                                      std::function<void(const Message*)> on_message);

  // Both leave alone one that exists.
  absl::Status add_stream(const Stream& stream);
  absl::Status add_consumer(const Consumer& consumer);

  // Stores it once, however often it is tried. Aborted unless the subject's last is `expected`.
  absl::StatusOr<Sequence> store(const std::string& stream, const std::string& subject,
                                 std::string_view data, std::optional<Sequence> expected = {});
  absl::StatusOr<std::optional<Stored>> read_last(const std::string& stream,
                                                  const std::string& subject);
  absl::StatusOr<std::vector<std::string>> list_subjects(const std::string& stream,
                                                         const std::string& filter);
  absl::Status purge(const std::string& stream, const std::string& subject);

 private:
  struct Handles;
  struct Attempt;

  explicit Nats(const ClusterOptions& options);

  // Until the server gives a lasting answer, which is then in `attempt`.
  absl::Status persist(Attempt& attempt, absl::FunctionRef<void()> call);

  const std::string node_;
  const std::string inbox_prefix_;
  const uint32_t replicas_;
  const std::unique_ptr<Handles> handles_;
  cache::Breaker breaker_;
  std::atomic<uint64_t> names_made_ = 0;
  std::atomic<bool> is_interrupted_ = false;
};

}  // namespace kiln::server
