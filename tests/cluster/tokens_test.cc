// Front ends of one cluster share their tokens, quotas and audit log.

#include "tests/cluster/cluster.h"

namespace kiln::test {
namespace {

TEST_F(Cluster, FrontEndsShareTokensQuotasAndTheAuditLog) {
  Daemon one({.flags = flags_of("both")});
  const Daemon other({.flags = flags_of("both", {"--require-tokens"})});
  const nlohmann::json token =
      json_lines(one.kiln({"token", "create", "ci", "--role=admin", "--compile-quota=1", "--json"}))
          .at(0);
  const auto with_token = [&](const Daemon& daemon, const Arguments& arguments) {
    return run_program(daemon.kiln_command(arguments), {{"KILN_TOKEN", token.at("secret")}});
  };
  EXPECT_THAT(with_token(one, compile(write_shaders("a", 1))), succeeds());
  // That saves what it has counted.
  one.stop();
  EXPECT_THAT(column(with_token(other, compile(write_shaders("b", 1))), "status"),
              testing::ElementsAre("limit"));
  EXPECT_THAT(column(with_token(other, {"audit", "--json"}), "call"),
              testing::ElementsAre("Access/CreateToken"));

  one.start();
  EXPECT_THAT(one.kiln({"token", "revoke", token.at("id")}), succeeds());
  EXPECT_TRUE(eventually(
      [&] { return testing::Value(with_token(other, {"whoami"}), fails_with("was revoked")); }));
}

}  // namespace
}  // namespace kiln::test
