// What the layer records on a device, on its way to the farm.

#pragma once

#include "client/connection.h"
#include "client/device/folder.h"

namespace kiln::device {

// Makes the folder that a game of the title records to. Fails if it is full.
absl::StatusOr<std::filesystem::path> open_capture_folder(const Folder& folder,
                                                          const cache::Title& title);

struct Contribution {
  // Distinct pipelines that the release had, and those that were new to it.
  uint64_t known = 0;
  uint64_t sent = 0;
  // Why each of the others cannot be replayed.
  std::vector<absl::Status> skipped;
  // Why some files are still waiting.
  absl::Status failure;
};

// Removes each file that is finished, once the daemon has its pipelines. Only what is new is
// counted in a file that is still being written.
Contribution send_captures(client::Connection& connection, const Folder& folder,
                           const cache::Title& title, const std::string& release);

}  // namespace kiln::device
