// Turns a device's packs for Mesa into the databases that Mesa reads.
//
// A database is two files, which cannot be replaced as one. So each pack has two names for its
// database, and a game is told both: whenever it starts its driver, one of them is whole.

#pragma once

#include <kiln/v1/driver_profile.pb.h>

#include <map>
#include <span>

#include "client/device/folder.h"

namespace kiln::device {

// No database of the edition is larger. Zero unless it is for Mesa.
uint64_t most_database_bytes(const v1::Edition& edition);

enum class Scrutiny : uint8_t { kTrustStamp, kReadThrough };

// Does nothing if the pack is not for Mesa, or its database is there. Returns whether it wrote one.
// Hold the folder's lock.
absl::StatusOr<bool> install_database(const Folder& folder, const std::filesystem::path& pack_path,
                                      Scrutiny scrutiny);

// Removes the title's packs for these drivers' GPUs, but for their own and those that are `kept`.
// Another GPU's stay, as it may only be hidden from this process.
absl::Status remove_other_drivers(const Folder& folder, const cache::Title& title,
                                  std::span<const v1::DriverProfile> drivers,
                                  std::span<const v1::Target> kept);

// The variables under which a game reads the title's databases for these profiles. NotFound if
// none of them has been synced.
absl::StatusOr<std::map<std::string, std::string>> database_environment(
    const Folder& folder, const cache::Title& title, std::span<const v1::DriverProfile> profiles);

}  // namespace kiln::device
