// Access as an operator and a device meet it: through `kiln`, libkiln and curl.

#include <unistd.h>

#include <kiln.hpp>

#include "cache/digest.h"
#include "client/access/credentials.h"
#include "client/opencl/build.h"
#include "client/opencl/seal.h"
#include "proto/token.h"
#include "tests/access/secured.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// Loopback, in a spelling that kilnd does not know: were a guard broken, the test would still open
// nothing to the outside.
constexpr char kBeyondLoopback[] = "[0::1]:0";

TEST(Exposure, NeedsBothTlsAndTokens) {
  const TempDir files;
  ASSERT_THAT(run_kiln({"secure", files.path(), "--host", "a.invalid"}), succeeds());
  const Arguments tls = {"--tls-cert", files / "server/tls.crt", "--tls-key",
                         files / "server/tls.key"};
  const Arguments kilnd = {built_program("kilnd"), "--data-dir", files / "data"};
  for (const char* flag : {"--listen", "--http"}) {
    const Arguments exposed = kilnd + Arguments{flag, kBeyondLoopback};
    EXPECT_THAT(run_program(exposed), fails_with("without TLS and tokens: "));
    EXPECT_THAT(run_program(exposed + tls), fails_with("without tokens: "));
    EXPECT_THAT(run_program(exposed + Arguments{"--require-tokens"}), fails_with("without TLS: "));
  }
}

TEST(Exposure, AClientSendsNothingBeyondLoopbackInClear) {
  const auto uses_tls = [](const char* address, const client::Credentials& credentials) {
    return client::uses_tls(protocol::Address::parse(address).value(), credentials);
  };
  EXPECT_TRUE(uses_tls("farm.invalid:1", {.token = "t"}));
  EXPECT_TRUE(uses_tls("localhost:1", {.authorities = "a"}));
  EXPECT_FALSE(uses_tls("localhost:1", {.token = "t"}));
  EXPECT_FALSE(uses_tls("unix:a", {.authorities = "a"}));
}

TEST(Exposure, BadFilesAreNamed) {
  const TempDir files;
  ASSERT_THAT(run_kiln({"secure", files.path(), "--host", "a.invalid"}), succeeds());
  const std::string junk = files.write("junk", "junk\n");
  const std::vector<std::pair<Arguments, std::string>> cases = {
      {{"--access-dir", files / "absent"}, "absent/tls.crt: "},
      {{"--tls-cert", junk}, "go together"},
      {{"--tls-cert", junk, "--tls-key", junk}, "junk: is not a usable certificate"},
      {{"--tls-cert", files / "server/tls.crt", "--tls-key", files / "admin/tls.key"},
       "admin/tls.key: is not the certificate's key"},
      {{"--client-ca", junk}, "needs TLS"},
      {{"--access-dir", files / "server", "--client-ca", junk}, "junk: has no certificate"},
      {{"--first-token", junk}, "junk: "},
      {{"--first-token", files / "admin/token"}, "holds a token"},
  };
  for (const auto& [flags, cause] : cases) {
    EXPECT_THAT(
        run_program(Arguments{built_program("kilnd"), "--data-dir", files / "data"} + flags),
        fails_with(cause));
  }
  for (const char* host : {"a.invalid:7000", "a b", "a..b", "URI:x"}) {
    EXPECT_THAT(run_kiln({"secure", files / "new", "--host", host}),
                fails_with("is not a DNS name"));
  }
  EXPECT_FALSE(fs::exists(files / "new"));
}

TEST(Owner, ALoopbackPortIsPrivateToItsUser) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can call as another user";
  const Arguments as_nobody = {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"};
  const TempDir open;
  fs::permissions(open.path(), fs::perms::others_exec, fs::perm_options::add);
  fs::copy_file(built_program("kiln"), open / "kiln");

  for (const char* host : {"127.0.0.1", "localhost"}) {
    const TempDir files;
    const PortDaemon daemon(files / "data", {}, host);
    const Arguments kiln = {open / "kiln", "--server", daemon.address()};
    const std::string metrics = daemon.url() + "/metrics";
    EXPECT_THAT(run_program(as_nobody + kiln + Arguments{"stats"}), fails_with("another user's"));
    EXPECT_EQ(http_get(metrics, {}, as_nobody).status, 401);

    const std::string secret = protocol::only_line_of(
        run_program(kiln + Arguments{"token", "create", "guest", "--role=read", "--all-titles"})
            .out);
    EXPECT_THAT(run_program(as_nobody + kiln + Arguments{"stats"}, {{"KILN_TOKEN", secret}}),
                succeeds());
    EXPECT_EQ(http_get(metrics, {"-H", "Authorization: Bearer " + secret}, as_nobody).status, 200);
  }
}

TEST(Owner, NeedsNoTokenButAWebPageCannotPassForIt) {
  const TempDir files;
  const PortDaemon daemon(files / "data", {});
  EXPECT_THAT(column(run_kiln({"--server", daemon.address(), "whoami", "--json"}), "name"),
              ElementsAre("owner"));
  const std::string titles = daemon.url() + "/api/titles";
  EXPECT_EQ(http_get(titles).status, 200);
  for (const char* host : {"localhost", "localhost:80", "[::1]", "[::1]:80"}) {
    EXPECT_EQ(http_get(titles, {"-H", absl::StrCat("Host: ", host)}).status, 200) << host;
  }
  for (const char* host : {"page.invalid", "127.0.0.1.invalid:80", "unix:80"}) {
    EXPECT_EQ(http_get(titles, {"-H", absl::StrCat("Host: ", host)}).status, 401) << host;
  }
}

TEST(Owner, ASharedSocketCanRequireTokens) {
  const Daemon daemon({.flags = {"--require-tokens"}});
  EXPECT_THAT(daemon.kiln({"stats"}), fails_with("no token"));
  const ProgramResult made =
      run_kiln({"--server", "unix:" + (daemon.data_dir() / "admin.sock").string(), "token",
                "create", "a", "--role=read"});
  EXPECT_THAT(run_program(daemon.kiln_command({"stats"}), {{"KILN_TOKEN", made.out}}), succeeds());
}

TEST_F(Secured, SecretsStayOutOfTheStoreTheLogAndErrors) {
  enrol("ci", {"--role=submit"});
  EXPECT_THAT(as("ci", {"compile", shader(1), "--target", kTarget}), succeeds());
  const ProgramResult slip = as("admin", {"token", "revoke", secret_of("ci")});
  EXPECT_THAT(slip, fails_with("16 hex digits"));

  std::string kept =
      slip.err + as("admin", {"audit"}).out + as("admin", {"token", "list", "--json"}).out;
  kept += daemon->stop().err;
  for (const char* folder : {"data", "access/server"}) {
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(files / folder)) {
      if (file.is_regular_file()) kept += read_file(file);
    }
  }
  for (const char* party : {"admin", "ci"}) {
    EXPECT_EQ(kept.find(secret_of(party).substr(sizeof protocol::kSecretPrefix)), kept.npos);
  }
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(files / "access")) {
    EXPECT_EQ(file.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << file;
  }
}

TEST_F(Secured, RenewalKeepsClientsAndARevokedFirstTokenStaysRevoked) {
  enrol("second", {"--role=admin", "--all-titles"});
  const std::string first = column(as("admin", {"whoami", "--json"}), "id").at(0);
  EXPECT_THAT(as("second", {"token", "revoke", first}), succeeds());

  const std::string certificate = read_file(folder_of("server") / "tls.crt");
  EXPECT_THAT(run_kiln({"secure", files / "access", "--host", "other.invalid"}), succeeds());
  EXPECT_NE(read_file(folder_of("server") / "tls.crt"), certificate);
  start();
  EXPECT_THAT(as("admin", {"stats"}), fails_with("was revoked"));
  EXPECT_THAT(column(as("second", {"token", "list", "--json"}), "state"),
              testing::UnorderedElementsAre("revoked", "valid"));

  fs::remove_all(folder_of("authority"));
  EXPECT_THAT(run_kiln({"secure", files / "access", "--host", "a.invalid"}),
              fails_with("authority/ca.crt"));
}

TEST_F(Secured, AClientIsToldWhatIsWrongWithItsCredentials) {
  const std::string secret = secret_of("admin");
  write_file(folder_of("edited") / "token", "\xEF\xBB\xBF" + secret + " \r\n\r\n");
  EXPECT_THAT(as("edited", {"stats"}), fails_with("if it uses TLS"));
  fs::copy_file(folder_of("admin") / "ca.crt", folder_of("edited") / "ca.crt");
  EXPECT_THAT(as("edited", {"stats"}), succeeds());

  write_file(folder_of("edited") / "token", secret + "x");
  EXPECT_THAT(as("edited", {"stats"}), fails_with("token: is not a token"));
  EXPECT_THAT(as("absent", {"stats"}), fails_with("is not a folder of credentials"));

  ASSERT_THAT(run_kiln({"secure", folder_of("other"), "--host", "a.invalid"}), succeeds());
  EXPECT_THAT(as("other/admin", {"stats"}), fails_with("ca.crt is its authority's"));
  EXPECT_THAT(as("admin", {"token", "create", "a", "--role=read", "--out", folder_of("admin")}),
              fails_with("has a token already"));
}

TEST_F(Secured, ClientCertificatesAreNeededAsWellAsTokens) {
  start({"--client-ca", folder_of("server") / "ca.crt"});
  const auto showing = [&](const std::string& party) {
    return Arguments{"--cert", folder_of(party) / "tls.crt", "--key", folder_of(party) / "tls.key"};
  };
  enrol("ci", {"--role=submit"});
  EXPECT_THAT(as("ci", {"stats"}), fails_with("kiln certify"));
  EXPECT_EQ(get("/api/titles", secret_of("ci")).status, 401);

  // Neither the server's own nor another authority's will do.
  ASSERT_THAT(run_kiln({"secure", folder_of("other"), "--host", "a.invalid"}), succeeds());
  for (const char* wrong : {"server", "other/admin"}) {
    for (const char* file : {"tls.crt", "tls.key"}) {
      write_file(folder_of("ci") / file, read_file(folder_of(wrong) / file));
    }
    EXPECT_THAT(as("ci", {"stats"}), fails_with("no answer")) << wrong;
    EXPECT_THAT(get("/api/titles", secret_of("ci"), showing("ci")).status, testing::AnyOf(0, 401));
  }

  ASSERT_THAT(run_kiln({"certify", files / "access", "builder", "--out", folder_of("ci")}),
              succeeds());
  EXPECT_THAT(as("ci", {"publish", "1", shader(1), "--target", kTarget}), succeeds());
  EXPECT_EQ(column(as("admin", {"audit", "--json"}), "certificate").back(), "builder");
  EXPECT_EQ(get("/api/titles", secret_of("ci"), showing("ci")).status, 200);
  EXPECT_EQ(get("/api/titles", "", showing("ci")).status, 401);
}

TEST_F(Secured, ADeviceSyncsAndHasItsMissesCompiledUnderItsQuota) {
  enrol("ci", {"--role=submit"});
  enrol("kiosk", {"--role=read"});
  enrol("fleet", {"--role=device", "--compile-quota=1"});
  const Arguments publish = {"publish", "1", shader(1), "--target", kTarget, "--channel=stable"};
  EXPECT_THAT(as("fleet", publish), fails_with("has the role device, and this needs submit"));
  ASSERT_THAT(as("ci", publish), succeeds());
  const std::string device = files / "device";
  const std::string keys = files.write("keys", as("fleet", {"keys"}).out);
  ASSERT_THAT(run_kiln({"trust", keys, "--device-dir", device}), succeeds());
  for (const char* party : {"kiosk", "fleet"}) {
    EXPECT_THAT(as(party, {"sync", "--target", kTarget, "--device-dir", device}), succeeds());
  }

  // Nothing listens at the first.
  const std::string& address = daemon->address();
  const std::string servers = "127.0.0.2" + address.substr(address.find(':')) + "," + address;
  EXPECT_THAT(run_kiln({"--server", servers, "--credentials", folder_of("fleet"), "stats"}),
              succeeds());
  const auto find = [&](const std::string& party, uint32_t factor) {
    const std::string module = numbered_shader(1);
    const kiln_constant entry{.id = 3, .size = sizeof factor};
    const kiln_constants constants{1, &entry, sizeof factor, &factor};
    const auto cache = libkiln::Cache::open({.target = kTarget,
                                             .device_dir = device.c_str(),
                                             .server = servers.c_str(),
                                             .credentials = folder_of(party).c_str()});
    const auto found = cache->find({.spirv = module.data(),
                                    .spirv_size = module.size(),
                                    .constants = &constants,
                                    .timeout_ms = 60'000});
    return found.status == KILN_OK ? "found" : found.message;
  };
  EXPECT_EQ(find("absent", 2), "found");
  EXPECT_THAT(find("absent", 5), HasSubstr("is not a folder of credentials"));
  ASSERT_THAT(run_kiln({"secure", folder_of("other"), "--host", "a.invalid"}), succeeds());
  testing::internal::CaptureStderr();
  EXPECT_THAT(find("other/admin", 5), HasSubstr("certificate verify failed"));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_THAT(find("kiosk", 5), HasSubstr("this needs device"));
  EXPECT_EQ(find("fleet", 5), "found");
  EXPECT_THAT(find("fleet", 6), HasSubstr("quota of 1 compiles"));
  EXPECT_EQ(find("fleet", 5), "found");
}

TEST_F(Secured, TheOpenClDriverOfADeviceGetsWhatTheFarmHasBuilt) {
  enrol("ci", {"--role=submit"});
  enrol("fleet", {"--role=device"});
  const auto build_as = [&](const std::string& party) {
    opencl::BuildRequest request;
    request.target = "opencl-mali-g610";
    request.source = "kernel void k(global int* p) { *p = 1; }";
    const ProgramResult finished =
        run_program({"sh", "-c", R"("$0" driver-build <"$1")", built_program("kiln"),
                     files.write("request", opencl::archive(request))},
                    {{"KILN_SERVER", daemon->address()}, {"KILN_CREDENTIALS", folder_of(party)}});
    return opencl::unarchive<opencl::BuildReply>(finished.out).value();
  };
  EXPECT_THAT(build_as("fleet").log, HasSubstr("this needs submit"));
  EXPECT_EQ(build_as("ci").kernels.size(), 1);
  EXPECT_EQ(build_as("fleet").kernels.size(), 1);
}

TEST_F(Secured, QuotasOutlastARestartAndCanBeRaised) {
  const std::string id = enrol("ci", {"--role=submit", "--compile-quota=2", "--upload-quota=20kB"});
  const auto compile = [&](const std::string& path) {
    return as("ci", {"compile", path, "--target", kTarget, "--json"});
  };
  EXPECT_THAT(compile(shader(1)), succeeds());
  EXPECT_THAT(compile(shader(2)), succeeds());
  start();
  EXPECT_THAT(column(compile(shader(3)), "status"), ElementsAre("limit"));
  EXPECT_THAT(column(compile(shader(1)), "status"), ElementsAre("cached"));
  EXPECT_EQ(json_lines(as("ci", {"whoami", "--json"})).at(0).at("compiled"), 2);

  EXPECT_THAT(as("admin", {"token", "limit", id, "--compile-quota=0"}), succeeds());
  EXPECT_THAT(compile(shader(3)), succeeds());
  const std::string large =
      files.write("large.spvasm", numbered_shader(4, std::string(30'000, 'a')));
  EXPECT_THAT(compile(large), fails_with("quota of 20.0 kB of uploads"));
}

TEST_F(Secured, ExplainingCountsAsACompileOnlyIfItNeedsAWorker) {
  enrol("viewer", {"--role=read"});
  ASSERT_THAT(as("admin", {"compile", shader(1), "--target", kTarget}), succeeds());
  as("viewer", {"why", shader(1), shader(2), "--target", kTarget});
  EXPECT_EQ(json_lines(as("viewer", {"whoami", "--json"})).at(0).at("compiled"), 1);
}

// The audit log caps only refusals.
TEST_F(Secured, ALesserRoleIsRefusedWhateverItsTitle) {
  enrol("viewer", {"--role=read"});
  EXPECT_THAT(as("viewer", {"--title", std::string(200, 'x'), "withdraw", "1"}),
              fails_with("this needs admin"));
}

TEST_F(Secured, OneRateLimitCoversHttpAndGrpc) {
  enrol("slow", {"--role=read", "--rate=1"});
  EXPECT_TRUE(eventually([&] { return get("/api/titles", secret_of("slow")).status == 429; }));
  EXPECT_TRUE(eventually(
      [&] { return as("slow", {"targets"}).err.find("rate limit") != std::string::npos; }));
  EXPECT_THAT(as("admin", {"targets"}), succeeds());
}

TEST_F(Secured, KnowingAnotherTitlesHashesGivesNothing) {
  enrol("ours", {"--role=admin", "--for=ours"});
  const std::string secret_shader = shader(1);
  const std::string digest = cache::Digest::of(read_file(secret_shader)).hex();
  const auto ours = [&](const Arguments& arguments) {
    return as("ours", Arguments{"--title=ours"} + arguments);
  };
  ASSERT_THAT(ours({"publish", "1", shader(2), "--target", kTarget}), succeeds());

  // A twin daemon would give the same key.
  const std::string key =
      column(Daemon().kiln({"compile", secret_shader, "--target", kTarget, "--json"}), "key").at(0);
  const auto look_around = [&] {
    std::vector<std::string> seen;
    for (const Arguments& command :
         std::vector<Arguments>{{"fetch", "--key", key, "--json"},
                                {"fetch", secret_shader, "--target", kTarget, "--json"},
                                {"why", secret_shader, "--target", kTarget},
                                {"why", secret_shader, "--target", kTarget, "--release=1"},
                                {"stats", "--json"},
                                {"releases", "--json"}}) {
      const ProgramResult result = ours(command);
      EXPECT_NE(result.exit_code, 2) << result.err;
      seen.push_back(result.out);
    }
    for (const std::string& path :
         {"/api/search?q=" + digest, "/api/search?q=" + key, std::string("/api/search?q=theirs"),
          "/api/shader?title=ours&module=" + digest}) {
      seen.push_back(get(path, secret_of("ours")).body);
    }
    return seen;
  };
  const std::vector<std::string> before = look_around();

  const std::string id = enrol("theirs", {"--role=submit", "--for=theirs"});
  ASSERT_THAT(as("theirs", {"--title=theirs", "publish", "2", secret_shader, "--target", kTarget}),
              succeeds());
  ASSERT_THAT(as("theirs", {"--title=theirs", "fetch", "--key", key}), succeeds());
  EXPECT_EQ(look_around(), before);
  EXPECT_THAT(get("/api/titles", secret_of("ours")).body, Not(HasSubstr("theirs")));
  EXPECT_THAT(column(ours({"token", "list", "--json"}), "name"), ElementsAre("ours"));
  EXPECT_THAT(ours({"audit"}).out, Not(HasSubstr("theirs")));
  EXPECT_THAT(ours({"token", "revoke", id}), fails_with("there is no token"));
  EXPECT_EQ(json_lines(ours({"purge", "--key", key, "--json"})).at(0).at("bytes_before"), 0);
  // Not even that it has been compiled.
  EXPECT_THAT(column(ours({"compile", secret_shader, "--target", kTarget, "--json"}), "status"),
              ElementsAre("compiled"));
}

TEST_F(Secured, TheAuditLogHasChangesAndRefusals) {
  const std::string id = enrol("ci", {"--role=submit"});
  EXPECT_THAT(as("ci", {"publish", "1", shader(1), "--target", kTarget, "--channel=beta"}),
              succeeds());
  EXPECT_THAT(as("ci", {"keys"}), succeeds());
  EXPECT_THAT(as("ci", {"gc", "--budget=1GB"}), fails_with("needs one for all"));
  EXPECT_THAT(as("ci", {"channel", "a\nforged line", "1"}), fails_with("control character"));
  EXPECT_THAT(run_kiln({"--server", owners_socket(), "backup", files / "backup"}), succeeds());
  EXPECT_THAT(daemon->stop().err, Not(HasSubstr("\nforged")));
  daemon.reset();
  start();

  const ProgramResult log = as("admin", {"audit", "--json", "--since=1h"});
  ASSERT_THAT(column(log, "call"),
              ElementsAre("Access/CreateToken", "Releases/Publish", "Releases/MoveChannel",
                          "Admin/Collect", "Releases/MoveChannel", "Admin/Backup"));
  EXPECT_THAT(column(log, "token"), ElementsAre("first", "ci", "ci", "ci", "ci", "owner"));
  const std::vector<nlohmann::json> entries = json_lines(log);
  EXPECT_THAT(entries[0].at("detail").get<std::string>(), HasSubstr(id));
  EXPECT_EQ(entries[2].at("detail"), "channel=beta release=1");
  EXPECT_EQ(entries[2].at("address"), "127.0.0.1");
  EXPECT_EQ(entries[2].at("failure"), "");
  EXPECT_NE(entries[3].at("failure"), "");
}

}  // namespace
}  // namespace kiln::test
