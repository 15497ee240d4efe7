// Asks a GPU's kernel driver all that Mesa would.

#pragma once

#include <kiln/v1/driver_profile.pb.h>

#include <filesystem>

namespace kiln::mesa {

// It has no answers if the kernel driver is one that the shim cannot stand in for, and no name
// either if the node cannot be opened.
v1::KernelDevice ask_kernel(const std::filesystem::path& render_node);

}  // namespace kiln::mesa
