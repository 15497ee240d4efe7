// Where things are in a tree of unpacked packages, and how to run a program against them.

#pragma once

#include <absl/status/statusor.h>
#include <kiln/internal/replay.pb.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "mesa/shelf.h"

namespace kiln::mesa {

// Those that exist, in the order in which they are searched.
std::vector<std::filesystem::path> library_folders(const std::filesystem::path& tree,
                                                   const std::string& architecture);

// The command that runs `program` with the tree's libraries and Kiln's shim, under an emulator if
// it must, and what it needs to read. The program sees `name` as its own. FailedPrecondition,
// naming it, if this machine lacks a part.
absl::StatusOr<internal::Confinement> command_in_tree(const DriverBuild& build,
                                                      const std::filesystem::path& program,
                                                      const std::string& name);

std::filesystem::path host_program(const DriverBuild& build);

}  // namespace kiln::mesa
