// How kilnd starts, listens and ends.

#include <absl/strings/str_cat.h>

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

}  // namespace
}  // namespace kiln::test
