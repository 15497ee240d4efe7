// Carries bytes to the daemon and back. It is a module of its own, so that gRPC, with its threads
// and OpenSSL, stays out of a process until a miss needs it.

#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <chrono>
#include <string_view>

#include "client/access/credentials.h"

namespace kiln::library {

using Deadline = std::chrono::steady_clock::time_point;

struct LinkAddress {
  const char* uri;
  bool is_local;
  bool uses_tls;
  const client::Credentials& credentials;
};

// For any number of threads.
class Link {
 public:
  virtual ~Link() = default;

  // Sends one message, and passes each of the answer's to `take`. If that fails, so does the call.
  virtual absl::Status call(const char* method, std::string_view request, Deadline deadline,
                            absl::FunctionRef<absl::Status(std::string_view)> take) = 0;
};

// The module's one export. The caller owns the result.
extern "C" [[gnu::visibility("default")]] Link* kiln_new_link(const LinkAddress& address);

}  // namespace kiln::library
