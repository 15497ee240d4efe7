// Workers that misbehave, and the order in which work is done.

#include <absl/strings/str_cat.h>
#include <kiln/v1/releases.pb.h>
#include <sched.h>

#include <future>
#include <set>
#include <thread>

#include "cache/digest.h"
#include "tests/server/scripted_code.h"
#include "tests/server/scripted_daemon.h"

namespace kiln::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

std::future<std::vector<v1::Result>> start_compile(const ScriptedDaemon& daemon, v1::Batch batch) {
  return std::async(std::launch::async,
                    [&daemon, batch = std::move(batch)] { return daemon.compile(batch); });
}

std::string binary_of(const ScriptedDaemon& daemon, const std::string& module) {
  v1::Batch batch = batch_of({module});
  batch.set_want_binary(true);
  const v1::Result result = daemon.compile(batch).at(0);
  EXPECT_EQ(result.message(), "");
  return result.artifact().binary().content();
}

// Sends a held module and then `marker`, so that the first has had its turn when this returns.
std::future<std::vector<v1::Result>> start_follower(const ScriptedDaemon& daemon,
                                                    const std::string& marker) {
  auto results = start_compile(daemon, batch_of({"hold", marker}));
  daemon.worker_of(marker);
  return results;
}

TEST(WorkerTest, ACrashFailsOneResultAndIsNeverRemembered) {
  const ScriptedDaemon daemon({"--workers", "1"});
  const auto results = daemon.compile(batch_of({"a crash b", "c"}));
  EXPECT_THAT(outcomes(results), ElementsAre("compiled", "error", "compiled", "compiled"));
  EXPECT_THAT(results.at(1).message(), HasSubstr("the worker died"));
  EXPECT_EQ(daemon.stats().artifacts(), 3);

  daemon.compile(batch_of({"a crash b"}));
  EXPECT_THAT(daemon.compiles(), ElementsAre("a", "crash", "b", "c", "crash"));
}

TEST(WorkerTest, ACompileThatNeverEndsMeetsTheTimeLimit) {
  const ScriptedDaemon daemon({"--workers", "1", "--time-limit", "1"});
  const auto results = daemon.compile(batch_of({"hold", "a"}));
  EXPECT_THAT(outcomes(results), ElementsAre("limit", "compiled"));
  EXPECT_THAT(results.at(0).message(), HasSubstr("time limit of 1 s"));
  EXPECT_EQ(daemon.stats().modules(), 1);
}

TEST(WorkerTest, ACompileThatTakesAllMemoryMeetsTheLimit) {
  const ScriptedDaemon daemon({"--workers", "1", "--memory-limit", "200"});
  const auto results = daemon.compile(batch_of({"hog", "a"}));
  EXPECT_THAT(outcomes(results), ElementsAre("limit", "compiled"));
  EXPECT_THAT(results.at(0).message(), HasSubstr("memory limit of 200 MiB"));
  EXPECT_EQ(daemon.stats().modules(), 1);
}

TEST(WorkerTest, ACompileThatTakesAllTheStackSaysSo) {
  const ScriptedDaemon daemon({"--workers", "1"});
  const auto results = daemon.compile(batch_of({"bottomless", "a"}));
  EXPECT_THAT(outcomes(results), ElementsAre("limit", "compiled"));
  EXPECT_THAT(results.at(0).message(), HasSubstr("nests too deeply"));
}

TEST(WorkerTest, LivesOnFromItemToItemAndIsReplacedIfItDiesIdle) {
  const ScriptedDaemon daemon({"--workers", "1"});
  daemon.compile(batch_of({"a", "refuse", "b"}));
  const pid_t worker = daemon.worker_of("a");
  EXPECT_EQ(daemon.worker_of("b"), worker);

  kill(worker, SIGKILL);
  ASSERT_TRUE(eventually([&] { return !is_alive(worker); }));
  EXPECT_THAT(outcomes(daemon.compile(batch_of({"c"}))), ElementsAre("compiled"));
}

TEST(WorkerTest, ReadsAModuleOnceForATitlesVariantsThatFollowEachOther) {
  const ScriptedDaemon daemon({"--workers", "1"});
  const auto received_by = [&](const std::string& title, const std::string& constant) {
    v1::Batch batch = batch_of({"count"});
    batch.set_title(title);
    batch.set_want_binary(true);
    batch.mutable_items(0)->mutable_selection()->add_constants()->set_value(constant);
    return daemon.compile(batch).at(0).artifact().binary().content();
  };
  EXPECT_EQ(received_by("one", "1"), "1");
  EXPECT_EQ(received_by("one", "2"), "1");
  EXPECT_EQ(received_by("other", "3"), "2");
  daemon.compile(batch_of({"a"}));
  EXPECT_EQ(received_by("other", "4"), "4");

  const pid_t worker = daemon.worker_of("a");
  kill(worker, SIGKILL);
  ASSERT_TRUE(eventually([&] { return !is_alive(worker); }));
  EXPECT_EQ(received_by("other", "5"), "1");
}

TEST(WorkerTest, ThatIsIdleSharesALongItemUntilOtherWorkNeedsIt) {
  const ScriptedDaemon daemon({"--workers", "2"});
  auto results = start_compile(daemon, batch_of({"hold0 hold1 hold2 hold3"}));
  const pid_t owner = daemon.worker_of("hold0");
  // So that the rest look long.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  daemon.release("hold0");
  const bool owner_has_first = daemon.worker_of("hold1") == owner;
  EXPECT_EQ(daemon.worker_of("hold2") == owner, !owner_has_first);

  auto other = start_compile(daemon, batch_of({"other"}));
  ASSERT_TRUE(eventually([&] { return daemon.stats().queued() == 1; }));
  daemon.release(owner_has_first ? "hold2" : "hold1");
  EXPECT_THAT(outcomes(other.get()), ElementsAre("compiled"));
  daemon.release(owner_has_first ? "hold1" : "hold2");
  daemon.release("hold3");
  EXPECT_THAT(outcomes(results.get()), ElementsAre("compiled", "compiled", "compiled", "compiled"));
  EXPECT_EQ(daemon.stats().artifacts(), 5);
}

std::set<int> policies_of_threads(pid_t pid) {
  std::set<int> policies;
  for (const auto& thread :
       std::filesystem::directory_iterator(absl::StrCat("/proc/", pid, "/task")))
    policies.insert(sched_getscheduler(std::stoi(thread.path().filename())));
  return policies;
}

TEST(WorkerTest, OfIdlePrioritySharesTheDaemonsSessionAndStillHasATimeLimit) {
  const ScriptedDaemon daemon({"--workers", "1", "--worker-priority", "idle", "--time-limit", "1"});
  daemon.compile(batch_of({"a"}));
  const pid_t worker = daemon.worker_of("a");
  EXPECT_THAT(policies_of_threads(worker), ElementsAre(SCHED_IDLE));
  EXPECT_EQ(getsid(worker), getsid(daemon.process().pid()));
  EXPECT_EQ(getpgid(worker), worker);
  EXPECT_THAT(outcomes(daemon.compile(batch_of({"hold"}))), ElementsAre("limit"));
}

TEST(WorkerTest, HasTheDaemonsPriorityBehindAUnixSocket) {
  const ScriptedDaemon daemon;
  daemon.compile(batch_of({"a"}));
  EXPECT_THAT(policies_of_threads(daemon.worker_of("a")), ElementsAre(sched_getscheduler(0)));
}

TEST(WorkerTest, HasALargeStack) { EXPECT_EQ(binary_of(ScriptedDaemon(), "deep"), "code of deep"); }

TEST(WorkerTest, IsDeniedFilesSocketsProgramsAndSignals) {
  EXPECT_EQ(binary_of(ScriptedDaemon(), "system"), "denied denied denied denied");
}

TEST(WorkerTest, AMissingProgramFailsItemsAndNotTheDaemon) {
  const ScriptedDaemon daemon;
  std::filesystem::remove(daemon.program().parent_path() / "kiln-worker");
  const auto results = daemon.compile(batch_of({"a", "b"}));
  EXPECT_THAT(outcomes(results), ElementsAre("error", "error"));
  EXPECT_THAT(results.at(0).message(), HasSubstr("kiln-worker: No such file"));
}

TEST(WorkerTest, AMissingProgramIsNoMismatchOfTheBinaryThatItWouldVerify) {
  ScriptedDaemon daemon;
  daemon.compile(batch_of({"a"}));
  daemon.stop();
  daemon.start();
  std::filesystem::remove(daemon.program().parent_path() / "kiln-worker");

  v1::PublishRequest request;
  request.set_release("1");
  request.set_verify(true);
  request.add_targets()->set_name(kTarget);
  request.add_shaders()->set_module_sha256(cache::Digest::of("a").bytes());
  EXPECT_THAT(daemon.connect()->ask<v1::Publication>(request).status().ToString(),
              HasSubstr("kiln-worker: No such file"));
}

TEST(SchedulerTest, ARefusalIsRememberedButNotStored) {
  const ScriptedDaemon daemon;
  const std::vector<std::string> modules = {"refuse", "garbage", "#"};
  const auto first = daemon.compile(batch_of(modules));
  EXPECT_THAT(outcomes(first), ElementsAre("unsupported", "invalid", "invalid"));
  EXPECT_EQ(first.at(0).message(), "no \\xffrefuse");

  EXPECT_EQ(outcomes(daemon.compile(batch_of_digests(modules))), outcomes(first));
  EXPECT_THAT(daemon.compiles(), ElementsAre("refuse"));
  EXPECT_EQ(daemon.stats().modules(), 0);
  EXPECT_EQ(daemon.stats().artifacts(), 0);
}

TEST(SchedulerTest, EqualRequestsShareACompileAndHoldNoWorker) {
  const ScriptedDaemon daemon;
  auto leader = start_compile(daemon, batch_of({"hold"}));
  daemon.worker_of("hold");
  auto second = start_follower(daemon, "a");
  auto third = start_follower(daemon, "b");
  daemon.release("hold");

  EXPECT_THAT(outcomes(leader.get()), ElementsAre("compiled"));
  EXPECT_THAT(outcomes(second.get()), ElementsAre("cached", "compiled"));
  EXPECT_THAT(outcomes(third.get()), ElementsAre("cached", "compiled"));
  EXPECT_THAT(daemon.compiles(), ElementsAre("hold", "a", "b"));
}

TEST(SchedulerTest, EqualRequestsShareAFailure) {
  const ScriptedDaemon daemon;
  auto leader = start_compile(daemon, batch_of({"hold"}));
  const pid_t worker = daemon.worker_of("hold");
  auto follower = start_follower(daemon, "a");
  kill(worker, SIGKILL);

  EXPECT_THAT(outcomes(leader.get()), ElementsAre("error"));
  EXPECT_THAT(outcomes(follower.get()), ElementsAre("error", "compiled"));
}

TEST(SchedulerTest, EqualSettingsInOneBatchShareACompile) {
  const ScriptedDaemon daemon;
  v1::Batch batch = batch_of({"a"});
  batch.add_settings()->mutable_target()->set_name(kTarget);
  EXPECT_THAT(outcomes(daemon.compile(batch)), UnorderedElementsAre("compiled", "cached"));
}

TEST(SchedulerTest, AWaitingDeviceGoesBeforeBulkWork) {
  const ScriptedDaemon daemon({"--workers", "1"});
  auto bulk = start_compile(daemon, batch_of({"hold", "bulk1", "bulk2"}));
  daemon.worker_of("hold");
  ASSERT_TRUE(eventually([&] { return daemon.stats().queued() == 2; }));
  v1::Batch urgent = batch_of({"device"});
  urgent.set_priority(v1::PRIORITY_WAITING);
  auto device = start_compile(daemon, urgent);
  ASSERT_TRUE(eventually([&] { return daemon.stats().queued() == 3; }));

  daemon.release("hold");
  bulk.get();
  device.get();
  EXPECT_THAT(daemon.compiles(), ElementsAre("hold", "device", "bulk1", "bulk2"));
}

TEST(SchedulerTest, TheCommandSendsUnusuallyLargeFilesFirst) {
  const ScriptedDaemon daemon({"--workers", "1"});
  const TempDir files;
  Arguments command = {"compile", "--target", kTarget};
  std::vector<std::string> order = {"largest", "large"};
  const auto add = [&](const std::string& word, size_t bytes) {
    command.push_back(files.write(word + ".spv", word + "#" + std::string(bytes, '.')));
  };
  for (size_t i = 0; i < 40; ++i) add(order.emplace_back(absl::StrCat("a", i)), i);
  add("large", 4000);
  add("largest", 5000);
  ASSERT_EQ(daemon.kiln(command).exit_code, 0);
  EXPECT_EQ(daemon.compiles(), order);
}

TEST(SchedulerTest, ALongListOfKeysIsAnsweredInOrderAndWhole) {
  const ScriptedDaemon daemon;
  const std::vector<std::string> words = {"a", "b", "huge"};
  const auto compiled = daemon.compile(batch_of(words));
  const auto word_of = [](size_t item) { return item % 300 == 299 ? 2 : item % 2; };
  std::vector<std::string> keys(1000);
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = compiled.at(word_of(i)).key();
  v1::Batch batch = batch_of_keys(keys);
  batch.set_want_binary(true);

  size_t next = 0;
  const absl::Status status = daemon.connect()->exchange(
      client::Method::kFetch, [&](client::Connection::Send send) { send(batch); },
      [&](const v1::Result& result) {
        EXPECT_EQ(result.item(), next);
        EXPECT_TRUE(result.artifact().binary().content() == scripted_code(words[word_of(next++)]));
      });
  EXPECT_TRUE(status.ok());
  EXPECT_EQ(next, keys.size());
}

TEST(SchedulerTest, AClientThatGoesCancelsItsWork) {
  const ScriptedDaemon daemon({"--workers", "1"});
  const TempDir files;
  Process client(daemon.kiln_command(
      {"compile", files.write("1", "hold"), files.write("2", "queued"), "--target", kTarget}));
  const pid_t worker = daemon.worker_of("hold");
  client.stop(SIGKILL);

  EXPECT_TRUE(eventually([&] { return !is_alive(worker); }));
  daemon.compile(batch_of({"later"}));
  EXPECT_THAT(daemon.compiles(), ElementsAre("hold", "later"));
}

TEST(SchedulerTest, ACompileOutlivesItsClientIfAnotherWaits) {
  const ScriptedDaemon daemon({"--workers", "3"});
  const TempDir files;
  Process leader(daemon.kiln_command(
      {"compile", files.write("1", "hold"), files.write("2", "hold_alone"), "--target", kTarget}));
  daemon.worker_of("hold");
  const pid_t unshared = daemon.worker_of("hold_alone");
  auto follower = start_follower(daemon, "a");
  leader.stop(SIGKILL);
  ASSERT_TRUE(eventually([&] { return !is_alive(unshared); }));

  daemon.release("hold");
  EXPECT_THAT(outcomes(follower.get()), ElementsAre("cached", "compiled"));
}

TEST(SchedulerTest, StopsReadingWhileACallHasTooMuchQueued) {
  const ScriptedDaemon daemon({"--workers", "1"});
  std::vector<std::string> modules = {"hold"};
  for (int i = 0; i < 3000; ++i) modules.push_back(absl::StrCat("a", i));
  auto results = start_compile(daemon, batch_of(modules));
  daemon.worker_of("hold");

  // 64 MiB, at 64 KiB for each small job.
  constexpr uint64_t kRoom = 1024;
  ASSERT_TRUE(eventually([&] { return daemon.stats().queued() >= kRoom - 1; }));
  EXPECT_THAT(outcomes(daemon.fetch(batch_of_digests({"a0"}))), ElementsAre("missing"));
  EXPECT_EQ(daemon.stats().queued(), kRoom - 1);

  daemon.release("hold");
  EXPECT_EQ(outcomes(results.get()), std::vector<std::string>(modules.size(), "compiled"));
}

}  // namespace
}  // namespace kiln::test
