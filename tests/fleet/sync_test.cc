// A device whose link to the daemon alters, replays or cuts what passes through it.

#include "client/device/sync.h"

#include "cache/key.h"
#include "tests/fleet/farm.h"
#include "tests/fleet/tampered_connection.h"

namespace kiln::test {
namespace {

using Message = client::Connection::Message;
using testing::HasSubstr;

class Sync : public Farm {
 protected:
  Sync() {
    v1::Target target;
    target.set_name(kTarget);
    subscription.target = cache::resolve_target(target).value();
    write_shaders(10);
    EXPECT_THAT(publish("1"), succeeds());
    first = location();
    write_shaders(10, 2000);
    EXPECT_THAT(publish("2"), succeeds());
  }

  // `change` sees each response of that type. Its failure cuts the link after that response.
  template <typename Response>
  absl::StatusOr<device::Synced> sync(std::function<absl::Status(Response&)> change) {
    TamperedConnection connection(daemon.address(), [&](Message& message) {
      auto* const response = dynamic_cast<Response*>(&message);
      return response != nullptr ? change(*response) : absl::OkStatus();
    });
    return device::sync(connection, folder, {&subscription, 1}, {}).value().front();
  }

  template <typename Response>
  std::string refusal_of(std::function<void(Response&)> change) {
    const std::string before = held();
    const auto outcome = sync<Response>([&](Response& response) {
      change(response);
      return absl::OkStatus();
    });
    EXPECT_EQ(held(), before);
    return outcome.status().ToString();
  }

  // Syncs, and returns what the daemon said.
  v1::Location location() {
    v1::Location seen;
    const auto keep = [&](v1::Location& location) {
      seen = location;
      return absl::OkStatus();
    };
    EXPECT_TRUE(sync<v1::Location>(keep).ok());
    return seen;
  }

  std::string held() const {
    const cache::Pack pack = folder.open_pack(subscription.title, subscription.target).value();
    EXPECT_TRUE(pack.file().check_whole().ok());
    return pack.edition().release();
  }

  const device::Folder folder = device::Folder::at(device_folder()).value();
  device::Subscription subscription{.channel = "stable"};
  v1::Location first;
};

TEST_F(Sync, RefusesWhatIsUnsignedOrAltered) {
  using v1::Location;
  EXPECT_THAT(refusal_of<Location>([](auto& it) { it.mutable_edition()->clear_signatures(); }),
              HasSubstr("not signed"));
  EXPECT_THAT(refusal_of<Location>([](auto& it) { it.clear_pointer(); }), HasSubstr("not signed"));
  EXPECT_THAT(refusal_of<Location>(
                  [](auto& it) { it.mutable_edition()->mutable_statement()->back() ^= 1; }),
              HasSubstr("altered"));
  EXPECT_THAT(refusal_of<v1::IndexChanges>([](auto& it) { it.mutable_added()->at(40) ^= 1; }),
              HasSubstr("not the one that was signed"));
  EXPECT_THAT(refusal_of<v1::IndexChanges>([](auto& it) { it.add_removed(~0U); }),
              HasSubstr("does not have"));
  EXPECT_THAT(refusal_of<v1::Frames>([](auto& it) { it.mutable_bytes()->at(20) ^= 1; }),
              HasSubstr("does not have"));
  EXPECT_THAT(refusal_of<v1::Frames>([](auto& it) { it.mutable_bytes()->pop_back(); }),
              HasSubstr("early"));
  location();
  EXPECT_EQ(held(), "2");
}

TEST_F(Sync, RefusesAReplayedPointer) {
  location();
  EXPECT_THAT(refusal_of<v1::Location>([&](auto& it) { it = first; }), HasSubstr("older than"));
  EXPECT_THAT(refusal_of<v1::Location>([&](auto& it) { *it.mutable_edition() = first.edition(); }),
              HasSubstr("not asked for"));
}

TEST_F(Sync, RefusesAnotherChannelOrTitle) {
  ASSERT_THAT(daemon.kiln({"channel", "beta", "1"}), succeeds());
  subscription.channel = "beta";
  const v1::Location beta = location();
  subscription.channel = "stable";
  EXPECT_THAT(refusal_of<v1::Location>([&](auto& it) { it = beta; }), HasSubstr("not asked for"));

  ASSERT_THAT(publish("2", {"--title", "other"}), succeeds());
  subscription.title = cache::Title::parse("other").value();
  const v1::Location other = location();
  subscription.title = {};
  EXPECT_THAT(refusal_of<v1::Location>([&](auto& it) { it = other; }), HasSubstr("title 'other'"));
}

absl::Status cut_in_half(v1::Frames& frames) {
  frames.mutable_bytes()->resize(frames.bytes().size() / 2);
  return absl::UnavailableError("the link is down");
}

TEST_F(Sync, ResumesWhereItWasCut) {
  EXPECT_FALSE(sync<v1::Frames>(cut_in_half).ok());
  EXPECT_EQ(held(), "1");
  const auto no_index = [](v1::IndexChanges&) { return absl::InternalError("it has the index"); };
  const uint64_t rest = sync<v1::IndexChanges>(no_index).value().transfer.downloaded_blobs;
  EXPECT_THAT(rest, testing::AllOf(testing::Gt(0), testing::Lt(16)));
  EXPECT_EQ(held(), "2");
}

TEST_F(Sync, KeepsWhatArrivedThoughTheChannelMovesOn) {
  EXPECT_FALSE(sync<v1::Frames>(cut_in_half).ok());
  ASSERT_THAT(publish("3"), succeeds());
  const auto as_it_is = [](v1::Frames&) { return absl::OkStatus(); };
  EXPECT_LT(sync<v1::Frames>(as_it_is).value().transfer.downloaded_blobs, 16);
  EXPECT_EQ(held(), "3");
}

TEST_F(Sync, ARotationThatIsCutLeavesTheOldPackUsable) {
  const std::string old_key = daemon.kiln({"keys"}).out.substr(0, 64);
  ASSERT_THAT(daemon.kiln({"keys", "--add"}), succeeds());
  ASSERT_THAT(daemon.kiln({"keys", "--retire", old_key}), succeeds());
  EXPECT_FALSE(sync<v1::Frames>(cut_in_half).ok());
  EXPECT_EQ(held(), "1");
  location();
  EXPECT_EQ(folder.read_trust()->keys.size(), 1);
  EXPECT_EQ(held(), "2");
}

}  // namespace
}  // namespace kiln::test
