// Releases and results in a bucket: through outages, damage, collection and backups.

#include "tests/cluster/cluster.h"

namespace kiln::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

using Storage = Cluster;

TEST_F(Storage, AFrontEndWithAnEmptyDiskServesEveryReleaseOfOneMachine) {
  const Daemon alone;
  ASSERT_THAT(alone.kiln(publish("1", write_shaders("1", 5))), succeeds());
  ASSERT_THAT(alone.kiln({"backup", files / "backup"}), succeeds());
  const std::string keys = alone.kiln({"keys"}).out;
  {
    const Daemon first({flags_of("both")});
    ASSERT_THAT(first.kiln({"restore", files / "backup"}), succeeds());
    const std::string shaders = write_shaders("2", 20);
    for (const Daemon* const daemon : {&alone, &first}) {
      ASSERT_THAT(daemon->kiln(publish("../2 <b>", shaders)), succeeds());
    }
  }
  const Daemon empty({flags_of("front")});
  EXPECT_THAT(column(empty.kiln({"releases", "--json"}), "release"), ElementsAre("1", "../2 <b>"));
  for (const char* const release : {"1", "../2 <b>"}) {
    EXPECT_TRUE(pack_of(empty, keys, {"--release", release}) ==
                pack_of(alone, keys, {"--release", release}));
  }
  EXPECT_THAT(column(empty.kiln(compile(files / "2")), "status"), Each("cached"));

  // Each sees the other's changes.
  const Daemon other({flags_of("front")});
  ASSERT_THAT(other.kiln({"channel", "stable", "1"}), succeeds());
  EXPECT_THAT(empty.kiln({"withdraw", "1"}), fails_with("'stable' points to"));
  ASSERT_THAT(other.kiln({"keys", "--add"}), succeeds());
  EXPECT_TRUE(eventually([&] { return empty.kiln({"keys"}).out == other.kiln({"keys"}).out; }));

  // And back to one machine.
  ASSERT_THAT(empty.kiln({"backup", files / "back"}), succeeds());
  const Daemon heir;
  ASSERT_THAT(heir.kiln({"restore", files / "back"}), succeeds());
  EXPECT_THAT(heir.kiln({"fsck"}), succeeds());
  EXPECT_TRUE(pack_of(heir, keys) == pack_of(empty, keys));

  EXPECT_THAT([&] { Daemon({flags_of("front", {"--cluster-name", "stranger"})}); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("belongs to another cluster")));
}

TEST_F(Storage, AnOutageIsAClearErrorAndLeavesNoBadEntry) {
  Relay front_link(S3Server::shared().port());
  Relay worker_link(S3Server::shared().port());
  bucket_url = absl::StrCat("http://127.0.0.1:", worker_link.port(), path);
  const Daemon worker({flags_of("worker")});
  bucket_url = absl::StrCat("http://127.0.0.1:", front_link.port(), path);
  const Daemon warm({flags_of("front")});
  const Daemon cold({flags_of("front")});
  const std::string released = write_shaders("released", 3);
  const std::string fresh = write_shaders("fresh", 30);
  ASSERT_THAT(warm.kiln(publish("1", released)), succeeds());
  const std::string keys = warm.kiln({"keys"}).out;
  ASSERT_THAT(cold.kiln({"trust", files.write("keys", keys), "--device-dir", files / "device"}),
              succeeds());

  const auto is_clear =
      AllOf(HasSubstr("the bucket"), HasSubstr("unavailable"), HasSubstr("try again"));
  const auto expect_errors = [&](const ProgramResult& result) {
    EXPECT_THAT(column(result, "status"), AllOf(testing::Not(testing::IsEmpty()), Each("error")));
    EXPECT_THAT(column(result, "message"), Each(is_clear));
  };
  worker_link.cut();
  expect_errors(warm.kiln(compile(fresh)));
  {
    // A worker that is cut off leaves the jobs to one that is not.
    bucket_url = S3Server::shared().setup_for(path).url;
    const Daemon sound({flags_of("worker")});
    int round = 0;
    EXPECT_TRUE(eventually([&] {
      return warm.kiln(compile(write_shaders(absl::StrCat("round", ++round), 10))).exit_code == 0;
    }));
  }
  front_link.cut();
  expect_errors(warm.kiln(compile(fresh)));
  expect_errors(cold.kiln({"fetch", released, "--target", kTarget, "--json"}));
  for (const Arguments& command :
       {publish("2", fresh), Arguments{"releases"}, Arguments{"gc", "--budget", "0"},
        Arguments{"fsck"},
        Arguments{"sync", "--target", kTarget, "--device-dir", files / "device"}}) {
    const ProgramResult failed = cold.kiln(command);
    EXPECT_EQ(failed.exit_code, 1) << command.front();
    EXPECT_THAT(failed.out + failed.err, is_clear) << command.front();
  }
  // What a front end has is still served.
  const std::string pack = pack_of(warm, keys);
  EXPECT_THAT(column(warm.kiln(compile(released)), "status"), Each("cached"));

  front_link.mend();
  worker_link.mend();
  ASSERT_TRUE(eventually([&] { return warm.kiln(compile(fresh)).exit_code == 0; }));
  EXPECT_THAT(column(cold.kiln({"releases", "--json"}), "release"), ElementsAre("1"));
  EXPECT_TRUE(pack_of(cold, keys) == pack);
  EXPECT_EQ(column(cold.kiln(compile(fresh)), "sha256"),
            column(Daemon().kiln(compile(fresh)), "sha256"));
  EXPECT_THAT(cold.kiln({"fsck"}), succeeds());
}

TEST_F(Storage, AQuestionDuringAnOutageSpoilsNoLaterAnswer) {
  const Daemon publisher({flags_of("both")});
  ASSERT_THAT(publisher.kiln(publish("1", write_shaders("shaders", 2))), succeeds());
  Relay link(S3Server::shared().port());
  bucket_url = absl::StrCat("http://127.0.0.1:", link.port(), path);
  const Daemon front({flags_of("front")});
  const std::string first = files / "shaders/0.spvasm";
  const std::string second = files / "shaders/1.spvasm";
  const auto why = [&](const std::string& shader) {
    const ProgramResult result = front.kiln({"why", shader, "--target", kTarget, "--release=1"});
    return result.out + result.err;
  };
  // It then has copies of all that the question reads, but for the second module's record.
  ASSERT_THAT(front.kiln({"report", "1"}), succeeds());
  ASSERT_THAT(column(front.kiln(compile(first)), "status"), ElementsAre("cached"));

  link.cut();
  EXPECT_THAT(why(first), HasSubstr("the bucket"));
  link.mend();
  EXPECT_TRUE(eventually([&] { return why(second).find("a hit") != std::string::npos; }));
}

TEST_F(Storage, ACollectionInTheMiddleOfAPublishCostsTheReleaseNothing) {
  // A job waits four of these for a worker.
  lease = "30";
  const Daemon publisher({flags_of("front")});
  const Daemon collector({flags_of("front")});
  std::optional<Daemon> worker(DaemonSetup{flags_of("worker")});
  const std::string shaders = write_shaders("shaders", 12);
  const ProgramResult early = publisher.kiln(compile(shaders));
  ASSERT_THAT(early, succeeds());
  ASSERT_THAT(collector.kiln(compile(write_shaders("unreleased", 2))), succeeds());

  // With no worker, the publish finds its other results and then waits for this one.
  worker.reset();
  write_shaders("shaders/late", 1);
  Process publishing(publisher.kiln_command(publish("1", shaders)));
  ASSERT_TRUE(eventually([&] { return stat(publisher, "queued") == 1; }));
  collector.kiln({"gc", "--budget", "0"});
  const std::string blob = "b/" + column(early, "sha256").at(0);
  ASSERT_FALSE(open_bucket()->get(blob).has_value());
  EXPECT_THAT(column(collector.kiln({"fetch", files / "unreleased", "--target", kTarget, "--json"}),
                     "status"),
              Each("missing"));
  worker.emplace(DaemonSetup{flags_of("worker")});
  ASSERT_THAT(publishing.wait(), succeeds());

  // And one that comes afterwards takes nothing of it.
  EXPECT_THAT(collector.kiln({"gc", "--budget", "0"}), fails_with("release"));
  const Daemon empty({flags_of("front")});
  const std::string keys = empty.kiln({"keys"}).out;
  EXPECT_TRUE(pack_of(empty, keys) == pack_of(publisher, keys));
  EXPECT_THAT(column(empty.kiln(compile(shaders)), "status"),
              AllOf(testing::SizeIs(13), Each("cached")));
}

TEST_F(Storage, APurgeReachesEveryCacheAndDamageIsAMiss) {
  const Daemon first({flags_of("both")});
  const Daemon second({flags_of("front")});
  const std::string shaders = write_shaders("shaders", 2);
  const ProgramResult compiled = first.kiln(compile(shaders));
  ASSERT_EQ(open_bucket()->put({"b/" + column(compiled, "sha256").at(1), "junk"}),
            absl::OkStatus());
  const Arguments fetch = {"fetch", shaders, "--target", kTarget, "--json"};
  EXPECT_THAT(column(second.kiln(fetch), "status"), ElementsAre("cached", "missing"));
  EXPECT_THAT(first.kiln({"fsck", "--repair"}).out, HasSubstr("is damaged"));

  ASSERT_THAT(first.kiln({"purge", "--key", column(compiled, "key").at(0)}), succeeds());
  EXPECT_THAT(column(first.kiln(fetch), "status"), Each("missing"));
  EXPECT_TRUE(eventually([&] { return column(second.kiln(fetch), "status").at(0) == "missing"; }));
  const ProgramResult again = second.kiln(compile(shaders));
  EXPECT_THAT(column(again, "status"), Each("compiled"));
  EXPECT_EQ(column(again, "sha256"), column(compiled, "sha256"));
}

}  // namespace
}  // namespace kiln::test
