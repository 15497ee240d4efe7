// Jobs on their way between nodes, while nodes and servers die.

#include <future>

#include "tests/cluster/cluster.h"
#include "tests/server/scripted_daemon.h"

namespace kiln::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

using Queue = Cluster;

TEST_F(Queue, LosesNoJobToAWorkerAFrontEndOrANatsServer) {
  nats.emplace(3);
  Daemon first({flags_of("front")});
  const Daemon second({flags_of("front")});
  const Daemon worker({flags_of("worker")});
  const Daemon alone;
  // The other worker node never ends a compile, so no batch can end while that node lives.
  const std::string stuck =
      files.write("stuck", "#!/bin/sh\necho stuck >&2\nexec cat >/dev/null\n");
  std::filesystem::permissions(stuck, std::filesystem::perms::owner_all);

  for (const std::string victim : {"worker", "front end", "NATS server"}) {
    SCOPED_TRACE(victim);
    const std::string shaders = write_shaders(victim, 60);
    Daemon other({.flags = flags_of("worker"), .worker = stuck});
    ASSERT_TRUE(eventually([&] { return stat(second, "workers") == 2; }));
    const Daemon& serving = victim == "NATS server" ? second : first;
    const uint64_t before = stat(serving, "compiled");

    Arguments command = compile(shaders);
    command.insert(command.begin(),
                   {built_program("kiln"), "--server", serving.address() + "," + second.address()});
    // The sound worker must not take every job before the other has asked for one.
    kill(worker.process().pid(), SIGSTOP);
    Process batch(command);
    const bool is_stuck =
        eventually([&] { return other.process().err().find("stuck") != std::string::npos; });
    kill(worker.process().pid(), SIGCONT);
    ASSERT_TRUE(is_stuck && eventually([&] { return stat(serving, "compiled") > before; }));

    if (victim == "front end") first.stop(SIGKILL);
    if (victim == "NATS server") nats->kill_leader_of("kiln_jobs");
    ASSERT_TRUE(is_alive(batch.pid()));
    other.stop(victim == "worker" ? SIGKILL : SIGTERM);

    const ProgramResult together = batch.wait();
    ASSERT_THAT(together, succeeds());
    const ProgramResult expected = alone.kiln(compile(shaders));
    for (const char* const field : {"path", "key", "sha256"}) {
      EXPECT_EQ(column(together, field), column(expected, field));
    }
    // The client checks each binary against that digest.
    EXPECT_THAT(second.kiln({"fetch", shaders, "--target", kTarget, "--out", files / "out"}),
                succeeds());
  }
}

TEST_F(Queue, ALoneNodeThatDrainsStillDoesTheJobsOfItsOwnCalls) {
  Arguments flags = flags_of("both");
  *std::next(std::ranges::find(flags, "--drain-time")) = "600";
  ScriptedDaemon node(flags);
  // More than a node takes from the queue at once.
  std::vector<std::string> words = {"hold"};
  while (words.size() < 40) words.push_back(absl::StrCat("word", words.size()));
  auto call = std::async(std::launch::async, [&] { return node.compile(batch_of(words)); });
  node.worker_of("hold");
  kill(node.process().pid(), SIGTERM);
  ASSERT_TRUE(eventually([&] { return !std::filesystem::exists(node.socket()); }));
  node.release("hold");
  EXPECT_EQ(outcomes(call.get()), std::vector<std::string>(words.size(), "compiled"));
}

TEST_F(Queue, CarriesFailuresAndLargeJobsAndStoresThoseOfADeadFrontEnd) {
  ScriptedDaemon front(flags_of("front"));
  const ScriptedDaemon worker(flags_of("worker"));
  // Both the order and the answer are too large for NATS.
  v1::Batch batch = batch_of({"huge #" + std::string(2 << 20, '#'), "refuse", "garbage", "crash"});
  batch.set_want_binary(true);
  const std::vector<v1::Result> results = front.compile(batch);
  EXPECT_THAT(outcomes(results), ElementsAre("compiled", "unsupported", "invalid", "error"));
  EXPECT_EQ(results.at(0).artifact().binary().content().size(), 9 << 20);
  EXPECT_THAT(front.compiles(), testing::IsEmpty());
  const auto refuse = [](const auto&) { return absl::AlreadyExistsError(""); };
  EXPECT_TRUE(eventually([&] { return open_bucket()->list("parcels/", refuse).ok(); }));

  std::jthread client(
      [&] { front.call(client::Method::kCompile, batch_of({"hold"})).IgnoreError(); });
  worker.worker_of("hold");
  front.stop(SIGKILL);
  worker.release("hold");
  const ScriptedDaemon next(flags_of("front"));
  EXPECT_TRUE(
      eventually([&] { return outcomes(next.fetch(batch_of({"hold"}))).at(0) == "cached"; }));
}

TEST_F(Queue, GivesUpOnAJobThatOutlastsItsTries) {
  const ScriptedDaemon front(flags_of("front"));
  std::vector<v1::Result> results;
  std::jthread client([&] { results = front.compile(batch_of({"hold"})); });
  for (int tries = 0; tries < 2; ++tries) {
    ScriptedDaemon doomed(flags_of("worker", {"--tries", "2"}));
    doomed.worker_of("hold");
    doomed.stop(SIGKILL);
  }
  const ScriptedDaemon last(flags_of("worker", {"--tries", "2"}));
  client.join();
  EXPECT_THAT(results.at(0).message(), HasSubstr("given to 2 worker nodes"));
  EXPECT_THAT(last.compiles(), testing::IsEmpty());
}

// With the permissions that docs/operator/cluster.md gives.
TEST_F(Queue, NeedsNoRightOfWorkersToReadTheLedger) {
  const std::string manual = read_file(KILN_CLUSTER_MANUAL);
  const size_t start = manual.find("authorization {");
  nats.emplace(1, "FRONT_PASSWORD: one\nWORKER_PASSWORD: two\n" +
                      manual.substr(start, manual.find("```", start) - start));
  const Arguments as_front = {"--nats-credentials", files.write("front", "front:one\r\n")};
  const Arguments as_worker = {"--nats-credentials", files.write("worker", "worker:two")};
  // A worker may start first.
  const ScriptedDaemon worker(flags_of("worker", as_worker));
  const ScriptedDaemon front(flags_of("front", as_front));
  EXPECT_THAT(outcomes(front.compile(batch_of({"word"}))), ElementsAre("compiled"));
  EXPECT_NE(worker.kiln({"keys"}).out, front.kiln({"keys"}).out);
  EXPECT_THAT(worker.kiln({"releases"}), fails_with("this node is a worker"));

  EXPECT_THAT([&] { ScriptedDaemon(flags_of("front", as_worker)); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("Permissions Violation")));

  nats->kill_all();
  EXPECT_THAT(front.compile(batch_of({"other"})).at(0).message(),
              AllOf(HasSubstr("NATS is unavailable"), HasSubstr("try again")));
  EXPECT_THAT(outcomes(front.compile(batch_of({"word"}))), ElementsAre("cached"));
}

TEST(Joining, IsRefusedWithItsCause) {
  const TempDir folder;
  const std::string keys = folder.write("keys", "aws_access_key_id=a\naws_secret_access_key=b");
  const std::string nats = "nats://127.0.0.1:1";
  const std::string bucket = "http://127.0.0.1:1/kiln";
  const std::pair<Arguments, std::string> cases[] = {
      {{"--nats", nats}, "both --nats and --bucket"},
      {{"--role", "worker"}, "--role needs"},
      {{"--nats", nats, "--bucket", "s3://kiln"}, "--bucket must be"},
      {{"--nats", nats, "--bucket", "http://127.0.0.1:1/kiln/../other"}, "--bucket must be"},
      {{"--nats", nats, "--bucket", bucket, "--cluster-name", "a.>"}, "--cluster-name must be"},
      {{"--nats", "nats://me:hush@127.0.0.1:1", "--bucket", bucket}, "--nats-credentials"}};
  for (auto [command, cause] : cases) {
    command.insert(command.begin(), {built_program("kilnd"), "--data-dir", folder / "data",
                                     "--s3-credentials", keys});
    const ProgramResult refused = run_program(command);
    EXPECT_THAT(refused, fails_with(cause));
    EXPECT_THAT(refused.err, testing::Not(HasSubstr("hush")));
  }
}

}  // namespace
}  // namespace kiln::test
