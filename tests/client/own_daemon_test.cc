// The daemon that `kiln` starts when it is given no server.

#include <absl/strings/str_cat.h>
#include <fcntl.h>

#include <list>
#include <set>

#include "cache/file.h"
#include "proto/address.h"
#include "tests/server/scripted_daemon.h"
#include "tests/support/daemon_output.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class OwnDaemonTest : public testing::Test {
 protected:
  OwnDaemonTest() { install_programs(programs.path(), scripted_worker()); }

  ~OwnDaemonTest() override {
    if (const std::optional<pid_t> pid = find_daemon()) end(*pid);
  }

  static void end(pid_t pid, int signal = SIGKILL) {
    kill(pid, signal);
    EXPECT_TRUE(eventually([&] { return !is_alive(pid); }));
  }

  Arguments compile_command() const {
    return {"env",
            "-u",
            "KILN_SERVER",
            "XDG_CACHE_HOME=" + folder.parent_path().string(),
            programs.path() / "kiln",
            "compile",
            module,
            "--json",
            "--target",
            kTarget};
  }

  std::optional<pid_t> find_daemon() const {
    const auto opened = cache::Descriptor::open(folder, O_RDONLY);
    if (!opened.ok()) return std::nullopt;
    return protocol::Address::parse(
               absl::StrCat("unix:/proc/self/fd/", opened->number(), "/kilnd.sock"))
        ->find_listener();
  }

  const TempDir programs;
  const TempDir home;
  // Longer than the path of a socket may be.
  const fs::path folder = home.path() / std::string(120, 'c') / "kiln";
  const std::string module = home.write("module", "a");
};

TEST_F(OwnDaemonTest, ParallelClientsStartOneDaemon) {
  std::list<Process> clients;
  for (int i = 0; i < 8; ++i) clients.emplace_back(compile_command());
  int compiles = 0;
  for (Process& client : clients) {
    const ProgramResult finished = client.wait();
    ASSERT_EQ(finished.exit_code, 0) << finished.err;
    compiles += column(finished, "status").at(0) == "compiled" ? 1 : 0;
  }
  EXPECT_EQ(compiles, 1);
}

TEST_F(OwnDaemonTest, IsKeptWhileItLivesAndRestartedAfter) {
  run_program(compile_command());
  const pid_t first = find_daemon().value();
  run_program(compile_command());
  EXPECT_EQ(find_daemon(), first);

  end(first);
  EXPECT_THAT(column(run_program(compile_command()), "status"), ElementsAre("cached"));
}

TEST_F(OwnDaemonTest, OneOfAnOlderBuildIsReplaced) {
  run_program(compile_command());
  const pid_t stale = find_daemon().value();
  fs::remove(programs.path() / "kilnd");
  fs::copy_file(built_program("kilnd"), programs.path() / "kilnd");

  EXPECT_THAT(column(run_program(compile_command()), "status"), ElementsAre("cached"));
  EXPECT_FALSE(is_alive(stale));
}

TEST_F(OwnDaemonTest, OneWhoseFolderWasRemovedLeavesTheNewStoreAlone) {
  run_program(compile_command());
  const pid_t orphan = find_daemon().value();
  fs::remove_all(folder);
  EXPECT_THAT(column(run_program(compile_command()), "status"), ElementsAre("compiled"));

  const auto list_store = [&] {
    return std::set<fs::path>(fs::directory_iterator(folder / "store"), fs::directory_iterator());
  };
  const std::set<fs::path> before = list_store();
  end(orphan, SIGTERM);
  EXPECT_EQ(list_store(), before);
  EXPECT_TRUE(find_daemon());
}

TEST_F(OwnDaemonTest, SaysWhyItDidNotStart) {
  home.write(folder / "store", "a file in the way");
  fs::permissions(folder, fs::perms::owner_all);
  const ProgramResult finished = run_program(compile_command());
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(finished.err, HasSubstr("cannot open the store"));
}

TEST_F(OwnDaemonTest, RefusesAFolderThatOthersCanWrite) {
  fs::create_directories(folder);
  fs::permissions(folder, fs::perms::all);
  EXPECT_THAT(run_program(compile_command()).err, HasSubstr("writable by no other"));
}

}  // namespace
}  // namespace kiln::test
