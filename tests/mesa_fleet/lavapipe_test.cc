// The whole path from a capture to a game's cache hits, on this machine's own lavapipe.

#include <absl/strings/str_join.h>
#include <fcntl.h>
#include <kiln/v1/releases.pb.h>
#include <sys/file.h>

#include "cache/pack/pack_file.h"
#include "client/connection.h"
#include "tests/mesa_fleet/compute_capture.h"
#include "tests/mesa_fleet/mesa_farm.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

class Lavapipe : public testing::Test {
 protected:
  explicit Lavapipe(const Arguments& flags = {})
      : daemon({.flags = Arguments{"--mesa-drivers", "/"} + flags}) {}

  void SetUp() override {
    // A GPU of this machine's would come first.
    for (const fs::path& manifest : files_ending("/usr/share/vulkan/icd.d", ".json")) {
      if (manifest.filename().native().starts_with("lvp_"))
        setenv("VK_ICD_FILENAMES", manifest.c_str(), 1);
    }
    if (getenv("VK_ICD_FILENAMES") == nullptr) GTEST_SKIP() << "lavapipe is not installed";
    ASSERT_THAT(daemon.kiln({"device", "describe", "--out", profile}), succeeds());
  }

  std::string game(const std::vector<int>& numbers) const {
    return files.write(absl::StrCat("games/", absl::StrJoin(numbers, "-"), ".foz"),
                       capture_of(numbers));
  }
  ProgramResult publish(const std::string& release, const std::vector<int>& numbers,
                        const std::string& target = "mesa") const {
    return daemon.kiln(
        {"publish", release, game(numbers), "--target", target, "--channel", "stable"});
  }
  // Whether the game ran with no compile. It leaves the device as it was.
  bool plays_warm(const Device& player, const std::vector<int>& numbers,
                  const Arguments& flags = {}) const {
    const TempDir saved;
    fs::create_directories(player.cache_dir());
    fs::copy(player.cache_dir(), saved / "mesa", fs::copy_options::recursive);
    EXPECT_THAT(player.kiln(Arguments{"exec"} + flags +
                            Arguments{"--", built_program("kiln-replay"), game(numbers)}),
                succeeds());
    const bool is_warm = !has_missed(player.cache_dir());
    fs::remove_all(player.cache_dir());
    fs::copy(saved / "mesa", player.cache_dir(), fs::copy_options::recursive);
    return is_warm;
  }
  nlohmann::json listed(const std::string& release) const {
    for (const nlohmann::json& line : json_lines(daemon.kiln({"releases", "--json"}))) {
      if (line["release"] == release) return line;
    }
    return nullptr;
  }
  // `root` is the one that the device has been told of.
  absl::StatusOr<v1::IndexChanges> changes_since(const v1::Edition& held,
                                                 const std::string& root = "") const {
    v1::GetIndexRequest request;
    request.mutable_edition()->set_release(held.release());
    request.mutable_edition()->set_root(root);
    *request.mutable_edition()->mutable_target() = held.target();
    request.set_base(held.root());
    request.set_base_rows(held.rows());
    return client::Connection::open(daemon.address()).value()->ask<v1::IndexChanges>(request);
  }
  // This machine's profile, as if one field were otherwise.
  std::string profile_with(const std::string& field, const nlohmann::json& value) const {
    nlohmann::json changed = nlohmann::json::parse(read_file(profile));
    changed[field] = value;
    return files.write("other.json", changed.dump());
  }

  TempDir files;
  const std::string profile = files / "lavapipe.json";
  Daemon daemon;
  Device device{daemon};
};

TEST_F(Lavapipe, VkcubeIsCapturedBuiltAndThenCompilesNothing) {
  if (!VirtualScreen::is_possible()) GTEST_SKIP() << "Xvfb or vkcube is not installed";
  if (!std::string_view(KILN_SANITIZE).empty()) GTEST_SKIP() << "vkcube has no sanitizer's runtime";
  const VirtualScreen screen;
  const auto play = [&](const Device& player, const Arguments& flags) {
    return player.kiln(Arguments{"exec"} + flags + Arguments{"--", "vkcube", "--c", "5"},
                       {{"DISPLAY", screen.display()}});
  };
  ASSERT_THAT(daemon.kiln({"publish", "1", "--empty", "--target", "mesa", "--channel", "stable"}),
              succeeds());
  ASSERT_THAT(play(device, {"--capture"}), succeeds());
  EXPECT_TRUE(has_missed(device.cache_dir()));
  EXPECT_THAT(device.sync().err, HasSubstr("new pipelines sent"));

  const Device clean(daemon);
  ASSERT_THAT(clean.sync(), succeeds());
  ASSERT_THAT(play(clean, {}), succeeds());
  EXPECT_FALSE(has_missed(clean.cache_dir()));
}

TEST_F(Lavapipe, AReleaseReplaysAndDownloadsOnlyWhatIsNew) {
  EXPECT_THAT(publish("1", {1, 2}, profile).out, HasSubstr("2 compiled, 0 left out"));
  EXPECT_FALSE(plays_warm(device, {1, 2}));
  ASSERT_THAT(device.sync(), succeeds());
  EXPECT_TRUE(plays_warm(device, {1, 2}));
  EXPECT_FALSE(plays_warm(device, {3}));
  EXPECT_FALSE(plays_warm(device, {1}, {"--title", "another"}));

  EXPECT_THAT(publish("2", {1, 2, 3}).out, HasSubstr("1 compiled, 0 left out"));
  const nlohmann::json step = json_lines(device.sync()).at(0);
  EXPECT_LT(step["downloaded_blobs"], step["reused_blobs"]);
  EXPECT_TRUE(plays_warm(device, {1, 2, 3}));
  EXPECT_THAT(files_ending(device.cache_dir(), "_idx.foz"), SizeIs(1));
  EXPECT_THAT(publish("2", {1, 2}), fails_with("cannot change"));

  const Device offline(daemon);
  ASSERT_THAT(daemon.kiln({"export", "--target", profile, "--out", files / "pack"}), succeeds());
  ASSERT_THAT(offline.kiln({"import", files / "pack"}), succeeds());
  EXPECT_TRUE(plays_warm(offline, {3}));
}

TEST_F(Lavapipe, OneDevicesMissBecomesAnothersHit) {
  ASSERT_THAT(publish("1", {1}), succeeds());
  const Device other(daemon);
  ASSERT_THAT(other.sync(), succeeds());
  EXPECT_FALSE(plays_warm(device, {2}, {"--capture"}));

  // As if the game were still running.
  const fs::path recorded = files_ending(device.folder() / "captures", ".foz").at(0);
  auto lock = cache::Descriptor::open(recorded, O_RDONLY);
  ASSERT_EQ(flock(lock->number(), LOCK_EX), 0);
  EXPECT_THAT(device.sync().err, HasSubstr("new pipelines sent"));
  EXPECT_TRUE(fs::exists(recorded));
  lock = cache::Descriptor();
  EXPECT_THAT(device.sync().err, Not(HasSubstr("sent")));
  EXPECT_FALSE(fs::exists(recorded));

  ASSERT_THAT(other.sync(), succeeds());
  EXPECT_TRUE(plays_warm(other, {1, 2}));
  ASSERT_THAT(publish("2", {1, 3}), succeeds());
  ASSERT_THAT(other.sync(), succeeds());
  EXPECT_TRUE(plays_warm(other, {2, 3}));

  ASSERT_THAT(daemon.kiln({"forget", "stable"}), succeeds());
  ASSERT_THAT(other.sync(), succeeds());
  EXPECT_FALSE(plays_warm(other, {2}));
  EXPECT_TRUE(plays_warm(other, {3}));
}

TEST_F(Lavapipe, AGrownEditionCostsOnlyItsNewRows) {
  ASSERT_THAT(publish("1", {10, 11}), succeeds());
  ASSERT_THAT(device.sync(), succeeds());
  const Device sender(daemon);
  for (const int number : {1, 2}) {
    plays_warm(sender, {number}, {"--capture"});
    ASSERT_THAT(sender.sync(), succeeds());
  }
  const fs::path pack = files_ending(device.folder(), ".pack").at(0);
  const v1::Edition held = cache::PackFile::map(pack)->edition();
  const v1::IndexChanges changes = changes_since(held).value();
  ASSERT_THAT(device.sync(), succeeds());
  EXPECT_TRUE(changes.from_base());
  EXPECT_EQ(changes.added().size() / sizeof(cache::Row),
            cache::PackFile::map(pack)->edition().rows() - held.rows());
  EXPECT_TRUE(absl::IsAborted(changes_since(held, held.root()).status()));
}

TEST_F(Lavapipe, PublishingAgainLeavesAGrownEditionAsItIs) {
  ASSERT_THAT(publish("1", {1}, profile), succeeds());
  ASSERT_THAT(device.sync(), succeeds());
  const v1::Edition held =
      cache::PackFile::map(files_ending(device.folder(), ".pack").at(0))->edition();
  plays_warm(device, {2}, {"--capture"});
  ASSERT_THAT(device.sync(), succeeds());
  ASSERT_THAT(publish("1", {1}, profile), succeeds());
  EXPECT_TRUE(changes_since(held)->from_base());
}

TEST_F(Lavapipe, AnAgentGetsAnEditionThatNobodyAskedFor) {
  ASSERT_THAT(publish("1", {1}, "mali-g610"), succeeds());
  Process agent(daemon.kiln_command({"sync", "--target", "mesa", "--every", "0.05"}),
                device.environment());
  ASSERT_TRUE(eventually([&] { return !agent.out().empty(); })) << agent.err();
  agent.stop(SIGTERM);
  EXPECT_TRUE(plays_warm(device, {1}));
  EXPECT_THAT(column(daemon.kiln({"device", "list", "--json"}), "last_used"),
              ElementsAre(Not("never")));
  EXPECT_THAT(daemon.kiln({"device", "list", "--json", "--title", "another"}).out, IsEmpty());
  EXPECT_THAT(daemon.kiln({"report", "1"}), succeeds());
}

TEST_F(Lavapipe, ADeviceDoesWhatItsTokenAllows) {
  const auto token = [&](const std::string& role) {
    EXPECT_THAT(daemon.kiln({"token", "create", role, "--role", role, "--for", "default", "--out",
                             files / role}),
                succeeds());
    return Environment{{"KILN_CREDENTIALS", files / role}};
  };
  const Environment reader = token("read");
  const Environment sender = token("device");
  const Arguments sync = {"sync", "--target", "mesa"};
  ASSERT_THAT(publish("1", {1}, "mali-g610"), succeeds());
  plays_warm(device, {2}, {"--capture"});
  EXPECT_THAT(device.kiln(sync, reader), fails_with("role"));
  EXPECT_THAT(device.kiln(sync, sender).out, HasSubstr("new pipelines sent"));

  const Device other(daemon);
  ASSERT_THAT(other.kiln(sync, reader), succeeds());
  EXPECT_TRUE(plays_warm(other, {1, 2}));
  const std::string modules = daemon.kiln({"stats", "--json"}).out;
  EXPECT_THAT(device.kiln({"publish", "2", game({3}), "--target", "mesa"}, sender),
              fails_with("role"));
  EXPECT_EQ(json_lines(daemon.kiln({"stats", "--json"})).at(0)["modules"],
            nlohmann::json::parse(modules)["modules"]);
}

TEST_F(Lavapipe, AnOperatorBuildsAheadOfADriverAndRetiresIt) {
  ASSERT_THAT(publish("1", {1, 2}), succeeds());
  EXPECT_THAT(daemon.kiln({"device", "add", profile}).out, HasSubstr("1: 2 pipelines built"));
  daemon.kiln({"gc", "--budget", "1"});
  EXPECT_THAT(daemon.kiln({"fsck"}), succeeds());
  EXPECT_THAT(publish("1", {1, 2}).out, HasSubstr("0 compiled"));

  ASSERT_THAT(daemon.kiln({"backup", files / "backup"}), succeeds());
  const Daemon restored;
  ASSERT_THAT(restored.kiln({"restore", files / "backup"}), succeeds());
  const Device elsewhere(restored);
  ASSERT_THAT(elsewhere.sync(), succeeds());
  EXPECT_TRUE(plays_warm(elsewhere, {1, 2}));
  EXPECT_THAT(restored.kiln({"publish", "1", "--target", "mali-g610"}).out,
              HasSubstr("2 compiled"));

  ASSERT_THAT(daemon.kiln({"device", "retire", profile}), succeeds());
  EXPECT_EQ(listed("1")["binaries"], 0);
  daemon.kiln({"gc", "--budget", "1"});
  EXPECT_THAT(daemon.kiln({"fsck"}), succeeds());
  EXPECT_THAT(publish("1", {1, 2}, profile).out, HasSubstr("2 compiled"));
}

TEST_F(Lavapipe, ADriverThatTheFarmLacksIsNamed) {
  const std::string build_id(40, 'e');
  const std::string updated = profile_with("build_id", build_id);
  EXPECT_THAT(publish("1", {1}, updated), fails_with(build_id));
  EXPECT_THAT(publish("1", {1}).err, AllOf(HasSubstr("not built for"), HasSubstr(build_id)));
  EXPECT_THAT(device.kiln({"sync", "--target", updated}), fails_with(build_id));
  EXPECT_THAT(daemon.kiln({"device", "list"}).out, HasSubstr(build_id));

  // What was synced for the old driver is not given to the new.
  ASSERT_THAT(device.sync(), succeeds());
  EXPECT_FALSE(plays_warm(device, {1}, {"--target", updated}));
  EXPECT_THAT(daemon.kiln({"device", "add", profile_with("build_id", "../../lib")}),
              fails_with("build_id"));
  EXPECT_THAT(daemon.kiln({"compile", game({1}), "--target", profile}),
              fails_with("whole pipelines"));
}

TEST_F(Lavapipe, ADeviceWhoseDriverChangesDropsTheOldEntries) {
  ASSERT_THAT(publish("1", {1}), succeeds());
  ASSERT_THAT(device.sync(), succeeds());
  const fs::path before = files_ending(device.cache_dir(), "_idx.foz").at(0);
  ASSERT_THAT(device.kiln({"sync", "--target", "mesa"}, {{"LP_NATIVE_VECTOR_WIDTH", "128"}}),
              succeeds());
  EXPECT_THAT(files_ending(device.cache_dir(), "_idx.foz"), ElementsAre(Not(before)));
  EXPECT_THAT(files_ending(device.folder(), ".pack"), SizeIs(1));
}

TEST_F(Lavapipe, ASyncKeepsThePacksThatItCannotReplace) {
  ASSERT_THAT(publish("1", {1}), succeeds());
  ASSERT_THAT(device.sync(), succeeds());
  const Arguments sync = {"sync", "--target", "mesa"};
  const Environment other = {{"LP_NATIVE_VECTOR_WIDTH", "128"}};
  EXPECT_THAT(device.kiln(sync + Arguments{"--channel", "absent"}, other), fails_with("absent"));
  ASSERT_TRUE(plays_warm(device, {1}));

  // As if it were for a GPU that the sync may not open.
  const fs::path gpu = files_ending(device.cache_dir(), "-a.foz").at(0).parent_path();
  fs::rename(gpu, gpu.parent_path() / "anv_9a49");
  ASSERT_THAT(device.kiln(sync, other), succeeds());
  EXPECT_THAT(files_ending(device.folder(), ".pack"), SizeIs(2));
}

TEST_F(Lavapipe, StateThatKilnDoesNotKnowIsSkippedAndCounted) {
  const std::string capture =
      files.write("new.foz", capture_of({1, 2}, R"(,"pNext":[{"sType":1999999000}])"));
  const ProgramResult published =
      daemon.kiln({"publish", "1", capture, "--target", profile, "--channel", "stable"});
  ASSERT_THAT(published, succeeds());
  EXPECT_THAT(published.err, AllOf(HasSubstr("1999999000"), HasSubstr("1 pipelines cannot")));
  ASSERT_THAT(device.sync(), succeeds());
  EXPECT_FALSE(plays_warm(device, {2}));
}

TEST_F(Lavapipe, ADamagedDatabaseIsMendedAndCountsInTheBudget) {
  ASSERT_THAT(publish("1", {1}), succeeds());
  ASSERT_THAT(device.sync(), succeeds());
  EXPECT_EQ(json_lines(device.sync()).at(0)["changed"], false);
  const fs::path data = files_ending(device.cache_dir(), "-a.foz").at(0);
  write_file(data, std::string(file_size(data), 'x'));
  EXPECT_EQ(json_lines(device.sync()).at(0)["changed"], true);
  EXPECT_TRUE(plays_warm(device, {1}));

  const uint64_t pack_bytes = file_size(files_ending(device.folder(), ".pack").at(0));
  EXPECT_THAT(device.sync({"--budget", std::to_string(pack_bytes + 200)}), fails_with("budget"));
}

TEST_F(Lavapipe, ExecStartsTheGameWhateverIsMissing) {
  const ProgramResult ran = device.kiln({"exec", "sh", "-c", "echo $0; exit 7", "--title"});
  EXPECT_EQ(ran.exit_code, 7);
  EXPECT_EQ(ran.out, "--title\n");
  EXPECT_THAT(ran.err, HasSubstr("has not been synced"));
  EXPECT_THAT(device.kiln({"exec", "--capture", "--", "true"},
                          {{"KILN_DEVICE_DIR", "/dev/null/x"}, {"VK_ICD_FILENAMES", "/dev/null"}}),
              succeeds());
  EXPECT_EQ(device.kiln({"exec", "--", files / "absent"}).exit_code, 127);
}

class StrictLavapipe : public Lavapipe {
 protected:
  StrictLavapipe() : Lavapipe({"--max-captured", "0", "--mesa-keep-days", "0.00002"}) {}
};

TEST_F(StrictLavapipe, RefusesCapturesAndRetiresAProfileThatIsNoLongerUsed) {
  ASSERT_THAT(publish("1", {1}), succeeds());
  plays_warm(device, {2}, {"--capture"});
  EXPECT_THAT(device.sync().err, HasSubstr("--max-captured is 0"));
  EXPECT_THAT(files_ending(device.folder() / "captures", ".foz"), SizeIs(1));
  EXPECT_TRUE(eventually([&] { return daemon.kiln({"device", "list", "--json"}).out.empty(); }));
  EXPECT_EQ(listed("1")["binaries"], 0);
}

}  // namespace
}  // namespace kiln::test
