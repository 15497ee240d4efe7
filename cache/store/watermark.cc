#include "cache/store/watermark.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "cache/store/rows.h"

namespace kiln::cache {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFileName = "watermark";

struct Manifest {
  uint64_t number = 0;
  Descriptor file;
  std::string content;
};

absl::StatusOr<Manifest> read_manifest(const fs::path& folder) {
  const absl::StatusOr<std::string> current = read_file(folder / "CURRENT");
  if (!current.ok()) return current.status();
  Manifest manifest;
  if (!absl::SimpleAtoi(absl::StripPrefix(*current, "MANIFEST-"), &manifest.number))
    return absl::DataLossError("CURRENT names no manifest");
  absl::StatusOr<Descriptor> file =
      Descriptor::open(folder / absl::StrFormat("MANIFEST-%06d", manifest.number), O_RDONLY);
  absl::StatusOr<std::string> content = file.ok() ? file->read() : file.status();
  if (!content.ok()) return content.status();
  manifest.file = *std::move(file);
  manifest.content = *std::move(content);
  return manifest;
}

}  // namespace

Watermark::Watermark(fs::path folder) : folder_(std::move(folder)) {
  const std::string saved = read_file(folder_ / kFileName).value_or("");
  const std::string_view mark = unseal(kFileName, saved).value_or("");
  if (mark.size() == sizeof mark_) std::memcpy(&mark_, mark.data(), sizeof mark_);
}

bool Watermark::is_manifest_whole() const {
  const std::lock_guard lock(mutex_);
  const absl::StatusOr<Manifest> manifest = read_manifest(folder_);
  if (!manifest.ok()) return false;
  if (manifest->number != mark_.manifest_number) return manifest->number > mark_.manifest_number;
  return Digest::of(manifest->content.substr(0, mark_.manifest_bytes)) == mark_.manifest;
}

uint64_t Watermark::sequence() const {
  const std::lock_guard lock(mutex_);
  return mark_.sequence;
}

void Watermark::start_at(uint64_t sequence) {
  {
    const std::lock_guard lock(mutex_);
    file_ = Descriptor::open(folder_ / kFileName, O_WRONLY | O_CREAT).value_or(Descriptor());
    mark_ = {.sequence = sequence};
  }
  note_manifest();
}

void Watermark::raise_to(uint64_t sequence) {
  const std::lock_guard lock(mutex_);
  mark_.sequence = std::max(mark_.sequence, sequence);
  save();
}

void Watermark::note_manifest() {
  const absl::StatusOr<Manifest> manifest = read_manifest(folder_);
  // Another thread may be appending, and a power cut must not leave the mark ahead.
  if (!manifest.ok() || fdatasync(manifest->file.number()) != 0) return;
  const std::lock_guard lock(mutex_);
  mark_.manifest_number = manifest->number;
  mark_.manifest_bytes = manifest->content.size();
  mark_.manifest = Digest::of(manifest->content);
  save();
}

void Watermark::save() const {
  const std::string_view bytes(reinterpret_cast<const char*>(&mark_), sizeof mark_);
  file_.write_at(0, seal(kFileName, bytes)).IgnoreError();
}

}  // namespace kiln::cache
