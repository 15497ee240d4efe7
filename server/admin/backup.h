// A backup is the store's rows and the signing keys. docs/formats.md gives its format.

#pragma once

#include <absl/functional/function_ref.h>
#include <kiln/v1/admin.pb.h>

#include "cache/store.h"
#include "server/releases/key_ring.h"

namespace kiln::server {

// One at a time, with the rest of upkeep.
absl::Status write_backup(const cache::Store& store, KeyRing& keys,
                          absl::FunctionRef<absl::Status(const v1::BackupPiece&)> send);
// `read` gives false once the client has no more to say.
absl::StatusOr<v1::Restoration> restore_backup(cache::Store& store, KeyRing& keys,
                                               absl::FunctionRef<bool(v1::RestoreRequest&)> read);

}  // namespace kiln::server
