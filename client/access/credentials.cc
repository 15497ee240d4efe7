#include "client/access/credentials.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <cstdlib>

#include "cache/file.h"
#include "proto/token.h"

namespace kiln::client {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* const value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

// The error must not repeat the text, which may be a secret all the same.
absl::Status take_token(const std::string& text, std::string& token) {
  token = protocol::only_line_of(text);
  if (protocol::is_secret(token)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("is not a token: one is ", protocol::kSecretPrefix,
                                                 " and ", 2 * protocol::kSecretBytes,
                                                 " hex digits"));
}

absl::Status take_pem(const std::string& text, std::string& pem) {
  pem = text;
  return absl::StrContains(text, "-----BEGIN ") ? absl::OkStatus()
                                                : absl::InvalidArgumentError("is not in PEM");
}

}  // namespace

absl::StatusOr<Credentials> Credentials::read(const fs::path& folder) {
  absl::Status status;
  const auto read_if_there = [&](const char* name, auto take, std::string& into) {
    const fs::path path = folder / name;
    std::error_code error;
    if (!fs::exists(path, error) && !error) return;
    const absl::StatusOr<std::string> text = cache::read_file(path);
    status.Update(cache::about(path, text.ok() ? take(*text, into) : text.status()));
  };
  Credentials read;
  read_if_there(protocol::kTokenFile, take_token, read.token);
  read_if_there(protocol::kAuthorityFile, take_pem, read.authorities);
  read_if_there(protocol::kCertificateFile, take_pem, read.certificate);
  read_if_there(protocol::kKeyFile, take_pem, read.key);
  if (!status.ok()) return status;

  const auto refuse = [&](const std::string& fault) {
    return cache::about(folder, absl::InvalidArgumentError(fault));
  };
  if (read.certificate.empty() != read.key.empty()) {
    return refuse(
        absl::StrCat("has only one of ", protocol::kCertificateFile, " and ", protocol::kKeyFile));
  }
  if (read.token.empty() && read.authorities.empty() && read.certificate.empty()) {
    return refuse(absl::StrCat("is not a folder of credentials: it has no ", protocol::kTokenFile,
                               " or ", protocol::kAuthorityFile));
  }
  return read;
}

absl::StatusOr<Credentials> Credentials::from_environment() {
  const std::string folder = variable("KILN_CREDENTIALS");
  absl::StatusOr<Credentials> credentials = folder.empty() ? Credentials() : read(folder);
  const std::string token = variable("KILN_TOKEN");
  if (!credentials.ok() || token.empty()) return credentials;
  const absl::Status status = take_token(token, credentials->token);
  if (!status.ok()) return cache::about("KILN_TOKEN", status);
  return credentials;
}

}  // namespace kiln::client
