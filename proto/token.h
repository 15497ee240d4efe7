// A token's secret, and the files that hold it and the rest of a party's credentials.

#pragma once

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/strip.h>
#include <sys/random.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>

namespace kiln::protocol {

// The first three are named as in a Kubernetes secret.
inline constexpr char kAuthorityFile[] = "ca.crt";
inline constexpr char kCertificateFile[] = "tls.crt";
inline constexpr char kKeyFile[] = "tls.key";
inline constexpr char kTokenFile[] = "token";
inline constexpr char kFirstTokenFile[] = "first-token.sha256";

// Lets a scanner find a secret that has strayed into a repository.
inline constexpr char kSecretPrefix[] = "kiln_";
inline constexpr size_t kSecretBytes = 32;

inline std::string random_hex(size_t bytes) {
  std::string random(bytes, '\0');
  if (getentropy(random.data(), bytes) != 0) {
    throw std::system_error(errno, std::system_category(), "getentropy");
  }
  return absl::BytesToHexString(random);
}

// Too long to guess, so a plain SHA-256 of it is safe to store.
inline std::string make_secret() { return kSecretPrefix + random_hex(kSecretBytes); }

inline bool is_secret(absl::string_view text) {
  return absl::ConsumePrefix(&text, kSecretPrefix) && text.size() == 2 * kSecretBytes &&
         std::ranges::all_of(text, absl::ascii_isxdigit);
}

// Without what an editor adds to a file of one line.
inline std::string only_line_of(absl::string_view text) {
  return std::string(absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xEF\xBB\xBF")));
}

}  // namespace kiln::protocol
