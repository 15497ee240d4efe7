// The parts of a pack file, mapped and not yet believed. docs/formats.md gives the format.

#pragma once

#include <absl/status/statusor.h>
#include <kiln/v1/signed.pb.h>

#include <filesystem>
#include <memory>
#include <optional>

#include "cache/file.h"
#include "cache/pack/index.h"

namespace kiln::cache {

// Where each part of a pack begins.
struct PackLayout {
  PackLayout() = default;
  PackLayout(uint64_t head_bytes, const v1::Edition& edition);

  uint64_t tree = 0;
  uint64_t starts = 0;
  uint64_t rows = 0;
  uint64_t offsets = 0;
  uint64_t blobs = 0;
  uint64_t end = 0;
};

// All of a pack that comes before its tree.
std::string write_pack_head(const v1::Signed& edition);

class PackFile {
 public:
  // Reads only the head. The file must not shrink while it is open: replace it by renaming.
  static absl::StatusOr<PackFile> map(const std::filesystem::path& path);
  static absl::StatusOr<PackFile> from_bytes(std::string bytes);

  std::string_view bytes() const { return bytes_; }
  const v1::Signed& envelope() const { return envelope_; }
  // As the envelope claims it.
  const v1::Edition& edition() const { return edition_; }

  std::span<const Digest> tree() const { return part<Digest>(layout_.tree, layout_.starts); }
  std::span<const uint32_t> starts() const { return part<uint32_t>(layout_.starts, layout_.rows); }
  std::span<const Row> rows() const { return part<Row>(layout_.rows, layout_.offsets); }
  uint64_t offset(uint32_t position) const;
  // Of a few rows.
  void prefetch_offsets(uint32_t first, uint32_t end) const;

  // Precondition: the pack has that many rows from `first`.
  void copy_rows(uint32_t first, std::span<Row> out) const;
  // A copy of the blob at a row's position, if it is the one that `row` names.
  std::optional<std::string> read_blob(uint32_t position, const Row& row) const;
  // Whether every byte is as the edition says.
  absl::Status check_whole() const;

 private:
  static absl::StatusOr<PackFile> parse(std::shared_ptr<const char> owner, size_t size);

  template <typename Item>
  std::span<const Item> part(uint64_t begin, uint64_t end) const {
    return {reinterpret_cast<const Item*>(bytes_.data() + begin), (end - begin) / sizeof(Item)};
  }

  // From the part that lies between `begin` and `end`.
  void copy(uint64_t begin, uint64_t end, uint64_t offset, std::span<std::byte> out) const;

  std::shared_ptr<const char> owner_;
  // Only if the file is large.
  std::shared_ptr<const Descriptor> file_;
  std::string_view bytes_;
  v1::Signed envelope_;
  v1::Edition edition_;
  PackLayout layout_;
};

absl::Status damaged_pack(const std::string& part);

}  // namespace kiln::cache
