// How kilnd starts, listens and ends, and what survives it.

#include <absl/strings/str_cat.h>
#include <sys/resource.h>

#include <future>
#include <regex>

#include "proto/address.h"
#include "tests/server/scripted_daemon.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

Arguments kilnd_command(const fs::path& data_dir, const std::string& address) {
  return {built_program("kilnd"), "--data-dir", data_dir, "--listen", address};
}

void expect_refusal(const ProgramResult& finished, const std::string& cause) {
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(finished.err, HasSubstr(cause));
}

std::string await_address(const Process& kilnd) {
  std::string log;
  std::smatch match;
  const std::regex announcement("listening on (.+) with");
  EXPECT_TRUE(
      eventually([&] { return std::regex_search(log = kilnd.err(), match, announcement); }));
  return match[1];
}

TEST(DaemonTest, OnlyLoopbackAndUnixSocketsAreLocal) {
  const auto is_local = [](const char* text) { return protocol::Address::parse(text)->is_local(); };
  for (const char* text : {"unix:a", "localhost:1", "127.0.0.1:1", "127.9.9.9:1", "[::1]:1"}) {
    EXPECT_TRUE(is_local(text)) << text;
  }
  for (const char* text : {"0.0.0.0:1", "[::]:1", "128.0.0.1:1", "127.0.0.1.invalid:1"}) {
    EXPECT_FALSE(is_local(text)) << text;
  }
  for (const char* text : {"", "unix:", "localhost", ":1", "localhost:65536", "localhost:x"}) {
    EXPECT_FALSE(protocol::Address::parse(text).ok()) << text;
  }
}

TEST(DaemonTest, AListOfAddressesSplitsOnlyBetweenThem) {
  const auto count = [](const char* text) { return protocol::Address::parse_list(text)->size(); };
  EXPECT_EQ(count("a:1,[::1]:2,unix:c"), 3);
  EXPECT_EQ(count("unix:a,b,unix:c"), 2);
  EXPECT_FALSE(protocol::Address::parse_list("a:1,").ok());
}

TEST(DaemonTest, RefusesAnAddressNotKnownToBeLocal) {
  // The number is loopback, in a spelling that kilnd does not know: were the guard broken, the test
  // would still open nothing to the outside.
  const TempDir folder;
  expect_refusal(run_program(kilnd_command(folder.path(), "[0::1]:0")), "without TLS and tokens");
}

TEST(DaemonTest, ListensOnLoopbackAndSharesItsPortWithNobody) {
  const TempDir folder;
  const Process kilnd(kilnd_command(folder.path() / "first", "127.0.0.1:0"));
  const std::string address = await_address(kilnd);
  EXPECT_TRUE(
      client::Connection::open(address).value()->ask<v1::Stats>(v1::GetStatsRequest()).ok());
  expect_refusal(run_program(kilnd_command(folder.path() / "second", address)), "cannot listen");
}

TEST(DaemonTest, ASocketsPathMayHoldUriSyntax) {
  const TempDir folder;
  const fs::path socket = folder.path() / "a b%41?#.sock";
  const Process kilnd(kilnd_command(folder.path(), "unix:" + socket.string()));
  EXPECT_TRUE(client::Connection::open(await_address(kilnd))
                  .value()
                  ->ask<v1::Stats>(v1::GetStatsRequest())
                  .ok());
  EXPECT_TRUE(fs::is_socket(socket));
}

TEST(DaemonTest, ItsSocketAndStoreArePrivate) {
  const ScriptedDaemon daemon;
  for (const fs::path& path : {daemon.socket(), daemon.data_dir()}) {
    EXPECT_EQ(fs::status(path).permissions() & ~fs::perms::owner_all, fs::perms::none) << path;
  }
}

TEST(DaemonTest, TakesNeitherTheSocketNorTheStoreOfAnother) {
  const ScriptedDaemon daemon;
  const TempDir folder;
  expect_refusal(run_program(kilnd_command(folder.path(), daemon.address())), "already listening");
  expect_refusal(run_program(kilnd_command(daemon.data_dir(), "127.0.0.1:0")), "another kilnd");
  EXPECT_THAT(outcomes(daemon.compile(batch_of({"a"}))), ElementsAre("compiled"));
}

TEST(DaemonTest, LeavesWhenIdle) {
  const TempDir folder;
  Arguments command = kilnd_command(folder.path(), "127.0.0.1:0");
  command.insert(command.end(), {"--idle-exit", "0.1"});
  const ProgramResult finished = run_program(command);
  EXPECT_EQ(finished.exit_code, 0);
  EXPECT_THAT(finished.err, HasSubstr("idle"));
}

class EndingTest : public testing::Test {
 protected:
  void SetUp() override {
    call = std::async(std::launch::async, [&] {
      return daemon.call(client::Method::kCompile, batch_of({"hold", "queued"})).status();
    });
    worker = daemon.worker_of("hold");
  }

  ScriptedDaemon daemon{{"--workers", "1", "--drain-time", "0"}};
  std::future<absl::Status> call;
  pid_t worker = 0;
};

TEST_F(EndingTest, SigtermEndsCallsAndReapsWorkers) {
  EXPECT_EQ(daemon.stop(SIGTERM).exit_code, 0);
  EXPECT_FALSE(fs::exists(absl::StrCat("/proc/", worker)));
  EXPECT_FALSE(fs::exists(daemon.socket()));
  EXPECT_TRUE(absl::IsUnavailable(call.get()));
}

TEST_F(EndingTest, WorkersDieWithAKilledDaemon) {
  daemon.stop(SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_alive(worker); }));
  EXPECT_TRUE(absl::IsUnavailable(call.get()));
}

TEST(DurabilityTest, EveryAcknowledgedResultSurvivesAKill) {
  ScriptedDaemon daemon;
  std::vector<std::string> acknowledged;
  for (int round = 0; round < 5; ++round) {
    std::vector<std::string> modules = {"hold"};
    for (int i = 0; i < 2000; ++i) modules.push_back(absl::StrCat("a", round, "_", i));
    const size_t kill_at = acknowledged.size() + 1 + 100 * round;
    const absl::Status status = daemon.connect()->exchange(
        client::Method::kCompile, [&](client::Connection::Send send) { send(batch_of(modules)); },
        [&](const v1::Result& result) {
          acknowledged.push_back(result.key());
          if (acknowledged.size() == kill_at) daemon.stop(SIGKILL);
        });
    ASSERT_TRUE(absl::IsUnavailable(status)) << status;

    daemon.start();
    v1::Batch batch = batch_of_keys(acknowledged);
    batch.set_want_binary(true);
    batch.set_want_ir(true);
    EXPECT_EQ(outcomes(daemon.fetch(batch)),
              std::vector<std::string>(acknowledged.size(), "cached"));
  }
}

TEST(DurabilityTest, AFailedWriteIsAnErrorAndNeverAResult) {
  ScriptedDaemon daemon;
  daemon.compile(batch_of({"a"}));
  const rlimit small_files{.rlim_cur = 1 << 20, .rlim_max = 1 << 20};
  ASSERT_EQ(prlimit(daemon.process().pid(), RLIMIT_FSIZE, &small_files, nullptr), 0);

  const v1::Result failed = daemon.compile(batch_of({"huge"})).at(0);
  EXPECT_EQ(failed.outcome(), v1::OUTCOME_ERROR);
  EXPECT_THAT(failed.message(), HasSubstr("cannot write to the store"));
  EXPECT_THAT(outcomes(daemon.fetch(batch_of_digests({"a", "huge"}))),
              ElementsAre("cached", "missing"));

  daemon.stop();
  daemon.start();
  EXPECT_THAT(outcomes(daemon.compile(batch_of({"a", "huge"}))), ElementsAre("cached", "compiled"));
}

TEST(DurabilityTest, ServesWhileTheDiskIsFullAndStoresAgainOnceItIsNot) {
  // The script's arguments are kilnd's command line, so $2 is the data folder.
  const Arguments on_small_disk = {
      "unshare", "--map-root-user",
      "--mount", "sh",
      "-c",      R"(mkdir "$2" && mount -t tmpfs -o size=100m none "$2" && exec "$0" "$@")"};
  const TempDir folder;
  Arguments probe = on_small_disk;
  probe.insert(probe.end(), {"true", "--data-dir", folder / "data"});
  if (run_program(probe).exit_code != 0) GTEST_SKIP() << "this user cannot mount a private tmpfs";

  const ScriptedDaemon daemon({}, on_small_disk);
  daemon.compile(batch_of({"a"}));
  const std::string filler = absl::StrCat("/proc/", daemon.process().pid(), "/root",
                                          daemon.data_dir().string(), "/filler");
  EXPECT_THROW(write_file(filler, std::string(100 << 20, 'x')), std::runtime_error);
  for (int i = 0; i < 3; ++i) {
    EXPECT_THAT(outcomes(daemon.compile(batch_of({"a", "huge"}))), ElementsAre("cached", "error"));
  }

  fs::remove(filler);
  EXPECT_TRUE(eventually([&] { return daemon.compile(batch_of({"b"})).at(0).has_artifact(); }));
  EXPECT_THAT(outcomes(daemon.compile(batch_of({"huge"}))), ElementsAre("compiled"));
}

TEST(DurabilityTest, DamagedFilesAreAMissThatACompileHeals) {
  ScriptedDaemon daemon;
  daemon.compile(batch_of({"huge"}));
  daemon.stop();
  for (const fs::path& file : fs::directory_iterator(daemon.data_dir() / "store")) {
    if (file.extension() != ".blob") continue;
    std::string content = read_file(file);
    content[content.size() / 2] ^= 1;
    write_file(file, content);
  }
  daemon.start();

  const v1::Batch batch = batch_of_digests({"huge"});
  EXPECT_THAT(outcomes(daemon.fetch(batch)), ElementsAre("missing"));
  EXPECT_THAT(outcomes(daemon.compile(batch)), ElementsAre("compiled"));
  EXPECT_THAT(outcomes(daemon.fetch(batch)), ElementsAre("cached"));
}

}  // namespace
}  // namespace kiln::test
