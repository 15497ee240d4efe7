#include "cache/store/rows.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <zstd.h>

#include <algorithm>
#include <stdexcept>

#include "cache/owned.h"

namespace kiln::cache {
namespace {

// The table, and the title's length.
constexpr size_t kHeadBytes = 2;
// Blobs are a few kilobytes each; higher levels gain little on those, and cost compile time.
constexpr int kCompressionLevel = 1;

size_t end_of_title(std::string_view name) {
  if (name.size() < kHeadBytes) return name.size();
  return std::min(name.size(), kHeadBytes + static_cast<uint8_t>(name[1]));
}

std::string last_digest(std::string_view name) {
  return std::string(name.substr(name.size() - std::min(name.size(), Digest::kSize)));
}

}  // namespace

std::string row_name(Table table, const Title& title, std::string_view rest) {
  std::string name;
  name.reserve(kHeadBytes + title.name().size() + rest.size());
  name += static_cast<char>(table);
  name += static_cast<char>(title.name().size());
  name.append(title.name()).append(rest);
  return name;
}

Title title_of(std::string_view name) {
  name = name.substr(0, end_of_title(name));
  name.remove_prefix(std::min(name.size(), kHeadBytes));
  return Title::parse(std::string(name)).value_or(Title());
}

std::string_view after_title(std::string_view name) { return name.substr(end_of_title(name)); }

std::string artifact_of(std::string_view description) {
  return row_name(Table::kArtifacts, title_of(description), last_digest(description));
}

const TableInfo* info_of(std::string_view name) {
  const auto* const info = std::ranges::find(kTables, table_of(name), &TableInfo::table);
  return info == kTables.end() ? nullptr : info;
}

std::string describe_row(std::string_view name) {
  const TableInfo* const info = info_of(name);
  if (info == nullptr) return absl::StrCat("the row '", absl::CHexEscape(std::string(name)), "'");
  std::string row = absl::StrCat(
      std::string(info->noun), " ",
      info->keeping == Keeping::kRoot
          ? absl::StrCat("'", absl::Utf8SafeCHexEscape(std::string(after_title(name))), "'")
          : absl::BytesToHexString(last_digest(name)));
  if (info->keeping == Keeping::kBlob) return row;
  return absl::StrCat(row, " of the title '", title_of(name).name(), "'");
}

// It covers the name too, so that a sound value in the wrong row is caught.
std::string seal(std::string_view name, std::string_view payload) {
  return Digest::of_joined({name, payload}).bytes().append(payload);
}

std::optional<std::string_view> unseal(std::string_view name, std::string_view value) {
  if (value.size() < Digest::kSize) return std::nullopt;
  const std::string_view payload = value.substr(Digest::kSize);
  if (!value.starts_with(Digest::of_joined({name, payload}).view())) return std::nullopt;
  return payload;
}

std::string compress(std::string_view content) {
  thread_local const Owned<ZSTD_CCtx, ZSTD_freeCCtx> context(ZSTD_createCCtx());
  std::string frame(ZSTD_compressBound(content.size()), '\0');
  const size_t size = ZSTD_compressCCtx(context.get(), frame.data(), frame.size(), content.data(),
                                        content.size(), kCompressionLevel);
  if (ZSTD_isError(size)) throw std::runtime_error(ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

std::optional<std::string> decompress(std::string_view frame) {
  thread_local const Owned<ZSTD_DCtx, ZSTD_freeDCtx> context(ZSTD_createDCtx());
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size == ZSTD_CONTENTSIZE_UNKNOWN || size == ZSTD_CONTENTSIZE_ERROR) return std::nullopt;
  std::string content(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), content.data(), size, frame.data(), frame.size()) !=
      size) {
    return std::nullopt;
  }
  return content;
}

// FNV-1a.
RowId id_of(std::string_view name) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : name) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return RowId{hash};
}

}  // namespace kiln::cache
