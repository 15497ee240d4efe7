// Objects in an S3 bucket.

#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <vector>

#include "cache/breaker.h"
#include "cache/s3/transport.h"
#include "cache/store/found.h"

namespace kiln::cache::s3 {

// For any number of threads. Calls on many objects work in parallel, and each request is tried a
// few times. Every failure is Unavailable. Keys may hold letters, digits and "-_./".
class Bucket {
 public:
  struct Setup {
    // http[s]://HOST[:PORT]/BUCKET[/PREFIX]
    std::string url;
    std::string region;
    // Read again as it changes. Default: the environment.
    std::filesystem::path credentials;
    std::filesystem::path authorities;
  };

  struct Object {
    std::string key;
    std::string_view content;
  };

  struct Listed {
    std::string key;
    uint64_t bytes;
    // In seconds since 1970, by the server's clock.
    int64_t written;
  };

  // Sends nothing yet.
  static absl::StatusOr<std::unique_ptr<Bucket>> open(const Setup& setup);

  std::vector<Found<std::string>> get(std::span<const std::string> keys);
  Found<std::string> get(const std::string& key) { return std::move(get({&key, 1}).front()); }
  // The positions of those that are absent.
  absl::StatusOr<std::vector<size_t>> find_lacking(std::span<const std::string> keys);
  // Until `visit` fails.
  absl::Status list(const std::string& prefix,
                    absl::FunctionRef<absl::Status(const Listed&)> visit);

  absl::Status put(std::span<const Object> objects);
  absl::Status put(const Object& object) { return put({&object, 1}); }
  absl::Status erase(std::span<const std::string> keys);

  // Whether the last requests failed.
  bool is_failing() const { return is_failing_; }

 private:
  explicit Bucket(const Setup& setup)
      : setup_(setup), transport_(setup.region, setup.authorities) {}

  std::vector<Exchange> exchanges_for(Exchange::Method method,
                                      std::span<const std::string> keys) const;
  // On success, each has succeeded or found no object.
  absl::Status perform(std::span<Exchange> exchanges);
  absl::Status failure_of(const Exchange& exchange) const;
  Credentials credentials();

  const Setup setup_;
  // Up to the bucket's name; and the prefix, which is empty or ends with a slash.
  std::string root_;
  std::string prefix_;
  Transport transport_;
  Breaker breaker_;
  std::atomic<bool> is_failing_ = false;

  std::mutex mutex_;
  Credentials credentials_;
  std::chrono::steady_clock::time_point credentials_read_;
};

}  // namespace kiln::cache::s3
