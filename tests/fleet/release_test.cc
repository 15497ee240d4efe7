// Publishing, syncing and running from packs, through the commands.

#include <sys/stat.h>

#include <cstring>
#include <thread>

#include "tests/fleet/farm.h"
#include "tests/support/daemon_output.h"
#include "tests/support/glsl.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Releases : public Farm {
 protected:
  nlohmann::json sync(const Arguments& flags = {}, const std::string& target = kTarget) const {
    Arguments arguments = {"sync", "--target", target, "--json"};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    const ProgramResult synced = on_device(arguments);
    EXPECT_THAT(synced, succeeds());
    return json_lines(synced).at(0);
  }

  // Those whose every byte is sound.
  std::vector<std::string> held() const {
    return column(on_device({"packs", "--json"}), "release");
  }

  ProgramResult try_run(const Arguments& flags, const std::string& target = kTarget) const {
    Arguments arguments = {"run",      shader_path(0),
                           "--target", target,
                           "--out",    files / "out",
                           "--buffer", "0.0=" + files.write("in", std::string("\x05\0\0\0", 4))};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return on_device(arguments);
  }

  // What the first shader makes of 5.
  uint32_t run(const Arguments& flags, const std::string& target = kTarget) const {
    EXPECT_THAT(try_run(flags, target), succeeds());
    uint32_t word = 0;
    std::memcpy(&word, read_file(files / "out/0.0.bin").data(), sizeof word);
    return word;
  }

  uint64_t folder_bytes() const {
    uint64_t bytes = 0;
    for (const fs::directory_entry& file : fs::directory_iterator(device_folder()))
      bytes += file.file_size();
    return bytes;
  }
};

TEST_F(Releases, RunFromThePackWithTheServerStopped) {
  write_shaders(3);
  ASSERT_THAT(publish("1.0", {"--target", "llvmpipe", "--spec", "3=7"}), succeeds());
  ASSERT_THAT(on_device({"sync", "--target", "mali-g610,llvmpipe"}), succeeds());
  daemon.stop();

  EXPECT_EQ(run({"--offline", "--spec", "3=7"}), 1035);
  EXPECT_EQ(run({"--offline", "--spec", "3=0x7", "--spec", "9=1"}, "llvmpipe"), 1035);
  EXPECT_THAT(try_run({"--offline"}), fails_with("not with these constants"));
  EXPECT_THAT(try_run({"--offline", "--title", "other"}),
              fails_with("no pack of the title 'other'"));
  write_shaders(1, 5);
  EXPECT_THAT(try_run({"--offline"}), fails_with("lacks the module"));
}

TEST_F(Releases, OnePercentOfChangesCostsUnderTwoPercent) {
  write_shaders(600);
  ASSERT_THAT(publish("1"), succeeds());
  const nlohmann::json whole = sync();
  write_shaders(6, 5000);
  ASSERT_THAT(publish("2"), succeeds());
  const nlohmann::json step = sync();

  EXPECT_LE(step["transferred_bytes"].get<double>(),
            0.02 * whole["transferred_bytes"].get<double>());
  // A record and a binary for each.
  EXPECT_EQ(step["downloaded_blobs"], 12);
  EXPECT_EQ(run({"--offline"}), 5010);
  EXPECT_EQ(sync()["changed"], false);
}

TEST_F(Releases, NewDebugTextCompilesNothingAndDownloadsNoBlob) {
  write_shaders(20);
  ASSERT_THAT(publish("1"), succeeds());
  sync();
  write_shaders(20, 1000, "renamed");
  EXPECT_THAT(publish("2").out, HasSubstr("\n0 compiled"));
  EXPECT_EQ(sync()["downloaded_blobs"], 0);
  EXPECT_EQ(run({"--offline"}), 1010);
}

TEST_F(Releases, NeverChange) {
  write_shaders(2);
  ASSERT_THAT(publish("1"), succeeds());
  EXPECT_THAT(publish("1"), succeeds());
  write_shaders(3);
  EXPECT_THAT(publish("1"), fails_with("cannot change"));
  EXPECT_THAT(daemon.kiln({"withdraw", "1"}), fails_with("'stable' points to"));

  ASSERT_THAT(publish("2"), succeeds());
  EXPECT_THAT(daemon.kiln({"withdraw", "1"}), succeeds());
  EXPECT_THAT(publish("1"), fails_with("withdrawn"));
  EXPECT_THAT(daemon.kiln({"channel", "stable", "1"}), fails_with("withdrawn"));
  daemon.stop(SIGKILL);
  daemon.start();
  EXPECT_THAT(column(daemon.kiln({"releases", "--json"}), "release"), ElementsAre("2"));
  EXPECT_THAT(daemon.kiln({"releases", "--json", "--title", "other"}).out, IsEmpty());
}

TEST_F(Releases, AChannelMovesBack) {
  for (const char* name : {"../first <b>", "second"}) {
    write_shaders(2, name[0]);
    ASSERT_THAT(publish(name), succeeds());
    sync();
  }
  ASSERT_THAT(daemon.kiln({"channel", "stable", "../first <b>"}), succeeds());
  EXPECT_EQ(sync()["release"], "../first <b>");
  EXPECT_EQ(sync({"--release", "second"})["release"], "second");
  EXPECT_THAT(on_device({"sync", "--target", kTarget, "--channel", "beta"}),
              fails_with("no channel 'beta'"));
  EXPECT_THAT(on_device({"sync", "--target", "mali-g57"}), fails_with("but for mali-g610"));
  ASSERT_THAT(daemon.kiln({"publish", "second", "--target", "llvmpipe"}), succeeds());
  EXPECT_THAT(on_device({"sync", "--target", "mali-g57", "--release", "second"}).err,
              testing::Not(testing::EndsWith("llvmpipe\n")));
  EXPECT_THAT(held(), ElementsAre("second"));
}

TEST_F(Releases, AFailureStopsOneUnlessAllowed) {
  write_shaders(2);
  files.write("shaders/junk.spv", "junk");
  EXPECT_THAT(publish("1"), fails_with("junk.spv: invalid"));
  EXPECT_THAT(daemon.kiln({"releases", "--json"}).out, IsEmpty());
  EXPECT_THAT(publish("1", {"--allow-failures"}).out, HasSubstr("1 left out"));
  EXPECT_THAT(publish("1", {"--allow-failures"}).out, HasSubstr("1 left out"));
  EXPECT_THAT(daemon.kiln({"report", "1", "--budget", "failures=0"}), fails_with("over budget"));
  EXPECT_THAT(daemon.kiln({"why", shader_path(0), "--target", kTarget, "--release=1"}).out,
              HasSubstr("a hit"));
}

TEST_F(Releases, NothingIsLeftOutOrIgnoredInSilence) {
  write_shaders(1);
  files.write("shaders/ramp.cl", "kernel void ramp(global int* out) { *out = 1; }");
  EXPECT_THAT(publish("1").err, HasSubstr("no target that was named takes 1 of the inputs"));
  EXPECT_THAT(daemon.kiln({"publish", "1", "--target", "mali-g57", "--spec", "3=7"}).err,
              HasSubstr("--spec requires PATH"));
  files.write("shaders/ramp.cl", "kernel void ramp(global double* out) { *out *= *out; }");
  EXPECT_THAT(publish("2", {"--target", "opencl-mali-g610", "--allow-failures"}),
              fails_with("nothing compiled for opencl-mali-g610"));
}

TEST_F(Releases, AMaliFindsItsKernelsBesideItsShaders) {
  write_shaders(1);
  const std::string source =
      files.write("shaders/half.cl", "kernel void halve(global float* out) { *out *= 0.5f; }");
  ASSERT_THAT(publish("1", {"--target", "opencl-mali-g610"}), succeeds());
  EXPECT_THAT(daemon.kiln({"why", source, "--target", "opencl-mali-g610", "--release=1"}).out,
              HasSubstr("a hit"));
  ASSERT_THAT(publish("2", {"--target", "opencl-mali-g610,opencl"}), succeeds());
  for (const char* const target : {"opencl-mali-g610", "opencl"}) {
    EXPECT_THAT(daemon.kiln({"why", source, "--target", target, "--release=2"}).out,
                HasSubstr("a hit"));
  }
  for (const nlohmann::json& build : json_lines(daemon.kiln({"releases", "--json"})))
    EXPECT_EQ(build["binaries"], 1);
}

TEST_F(Releases, ASourcesResultForATargetDoesNotDependOnTheOtherTargets) {
  const std::string source = files.write("shaders/add.cl", R"(
      #ifdef cl_khr_fp64
      kernel void add(global double* out) { *out += 1; }
      #else
      kernel void add(global float* out) { *out += 1; }
      #endif)");
  const auto keys = [&](const std::string& command, const std::string& targets) {
    const ProgramResult finished = daemon.kiln({command, source, "--json", "--target", targets});
    EXPECT_THAT(finished, succeeds());
    std::map<std::string, std::string> by_target;
    for (const nlohmann::json& line : json_lines(finished)) by_target[line["target"]] = line["key"];
    return by_target;
  };
  auto apart = keys("compile", "opencl-mali-g610");
  apart.merge(keys("compile", "opencl-aarch64"));
  for (const char* const command : {"compile", "fetch", "why"})
    EXPECT_EQ(keys(command, "opencl-mali-g610,opencl-aarch64"), apart) << command;
}

TEST_F(Releases, MistakesInNamesPublishNothing) {
  write_shaders(2);
  EXPECT_THAT(daemon.kiln({"publish", shader_path(0), shader_path(1), "--target", kTarget}).err,
              HasSubstr("the release's name comes first"));
  EXPECT_THAT(publish("1", {"--channel", ""}).err, HasSubstr("--channel: is empty"));
  EXPECT_EQ(daemon.kiln({"releases", "--json"}).out, "");
  EXPECT_EQ(json_lines(publish("1", {"--channel", "beta,test", "--json"})).at(0)["channels"],
            nlohmann::json({"stable", "beta", "test"}));
}

TEST_F(Releases, ADevicePinsAllTheKeysThatOneArgumentHolds) {
  const std::string both = daemon.kiln({"keys", "--add"}).out;
  EXPECT_EQ(on_device({"trust", both}).out.size(), both.size());
}

TEST_F(Releases, AFullDiskLeavesTheOldPackAndNoDraft) {
  write_shaders(1);
  ASSERT_THAT(publish("1"), succeeds());
  sync();
  const uint64_t before = folder_bytes();
  write_shaders(30);
  ASSERT_THAT(publish("2"), succeeds());
  Arguments command = device_command({"sync", "--target", kTarget});
  command.insert(command.begin(),
                 {"/bin/sh", "-c", R"(trap "" XFSZ; ulimit -f 4; exec "$@")", "sh"});
  EXPECT_THAT(run_program(command), fails_with("cannot make room for"));
  EXPECT_THAT(held(), ElementsAre("1"));
  EXPECT_EQ(folder_bytes(), before);
  EXPECT_EQ(std::distance(fs::directory_iterator(device_folder()), {}), 4);

  EXPECT_THAT(on_device({"sync", "--target", kTarget, "--budget=-1"}).err, HasSubstr("not a size"));
  EXPECT_EQ(sync({"--budget", "0.5 MiB"})["release"], "2");
}

TEST_F(Releases, APipeIsNeverReplaced) {
  write_shaders(1);
  ASSERT_THAT(publish("1"), succeeds());
  const std::string pipe = files / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_THAT(daemon.kiln({"export", "--target", kTarget, "--out", pipe}),
              fails_with("Not a regular file"));
  EXPECT_THAT(daemon.kiln({"report", "1", "--html", pipe}), fails_with("Not a regular file"));
  EXPECT_THAT(daemon.kiln({"backup", pipe}), fails_with("Not a regular file"));
}

TEST_F(Releases, ANewTargetNeedsNoUploadEvenOfWhatFailedBefore) {
  write_shaders(2);
  files.write("shaders/points.spv", compile_glsl(Stage::kGeometry, R"(#version 450
    layout(points) in;
    layout(points, max_vertices = 1) out;
    void main() { gl_Position = gl_in[0].gl_Position; EmitVertex(); })"));
  files.write("shaders/ramp.cl", "kernel void ramp(global int* out) { *out = 1; }");
  EXPECT_THAT(publish("1"), fails_with("(geometry) for mali-g610: unsupported"));
  ASSERT_THAT(publish("1", {"--allow-failures"}), succeeds());
  fs::remove_all(files / "shaders");

  const ProgramResult added =
      daemon.kiln({"publish", "1", "--target", "llvmpipe,opencl", "--json"});
  std::vector<std::pair<int, int>> counts;
  for (const nlohmann::json& line : json_lines(added))
    counts.emplace_back(line["binaries"], line["failures"]);
  EXPECT_THAT(counts, ElementsAre(std::pair(2, 1), std::pair(3, 0), std::pair(1, 0))) << added.err;
  EXPECT_THAT(daemon.kiln({"publish", "9", "--target", "llvmpipe"}), fails_with("no release '9'"));
}

TEST_F(Releases, APackFileServesASiteWithNoNetwork) {
  write_shaders(3);
  ASSERT_THAT(publish("1"), succeeds());
  const std::string pack = files / "game.pack";
  ASSERT_THAT(daemon.kiln({"export", "--target", kTarget, "--out", pack}), succeeds());
  daemon.stop();
  EXPECT_EQ(run({"--pack", pack}), 1010);

  std::string bytes = read_file(pack);
  bytes.back() ^= 1;
  EXPECT_THAT(on_device({"import", files.write("bad.pack", bytes)}), fails_with("damaged"));
  EXPECT_THAT(on_device({"import", shader_path(0)}), fails_with("not a Kiln pack"));
  EXPECT_THAT(held(), IsEmpty());
  ASSERT_THAT(on_device({"import", pack}), succeeds());
  EXPECT_EQ(run({"--offline"}), 1010);
}

TEST_F(Releases, ADeviceRefusesAnotherFarm) {
  write_shaders(1);
  const Daemon other;
  ASSERT_THAT(
      other.kiln({"publish", "1", files / "shaders", "--target", kTarget, "--channel", "stable"}),
      succeeds());
  EXPECT_THAT(other.kiln({"sync", "--target", kTarget, "--device-dir", device_folder()}),
              fails_with("not trusted"));
  EXPECT_THAT(other.kiln({"sync", "--target", kTarget, "--device-dir", files / "new"}),
              fails_with("no key is pinned"));
  ASSERT_THAT(other.kiln({"export", "--target", kTarget, "--out", files / "pack"}), succeeds());
  EXPECT_THAT(on_device({"import", files / "pack"}), fails_with("not trusted"));
  EXPECT_THAT(try_run({"--pack", files / "pack"}), fails_with("not trusted"));
}

TEST_F(Releases, ADeviceFollowsARotationThatItSleptThrough) {
  write_shaders(2);
  ASSERT_THAT(publish("1"), succeeds());
  sync();
  ASSERT_THAT(daemon.kiln({"export", "--target", kTarget, "--out", files / "old.pack"}),
              succeeds());
  const std::string old_key = daemon.kiln({"keys"}).out.substr(0, 64);
  EXPECT_THAT(daemon.kiln({"keys", "--retire", old_key}), fails_with("add a key"));
  ASSERT_THAT(daemon.kiln({"keys", "--add"}), succeeds());
  const std::string new_key = daemon.kiln({"keys", "--retire", old_key}).out;
  daemon.stop();
  daemon.start();

  EXPECT_EQ(sync()["downloaded_blobs"], 0);
  EXPECT_EQ(on_device({"trust"}).out, new_key + "retired " + old_key + "\n");
  EXPECT_EQ(run({"--offline"}), 1010);
  EXPECT_THAT(on_device({"import", files / "old.pack"}), fails_with("not trusted"));
  EXPECT_THAT(on_device({"trust", old_key}), fails_with("retired"));
  EXPECT_EQ(fs::status(daemon.data_dir() / "signing-keys").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Releases, TheLossOfTheSigningKeysIsReported) {
  write_shaders(1);
  ASSERT_THAT(publish("1"), succeeds());
  EXPECT_THAT(daemon.stop().err, testing::Not(testing::HasSubstr("signing-keys")));
  fs::remove(daemon.data_dir() / "signing-keys");
  daemon.start();
  EXPECT_THAT(daemon.stop().err, testing::HasSubstr("signing-keys is missing"));
}

TEST_F(Releases, ASyncMendsADamagedPack) {
  write_shaders(10);
  ASSERT_THAT(publish("1"), succeeds());
  sync();
  const std::string path = column(on_device({"packs", "--json"}), "path").at(0);
  const std::string sound = read_file(path);
  for (const size_t position : {size_t{60}, size_t{700}, sound.size() - 1}) {
    std::string bytes = sound;
    bytes[position] ^= 1;
    write_file(path, bytes);
    EXPECT_THAT(on_device({"packs"}), fails_with("damaged"));
    EXPECT_LE(sync()["downloaded_blobs"], position == 60 ? 20 : 1);
    EXPECT_EQ(read_file(path), sound);
  }
}

TEST_F(Releases, ASyncKeepsToItsBudget) {
  write_shaders(50);
  ASSERT_THAT(publish("1", {"--target", "mali-g57"}), succeeds());
  sync({}, "mali-g57");
  const uint64_t one_pack = folder_bytes();
  sync();
  write_shaders(1, 7);
  ASSERT_THAT(publish("2"), succeeds());

  EXPECT_THAT(
      on_device({"sync", "--target", kTarget, "--budget", std::to_string(one_pack * 3 / 2)}),
      fails_with("budget"));
  EXPECT_THAT(held(), ElementsAre("1", "1"));
  sync({"--budget", std::to_string(one_pack * 5 / 2)});
  EXPECT_THAT(held(), ElementsAre("2"));
}

TEST_F(Releases, ASyncThatIsKilledLeavesOneReleaseWhole) {
  for (const int number : {1, 2}) {
    write_shaders(300, 1000 * number);
    ASSERT_THAT(publish(std::to_string(number)), succeeds());
  }
  const auto start = std::chrono::steady_clock::now();
  sync();
  const auto duration = std::chrono::steady_clock::now() - start;
  constexpr int kRounds = 24;
  for (int round = 0; round < kRounds; ++round) {
    const std::string other = held().at(0) == "1" ? "2" : "1";
    Process syncing(device_command({"sync", "--target", kTarget, "--release", other}));
    std::this_thread::sleep_for(duration * round / kRounds);
    syncing.stop(SIGKILL);
    ASSERT_THAT(held(), ElementsAre(AnyOf("1", "2")));
  }
  sync();
  // The keys, the device's id, the channel's number and the pack.
  EXPECT_THAT(std::vector<fs::path>(fs::directory_iterator(device_folder()), {}), SizeIs(4));
}

TEST_F(Releases, AnAgentOutlastsItsServer) {
  write_shaders(2);
  ASSERT_THAT(publish("1"), succeeds());
  Process agent(device_command({"sync", "--target", kTarget, "--every", "0.05"}));
  ASSERT_TRUE(eventually([&] { return agent.out().starts_with("1 for"); }));
  daemon.stop();
  ASSERT_TRUE(eventually([&] { return !agent.err().empty(); }));
  daemon.start();
  write_shaders(3);
  ASSERT_THAT(publish("2"), succeeds());
  EXPECT_TRUE(eventually([&] { return held() == Arguments{"2"}; }));
  EXPECT_EQ(agent.stop(SIGTERM).exit_code, 0);
}

}  // namespace
}  // namespace kiln::test
