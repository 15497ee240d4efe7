// The bucket, both ledgers and the lock, each against its real server.

#include <gmock/gmock.h>

#include <set>

#include "cache/store.h"
#include "server/cluster/ledger_lock.h"
#include "server/cluster/nats_ledger.h"
#include "server/cluster/objects.h"
#include "tests/cluster/servers.h"

namespace kiln::test {
namespace {

using cache::s3::Bucket;
using cache::s3::Credentials;
using server::Ledger;
using testing::ElementsAre;
using testing::HasSubstr;
using namespace std::string_literals;

std::string message_of(const absl::Status& status) { return std::string(status.message()); }

TEST(Credentials, AreReadAsUsersSaveThem) {
  const TempDir folder;
  for (const char* const text :
       {"aws_access_key_id=id\naws_secret_access_key=a/b=",
        "\xef\xbb\xbf[default]\r\nAWS_ACCESS_KEY_ID = id\r\naws_secret_access_key = a/b= \r\n\r\n",
        "[other]\naws_access_key_id = no\n[default]\n# ours\naws_access_key_id = id\n"
        "aws_secret_access_key = a/b=\n[more]\naws_secret_access_key = no\n"}) {
    const Credentials read = Credentials::read(folder.write("keys", text)).value();
    EXPECT_EQ(read.key_id + " " + read.secret, "id a/b=") << text;
  }
  EXPECT_THAT(message_of(Credentials::read(folder.write("keys", "aws_access_key_id=id")).status()),
              HasSubstr("aws_secret_access_key"));
}

TEST(Objects, NameEveryRowAndNothingElse) {
  const cache::Title awkward = cache::Title::parse("../\xff\0 ?"s + std::string(121, '/')).value();
  for (const std::string& name : {cache::blob_name(cache::Digest::of("").view()),
                                  row_name(cache::Table::kChannels, awkward, "../a b")}) {
    EXPECT_THAT(server::key_of_row(name), testing::MatchesRegex("[a-z](/[-_A-Za-z0-9]{1,255})+"));
    EXPECT_EQ(server::row_of_key(server::key_of_row(name)), name);
  }
  for (const char* const key : {"", "b", "b/", "b/abc", "b/x/00", "a/00", "a/!/00", "cluster"}) {
    EXPECT_EQ(server::row_of_key(key), std::nullopt) << key;
  }
}

TEST(Bucket, HoldsListsAndErasesObjects) {
  SKIP_WITHOUT_CLUSTER_SERVERS();
  S3Server& server = S3Server::shared();
  const auto bucket = Bucket::open(server.setup_for(server.make_path())).value();
  // More than a page of a listing.
  std::vector<Bucket::Object> objects;
  objects.reserve(1004);
  std::set<std::string> keys;
  for (int i = 0; i < 1003; ++i)
    objects.push_back({*keys.insert("many/" + std::to_string(i)).first, ""});
  const std::string large(3 << 20, '\0');
  objects.push_back({"large", large});
  ASSERT_EQ(bucket->put(objects), absl::OkStatus());

  std::set<std::string> listed;
  const auto note = [&](const Bucket::Listed& object) {
    listed.insert(object.key);
    return absl::OkStatus();
  };
  ASSERT_EQ(bucket->list("many/", note), absl::OkStatus());
  EXPECT_EQ(listed, keys);
  EXPECT_TRUE(bucket->get("large").value_or("") == large);

  ASSERT_EQ(bucket->erase(std::array{"large"s, "never"s}), absl::OkStatus());
  EXPECT_THAT(bucket->find_lacking(std::array{"many/7"s, "large"s}).value(), ElementsAre(1));
  EXPECT_FALSE(bucket->get("large").has_value());
  EXPECT_EQ(bucket->get("large").outage(), absl::OkStatus());
}

TEST(Bucket, NeverTakesARefusalForAnAbsence) {
  SKIP_WITHOUT_CLUSTER_SERVERS();
  const TempDir folder;
  Bucket::Setup setup = S3Server::shared().setup_for("/absent");
  EXPECT_THAT(message_of(Bucket::open(setup).value()->get("key").outage()),
              HasSubstr("NoSuchBucket"));

  setup = S3Server::shared().setup_for("/kiln");
  setup.credentials = folder.write("keys", "aws_access_key_id=id\naws_secret_access_key=wrong");
  const auto bucket = Bucket::open(setup).value();
  EXPECT_THAT(message_of(bucket->get("key").outage()), HasSubstr("SignatureDoesNotMatch"));
  folder.write("keys", read_file(S3Server::shared().credentials()));
  EXPECT_TRUE(eventually([&] { return bucket->get("key").outage().ok(); }));
}

class Ledgers : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "local") {
      store_ = cache::Store::open(folder_ / "store").value();
      ledger = server::make_local_ledger(*store_);
      return;
    }
    SKIP_WITHOUT_CLUSTER_SERVERS();
    nats_ = server::Nats::connect({.nats_servers = servers_.emplace(1).urls()}).value();
    ledger = server::open_nats_ledger(*nats_, "test").value();
  }

  std::vector<std::string> keys_under(const std::string& prefix) const {
    std::vector<std::string> keys;
    const std::vector<Ledger::Entry> entries = ledger->list(prefix).value();
    for (const Ledger::Entry& entry : entries) {
      EXPECT_EQ(entry.value, entry.key);
      keys.push_back(entry.key);
    }
    return keys;
  }

 private:
  TempDir folder_;
  std::unique_ptr<cache::Store> store_;
  std::optional<NatsServers> servers_;
  std::unique_ptr<server::Nats> nats_;

 protected:
  std::unique_ptr<Ledger> ledger;
};

TEST_P(Ledgers, TakeAnyKeyAndListByPrefix) {
  const std::vector<std::string> keys = {"",
                                         "a",
                                         "a.b",
                                         "a/",
                                         "a/*",
                                         "a//=",
                                         "a/=41",
                                         "a/>",
                                         "a/b c\0\xff"s,
                                         "a/bb",
                                         std::string(Ledger::kMaxKeyBytes, '\n')};
  for (const std::string& key : keys) ASSERT_EQ(ledger->put(key, key).status(), absl::OkStatus());
  EXPECT_THAT(keys_under(""), testing::UnorderedElementsAreArray(keys));
  EXPECT_THAT(keys_under("a/"), testing::ElementsAreArray(keys.begin() + 3, keys.end() - 1));
  EXPECT_THAT(keys_under("a/b"), ElementsAre(keys[8], keys[9]));

  for (const char* const key : {"a/*", "a/>", "a/bb", "never"}) {
    EXPECT_EQ(ledger->erase(key), absl::OkStatus());
  }
  EXPECT_THAT(keys_under("a/"), ElementsAre("a/", "a//=", "a/=41", keys[8]));
  EXPECT_EQ(ledger->get("a/bb").value(), std::nullopt);

  const std::string largest(Ledger::kMaxValueBytes, '\xfe');
  ASSERT_EQ(ledger->put("large", largest).status(), absl::OkStatus());
  EXPECT_TRUE(ledger->get("large").value().value().value == largest);
  EXPECT_TRUE(absl::IsResourceExhausted(ledger->put("large", largest + "!").status()));
}

TEST_P(Ledgers, LoseNoChange) {
  const Ledger::Version first = ledger->put("key", "1", Ledger::Version::kAbsent).value();
  EXPECT_TRUE(absl::IsAborted(ledger->put("key", "2", Ledger::Version::kAbsent).status()));
  ASSERT_EQ(ledger->erase("key"), absl::OkStatus());
  ASSERT_EQ(ledger->put("key", "", Ledger::Version::kAbsent).status(), absl::OkStatus());
  EXPECT_TRUE(absl::IsAborted(ledger->put("key", "2", first).status()));

  const auto append = [](const auto& value) { return absl::StatusOr<std::string>(*value + "x"); };
  std::vector<std::jthread> writers(4);
  for (std::jthread& writer : writers) {
    writer = std::jthread([&] {
      for (int i = 0; i < 10; ++i) EXPECT_EQ(ledger->change("key", append), absl::OkStatus());
    });
  }
  writers.clear();
  EXPECT_EQ(ledger->get("key").value().value().value, std::string(40, 'x'));
}

TEST_P(Ledgers, LockOutOthersUntilTheHolderFallsSilent) {
  const auto take = [&](int looks) {
    return server::take_lock(*ledger, "name", std::chrono::minutes(1), [&] { return looks-- > 0; });
  };
  auto held = take(1).value();
  EXPECT_TRUE(absl::IsCancelled(take(3).status()));
  EXPECT_EQ(held->check(), absl::OkStatus());
  held.reset();
  held = take(1).value();

  // As if the holder had a short lease, and had stopped renewing it.
  ASSERT_EQ(ledger->put(ledger->list("locks/").value().at(0).key, "0.1").status(),
            absl::OkStatus());
  const auto successor = take(1000).value();
  EXPECT_THAT(message_of(held->check()), HasSubstr("lost its lock"));
  held.reset();
  EXPECT_EQ(successor->check(), absl::OkStatus());
}

INSTANTIATE_TEST_SUITE_P(Both, Ledgers, testing::Values("local", "nats"),
                         [](const auto& kind) { return kind.param; });

}  // namespace
}  // namespace kiln::test
