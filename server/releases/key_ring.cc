#include "server/releases/key_ring.h"

#include <algorithm>

#include "cache/digest.h"
#include "cache/file.h"
#include "server/cluster/threads.h"

namespace kiln::server {
namespace {

using cache::Digest;
using cache::SigningKey;

// Each signs everything, so each makes every answer slower.
constexpr size_t kMaxKeys = 8;
constexpr const char* kLedgerKey = "signing-keys";

struct Ring {
  std::vector<SigningKey> keys;
  google::protobuf::RepeatedPtrField<v1::Signed> changes;
};

// A damaged seed would be a sound key that no device trusts, so the file starts with its digest.
absl::StatusOr<Ring> read_ring(const std::string& saved) {
  const std::string payload = saved.substr(std::min(saved.size(), Digest::kSize));
  internal::KeyFile file;
  Ring ring;
  if (saved.starts_with(Digest::of(payload).view()) && file.ParseFromString(payload)) {
    for (const std::string& seed : file.seeds()) {
      if (const auto key = SigningKey::from_seed(seed)) ring.keys.push_back(*key);
    }
  }
  ring.changes = file.changes();
  if (!ring.keys.empty()) return ring;
  return absl::DataLossError("the signing keys are damaged; restore the file from a backup");
}

std::string write_ring(const Ring& ring) {
  internal::KeyFile file;
  for (const SigningKey& key : ring.keys) file.add_seeds(key.seed());
  *file.mutable_changes() = ring.changes;
  const std::string payload = file.SerializeAsString();
  return Digest::of(payload).bytes() + payload;
}

absl::StatusOr<std::string> rotate(const std::string& saved, const v1::ManageKeysRequest& request) {
  absl::StatusOr<Ring> ring = read_ring(saved);
  if (!ring.ok()) return ring.status();
  const std::vector<SigningKey> signers = ring->keys;
  v1::KeyChange change;
  if (request.add()) {
    if (signers.size() == kMaxKeys) return absl::ResourceExhaustedError("retire a key first");
    change.set_add(ring->keys.emplace_back(SigningKey::generate()).public_key().bytes());
  } else {
    change.set_retire(request.retire());
    const auto is_leaving = [&](const SigningKey& key) {
      return key.public_key().bytes() == request.retire();
    };
    if (std::erase_if(ring->keys, is_leaving) == 0)
      return absl::NotFoundError("there is no such key");
    if (ring->keys.empty())
      return absl::FailedPreconditionError("add a key before retiring the last");
  }
  *ring->changes.Add() = cache::sign(change, signers);
  return write_ring(*ring);
}

absl::StatusOr<std::string> keep_or_make(const std::optional<std::string>& saved) {
  return saved ? *saved : write_ring({.keys = {SigningKey::generate()}});
}

}  // namespace

absl::StatusOr<std::unique_ptr<KeyRing>> KeyRing::open(std::filesystem::path path) {
  std::unique_ptr<KeyRing> ring(new KeyRing());
  ring->path_ = std::move(path);
  std::error_code error;
  const bool is_new = !std::filesystem::exists(ring->path_, error) && !error;
  absl::Status status = is_new ? ring->change(keep_or_make) : ring->read();
  if (!status.ok()) return status;
  return ring;
}

absl::StatusOr<std::unique_ptr<KeyRing>> KeyRing::open(Ledger& ledger) {
  std::unique_ptr<KeyRing> ring(new KeyRing());
  ring->ledger_ = &ledger;
  if (absl::Status status = ring->change(keep_or_make); !status.ok()) return status;
  // While NATS is out of reach, it goes on with the keys that it has.
  ring->reader_ = repeat(std::chrono::seconds(1), [&ring = *ring] { ring.save().IgnoreError(); });
  return ring;
}

absl::Status KeyRing::read() {
  if (ledger_ == nullptr) {
    const absl::StatusOr<std::string> saved = cache::read_file(path_);
    return cache::about(path_, saved.ok() ? adopt(*saved) : saved.status());
  }
  const auto entry = ledger_->get(kLedgerKey);
  return entry.ok() ? adopt(entry->value_or(Ledger::Entry()).value) : entry.status();
}

absl::Status KeyRing::change(Ledger::Edit edit) {
  absl::StatusOr<std::string> changed;
  absl::Status status;
  if (ledger_ != nullptr) {
    status = ledger_->change(kLedgerKey, [&](const auto& saved) { return changed = edit(saved); });
  } else {
    changed = edit(saved_.empty() ? std::nullopt : std::optional(saved_));
    if (!changed.ok()) return changed.status();
    status = cache::about(
        path_, cache::replace_file(path_, *changed, {.is_durable = true, .is_private = true}));
  }
  return status.ok() ? adopt(*changed) : status;
}

absl::Status KeyRing::adopt(const std::string& saved) {
  absl::StatusOr<Ring> ring = read_ring(saved);
  if (!ring.ok()) return ring.status();
  saved_ = saved;
  const std::lock_guard lock(mutex_);
  keys_ = std::move(ring->keys);
  changes_ = std::move(ring->changes);
  return absl::OkStatus();
}

absl::StatusOr<std::string> KeyRing::save() {
  const std::lock_guard lock(changing_);
  if (absl::Status status = read(); !status.ok()) return status;
  return saved_;
}

absl::Status KeyRing::restore(const std::string& saved) {
  if (const absl::StatusOr<Ring> ring = read_ring(saved); !ring.ok()) return ring.status();
  const std::lock_guard lock(changing_);
  return change([&](const auto& /*replaced*/) { return absl::StatusOr<std::string>(saved); });
}

std::vector<SigningKey> KeyRing::keys() const {
  const std::lock_guard lock(mutex_);
  return keys_;
}

google::protobuf::RepeatedPtrField<v1::Signed> KeyRing::changes() const {
  const std::lock_guard lock(mutex_);
  return changes_;
}

absl::StatusOr<v1::Keys> KeyRing::manage(const v1::ManageKeysRequest& request) {
  const std::lock_guard lock(changing_);
  if (request.add() || request.has_retire()) {
    absl::Status status =
        change([&](const auto& saved) { return rotate(saved.value_or(""), request); });
    if (!status.ok()) return status;
  }
  v1::Keys listed;
  for (const SigningKey& key : keys_) listed.add_keys(key.public_key().bytes());
  return listed;
}

}  // namespace kiln::server
