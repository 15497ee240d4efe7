// The service's signing keys. They lie in one private file, which no worker can open, or in a
// cluster in the ledger, which only front ends read.

#pragma once

#include <kiln/internal/release.pb.h>

#include <filesystem>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "cache/file.h"
#include "cache/pack/signing.h"
#include "server/cluster/ledger.h"

namespace kiln::server {

// For any number of threads.
class KeyRing {
 public:
  // Makes the file, with one key, if it is not there.
  static absl::StatusOr<std::unique_ptr<KeyRing>> open(std::filesystem::path path);
  // The same in a ledger, where it sees another node's change within a second.
  static absl::StatusOr<std::unique_ptr<KeyRing>> open(Ledger& ledger);

  std::vector<cache::SigningKey> keys() const;
  v1::Signed sign(const google::protobuf::MessageLite& statement) const {
    return cache::sign(statement, keys());
  }
  google::protobuf::RepeatedPtrField<v1::Signed> changes() const;

  absl::StatusOr<v1::Keys> manage(const v1::ManageKeysRequest& request);

  // The keys and their changes, as the file holds them.
  absl::StatusOr<std::string> save();
  // Whether these are newer than the saved ones, or may be.
  bool has_rotated() const { return !changes().empty(); }
  absl::Status restore(const std::string& saved);

 private:
  KeyRing() = default;

  // These need `changing_`.
  absl::Status read();
  absl::Status change(Ledger::Edit edit);
  absl::Status adopt(const std::string& saved);

  // One of the two.
  std::filesystem::path path_;
  Ledger* ledger_ = nullptr;

  std::mutex changing_;
  std::string saved_;
  mutable std::mutex mutex_;
  std::vector<cache::SigningKey> keys_;
  google::protobuf::RepeatedPtrField<v1::Signed> changes_;
  std::jthread reader_;
};

}  // namespace kiln::server
