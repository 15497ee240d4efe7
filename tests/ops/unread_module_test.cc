// What the dashboard says of a module that came with a capture, and that no compiler has read.

#include <kiln/v1/devices.pb.h>
#include <kiln/v1/mesa.pb.h>

#include "cache/digest.h"
#include "client/connection.h"
#include "tests/access/secured.h"
#include "tests/support/checked.h"

namespace kiln::test {
namespace {

class UnreadModule : public testing::Test {
 protected:
  static constexpr const char* kTarget = "mali-g610";
  static constexpr const char* kModule = "unread";

  UnreadModule() {
    v1::UploadRequest upload;
    upload.add_modules()->set_bytes(kModule);
    checked(connection->ask<v1::Uploaded>(upload));
  }

  nlohmann::json view(const std::string& query) const {
    return nlohmann::json::parse(http_get(daemon.url() + "/api/" + query).body);
  }

  TempDir files;
  PortDaemon daemon{files / "data", {}};
  std::unique_ptr<client::Connection> connection =
      client::Connection::open(daemon.address()).value();
  const cache::Digest digest = cache::Digest::of(kModule);
};

TEST_F(UnreadModule, HasNoneOfAnotherModulesResults) {
  const std::string other = files.write("other.spvasm", numbered_shader(1));
  ASSERT_THAT(run_kiln({"--server", daemon.address(), "compile", other, "--target", kTarget}),
              succeeds());
  const nlohmann::json shader = view("shader?module=" + digest.hex());
  EXPECT_EQ(shader.at("bytes"), 6);
  EXPECT_EQ(shader.at("results"), nlohmann::json::array());
}

TEST_F(UnreadModule, IsNotMissedForLackOfAnEntryPoint) {
  v1::Usage usage;
  usage.mutable_target()->set_name(kTarget);
  usage.set_misses(1);
  v1::Miss& miss = *usage.add_recent();
  miss.set_module_sha256(digest.bytes());
  *miss.mutable_settings()->mutable_target() = usage.target();
  miss.set_count(1);
  checked(connection->ask<v1::ReportResponse>(usage));

  ASSERT_TRUE(eventually([&] { return !view("title").at("misses").empty(); }));
  EXPECT_EQ(view("title").at("misses").at(0).at("cause"), "no_release");
}

}  // namespace
}  // namespace kiln::test
