#include "cache/store/draft.h"

#include <absl/strings/str_format.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "cache/file.h"
#include "cache/store/rows.h"

namespace kiln::cache {

namespace fs = std::filesystem;

Draft::Draft(fs::path folder) : folder_(std::move(folder)) {
  std::error_code error;
  fs::remove_all(beside(folder_), error);
  status_ = to_status(open_rocks(database_options(), beside(folder_), rocks_));
  // It may be among the lost, and the copy would then be no Kiln store.
  put(kFormatRow, std::to_string(kStoreFormat));
}

Draft::~Draft() {
  rocks_.reset();
  std::error_code error;
  fs::remove_all(beside(folder_), error);
}

void Draft::put(std::string_view name, std::string_view value) {
  rocksdb::WriteOptions unlogged;
  unlogged.disableWAL = true;
  if (status_.ok()) status_ = to_status(rocks_->Put(unlogged, name, value));
}

// What cannot be read stays as zeros, for fsck to name.
void Draft::put_stored(std::string_view name, std::string_view stored) {
  const auto blob = stored.size() < Digest::kSize ? BlobIndex::parse(stored) : std::nullopt;
  if (!blob) return put(name, stored);
  std::ifstream file(folder_ / absl::StrFormat("%06d.blob", blob->file), std::ios::binary);
  std::string value(blob->size, '\0');
  file.seekg(static_cast<std::streamoff>(blob->offset)).read(value.data(), std::ssize(value));
  put(name, value);
}

absl::Status Draft::close() {
  if (status_.ok()) status_ = to_status(rocks_->Flush({}));
  rocks_.reset();
  std::error_code error;
  for (const char* const file : {kUsesFile, kLossesFile})
    fs::copy_file(folder_ / file, beside(folder_) / file, error);
  fs::permissions(beside(folder_), fs::status(folder_, error).permissions(), error);
  return status_;
}

absl::Status Draft::take_place() const {
  if (renameat2(AT_FDCWD, beside(folder_).c_str(), AT_FDCWD, folder_.c_str(), RENAME_EXCHANGE) != 0)
    return absl::ErrnoToStatus(errno, "cannot replace the store");
  if (const auto parent = Descriptor::open(folder_ / "..", O_RDONLY); parent.ok())
    fsync(parent->number());
  return absl::OkStatus();
}

}  // namespace kiln::cache
