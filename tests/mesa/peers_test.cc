// Mesa 26.1 over shims that are not Kiln's reads what it wrote over Kiln's own.

#include <gmock/gmock.h>

#include "tests/mesa/farm.h"
#include "tests/mesa/samples.h"
#include "tests/support/test_data.h"

namespace kiln::test {
namespace {

using enum vulkan::Verdict;

struct Peer {
  const char* label;
  const char* name;
  Environment variation;

  friend std::ostream& operator<<(std::ostream& out, const Peer& peer) { return out << peer.label; }
};

class Peers : public testing::TestWithParam<Peer> {};

// The drivers that the end-to-end tests leave out, and the parts of a key that they do not vary.
INSTANTIATE_TEST_SUITE_P(
    Mesa26, Peers,
    testing::Values(Peer{"Alchemist", "anv-dg2"}, Peer{"Haswell", "hasvk-hsw"},
                    Peer{"FewerSubslices", "anv-tgl", {{"I915SHIM_SUBSLICES", "4"}}},
                    Peer{"NarrowSimd", "anv-skl", {{"INTEL_DEBUG", "no16,no32"}}},
                    Peer{"ZeroedHeap", "anv-tgl", {{"MALLOC_PERTURB_", "255"}}},
                    Peer{"DirtyHeap", "anv-tgl", {{"MALLOC_PERTURB_", "90"}}},
                    Peer{"MaliG52", "panvk-g52"}, Peer{"MaliG720", "panvk-g720"},
                    Peer{"MaliRevision", "panvk-g610", {{"MALI_REVISION", "1005"}}},
                    Peer{"Lavapipe", "lavapipe"}),
    testing::PrintToStringParamName());

TEST_P(Peers, CompileNothingOnceSynced) {
  const MesaDevice device = MesaDevice::peer(GetParam().name, GetParam().variation);
  if (!device.exists()) GTEST_SKIP() << "the peers are not set up";
  const v1::DriverProfile profile = device.profile();
  const std::vector<internal::ReplayRequest> pipelines = sample_pipelines();

  const SyncedCache empty(profile, {});
  EXPECT_EQ(device.create(pipelines, empty.environment()), (Verdicts{{kCreated, 4}}));
  EXPECT_TRUE(empty.has_grown());

  mesa::Host host = host_for(profile, peer_trees());
  const SyncedCache synced(profile, build_entries(host, pipelines));
  EXPECT_EQ(device.create(pipelines, synced.environment()), (Verdicts{{kCreated, 4}}));
  EXPECT_FALSE(synced.has_grown());
}

TEST(Mali, CoreMaskReachesTheFarmsDriver) {
  const MesaDevice device = MesaDevice::peer("panvk-g610");
  if (!device.exists()) GTEST_SKIP() << "the peers are not set up";
  v1::DriverProfile profile = device.profile();
  for (auto& answer : *profile.mutable_kernel()->mutable_answers()) {
    if (answer.question() == "core_mask") answer.set_number(0b111);
  }
  const auto replayed =
      host_for(profile, peer_trees()).replay(sample_pipelines()[0], always_wanted);
  EXPECT_THAT(
      std::string(replayed.status().message()),
      testing::HasSubstr("its GPU is 'Mali-G610 MC3', and the device's is 'Mali-G610 MC4'"));
}

}  // namespace
}  // namespace kiln::test
