// The keys that sign requests to S3.

#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <string>

namespace kiln::cache::s3 {

struct Credentials {
  // The profile `default` of a file in the form of ~/.aws/credentials, whose heading is optional.
  static absl::StatusOr<Credentials> read(const std::filesystem::path& path);
  // Also removes them from the environment, which compile workers would inherit.
  static absl::StatusOr<Credentials> take_from_environment();

  std::string key_id;
  std::string secret;
  // Only temporary keys have one.
  std::string session_token;
};

}  // namespace kiln::cache::s3
