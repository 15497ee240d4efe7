#include "cache/digest.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <openssl/evp.h>

#include <algorithm>
#include <memory>
#include <stdexcept>

namespace kiln::cache {

Digest Digest::of_joined(std::initializer_list<std::string_view> pieces) {
  // Looking the algorithm up costs more than hashing a key does.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  Digest digest;
  auto* const output = reinterpret_cast<unsigned char*>(digest.bytes_.data());
  const auto absorb = [&](std::string_view piece) {
    return EVP_DigestUpdate(context.get(), piece.data(), piece.size()) == 1;
  };
  if (!context || EVP_DigestInit_ex(context.get(), sha256, nullptr) != 1 ||
      !std::ranges::all_of(pieces, absorb) ||
      EVP_DigestFinal_ex(context.get(), output, nullptr) != 1) {
    throw std::runtime_error("OpenSSL cannot compute SHA-256");
  }
  return digest;
}

absl::StatusOr<Digest> Digest::from_bytes(std::string_view bytes, const std::string& what) {
  if (bytes.size() != kSize) {
    return absl::InvalidArgumentError(
        absl::StrCat("the ", what, " has ", bytes.size(), " bytes; it must have ", kSize));
  }
  Digest digest;
  bytes.copy(digest.bytes_.data(), kSize);
  return digest;
}

absl::StatusOr<Digest> Digest::from_hex(const std::string& hex, const std::string& what) {
  if (hex.size() != 2 * kSize || !std::ranges::all_of(hex, absl::ascii_isxdigit)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the ", what, " '", hex, "' is not ", 2 * kSize, " hex digits"));
  }
  return from_bytes(absl::HexStringToBytes(hex), what);
}

std::string Digest::hex() const { return absl::BytesToHexString({bytes_.data(), kSize}); }

FieldHasher& FieldHasher::add(uint64_t number) {
  for (int shift = 0; shift < 64; shift += 8) fields_ += static_cast<char>(number >> shift);
  return *this;
}

FieldHasher& FieldHasher::add(std::string_view bytes) {
  add(bytes.size());
  fields_ += bytes;
  return *this;
}

}  // namespace kiln::cache
