// The per-user kilnd that serves a client with no --server.
//
// Two locks in its folder keep parallel clients apart. One client at a time holds `start.lock`,
// to find or start the daemon. Every client holds `clients.lock` shared while it uses the daemon;
// an idle daemon needs it exclusively to leave, and so does a client to replace a stale one.

#pragma once

#include <absl/status/statusor.h>

#include <filesystem>

#include "cache/file.h"
#include "proto/address.h"

namespace kiln::client {

// The daemon stays for as long as this exists.
class OwnDaemon {
 public:
  static absl::StatusOr<OwnDaemon> find_or_start();

  protocol::Address address() const;
  const std::filesystem::path& folder() const { return folder_; }

 private:
  OwnDaemon() = default;

  absl::Status ensure_running();
  absl::Status start(const std::filesystem::path& program) const;

  std::filesystem::path folder_;
  cache::Descriptor open_folder_;
  cache::Descriptor clients_lock_;
};

}  // namespace kiln::client
