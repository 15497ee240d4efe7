#include "cache/hex.h"

#include <nettle/base16.h>

namespace kiln::cache {

// Abseil's decoder checks nothing in Debian 12, and is deprecated in Debian 13.
std::optional<std::string> bytes_of_hex(const std::string& hex) {
  base16_decode_ctx context;
  base16_decode_init(&context);
  std::string bytes(BASE16_DECODE_LENGTH(hex.size()), '\0');
  size_t size = bytes.size();
  const int decoded = base16_decode_update(
      &context, &size, reinterpret_cast<uint8_t*>(bytes.data()), hex.size(), hex.data());
  // Nettle passes over white space, and holds back an odd digit.
  if (decoded == 0 || 2 * size != hex.size()) return std::nullopt;
  return bytes;
}

}  // namespace kiln::cache
