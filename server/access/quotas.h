// What each token has spent today. Front ends count by themselves, and add their counts to the
// ledger each second, so together they can pass a quota by what they take in that time.

#pragma once

#include <absl/time/clock.h>
#include <kiln/v1/access.pb.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <span>
#include <thread>

#include "server/cluster/ledger.h"

namespace kiln::server {

enum class Quota : uint8_t { kUploadBytes, kCompiles };

// For any number of threads.
class Quotas {
 public:
  explicit Quotas(Ledger& ledger) : ledger_(ledger) {}

  // Takes all of the amount, or fails with RESOURCE_EXHAUSTED and takes none. An amount of zero
  // fails if nothing is left.
  absl::Status spend(const v1::Token& token, Quota quota, uint64_t amount,
                     absl::Time now = absl::Now());
  // Takes it even if that passes the quota.
  void count(const v1::Token& token, Quota quota, uint64_t amount, absl::Time now = absl::Now());

  // Fills in `spent`.
  absl::Status report(std::span<v1::Token> tokens, absl::Time now = absl::Now());

 private:
  struct Account {
    // What the ledger had, and all that has been spent here since. Only tokens with a quota need
    // it.
    std::optional<v1::Spending> total;
    v1::Spending unsaved;
  };

  absl::StatusOr<v1::Spending> read(const std::string& id) const;
  void take(const std::string& id, const v1::Spending& spending);
  void save();
  void save_until(const std::stop_token& stop);

  Ledger& ledger_;
  // Held while counts are on their way to the ledger.
  std::mutex saving_;
  std::mutex mutex_;
  // Of the tokens that have spent since the last save.
  std::map<std::string, Account> accounts_;
  std::condition_variable_any has_accounts_;
  std::jthread saver_{[this](const std::stop_token& stop) { save_until(stop); }};
};

}  // namespace kiln::server
