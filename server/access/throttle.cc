#include "server/access/throttle.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

namespace kiln::server {

absl::StatusOr<Throttle::Pass> Throttle::enter(const std::string& caller, uint64_t per_second,
                                               Clock::time_point now) {
  if (per_second == 0) return Pass();
  const Clock::duration price(Clock::period::den / per_second);

  const std::lock_guard lock(mutex_);
  if (accounts_.size() >= next_sweep_) forget_the_quiet(now);
  std::shared_ptr<Account>& account = accounts_[caller];
  if (!account) account = std::make_shared<Account>();

  if (account.use_count() > kMaxAtOnce) {
    return absl::ResourceExhaustedError(absl::StrCat("over ", kMaxAtOnce, " calls at once"));
  }
  const Clock::time_point settled = std::max(account->settled, now) + price;
  if (settled > now + kBurst) {
    return absl::ResourceExhaustedError(absl::StrCat("over ", per_second, " calls a second"));
  }
  account->settled = settled;
  return Pass(account);
}

size_t Throttle::count_accounts() const {
  const std::lock_guard lock(mutex_);
  return accounts_.size();
}

void Throttle::forget_the_quiet(Clock::time_point now) {
  constexpr size_t kFewAccounts = 1024;
  std::erase_if(accounts_, [&](const auto& entry) {
    return entry.second.use_count() == 1 && entry.second->settled <= now;
  });
  next_sweep_ = std::max(kFewAccounts, 2 * accounts_.size());
}

}  // namespace kiln::server
