// The parts of the guard, with time given to them and two front ends on one ledger.

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <netinet/in.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "cache/file.h"
#include "server/access/grants.h"
#include "server/access/guard.h"
#include "server/access/peer.h"
#include "tests/support/checked.h"

namespace kiln::server {
namespace {

using absl::StatusCode;
using test::checked;

class MemoryLedger final : public Ledger {
 public:
  absl::StatusOr<std::optional<Entry>> get(const std::string& key) const override {
    const std::lock_guard lock(mutex_);
    if (is_down) return absl::UnavailableError("down");
    return entries_.contains(key) ? std::optional(entries_.at(key)) : std::nullopt;
  }

  absl::StatusOr<std::vector<Entry>> list(const std::string& prefix) const override {
    const std::lock_guard lock(mutex_);
    if (is_down) return absl::UnavailableError("down");
    std::vector<Entry> listed;
    for (const auto& [key, entry] : entries_) {
      if (key.starts_with(prefix)) listed.push_back(entry);
    }
    return listed;
  }

  absl::Status erase(const std::string& key) override {
    const std::lock_guard lock(mutex_);
    entries_.erase(key);
    return absl::OkStatus();
  }

  std::atomic<bool> is_down = false;

 private:
  absl::StatusOr<Version> write(const std::string& key, const std::string& value,
                                std::optional<Version> expected) override {
    const std::lock_guard lock(mutex_);
    if (is_down) return absl::UnavailableError("down");
    const Version present = entries_.contains(key) ? entries_.at(key).version : Version::kAbsent;
    if (expected && expected != present) return absl::AbortedError("changed");
    return (entries_[key] = {key, value, Version{++writes_}}).version;
  }

  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  uint64_t writes_ = 0;
};

template <typename Message>
Message parse(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

v1::CreateTokenRequest reader(const std::string& more = "") {
  return parse<v1::CreateTokenRequest>("name: 'n' role: ROLE_READ titles { names: 'a' } " + more);
}

TEST(TokensTest, AnotherFrontEndLearnsOfARevocationAndRidesOutAnOutage) {
  MemoryLedger ledger;
  Tokens here(ledger);
  Tokens there(ledger);
  const v1::NewToken made =
      checked(here.create(Caller::owner(), reader("lifetime_seconds: 86400")));
  const cache::Digest hash = cache::Digest::of(made.secret());
  const absl::Time now = absl::Now();
  const auto verdict = [&](absl::Duration later) {
    return there.verify(hash, now + later).status().code();
  };
  EXPECT_EQ(verdict({}), StatusCode::kOk);

  ledger.is_down = true;
  EXPECT_EQ(verdict(Tokens::kStale / 2), StatusCode::kOk);
  EXPECT_EQ(verdict(Tokens::kStale), StatusCode::kUnavailable);
  ledger.is_down = false;
  EXPECT_EQ(verdict(absl::Hours(24)), StatusCode::kUnauthenticated);
  EXPECT_EQ(verdict({}), StatusCode::kOk);

  checked(here.revoke(Caller::owner(), made.token().id()));
  EXPECT_EQ(here.verify(hash).status().code(), StatusCode::kUnauthenticated);
  EXPECT_EQ(verdict(Tokens::kFresh), StatusCode::kUnauthenticated);

  // An id is public, and proves nothing.
  std::string twin = hash.bytes();
  twin.back() ^= 1;
  EXPECT_THAT(std::string(here.verify(*cache::Digest::from_bytes(twin, "")).status().message()),
              testing::HasSubstr("not one of"));
}

TEST(GrantsTest, NoTokenHasMoreThanItsMaker) {
  const Caller admin(std::make_shared<v1::Token>(
      parse<v1::Token>("id: '1' role: ROLE_ADMIN titles { names: ['a', 'b'] } limits { compiles: "
                       "10 } expires: 1000")));
  const auto ask = [&](const v1::CreateTokenRequest& request) {
    return grant(admin, request, absl::FromUnixSeconds(900));
  };
  const v1::Token token = checked(ask(reader()));
  EXPECT_EQ(token.expires(), 1000);
  EXPECT_EQ(token.limits().compiles(), 10);
  EXPECT_NE(token.limits().upload_bytes(), 0);

  for (const char* more :
       {"limits { compiles: 11 }", "limits { compiles: 0 }", "lifetime_seconds: 101"}) {
    EXPECT_EQ(ask(reader(more)).status().code(), StatusCode::kPermissionDenied) << more;
  }
  for (const char* text :
       {"role: ROLE_READ titles { names: 'a' }",
        "name: 'a\\n' role: ROLE_READ titles { names: 'a' }", "name: 'n' titles { names: 'a' }",
        "name: 'n' role: 5 titles { names: 'a' }", "name: 'n' role: ROLE_READ",
        "name: 'n' role: ROLE_READ titles { all: true names: 'a' }"}) {
    EXPECT_EQ(ask(parse<v1::CreateTokenRequest>(text)).status().code(),
              StatusCode::kInvalidArgument)
        << text;
  }
  EXPECT_FALSE(ask(reader("lifetime_seconds: 18446744073709551615")).ok());
}

TEST(QuotasTest, FrontEndsShareADaysQuota) {
  MemoryLedger ledger;
  v1::Token token = parse<v1::Token>("id: '1' limits { compiles: 10 }");
  const absl::Time now = absl::FromUnixSeconds(1000);
  const auto spend = [&](Quotas&& quotas, uint64_t count, absl::Duration later = {}) {
    return quotas.spend(token, Quota::kCompiles, count, now + later).code();
  };
  EXPECT_EQ(spend(Quotas(ledger), 7), StatusCode::kOk);
  EXPECT_EQ(spend(Quotas(ledger), 4), StatusCode::kResourceExhausted);
  EXPECT_EQ(spend(Quotas(ledger), 3), StatusCode::kOk);
  EXPECT_EQ(spend(Quotas(ledger), 0), StatusCode::kResourceExhausted);
  EXPECT_EQ(spend(Quotas(ledger), 10, absl::Hours(24)), StatusCode::kOk);
}

TEST(QuotasTest, ThreadsAndSavesNeitherLoseNorRepeatACount) {
  MemoryLedger ledger;
  Quotas quotas(ledger);
  const auto token = parse<v1::Token>("id: '1' limits { upload_bytes: 3000 }");
  const absl::Time now = absl::Now();
  std::atomic<int> granted = 0;
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      v1::Token copy = token;
      for (int turn = 0; turn < 1000; ++turn) {
        if (quotas.spend(token, Quota::kUploadBytes, 1, now).ok()) ++granted;
        if (turn % 10 == 0) EXPECT_TRUE(quotas.report({&copy, 1}, now).ok());
      }
    });
  }
  threads.clear();
  v1::Token reported = token;
  ledger.is_down = true;
  quotas.count(token, Quota::kUploadBytes, 5, now);
  EXPECT_FALSE(quotas.report({&reported, 1}, now).ok());
  ledger.is_down = false;
  EXPECT_TRUE(quotas.report({&reported, 1}, now).ok());
  EXPECT_EQ(granted, 3000);
  EXPECT_EQ(reported.spent().upload_bytes(), 3005);
}

TEST(ThrottleTest, AllowsABurstAndThenItsRate) {
  Throttle throttle;
  const Throttle::Clock::time_point start = Throttle::Clock::now();
  const auto count_admitted = [&](const char* caller, std::chrono::seconds later) {
    int count = 0;
    while (count < 1000 && throttle.enter(caller, 5, start + later).ok()) ++count;
    return count;
  };
  EXPECT_EQ(count_admitted("a", {}), 50);
  EXPECT_EQ(count_admitted("b", {}), 50);
  EXPECT_EQ(count_admitted("a", std::chrono::seconds(2)), 10);
  EXPECT_EQ(count_admitted("a", std::chrono::hours(1)), 50);

  std::vector<Throttle::Pass> passes(Throttle::kMaxAtOnce);
  for (Throttle::Pass& pass : passes) pass = checked(throttle.enter("c", 1000, start));
  EXPECT_FALSE(throttle.enter("c", 1000, start).ok());
  passes.pop_back();
  EXPECT_TRUE(throttle.enter("c", 1000, start).ok());

  for (int i = 0; i < 20'000; ++i) {
    checked(throttle.enter(std::to_string(i), 5, start + std::chrono::seconds(i)));
  }
  EXPECT_LE(throttle.count_accounts(), 1024);
}

TEST(AuditLogTest, BoundsRefusalsAndForgetsOldDays) {
  MemoryLedger ledger;
  AuditLog log(ledger);
  spdlog::set_level(spdlog::level::err);
  const auto count = [&] {
    int entries = 0;
    test::check(log.read(Caller::owner(), absl::InfinitePast(), [&](const v1::AuditEntry& entry) {
      EXPECT_LT(entry.failure().size(), 1100);
      ++entries;
      return absl::OkStatus();
    }));
    return entries;
  };
  const absl::Time now = absl::Now();
  const absl::Status refusal = absl::PermissionDeniedError(std::string(5000, '\xff'));
  for (int i = 0; i < 2 * AuditLog::kMaxRefusals; ++i) log.add({}, refusal, now);
  log.add({}, absl::OkStatus(), now);
  EXPECT_EQ(count(), AuditLog::kMaxRefusals + 1);

  log.add({}, refusal, now + AuditLog::kKept + absl::Hours(24));
  while (count() > 1) std::this_thread::yield();
  EXPECT_EQ(count(), 1);
}

TEST(PeerTest, OnlyAnOpenConnectionHasAUser) {
  const auto open_socket = [] { return cache::Descriptor(socket(AF_INET, SOCK_STREAM, 0)); };
  const auto endpoint_of = [](const cache::Descriptor& end, sockaddr_in& name) {
    socklen_t size = sizeof name;
    getsockname(end.number(), reinterpret_cast<sockaddr*>(&name), &size);
    return Endpoint{"127.0.0.1", ntohs(name.sin_port)};
  };
  sockaddr_in name{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const cache::Descriptor server = open_socket();
  ASSERT_EQ(bind(server.number(), reinterpret_cast<sockaddr*>(&name), sizeof name), 0);
  ASSERT_EQ(listen(server.number(), 1), 0);
  const Endpoint local = endpoint_of(server, name);
  cache::Descriptor client = open_socket();
  ASSERT_EQ(connect(client.number(), reinterpret_cast<sockaddr*>(&name), sizeof name), 0);
  const Endpoint remote = endpoint_of(client, name);

  EXPECT_EQ(checked(find_user_at(remote, local)), geteuid());
  EXPECT_FALSE(find_user_at(local, local).ok());
  client = {};
  EXPECT_FALSE(find_user_at(remote, local).ok());
}

}  // namespace
}  // namespace kiln::server
