#include "server/cluster/ledger_lock.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "cache/digest.h"
#include "server/cluster/threads.h"

namespace kiln::server {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::chrono::milliseconds kLookInterval(25);

// The entry holds the holder's lease in seconds, and is empty while the lock is free.
class LedgerLock final : public cache::Lock {
 public:
  LedgerLock(Ledger& ledger, Ledger::Entry held, Seconds lease)
      : ledger_(ledger),
        held_(std::move(held)),
        renewer_(repeat(lease / 4, [this] { check().IgnoreError(); })) {}

  ~LedgerLock() override {
    renewer_ = {};
    // If this fails, the lease runs out.
    ledger_.put(held_.key, "", held_.version).IgnoreError();
  }

  absl::Status check() const override {
    const std::lock_guard lock(mutex_);
    const absl::StatusOr<Ledger::Version> renewed =
        ledger_.put(held_.key, held_.value, held_.version);
    if (renewed.ok()) held_.version = *renewed;
    if (!absl::IsAborted(renewed.status())) return renewed.status();
    return absl::AbortedError("this node was silent for too long, and lost its lock; try again");
  }

 private:
  Ledger& ledger_;
  mutable std::mutex mutex_;
  mutable Ledger::Entry held_;
  std::jthread renewer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<cache::Lock>> take_lock(Ledger& ledger, const std::string& name,
                                                       Seconds lease,
                                                       absl::FunctionRef<bool()> is_wanted) {
  const std::string key = "locks/" + cache::Digest::of(name).hex();
  const std::string value = absl::StrCat(lease.count());
  Ledger::Version seen = Ledger::Version::kAbsent;
  for (Clock::time_point since; is_wanted(); std::this_thread::sleep_for(kLookInterval)) {
    const absl::StatusOr<std::optional<Ledger::Entry>> found = ledger.get(key);
    if (!found.ok()) return found.status();
    const Ledger::Entry entry = found->value_or(Ledger::Entry());
    if (std::exchange(seen, entry.version) != entry.version) since = Clock::now();
    double holders_lease = 0;
    if (absl::SimpleAtod(entry.value, &holders_lease) &&
        Clock::now() - since < Seconds(holders_lease)) {
      continue;
    }
    const absl::StatusOr<Ledger::Version> taken = ledger.put(key, value, entry.version);
    if (taken.ok())
      return std::make_unique<LedgerLock>(ledger, Ledger::Entry{key, value, *taken}, lease);
    if (!absl::IsAborted(taken.status())) return taken.status();
  }
  return absl::CancelledError("the daemon is stopping");
}

}  // namespace kiln::server
