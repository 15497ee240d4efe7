// Collection, purging, checking and backups, through the commands.

#include <algorithm>
#include <random>
#include <thread>

#include "cache/hex.h"
#include "cache/store.h"
#include "client/connection.h"
#include "tests/fleet/farm.h"
#include "tests/support/daemon_output.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using cache::Digest;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class Upkeep : public Farm {
 protected:
  static constexpr int kResults = 100;
  static constexpr size_t kResultBytes = 20'000;

  using Farm::Farm;

  static Digest key_of(int number) { return Digest::of(absl::StrCat("key ", number)); }

  void with_store(absl::FunctionRef<void(cache::Store&)> change) {
    daemon.stop();
    change(*cache::Store::open(daemon.data_dir() / "store").value());
    daemon.start();
  }

  // Results that do not compress, with no origin, in order of number.
  void fill() {
    with_store([](cache::Store& store) {
      std::mt19937 random(1);
      cache::Update update;
      for (int number = 0; number < kResults; ++number) {
        std::string content(kResultBytes, '\0');
        std::ranges::generate(content, [&] { return static_cast<char>(random()); });
        v1::Artifact artifact;
        artifact.mutable_binary()->set_content(content);
        update.add_artifact({}, key_of(number), artifact);
      }
      ASSERT_TRUE(store.publish({&update, 1}).ok());
    });
  }

  bool has(int number) const {
    return daemon.kiln({"fetch", "--key", key_of(number).hex()}).exit_code == 0;
  }
  uint64_t stat(const char* field, const std::string& title = "") const {
    return json_lines(daemon.kiln({"stats", "--json", "--title", title})).at(0)[field];
  }
  uint64_t disk_bytes() const {
    uint64_t bytes = 0;
    for (const fs::directory_entry& file : fs::directory_iterator(daemon.data_dir() / "store"))
      bytes += file.file_size();
    return bytes;
  }
  ProgramResult compile(const std::string& title) const {
    return daemon.kiln(
        {"compile", files / "shaders", "--target", kTarget, "--json", "--title", title});
  }
  ProgramResult sync_afresh() const {
    for (const std::string& path : column(on_device({"packs", "--json"}), "path")) fs::remove(path);
    return on_device({"sync", "--target", kTarget});
  }
};

TEST_F(Upkeep, CollectsWhatWasUsedLongestAgoAndReportsTheDisk) {
  fill();
  ASSERT_TRUE(has(0));
  daemon.stop();
  daemon.start();
  const ProgramResult collected = daemon.kiln({"gc", "--budget", "1MB", "--json"});
  ASSERT_THAT(collected, succeeds());
  // The audit log's entry is written afterwards.
  EXPECT_LT(disk_bytes() - json_lines(collected).at(0)["bytes_after"].get<uint64_t>(), 1024);
  EXPECT_EQ(stat("disk_bytes"), disk_bytes());
  EXPECT_THAT(disk_bytes(), testing::AllOf(testing::Gt(850'000), testing::Le(1'000'000)));
  EXPECT_THAT((std::array{has(0), has(1), has(50), has(60), has(99)}),
              ElementsAre(true, false, false, true, true));
  EXPECT_THAT(daemon.kiln({"fsck"}), succeeds());
}

TEST_F(Upkeep, AStoreWithNoRecordOfUseLosesOnlyWhatItMust) {
  fill();
  daemon.stop();
  ASSERT_TRUE(fs::remove(daemon.data_dir() / "store/uses"));
  daemon.start();
  ASSERT_THAT(daemon.kiln({"gc", "--budget", "1MB"}), succeeds());
  EXPECT_GT(stat("artifacts"), 40);
}

TEST_F(Upkeep, ALongFetchGivesEachKeyItsOwnBinaryButNoneThatWasPurged) {
  fill();
  Arguments fetch = {"fetch", "--json", "--out", files / "out"};
  for (int i = 0; i < 1000; ++i) fetch.push_back("--key=" + key_of(i % (2 * kResults)).hex());
  const std::vector<std::string> digests = column(daemon.kiln(fetch), "sha256");
  ASSERT_THAT(daemon.kiln({"purge", "--key", key_of(0).hex()}), succeeds());
  const std::vector<std::string> later = column(daemon.kiln(fetch), "sha256");
  for (int i = 0; i < 1000; ++i) {
    const int number = i % (2 * kResults);
    const fs::path file = files / "out" / (key_of(number).hex() + ".o");
    ASSERT_EQ(digests.at(i), number < kResults ? Digest::of(read_file(file)).hex() : "");
    ASSERT_EQ(later.at(i), number == 0 ? "" : digests[i]);
  }
}

class SmallStore : public Upkeep {
 protected:
  SmallStore() : Upkeep({.flags = {"--max-size", "1MB"}}) {}
};

TEST_F(SmallStore, IsCollectedUnasked) {
  fill();
  EXPECT_TRUE(eventually([&] { return stat("disk_bytes") <= 1'000'000; }));
  EXPECT_TRUE(has(99));
}

TEST_F(Upkeep, NeverTouchesARelease) {
  write_shaders(5);
  ASSERT_THAT(publish("1"), succeeds());
  ASSERT_THAT(compile("other"), succeeds());
  write_shaders(5, 2000);
  ASSERT_THAT(publish("2"), succeeds());
  EXPECT_THAT(daemon.kiln({"gc", "--budget", "0"}), fails_with("kept by releases"));
  EXPECT_THAT(daemon.kiln({"purge", "--all"}), fails_with("kept for a release"));
  EXPECT_EQ(stat("artifacts"), 10);
  EXPECT_EQ(stat("artifacts", "other"), 0);

  ASSERT_THAT(daemon.kiln({"withdraw", "1"}), succeeds());
  daemon.kiln({"gc", "--budget", "0"});
  EXPECT_EQ(stat("modules"), 5);
  EXPECT_THAT(daemon.kiln({"fsck"}), succeeds());
  EXPECT_THAT(sync_afresh(), succeeds());
  EXPECT_THAT(daemon.kiln({"publish", "2", "--target", "mali-g57"}), succeeds());
}

TEST_F(Upkeep, PublishingAndFetchingLoseNothingToACollection) {
  const std::jthread collector([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) daemon.kiln({"gc", "--budget", "0"});
  });
  for (int round = 0; round < 6; ++round) {
    write_shaders(60, 1000 + 40 * round);
    EXPECT_THAT(
        daemon.kiln({"compile", files / "shaders", "--target", kTarget, "--out", files / "out"}),
        succeeds());
    ASSERT_THAT(publish(std::to_string(round)), succeeds());
    ASSERT_THAT(sync_afresh(), succeeds());
    if (round != 0) ASSERT_THAT(daemon.kiln({"withdraw", std::to_string(round - 1)}), succeeds());
  }
  EXPECT_THAT(daemon.kiln({"fsck"}), succeeds());
}

TEST_F(Upkeep, PurgesByKeyCompilerAndTitle) {
  fill();
  write_shaders(3);
  const std::string key = column(compile(""), "key").at(0);
  compile("other");
  EXPECT_THAT(daemon.kiln({"purge", "--key", key}), succeeds());
  EXPECT_THAT(daemon.kiln({"purge", "--other-compilers"}), succeeds());
  EXPECT_EQ(stat("artifacts"), 2);
  EXPECT_LT(disk_bytes(), 200'000);

  const std::string compiler = column(daemon.kiln({"stats", "--json"}), "compiler").at(0);
  EXPECT_THAT(daemon.kiln({"purge", "--compiler", "ab"}), fails_with("at least 8"));
  EXPECT_THAT(daemon.kiln({"purge", "--compiler", compiler.substr(0, 8)}), succeeds());
  EXPECT_EQ(stat("artifacts"), 0);
  // Its blobs were the same ones.
  EXPECT_THAT(column(compile("other"), "status"), Each("cached"));

  ASSERT_THAT(publish("1"), succeeds());
  EXPECT_THAT(daemon.kiln({"purge", "--all", "--releases"}), succeeds());
  EXPECT_EQ(stat("modules"), 0);
  EXPECT_THAT(sync_afresh(), fails_with("no channel"));
  EXPECT_EQ(stat("modules", "other"), 3);
}

TEST_F(Upkeep, FsckNamesDamageAndPublishingAgainHealsIt) {
  write_shaders(3);
  ASSERT_THAT(publish("1"), succeeds());
  const std::string binary = column(compile(""), "sha256").at(0);
  with_store([&](cache::Store& store) {
    const auto release =
        store.find_record<internal::ReleaseRecord>(cache::Table::kReleases, {}, "1");
    const std::string chunk = release->builds(0).costs().blobs(0);
    const cache::Database::Row rows[] = {
        {cache::blob_name(cache::bytes_of_hex(binary).value()), "junk"},
        {cache::blob_name(chunk), "junk"}};
    ASSERT_TRUE(store.database().put(std::array{&rows[0], &rows[1]}).ok());
  });
  const ProgramResult found = daemon.kiln({"fsck"});
  EXPECT_EQ(found.exit_code, 1);
  EXPECT_THAT(found.out,
              testing::AllOf(HasSubstr(binary + " is damaged"), HasSubstr("the release '1'")));
  EXPECT_THAT(daemon.kiln({"gc", "--budget", "0"}), fails_with("damaged release"));
  EXPECT_EQ(stat("artifacts"), 3);

  EXPECT_EQ(daemon.kiln({"fsck", "--repair"}).exit_code, 1);
  EXPECT_THAT(publish("1").out, HasSubstr("\n1 compiled"));
  EXPECT_THAT(daemon.kiln({"fsck"}), succeeds());
  EXPECT_THAT(sync_afresh(), succeeds());
}

TEST_F(Upkeep, ADamagedResultIsMissingWhateverContentIsWanted) {
  write_shaders(1);
  const ProgramResult compiled = compile("");
  with_store([&](cache::Store& store) {
    const std::string binary = cache::bytes_of_hex(column(compiled, "sha256").at(0)).value();
    const cache::Database::Row row{cache::blob_name(binary), "junk"};
    ASSERT_TRUE(store.database().put(std::array{&row}).ok());
  });
  for (const bool wants_binary : {false, true}) {
    v1::Batch batch;
    batch.set_want_binary(wants_binary);
    batch.add_items()->set_key(cache::bytes_of_hex(column(compiled, "key").at(0)).value());
    std::vector<v1::Outcome> outcomes;
    const absl::Status status =
        client::Connection::open(daemon.address())
            .value()
            ->exchange(
                client::Method::kFindMissing, [&](client::Connection::Send send) { send(batch); },
                [&](const v1::Result& result) { outcomes.push_back(result.outcome()); });
    EXPECT_EQ(status, absl::OkStatus());
    EXPECT_THAT(outcomes, testing::ElementsAre(v1::OUTCOME_MISSING)) << wants_binary;
  }
}

TEST_F(Upkeep, ARepairMendsADamagedTableFile) {
  fill();
  daemon.stop();
  fs::path largest;
  for (const fs::path& file : fs::directory_iterator(daemon.data_dir() / "store")) {
    if (file.extension() == ".sst" &&
        (largest.empty() || fs::file_size(file) > fs::file_size(largest)))
      largest = file;
  }
  std::string bytes = read_file(largest);
  bytes[5000] ^= 1;
  write_file(largest, bytes);
  daemon.start();

  EXPECT_THAT(daemon.kiln({"fsck"}).out, HasSubstr(".sst is damaged"));
  EXPECT_THAT(daemon.kiln({"fsck", "--repair"}), succeeds());
  EXPECT_TRUE(fs::exists(daemon.data_dir() / "store" / cache::kUsesFile));
  EXPECT_THAT(daemon.kiln({"fsck"}), succeeds());
  EXPECT_GT(stat("artifacts"), kResults / 2);
  EXPECT_THAT(daemon.kiln({"gc", "--budget", "500kB"}), succeeds());
}

TEST_F(Upkeep, ABackupRestoresReleasesAndKeys) {
  fill();
  write_shaders(3);
  ASSERT_THAT(publish("1"), succeeds());
  const std::string backup = files / "backup";
  ASSERT_THAT(daemon.kiln({"backup", backup}), succeeds());
  EXPECT_EQ(fs::status(backup).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  daemon.stop();
  fs::remove_all(daemon.data_dir());
  daemon.start();

  const std::string whole = read_file(backup);
  std::string flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  for (const std::string& bytes :
       {flipped, whole.substr(0, whole.size() - 1), whole.substr(0, 100), whole + "x"}) {
    EXPECT_THAT(daemon.kiln({"restore", files.write("bad", bytes)}), fails_with("damaged or cut"));
  }
  EXPECT_THAT(daemon.kiln({"restore", shader_path(0)}), fails_with("not a Kiln backup"));
  EXPECT_EQ(daemon.kiln({"releases", "--json"}).out, "");

  EXPECT_THAT(daemon.kiln({"restore", backup}).out,
              HasSubstr("103 results, 3 modules, 1 releases and 1 channels"));
  EXPECT_THAT(daemon.kiln({"fsck"}), succeeds());
  EXPECT_THAT(sync_afresh(), succeeds());
  const std::string keys = daemon.kiln({"keys", "--add"}).out;
  EXPECT_THAT(daemon.kiln({"restore", backup}).out, HasSubstr("kept its own"));
  EXPECT_EQ(daemon.kiln({"keys"}).out, keys);
}

TEST_F(Upkeep, ABackupRestoresTokensWithTheKeysAndNoRevocationIsUndone) {
  const std::string token = files / "token";
  const std::string id =
      column(daemon.kiln({"token", "create", "fleet", "--role=read", "--json", "--out", token}),
             "id")
          .at(0);
  const Arguments whoami = {"whoami", "--credentials", token};
  ASSERT_THAT(daemon.kiln({"backup", files / "early"}), succeeds());
  ASSERT_THAT(daemon.kiln({"token", "revoke", id}), succeeds());
  ASSERT_THAT(daemon.kiln({"backup", files / "late"}), succeeds());

  const Daemon heir;
  EXPECT_THAT(heir.kiln({"restore", files / "early"}).out, HasSubstr("1 tokens"));
  EXPECT_THAT(heir.kiln(whoami), succeeds());
  for (const char* backup : {"late", "early"}) {
    ASSERT_THAT(heir.kiln({"restore", files / backup}), succeeds());
    EXPECT_THAT(heir.kiln(whoami), fails_with("revoked"));
  }

  const Daemon stranger;
  ASSERT_THAT(stranger.kiln({"keys", "--add"}), succeeds());
  ASSERT_THAT(stranger.kiln({"restore", files / "early"}), succeeds());
  EXPECT_THAT(stranger.kiln(whoami), fails_with("not one of this kilnd's"));
}

TEST_F(Upkeep, BackupsAreNotForAPortThatAllUsersReach) {
  const Process kilnd(
      {built_program("kilnd"), "--data-dir", files / "data", "--listen", "127.0.0.1:0"});
  ASSERT_TRUE(eventually([&] { return kilnd.err().find(" workers") != std::string::npos; }));
  const std::string log = kilnd.err().substr(kilnd.err().find("127.0.0.1:"));
  const auto kiln = [&](const std::string& server, const char* command) {
    return run_program({built_program("kiln"), command, files / "backup", "--server", server});
  };
  EXPECT_THAT(kiln(absl::StrCat("unix:", (files / "data/admin.sock").string()), "backup"),
              succeeds());
  for (const char* command : {"backup", "restore"}) {
    EXPECT_THAT(kiln(log.substr(0, log.find(' ')), command), fails_with("need a Unix socket"));
  }
}

}  // namespace
}  // namespace kiln::test
