// The service's little mutable state, such as tokens: in the store on one machine, and in
// JetStream's key-value store on several.

#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace kiln::cache {
class Store;
}

namespace kiln::server {

// For any number of threads. A read sees every write that has returned, on any node, and so may
// take a round trip. A failure is a status, never an absence.
//
// A key is any bytes, best as a path such as "tokens/ID": listing is quickest up to a slash.
class Ledger {
 public:
  static constexpr size_t kMaxKeyBytes = 512;
  static constexpr size_t kMaxValueBytes = size_t{512} << 10;

  enum class Version : uint64_t { kAbsent = 0 };
  struct Entry {
    std::string key;
    std::string value;
    Version version = Version::kAbsent;
  };

  virtual ~Ledger() = default;

  virtual absl::StatusOr<std::optional<Entry>> get(const std::string& key) const = 0;
  // In order of key.
  virtual absl::StatusOr<std::vector<Entry>> list(const std::string& prefix) const = 0;
  // Durable on return. Aborted unless the key is at `expected`; with none, it always writes.
  absl::StatusOr<Version> put(const std::string& key, const std::string& value,
                              std::optional<Version> expected = std::nullopt);
  // Succeeds if the key is absent.
  virtual absl::Status erase(const std::string& key) = 0;

  // Writes what `edit` makes of the value, and starts again if another writer came between.
  using Edit = absl::FunctionRef<absl::StatusOr<std::string>(const std::optional<std::string>&)>;
  absl::Status change(const std::string& key, Edit edit);

 private:
  virtual absl::StatusOr<Version> write(const std::string& key, const std::string& value,
                                        std::optional<Version> expected) = 0;
};

// In rows of the store, which must outlive it. Backups leave it out.
std::unique_ptr<Ledger> make_local_ledger(cache::Store& store);

}  // namespace kiln::server
