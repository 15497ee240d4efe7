// What the operator chooses for Mesa targets.

#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace kiln::server {

struct MesaOptions {
  // Each is a tree of unpacked packages, or a folder of such trees.
  std::vector<std::filesystem::path> drivers;
  // A profile is retired this long after a device last synced with it.
  double keep_days = 30;
  // The pipelines that devices may send for one release.
  uint64_t max_captured = 100'000;
  bool without_landlock = false;
};

}  // namespace kiln::server
