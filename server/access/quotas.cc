#include "server/access/quotas.h"

#include <absl/strings/str_cat.h>
#include <spdlog/spdlog.h>

#include "cache/byte_count.h"

namespace kiln::server {
namespace {

constexpr char kPrefix[] = "spent/";
constexpr std::chrono::seconds kSaveInterval(1);

v1::Spending nothing_on(absl::Time now) {
  v1::Spending spending;
  spending.set_day((now - absl::UnixEpoch()) / absl::Hours(24));
  return spending;
}

v1::Spending spending_of(Quota quota, uint64_t amount, absl::Time now) {
  v1::Spending spending = nothing_on(now);
  quota == Quota::kCompiles ? spending.set_compiles(amount) : spending.set_upload_bytes(amount);
  return spending;
}

// Only the later day counts.
v1::Spending operator+(v1::Spending a, const v1::Spending& b) {
  if (a.day() != b.day()) return a.day() > b.day() ? a : b;
  a.set_upload_bytes(a.upload_bytes() + b.upload_bytes());
  a.set_compiles(a.compiles() + b.compiles());
  return a;
}

bool is_nothing(const v1::Spending& spending) {
  return spending.upload_bytes() == 0 && spending.compiles() == 0;
}

v1::Spending parse(const std::string& value) {
  v1::Spending spending;
  return spending.ParseFromString(value) ? spending : v1::Spending();
}

uint64_t amount_of(Quota quota, const auto& figures) {
  return quota == Quota::kCompiles ? figures.compiles() : figures.upload_bytes();
}

absl::Status refuse(const v1::Token& token, Quota quota) {
  const uint64_t limit = amount_of(quota, token.limits());
  return absl::ResourceExhaustedError(
      absl::StrCat("the token '", token.name(), "' would pass its quota of ",
                   quota == Quota::kCompiles ? absl::StrCat(limit, " compiles")
                                             : to_text(cache::ByteCount{limit}) + " of uploads",
                   " a day, which starts again at 00:00 UTC"));
}

}  // namespace

absl::StatusOr<v1::Spending> Quotas::read(const std::string& id) const {
  const auto entry = ledger_.get(kPrefix + id);
  if (!entry.ok()) return entry.status();
  return *entry ? parse((*entry)->value) : v1::Spending();
}

absl::Status Quotas::spend(const v1::Token& token, Quota quota, uint64_t amount, absl::Time now) {
  const uint64_t limit = amount_of(quota, token.limits());
  std::unique_lock lock(mutex_);
  const auto known = accounts_.find(token.id());
  if (limit != 0 && (known == accounts_.end() || !known->second.total)) {
    lock.unlock();
    const std::lock_guard no_save(saving_);
    const absl::StatusOr<v1::Spending> saved = read(token.id());
    if (!saved.ok()) return saved.status();
    lock.lock();
    Account& account = accounts_[token.id()];
    account.total = *saved + account.unsaved;
    has_accounts_.notify_one();
  }
  if (limit != 0) {
    const uint64_t spent = amount_of(quota, *accounts_[token.id()].total + nothing_on(now));
    if (spent >= limit || amount > limit - spent) return refuse(token, quota);
  }
  take(token.id(), spending_of(quota, amount, now));
  return absl::OkStatus();
}

void Quotas::count(const v1::Token& token, Quota quota, uint64_t amount, absl::Time now) {
  const std::lock_guard lock(mutex_);
  take(token.id(), spending_of(quota, amount, now));
}

void Quotas::take(const std::string& id, const v1::Spending& spending) {
  if (accounts_.empty()) has_accounts_.notify_one();
  Account& account = accounts_[id];
  account.unsaved = account.unsaved + spending;
  if (account.total) account.total = *account.total + spending;
}

absl::Status Quotas::report(std::span<v1::Token> tokens, absl::Time now) {
  save();
  // One token's own question need not list them all.
  const auto entries = ledger_.list(kPrefix + (tokens.size() == 1 ? tokens[0].id() : ""));
  if (!entries.ok()) return entries.status();
  for (v1::Token& token : tokens) {
    const auto found =
        std::ranges::equal_range(*entries, kPrefix + token.id(), {}, &Ledger::Entry::key);
    *token.mutable_spent() = parse(found.empty() ? "" : found.front().value) + nothing_on(now);
  }
  return absl::OkStatus();
}

void Quotas::save() {
  const std::lock_guard saving(saving_);
  std::unique_lock lock(mutex_);
  std::erase_if(accounts_, [](const auto& entry) { return is_nothing(entry.second.unsaved); });
  std::map<std::string, v1::Spending> due;
  for (auto& [id, account] : accounts_) due[id] = std::exchange(account.unsaved, {});

  for (const auto& [id, spending] : due) {
    lock.unlock();
    v1::Spending saved;
    const absl::Status status =
        ledger_.change(kPrefix + id, [&](const std::optional<std::string>& value) {
          saved = parse(value.value_or("")) + spending;
          return saved.SerializeAsString();
        });
    lock.lock();
    Account& account = accounts_[id];
    if (status.ok()) {
      account.total = saved + account.unsaved;
    } else {
      account.unsaved = account.unsaved + spending;
      spdlog::debug("cannot save what token {} has spent: {}", id, std::string(status.message()));
    }
  }
}

void Quotas::save_until(const std::stop_token& stop) {
  for (bool is_last = false; !is_last; save()) {
    std::unique_lock lock(mutex_);
    has_accounts_.wait(lock, stop, [&] { return !accounts_.empty(); });
    is_last =
        has_accounts_.wait_for(lock, stop, kSaveInterval, [&] { return stop.stop_requested(); });
  }
}

}  // namespace kiln::server
