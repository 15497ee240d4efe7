#include "cache/pack/pack.h"

#include <absl/container/inlined_vector.h>
#include <sys/mman.h>

#include <algorithm>

#include "cache/file.h"

namespace kiln::cache {
namespace {

constexpr size_t kCacheLineBytes = 64;
// The locality, to __builtin_prefetch, of the cache that can wait for the most lines at once.
constexpr int kOuterCache = 2;

}  // namespace

Pack::Level::Level(uint32_t count) : is_checked((count - 1) / TreeShape::kNodeDigests + 1) {
  const size_t size = sizeof(Digest) * count;
  void* const start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  // A large level is written all over, and a fault for each node would be a tenth of a lookup.
  madvise(start, size, MADV_HUGEPAGE);
  digests.reset(static_cast<Digest*>(start), [size](Digest* mapped) { munmap(mapped, size); });
}

Pack::Pack(PackFile file) : file_(std::move(file)), shape_(file_.edition().rows()) {
  for (uint32_t level = 0; level < shape_.levels(); ++level) {
    levels_.emplace_back(shape_.digests_in(level));
  }
}

absl::StatusOr<Pack> Pack::open(PackFile file, const PublicKeys& keys) {
  v1::Edition edition;
  if (absl::Status status = open_signed(file.envelope(), keys, edition); !status.ok()) {
    return status;
  }
  Pack pack(std::move(file));
  if (!pack.read_node(pack.shape_.levels() - 1, 0, edition.root())) return damaged_pack("index");
  return pack;
}

absl::StatusOr<Pack> Pack::open(const std::filesystem::path& path, const PublicKeys& keys) {
  absl::StatusOr<PackFile> file = PackFile::map(path);
  absl::StatusOr<Pack> pack = file.ok() ? open(*std::move(file), keys) : file.status();
  if (!pack.ok()) return about(path, pack.status());
  return pack;
}

bool Pack::read_node(uint32_t level, uint32_t node, std::string_view digest) const {
  std::atomic<bool>& is_checked = levels_[level].is_checked[node];
  if (is_checked) return true;
  const std::lock_guard lock(*reading_);
  if (is_checked) return true;
  const size_t width = std::min(shape_.digests_in(level), TreeShape::kNodeDigests);
  Digest* const copy = levels_[level].digests.get() + node * width;
  std::ranges::copy(file_.tree().subspan(shape_.digests_below(level) + node * width, width), copy);
  return is_checked = Digest::of(bytes_of(std::span<const Digest>(copy, width))).view() == digest;
}

const Digest* Pack::digest_of(uint32_t bucket) const {
  for (uint32_t level = shape_.levels() - 1; level > 0; --level) {
    const uint32_t node = bucket >> level * TreeShape::kNodeBits;
    if (!read_node(level - 1, node, levels_[level].digests[node].view())) return nullptr;
  }
  return &levels_.front().digests[bucket];
}

void Pack::prefetch_node(uint32_t bucket) const {
  const uint32_t node = bucket >> TreeShape::kNodeBits;
  if (levels_.front().is_checked[node]) return;
  const uint32_t first = node << TreeShape::kNodeBits;
  const uint32_t end = std::min(first + TreeShape::kNodeDigests, shape_.buckets());
  for (uint32_t digest = first; digest < end; digest += kCacheLineBytes / sizeof(Digest)) {
    __builtin_prefetch(&file_.tree()[digest], 0, kOuterCache);
    __builtin_prefetch(&levels_.front().digests[digest], 0, kOuterCache);
  }
}

absl::StatusOr<std::string> Pack::find(const Digest& id) const {
  // In a large pack each step waits on memory, so the later ones' is fetched during the first.
  const uint32_t bucket = shape_.bucket_of(id);
  const uint32_t first = file_.starts()[bucket];
  const uint32_t end = file_.starts()[bucket + 1];
  prefetch_node(bucket);
  if (first > end || end > file_.rows().size()) return damaged_pack("index");
  file_.prefetch_offsets(first, end);

  absl::InlinedVector<Row, 16> rows(end - first);
  file_.copy_rows(first, rows);
  const Digest* const expected = digest_of(bucket);
  if (expected == nullptr || Digest::of(bytes_of(std::span<const Row>(rows))) != *expected) {
    return damaged_pack("index");
  }
  const auto* const row = std::ranges::find(rows, id, &Row::id);
  if (row == rows.end()) return absl::NotFoundError("");

  std::optional<std::string> blob = file_.read_blob(first + (row - rows.begin()), *row);
  if (!blob) return damaged_pack("content");
  return *std::move(blob);
}

}  // namespace kiln::cache
