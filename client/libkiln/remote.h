// The calls of kiln.v1.Devices. Until the first, nothing is loaded, started or connected.

#pragma once

#include <kiln/v1/devices.pb.h>

#include <atomic>
#include <future>
#include <mutex>

#include "cache/pack/pack.h"
#include "cache/pack/trust.h"
#include "client/libkiln/link.h"
#include "proto/address.h"

namespace kiln::library {

// For any number of threads. Errors name the daemon.
class Remote {
 public:
  struct Answer {
    // Whether the daemon has taken the request's counts.
    bool is_counted = false;
    absl::StatusOr<cache::Pack> pack;
  };

  // Credentials that could not be read fail each call, and leave the packs to serve.
  Remote(std::vector<protocol::Address> addresses, absl::StatusOr<client::Credentials> credentials);

  Answer obtain(const v1::ObtainRequest& request, cache::Trust trust, Deadline deadline);
  absl::Status report(const v1::Usage& usage, Deadline deadline);

  absl::Status about(const absl::Status& status) const;

 private:
  absl::Status call(const char* method, const std::string& request, Deadline deadline,
                    absl::FunctionRef<absl::Status(std::string_view)> take);

  const std::vector<protocol::Address> addresses_;
  const absl::StatusOr<client::Credentials> credentials_;
  const std::filesystem::path module_;
  std::once_flag load_;
  // One for each address.
  std::shared_future<absl::StatusOr<std::vector<std::unique_ptr<Link>>>> links_;
  // The one to try first.
  std::atomic<size_t> current_ = 0;
};

}  // namespace kiln::library
