// The farm's side against this machine's own Mesa: what a host writes, a device's driver reads.

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "cache/file.h"
#include "cache/process.h"
#include "mesa/describe.h"
#include "mesa/drivers.h"
#include "mesa/profile.h"
#include "server/worker/channel.h"
#include "tests/mesa/farm.h"
#include "tests/mesa/samples.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using internal::ReplayReply;
using testing::HasSubstr;
using enum vulkan::Verdict;

std::string message_of(const absl::Status& status) { return std::string(status.message()); }

class StockDriver : public testing::Test {
 protected:
  void use(const std::string& driver) {
    const v1::DriverProfile gpu = driver == "intel" ? tiger_lake() : haswell();
    device_ = MesaDevice::stock(
        driver, driver == "lvp" ? "" : folder_.write("gpu", gpu.SerializeAsString()));
    if (!device_.exists()) GTEST_SKIP() << "this machine's Mesa has no " << driver;
    profile_ = device_.profile();
    ASSERT_EQ(mesa::check_profile(profile_), absl::OkStatus());
  }

  Entries build(std::span<const internal::ReplayRequest> requests) const {
    mesa::Host host = host_for(profile_, "/");
    return build_entries(host, requests);
  }

  TempDir folder_;
  MesaDevice device_;
  v1::DriverProfile profile_;
  const std::vector<internal::ReplayRequest> pipelines_ = sample_pipelines();
};

class EachDriver : public StockDriver, public testing::WithParamInterface<const char*> {
  void SetUp() override { use(GetParam()); }
};
class Anv : public StockDriver {
  void SetUp() override { use("intel"); }
};
class Lavapipe : public StockDriver {
  void SetUp() override { use("lvp"); }
};

INSTANTIATE_TEST_SUITE_P(Stock, EachDriver, testing::Values("intel", "intel_hasvk", "lvp"),
                         [](const auto& driver) { return driver.param; });

TEST_P(EachDriver, CompilesNothingOnceSynced) {
  const SyncedCache empty(profile_, {});
  EXPECT_EQ(device_.create(pipelines_, empty.environment()), (Verdicts{{kCreated, 4}}));
  EXPECT_TRUE(empty.has_grown());

  const SyncedCache synced(profile_, build(pipelines_));
  EXPECT_EQ(device_.create(pipelines_, synced.environment()), (Verdicts{{kCreated, 4}}));
  EXPECT_FALSE(synced.has_grown());
}

TEST_P(EachDriver, GivesAPipelineTheSameKeysWhateverCameBefore) {
  mesa::Host host = host_for(profile_, "/");
  for (const int index : {0, 1, 1, 2, 3}) {
    const std::span one(&pipelines_[index], 1);
    EXPECT_EQ(keys_of(build_entries(host, one)), keys_of(build(one))) << index;
  }
}

TEST_F(Anv, HitsJustThePipelinesThatWereBuilt) {
  const SyncedCache synced(profile_, build(std::span(pipelines_).subspan(1)));
  EXPECT_EQ(device_.look_up(pipelines_, synced.environment()),
            (Verdicts{{kCreated, 3}, {kCompileRequired, 1}}));
}

TEST_F(Anv, FollowsTheDevicesDrircForTheProgramThatWasCaptured) {
  const Entries plain = build(pipelines_);
  folder_.write(".drirc", R"(<driconf><device><application name="Any" executable="mesa_player">
      <option name="limit_trig_input_range" value="true"/>
    </application></device></driconf>)");
  const Environment home = {{"HOME", folder_.path()}};
  device_ = MesaDevice::stock("intel", folder_ / "gpu", home);
  profile_ = device_.profile();

  EXPECT_EQ(keys_of(build(sample_pipelines("another"))), keys_of(plain));
  EXPECT_GT(
      device_.look_up(pipelines_, SyncedCache(profile_, plain).environment())[kCompileRequired], 0);
  const SyncedCache synced(profile_, build(sample_pipelines("mesa_player")));
  EXPECT_EQ(device_.look_up(pipelines_, synced.environment()), (Verdicts{{kCreated, 4}}));
}

TEST_F(Anv, IsDescribedAlikeOverTheShimOfItsOwnProfile) {
  const fs::path file = folder_.write("profile", profile_.SerializeAsString());
  EXPECT_EQ(MesaDevice::stock("intel", file).profile().DebugString(), profile_.DebugString());
}

TEST_F(Anv, RefusesAProfileThatItsDriverContradicts) {
  profile_.mutable_identity()->set_cache_folder("another/anv_9a49");
  const auto replayed = host_for(profile_, "/").replay(pipelines_[0], always_wanted);
  EXPECT_TRUE(absl::IsFailedPrecondition(replayed.status()));
  EXPECT_THAT(message_of(replayed.status()), HasSubstr("the device's is 'another/anv_9a49'"));

  profile_.mutable_kernel()->clear_answers();
  EXPECT_THAT(message_of(host_for(profile_, "/").replay(pipelines_[0], always_wanted).status()),
              HasSubstr("it finds no device in the profile"));
}

pid_t only_child() {
  return std::stoi(read_file(absl::StrCat("/proc/self/task/", gettid(), "/children")));
}

TEST_F(Anv, LosesOnePipelineToACrashAHangOrDamage) {
  const fs::path scratch = folder_ / "scratch";
  {
    mesa::Host host =
        host_for(profile_, "/", {.scratch = scratch, .time_limit = std::chrono::seconds(4)});
    const std::span first(pipelines_.data(), 1);
    const std::vector<mesa::CacheKey> keys = keys_of(build_entries(host, first));
    const auto replay_stopped = [&](absl::FunctionRef<bool()> meanwhile) {
      kill(only_child(), SIGSTOP);
      absl::StatusOr<mesa::Replayed> replayed = host.replay(pipelines_[1], meanwhile);
      EXPECT_EQ(keys_of(build_entries(host, first)), keys);
      return replayed;
    };

    const auto crashed = replay_stopped([] {
      kill(only_child(), SIGSEGV);
      return kill(only_child(), SIGCONT) == 0;
    });
    EXPECT_EQ(crashed->outcome, ReplayReply::OUTCOME_FAILED);
    EXPECT_THAT(crashed->message, HasSubstr("signal 11"));
    EXPECT_THAT(replay_stopped(always_wanted)->message, HasSubstr("time limit of 4 s"));
    EXPECT_TRUE(absl::IsCancelled(replay_stopped([] { return false; }).status()));

    internal::ReplayRequest damaged = pipelines_[1];
    damaged.mutable_pipeline()->resize(100);
    EXPECT_EQ(host.replay(damaged, always_wanted)->outcome, ReplayReply::OUTCOME_INVALID);
    EXPECT_EQ(keys_of(build_entries(host, first)), keys);
  }
  EXPECT_TRUE(fs::is_empty(scratch));
}

TEST_F(Anv, FailsAPipelineWhoseEntriesMesaCannotWrite) {
  const fs::path scratch = folder_ / "scratch";
  mesa::Host host = host_for(profile_, "/", {.scratch = scratch});
  build_entries(host, {&pipelines_[0], 1});
  const fs::path cache = fs::directory_iterator(scratch)->path() / "work/cache/mesa_shader_cache";
  fs::remove_all(cache);
  write_file(cache, "in the way");
  const mesa::Replayed failed = host.replay(pipelines_[2], always_wanted).value();
  EXPECT_EQ(failed.outcome, ReplayReply::OUTCOME_FAILED);
  EXPECT_THAT(failed.message, HasSubstr("cannot write its cache"));

  fs::remove(cache);
  EXPECT_EQ(keys_of(build_entries(host, pipelines_)), keys_of(build(pipelines_)));
}

TEST_F(Anv, RunsOnTheFarmsGlibcIfTheTreesIsOlder) {
  const fs::path library = mesa::Shelf({"/"}, mesa_programs()).find(profile_)->library;
  const fs::path tree = folder_ / "an old tree";
  for (const char* name :
       {"ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1", "libc.so.6", "libm.so.6"})
    write_file(tree / "usr/lib" / name, "stable release version 2.17.");
  fs::copy_file(library, tree / "usr/lib" / library.filename());
  mesa::Host host = host_for(profile_, tree);
  EXPECT_EQ(keys_of(build_entries(host, pipelines_)), keys_of(build(pipelines_)));
}

TEST_F(Lavapipe, IsWhatThisMachineDescribes) {
  const mesa::Description description = mesa::describe_drivers().value();
  ASSERT_FALSE(description.profiles.empty());
  EXPECT_EQ(description.profiles.back().DebugString(), profile_.DebugString());
}

TEST_F(Lavapipe, BuildsForAnotherNumberOfCpus) {
  v1::DriverProfile larger = profile_;
  larger.mutable_processor()->set_usable_count(profile_.processor().usable_count() + 5);
  larger.mutable_processor()->set_configured_count(profile_.processor().configured_count() + 6);
  device_ = MesaDevice::stock("lvp", folder_.write("cpu", larger.SerializeAsString()));
  profile_ = device_.profile();
  EXPECT_NE(profile_.identity().cache_folder(), larger.identity().cache_folder());

  const std::span last(&pipelines_.back(), 1);
  const SyncedCache synced(profile_, build(last));
  EXPECT_EQ(device_.create(last, synced.environment()), (Verdicts{{kCreated, 1}}));
  EXPECT_FALSE(synced.has_grown());
}

TEST_F(Lavapipe, ShelfNamesWhatIsLacking) {
  const mesa::Shelf shelf({folder_ / "absent", "/"}, mesa_programs());
  const auto refusal = [&](const std::function<void(v1::DriverProfile&)>& change) {
    v1::DriverProfile changed = profile_;
    change(changed);
    const absl::Status status = shelf.find(changed).status();
    EXPECT_TRUE(absl::IsFailedPrecondition(status)) << status;
    return message_of(status);
  };
  EXPECT_THAT(refusal([](auto& p) { p.set_build_id("0123abcd"); }),
              HasSubstr("no Mesa with build id 0123abcd"));
  EXPECT_THAT(refusal([](auto& p) { p.set_llvm_build_id("4567"); }),
              HasSubstr("not with the LLVM of build id 4567"));
  EXPECT_THAT(refusal([](auto& p) { p.mutable_processor()->set_features(0, "avx1024"); }),
              HasSubstr("only the device has avx1024; only the farm has " +
                        profile_.processor().features(0)));
  EXPECT_THAT(refusal([](auto& p) { p.mutable_processor()->set_family("Other 1"); }),
              HasSubstr("the device's family is Other 1"));
  EXPECT_THAT(message_of(mesa::Shelf({"/"}, folder_.path()).find(profile_).status()),
              HasSubstr("no driver host for " + profile_.architecture()));
}

TEST_F(Lavapipe, ShelfFindsATreeOnceItIsWhole) {
  const fs::path library = mesa::Shelf({"/"}, mesa_programs()).find(profile_)->library;
  const fs::path trees = folder_ / "trees";
  const mesa::Shelf shelf({trees}, mesa_programs());
  write_file(trees / "cut/usr/lib" / library.filename(), read_file(library).substr(0, 100));
  fs::create_directories(trees / ".unpacking/usr");
  fs::create_directory_symlink(library.parent_path(), trees / ".unpacking/usr/lib");
  EXPECT_FALSE(shelf.find(profile_).ok());
  fs::rename(trees / ".unpacking", trees / "whole");
  EXPECT_EQ(shelf.find(profile_).value().tree, trees / "whole");
}

// Whether a script of the shell's own commands succeeds in the jail.
bool works_in_jail(const std::string& script, const TempDir& folder,
                   bool leaves_files_unconfined = false) {
  internal::Confinement orders;
  for (const std::string& word : {std::string("/bin/sh"), std::string("-c"), script})
    orders.add_arguments(word);
  orders.add_readable("/bin/sh");
  orders.add_readable(folder / "readable");
  orders.set_writable(folder / "work");
  orders.set_leaves_files_unconfined(leaves_files_unconfined);
  std::array<int, 2> ends{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  const cache::Descriptor own(ends[0]);
  const cache::Descriptor jails(ends[1]);
  const pid_t pid =
      cache::spawn({{mesa_programs() / "mesa-jail"}, jails.number(), STDERR_FILENO, STDERR_FILENO})
          .value();
  EXPECT_TRUE(server::send_message(own.number(), orders, server::kForever));
  int status = -1;
  waitpid(pid, &status, 0);
  return status == 0;
}

TEST(Jail, AllowsOnlyWhatItIsTold) {
  const TempDir folder;
  for (const char* name : {"readable", "secret", "work/own"}) folder.write(name, "true\n");
  setenv("KILN_TEST_SECRET", "1", 1);
  EXPECT_TRUE(works_in_jail("test -z \"$KILN_TEST_SECRET\"", folder));
  EXPECT_TRUE(works_in_jail("kill -0 $$", folder));
  EXPECT_FALSE(works_in_jail(absl::StrCat("kill -0 ", getpid()), folder));
  EXPECT_FALSE(works_in_jail("(true); true", folder));
  EXPECT_TRUE(works_in_jail(". ./own && . ../readable", folder));
  EXPECT_FALSE(works_in_jail(". ../secret", folder));
  EXPECT_TRUE(works_in_jail("echo > new", folder));
  EXPECT_FALSE(works_in_jail("echo > ../new", folder));
  EXPECT_FALSE(works_in_jail("echo > ../readable", folder));
  EXPECT_TRUE(works_in_jail(". ../secret", folder, /*leaves_files_unconfined=*/true));
}

}  // namespace
}  // namespace kiln::test
