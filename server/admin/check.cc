#include "server/admin/check.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "server/admin/references.h"
#include "server/admin/site.h"

namespace kiln::server {
namespace {

using cache::describe_row;
using cache::Table;

constexpr int kFaultsListed = 1000;
// Enough to hide a bucket's latency. Large rows fill a page sooner.
constexpr size_t kRowsInPage = 256;
constexpr uint64_t kPageBytes = uint64_t{16} << 20;

class Checker {
 public:
  Checker(cache::Store& store, const v1::CheckRequest& request)
      : store_(store), request_(request) {}

  absl::StatusOr<v1::Findings> run() {
    site_ = Site::open_own(store_);
    for (const std::string& loss : store_.database().losses()) note(loss);
    const std::vector<std::string> files = store_.database().find_damaged_files();
    for (const std::string& file : files) note("the file " + file + " is damaged");
    absl::Status status =
        !files.empty() && request_.repair() ? store_.database().rebuild() : absl::OkStatus();
    if (status.ok()) status = check_rows({cache::kLedgerPrefix});

    if (status.ok() && store_.shared() != nullptr) {
      site_.reset();
      absl::StatusOr<std::unique_ptr<Site>> shared = Site::open(store_, Site::Purpose::kCheck);
      if (!shared.ok()) return shared.status();
      site_ = *std::move(shared);
    }
    for (const cache::TableInfo& info : cache::kTables) {
      if (status.ok()) status = check_rows(prefix_of(info.table));
    }
    if (absl::IsDataLoss(status) && !request_.repair() && !files.empty()) return findings_;
    if (status.ok()) status = site_->finish(std::nullopt);
    if (!status.ok()) return status;
    if (request_.repair()) store_.database().forget_losses();
    return findings_;
  }

 private:
  using Payload = std::optional<std::string>;

  void note(const std::string& fault) {
    if (findings_.faults_size() < kFaultsListed) findings_.add_faults(fault);
    findings_.set_fault_count(findings_.fault_count() + 1);
  }

  Payload read(const std::string& name) {
    auto payloads = site_->read({&name, 1});
    reading_.Update(payloads.status());
    return payloads.ok() ? std::move(payloads->front()) : std::nullopt;
  }

  // A row that was written after its table was listed is read now.
  bool is_there(const std::string& name) {
    return sound_.contains(cache::id_of(name)) || read(name);
  }

  std::optional<std::string> fault_of(const std::string& name, const Payload& payload) {
    const auto damaged = [&] { return describe_row(name) + " is damaged"; };
    if (!payload) return damaged();
    if (cache::table_of(name) == Table::kBlobs) {
      const std::optional<std::string> blob = cache::decompress(*payload);
      if (blob && name.ends_with(cache::Digest::of(*blob).view())) return std::nullopt;
      return damaged();
    }
    std::string first_lacking;
    uint64_t lacking = 0;
    const bool is_read = for_each_reference(store_, name, *payload, [&](const std::string& needed) {
      if (!is_there(needed) && lacking++ == 0) first_lacking = needed;
    });
    if (lacking == 0) return is_read ? std::nullopt : std::optional(damaged());
    return absl::StrCat(describe_row(name), " lacks ", describe_row(first_lacking),
                        lacking > 1 ? absl::StrCat(", and ", lacking - 1, " more") : "");
  }

  absl::Status check_rows(const std::string& prefix) {
    std::vector<std::string> page;
    uint64_t bytes = 0;
    const auto check_page = [&] {
      const auto payloads = site_->read(page);
      absl::Status status = payloads.status();
      for (size_t i = 0; status.ok() && i < page.size(); ++i) {
        status = check_row(page[i], (*payloads)[i]);
      }
      page.clear();
      bytes = 0;
      return status;
    };
    absl::Status status = site_->list(prefix, [&](const Site::Entry& row) {
      page.emplace_back(row.name);
      bytes += row.bytes;
      return page.size() < kRowsInPage && bytes < kPageBytes ? absl::OkStatus() : check_page();
    });
    status.Update(check_page());
    return status;
  }

  absl::Status check_row(const std::string& name, const Payload& payload) {
    findings_.set_rows(findings_.rows() + 1);
    const std::optional<std::string> fault = fault_of(name, payload);
    if (!fault) sound_.insert(cache::id_of(name));
    if (!fault || !reading_.ok()) return reading_;
    // Calls erase entries of the ledger, and some roots, at any time.
    if (store_.shared() == nullptr && absl::IsNotFound(store_.database().get(name).status()))
      return absl::OkStatus();
    note(*fault);
    // A release that can be read still serves all that it has.
    if (is_kept_as(cache::Keeping::kRoot, name) && payload) {
      findings_.set_release_faults(findings_.release_faults() + 1);
      return absl::OkStatus();
    }
    if (!request_.repair()) return absl::OkStatus();
    const absl::Status status =
        site_->erase_damaged(name, [&] { return !fault_of(name, read(name)) || !reading_.ok(); });
    return status.ok() ? reading_ : status;
  }

  cache::Store& store_;
  const v1::CheckRequest& request_;
  std::unique_ptr<Site> site_;
  // After an outage, nothing is known to be lacking.
  absl::Status reading_;
  absl::flat_hash_set<cache::RowId> sound_;
  v1::Findings findings_;
};

}  // namespace

absl::StatusOr<v1::Findings> check_store(cache::Store& store, const v1::CheckRequest& request) {
  return Checker(store, request).run();
}

}  // namespace kiln::server
