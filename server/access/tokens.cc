#include "server/access/tokens.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "cache/file.h"
#include "proto/token.h"
#include "server/access/grants.h"

namespace kiln::server {
namespace {

using cache::Digest;

constexpr char kPrefix[] = "tokens/";
constexpr size_t kIdDigits = 16;

std::string id_of(const Digest& hash) { return hash.hex().substr(0, kIdDigits); }

// A value in the ledger is the hash, and then the token.
struct Record {
  static absl::StatusOr<Record> parse(const std::string& value) {
    Record record;
    const auto digest = Digest::from_bytes(std::string_view(value).substr(0, Digest::kSize), "");
    if (!digest.ok() || !record.token.ParseFromString(value.substr(Digest::kSize)) ||
        record.token.id() != id_of(*digest)) {
      return absl::DataLossError("a token's record is damaged");
    }
    record.hash = *digest;
    return record;
  }

  Digest hash;
  v1::Token token;
};

std::string value_of(const Record& record) {
  return record.hash.bytes() + record.token.SerializeAsString();
}

absl::Status refuse(const v1::Token& token, const char* event, int64_t seconds) {
  return absl::UnauthenticatedError(absl::StrCat(
      "the token '", token.name(), "' ", event, " at ",
      absl::FormatTime("%FT%TZ", absl::FromUnixSeconds(seconds), absl::UTCTimeZone())));
}

}  // namespace

bool Tokens::has_seen(const Digest& hash) const {
  const std::lock_guard lock(mutex_);
  return seen_.contains(hash);
}

absl::StatusOr<Tokens::Shared> Tokens::verify(const Digest& hash, absl::Time now) {
  absl::StatusOr<Shared> found = find(hash, now);
  if (!found.ok()) return found;
  const v1::Token& token = **found;
  if (token.revoked() != 0) return refuse(token, "was revoked", token.revoked());
  if (token.expires() != 0 && absl::ToUnixSeconds(now) >= token.expires()) {
    return refuse(token, "expired", token.expires());
  }
  return found;
}

absl::StatusOr<Tokens::Shared> Tokens::find(const Digest& hash, absl::Time now) {
  std::unique_lock lock(mutex_);
  const auto place = seen_.find(hash);
  const Seen last = place == seen_.end() ? Seen{.read = absl::InfinitePast()} : place->second;
  lock.unlock();
  // The clock may have been set back.
  const absl::Duration age = absl::AbsDuration(now - last.read);
  if (age < kFresh) return last.token;

  const auto entry = ledger_.get(kPrefix + id_of(hash));
  if (!entry.ok()) {
    if (age < kStale) return last.token;
    return cache::about("cannot check the token", entry.status());
  }
  const absl::StatusOr<Record> record = *entry ? Record::parse((*entry)->value) : Record();
  if (!record.ok()) return record.status();
  if (record->hash != hash)
    return absl::UnauthenticatedError("the token is not one of this kilnd's");

  lock.lock();
  Seen& seen = seen_[hash];
  // A change that was made here meanwhile is newer than what was read.
  if (seen.token == last.token) seen = {std::make_shared<const v1::Token>(record->token), now};
  return seen.token;
}

absl::Status Tokens::add(const Digest& hash, v1::Token& token) {
  token.set_id(id_of(hash));
  return ledger_.put(kPrefix + token.id(), value_of({hash, token}), Ledger::Version::kAbsent)
      .status();
}

absl::Status Tokens::add_first(const Digest& hash) {
  // Reading first lets a daemon start on a full disk.
  const auto entry = ledger_.get(kPrefix + id_of(hash));
  // Only a daemon that runs can repair it.
  if (absl::IsDataLoss(entry.status())) return absl::OkStatus();
  if (!entry.ok() || *entry) return entry.status();
  v1::Token token = Caller::owner().token();
  token.set_name("first");
  token.set_created(absl::ToUnixSeconds(absl::Now()));
  const absl::Status status = add(hash, token);
  return absl::IsAborted(status) ? absl::OkStatus() : status;
}

absl::StatusOr<v1::NewToken> Tokens::create(const Caller& admin,
                                            const v1::CreateTokenRequest& request) {
  absl::StatusOr<v1::Token> token = grant(admin, request, absl::Now());
  if (!token.ok()) return token.status();
  v1::NewToken made;
  made.set_secret(protocol::make_secret());
  if (absl::Status status = add(Digest::of(made.secret()), *token); !status.ok()) return status;
  *made.mutable_token() = *std::move(token);
  return made;
}

absl::StatusOr<v1::Token> Tokens::limit(const Caller& admin, const v1::LimitTokenRequest& request) {
  return change(admin, request.id(), [&](v1::Token& token) {
    const absl::StatusOr<v1::Limits> limits = grant_limits(admin, token.limits(), request.limits());
    if (limits.ok()) *token.mutable_limits() = *limits;
    return limits.status();
  });
}

absl::StatusOr<v1::Token> Tokens::revoke(const Caller& admin, const std::string& id) {
  return change(admin, id, [](v1::Token& token) {
    if (token.revoked() == 0) token.set_revoked(absl::ToUnixSeconds(absl::Now()));
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::Token> Tokens::change(const Caller& admin, const std::string& id,
                                         absl::FunctionRef<absl::Status(v1::Token&)> edit) {
  if (id.size() != kIdDigits || !std::ranges::all_of(id, absl::ascii_isxdigit)) {
    return absl::InvalidArgumentError(
        absl::StrCat("a token's id is ", kIdDigits, " hex digits, as `kiln token list` shows it"));
  }
  const absl::Status absent = absl::NotFoundError("there is no token " + id);
  absl::StatusOr<Record> record;
  absl::Status status = ledger_.change(
      kPrefix + absl::AsciiStrToLower(id),
      [&](const std::optional<std::string>& value) -> absl::StatusOr<std::string> {
        record = value ? Record::parse(*value) : absent;
        if (!record.ok()) return record.status();
        absl::Status edited = admin.has(record->token.titles()) ? edit(record->token) : absent;
        if (!edited.ok()) return edited;
        return value_of(*record);
      });
  if (!status.ok()) return status;

  const std::lock_guard lock(mutex_);
  Seen& seen = seen_[record->hash];
  // Two changes may get here out of order, and nothing undoes a revocation.
  if (!seen.token || seen.token->revoked() == 0 || record->token.revoked() != 0) {
    seen = {std::make_shared<const v1::Token>(record->token), absl::Now()};
  }
  return record->token;
}

absl::StatusOr<std::vector<v1::Token>> Tokens::list(const Caller& admin) const {
  const auto entries = ledger_.list(kPrefix);
  if (!entries.ok()) return entries.status();
  std::vector<v1::Token> tokens;
  for (const Ledger::Entry& entry : *entries) {
    absl::StatusOr<Record> record = Record::parse(entry.value);
    if (!record.ok()) return record.status();
    if (admin.has(record->token.titles())) tokens.push_back(std::move(record->token));
  }
  std::ranges::sort(tokens, {}, [](const v1::Token& token) {
    return std::pair<int64_t, const std::string&>(token.created(), token.id());
  });
  return tokens;
}

absl::StatusOr<std::vector<std::string>> Tokens::save() const {
  absl::StatusOr<std::vector<Ledger::Entry>> entries = ledger_.list(kPrefix);
  if (!entries.ok()) return entries.status();
  std::vector<std::string> records;
  for (Ledger::Entry& entry : *entries) records.push_back(std::move(entry.value));
  return records;
}

absl::StatusOr<bool> Tokens::restore(const std::string& saved) {
  absl::StatusOr<Record> record = Record::parse(saved);
  if (!record.ok()) return record.status();
  absl::Status status = add(record->hash, record->token);
  if (status.ok()) return true;
  if (!absl::IsAborted(status)) return status;
  if (record->token.revoked() == 0) return false;
  status = revoke(Caller::owner(), record->token.id()).status();
  if (!status.ok()) return status;
  return false;
}

}  // namespace kiln::server
