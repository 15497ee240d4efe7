#include "tests/faults/promises.h"

#include <absl/strings/str_cat.h>
#include <kiln/v1/access.pb.h>
#include <kiln/v1/admin.pb.h>

#include "cache/key.h"
#include "client/device/sync.h"
#include "tests/server/scripted_code.h"
#include "tests/support/checked.h"

namespace kiln::test {
namespace {

using cache::Digest;

v1::Target target() { return checked(cache::resolve_target(batch_of({}).settings(0).target())); }

}  // namespace

v1::PublishRequest release_of(const std::string& release, const std::vector<std::string>& words) {
  v1::PublishRequest request;
  request.set_release(release);
  request.set_allow_failures(true);
  request.add_targets()->set_name(kTarget);
  for (const std::string& word : words) {
    v1::Shader& shader = *request.add_shaders();
    shader.set_label(word);
    shader.set_module_sha256(Digest::of(word).bytes());
  }
  return request;
}

absl::Status publish_words(const ScriptedDaemon& daemon, const std::string& release,
                           const std::vector<std::string>& words) {
  v1::Batch batch = batch_of(words);
  batch.set_keep_modules(true);
  absl::Status sent = daemon.call(client::Method::kCompile, batch).status();
  if (!sent.ok()) return sent;
  return daemon.connect()->ask<v1::Publication>(release_of(release, words)).status();
}

std::vector<std::string> Promises::make_words(int count) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> words(count);
  for (std::string& word : words)
    word = absl::StrCat(random_() % 2 == 0 ? "bulky" : "slight", next_number_++);
  return words;
}

std::vector<std::string> Promises::names_in(State state, const Items& items) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, item] : items) {
    if (item.state == state) names.push_back(name);
  }
  return names;
}

std::string Promises::pick(const std::vector<std::string>& names) {
  const std::lock_guard lock(mutex_);
  return names.at(random_() % names.size());
}

absl::Status Promises::compile(int count) { return compile_words(make_words(count)); }

absl::Status Promises::compile_words(const std::vector<std::string>& words) {
  absl::Status failure;
  absl::Status status = daemon_.connect()->exchange(
      client::Method::kCompile, [&](client::Connection::Send send) { send(batch_of(words)); },
      [&](const v1::Result& result) {
        if (!result.has_artifact()) return failure.Update(absl::UnknownError(result.message()));
        const std::lock_guard lock(mutex_);
        results_[words.at(result.item())] = {State::kThere, {result.key()}};
      });
  return status.ok() ? failure : status;
}

absl::StatusOr<std::string> Promises::publish(int shaders) {
  std::unique_lock lock(mutex_);
  std::vector<std::string> words = make_words(shaders);
  std::ranges::sample(last_words_, words.begin(), shaders / 2, random_);
  std::string name = absl::StrCat("release", next_number_++);
  releases_[name].content = last_words_ = words;
  lock.unlock();
  if (absl::Status status = publish_again(name); !status.ok()) return status;
  return name;
}

absl::Status Promises::publish_again(const std::string& release) {
  std::unique_lock lock(mutex_);
  Item& item = releases_.at(release);
  lock.unlock();
  absl::Status status = publish_words(daemon_, release, item.content);
  lock.lock();
  if (status.ok()) item.state = State::kThere;
  return status;
}

absl::Status Promises::move_channel(const std::string& channel, const std::string& release) {
  channels_.try_emplace(channel, std::set<std::string>{""}).first->second.insert(release);
  v1::MoveChannelRequest request;
  request.set_channel(channel);
  request.set_release(release);
  absl::Status status = daemon_.connect()->ask<v1::Pointer>(request).status();
  if (status.ok()) channels_[channel] = {release};
  return status;
}

absl::Status Promises::withdraw(const std::string& release) {
  v1::WithdrawRequest request;
  request.set_release(release);
  set(releases_, release, State::kEither);
  absl::Status status = daemon_.connect()->ask<v1::Release>(request).status();
  if (status.ok()) set(releases_, release, State::kGone);
  return status;
}

void Promises::set(Items& items, const std::string& name, State state) {
  const std::lock_guard lock(mutex_);
  items[name].state = state;
}

absl::Status Promises::change_channels() {
  constexpr size_t kReleasesKept = 4;
  const std::vector<std::string> live = names_in(State::kThere, releases_);
  absl::Status status = move_channel(pick({"stable", "beta"}), pick(live));
  const std::string other = pick(live);
  const auto may_hold_it = [&](const auto& channel) { return channel.second.contains(other); };
  if (!status.ok() || live.size() <= kReleasesKept || std::ranges::any_of(channels_, may_hold_it))
    return status;
  return withdraw(other);
}

absl::Status Promises::change_tokens() {
  const std::vector<std::string> valid = names_in(State::kThere, tokens_);
  if (valid.size() > 2 * names_in(State::kGone, tokens_).size() + 1) {
    v1::RevokeTokenRequest request;
    request.set_id(pick(valid));
    set(tokens_, request.id(), State::kEither);
    absl::Status status = daemon_.connect()->ask<v1::Token>(request).status();
    if (status.ok()) set(tokens_, request.id(), State::kGone);
    return status;
  }
  v1::CreateTokenRequest request;
  request.set_name("fleet");
  request.set_role(v1::ROLE_READ);
  request.mutable_titles()->set_all(true);
  const absl::StatusOr<v1::NewToken> made = daemon_.connect()->ask<v1::NewToken>(request);
  if (made.ok()) set(tokens_, made->token().id(), State::kThere);
  return made.status();
}

void Promises::doubt_results() {
  for (const std::string& word : names_in(State::kThere, results_))
    set(results_, word, State::kEither);
}

absl::Status Promises::collect(uint64_t budget) {
  doubt_results();
  v1::CollectRequest request;
  request.set_budget(budget);
  return daemon_.connect()->ask<v1::Removal>(request).status();
}

absl::Status Promises::purge() {
  doubt_results();
  v1::PurgeRequest request;
  request.set_all(true);
  const absl::StatusOr<v1::Removal> removal = daemon_.connect()->ask<v1::Removal>(request);
  if (!removal.ok() || removal->kept_by_calls() != 0) return removal.status();
  for (const std::string& word : names_in(State::kEither, results_))
    set(results_, word, State::kGone);
  return absl::OkStatus();
}

void Promises::redo() {
  check(compile_words(names_in(State::kThere, results_)));
  const std::vector<std::string> live = names_in(State::kThere, releases_);
  for (const std::string& release : live) check(publish_again(release));
  for (const auto& [channel, releases] : std::map(channels_))
    check(move_channel(channel, pick(live)));
  // One that was lost whole cannot be.
  for (const std::string& release : names_in(State::kGone, releases_))
    withdraw(release).IgnoreError();
  tokens_.clear();
}

Promises::Audit Promises::audit() const {
  Audit audit;
  audit_results(audit);
  audit_releases(audit);
  audit_tokens(audit);
  return audit;
}

void Promises::judge(Audit& audit, const std::string& what, State promised, bool is_there) {
  if (promised == State::kEither) return;
  ++audit.checked;
  if (is_there != (promised == State::kThere))
    audit.broken.push_back(what + (is_there ? " is back" : " is lost"));
}

void Promises::audit_results(Audit& audit) const {
  std::vector<std::string> keys;
  for (const auto& [word, item] : results_) keys.push_back(item.content.front());
  v1::Batch batch = batch_of_keys(keys);
  batch.set_want_binary(true);
  batch.set_want_ir(true);
  const std::vector<v1::Result> served = daemon_.fetch(batch);
  ASSERT_EQ(served.size(), keys.size());
  for (auto result = served.begin(); const auto& [word, item] : results_) {
    judge(audit, word, item.state, result->has_artifact());
    // The client turns what is wrong into a miss.
    EXPECT_THAT(result->message(), testing::Not(testing::HasSubstr("digest"))) << word;
    if (result->has_artifact()) {
      EXPECT_TRUE(result->artifact().binary().content() == scripted_code(word)) << word;
      EXPECT_EQ(result->artifact().ir().content(), "IR of " + word);
    }
    ++result;
  }
}

void Promises::audit_releases(Audit& audit) const {
  const auto connection = daemon_.connect();
  std::set<std::string> listed;
  std::map<std::string, std::string> pointers;
  check(connection->stream<v1::Release>(v1::ListReleasesRequest(), [&](const v1::Release& one) {
    EXPECT_TRUE(releases_.contains(one.name())) << one.name();
    listed.insert(one.name());
    for (const std::string& channel : one.channels()) pointers[channel] = one.name();
    return absl::OkStatus();
  }));
  for (const auto& [channel, releases] : channels_)
    judge(audit, "the move of " + channel, State::kThere, releases.contains(pointers[channel]));

  const TempDir folder;
  for (const auto& [name, item] : releases_) {
    judge(audit, name, item.state, listed.contains(name));
    if (!listed.contains(name)) continue;
    const auto exported =
        device::export_pack(*connection, {.release = name, .target = target()}, folder / name);
    if (exported.ok()) {
      expect_whole(checked(cache::PackFile::map(folder / name)));
    } else {
      EXPECT_THAT(exported.status().ToString(), testing::HasSubstr("kiln fsck"));
      audit.broken.push_back(name + " is not whole");
    }
  }
}

void Promises::expect_whole(const cache::PackFile& pack) const {
  check(pack.check_whole());
  const std::vector<std::string>& words = releases_.at(pack.edition().release()).content;
  // A module's record, and its binary.
  EXPECT_EQ(pack.rows().size(), 2 * words.size());
  const cache::RowsByBlob rows(pack.rows());
  for (const std::string& word : words) EXPECT_TRUE(rows.find(Digest::of(scripted_code(word))));
}

void Promises::audit_tokens(Audit& audit) const {
  std::map<std::string, bool> is_valid;
  const absl::Status status =
      daemon_.connect()->stream<v1::Token>(v1::ListTokensRequest(), [&](const v1::Token& token) {
        is_valid[token.id()] = token.revoked() == 0;
        return absl::OkStatus();
      });
  if (!status.ok()) EXPECT_THAT(status.ToString(), testing::HasSubstr("kiln fsck"));
  for (const auto& [id, item] : tokens_) judge(audit, "the token " + id, item.state, is_valid[id]);
}

}  // namespace kiln::test
