#include "server/cluster/ledger.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include <array>
#include <cstring>
#include <mutex>

#include "cache/file.h"
#include "cache/store.h"

namespace kiln::server {
namespace {

// A row's payload is the version, and then the value.
class LocalLedger final : public Ledger {
 public:
  explicit LocalLedger(cache::Database& database) : database_(database) {}

  absl::StatusOr<std::optional<Entry>> get(const std::string& key) const override {
    const std::string name = name_of(key);
    const absl::StatusOr<std::string> value = database_.get(name);
    if (absl::IsNotFound(value.status())) return std::nullopt;
    const auto payload = value.ok() ? cache::unseal(name, *value) : std::nullopt;
    Version version{};
    if (!payload || payload->size() < sizeof version) {
      return absl::DataLossError(absl::StrCat("the ledger's entry '", absl::CHexEscape(key),
                                              "' is damaged; run `kiln fsck --repair`"));
    }
    std::memcpy(&version, payload->data(), sizeof version);
    return Entry{key, std::string(payload->substr(sizeof version)), version};
  }

  absl::StatusOr<std::vector<Entry>> list(const std::string& prefix) const override {
    std::vector<Entry> entries;
    absl::Status status = database_.list(name_of(prefix), [&](const auto& row) {
      absl::StatusOr<std::optional<Entry>> entry = get(std::string(row.name.substr(1)));
      if (entry.ok() && *entry) entries.push_back(std::move(**entry));
      return entry.status();
    });
    if (!status.ok()) return status;
    return entries;
  }

  absl::Status erase(const std::string& key) override {
    const std::lock_guard lock(writing_);
    return database_.erase_durably(name_of(key));
  }

 private:
  static std::string name_of(const std::string& key) { return cache::kLedgerPrefix + key; }

  absl::StatusOr<Version> write(const std::string& key, const std::string& value,
                                std::optional<Version> expected) override {
    const std::lock_guard lock(writing_);
    if (expected) {
      const absl::StatusOr<std::optional<Entry>> entry = get(key);
      if (!entry.ok()) return entry.status();
      if (entry->value_or(Entry()).version != *expected)
        return absl::AbortedError("it has changed");
    }
    // No two writes share it, even of a key that was erased between them.
    const Version version{database_.sequence() + 1};
    const std::string name = name_of(key);
    const cache::Database::Row row{
        name,
        cache::seal(name,
                    std::string(reinterpret_cast<const char*>(&version), sizeof version) + value)};
    if (absl::Status status = database_.put(std::array{&row}); !status.ok()) {
      return cache::about("cannot write to the store", status);
    }
    return version;
  }

  cache::Database& database_;
  std::mutex writing_;
};

}  // namespace

absl::StatusOr<Ledger::Version> Ledger::put(const std::string& key, const std::string& value,
                                            std::optional<Version> expected) {
  if (key.size() > kMaxKeyBytes || value.size() > kMaxValueBytes) {
    return absl::ResourceExhaustedError(absl::StrCat("an entry of the ledger has at most ",
                                                     kMaxKeyBytes, " bytes of key and ",
                                                     kMaxValueBytes, " of value"));
  }
  return write(key, value, expected);
}

absl::Status Ledger::change(const std::string& key, Edit edit) {
  for (;;) {
    const absl::StatusOr<std::optional<Entry>> entry = get(key);
    if (!entry.ok()) return entry.status();
    const absl::StatusOr<std::string> value =
        edit(*entry ? std::optional((*entry)->value) : std::nullopt);
    if (!value.ok()) return value.status();
    absl::Status status = put(key, *value, *entry ? (*entry)->version : Version::kAbsent).status();
    if (!absl::IsAborted(status)) return status;
  }
}

std::unique_ptr<Ledger> make_local_ledger(cache::Store& store) {
  return std::make_unique<LocalLedger>(store.database());
}

}  // namespace kiln::server
