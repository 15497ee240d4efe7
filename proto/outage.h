// The failure of a server that the service depends on. It passes, so the same request can be sent
// again.

#pragma once

#include <absl/status/status.h>

#include <string>
#include <string_view>

namespace kiln::protocol {

// A result carries no code, so its message shows that it may be retried.
constexpr std::string_view kTryAgain = "; try again";

inline absl::Status outage(std::string cause) {
  return absl::UnavailableError(cause.append(kTryAgain));
}

}  // namespace kiln::protocol
