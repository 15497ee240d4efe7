// The tokens that have been given out. The ledger has the hash of each, never its secret.

#pragma once

#include <absl/time/clock.h>

#include <map>
#include <mutex>

#include "cache/digest.h"
#include "server/access/caller.h"
#include "server/cluster/ledger.h"

namespace kiln::server {

// For any number of threads. A change counts at once on this front end, and on the others within
// kFresh.
class Tokens {
 public:
  using Shared = std::shared_ptr<const v1::Token>;

  static constexpr absl::Duration kFresh = absl::Seconds(1);
  // While the ledger cannot be read, as when NATS elects a leader, what it last said stands so
  // long.
  static constexpr absl::Duration kStale = absl::Minutes(1);

  explicit Tokens(Ledger& ledger) : ledger_(ledger) {}

  // Whether `verify` remembers the token.
  bool has_seen(const cache::Digest& hash) const;
  // Fails with UNAUTHENTICATED for one that is unknown, revoked or expired.
  absl::StatusOr<Shared> verify(const cache::Digest& hash, absl::Time now = absl::Now());

  // An administrator of all titles. Does nothing if the ledger has it, even as revoked.
  absl::Status add_first(const cache::Digest& hash);

  // These keep to what `admin` has. Another title's token is as one that does not exist.
  absl::StatusOr<v1::NewToken> create(const Caller& admin, const v1::CreateTokenRequest& request);
  absl::StatusOr<v1::Token> limit(const Caller& admin, const v1::LimitTokenRequest& request);
  absl::StatusOr<v1::Token> revoke(const Caller& admin, const std::string& id);
  absl::StatusOr<std::vector<v1::Token>> list(const Caller& admin) const;

  // For backups: a record of each token, with the hash of its secret.
  absl::StatusOr<std::vector<std::string>> save() const;
  // Returns whether the ledger lacked it. One that it has changes only by being revoked.
  absl::StatusOr<bool> restore(const std::string& saved);

 private:
  struct Seen {
    Shared token;
    absl::Time read;
  };

  absl::StatusOr<Shared> find(const cache::Digest& hash, absl::Time now);
  absl::Status add(const cache::Digest& hash, v1::Token& token);
  absl::StatusOr<v1::Token> change(const Caller& admin, const std::string& id,
                                   absl::FunctionRef<absl::Status(v1::Token&)> edit);

  Ledger& ledger_;
  mutable std::mutex mutex_;
  std::map<cache::Digest, Seen> seen_;
};

}  // namespace kiln::server
