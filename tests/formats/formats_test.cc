// What released versions stored must open for ever, so never make these files again: add a folder.
//
// In 1/, the title `racer` has release 1 (shader.spvasm, for Mali and Intel, verified; `stable`)
// and release 2 (`beta`). The device synced `stable`, and then the daemon added a second key.
// shader.ir is that shader's preprocessed IR, of version 3.

#include "tests/fleet/farm.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class Format1 : public testing::Test {
 protected:
  Format1() {
    fs::copy(fs::path(KILN_SOURCE_DIR) / "tests/formats/1", old.path(),
             fs::copy_options::recursive);
  }

  ProgramResult kiln(Arguments arguments) const {
    arguments.emplace_back("--title=racer");
    return daemon.kiln(arguments);
  }

  ProgramResult on_device(Arguments arguments) const {
    arguments.insert(arguments.end(), {"--target=mali-g610", "--device-dir", old / "device"});
    return kiln(arguments);
  }

  void expect_the_shader_to_run() const {
    ASSERT_THAT(on_device({"run", old / "shader.spvasm", "--offline", "--out", old / "out",
                           "--buffer", "0.0=" + old.write("in", std::string("\5\0\0\0", 4))}),
                succeeds());
    EXPECT_EQ(read_file(old / "out/0.0.bin"), std::string("\13\0\0\0", 4));
  }

  void expect_the_whole_store() const {
    EXPECT_THAT(kiln({"fsck"}), succeeds());
    EXPECT_THAT(kiln({"releases"}).out,
                AllOf(ContainsRegex("\n1 [^\n]* intel-tgl +1 [^\n]* stable"),
                      ContainsRegex("\n2 [^\n]* mali-g610 +2 [^\n]* beta")));
    EXPECT_THAT(kiln({"report", "1", "--target=intel-tgl"}).out, HasSubstr("s1.spvasm"));
    EXPECT_THAT(on_device({"sync", "--channel=beta"}).out, HasSubstr("2 reused"));
    expect_the_shader_to_run();
    // From the stored modules.
    EXPECT_THAT(kiln({"publish", "2", "--target=intel-skl"}), succeeds());
  }

  TempDir old;
  Daemon daemon;
};

TEST_F(Format1, APackRuns) { expect_the_shader_to_run(); }

TEST_F(Format1, IrCompilesAsItsModuleDoes) {
  const auto binary_of = [&](const std::string& file) {
    const std::string line = kiln({"compile", old / file, "--target=intel-tgl", "--json"}).out;
    EXPECT_THAT(line, HasSubstr("compiled"));
    return line.substr(line.find("sha256"), 74);
  };
  EXPECT_EQ(binary_of("shader.ir"), binary_of("shader.spvasm"));
}

TEST_F(Format1, AStoreServes) {
  daemon.stop();
  fs::remove_all(daemon.data_dir());
  fs::copy(old / "data", daemon.data_dir(), fs::copy_options::recursive);
  daemon.start();
  expect_the_whole_store();
}

TEST_F(Format1, ABackupRestores) {
  ASSERT_THAT(kiln({"restore", old / "backup"}), succeeds());
  expect_the_whole_store();
}

}  // namespace
}  // namespace kiln::test
