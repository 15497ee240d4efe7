// What deploy/ makes: packages, units, man pages, completion and the Helm chart.

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <span>

#include "tests/fleet/farm.h"
#include "tests/support/installed.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const fs::path kBuildDir = KILN_BUILD_DIR;
const fs::path kChart = fs::path(KILN_SOURCE_DIR) / "deploy/helm/kiln";

ProgramResult check_config(const fs::path& file) {
  return run_program({built_program("kilnd"), "--config", file, "--check-config"});
}

class Packages : public testing::Test {
 protected:
  fs::path package(const std::string& name) const {
    for (const fs::path& file : fs::directory_iterator(files / "packages")) {
      if (file.filename().string().starts_with(name + "_")) return file;
    }
    throw std::runtime_error("there is no package " + name);
  }

  void unpack(const std::string& name) const {
    ASSERT_THAT(run_program({"dpkg-deb", "--extract", package(name), root}), succeeds());
  }

  std::string needs_of(const std::string& name) const {
    return run_program({"dpkg-deb", "--field", package(name), "Depends"}).out;
  }

  ProgramResult kiln(Arguments arguments) const {
    arguments.insert(arguments.begin(), root / "usr/bin/kiln");
    return run_program(arguments, {{"XDG_CACHE_HOME", files / "cache"}, {"KILN_SERVER", server}});
  }

  TempDir files;
  const fs::path root = files / "root";
  std::string server;
};

// One test, as the packages take seconds to make.
TEST_F(Packages, DoTheMainJobAwayFromTheBuild) {
  if (!has_program("dpkg-shlibdeps")) GTEST_SKIP() << "dpkg-dev is not installed";
  ASSERT_THAT(run_program({KILN_CPACK, "--config", kBuildDir / "CPackConfig.cmake", "-B",
                           files / "packages", "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none"}),
              succeeds());
  EXPECT_THAT(needs_of("kiln-device"),
              AllOf(HasSubstr("libgrpc"), Not(ContainsRegex("llvm|clang|rocksdb"))));
  EXPECT_THAT(needs_of("kiln-server"), AllOf(HasSubstr("kiln-device (="), HasSubstr("rocksdb")));

  const std::string shader = files.write("shader.spvasm", numbered_shader(1));
  const Arguments publish = {"publish", "1", shader, "--target=mali-g610", "--channel=stable"};
  unpack("kiln-device");
  EXPECT_THAT(kiln(publish), fails_with("kilnd"));
  EXPECT_EQ(read_file(root / "etc/OpenCL/vendors/kiln.icd"), "/usr/lib/libkiln_opencl.so\n");
  unpack("kiln-server");
  EXPECT_THAT(run_program({"grep", "-rlF", KILN_SOURCE_DIR, root}).out, IsEmpty());

  // The shipped configuration, but for its two folders.
  const std::string config =
      files.write("kilnd.toml", absl::StrReplaceAll(read_file(root / "etc/kiln/kilnd.toml"),
                                                    {{"/var/lib/kiln", (files / "data").string()},
                                                     {"/run/kiln", files.path().string()}}));
  Process daemon({root / "usr/bin/kilnd", "--config", config});
  server = "unix:" + (files / "kilnd.sock").string();
  ASSERT_TRUE(eventually([&] { return kiln({"stats"}).exit_code == 0; })) << daemon.err();
  ASSERT_THAT(kiln(publish), succeeds());
  const std::string device = "--device-dir=" + (files / "device").string();
  ASSERT_THAT(kiln({"trust", files.write("keys", kiln({"keys"}).out), device}), succeeds());
  ASSERT_THAT(kiln({"sync", "--target=mali-g610", device}), succeeds());
  EXPECT_THAT(daemon.stop(SIGTERM), succeeds());
  ASSERT_THAT(
      kiln({"run", shader, "--target=mali-g610", "--offline", device, "--out", files / "out",
            "--buffer", "0.0=" + files.write("in", std::string("\5\0\0\0", 4))}),
      succeeds());
  EXPECT_EQ(read_file(files / "out/0.0.bin"), std::string("\13\0\0\0", 4));
}

class Installed : public testing::Test {
 protected:
  Installed() { EXPECT_THAT(install(), succeeds()); }

  ProgramResult install() const {
    return run_program({KILN_CMAKE, "--install", kBuildDir, "--prefix", prefix.path()});
  }

  // What bash offers for the last word.
  std::string complete(const std::string& program, const Arguments& words) const {
    const char* const script = R"(source "$0/share/bash-completion/completions/$1"
      COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
      "_complete_$1" "$0/bin/$1"
      echo -n "${COMPREPLY[*]}")";
    Arguments command = {"bash", "-c", script, prefix.path(), program};
    command.insert(command.end(), words.begin(), words.end());
    return run_program(command).out;
  }

  TempDir prefix;
};

TEST_F(Installed, TheConfigurationIsValidAndAnUpgradeKeepsIt) {
  const fs::path config = prefix / "etc/kiln/kilnd.toml";
  EXPECT_THAT(check_config(config), succeeds());
  write_file(config, "# Mine");
  ASSERT_THAT(install(), succeeds());
  EXPECT_EQ(read_file(config), "# Mine");
}

TEST_F(Installed, SystemdAcceptsTheUnitsAndFindsTheDaemonConfined) {
  if (!has_program("systemd-analyze")) GTEST_SKIP() << "systemd is not installed";
  const fs::path daemon = prefix / "lib/systemd/system/kilnd.service";
  const ProgramResult verified = run_program({"systemd-analyze", "verify", "--man=no", daemon,
                                              prefix / "lib/systemd/user/kiln-sync@.service"});
  EXPECT_THAT(verified, succeeds());
  EXPECT_THAT(verified.err, Not(HasSubstr("kiln")));
  // Of 100; a unit with no hardening has over 90.
  EXPECT_THAT(
      run_program({"systemd-analyze", "security", "--offline=yes", "--threshold=20", daemon}),
      succeeds());
}

TEST_F(Installed, TheManPagesHaveTheCommandsAndFlags) {
  if (!has_program("man")) GTEST_SKIP() << "man is not installed";
  const std::map<std::string, Arguments> pages = {
      {"man1/kiln.1", {"kiln compile", "kiln token create", "--target", "KILN_SERVER"}},
      {"man8/kilnd.8", {"--drain-time SECONDS", "Default: 10.", "{debug,info,warn,error}"}}};
  for (const auto& [page, phrases] : pages) {
    const ProgramResult shown =
        run_program({"man", "--warnings", "-l", prefix / "share/man" / page},
                    {{"MANWIDTH", "200"}, {"LC_ALL", "C"}});
    EXPECT_THAT(shown.err, IsEmpty());
    for (const std::string& phrase : phrases) EXPECT_THAT(shown.out, HasSubstr(phrase));
  }
}

TEST_F(Installed, BashCompletesCommandsFlagsAndValues) {
  EXPECT_EQ(complete("kiln", {"pu"}), "publish purge");
  EXPECT_EQ(complete("kiln", {"--title", "sync", "token", "cr"}), "create");
  EXPECT_EQ(complete("kiln", {"sync", "--bu"}), "--budget");
  EXPECT_EQ(complete("kiln", {"compile", "--target", "llvmpipe,intel-t"}), "llvmpipe,intel-tgl");
  EXPECT_EQ(complete("kiln", {"compile", "--out", ""}), "");
  EXPECT_EQ(complete("kilnd", {"--log-level", ""}), "debug info warn error");
}

class Chart : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_program("helm")) GTEST_SKIP() << "helm is not installed";
  }

  ProgramResult helm(Arguments arguments, const std::string& values) const {
    arguments.insert(arguments.begin(), "helm");
    arguments.insert(arguments.end(), {kChart, "--values", files.write("values.yaml", values)});
    return run_program(arguments);
  }

  TempDir files;
};

TEST_F(Chart, LintsAndWritesConfigurationsThatTheDaemonTakes) {
  const std::string cluster = R"(
    cluster: {nats: ["nats://a:4222", "nats://b:4222"], bucket: "https://s3/b", natsSecret: n, s3Secret: s}
    frontEnds: {replicas: 2}
    config: {max-captured: 2000000, cluster-name: "a \"b\" <c>"}
    mesaDrivers: {hostPath: {path: /srv}}
    podMonitor: {enabled: true})";
  for (const auto& [values, roles] : {std::pair<std::string, size_t>("{}", 1), {cluster, 2}}) {
    EXPECT_THAT(helm({"lint", "--strict"}, values), succeeds());
    const std::string map = helm({"template", "-s", "templates/config.yaml"}, values).out;
    const std::vector<std::string> parts = absl::StrSplit(map, ".toml: |\n");
    ASSERT_EQ(parts.size(), roles + 1) << map;
    for (const std::string& part : std::span(parts).subspan(1)) {
      // Less the name of the next.
      EXPECT_THAT(check_config(files.write("kilnd.toml", part.substr(0, part.rfind('\n')))),
                  succeeds());
    }
  }
}

TEST_F(Chart, RefusesFrontEndsThatWouldNotShareTheirState) {
  EXPECT_THAT(helm({"template"}, "frontEnds: {replicas: 2}"), fails_with("several front ends"));
  EXPECT_THAT(helm({"template"}, "cluster: {bucket: b}"), fails_with("needs both"));
}

}  // namespace
}  // namespace kiln::test
