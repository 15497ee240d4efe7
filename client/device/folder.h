// What a device keeps: its pinned keys, and a pack for each title and target. docs/fleet.md lists
// the files. Readers need no lock, as files are only ever replaced by renaming.

#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <vector>

#include "cache/file.h"
#include "cache/pack/pack.h"
#include "cache/pack/trust.h"
#include "cache/title.h"

namespace kiln::device {

class Folder {
 public:
  // With an empty path: KILN_DEVICE_DIR, or else `kiln` in XDG_DATA_HOME or ~/.local/share.
  static absl::StatusOr<Folder> at(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  // The target has its defaults filled in.
  std::filesystem::path pack_path(const cache::Title& title, const v1::Target& target) const;
  std::vector<std::filesystem::path> pack_paths() const;
  std::filesystem::path trust_path() const { return path_ / "trusted-keys"; }
  // Mesa's cache folder, for every title.
  std::filesystem::path mesa_path() const { return path_ / "mesa"; }
  // What has been made there from a pack.
  std::vector<std::filesystem::path> database_files(const std::filesystem::path& pack) const;
  std::filesystem::path capture_path(const cache::Title& title) const;

  absl::StatusOr<cache::Trust> read_trust() const;
  // The same, but no key is an error that says how to pin one.
  absl::StatusOr<cache::Trust> require_trust() const;
  // NotFound if there is none.
  absl::StatusOr<cache::Pack> open_pack(const cache::Title& title, const v1::Target& target) const;
  absl::StatusOr<cache::Pack> open_pack(const cache::Title& title, const v1::Target& target,
                                        const cache::PublicKeys& keys) const;
  // Any pack that the pinned keys have signed.
  absl::StatusOr<cache::Pack> open_pack(const std::filesystem::path& path) const;

  // Makes the folder, and waits for other writers. Hold the result for all that follows.
  absl::StatusOr<cache::Descriptor> lock() const;
  absl::Status write_trust(const cache::Trust& trust) const;
  // Refuses a pointer that is older than one seen before, and remembers any other.
  absl::Status admit(const v1::Pointer& pointer) const;
  // Random bytes that tell this device from others. They are made when first asked for.
  absl::StatusOr<std::string> device_id() const;
  // With its database.
  absl::Status remove(const std::filesystem::path& pack) const;
  // Removes the packs that were synced longest ago, but none of `kept`, until `bytes` more fit.
  // Removes nothing if they cannot.
  absl::Status make_room(uint64_t bytes, uint64_t budget,
                         const std::set<std::filesystem::path>& kept) const;

 private:
  explicit Folder(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
};

// Fails if a pack that is signed is not for that title and target.
absl::Status check_subject(const v1::Edition& edition, const cache::Title& title,
                           const v1::Target& target);

}  // namespace kiln::device
