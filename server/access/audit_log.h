// Who changed what, and who tried to. Entries go to the ledger, which all front ends share, and to
// the daemon's own log.

#pragma once

#include <absl/time/civil_time.h>
#include <absl/time/clock.h>

#include <map>
#include <mutex>
#include <thread>

#include "server/access/caller.h"
#include "server/cluster/ledger.h"

namespace kiln::server {

// A request's short fields, as in "channel=stable release=1.2". The title is left out.
std::string summarise(const google::protobuf::Message& request);

// For any number of threads.
class AuditLog {
 public:
  static constexpr absl::Duration kKept = absl::Hours(400 * 24);
  // For each token and day, so that a device cannot fill the ledger by asking for what it may not.
  static constexpr int kMaxRefusals = 100;

  explicit AuditLog(Ledger& ledger) : ledger_(ledger) {}

  // The change has been made by now, so a ledger that fails is only logged.
  void add(v1::AuditEntry entry, const absl::Status& outcome, absl::Time now = absl::Now());

  using Take = absl::FunctionRef<absl::Status(const v1::AuditEntry&)>;
  absl::Status read(const Caller& admin, absl::Time since, Take take) const;

 private:
  bool has_room(const v1::AuditEntry& entry, const absl::Status& outcome, absl::Time now);
  absl::Status store(const v1::AuditEntry& entry, absl::Time now);
  void erase_before(absl::Time end, const std::stop_token& stop);

  Ledger& ledger_;
  std::mutex mutex_;
  absl::CivilDay today_;
  std::map<std::string, int> refusals_today_;
  // Started by each day's first entry.
  std::jthread eraser_;
};

}  // namespace kiln::server
