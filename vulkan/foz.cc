#include "vulkan/foz.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <optional>
#include <utility>

#include "compiler_core/spirv/limits.h"

namespace kiln::vulkan {
namespace {

// The largest module, in its longest spelling.
constexpr size_t kMaxPayloadBytes = spirv::kMaxModuleBytes / 2 * 3;
// No zlib stream grows by more.
constexpr uint64_t kMaxInflation = 1032;

// Nothing unless the header is well formed, and its payload ends within `room` bytes of it.
std::optional<FozName> name_in(const FozEntryHeader& header, uint64_t room) {
  const absl::string_view name(header.name.data(), header.name.size());
  const absl::string_view hash = name.substr(24);
  uint64_t tag = 0;
  if (sizeof header + header.stored_bytes > room ||
      !std::ranges::all_of(hash, absl::ascii_isxdigit) ||
      !absl::SimpleHexAtoi(name.substr(8, 16), &tag)) {
    return std::nullopt;
  }
  return FozName{FozTag{tag}, absl::AsciiStrToLower(hash)};
}

// Tells damage from a cut, after which there is no whole entry.
std::optional<uint64_t> find_entry(std::ifstream& file, uint64_t from, uint64_t size) {
  constexpr uint64_t kStride = uint64_t{16} << 10;
  file.clear();
  for (FozEntryHeader header{}; from + sizeof header <= size; from += kStride) {
    std::string bytes(std::min(kStride + sizeof header, size - from), '\0');
    if (!file.seekg(static_cast<std::streamoff>(from)).read(bytes.data(), std::ssize(bytes))) break;
    for (size_t at = 0; at + sizeof header <= bytes.size(); ++at) {
      std::memcpy(&header, &bytes[at], sizeof header);
      const bool has_coding = header.coding == FozCoding::kRaw || header.coding == FozCoding::kZlib;
      if (has_coding && name_in(header, size - from - at)) return from + at;
    }
  }
  return std::nullopt;
}

absl::Status damaged(const char* how) {
  return absl::InvalidArgumentError(absl::StrCat("the capture's entry is damaged: ", how));
}

}  // namespace

absl::StatusOr<FozArchive> FozArchive::open(const std::filesystem::path& path) {
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  std::ifstream file;
  if (!error) file.open(path, std::ios::binary);
  if (!file.is_open()) return absl::UnavailableError("cannot open the capture");
  std::string start(kFozHeader.size(), '\0');
  if (!file.read(start.data(), kFozHeader.size()) || !start.starts_with(kFozMagic)) {
    return absl::InvalidArgumentError("the capture is cut off within its header");
  }
  if (const int version = static_cast<uint8_t>(start.back()); version != 5 && version != 6) {
    return absl::UnimplementedError(
        absl::StrCat("the capture has version ", version, ", and Kiln reads 5 and 6"));
  }

  FozArchive archive;
  archive.path_ = path;
  uint64_t offset = kFozHeader.size();
  // The length before a bad header may be what is wrong.
  uint64_t last_payload = offset + 1;
  while (offset < size) {
    FozEntryHeader header{};
    file.seekg(static_cast<std::streamoff>(offset))
        .read(reinterpret_cast<char*>(&header), sizeof header);
    if (const std::optional<FozName> name = file ? name_in(header, size - offset) : std::nullopt) {
      last_payload = offset + sizeof header;
      archive.entries_.try_emplace(
          *name, Entry{last_payload, header.stored_bytes, header.coding, header.crc, header.bytes});
      offset = last_payload + header.stored_bytes;
      continue;
    }
    const std::optional<uint64_t> next = find_entry(file, last_payload, size);
    if (!next) break;
    archive.gaps_.push_back(std::exchange(offset, *next));
    last_payload = offset + 1;
  }
  archive.lost_bytes_ = size - offset;
  return archive;
}

absl::StatusOr<std::string> FozArchive::read(const Entry& entry) const {
  if (std::max(entry.stored_bytes, entry.bytes) > kMaxPayloadBytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the capture's entry has over ", kMaxPayloadBytes, " bytes"));
  }
  std::string stored(entry.stored_bytes, '\0');
  std::ifstream file(path_, std::ios::binary);
  if (!file.seekg(static_cast<std::streamoff>(entry.offset))
           .read(stored.data(), entry.stored_bytes)) {
    return absl::UnavailableError("the capture can no longer be read");
  }
  const auto* const source = reinterpret_cast<const Bytef*>(stored.data());
  if (entry.crc != 0 && crc32(0, source, entry.stored_bytes) != entry.crc) {
    return damaged("its checksum is wrong");
  }
  if (entry.coding == FozCoding::kRaw) return stored;
  if (entry.coding != FozCoding::kZlib || entry.bytes > kMaxInflation * entry.stored_bytes) {
    return damaged("its header is wrong");
  }
  std::string payload(entry.bytes, '\0');
  uLongf size = entry.bytes;
  if (uncompress(reinterpret_cast<Bytef*>(payload.data()), &size, source, stored.size()) != Z_OK ||
      size != entry.bytes) {
    return damaged("it does not decompress");
  }
  return payload;
}

std::string capture_entry(const FozName& name, std::string_view payload) {
  uLongf size = compressBound(payload.size());
  std::string stored(size, '\0');
  auto* const bytes = reinterpret_cast<Bytef*>(stored.data());
  if (compress2(bytes, &size, reinterpret_cast<const Bytef*>(payload.data()), payload.size(),
                Z_BEST_SPEED) != Z_OK) {
    throw std::bad_alloc();
  }
  stored.resize(size);
  const absl::Hex tag(static_cast<uint64_t>(name.tag), absl::kZeroPad16);
  return foz_entry(absl::StrCat("00000000", tag, name.hash), stored, crc32_z(0, bytes, size),
                   payload.size());
}

std::string encode_varints(std::string_view code) {
  std::string bytes;
  for (uint32_t word = 0; code.size() >= sizeof word; code.remove_prefix(sizeof word)) {
    std::memcpy(&word, code.data(), sizeof word);
    for (; word > 0x7f; word >>= 7) bytes.push_back(static_cast<char>(word | 0x80));
    bytes.push_back(static_cast<char>(word));
  }
  return bytes;
}

absl::StatusOr<std::string> decode_varints(std::string_view bytes, uint64_t code_bytes) {
  std::string code;
  uint32_t word = 0;
  int shift = 0;
  for (const uint8_t byte : bytes) {
    if (shift >= 32 || code.size() >= code_bytes) break;
    bytes.remove_prefix(1);
    word |= (byte & 0x7fU) << std::exchange(shift, shift + 7);
    if (byte > 0x7f) continue;
    code.append(reinterpret_cast<const char*>(&word), sizeof word);
    word = shift = 0;
  }
  if (code.size() == code_bytes && bytes.empty()) return code;
  return damaged("its code does not have the length that it states");
}

}  // namespace kiln::vulkan
