// kill -9 in the middle of writes, of collection and of a sync.

#include <atomic>
#include <future>
#include <thread>

#include "tests/faults/faults.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

class Kill : public Faults {
 protected:
  static constexpr int kRoundsOnOneStore = 10;

  // Makes a change again and again, until the daemon is killed.
  struct Writer {
    std::string kind;
    // Whether the kill cut a change short, and did not come between two.
    std::future<bool> was_cut;
  };

  void for_each_round(absl::FunctionRef<void()> prepare_store, absl::FunctionRef<void()> play) {
    for (int round = 0; round < Campaign::rounds(6) && !HasFailure(); ++round) {
      SCOPED_TRACE(absl::StrCat("round ", round));
      if (round % kRoundsOnOneStore == 0) {
        if (round != 0) start_afresh();
        prepare_store();
      }
      play();
      campaign.count("rounds");
    }
  }

  Writer start_writer(const std::string& kind, const std::function<absl::Status()>& change) {
    return {kind, std::async(std::launch::async, [this, change] {
              while (!is_killing_) {
                if (const absl::Status status = change(); !status.ok()) {
                  EXPECT_TRUE(is_killing_) << status;
                  return true;
                }
                ++changes;
              }
              return false;
            })};
  }

  void pause_for_up_to(Clock::duration longest) {
    std::this_thread::sleep_for(Clock::duration(campaign.below(longest.count() + 1)));
  }

  void kill_and_restart(std::span<Writer> writers) {
    is_killing_ = true;
    daemon.stop(SIGKILL);
    for (Writer& writer : writers)
      campaign.count("kills in the middle of " + writer.kind, writer.was_cut.get() ? 1 : 0);
    is_killing_ = false;
    if (campaign.below(4) == 0) {
      Process recovering({daemon.program(), "--data-dir", daemon.data_dir()});
      pause_for_up_to(start_took_);
      const bool was_up = recovering.stop(SIGKILL).err.find("listening") != std::string::npos;
      campaign.count("further kills in the middle of a start", was_up ? 0 : 1);
    }
    start_took_ = time_of([&] { daemon.start(); });
  }

  static Clock::duration time_of(absl::FunctionRef<void()> work) {
    const Clock::time_point start = Clock::now();
    work();
    return Clock::now() - start;
  }

  std::atomic<size_t> changes = 0;

 private:
  std::atomic<bool> is_killing_ = false;
  Clock::duration start_took_{};
};

TEST_F(Kill, DuringWritesLosesNothingThatWasAcknowledged) {
  for_each_round(
      [&] { change_everything(); },
      [&] {
        const size_t enough = changes + 1 + campaign.below(20);
        std::array writers = {
            start_writer("a compile", [&] { return promises->compile(20); }),
            start_writer("a publish", [&] { return promises->publish(6).status(); }),
            start_writer("a channel's move", [&] { return promises->change_channels(); }),
            start_writer("a token's change", [&] { return promises->change_tokens(); })};
        EXPECT_TRUE(eventually([&] { return changes >= enough; }));
        kill_and_restart(writers);
        expect_all_kept();
      });
}

TEST_F(Kill, DuringCollectionLosesNothingThatAReleaseKeeps) {
  Clock::duration took{};
  const auto prepare = [&] {
    change_everything();
    took = time_of([&] { check(promises->purge()); });
  };
  for_each_round(prepare, [&] {
    check(promises->compile(60));
    const bool purges = campaign.below(2) == 0;
    const uint64_t budget = campaign.below(400'000);
    std::vector<Writer> writers;
    writers.push_back(
        purges ? start_writer("a purge", [&] { return promises->purge(); })
               : start_writer("a collection", [&] { return promises->collect(budget); }));
    if (campaign.below(2) == 0)
      writers.push_back(start_writer("a publish", [&] { return promises->publish(6).status(); }));
    pause_for_up_to(2 * took);
    kill_and_restart(writers);
    expect_all_kept();
  });
}

bool has_draft(const fs::path& folder) {
  return std::ranges::any_of(fs::directory_iterator(folder), [](const fs::path& file) {
    return file.native().ends_with(".pack.draft");
  });
}

TEST_F(Kill, DuringASyncLeavesTheOldPackOrTheNew) {
  const fs::path folder = files / "device";
  std::vector<std::string> releases;
  Clock::duration took{};
  const auto prepare = [&] {
    releases.clear();
    for (int i = 0; i < 3; ++i) releases.push_back(checked(promises->publish(200)));
    check(promises->move_channel("stable", releases.front()));
    fs::remove_all(folder);
    trust(folder);
    took = time_of([&] { ASSERT_THAT(run_program(sync_command(folder)), succeeds()); });
  };
  for_each_round(prepare, [&] {
    const std::string before = held_in(folder);
    std::string wanted = before;
    while (wanted == before) wanted = releases[campaign.below(releases.size())];
    check(promises->move_channel("stable", wanted));

    // Most of a sync's time goes on starting the program, before it has written anything.
    const bool had_draft = has_draft(folder);
    Process sync(sync_command(folder));
    while (!has_draft(folder) && is_alive(sync.pid()))
      std::this_thread::sleep_for(microseconds(100));
    pause_for_up_to(had_draft ? took : took / 8);
    const bool kills_daemon = campaign.below(2) == 0;
    if (kills_daemon) daemon.stop(SIGKILL);
    const bool has_finished = (kills_daemon ? sync.wait() : sync.stop(SIGKILL)).exit_code == 0;
    if (kills_daemon) daemon.start();
    campaign.count(kills_daemon ? "kills of the daemon" : "kills of the device");
    campaign.count("kills that cut a sync short", has_finished ? 0 : 1);
    campaign.count("of those, with a pack half written",
                   !has_finished && has_draft(folder) ? 1 : 0);
    EXPECT_THAT(held_in(folder), testing::AnyOf(wanted, has_finished ? wanted : before));

    // Otherwise the next round meets what this one has left.
    if (campaign.below(3) == 0) return;
    ASSERT_THAT(run_program(sync_command(folder)), succeeds());
    EXPECT_EQ(held_in(folder), wanted);
    EXPECT_FALSE(has_draft(folder));
  });
  expect_all_kept();
}

}  // namespace
}  // namespace kiln::test
