// A few pipelines and GPUs, for tests that have no corpus and no peers.

#pragma once

#include <kiln/internal/replay.pb.h>

#include <string>
#include <vector>

namespace kiln::test {

// Two graphics pipelines with one vertex shader, then two compute pipelines. If `program` is given,
// it is the name of the one that made them.
std::vector<internal::ReplayRequest> sample_pipelines(const std::string& program = {});

// Profiles with only what the shim reads.
v1::DriverProfile tiger_lake();
v1::DriverProfile haswell();

}  // namespace kiln::test
