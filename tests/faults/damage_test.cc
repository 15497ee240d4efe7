// Store files that are damaged or lost, and disks that are full.

#include <absl/strings/match.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "tests/faults/faults.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

enum class Harm : uint8_t { kFlipped, kCut, kLost };

struct Victim {
  const char* name;
  // A part of its files' names.
  const char* mark;
  // Whether the other files have all that it says.
  bool is_redundant;
};

void PrintTo(const Victim& victim, std::ostream* out) { *out << victim.mark; }  // NOLINT(*-naming)

// Those with any content, oldest first.
std::vector<fs::path> store_files(const Daemon& daemon, const std::string& mark) {
  std::set<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(daemon.data_dir() / "store")) {
    if (absl::StrContains(file.filename().native(), mark) && !fs::is_empty(file))
      files.insert(file);
  }
  return {files.begin(), files.end()};
}

class Damage : public Faults, public testing::WithParamInterface<Victim> {
 protected:
  // Two of each of the tables and blob files, and a log that has the latest changes.
  void fill_and_kill() {
    for (const int signal : {SIGINT, SIGINT, SIGKILL}) {
      change_everything();
      daemon.stop(signal);
      if (signal != SIGKILL) daemon.start();
    }
  }

  std::string damage(Harm harm) {
    const std::vector<fs::path> victims = store_files(daemon, GetParam().mark);
    const fs::path& file = victims.at(campaign.below(victims.size()));
    std::string bytes = read_file(file);
    const size_t place = campaign.below(bytes.size());
    if (harm == Harm::kLost) {
      fs::remove(file);
      return file.filename().native() + " is lost";
    }
    bytes[place] = static_cast<char>(bytes[place] ^ (1 + campaign.below(255)));
    write_file(file, harm == Harm::kCut ? bytes.substr(0, place) : bytes);
    return absl::StrCat(file.filename().native(), harm == Harm::kCut ? " is cut" : " is flipped",
                        " at ", place, " of ", bytes.size());
  }

  void expect_any_loss_reported() {
    const Promises::Audit audit = promises->audit();
    if (GetParam().is_redundant) EXPECT_THAT(audit.broken, IsEmpty());
    if (audit.broken.empty()) return;
    campaign.count("of those cost something, and were reported");
    // The report must outlast a restart.
    daemon.stop(SIGKILL);
    daemon.start();
    const ProgramResult found = daemon.kiln({"fsck"});
    EXPECT_EQ(found.exit_code, 1) << audit.broken.front();
    EXPECT_THAT(found.out, HasSubstr("Damage can undo a change")) << found.err;
  }
};

TEST_P(Damage, IsReportedNeverServedAndHealed) {
  for (int round = 0; round < Campaign::rounds(3) && !HasFailure(); ++round) {
    if (round != 0) start_afresh();
    fill_and_kill();
    SCOPED_TRACE(damage(static_cast<Harm>(round % 3)));
    campaign.count("damaged files");
    daemon.start();
    expect_any_loss_reported();

    // A collection may fail for the damage, but writing must go on.
    daemon.kiln({"gc", "--budget", "1GB"});
    check(promises->compile(2));

    EXPECT_EQ(daemon.kiln({"fsck", "--repair"}).err, "");
    promises->redo();
    expect_all_kept();
    check(promises->purge());
  }
}

INSTANTIATE_TEST_SUITE_P(
    Of, Damage,
    testing::Values(Victim{"ATable", ".sst", false}, Victim{"ABlobFile", ".blob", false},
                    Victim{"TheLog", ".log", false}, Victim{"TheManifest", "MANIFEST", true},
                    Victim{"Current", "CURRENT", true}, Victim{"TheWatermark", "watermark", true}),
    [](const auto& test) { return test.param.name; });

TEST_F(Faults, AManifestThatEndsAfterAWholeRecordLosesNothing) {
  const fs::path manifest = store_files(daemon, "MANIFEST").back();
  const uint64_t size = fs::file_size(manifest);
  change_everything();
  daemon.stop();
  fs::resize_file(manifest, size);
  daemon.start();
  EXPECT_THAT(daemon.kiln({"fsck", "--repair"}).out, HasSubstr("its manifest was damaged"));
  expect_all_kept();
}

TEST_F(Faults, WritingGoesOnAfterACompactionHasMetDamage) {
  check(promises->compile(400));
  daemon.stop();
  const fs::path table = store_files(daemon, ".sst").back();
  std::string bytes = read_file(table);
  bytes[bytes.size() / 2] ^= 1;
  write_file(table, bytes);
  // Each run leaves a table, and a few of those start a compaction.
  for (int run = 0; run < 3; ++run) {
    daemon.start();
    check(promises->compile(2));
    daemon.stop();
  }
  daemon.start();
  EXPECT_TRUE(eventually([&] { return absl::StrContains(daemon.process().err(), "kiln fsck"); }));
  change_everything();
  EXPECT_THAT(daemon.kiln({"fsck", "--repair"}), succeeds());
  EXPECT_EQ(promises->purge(), absl::OkStatus());
}

TEST_F(Faults, ADaemonStartsThoughItsFirstTokenCannotBeRead) {
  const std::string hash = files.write("hash", cache::Digest::of("secret").hex());
  ScriptedDaemon secured({"--first-token", hash});
  secured.stop();
  for (const fs::path& file : store_files(secured, ".sst")) fs::resize_file(file, 100);
  secured.start();
  EXPECT_THAT(secured.kiln({"fsck", "--repair"}), succeeds());
}

TEST_F(Faults, AChannelWhoseReleaseIsLostStopsNoPublish) {
  // Its record is long enough to lie in a blob file, and the channel's is not.
  check(promises->move_channel("stable", checked(promises->publish(2))));
  daemon.stop();
  for (const fs::path& file : store_files(daemon, ".blob")) fs::remove(file);
  daemon.start();
  ASSERT_EQ(daemon.kiln({"releases", "--json"}).out, "");
  EXPECT_EQ(publish_words(daemon, "next", {"a"}), absl::OkStatus());
}

TEST_F(Faults, PublishingAgainBuildsNothingOfAnEditionThatIsWhole) {
  check(publish_words(daemon, "1", {"a", "refuse"}));
  // The daemon remembers refusals until then.
  daemon.stop();
  daemon.start();
  EXPECT_THAT(daemon.kiln({"publish", "1", "--target", kTarget}), succeeds());
  EXPECT_THAT(daemon.compiles(), IsEmpty());
}

TEST_F(Faults, AFailedWriteIsAnErrorAndNeverAResult) {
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

// A tmpfs in a mount namespace that another process holds, and that is reached through its root.
class FullDisk : public Faults {
 protected:
  void SetUp() override {
    ASSERT_TRUE(eventually([&] { return !holder_.out().empty() || !is_alive(holder_.pid()); }));
    if (holder_.out().empty()) GTEST_SKIP() << "this user cannot mount a private tmpfs";
  }

  fs::path disk() const {
    return absl::StrCat("/proc/", holder_.pid(), "/root", mount_.path().native());
  }

  void fill_up_to(uint64_t bytes_left) const {
    const auto filler = checked(cache::Descriptor::open(disk() / "filler", O_WRONLY | O_CREAT));
    const auto size = static_cast<off_t>(fs::space(disk()).available - bytes_left);
    ASSERT_EQ(posix_fallocate(filler.number(), 0, size), 0);
  }
  void make_room() const { fs::remove(disk() / "filler"); }

  void move_daemon_onto_it() {
    daemon.stop();
    fs::remove_all(daemon.data_dir());
    fs::create_directory_symlink(disk(), daemon.data_dir());
    daemon.start();
  }

 private:
  TempDir mount_;
  Process holder_{{"unshare", "--map-root-user", "--mount", "sh", "-c",
                   R"(mount -t tmpfs -o size=100m none "$0" && echo mounted && exec sleep 1d)",
                   mount_.path()}};
};

TEST_F(FullDisk, ADaemonServesRefusesChangesAndGoesOnOnceThereIsRoom) {
  move_daemon_onto_it();
  for (int round = 0; round < Campaign::rounds(1) && !HasFailure(); ++round) {
    change_everything();
    fill_up_to(campaign.below(20'000));
    // Tokens are written until the very last byte has gone.
    absl::Status status;
    ASSERT_TRUE(eventually([&] { return !(status = promises->change_tokens()).ok(); }));
    for (const absl::Status& refusal :
         {status, promises->compile(10), promises->change_channels(), promises->collect(0)}) {
      EXPECT_THAT(refusal.ToString(), HasSubstr("No space left"));
      EXPECT_THAT(refusal.ToString(), testing::Not(HasSubstr("no answer")));
    }
    EXPECT_FALSE(promises->publish(4).ok());
    EXPECT_THAT(promises->audit().broken, IsEmpty());

    make_room();
    ASSERT_TRUE(eventually([&] { return promises->compile(1).ok(); }));
    change_everything();
    expect_all_kept();
    daemon.stop(SIGKILL);
    daemon.start();
    expect_all_kept();
    campaign.count("full disks");
  }
  daemon.stop();
}

TEST_F(FullDisk, AStoreThatHasFilledItCanStillBeCollectedAndPurged) {
  move_daemon_onto_it();
  change_everything();
  fill_up_to(16 << 20);
  for (const bool purges : {false, true}) {
    absl::Status status;
    ASSERT_TRUE(eventually([&] { return !(status = promises->compile(100)).ok(); }));
    EXPECT_THAT(status.ToString(), HasSubstr("run `kiln gc`"));
    EXPECT_EQ(promises->change_channels(), absl::OkStatus());
    EXPECT_EQ(promises->change_tokens(), absl::OkStatus());
    daemon.stop(SIGKILL);
    daemon.start();

    // The budget keeps a part of a blob file, which must then be copied.
    EXPECT_EQ(purges ? promises->purge() : promises->collect(1 << 20), absl::OkStatus());
    EXPECT_EQ(promises->compile(100), absl::OkStatus());
    expect_all_kept();
  }
  daemon.stop();
}

TEST_F(FullDisk, ADeviceKeepsItsPackAndSyncsOnceThereIsRoom) {
  const fs::path folder = disk() / "device";
  trust(folder);
  Arguments command = sync_command(folder);
  command.insert(command.end(), {"--every", "0.05"});
  const Process agent(command);
  const auto holds = [&](const std::string& release) {
    return eventually([&] { return agent.out().find(release + " for") != std::string::npos; }) &&
           held_in(folder) == release;
  };
  std::string held = checked(promises->publish(20));
  check(promises->move_channel("stable", held));
  ASSERT_TRUE(holds(held));

  for (int round = 0; round < Campaign::rounds(2) && !HasFailure(); ++round) {
    const std::string next = checked(promises->publish(100));
    // With no room at all, even the channel's pointer cannot be remembered.
    fill_up_to(round == 0 ? 0 : campaign.below(100'000));
    const size_t said = agent.err().size();
    check(promises->move_channel("stable", next));
    EXPECT_TRUE(
        eventually([&] { return agent.err().find("No space left", said) != std::string::npos; }));
    EXPECT_EQ(held_in(folder), held);
    make_room();
    ASSERT_TRUE(holds(held = next));
    campaign.count("full disks");
  }
}

}  // namespace
}  // namespace kiln::test
