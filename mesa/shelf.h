// The Mesa builds that the operator has given the farm, as trees of unpacked packages.

#pragma once

#include <absl/status/statusor.h>
#include <kiln/v1/driver_profile.pb.h>

#include <filesystem>
#include <string>
#include <vector>

namespace kiln::mesa {

// One driver in one tree.
struct DriverBuild {
  v1::DriverProfile::Driver driver;
  std::string architecture;
  std::string build_id;
  std::filesystem::path tree;
  std::filesystem::path library;
  // The folder with Kiln's jail, and under it each architecture's host and shim.
  std::filesystem::path programs;
};

// lib/kiln, found from the running program.
std::filesystem::path installed_programs();

// It reads the folders at each call, so a new tree needs no restart. For any number of threads.
class Shelf {
 public:
  // Each is a tree, such as "/", or a folder of trees.
  explicit Shelf(std::vector<std::filesystem::path> folders,
                 std::filesystem::path programs = installed_programs())
      : folders_(std::move(folders)), programs_(std::move(programs)) {}

  std::vector<DriverBuild> builds() const;

  // FailedPrecondition if this machine cannot build for the profile. The message is for the client,
  // and names what is lacking: the build id, an emulator, or how lavapipe's CPU differs.
  absl::StatusOr<DriverBuild> find(const v1::DriverProfile& profile) const;

 private:
  std::vector<std::filesystem::path> folders_;
  std::filesystem::path programs_;
};

}  // namespace kiln::mesa
