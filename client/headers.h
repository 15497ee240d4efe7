// Finds the files that OpenCL C may include, since the compiler sees only those that it is sent.
//
// It reads text and evaluates no condition, so it may find more than the compiler will use. Needs
// only the C++ library.

#pragma once

#include <string>
#include <vector>

#include "client/opencl/build.h"

namespace kiln::opencl {

inline constexpr size_t kMaxHeaders = 4096;
inline constexpr size_t kMaxHeaderBytes = size_t{64} << 20;

// Looks beside the including file, beside the source, and in the options' -I folders. A source with
// no path lies in the working folder, and a header that is given already wins over a file. Leaves
// out what is unreadable or past the limits, and the compiler then names the file that it lacks.
void gather_headers(const Header& source, const std::string& options, std::vector<Header>& headers);

}  // namespace kiln::opencl
