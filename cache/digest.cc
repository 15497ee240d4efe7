#include "cache/digest.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <nettle/sha2.h>

#include "cache/hex.h"

namespace kiln::cache {

Digest Digest::of_joined(std::initializer_list<std::string_view> pieces) {
  sha256_ctx context;
  sha256_init(&context);
  for (const std::string_view piece : pieces)
    sha256_update(&context, piece.size(), reinterpret_cast<const uint8_t*>(piece.data()));
  Digest digest;
  sha256_digest(&context, kSize, reinterpret_cast<uint8_t*>(digest.bytes_.data()));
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
  const std::optional<std::string> bytes = bytes_of_hex(hex);
  if (!bytes || bytes->size() != kSize) {
    return absl::InvalidArgumentError(
        absl::StrCat("the ", what, " '", hex, "' is not ", 2 * kSize, " hex digits"));
  }
  return from_bytes(*bytes, what);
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
