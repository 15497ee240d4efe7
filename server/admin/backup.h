// A backup is the store's rows, the tokens and the signing keys. docs/formats.md gives its format.

#pragma once

#include <absl/functional/function_ref.h>
#include <kiln/v1/admin.pb.h>

#include "cache/store.h"
#include "server/access/tokens.h"
#include "server/releases/key_ring.h"

namespace kiln::server {

struct Secrets {
  KeyRing& keys;
  Tokens& tokens;
};

// One at a time, with the rest of upkeep.
absl::Status write_backup(const cache::Store& store, Secrets secrets,
                          absl::FunctionRef<absl::Status(const v1::BackupPiece&)> send);
// `read` gives false once the client has no more to say.
absl::StatusOr<v1::Restoration> restore_backup(cache::Store& store, Secrets secrets,
                                               absl::FunctionRef<bool(v1::RestoreRequest&)> read);

}  // namespace kiln::server
