#include "server/access/options.h"

#include <absl/strings/str_cat.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <spdlog/spdlog.h>

#include <ctime>

#include "cache/file.h"
#include "cache/owned.h"
#include "proto/token.h"

namespace kiln::server {
namespace {

namespace fs = std::filesystem;

constexpr int kWarningDays = 30;

// OpenSSL's own account of a file that it cannot use is obscure.
absl::Status unusable(const fs::path& path, const std::string& fault) {
  ERR_clear_error();
  const absl::Status readable = cache::read_file(path).status();
  return cache::about(path, readable.ok() ? absl::InvalidArgumentError(fault) : readable);
}

void warn_of_expiry(const fs::path& path, const X509& certificate) {
  int days = 0;
  int seconds = 0;
  ASN1_TIME_diff(&days, &seconds, nullptr, X509_get0_notAfter(&certificate));
  if (days < 0 || seconds < 0) {
    spdlog::error("{} has expired, so clients will refuse it", path.string());
  } else if (days < kWarningDays) {
    spdlog::warn("{} expires in {} days", path.string(), days);
  }
}

// gRPC would say only that it cannot listen.
absl::Status check_tls_files(const AccessOptions& options) {
  const cache::Owned<SSL_CTX, SSL_CTX_free> owned(SSL_CTX_new(TLS_server_method()));
  SSL_CTX* const tls = owned.get();
  // By default it asks on the terminal.
  SSL_CTX_set_default_passwd_cb(tls, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(tls, options.certificate.c_str()) != 1) {
    return unusable(options.certificate, "is not a usable certificate in PEM");
  }
  warn_of_expiry(options.certificate, *SSL_CTX_get0_certificate(tls));
  if (SSL_CTX_use_PrivateKey_file(tls, options.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls) != 1) {
    return unusable(options.key, "is not the certificate's key, in PEM and with no passphrase");
  }
  if (!options.client_authorities.empty() &&
      SSL_CTX_load_verify_file(tls, options.client_authorities.c_str()) != 1) {
    return unusable(options.client_authorities, "has no certificate in PEM");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<AccessOptions> resolve(AccessOptions options) {
  if (!options.folder.empty()) {
    if (!has_tls(options) && options.key.empty()) {
      options.certificate = options.folder / protocol::kCertificateFile;
      options.key = options.folder / protocol::kKeyFile;
    }
    if (options.first_token.empty()) {
      options.first_token = options.folder / protocol::kFirstTokenFile;
    }
    options.requires_tokens = true;
  }
  if (options.certificate.empty() != options.key.empty()) {
    return absl::InvalidArgumentError("--tls-cert and --tls-key go together");
  }
  if (has_tls(options)) {
    if (absl::Status status = check_tls_files(options); !status.ok()) return status;
  } else if (!options.client_authorities.empty()) {
    return absl::InvalidArgumentError("--client-ca needs TLS: give --access-dir or --tls-cert");
  }
  return options;
}

absl::Status check_exposure(const protocol::Address& address, const AccessOptions& options) {
  if (address.is_local() || (has_tls(options) && options.requires_tokens)) return absl::OkStatus();
  const char* const lack = has_tls(options)          ? "tokens"
                           : options.requires_tokens ? "TLS"
                                                     : "TLS and tokens";
  return absl::InvalidArgumentError(
      absl::StrCat("refusing to listen on ", address.text(), " without ", lack,
                   ": use unix:PATH or a loopback address, or run `kiln secure DIR --host NAME` "
                   "and give --access-dir DIR/server"));
}

}  // namespace kiln::server
