// What the farm takes of a device's captures. No driver is needed for that.

#include "client/mesa/captures.h"

#include <kiln/v1/mesa.pb.h>

#include "tests/fleet/tampered_connection.h"
#include "tests/mesa_fleet/compute_capture.h"
#include "tests/mesa_fleet/mesa_farm.h"

namespace kiln::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

// Draws of one of capture_of's pipelines, each in another state.
std::string draws_of(int number, int count) {
  constexpr int kUseTag = 0x4b01;
  std::string entries;
  for (int state = 0; state < count; ++state) {
    entries +=
        entry(kUseTag, 1000 * number + state, "uses",
              absl::StrFormat(R"({"pipeline":"%s","strides":[%d]})", hash_of(100 + number), state));
  }
  return entries;
}

class Captures : public testing::Test {
 protected:
  Captures() {
    EXPECT_THAT(daemon.kiln({"publish", "1", "--empty", "--target", "mesa"}), succeeds());
  }

  device::Contribution send(
      const std::string& capture,
      TamperedConnection::Tamper tamper = [](auto&) { return absl::OkStatus(); }) const {
    write_file(folder.capture_path({}) / "game.foz", capture);
    TamperedConnection connection(daemon.address(), std::move(tamper));
    return device::send_captures(connection, folder, {}, "1");
  }

  TempDir files;
  const device::Folder folder = device::Folder::at(files.path()).value();
  const Daemon daemon{{.flags = {"--max-captured", "4"}}};
};

TEST_F(Captures, APipelineThatTheFarmRefusesIsDroppedAndTheRestAreSent) {
  const device::Contribution made = send(capture_of({1, 2, 3, 4}), [](auto& message) {
    if (auto* const upload = dynamic_cast<v1::UploadRequest*>(&message)) {
      for (v1::Pipeline& pipeline : *upload->mutable_pipelines()) {
        if (pipeline.label().ends_with(hash_of(102))) pipeline.set_description("{");
      }
    }
    return absl::OkStatus();
  });
  EXPECT_EQ(made.failure, absl::OkStatus());
  EXPECT_EQ(made.sent, 3);
  ASSERT_EQ(made.skipped.size(), 1);
  EXPECT_THAT(made.skipped.front().ToString(), HasSubstr(hash_of(102)));
  EXPECT_THAT(files_ending(files.path(), ".foz"), IsEmpty());
}

TEST_F(Captures, DrawStatesLeaveTheRoomForPipelines) {
  const device::Contribution drawn = send(capture_of({1}) + draws_of(1, 10));
  ASSERT_THAT(drawn.skipped, IsEmpty());
  EXPECT_EQ(drawn.failure, absl::OkStatus());
  EXPECT_EQ(drawn.sent, 1 + 4);
  daemon.kiln({"gc", "--budget", "0"});
  EXPECT_EQ(send(capture_of({2, 3, 4}) + draws_of(2, 1)).sent, 3);
  EXPECT_THAT(send(capture_of({5})).failure.ToString(), HasSubstr("--max-captured is 4"));
}

}  // namespace
}  // namespace kiln::test
