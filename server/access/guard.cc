#include "server/access/guard.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <unistd.h>

#include "cache/file.h"
#include "proto/token.h"
#include "server/access/peer.h"

namespace kiln::server {
namespace {

// Each token that this daemon has not seen costs a read of the ledger.
constexpr uint64_t kNewTokensPerSecond = 100;

absl::StatusOr<cache::Digest> read_hash(const std::filesystem::path& path) {
  const absl::StatusOr<std::string> text = cache::read_file(path);
  if (!text.ok()) return text.status();
  // sha256sum puts a file's name after it.
  const std::string line = protocol::only_line_of(*text);
  if (line.starts_with(protocol::kSecretPrefix)) {
    return absl::InvalidArgumentError("holds a token, where its SHA-256 should be");
  }
  return cache::Digest::from_hex(line.substr(0, line.find(' ')), "token's SHA-256");
}

absl::StatusOr<cache::Digest> hash_of_bearer(absl::string_view header) {
  constexpr absl::string_view kScheme = "Bearer ";
  if (absl::StartsWithIgnoreCase(header, kScheme)) {
    const std::string secret(absl::StripAsciiWhitespace(header.substr(kScheme.size())));
    if (protocol::is_secret(secret)) return cache::Digest::of(secret);
  }
  return absl::UnauthenticatedError("the authorization is not 'Bearer' and a token of Kiln's");
}

// A web page can point its own name at loopback, and so borrow the owner's browser.
bool names_loopback(const std::string& host_header) {
  const bool has_port = !host_header.ends_with(']') && absl::StrContains(host_header, ':');
  const auto address = protocol::Address::parse(has_port ? host_header : host_header + ":80");
  return address.ok() && !address->is_unix() && address->is_local();
}

absl::Status needs_token(const std::string& cause) {
  return absl::UnauthenticatedError(cause + "; give a token, in KILN_CREDENTIALS or KILN_TOKEN");
}

}  // namespace

Guard::Guard(AccessOptions options, Ledger& ledger)
    : options_(std::move(options)), tokens_(ledger), quotas_(ledger), audit_(ledger) {}

absl::StatusOr<std::unique_ptr<Guard>> Guard::open(AccessOptions options, Ledger& ledger) {
  std::unique_ptr<Guard> guard(new Guard(std::move(options), ledger));
  if (const std::filesystem::path& path = guard->options_.first_token; !path.empty()) {
    const absl::StatusOr<cache::Digest> hash = read_hash(path);
    if (!hash.ok()) return cache::about(path, hash.status());
    if (absl::Status status = guard->tokens_.add_first(*hash); !status.ok()) return status;
  }
  return guard;
}

absl::StatusOr<Admission> Guard::admit(const Visitor& visitor) {
  if (visitor.authorization.empty()) {
    if (absl::Status status = check_owner(visitor); !status.ok()) return status;
    return Admission{.caller = Caller::owner()};
  }
  const absl::StatusOr<cache::Digest> hash = hash_of_bearer(visitor.authorization);
  if (!hash.ok()) return hash.status();
  if (!tokens_.has_seen(*hash)) {
    const absl::Status status = guesses_.enter(address_of(visitor), kNewTokensPerSecond).status();
    if (!status.ok()) return cache::about("too many unknown tokens from this address", status);
  }
  absl::StatusOr<Tokens::Shared> token = tokens_.verify(*hash);
  if (!token.ok()) return token.status();

  // A fleet may share one token, and one busy device must not shut the others out.
  absl::StatusOr<Throttle::Pass> pass =
      calls_.enter((*token)->id() + address_of(visitor), (*token)->limits().calls_per_second());
  if (!pass.ok()) {
    return cache::about(absl::StrCat("the token '", (*token)->name(), "' is past its rate limit"),
                        pass.status());
  }
  return Admission{.caller = Caller(*std::move(token)), .pass = *std::move(pass)};
}

absl::Status Guard::confirm(const Visitor& visitor) {
  if (visitor.authorization.empty()) return absl::OkStatus();
  return tokens_.verify(hash_of_bearer(visitor.authorization).value()).status();
}

// A Unix socket's own mode keeps other users out. Root could read the store in any case.
absl::Status Guard::check_owner(const Visitor& visitor) const {
  if (visitor.door == Visitor::Door::kOwnersSocket) return absl::OkStatus();
  if (options_.requires_tokens) return needs_token("the call has no token");
  if (visitor.door == Visitor::Door::kUnixSocket) return absl::OkStatus();

  if (!visitor.host.empty() && !names_loopback(visitor.host)) {
    return needs_token("the request's host is not a loopback address");
  }
  const absl::StatusOr<uid_t> user = find_user_at(visitor.remote, visitor.local);
  if (!user.ok()) return needs_token(std::string(user.status().message()));
  if (*user != geteuid() && *user != 0) return needs_token("this kilnd is another user's");
  return absl::OkStatus();
}

}  // namespace kiln::server
