// What Mesa stores for a key is:
//   a header: a version byte, the driver id and GPU name with a zero after each, the size of a
//     pointer in a byte, and eight bytes of flags
//   padding to a multiple of four, then three words: the item's type, a checksum, and its length
//   the item, compressed with zstd or zlib, whichever that Mesa was built with

#include "mesa/entry.h"

#include <zlib.h>
#include <zstd.h>

#include <cstring>
#include <optional>

#include "cache/owned.h"
#include "mesa/profile.h"

namespace kiln::mesa {
namespace {

constexpr char kCacheVersion = 1;
constexpr size_t kBytesAfterNames = 9;
constexpr uint32_t kMaxItemBytes = 256 << 20;

// An envelope is one of these, and then the header.
enum class Codec : char { kZstd = 's', kZlib = 'z' };

struct ItemHeader {
  // Only OpenGL has items of another type than zero.
  uint32_t type;
  uint32_t checksum;
  uint32_t bytes;
};

struct Header {
  size_t bytes;
  std::string cache_folder;
};

std::optional<Header> read_header(std::string_view stored) {
  const size_t id_end = stored.find('\0');
  const size_t name_end = stored.find('\0', id_end + 1);
  if (name_end == stored.npos || stored[0] != kCacheVersion ||
      stored.size() - name_end <= kBytesAfterNames) {
    return std::nullopt;
  }
  std::string folder(stored.substr(1, name_end - 1));
  folder[id_end - 1] = '/';
  if (!is_cache_folder(folder)) return std::nullopt;
  return Header{name_end + 1 + kBytesAfterNames, folder};
}

size_t padded(size_t bytes) { return (bytes + 3) / 4 * 4; }

const Bytef* zlib_bytes(std::string_view bytes) {
  return reinterpret_cast<const Bytef*>(bytes.data());
}

bool expand(Codec codec, std::string_view packed, std::string& item) {
  if (codec == Codec::kZstd)
    return ZSTD_decompress(item.data(), item.size(), packed.data(), packed.size()) == item.size();
  uLongf bytes = item.size();
  auto* out = reinterpret_cast<Bytef*>(item.data());
  return uncompress(out, &bytes, zlib_bytes(packed), packed.size()) == Z_OK && bytes == item.size();
}

// With room for the bound, neither can fail.
std::string squeeze(Codec codec, std::string_view item) {
  constexpr int kLevel = 1;
  uLongf bytes = std::max<size_t>(ZSTD_compressBound(item.size()), compressBound(item.size()));
  std::string packed(bytes, '\0');
  if (codec == Codec::kZstd) {
    thread_local const cache::Owned<ZSTD_CCtx, ZSTD_freeCCtx> kContext(ZSTD_createCCtx());
    bytes =
        ZSTD_compressCCtx(kContext.get(), packed.data(), bytes, item.data(), item.size(), kLevel);
  } else {
    compress2(reinterpret_cast<Bytef*>(packed.data()), &bytes, zlib_bytes(item), item.size(),
              kLevel);
  }
  packed.resize(bytes);
  return packed;
}

}  // namespace

cache::Digest row_id_of(const CacheKey& key) {
  std::string id(key.data(), key.size());
  id.resize(cache::Digest::kSize);
  return *cache::Digest::from_bytes(id, "id");
}

CacheKey key_of_row(const cache::Digest& id) {
  CacheKey key;
  id.view().copy(key.data(), key.size());
  return key;
}

absl::StatusOr<Unwrapped> unwrap(std::string_view stored) {
  const std::optional<Header> header = read_header(stored);
  ItemHeader item;
  if (!header || stored.size() < padded(header->bytes) + sizeof item)
    return absl::DataLossError("a cache entry has a header that Kiln does not know");
  std::memcpy(&item, &stored[padded(header->bytes)], sizeof item);
  const std::string_view packed = stored.substr(padded(header->bytes) + sizeof item);
  if (item.type != 0) return absl::DataLossError("a cache entry is not a Vulkan driver's");
  if (item.bytes > kMaxItemBytes) return absl::DataLossError("a cache entry passes 256 MiB");
  if (item.checksum != mesa_checksum(packed))
    return absl::DataLossError("a cache entry fails its checksum");

  const Codec codec = packed.starts_with("\x28\xb5\x2f\xfd") ? Codec::kZstd : Codec::kZlib;
  Unwrapped unwrapped{static_cast<char>(codec) + std::string(stored.substr(0, header->bytes)),
                      std::string(item.bytes, '\0')};
  if (!expand(codec, packed, unwrapped.content))
    return absl::DataLossError("a cache entry cannot be decompressed");
  return unwrapped;
}

absl::StatusOr<Envelope> Envelope::parse(std::string_view envelope) {
  const bool has_codec = envelope.starts_with(static_cast<char>(Codec::kZstd)) ||
                         envelope.starts_with(static_cast<char>(Codec::kZlib));
  const std::optional<Header> header = has_codec ? read_header(envelope.substr(1)) : std::nullopt;
  if (!header || header->bytes + 1 != envelope.size())
    return absl::DataLossError("the cache entries have a header that Kiln does not know");
  Envelope parsed;
  parsed.bytes_ = envelope;
  parsed.cache_folder_ = header->cache_folder;
  return parsed;
}

std::string Envelope::wrap(std::string_view content) const {
  const std::string packed = squeeze(static_cast<Codec>(bytes_.front()), content);
  const ItemHeader item{0, mesa_checksum(packed), static_cast<uint32_t>(content.size())};
  std::string stored = bytes_.substr(1);
  stored.resize(padded(stored.size()));
  stored.append(reinterpret_cast<const char*>(&item), sizeof item);
  return stored += packed;
}

uint32_t mesa_checksum(std::string_view bytes) {
  return ~static_cast<uint32_t>(crc32_z(0, zlib_bytes(bytes), bytes.size()));
}

}  // namespace kiln::mesa
