// libkiln against a real daemon. This program has a protobuf of its own, with the same messages.

#include <kiln/v1/devices.pb.h>
#include <sys/resource.h>

#include <atomic>
#include <kiln.hpp>
#include <thread>

#include "cache/pack/pack_writer.h"
#include "proto/protocol.h"
#include "proto/usage_tally.h"
#include "tests/fleet/farm.h"
#include "tests/server/scripted_daemon.h"
#include "tests/support/daemon_output.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using libkiln::Cache;
using testing::ElementsAre;

constexpr uint32_t kLongTimeout = 60'000;

MATCHER_P2(is, status, words, "") {
  *result_listener << arg.status << ": " << arg.message;
  return arg.status == status && arg.message.find(words) != std::string::npos;
}

kiln_request request_for(const std::string& module) {
  return {.spirv = module.data(), .spirv_size = module.size()};
}

v1::Activity activity_of(const Daemon& daemon, const std::string& title = "") {
  v1::GetActivityRequest request;
  request.set_title(title);
  request.set_want_recent(true);
  return client::Connection::open(daemon.address()).value()->ask<v1::Activity>(request).value();
}

// A value for constant 3.
struct Factor {
  uint32_t value;
  kiln_constant entry{.id = 3, .size = sizeof value};
  kiln_constants constants{1, &entry, sizeof value, &value};
};

class Library : public Farm {
 protected:
  Library() {
    write_shaders(2);
    EXPECT_THAT(publish("1"), succeeds());
    sync();
  }

  void sync() const { EXPECT_THAT(on_device({"sync", "--target", kTarget}), succeeds()); }
  kiln_config config() const {
    return {.target = kTarget, .device_dir = folder.c_str(), .server = server.c_str()};
  }
  Cache open() const { return Cache::open(config()).value; }
  fs::path synced_pack() const {
    for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
      if (file.path().extension() == ".pack") return file;
    }
    throw std::runtime_error("there is no pack");
  }
  // As `kiln` fetches it, and empty if it is not stored.
  std::string stored_binary(int shader, const Arguments& flags = {}) const {
    Arguments command = {"fetch", shader_path(shader), "--json", "--out", files / "out"};
    command.insert(command.end(), flags.begin(), flags.end());
    if (std::ranges::count(flags, "--target") == 0)
      command.push_back(absl::StrCat("--target=", kTarget));
    const ProgramResult fetched = daemon.kiln(command);
    return fetched.exit_code == 0 ? read_file(column(fetched, "output").at(0)) : "";
  }

  const std::string folder = device_folder();
  const std::string server = daemon.address();
  const std::string first = numbered_shader(1000);
};

TEST_F(Library, FindsABinaryByItsModuleOrDigestWithTheDaemonDown) {
  const std::string expected = stored_binary(0);
  ASSERT_NE(expected, "");
  daemon.stop();
  const Cache cache = open();
  EXPECT_EQ(cache.find(request_for(first))->bytes(), expected);

  // A constant at its default, and one that the module lacks, change nothing.
  const std::array<uint32_t, 2> values = {77, 2};
  const std::array<kiln_constant, 2> entries = {{{9, 0, 4}, {3, 4, 4}}};
  const kiln_constants constants{2, entries.data(), sizeof values, values.data()};
  const std::string digest = cache::Digest::of(first).bytes();
  const auto found = cache.find({.sha256 = reinterpret_cast<const uint8_t*>(digest.data()),
                                 .entry = "main",
                                 .constants = &constants,
                                 .stage = KILN_STAGE_COMPUTE});
  EXPECT_EQ(found->bytes(), expected) << found.message;
  EXPECT_FALSE(found->is_from_server());

  kiln_request unknown = request_for(expected);
  unknown.timeout_ms = kLongTimeout;
  EXPECT_THAT(cache.find(unknown), is(KILN_MISS, "lacks the module; kilnd at unix:"));
}

// The daemon echoes what it read, and an answer is found only if both ends hash the same bytes.
TEST_F(Library, PassesOnEveryOptionAndAllState) {
  const kiln_options options{sizeof options, 1, 1, 1, 48, 1, 1, 16};
  const std::array<uint32_t, 2> formats = {0, 37};
  const kiln_tile_input input{1, 2, 3};
  kiln_state state{sizeof state, formats.data(), 2, &input, 1, KILN_ROBUST_ON, 4, {2, 3, 4}};
  state.draws_points = state.transform_feedback = state.alpha_to_coverage = 1;
  state.linear_varyings = 5;
  state.patch_vertices = 6;
  state.patch_domain = KILN_DOMAIN_ISOLINES;
  kiln_request request = request_for(first);
  request.options = &options;
  request.state = &state;
  request.timeout_ms = kLongTimeout;

  v1::CompileSettings all;
  for (const char* const target :
       {"opencl-x86-64-v3", "llvmpipe-x86-64-v3", "intel-tgl", kTarget}) {
    kiln_config other = config();
    other.target = target;
    const auto found = Cache::open(other)->find(request);
    EXPECT_EQ(found->is_from_server(), !std::string(target).starts_with("opencl")) << found.message;
    const v1::CompileSettings seen = activity_of(daemon).targets(0).recent(0).settings();
    all.mutable_state()->clear_colour_formats();
    all.MergeFrom(seen);
  }
  EXPECT_EQ(all.options().ShortDebugString(),
            "skip_optimisation: true packed_uniforms: true avoid_aos: true max_registers: 48 "
            "rounded_division: true preprocessed_ir: true simd_width: 16");
  EXPECT_EQ(all.state().ShortDebugString(),
            "robust_access: true samples: 4 workgroup_size: 2 workgroup_size: 3 workgroup_size: 4 "
            "colour_formats: 0 colour_formats: 37 tile_inputs { set: 1 binding: 2 attachment: 3 } "
            "draws_points: true transform_feedback: true linear_varyings: 5 patch_vertices: 6 "
            "patch_domain: DOMAIN_ISOLINES alpha_to_coverage: true");
  for (const auto* const part :
       std::initializer_list<const google::protobuf::Message*>{&all.options(), &all.state()}) {
    std::vector<const google::protobuf::FieldDescriptor*> fields;
    part->GetReflection()->ListFields(*part, &fields);
    EXPECT_EQ(fields.size(), part->GetDescriptor()->field_count()) << "kiln.h lacks a field";
  }
}

TEST_F(Library, RefusesBadArgumentsByName) {
  const Cache cache = open();
  const kiln_constant outside{.id = 3, .offset = 2, .size = 4};
  const kiln_constants constants{1, &outside, 4, "abcd"};
  const kiln_state state{.size = sizeof state, .samples = 3};
  const kiln_options unsized{};
  const std::pair<kiln_request, const char*> cases[] = {
      {{.entry = "other"}, "no entry point named 'other'"},
      {{.entry = "\xff"}, "not UTF-8"},
      {{.sha256 = reinterpret_cast<const uint8_t*>(first.data())}, "either spirv or sha256"},
      {{.constants = &constants}, "constant 3"},
      {{.options = &unsized}, "the size of the kiln_options is 0"},
      {{.state = &state}, "samples is 3"},
      {{.stage = KILN_STAGE_VERTEX}, "no vertex entry point"},
      {{.stage = 3}, "the stage 3"}};
  for (auto [request, words] : cases) {
    request.spirv = first.data();
    request.spirv_size = first.size();
    EXPECT_THAT(cache.find(request), is(KILN_INVALID, words));
  }
  EXPECT_THAT(Cache().find(request_for(first)), is(KILN_INVALID, "the cache is NULL"));
  EXPECT_THAT(Cache::open({.target = "voodoo"}), is(KILN_INVALID, "unknown target 'voodoo'"));
  EXPECT_THAT(Cache::open({.target = kTarget, .server = "?"}), is(KILN_INVALID, "?"));
  EXPECT_THAT(Cache::open({.target = kTarget, .device_dir = (files / "none").c_str()}),
              is(KILN_FAILED, "no key is trusted"));
}

TEST_F(Library, TakesStructsOfOlderAndNewerCallers) {
  const Cache cache = open();
  struct {
    kiln_state known{.samples = 3};
    uint64_t later = 0;
  } state;
  kiln_request request = request_for(first);
  request.state = &state.known;
  state.known.size = offsetof(kiln_state, robust_access);
  EXPECT_TRUE(cache.find(request));
  state.known = {.size = sizeof state};
  EXPECT_TRUE(cache.find(request));
  state.later = 1;
  EXPECT_THAT(cache.find(request), is(KILN_INVALID, "too old"));
}

TEST_F(Library, FollowsASyncAndARetirementWhileThreadsRead) {
  const Cache cache = open();
  const std::string second = numbered_shader(1001);
  const std::string expected = stored_binary(1);
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> readers(2);
  for (std::jthread& reader : readers) {
    reader = std::jthread([&](const std::stop_token& stop) {
      do {
        wrong += cache.find(request_for(second))->bytes() != expected;
        std::this_thread::yield();
      } while (!stop.stop_requested());
    });
  }
  write_shaders(2, 1001);
  ASSERT_THAT(publish("2"), succeeds());
  sync();
  EXPECT_EQ(cache.find(request_for(numbered_shader(1002)))->bytes(), stored_binary(1));
  EXPECT_THAT(cache.find(request_for(first)), is(KILN_MISS, "release '2'"));
  readers.clear();
  EXPECT_EQ(wrong, 0);

  ASSERT_THAT(on_device({"trust", "--retire", files / "keys"}), succeeds());
  EXPECT_TRUE(eventually([&] { return !cache.find(request_for(second)); }));
}

TEST_F(Library, RecoversFromAWantOfDescriptors) {
  const Cache cache = open();
  write_shaders(1, 2000);
  ASSERT_THAT(publish("2"), succeeds());
  sync();
  const std::string module = numbered_shader(2000);
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{0, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  const auto starved = cache.find(request_for(module));
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_THAT(starved, is(KILN_MISS, "Too many open files"));
  EXPECT_TRUE(cache.find(request_for(module)));
}

TEST_F(Library, ReadsAPackThatIsTooLargeToReadByItsMapping) {
  const std::array keys = {cache::SigningKey::generate()};
  const cache::PackFile synced = cache::PackFile::map(synced_pack()).value();
  std::map<cache::Digest, std::string> blobs = {{{}, std::string(size_t{33} << 20, '.')}};
  for (uint32_t i = 0; const cache::Row& row : synced.rows()) {
    blobs[row.id] = synced.read_blob(i++, row).value();
  }
  cache::replace_file(synced_pack(), cache::write_pack(synced.edition(), blobs, keys))
      .IgnoreError();
  ASSERT_THAT(on_device({"trust", keys.front().public_key().hex()}), succeeds());
  EXPECT_GT(file_size(synced_pack()), 33U << 20U);
  EXPECT_EQ(open().find(request_for(first))->bytes(), stored_binary(0));
}

TEST_F(Library, NeverGivesADamagedBinaryAndAsksTheServerInstead) {
  const std::string expected = stored_binary(0);
  std::string pack = read_file(synced_pack());
  pack[pack.find(expected) + expected.size() / 2] ^= 1;
  write_file(synced_pack(), pack);
  const Cache cache = open();
  kiln_request request = request_for(first);
  EXPECT_THAT(cache.find(request), is(KILN_MISS, "damaged"));
  request.timeout_ms = kLongTimeout;
  const auto found = cache.find(request);
  EXPECT_TRUE(found->is_from_server());
  EXPECT_EQ(found->bytes(), expected);
}

TEST_F(Library, ReadsThePacksThatAGameShipsWithItsOwnKey) {
  const std::string pack = files / "game.pack";
  ASSERT_THAT(daemon.kiln({"export", "--target", kTarget, "--out", pack}), succeeds());
  const std::string keys = read_file(files / "keys");
  const std::string other_key(64, '1');
  const std::string nowhere = files / "none";
  const std::array packs = {pack.c_str()};
  const auto open_with = [&](const char* target, const char* title, const std::string& trusted) {
    return Cache::open({0, target, title, nowhere.c_str(), packs.data(), 1, trusted.c_str(), ""});
  };
  EXPECT_EQ(open_with(kTarget, "", keys)->find(request_for(first))->bytes(), stored_binary(0));
  EXPECT_THAT(open_with("intel-tgl", "", keys)->find(request_for(first)),
              is(KILN_MISS, "for another target"));
  EXPECT_THAT(open_with(kTarget, "other", keys), is(KILN_FAILED, "of the title 'default'"));
  EXPECT_THAT(open_with(kTarget, "", other_key), is(KILN_FAILED, "not trusted"));
}

TEST_F(Library, TakesOnlyWhatATrustedDaemonHasForItsTitle) {
  const Factor factor{5};
  kiln_request request = request_for(first);
  request.constants = &factor.constants;
  request.timeout_ms = kLongTimeout;

  kiln_config other = config();
  other.title = "other";
  EXPECT_THAT(Cache::open(other)->find(request), is(KILN_MISS, "the title lacks the module"));
  EXPECT_EQ(activity_of(daemon).targets_size(), 0);

  const Daemon stranger;
  ASSERT_THAT(stranger.kiln({"compile", shader_path(0), "--target", kTarget}), succeeds());
  const std::string address = stranger.address();
  other = config();
  other.server = address.c_str();
  EXPECT_THAT(Cache::open(other)->find(request), is(KILN_MISS, "not trusted"));

  ASSERT_THAT(daemon.kiln({"keys", "--add"}), succeeds());
  ASSERT_THAT(daemon.kiln({"keys", "--retire", read_file(files / "keys").substr(0, 64)}),
              succeeds());
  const auto found = open().find(request);
  ASSERT_TRUE(found) << found.message;
  EXPECT_EQ(found->bytes(), stored_binary(0, {"--spec", "3=5"}));
}

TEST_F(Library, ASyncReportsWhatHappenedOfflineAndThatQueuesCompiles) {
  const Factor factor{5};
  kiln_request missing = request_for(first);
  missing.constants = &factor.constants;
  for (int run = 0; run < 2; ++run) {
    const Cache cache = open();
    for (int i = 0; i < 3; ++i) EXPECT_TRUE(cache.find(request_for(first)));
    EXPECT_FALSE(cache.find(request_for("unknown")));
    EXPECT_THAT(cache.find(missing), is(KILN_MISS, "not with these constants"));
  }
  EXPECT_EQ(activity_of(daemon).targets_size(), 0);
  EXPECT_EQ(stored_binary(0, {"--spec", "3=5"}), "");

  sync();
  sync();
  EXPECT_EQ(json_lines(daemon.kiln({"stats", "--json"})).at(0).at("devices").dump(),
            R"([{"hits":6,"misses":4,"target":"mali-g610"}])");
  EXPECT_THAT(daemon.kiln({"stats"}).out, testing::ContainsRegex("mali-g610 +6 +4"));
  const v1::Usage usage = activity_of(daemon).targets(0);
  ASSERT_EQ(usage.recent_size(), 2);
  EXPECT_EQ(usage.recent(0).count(), 2);
  EXPECT_EQ(usage.recent(0).module_sha256(), cache::Digest::of(first).bytes());
  EXPECT_TRUE(eventually([&] { return !stored_binary(0, {"--spec", "3=5"}).empty(); }));
}

TEST_F(Library, CountsOnceThroughADaemonThatGoesAndReturns) {
  const Cache cache = open();
  const Factor factor{5};
  kiln_request request = request_for(first);
  EXPECT_TRUE(cache.find(request));
  request.constants = &factor.constants;
  request.timeout_ms = kLongTimeout;
  daemon.stop();
  EXPECT_THAT(cache.find(request), is(KILN_MISS, "kilnd at"));
  daemon.start();
  EXPECT_TRUE(cache.find(request));
  EXPECT_TRUE(cache.find(request_for(first)));
  EXPECT_EQ(cache.report(kLongTimeout), KILN_OK);
  // What was reported before a restart adds to what is reported after it.
  daemon.stop();
  daemon.start();
  EXPECT_TRUE(open().find(request_for(first)));
  sync();
  const v1::Usage usage = activity_of(daemon).targets(0);
  EXPECT_EQ(usage.hits(), 3);
  EXPECT_EQ(usage.misses(), 2);
  EXPECT_EQ(usage.recent(0).count(), 2);
}

TEST(OnDemand, GoesBeforeBulkWorkAndOnAfterTheDeadline) {
  const ScriptedDaemon daemon({"--workers", "1"});
  const TempDir files;
  const std::string module = "known late";
  v1::Batch known = batch_of({module});
  known.mutable_items(0)->mutable_selection()->set_entry("known");
  ASSERT_THAT(outcomes(daemon.compile(known)), ElementsAre("compiled"));

  std::jthread farm([&] { daemon.compile(batch_of({"hold", "bulk"})); });
  daemon.worker_of("hold");
  EXPECT_TRUE(eventually([&] { return daemon.stats().queued() == 1; }));
  const std::string keys = daemon.kiln({"keys"}).out;
  const std::string server = daemon.address();
  const auto cache = Cache::open({.target = kTarget,
                                  .device_dir = (files / "none").c_str(),
                                  .trusted_keys = keys.c_str(),
                                  .server = server.c_str()});
  kiln_request request = request_for(module);
  request.entry = "late";
  request.timeout_ms = 50;
  EXPECT_TRUE(eventually([&] {
    EXPECT_THAT(cache->find(request), is(KILN_MISS, "no answer in time"));
    return daemon.stats().queued() == 2;
  }));
  // An equal request takes no second place in the queue.
  EXPECT_FALSE(cache->find(request));
  EXPECT_EQ(daemon.stats().queued(), 2);

  // Long enough for the daemon to have noticed that the device has gone.
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  daemon.release("hold");
  farm.join();
  EXPECT_THAT(daemon.compiles(), ElementsAre("known", "hold", "late", "bulk"));
  request.timeout_ms = kLongTimeout;
  EXPECT_EQ(cache->find(request)->bytes(), "code of late");
}

TEST(UsageTally, ListsOnlyTheLatestMissesAndCountsAll) {
  protocol::UsageTally tally("title", {});
  const auto miss = [&](const std::string& entry) {
    v1::Miss one;
    one.mutable_selection()->set_entry(entry);
    v1::Usage usage;
    protocol::count_miss(usage, one);
    tally.add(usage);
  };
  for (int i = 0; i < 1000; ++i) {
    miss(std::to_string(i));
    miss("often");
  }
  miss(std::string(5000, 'x'));
  const v1::Usage usage = tally.take();
  EXPECT_EQ(usage.misses(), 2001);
  ASSERT_EQ(usage.recent_size(), 256);
  EXPECT_EQ(usage.recent(0).count(), 1000);
  EXPECT_EQ(usage.recent(255).selection().entry(), "745");
  EXPECT_TRUE(protocol::is_empty(tally.usage()));
}

TEST(Utf8, IsJudgedAsProtobufJudgesIt) {
  const google::protobuf::LogSilencer silencer;
  for (int lead = 0x7f; lead < 0x100; ++lead) {
    for (const char second : {'\x7f', '\x80', '\x8f', '\x90', '\x9f', '\xa0', '\xbf', '\xc0'}) {
      for (char size = 1; size <= 4; ++size) {
        const std::string text(std::array{static_cast<char>(lead), second, '\x80', '\x80'}.data(),
                               size);
        const bool is_taken = v1::Selection().ParseFromString(std::string{'\n', size} + text);
        EXPECT_EQ(protocol::is_utf8(text), is_taken) << testing::PrintToString(text);
      }
    }
  }
}

}  // namespace
}  // namespace kiln::test
