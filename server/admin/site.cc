#include "server/admin/site.h"

#include <map>

#include "cache/store/eraser.h"
#include "proto/outage.h"

namespace kiln::server {
namespace {

using Payloads = std::vector<std::optional<std::string>>;

std::optional<std::string> payload_of(std::string_view name, const std::string& value) {
  const std::optional<std::string_view> payload = cache::unseal(name, value);
  return payload ? std::optional(std::string(*payload)) : std::nullopt;
}

class OwnSite final : public Site {
 public:
  explicit OwnSite(cache::Store& store) : store_(store), eraser_(store) {}

  absl::Status list(std::string_view prefix, cache::Database::Visit visit) const override {
    return store_.database().list(prefix, visit);
  }

  absl::StatusOr<Payloads> read(std::span<const std::string> names) const override {
    Payloads payloads;
    for (const std::string& name : names) {
      payloads.push_back(payload_of(name, store_.database().get(name).value_or("")));
    }
    return payloads;
  }

  absl::Status prefetch(std::string_view /*prefix*/) const override { return absl::OkStatus(); }
  absl::StatusOr<uint64_t> bytes() const override { return store_.database().disk_bytes(); }

  cache::UseLog::Time last_use(const Entry& row) const override {
    return store_.uses().last_use(row.name);
  }
  bool is_needed_by_call(const Entry& row) const override {
    return eraser_.is_in_use(row.name) || store_.uses().is_reserved(row.name);
  }

  absl::Status erase(const Entry& row) override { return eraser_.erase(row.name); }
  absl::Status erase_damaged(const std::string& name, absl::FunctionRef<bool()> is_sound) override {
    return eraser_.erase_damaged(name, is_sound);
  }
  absl::Status flush() override { return eraser_.flush(); }
  uint64_t erased(cache::Table table) const override { return eraser_.erased(table); }

  absl::Status finish(std::optional<uint64_t> goal_bytes) override {
    // On a full disk this fails, and shrinking is then needed all the more.
    store_.uses().save().IgnoreError();
    return goal_bytes ? store_.database().shrink(*goal_bytes) : store_.database().flush();
  }

 private:
  cache::Store& store_;
  cache::Eraser eraser_;
};

// Nodes do not share their uses, so rows are collected in the order in which they were written.
class SharedSite final : public Site {
 public:
  SharedSite(cache::Store& store, std::unique_ptr<cache::Lock> lock, int64_t settled)
      : store_(store), shared_(*store.shared()), lock_(std::move(lock)), settled_(settled) {}

  absl::Status list(std::string_view prefix, cache::Database::Visit visit) const override {
    return shared_.list(prefix, visit);
  }

  absl::StatusOr<Payloads> read(std::span<const std::string> names) const override {
    Payloads payloads;
    for (const cache::Found<std::string>& value : shared_.get(names)) {
      if (!value.outage().ok()) return value.outage();
      payloads.push_back(payload_of(names[payloads.size()], value.value_or("")));
    }
    return payloads;
  }

  absl::Status prefetch(std::string_view prefix) const override {
    std::vector<std::string> names;
    absl::Status status = list(prefix, [&](const Entry& row) {
      names.emplace_back(row.name);
      if (names.size() == kRowsAtOnce) store_.prefetch(std::exchange(names, {}));
      return absl::OkStatus();
    });
    store_.prefetch(names);
    return status;
  }

  absl::StatusOr<uint64_t> bytes() const override {
    uint64_t total = 0;
    for (const cache::TableInfo& info : cache::kTables) {
      absl::Status status = list(prefix_of(info.table), [&](const Entry& row) {
        total += row.bytes;
        return absl::OkStatus();
      });
      if (!status.ok()) return status;
    }
    return total;
  }

  cache::UseLog::Time last_use(const Entry& row) const override { return row.written; }
  bool is_needed_by_call(const Entry& row) const override { return row.written > settled_; }

  absl::Status erase(const Entry& row) override {
    if (!is_needed_by_call(row)) pending_.emplace_back(row.name);
    return pending_.size() < kRowsAtOnce ? absl::OkStatus() : flush();
  }

  absl::Status erase_damaged(const std::string& name, absl::FunctionRef<bool()> is_sound) override {
    if (!is_sound()) pending_.push_back(name);
    return flush();
  }

  absl::Status flush() override {
    if (absl::Status status = check_view(); !status.ok() || pending_.empty()) return status;
    if (absl::Status status = lock_->check(); !status.ok()) return status;
    for (const std::string& name : pending_) ++erased_[cache::table_of(name)];
    return shared_.erase(std::exchange(pending_, {}));
  }

  uint64_t erased(cache::Table table) const override {
    return erased_.contains(table) ? erased_.at(table) : 0;
  }

  // A removal is announced even if it took nothing, as the last may have failed before it could be.
  absl::Status finish(std::optional<uint64_t> goal_bytes) override {
    if (absl::Status status = check_view(); !status.ok()) return status;
    lock_.reset();
    return goal_bytes || !erased_.empty() ? shared_.announce_removal() : absl::OkStatus();
  }

 private:
  // Few enough to be erased well within a lease.
  static constexpr size_t kRowsAtOnce = 256;

  // A row that could not be read may refer to anything.
  absl::Status check_view() const {
    if (store_.outages() == outages_) return absl::OkStatus();
    return protocol::outage("upkeep stopped, as NATS or the bucket was unavailable for a time");
  }

  cache::Store& store_;
  cache::SharedRows& shared_;
  std::unique_ptr<cache::Lock> lock_;
  const int64_t settled_;
  const uint64_t outages_ = store_.outages();
  std::vector<std::string> pending_;
  std::map<cache::Table, uint64_t> erased_;
};

}  // namespace

std::unique_ptr<Site> Site::open_own(cache::Store& store) {
  return std::make_unique<OwnSite>(store);
}

absl::StatusOr<std::unique_ptr<Site>> Site::open(cache::Store& store, Purpose purpose) {
  cache::SharedRows* const shared = store.shared();
  if (shared == nullptr) return open_own(store);
  const absl::StatusOr<int64_t> settled =
      purpose == Purpose::kRemoval ? shared->prepare_removal() : 0;
  if (!settled.ok()) return settled.status();
  absl::StatusOr<std::unique_ptr<cache::Lock>> lock = shared->lock_for_upkeep();
  if (!lock.ok()) return lock.status();
  return std::make_unique<SharedSite>(store, *std::move(lock), *settled);
}

}  // namespace kiln::server
