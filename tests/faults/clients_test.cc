// Crowds of clients, and clients that stall or vanish, on gRPC and on HTTP.

#include <absl/strings/match.h>
#include <kiln/v1/admin.pb.h>

#include <future>
#include <latch>
#include <list>
#include <thread>

#include "tests/faults/faults.h"
#include "tests/faults/raw_client.h"
#include "tests/support/daemon_output.h"

namespace kiln::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr int kCrowd = 200;
// Of every four clients, one is good.
enum class Manner : uint8_t { kGood, kNeverReads, kNeverFinishes, kVanishes };

void run_at_once(absl::FunctionRef<void(int number, Manner)> client) {
  std::latch start(kCrowd);
  std::vector<std::jthread> clients;
  clients.reserve(kCrowd);
  for (int number = 0; number < kCrowd; ++number) {
    clients.emplace_back([&, number] {
      start.arrive_and_wait();
      client(number, static_cast<Manner>(number % 4));
    });
  }
}

class Clients : public Faults {
 protected:
  explicit Clients(const std::string& stall_time = "600")
      : Faults({"--workers", "2", "--http", "127.0.0.1:0", "--drain-time", "0", "--stall-time",
                stall_time}) {}

  // Its answer is far more than a socket holds.
  static v1::Batch large_fetch() {
    v1::Batch batch = batch_of_digests(std::vector<std::string>(300, "bulky"));
    batch.set_want_binary(true);
    return batch;
  }

  static void await_full_socket(const RawClient& client) {
    EXPECT_TRUE(eventually([&] { return client.unread_bytes() > 30'000; }));
  }

  uint16_t http_port() const {
    constexpr std::string_view kBefore = "http://127.0.0.1:";
    std::string log;
    eventually([&] { return (log = daemon.process().err()).find(kBefore) != std::string::npos; });
    return std::stoi(log.substr(log.find(kBefore) + kBefore.size()));
  }

  std::string get(const std::string& path) const {
    const RawClient client(http_port());
    client.send("GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n");
    return client.read_all();
  }

  void expect_to_stop() {
    const pid_t pid = daemon.process().pid();
    kill(pid, SIGTERM);
    EXPECT_TRUE(eventually([&] { return !is_alive(pid); }));
    EXPECT_EQ(daemon.stop(SIGKILL).exit_code, 0);
    daemon.start();
  }
};

TEST_F(Clients, ACrowdOnGrpcIsServedPastThoseThatStallOrVanish) {
  for (int round = 0; round < Campaign::rounds(1) && !HasFailure(); ++round) {
    if (round != 0) start_afresh();
    daemon.compile(batch_of({"bulky"}));
    std::vector<std::optional<RawCall>> stalled(kCrowd);
    run_at_once([&](int number, Manner manner) {
      std::optional<RawCall>& call = stalled[number];
      const bool is_other_kind = number % 8 < 4;
      const v1::PublishRequest part = release_of(absl::StrCat("part", number), {"bulky"});
      if (manner == Manner::kGood) {
        EXPECT_EQ(is_other_kind ? promises->compile(4) : promises->publish(2).status(),
                  absl::OkStatus());
      } else if (manner == Manner::kNeverReads || (manner == Manner::kVanishes && is_other_kind)) {
        call.emplace(daemon.socket(), "Kiln/Compile").send_message(large_fetch());
        await_full_socket(*call);
      } else {
        call.emplace(daemon.socket(), "Releases/Publish").send_message(part);
        if (is_other_kind) call->send_half_of(part);
      }
      if (manner == Manner::kVanishes) call.reset();
    });
    change_everything();
    expect_all_kept();
    // The audit fails for a release that was never asked for in full.
    expect_to_stop();
    expect_all_kept();
    campaign.count("clients", kCrowd);
  }
}

TEST_F(Clients, ACrowdOnHttpIsServedPastThoseThatStallOrVanish) {
  for (int round = 0; round < Campaign::rounds(1) && !HasFailure(); ++round) {
    std::vector<std::optional<RawClient>> stalled(kCrowd);
    run_at_once([&](int number, Manner manner) {
      if (manner == Manner::kGood) {
        EXPECT_THAT(get("/metrics"), AllOf(StartsWith("HTTP/1.1 200"), HasSubstr("kiln_ready 1")));
        return;
      }
      const RawClient& client = stalled[number].emplace(http_port());
      client.send("GET /assets/traffic.js HTTP/1.1\r\n");
      if (manner == Manner::kNeverReads || (manner == Manner::kVanishes && number % 8 < 4))
        client.send("\r\n");
      client.end_abruptly();
      if (manner == Manner::kVanishes) stalled[number].reset();
    });
    expect_to_stop();
    campaign.count("clients", kCrowd);
  }
}

TEST_F(Clients, HttpClientsThatTrickleKeepNobodyOutAndDoNotDelayTheExit) {
  // More than the port has threads.
  std::list<RawClient> tricklers;
  for (int i = 0; i < 300; ++i) tricklers.emplace_back(http_port()).send("GET / HTTP/1.1\r\nX: ");
  const std::jthread trickle([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      for (const RawClient& client : tricklers) client.send("x");
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  });
  EXPECT_THAT(get("/healthz"), StartsWith("HTTP/1.1 200"));
  expect_to_stop();
}

TEST_F(Clients, HttpHangsUpOnHeadersThatNeverEnd) {
  const RawClient client(http_port());
  client.send("GET / HTTP/1.1\r\n");
  const std::string header = "X: " + std::string(4000, 'x') + "\r\n";
  // The system's buffers take a few megabytes.
  int headers_left = 16'000;
  while (headers_left > 0 && client.send(header)) --headers_left;
  EXPECT_GT(headers_left, 0);
  EXPECT_THAT(get("/healthz"), StartsWith("HTTP/1.1 200"));
}

TEST_F(Clients, APublishIsChargedThoughItFailsOrItsClientVanishes) {
  auto published = std::async(publish_words, std::cref(daemon), "1", Arguments{"a", "hold"});
  daemon.release("hold");
  check(published.get());
  const std::string token = files / "token";
  ASSERT_THAT(daemon.kiln({"token", "create", "ci", "--role=submit", "--out", token}), succeeds());
  const auto spent = [&]() -> int {
    return json_lines(daemon.kiln({"whoami", "--json", "--credentials", token})).at(0)["compiled"];
  };
  for (const auto& [target, kills_client] : {std::pair("mali-g610", true), {"mali-g57", false}}) {
    daemon.stop();
    daemon.start();
    const int before = spent();
    Process client(
        daemon.kiln_command({"publish", "1", "--target", target, "--credentials", token}));
    const pid_t worker = daemon.worker_of("hold");
    kill(kills_client ? client.pid() : worker, SIGKILL);
    EXPECT_NE(client.wait().exit_code, 0);
    EXPECT_EQ(spent(), before + 2);
  }
}

class StalledClients : public Clients {
 protected:
  StalledClients() : Clients("2") {}

  // A call's lease keeps all that has been used since it began.
  bool purges_all() const {
    v1::PurgeRequest request;
    request.set_all(true);
    const v1::Removal removal = checked(daemon.connect()->ask<v1::Removal>(request));
    return removal.kept_by_calls() == 0;
  }
};

TEST_F(StalledClients, DoNotHoldCollectionBack) {
  daemon.compile(batch_of({"bulky", "huge"}));
  const RawCall silent(daemon.socket(), "Releases/Publish");
  silent.send_message(release_of("part", {"bulky"}));
  const RawCall busy(daemon.socket(), "Kiln/Fetch");
  const std::jthread asker([&](const std::stop_token& stop) {
    while (!stop.stop_requested() && busy.send_message(batch_of_digests({})))
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
  });
  const RawCall deaf(daemon.socket(), "Kiln/Fetch");
  deaf.send_message(large_fetch());
  await_full_socket(deaf);
  // This one also has upkeep's turn.
  const RawCall backup(daemon.socket(), "Admin/Backup");
  backup.send_message(v1::BackupRequest());
  backup.finish_writing();
  await_full_socket(backup);
  daemon.compile(batch_of({"later"}));

  EXPECT_TRUE(eventually([&] { return purges_all(); }));
  EXPECT_EQ(daemon.stats().artifacts(), 0);
  EXPECT_EQ(daemon.kiln({"releases", "--json"}).out, "");
}

TEST_F(StalledClients, AreNotThoseThatWaitForACompile) {
  const RawCall waiting(daemon.socket(), "Kiln/Compile");
  waiting.send_message(batch_of({"hold"}));
  daemon.worker_of("hold");
  const RawCall later(daemon.socket(), "Kiln/Compile");
  ASSERT_TRUE(eventually([&] { return absl::StrContains(daemon.process().err(), "stalled"); }));
  daemon.release("hold");
  EXPECT_TRUE(eventually([&] { return daemon.stats().compiled() == 1; }));
}

}  // namespace
}  // namespace kiln::test
