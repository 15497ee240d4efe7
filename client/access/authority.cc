#include "client/access/authority.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "cache/owned.h"
#include "proto/token.h"

namespace kiln::client {
namespace {

using cache::Owned;
using Buffer = Owned<BIO, BIO_free>;
using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;

constexpr int kAuthorityDays = 20 * 365;
// A device's clock may be behind.
constexpr int kBackdatedDays = 1;
constexpr int kSerialBits = 127;
constexpr size_t kMaxCommonNameBytes = 64;

struct Extension {
  int id;
  // As in OpenSSL's configuration files.
  std::string value;
};

struct Subject {
  std::string name;
  int days;
  std::vector<Extension> extensions;
};

struct Signer {
  X509* certificate;
  EVP_PKEY* key;
};

Buffer buffer_of(const std::string& text) {
  return Buffer(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

std::string text_of(const Buffer& buffer) {
  char* bytes = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(buffer.get(), &bytes));
  return {bytes, size};
}

bool describe(X509* certificate, const Subject& subject) {
  const Owned<BIGNUM, BN_free> serial(BN_new());
  const auto* const name = reinterpret_cast<const unsigned char*>(subject.name.c_str());
  return X509_set_version(certificate, X509_VERSION_3) &&
         BN_rand(serial.get(), kSerialBits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
         BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) &&
         X509_time_adj_ex(X509_getm_notBefore(certificate), -kBackdatedDays, 0, nullptr) &&
         X509_time_adj_ex(X509_getm_notAfter(certificate), subject.days, 0, nullptr) &&
         X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName,
                                    MBSTRING_UTF8, name, -1, -1, 0);
}

bool sign(X509* certificate, std::vector<Extension> extensions, const Signer& signer) {
  extensions.push_back({NID_subject_key_identifier, "hash"});
  extensions.push_back({NID_authority_key_identifier, "keyid"});
  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.certificate, certificate, nullptr, nullptr, 0);
  const auto add = [&](const Extension& wanted) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, wanted.id, wanted.value.c_str()));
    return extension && X509_add_ext(certificate, extension.get(), -1);
  };
  return X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate)) &&
         std::ranges::all_of(extensions, add) && X509_sign(certificate, signer.key, EVP_sha256());
}

// With no signer, it signs itself.
absl::StatusOr<Identity> issue(const Subject& subject, std::optional<Signer> signer) {
  const Key key(EVP_EC_gen("P-256"));
  const Certificate certificate(X509_new());
  const Buffer certificate_text(BIO_new(BIO_s_mem()));
  const Buffer key_text(BIO_new(BIO_s_mem()));
  if (key && X509_set_pubkey(certificate.get(), key.get()) &&
      describe(certificate.get(), subject) &&
      sign(certificate.get(), subject.extensions,
           signer.value_or(Signer{certificate.get(), key.get()})) &&
      PEM_write_bio_X509(certificate_text.get(), certificate.get()) &&
      PEM_write_bio_PrivateKey(key_text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr)) {
    return Identity{.certificate = text_of(certificate_text), .key = text_of(key_text)};
  }
  return absl::InternalError(
      absl::StrCat("cannot make a certificate: ", ERR_error_string(ERR_get_error(), nullptr)));
}

absl::StatusOr<Identity> certify(const Identity& authority, Subject subject) {
  const Certificate certificate(
      PEM_read_bio_X509(buffer_of(authority.certificate).get(), nullptr, nullptr, nullptr));
  const Key key(PEM_read_bio_PrivateKey(buffer_of(authority.key).get(), nullptr, nullptr, nullptr));
  if (!certificate || !key || X509_check_private_key(certificate.get(), key.get()) != 1) {
    return absl::InvalidArgumentError("the authority's certificate and key are not a pair in PEM");
  }
  subject.extensions.push_back({NID_basic_constraints, "critical,CA:FALSE"});
  subject.extensions.push_back({NID_key_usage, "critical,digitalSignature"});
  return issue(subject, Signer{certificate.get(), key.get()});
}

bool is_dns_name(absl::string_view host) {
  constexpr size_t kMaxNameBytes = 253;
  constexpr size_t kMaxLabelBytes = 63;
  const auto is_label = [](absl::string_view label) {
    return !label.empty() && label.size() <= kMaxLabelBytes &&
           std::ranges::all_of(
               label, [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; });
  };
  const std::vector<absl::string_view> labels = absl::StrSplit(absl::StripPrefix(host, "*."), '.');
  return host.size() <= kMaxNameBytes && std::ranges::all_of(labels, is_label);
}

absl::StatusOr<std::string> alternative_name(const std::string& host) {
  const std::string number(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  in6_addr parsed{};
  if (inet_pton(AF_INET, host.c_str(), &parsed) == 1 ||
      inet_pton(AF_INET6, number.c_str(), &parsed) == 1) {
    return "IP:" + number;
  }
  if (is_dns_name(host)) return "DNS:" + host;
  return absl::InvalidArgumentError(
      absl::StrCat("the host '", host, "' is not a DNS name or an IP address with no port"));
}

}  // namespace

absl::StatusOr<Identity> make_authority() {
  // A client that trusts two of them tells them apart by name.
  return issue({.name = "Kiln authority " + protocol::random_hex(4),
                .days = kAuthorityDays,
                .extensions = {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                               {NID_key_usage, "critical,keyCertSign,cRLSign"}}},
               std::nullopt);
}

absl::StatusOr<Identity> certify_server(const Identity& authority,
                                        const std::vector<std::string>& hosts, int days) {
  std::vector<std::string> names;
  for (const std::string& host : hosts) {
    absl::StatusOr<std::string> name = alternative_name(host);
    if (!name.ok()) return name.status();
    names.push_back(*std::move(name));
  }
  return certify(authority, {.name = "kilnd",
                             .days = days,
                             .extensions = {{NID_ext_key_usage, "serverAuth"},
                                            {NID_subject_alt_name, absl::StrJoin(names, ",")}}});
}

absl::StatusOr<Identity> certify_client(const Identity& authority, const std::string& name,
                                        int days) {
  if (name.empty() || name.size() > kMaxCommonNameBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("a certificate's name has 1 to ", kMaxCommonNameBytes, " bytes"));
  }
  return certify(authority,
                 {.name = name, .days = days, .extensions = {{NID_ext_key_usage, "clientAuth"}}});
}

}  // namespace kiln::client
