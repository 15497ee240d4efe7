// The `kiln` command against a daemon whose worker is scripted.

#include <absl/strings/str_cat.h>
#include <pty.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <set>

#include "cache/digest.h"
#include "cache/process.h"
#include "proto/protocol.h"
#include "tests/server/scripted_daemon.h"
#include "tests/support/daemon_output.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class CliTest : public testing::Test {
 protected:
  ProgramResult with_target(const std::string& command, Arguments arguments) const {
    arguments.insert(arguments.begin(), {command, "--json", "--target", kTarget});
    return daemon.kiln(arguments);
  }
  ProgramResult compile(Arguments arguments) const {
    return with_target("compile", std::move(arguments));
  }

  std::string path_of(const std::string& name) const { return files.path() / name; }

  ScriptedDaemon daemon;
  const TempDir files;
};

TEST_F(CliTest, PrintsALineOfJsonForEachEntryPointAndTarget) {
  const std::string file = files.write("with space", "a b");
  const ProgramResult first = compile({file, "--target", "llvmpipe-aarch64"});
  EXPECT_EQ(first.exit_code, 0);
  EXPECT_THAT(column(first, "entry"), ElementsAre("a", "a", "b", "b"));

  nlohmann::json line = json_lines(first).at(1);
  EXPECT_THAT(line["key"].get<std::string>(), testing::MatchesRegex("[0-9a-f]{64}"));
  line.erase("key");
  const nlohmann::json figures = {
      {"instructions", 0}, {"registers", 0}, {"spills", 0}, {"code_bytes", 9}, {"simd_width", 0}};
  EXPECT_EQ(line, nlohmann::json({{"path", file},
                                  {"entry", "a"},
                                  {"stage", "compute"},
                                  {"target", "llvmpipe-aarch64"},
                                  {"status", "compiled"},
                                  {"sha256", cache::Digest::of("code of a").hex()},
                                  {"message", ""},
                                  {"stats", figures}}));
  EXPECT_THAT(column(compile({file, "--entry", "b"}), "status"), ElementsAre("cached"));
}

TEST_F(CliTest, BadItemsNameTheirFileAndCauseAndStopNothing) {
  mkfifo(path_of("pipe").c_str(), 0600);
  fs::create_directory(path_of("empty"));
  fs::resize_file(files.write("large", ""), protocol::kMaxModuleBytes + 1);
  const ProgramResult finished =
      compile({path_of("absent"), files.write("bad", "garbage"), path_of("pipe"), path_of("empty"),
               "@" + path_of("no list"), files.write("capture", "\201FOSSILIZEDB"),
               path_of("large"), files.write("good", "a")});
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(column(finished, "status"), ElementsAre("invalid", "invalid", "invalid", "invalid",
                                                      "invalid", "invalid", "limit", "compiled"));
  EXPECT_THAT(finished.err, AllOf(HasSubstr("/absent: invalid: cannot open: No such file"),
                                  HasSubstr("/bad: invalid: this is garbage"),
                                  HasSubstr("/pipe: invalid: this is not a regular file"),
                                  HasSubstr("/empty: invalid: the folder holds no"),
                                  HasSubstr("/capture: invalid: the capture is cut off"),
                                  HasSubstr("8 inputs: 1 compiled, 6 invalid, 1 limit")));
  EXPECT_EQ(daemon.stats().modules(), 1);
}

TEST_F(CliTest, AFolderGivesItsModulesInOrder) {
  const std::string text = files.write("in/b.spvasm", "b");
  const std::string nested = files.write("in/a/deep/a.SPV", "a");
  const std::string bare = files.write("in/no_extension", "\x07\x23\x02\x03");
  files.write("in/README.md", "garbage");
  fs::create_directory_symlink(path_of("in"), path_of("in/loop"));
  EXPECT_THAT(column(compile({path_of("in")}), "path"), ElementsAre(nested, text, bare));
}

TEST_F(CliTest, AListMayComeFromWindows) {
  const std::string first = files.write("first one", "a");
  const std::string second = files.write("folder/b.spv", "b");
  const std::string list =
      files.write("list", absl::StrCat("\xEF\xBB\xBF", first, " \r\n\r\n", path_of("folder")));
  EXPECT_THAT(column(compile({"@" + list}), "path"), ElementsAre(first, second));
  const std::string spaced = files.write("first one ", "c");
  EXPECT_THAT(column(compile({"@" + list}), "path"), ElementsAre(spaced, second));
  EXPECT_THAT(compile({"@" + files.write("wide", std::string("\xFF\xFE"
                                                             "a\0",
                                                             4))})
                  .err,
              HasSubstr("UTF-16"));
}

TEST_F(CliTest, OddBytesInAPathStayText) {
  const ProgramResult finished = compile({files.write("\xff\x1b[2J\"", "garbage")});
  EXPECT_THAT(column(finished, "status"), ElementsAre("invalid"));
  EXPECT_THAT(finished.err, Not(HasSubstr("\x1b")));
}

TEST_F(CliTest, OutKeepsEqualNamesApartAndStaysInItsFolder) {
  const ProgramResult finished = compile(
      {files.write("x/s.spv", "a"), files.write("y/s.spv", "b"), files.write("t.spv", "../c"),
       files.write("u.spv", std::string(300, 'd')), "--out", path_of("out")});
  for (const nlohmann::json& line : json_lines(finished)) {
    const fs::path output = line.at("output").get<std::string>();
    EXPECT_EQ(output.parent_path(), path_of("out"));
    EXPECT_EQ(cache::Digest::of(read_file(output)).hex(), line.at("sha256").get<std::string>());
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(path_of("out")), {}), 4);
  EXPECT_TRUE(fs::exists(path_of("out/t.spv.%2E%2E%2Fc.compute.llvmpipe-x86-64-v3.o")));
}

TEST_F(CliTest, FetchGetsEitherPartByFileOrKeyAndNeverCompiles) {
  const std::string file = files.write("s", "a");
  const ProgramResult missed = with_target("fetch", {file});
  EXPECT_EQ(missed.exit_code, 1);
  EXPECT_THAT(column(missed, "status"), ElementsAre("missing"));

  const std::string key = column(compile({file}), "key").at(0);
  const ProgramResult by_file = with_target("fetch", {file, "--out", path_of("out")});
  EXPECT_EQ(read_file(column(by_file, "output").at(0)), "code of a");
  const ProgramResult by_key =
      daemon.kiln({"fetch", "--key", key, "--key", "abc", "--ir", "--out", path_of("out")});
  EXPECT_EQ(read_file(path_of("out/" + key + ".ir")), "IR of a");
  EXPECT_THAT(by_key.err, HasSubstr("'abc' is not 64 hex digits"));
}

TEST_F(CliTest, EachFlagOfTheShaderChangesTheKey) {
  const std::string file = files.write("s", "a");
  const std::vector<Arguments> variants = {{file},
                                           {"--spec", "0=1", file},
                                           {"--skip-optimisation", file},
                                           {"--packed-uniforms", file},
                                           {"--avoid-aos", file},
                                           {"--robust-access", "off", file},
                                           {"--samples", "4", file}};
  std::set<std::string> keys;
  for (const Arguments& arguments : variants) keys.insert(column(compile(arguments), "key").at(0));
  EXPECT_EQ(keys.size(), variants.size());
}

TEST_F(CliTest, NumbersAreDecimalAndNeverWrap) {
  const std::string file = files.write("s", "a");
  EXPECT_THAT(compile({file, "--samples", "010"}).err, HasSubstr("samples is 10"));
  EXPECT_THAT(compile({file, "--samples", "0xa"}).err, HasSubstr("samples is 10"));
  for (const Arguments& mistake :
       std::vector<Arguments>{{"report", "1", "--top=-1"},
                              {"report", "1", "--top", "18446744073709551616"},
                              {"token", "limit", "id", "--rate", "0b1"},
                              {"compile", file, "--workgroup-size", "1,0o7,1"}}) {
    EXPECT_THAT(daemon.kiln(mistake).err, HasSubstr("is not a whole number"));
  }
  EXPECT_THAT(daemon.kiln({"sync", "--target", kTarget, "--every", "nan"}).err,
              HasSubstr("'nan' is not a number"));
}

TEST_F(CliTest, EveryListedTargetIsADescriptorThatEqualsItsPreset) {
  const std::string file = files.write("s", "a");
  const auto key_for = [&](const std::string& target) {
    return column(daemon.kiln({"compile", file, "--json", "--target", target}), "key").at(0);
  };
  const std::vector<nlohmann::json> targets = json_lines(daemon.kiln({"targets", "--json"}));
  ASSERT_GE(targets.size(), 3);
  for (const nlohmann::json& target : targets) {
    EXPECT_EQ(key_for(files.write("device.json", target.dump())), key_for(target.at("name")));
  }
}

TEST_F(CliTest, MistakesInFlagsAreExplained) {
  const std::string file = files.write("s", "a");
  const std::string descriptor = files.write("d.json", R"({"cpu": {"isa": 1, "colour": 2}})");
  const std::vector<std::pair<Arguments, std::string>> mistakes = {
      {{"--target", "voodoo"}, "unknown target 'voodoo'; the targets are"},
      {{"--target", descriptor}, "colour"},
      {{"--spec", "size=1"}, "'size=1' is not ID=VALUE"},
      {{"--samples", "3"}, "samples is 3"},
      {{"--stage", "pixel"}, "pixel"},
      {{"--entry", "\xff"}, "not UTF-8"},
      {{"--title", std::string(129, 't')}, "the title has over"},
      {{"--out", file}, "cannot make"},
      {{"--server", "nowhere"}, "neither unix:PATH nor HOST:PORT"}};
  for (auto [arguments, message] : mistakes) {
    arguments.push_back(file);
    const ProgramResult finished = compile(arguments);
    EXPECT_NE(finished.exit_code, 0);
    EXPECT_THAT(finished.err, HasSubstr(message));
  }
  EXPECT_THAT(daemon.compiles(), testing::IsEmpty());
}

TEST(CliUsage, AMisspeltCommandIsNamedAndWithNoneTheyAreListed) {
  const std::vector<std::pair<Arguments, std::string>> mistakes = {
      {{"compil", "a.spv"}, "there is no command 'compil'"},
      {{"token", "crate"}, "there is no command 'crate'"},
      {{"token"}, "revoke"},
      {{}, "publish"},
      {{"report"}, "RELEASE is required"}};
  for (auto [arguments, message] : mistakes) {
    arguments.insert(arguments.begin(), built_program("kiln"));
    const ProgramResult finished = run_program(arguments);
    EXPECT_EQ(finished.exit_code, 2);
    EXPECT_THAT(finished.err, HasSubstr(message));
  }
}

TEST_F(CliTest, TakesTheServerFromTheEnvironment) {
  compile({files.write("s", "a"), "--title", "game"});
  const ProgramResult finished =
      run_program({"env", "KILN_SERVER=" + daemon.address(), "XDG_CACHE_HOME=" + path_of("cache"),
                   built_program("kiln"), "stats", "--json", "--title", "game"});
  EXPECT_EQ(json_lines(finished).at(0).at("artifacts"), 1);
}

TEST_F(CliTest, ALostDaemonFailsWhatItHadNotAnswered) {
  Process client(daemon.kiln_command(
      {"compile", "--json", "--target", kTarget, files.write("1", "a"), files.write("2", "hold")}));
  ASSERT_TRUE(eventually([&] { return !client.out().empty(); }));
  daemon.stop(SIGKILL);
  const ProgramResult finished = client.wait();
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(column(finished, "status"), ElementsAre("compiled", "error"));
  EXPECT_THAT(finished.err, HasSubstr("no answer from kilnd at " + daemon.address()));
}

TEST_F(CliTest, DrawsProgressOnlyOnATerminal) {
  const Arguments command =
      daemon.kiln_command({"compile", files.write("s", "a"), "--target", kTarget});
  int screen = 0;
  int terminal = 0;
  ASSERT_EQ(openpty(&screen, &terminal, nullptr, nullptr, nullptr), 0);
  const pid_t client =
      cache::spawn(
          {.arguments = command, .input = terminal, .output = terminal, .errors = terminal})
          .value();
  close(terminal);
  std::string shown;
  for (char c = 0; read(screen, &c, 1) == 1;) shown += c;
  close(screen);
  waitpid(client, nullptr, 0);
  EXPECT_THAT(shown, ContainsRegex("#] 1/1.*1 input: 1 compiled in"));

  const ProgramResult piped = run_program(command);
  EXPECT_EQ(piped.err, "");
  EXPECT_THAT(piped.out, testing::StartsWith("1 input: 1 cached in"));
}

TEST_F(CliTest, AModuleOf50MegabytesGoesInPieces) {
  const std::string file = files.write("s", "a#" + std::string(50'000'000, 'x'));
  EXPECT_THAT(column(compile({file}), "status"), ElementsAre("compiled"));
  EXPECT_THAT(column(with_target("fetch", {file}), "status"), ElementsAre("cached"));
}

TEST_F(CliTest, ABatchOf200000ItemsGoesInManyMessages) {
  const std::string file = files.write("s", "a");
  std::string list;
  for (int i = 0; i < 200'000; ++i) absl::StrAppend(&list, file, "\n");
  const ProgramResult finished =
      daemon.kiln({"compile", "@" + files.write("list", list), "--target", kTarget});
  EXPECT_THAT(finished.out, HasSubstr("200000 inputs: 1 compiled, 199999 cached"));
}

TEST(LinkTest, OnlyTheDaemonHasRocksDbAndNeitherHasLlvm) {
  const auto contents = [](const char* name) {
    return run_program({"ldd", built_program(name)}).out +
           run_program({"nm", "--demangle", built_program(name)}).out;
  };
  const auto has = [](const std::string& text, const char* part) {
    return text.find(part) != std::string::npos;
  };
  const std::string kiln = contents("kiln");
  const std::string kilnd = contents("kilnd");
  EXPECT_TRUE(has(kilnd, "rocksdb"));
  EXPECT_FALSE(has(kiln, "rocksdb"));
  for (const char* part :
       {"libLLVM", "llvm::LLVMContext", "spvtools::", "libclang", "clang::Sema"}) {
    EXPECT_FALSE(has(kiln, part)) << part;
    EXPECT_FALSE(has(kilnd, part)) << part;
  }
}

}  // namespace
}  // namespace kiln::test
