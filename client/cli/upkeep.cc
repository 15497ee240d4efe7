#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <kiln/v1/admin.pb.h>
#include <unistd.h>

#include <iostream>

#include "cache/file.h"
#include "cache/hex.h"
#include "client/cli/ask.h"
#include "client/cli/print.h"
#include "client/cli/table.h"
#include "client/cli/upkeep_commands.h"
#include "proto/protocol.h"

namespace kiln::cli {
namespace {

void print_removal(const v1::Removal& removal, const ListFlags& flags) {
  for (const std::string& title : removal.damaged_titles()) {
    print_log("the title '" + title +
              "' has a damaged release, so all of it was kept; run `kiln fsck`\n");
  }
  (flags.json ? print_json_lines
              : print_columns)({{{"results", removal.results()},
                                 {"modules", removal.modules()},
                                 {"releases", removal.releases()},
                                 {"kept_by_releases", removal.kept_by_releases()},
                                 {"kept_by_calls", removal.kept_by_calls()},
                                 {"bytes_before", ByteCount{removal.bytes_before()}},
                                 {"bytes_after", ByteCount{removal.bytes_after()}}}});
}

}  // namespace

absl::StatusOr<Exit> collect(const DaemonFlags& daemon, const CollectFlags& flags) {
  v1::CollectRequest request;
  request.set_budget(flags.budget);
  const absl::StatusOr<v1::Removal> removal = ask<v1::Removal>(daemon, request);
  if (!removal.ok()) return removal.status();
  print_removal(*removal, {.json = flags.json});
  if (removal->bytes_after() <= flags.budget) return Exit::kSuccess;
  return absl::ResourceExhaustedError(
      "the store is still over the budget: what is left is RocksDB's own, or is kept by releases "
      "and running calls");
}

absl::StatusOr<Exit> purge(const DaemonFlags& daemon, const PurgeFlags& flags) {
  v1::PurgeRequest request;
  request.set_title(daemon.title);
  request.set_all_titles(flags.all_titles);
  request.set_releases(flags.releases);
  if (flags.all) request.set_all(true);
  if (flags.other_compilers) request.set_other_compilers(true);
  for (const std::string& hex : flags.keys) {
    const absl::StatusOr<cache::Digest> key = cache::Digest::from_hex(hex, "key");
    if (!key.ok()) return key.status();
    request.mutable_keys()->add_keys(key->bytes());
  }
  if (flags.compiler) {
    const std::optional<std::string> compiler = cache::bytes_of_hex(*flags.compiler);
    if (!compiler)
      return absl::InvalidArgumentError("--compiler is not an even number of hex digits");
    request.set_compiler(*compiler);
  }
  const absl::StatusOr<v1::Removal> removal = ask<v1::Removal>(daemon, request);
  if (!removal.ok()) return removal.status();
  print_removal(*removal, {.json = flags.json});
  if (removal->kept_by_releases() + removal->kept_by_calls() == 0) return Exit::kSuccess;
  return absl::FailedPreconditionError(
      "some was kept for a release, or for a call that is running");
}

absl::StatusOr<Exit> check(const DaemonFlags& daemon, const CheckFlags& flags) {
  v1::CheckRequest request;
  request.set_repair(flags.repair);
  const absl::StatusOr<v1::Findings> findings = ask<v1::Findings>(daemon, request);
  if (!findings.ok()) return findings.status();
  for (const std::string& fault : findings->faults()) std::cout << printable(fault) << '\n';
  const uint64_t left = flags.repair ? findings->release_faults() : findings->fault_count();
  std::cout << findings->rows() << " rows, " << findings->fault_count() << " faults, "
            << findings->fault_count() - left << " repaired\n";
  if (findings->fault_count() != 0) {
    std::cout << "Damage can undo a change: check `kiln releases` and `kiln token list`.\n";
  }
  if (findings->release_faults() != 0) {
    std::cout << "To heal a release, publish it again or restore a backup.\n";
  }
  return left == 0 ? Exit::kSuccess : Exit::kFailure;
}

absl::StatusOr<Exit> backup(const DaemonFlags& daemon, const BackupFlags& flags) {
  if (const absl::Status status = cache::check_replaceable(flags.path); !status.ok())
    return cache::about(flags.path, status);
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();
  // Private, as it has the signing keys; and apart, so that a failure keeps the last backup.
  std::string draft = flags.path + ".XXXXXX";
  const cache::Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (file.number() < 0)
    return cache::about(flags.path, absl::ErrnoToStatus(errno, "cannot write"));
  const absl::Cleanup remove_draft = [&] { unlink(draft.c_str()); };

  uint64_t bytes = 0;
  absl::Status status =
      (*connection)
          ->stream<v1::BackupPiece>(v1::BackupRequest(), [&](const v1::BackupPiece& piece) {
            return cache::about(
                flags.path,
                file.write_at(std::exchange(bytes, bytes + piece.bytes().size()), piece.bytes()));
          });
  if (status.ok())
    status = cache::about(flags.path, cache::rename_durably(file, draft, flags.path));
  if (!status.ok()) return status;
  std::cout << printable(absl::StrCat(flags.path, ": ", to_text(ByteCount{bytes}), "\n"));
  return Exit::kSuccess;
}

absl::StatusOr<Exit> restore(const DaemonFlags& daemon, const RestoreFlags& flags) {
  const absl::StatusOr<cache::Descriptor> file = cache::Descriptor::open(flags.path, O_RDONLY);
  if (!file.ok()) return cache::about(flags.path, file.status());
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();

  v1::RestoreRequest piece;
  piece.set_replace_keys(flags.replace_keys);
  absl::Status status;
  bool has_ended = false;
  const auto next = [&]() -> const google::protobuf::Message* {
    if (has_ended) return nullptr;
    absl::StatusOr<std::string> bytes = file->read(protocol::kPieceBytes);
    status = bytes.status();
    piece.set_bytes(std::move(bytes).value_or(""));
    has_ended = piece.bytes().empty();
    return &piece;
  };
  v1::Restoration restored;
  const absl::Status sent = (*connection)->call(next, restored, absl::OkStatus);
  status.Update(sent);
  if (!status.ok()) return cache::about(flags.path, status);
  std::cout << "Restored " << restored.results() << " results, " << restored.modules()
            << " modules, " << restored.releases() << " releases and " << restored.channels()
            << " channels.\n"
            << (restored.took_keys()
                    ? "The signing keys are the backup's.\n"
                    : "The daemon kept its own signing keys and tokens; --replace-keys takes the "
                      "backup's.\n");
  if (restored.tokens() != 0) {
    std::cout << "Restored " << restored.tokens()
              << " tokens. Revoke again any that was revoked after the backup.\n";
  }
  return Exit::kSuccess;
}

}  // namespace kiln::cli
