#include "server/admin/backup.h"

#include <absl/strings/str_cat.h>

#include <cstring>
#include <ranges>

#include "proto/protocol.h"
#include "server/releases/catalogue.h"

namespace kiln::server {
namespace {

using cache::Digest;
using cache::Table;
using Row = cache::Database::Row;

constexpr std::string_view kMagic = "KILNBACK";
// The names of the records that follow the rows.
constexpr std::string_view kTokenRecord = "token";
constexpr std::string_view kKeysRecord = "keys";
constexpr std::string_view kEndRecord = "end";
constexpr size_t kWriteBytes = size_t{8} << 20;
// What reading one more object counts for.
constexpr size_t kRequestBytes = size_t{8} << 10;
constexpr uint32_t kMaxRecordBytes = uint32_t{1} << 30;

struct RecordHead {
  uint32_t name_bytes = 0;
  uint32_t value_bytes = 0;
};

// A row's seal covers all of it, so chaining the seals shows a record that was lost.
Digest chained(const Digest& before, std::string_view value) {
  return Digest::of_joined({before.view(), value.substr(0, Digest::kSize)});
}

absl::Status damaged() {
  return absl::DataLossError("the backup is damaged or cut off; none of its releases was restored");
}

// Never from a cache, which may have what the bucket has lost.
std::vector<cache::Found<std::string>> read_values(const cache::Store& store,
                                                   std::span<const std::string> names) {
  if (store.shared() != nullptr) return store.shared()->get(names);
  std::vector<cache::Found<std::string>> values(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    if (auto value = store.database().get(names[i]); value.ok()) values[i] = *std::move(value);
  }
  return values;
}

using VisitRow = absl::FunctionRef<absl::Status(std::string_view name, std::string_view value)>;

absl::Status for_each_own_row(const cache::Database& database, VisitRow visit) {
  // Only upkeep erases what a release needs, so the listing has all that the snapshot does.
  const cache::Database::Snapshot snapshot = database.snapshot();
  for (const cache::TableInfo& info : cache::kTables) {
    absl::Status status = database.list(prefix_of(info.table), [&](const auto& row) {
      const absl::StatusOr<std::string> value = database.get(row.name, snapshot);
      return absl::IsNotFound(value.status()) ? absl::OkStatus()
                                              : visit(row.name, value.value_or(""));
    });
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

// A bucket has no snapshot. But nothing is removed meanwhile, and a row is written after those that
// it refers to, so listing the tables backwards finds them all.
absl::Status for_each_shared_row(cache::SharedRows& shared, VisitRow visit) {
  const absl::StatusOr<std::unique_ptr<cache::Lock>> upkeep = shared.lock_for_upkeep();
  if (!upkeep.ok()) return upkeep.status();
  std::vector<std::vector<std::string>> pages;
  for (const cache::TableInfo& info : std::views::reverse(cache::kTables)) {
    uint64_t bytes = kWriteBytes;
    absl::Status status = shared.list(prefix_of(info.table), [&](const auto& row) {
      if (bytes >= kWriteBytes) {
        pages.emplace_back();
        bytes = 0;
      }
      pages.back().emplace_back(row.name);
      bytes += row.bytes + kRequestBytes;
      return absl::OkStatus();
    });
    if (!status.ok()) return status;
  }
  for (; !pages.empty(); pages.pop_back()) {
    const std::vector<cache::Found<std::string>> values = shared.get(pages.back());
    for (size_t i = 0; i < values.size(); ++i) {
      absl::Status status = values[i].outage();
      if (status.ok()) status = visit(pages.back()[i], values[i].value_or(""));
      if (!status.ok()) return status;
    }
  }
  return (*upkeep)->check();
}

class Restorer {
 public:
  Restorer(cache::Store& store, absl::FunctionRef<bool(v1::RestoreRequest&)> read)
      : store_(store), read_(read) {}

  absl::StatusOr<v1::Restoration> run(Secrets secrets) {
    KeyRing& keys = secrets.keys;
    if (take(kMagic.size()) != kMagic) return absl::InvalidArgumentError("not a Kiln backup");
    std::optional<Row> record = next_record();
    if (!record || record->name != cache::kFormatRow) return damaged();
    if (const std::string format = payload_of(*record);
        format != std::to_string(cache::kStoreFormat)) {
      return absl::FailedPreconditionError(
          absl::StrCat("the backup is of a store of format ", format));
    }
    while ((record = next_record()) && record->name != kKeysRecord) {
      if (absl::Status status = add(*std::move(record)); !status.ok()) return status;
    }
    const std::string expected = chain_.bytes();
    const std::optional<Row> end = record ? next_record() : std::nullopt;
    if (!end || end->name != kEndRecord || payload_of(*end) != expected || take(1))
      return damaged();

    const absl::StatusOr<bool> has_release = has_any_release(store_);
    if (!has_release.ok()) return has_release.status();
    const bool is_in_use = *has_release || keys.has_rotated();
    const bool is_same = keys.save().value_or("") == payload_of(*record);
    restoration_.set_took_keys(is_same || replaces_keys_ || !is_in_use);
    // The keys first: once there is a release, a second try would not take them.
    absl::Status status =
        restoration_.took_keys() ? keys.restore(payload_of(*record)) : absl::OkStatus();
    // A service that keeps its own keys is another one, which the backup's tokens must not open.
    if (status.ok() && restoration_.took_keys()) status = restore_tokens(secrets.tokens);
    if (status.ok()) status = write(pending_);
    if (status.ok()) status = write(catalogue_);
    if (!status.ok()) return status;
    return restoration_;
  }

 private:
  static std::string payload_of(const Row& record) { return record.value.substr(Digest::kSize); }

  std::optional<std::string> take(size_t count) {
    std::string bytes;
    while (bytes.size() < count) {
      if (unread_.empty()) {
        if (!read_(piece_)) return std::nullopt;
        replaces_keys_ |= piece_.replace_keys();
        unread_ = piece_.bytes();
      }
      const std::string_view some = unread_.substr(0, count - bytes.size());
      bytes += some;
      unread_.remove_prefix(some.size());
    }
    return bytes;
  }

  std::optional<Row> next_record() {
    RecordHead head;
    const std::optional<std::string> bytes = take(sizeof head);
    if (bytes) std::memcpy(&head, bytes->data(), sizeof head);
    if (head.name_bytes == 0 || std::max(head.name_bytes, head.value_bytes) > kMaxRecordBytes)
      return std::nullopt;
    Row record{take(head.name_bytes).value_or(""), take(head.value_bytes).value_or("")};
    if (!cache::unseal(record.name, record.value)) return std::nullopt;
    chain_ = chained(chain_, record.value);
    return record;
  }

  absl::Status restore_tokens(Tokens& tokens) {
    for (const std::string& saved : tokens_) {
      const absl::StatusOr<bool> was_lacking = tokens.restore(saved);
      if (!was_lacking.ok()) return was_lacking.status();
      restoration_.set_tokens(restoration_.tokens() + *was_lacking);
    }
    return absl::OkStatus();
  }

  absl::Status add(Row row) {
    if (row.name == kTokenRecord) {
      tokens_.push_back(payload_of(row));
      return absl::OkStatus();
    }
    if (cache::info_of(row.name) == nullptr) {
      return absl::FailedPreconditionError("the backup has rows of a newer Kiln");
    }
    if (is_kept_as(cache::Keeping::kRoot, row.name)) {
      catalogue_.push_back(std::move(row));
      return absl::OkStatus();
    }
    pending_bytes_ += row.name.size() + row.value.size();
    pending_.push_back(std::move(row));
    if (pending_bytes_ < kWriteBytes) return absl::OkStatus();
    pending_bytes_ = 0;
    return write(pending_);
  }

  absl::Status write(std::vector<Row>& rows) {
    std::vector<std::string> names;
    names.reserve(rows.size());
    for (const Row& row : rows) names.push_back(row.name);
    const std::vector<cache::Found<std::string>> present = read_values(store_, names);
    cache::Update lacking;
    for (size_t i = 0; i < rows.size(); ++i) {
      Row& row = rows[i];
      if (!present[i].outage().ok()) return present[i].outage();
      if (present[i] && cache::unseal(row.name, *present[i])) continue;
      switch (cache::table_of(row.name)) {
        case Table::kArtifacts: restoration_.set_results(restoration_.results() + 1); break;
        case Table::kModules: restoration_.set_modules(restoration_.modules() + 1); break;
        case Table::kReleases: restoration_.set_releases(restoration_.releases() + 1); break;
        case Table::kChannels: restoration_.set_channels(restoration_.channels() + 1); break;
        default: break;
      }
      lacking.add_sealed(std::move(row));
    }
    rows.clear();
    return store_.publish({&lacking, 1});
  }

  cache::Store& store_;
  const absl::FunctionRef<bool(v1::RestoreRequest&)> read_;
  v1::RestoreRequest piece_;
  std::string_view unread_;
  bool replaces_keys_ = false;
  Digest chain_;

  std::vector<Row> pending_;
  size_t pending_bytes_ = 0;
  std::vector<Row> catalogue_;
  std::vector<std::string> tokens_;
  v1::Restoration restoration_;
};

}  // namespace

absl::Status write_backup(const cache::Store& store, Secrets secrets,
                          absl::FunctionRef<absl::Status(const v1::BackupPiece&)> send) {
  const absl::StatusOr<std::string> saved_keys = secrets.keys.save();
  if (!saved_keys.ok()) return saved_keys.status();
  std::string pending(kMagic);
  Digest chain;
  absl::Status sending;
  const auto send_piece = [&](std::string bytes) {
    v1::BackupPiece piece;
    piece.set_bytes(std::move(bytes));
    if (sending.ok()) sending = send(piece);
  };
  const auto add = [&](std::string_view name, std::string_view value) {
    const RecordHead head{static_cast<uint32_t>(name.size()), static_cast<uint32_t>(value.size())};
    pending.append(reinterpret_cast<const char*>(&head), sizeof head).append(name).append(value);
    chain = chained(chain, value);
    if (pending.size() > protocol::kPieceBytes) {
      pending = std::string(protocol::send_leading_pieces(pending, send_piece));
    }
  };

  add(cache::kFormatRow, cache::seal(cache::kFormatRow, std::to_string(cache::kStoreFormat)));
  const auto add_row = [&](std::string_view name, std::string_view value) {
    if (!cache::unseal(name, value)) {
      return absl::DataLossError(cache::describe_row(name) +
                                 " is damaged; run `kiln fsck --repair`");
    }
    add(name, value);
    return sending;
  };
  absl::Status status = store.shared() != nullptr ? for_each_shared_row(*store.shared(), add_row)
                                                  : for_each_own_row(store.database(), add_row);
  if (!status.ok()) return status;
  // After the rows, which may take long, so that the latest revocations are in it.
  const absl::StatusOr<std::vector<std::string>> tokens = secrets.tokens.save();
  if (!tokens.ok()) return tokens.status();
  for (const std::string& token : *tokens) add(kTokenRecord, cache::seal(kTokenRecord, token));
  add(kKeysRecord, cache::seal(kKeysRecord, *saved_keys));
  add(kEndRecord, cache::seal(kEndRecord, chain.view()));
  send_piece(std::move(pending));
  return sending;
}

absl::StatusOr<v1::Restoration> restore_backup(cache::Store& store, Secrets secrets,
                                               absl::FunctionRef<bool(v1::RestoreRequest&)> read) {
  return Restorer(store, read).run(secrets);
}

}  // namespace kiln::server
