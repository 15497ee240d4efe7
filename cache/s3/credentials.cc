#include "cache/s3/credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "cache/file.h"

namespace kiln::cache::s3 {
namespace {

// A file has the same names, in lower case.
constexpr std::array kFields = {std::pair("AWS_ACCESS_KEY_ID", &Credentials::key_id),
                                std::pair("AWS_SECRET_ACCESS_KEY", &Credentials::secret),
                                std::pair("AWS_SESSION_TOKEN", &Credentials::session_token)};

absl::StatusOr<Credentials> checked(Credentials credentials, const char* if_lacking) {
  if (credentials.key_id.empty() || credentials.secret.empty()) {
    return absl::InvalidArgumentError(if_lacking);
  }
  // They go into headers.
  if (!std::ranges::all_of(credentials.key_id + credentials.session_token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("S3's key id and session token must be visible ASCII");
  }
  return credentials;
}

}  // namespace

absl::StatusOr<Credentials> Credentials::read(const std::filesystem::path& path) {
  const absl::StatusOr<std::string> text = read_file(path);
  if (!text.ok()) return about(path, text.status());
  Credentials credentials;
  bool is_default = true;
  for (absl::string_view line : absl::StrSplit(absl::StripPrefix(*text, "\xef\xbb\xbf"), '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (absl::StartsWith(line, "[")) is_default = line == "[default]";
    const std::pair<absl::string_view, absl::string_view> setting =
        absl::StrSplit(line, absl::MaxSplits('=', 1));
    for (const auto& [name, field] : kFields) {
      if (is_default && absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(setting.first), name)) {
        credentials.*field = std::string(absl::StripAsciiWhitespace(setting.second));
      }
    }
  }
  const auto result = checked(std::move(credentials),
                              "it needs aws_access_key_id and aws_secret_access_key, in [default]");
  return result.ok() ? result : about(path, result.status());
}

absl::StatusOr<Credentials> Credentials::take_from_environment() {
  Credentials credentials;
  for (const auto& [name, field] : kFields) {
    if (const char* const value = std::getenv(name)) {
      credentials.*field = std::string(absl::StripAsciiWhitespace(value));
    }
    unsetenv(name);
  }
  return checked(std::move(credentials),
                 "the bucket needs --s3-credentials, or AWS_ACCESS_KEY_ID and "
                 "AWS_SECRET_ACCESS_KEY in the environment");
}

}  // namespace kiln::cache::s3
