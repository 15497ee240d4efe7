#include "cache/pack/pack_file.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "cache/file.h"

namespace kiln::cache {
namespace {

constexpr std::string_view kMagic = "KILNPACK";
constexpr uint32_t kFormat = 1;
constexpr uint32_t kMaxEnvelopeBytes = 1U << 20;
// In a larger part, nearly every read would be the first to touch its pages, and the page fault
// costs several times as much as a system call.
constexpr uint64_t kMaxBytesReadByMapping = uint64_t{32} << 20;

struct Header {
  std::array<char, kMagic.size()> magic{};
  uint32_t format = kFormat;
  uint32_t envelope_bytes = 0;
  // Of the envelope and its padding: one signature may be damaged while another holds.
  Digest digest;
};

size_t padded(size_t bytes) { return (bytes + 7) / 8 * 8; }

}  // namespace

absl::Status damaged_pack(const std::string& part) {
  return absl::DataLossError(absl::StrCat("the pack's ", part, " is damaged"));
}

PackLayout::PackLayout(uint64_t head_bytes, const v1::Edition& edition) : tree(head_bytes) {
  const TreeShape shape(edition.rows());
  starts = tree + sizeof(Digest) * shape.digests_below(shape.levels());
  rows = starts + sizeof(uint32_t) * (shape.buckets() + 1);
  offsets = rows + sizeof(Row) * edition.rows();
  blobs = offsets + sizeof(uint64_t) * edition.rows();
  end = blobs + edition.blob_bytes();
}

std::string write_pack_head(const v1::Signed& edition) {
  std::string envelope = edition.SerializeAsString();
  Header header{.envelope_bytes = static_cast<uint32_t>(envelope.size())};
  envelope.resize(padded(envelope.size()));
  std::ranges::copy(kMagic, header.magic.begin());
  header.digest = Digest::of(envelope);
  return std::string(bytes_of(std::span<const Header>(&header, 1))) + envelope;
}

absl::StatusOr<PackFile> PackFile::map(const std::filesystem::path& path) {
  absl::StatusOr<Descriptor> file = Descriptor::open(path, O_RDONLY | O_NONBLOCK);
  if (!file.ok()) return file.status();
  struct stat status{};
  if (fstat(file->number(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
    return parse(nullptr, 0);
  }
  const size_t size = status.st_size;
  auto* const start =
      static_cast<char*>(mmap(nullptr, size, PROT_READ, MAP_SHARED, file->number(), 0));
  if (start == MAP_FAILED) return absl::ErrnoToStatus(errno, "cannot map");
  absl::StatusOr<PackFile> pack =
      parse({start, [size](char* mapped) { munmap(mapped, size); }}, size);
  if (pack.ok() && size > kMaxBytesReadByMapping) {
    pack->file_ = std::make_shared<const Descriptor>(*std::move(file));
  }
  return pack;
}

absl::StatusOr<PackFile> PackFile::from_bytes(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return parse({owner, owner->data()}, owner->size());
}

absl::StatusOr<PackFile> PackFile::parse(std::shared_ptr<const char> owner, size_t size) {
  PackFile pack;
  pack.bytes_ = {owner.get(), size};
  pack.owner_ = std::move(owner);
  if (size < sizeof(Header) || !pack.bytes_.starts_with(kMagic)) {
    return absl::InvalidArgumentError("not a Kiln pack");
  }
  Header header;
  std::memcpy(&header, pack.bytes_.data(), sizeof header);
  if (header.format != kFormat) {
    return absl::FailedPreconditionError(absl::StrCat("the pack has format ", header.format,
                                                      ", and this Kiln reads format ", kFormat));
  }
  const size_t head_bytes = sizeof header + padded(header.envelope_bytes);
  if (header.envelope_bytes > kMaxEnvelopeBytes || head_bytes > size) return damaged_pack("head");
  const std::string_view envelope = pack.bytes_.substr(sizeof header, head_bytes - sizeof header);
  if (Digest::of(envelope) != header.digest ||
      !pack.envelope_.ParseFromArray(envelope.data(), header.envelope_bytes) ||
      !pack.edition_.ParseFromString(pack.envelope_.statement())) {
    return damaged_pack("head");
  }
  pack.layout_ = PackLayout(head_bytes, pack.edition_);
  if (pack.edition_.blob_bytes() > size || pack.layout_.end != size) {
    return absl::DataLossError(
        absl::StrCat("the pack has ", size, " bytes, and should have ", pack.layout_.end));
  }
  return pack;
}

void PackFile::copy(uint64_t begin, uint64_t end, uint64_t offset, std::span<std::byte> out) const {
  const auto start = static_cast<off_t>(begin + offset);
  if (file_ && end - begin > kMaxBytesReadByMapping &&
      pread(file_->number(), out.data(), out.size(), start) == std::ssize(out)) {
    return;
  }
  bytes_.copy(reinterpret_cast<char*>(out.data()), out.size(), start);
}

uint64_t PackFile::offset(uint32_t position) const {
  uint64_t offset = 0;
  copy(layout_.offsets, layout_.blobs, sizeof offset * position,
       std::as_writable_bytes(std::span(&offset, 1)));
  return offset;
}

void PackFile::prefetch_offsets(uint32_t first, uint32_t end) const {
  for (const uint32_t position : {first, end}) {
    __builtin_prefetch(bytes_.data() + layout_.offsets + sizeof(uint64_t) * position);
  }
}

void PackFile::copy_rows(uint32_t first, std::span<Row> out) const {
  copy(layout_.rows, layout_.offsets, sizeof(Row) * first, std::as_writable_bytes(out));
}

std::optional<std::string> PackFile::read_blob(uint32_t position, const Row& row) const {
  const std::string_view blobs = bytes_.substr(layout_.blobs);
  const uint64_t start = offset(position);
  if (start > blobs.size() || row.size > blobs.size() - start) return std::nullopt;
  // The copy is what is checked, as the file may change under its mapping.
  std::string blob(row.size, '\0');
  copy(layout_.blobs, layout_.end, start, std::as_writable_bytes(std::span(blob)));
  if (Digest::of(blob) != row.blob) return std::nullopt;
  return blob;
}

absl::Status PackFile::check_whole() const {
  const Tree expected = Tree::over(rows());
  if (expected.root.view() != edition_.root() || !std::ranges::equal(expected.digests, tree()) ||
      !std::ranges::equal(expected.starts, starts())) {
    return damaged_pack("index");
  }
  const BlobLayout blobs = BlobLayout::of(rows());
  if (blobs.bytes != edition_.blob_bytes() ||
      bytes_of(std::span(blobs.offsets)) !=
          bytes_.substr(layout_.offsets, layout_.blobs - layout_.offsets)) {
    return damaged_pack("index");
  }
  for (const uint32_t position : blobs.first_rows) {
    if (!read_blob(position, rows()[position])) return damaged_pack("content");
  }
  return absl::OkStatus();
}

}  // namespace kiln::cache
