// The whole path on Mesa 26.1: the corpus's captures on GPUs' drivers, and vkcube on lavapipe.

#include <iostream>
#include <regex>

#include "client/mesa/profiles.h"
#include "tests/cluster/cluster.h"
#include "tests/mesa/peers.h"
#include "tests/mesa_fleet/mesa_farm.h"
#include "tests/support/test_data.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using vulkan::Verdict;

class PeerFarm : public testing::Test {
 protected:
  void SetUp() override {
    KILN_SKIP_WITHOUT(peers_script());
    KILN_SKIP_WITHOUT(peer_trees());
    daemon.emplace(DaemonSetup{.flags = {"--mesa-drivers", peer_trees(), "--time-limit", "600"}});
  }

  std::string write_profile(const MesaDevice& driver) const {
    return files.write("profile.json", client::write_profile(driver.profile()));
  }

  TempDir files;
  std::optional<Daemon> daemon;
};

class CorpusPipelines : public PeerFarm, public testing::WithParamInterface<std::string> {};

TEST_P(CorpusPipelines, AreHitsAfterASyncAndNotBefore) {
  KILN_SKIP_WITHOUT_CORPUS();
  const MesaDevice driver = MesaDevice::peer(GetParam());
  if (!driver.exists()) GTEST_SKIP() << GetParam() << " cannot run here";
  const std::vector<fs::path> captures = files_ending(test_data_dir() / "corpus", ".foz");
  const std::string profile = write_profile(driver);
  const ProgramResult published =
      daemon->kiln(Arguments{"publish", "1", "--target", profile, "--channel", "stable"} +
                   Arguments(captures.begin(), captures.end()));
  ASSERT_THAT(published, succeeds());

  // Each capture is a game of its own.
  const auto look_up = [&](const Device& device) {
    Verdicts all;
    for (const fs::path& capture : captures) {
      const std::vector<internal::ReplayRequest> requests = requests_in({&capture, 1});
      if (requests.empty()) continue;
      for (const auto& [verdict, count] :
           driver.look_up(requests, device.environment(),
                          {built_program("kiln"), "exec", "--target", profile, "--"})) {
        all[verdict] += count;
      }
    }
    return all;
  };
  Verdicts cold = look_up(Device(*daemon));
  const int supported = cold[Verdict::kCompileRequired];
  EXPECT_EQ(cold[Verdict::kCreated], 0);
  ASSERT_GT(supported, 0);

  const Device device(*daemon);
  const ProgramResult synced = device.kiln({"sync", "--target", profile, "--json"});
  ASSERT_THAT(synced, succeeds());
  Verdicts warm = look_up(device);
  EXPECT_GE(100 * warm[Verdict::kCreated], 99 * supported) << published.err;
  std::cout << GetParam() << ": " << warm[Verdict::kCreated] << " hits of " << supported
            << " supported, and " << cold[Verdict::kUnsupported] << " unsupported; "
            << cold[Verdict::kCreated] << " with no sync; " << synced.out;
}

INSTANTIATE_TEST_SUITE_P(, CorpusPipelines, testing::Values("anv-tgl", "anv-skl", "panvk-g610"),
                         [](const auto& one) { return one.param.substr(one.param.find('-') + 1); });

TEST_F(PeerFarm, VkcubeStartsWithHitsAndNoMisses) {
  if (!VirtualScreen::is_possible()) GTEST_SKIP() << "Xvfb or vkcube is not installed";
  const VirtualScreen screen;
  const std::string profile = write_profile(MesaDevice::peer("lavapipe"));
  struct Statistics {
    int hits = 0;
    int misses = 0;
  };
  const auto play = [&](const Device& device, const Arguments& flags) {
    const ProgramResult played =
        device.kiln(Arguments{"exec", "--target", profile} + flags +
                        Arguments{"--", peers_script(), "lavapipe", "--prog",
                                  VirtualScreen::vkcube(), "--c", "5"},
                    {{"DISPLAY", screen.display()}, {"MESA_SHADER_CACHE_SHOW_STATS", "true"}});
    EXPECT_THAT(played, succeeds());
    const std::string output = played.out + played.err;
    const std::regex line(R"(hits = (\d+), misses = (\d+))");
    Statistics sum;
    for (std::sregex_iterator found(output.begin(), output.end(), line), end; found != end; ++found)
      sum = {sum.hits + std::stoi((*found)[1]), sum.misses + std::stoi((*found)[2])};
    std::cout << sum.hits << " hits, " << sum.misses << " misses\n";
    return sum;
  };

  const Device recorder(*daemon);
  EXPECT_GT(play(recorder, {"--capture"}).misses, 0);
  ASSERT_THAT(daemon->kiln({"publish", "1", recorder.folder() / "captures", "--target", profile,
                            "--channel", "stable"}),
              succeeds());
  const Device clean(*daemon);
  ASSERT_THAT(clean.kiln({"sync", "--target", profile}), succeeds());
  const Statistics warm = play(clean, {});
  EXPECT_GT(warm.hits, 0);
  EXPECT_EQ(warm.misses, 0);
}

TEST_F(Cluster, ReplaysOnAWorkerAndServesFromAnyFrontEnd) {
  KILN_SKIP_WITHOUT_CORPUS();
  const MesaDevice driver = MesaDevice::peer("anv-skl");
  if (!driver.exists()) GTEST_SKIP() << "the peers are not set up";
  const std::string profile = files.write("profile.json", client::write_profile(driver.profile()));
  const Arguments drivers = {"--mesa-drivers", peer_trees()};
  const Daemon front({.flags = flags_of("front", drivers)});
  const Daemon worker({.flags = flags_of("worker", drivers)});
  const Daemon other_front({.flags = flags_of("front")});

  const std::vector<fs::path> captures = {
      files_ending(test_data_dir() / "corpus", "pipelines.f93c6e96adcd7946.1.foz").at(0)};
  ASSERT_THAT(front.kiln({"publish", "1", captures[0], "--target", "mesa", "--channel", "stable"}),
              succeeds());
  ASSERT_THAT(front.kiln({"device", "add", profile}), succeeds());
  const Device device(other_front);
  ASSERT_THAT(device.kiln({"sync", "--target", profile}), succeeds());
  const std::vector<internal::ReplayRequest> requests = requests_in(captures);
  EXPECT_EQ(driver.look_up(requests, device.environment(),
                           {built_program("kiln"), "exec", "--target", profile, "--"}),
            (Verdicts{{Verdict::kCreated, requests.size()}}));
  EXPECT_THAT(other_front.kiln({"fsck"}), succeeds());
  EXPECT_THAT(other_front.kiln({"device", "retire", profile}), succeeds());
}

}  // namespace
}  // namespace kiln::test
