// A cluster's rows. Roots are entries of the ledger, as they change; all else is in the bucket.
//
// A collection may take anything that no root refers to, even from under a publish. The front end
// that publishes has a copy of all that it has used, and under the lock of upkeep it writes again
// what the bucket lacks, and then the root. So no root ever lacks what it refers to.

#pragma once

#include "cache/s3/bucket.h"
#include "cache/store.h"
#include "server/cluster/copies.h"
#include "server/cluster/ledger.h"

namespace kiln::server {

class ClusterRows final : public cache::SharedRows {
 public:
  struct Parts {
    cache::Store& store;
    cache::s3::Bucket& bucket;
    Copies& copies;
    // Null on a worker node, which has no roots.
    Ledger* ledger;
    std::chrono::duration<double> lease;
  };

  explicit ClusterRows(const Parts& parts) : parts_(parts) {}

  // Two ledgers on one bucket would each collect the other's releases. Marks both if they are new.
  absl::Status check_identity();

  std::vector<cache::Found<std::string>> get(std::span<const std::string> names) override;
  absl::Status list(std::string_view prefix, cache::Database::Visit visit) override;
  absl::Status put(std::span<const cache::Database::Row* const> rows) override;
  absl::Status erase(std::span<const std::string> names) override;
  absl::StatusOr<std::unique_ptr<cache::Lock>> lock(const std::string& name) override;
  absl::StatusOr<std::unique_ptr<cache::Lock>> lock_for_upkeep() override;
  absl::StatusOr<int64_t> prepare_removal() override;
  absl::Status announce_removal() override;

 private:
  absl::Status check_role() const;
  cache::Found<std::string> get_root(const std::string& name);
  cache::Found<std::string> value_of_root(const std::string& name, const std::string& entry) const;
  absl::Status put_root(const cache::Database::Row& row);
  absl::Status put_objects(std::span<const cache::Database::Row* const> rows);
  absl::StatusOr<std::vector<std::string>> list_needs(const cache::Database::Row& row,
                                                      const Ledger::Entry& before) const;
  absl::Status supply(const std::string& root, std::span<const std::string> names);
  absl::Status discard_old_parcels(int64_t now);

  const Parts parts_;
};

}  // namespace kiln::server
