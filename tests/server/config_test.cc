// kilnd's configuration file, and how it drains.

#include <absl/strings/str_cat.h>

#include <future>

#include "tests/server/scripted_daemon.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kRequired = "data-dir = 'data'\nlisten = 'localhost:0'\n";

class ConfigFile : public testing::Test {
 protected:
  ProgramResult start(const std::string& text, const Arguments& flags) const {
    Arguments command = {built_program("kilnd"), "--config", files.write("etc/kilnd.toml", text)};
    command.insert(command.end(), flags.begin(), flags.end());
    return run_program(command);
  }

  TempDir files;
};

TEST_F(ConfigFile, KeysAreFlagsAndPathsAreFromItsFolder) {
  const ProgramResult result = start(absl::StrCat(kRequired, "workers = 3\nidle-exit = 0.1"), {});
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.err, HasSubstr("with 3 workers"));
  EXPECT_TRUE(fs::exists(files / "etc/data/store"));
}

TEST_F(ConfigFile, AFlagWins) {
  EXPECT_THAT(
      start(absl::StrCat(kRequired, "workers = 3"), {"--workers", "5", "--idle-exit", "0.1"}).err,
      HasSubstr("with 5 workers"));
}

TEST_F(ConfigFile, ALeadingZeroIsNotOctal) {
  EXPECT_THAT(start(kRequired, {"--workers", "010", "--idle-exit", "0.1"}).err,
              HasSubstr("with 10 workers"));
}

TEST_F(ConfigFile, MayBeSavedOnWindows) {
  const std::string text = "\xEF\xBB\xBF# Kiln\r\ndata-dir = 'data'\r\nlisten = 'localhost:0'\r\n";
  EXPECT_EQ(start(text, {"--check-config"}).exit_code, 0);
  EXPECT_FALSE(fs::exists(files / "etc/data"));
}

TEST_F(ConfigFile, AFaultIsNamed) {
  const std::map<std::string, std::string> faults = {
      {"wrokers = 3", "kilnd.toml:3: unknown key 'wrokers'"},
      {"max_size = '1GB'", "unknown key 'max_size'; did you mean 'max-size'?"},
      {"[limits]\nworkers = 3", "unknown key 'limits'"},
      {"config = 'other.toml'", "unknown key 'config'"},
      {"a" + std::string(2000, '.') + "b = 1", "line 3: a key has over 1024 parts"},
      {"help = true", "unknown key 'help'"},
      {"workers = [1, 2]", "'workers' takes a string"},
      {"workers = 'many'", "--workers"},
      {"max-size = 'big'", "--max-size: 'big' is not a size"},
      {"max-size = 20", "give a unit"},
      {"time-limit = '60s'", "60s not in range"},
      {"time-limit = '60s'", "0.001"},
      {"http = 'http://127.0.0.1:0'", "is a URL"},
      {"drain-time = -1", "--drain-time"},
      {"time-limit = nan", "'nan' is not a number"},
      {"max-captured = -1", "'-1' is not a whole number"},
      {"listen = 'again'", "kilnd.toml:3:"},
      {"log-level = debug", "kilnd.toml:3:"}};
  for (const auto& [line, words] : faults) {
    const ProgramResult result = start(kRequired + line, {"--check-config"});
    EXPECT_EQ(result.exit_code, 2) << line;
    EXPECT_THAT(result.err, HasSubstr(words));
  }
  EXPECT_THAT(run_program({built_program("kilnd"), "--config", files / "absent.toml"}).err,
              HasSubstr("absent.toml"));
}

class Draining : public testing::Test {
 protected:
  void begin(const std::string& drain_time) {
    daemon.emplace(Arguments{"--workers", "1", "--drain-time", drain_time});
    call = std::async(std::launch::async, [&] {
      return daemon->call(client::Method::kCompile, batch_of({"hold", "queued"}));
    });
    daemon->worker_of("hold");
    kill(daemon->process().pid(), SIGTERM);
    ASSERT_TRUE(eventually([&] { return !fs::exists(daemon->socket()) || has_ended(); }));
  }

  bool has_ended() const { return !is_alive(daemon->process().pid()); }

  std::optional<ScriptedDaemon> daemon;
  std::future<absl::StatusOr<std::vector<v1::Result>>> call;
};

TEST_F(Draining, RunningCallsFinishAndNewOnesAreRefused) {
  begin("600");
  EXPECT_EQ(daemon->kiln({"stats"}).exit_code, 1);
  EXPECT_FALSE(has_ended());
  daemon->release("hold");
  EXPECT_THAT(outcomes(call.get().value()), ElementsAre("compiled", "compiled"));
  EXPECT_TRUE(eventually([&] { return has_ended(); }));
  EXPECT_EQ(daemon->stop().exit_code, 0);
}

TEST_F(Draining, EndsWhenItsTimeIsUp) {
  begin("0.1");
  EXPECT_FALSE(call.get().ok());
  EXPECT_TRUE(eventually([&] { return has_ended(); }));
  EXPECT_EQ(daemon->stop().exit_code, 0);
}

TEST_F(Draining, EndsAtASecondSignal) {
  begin("600");
  EXPECT_THAT(daemon->stop(SIGTERM).err, HasSubstr("cancelling"));
  EXPECT_TRUE(absl::IsUnavailable(call.get().status()));
}

}  // namespace
}  // namespace kiln::test
