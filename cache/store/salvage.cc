// Mends a database that has lost its manifest, from its other files alone.
//
// RocksDB's own repair puts the rows back in order, but forgets the blob files, and the next
// opening would remove them. So it is given links to the tables and logs, and the rows are copied.

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <rocksdb/convenience.h>

#include "cache/file.h"
#include "cache/store/draft.h"

namespace kiln::cache {
namespace {

namespace fs = std::filesystem;

absl::Status link_sound_files(std::span<const fs::path> files, const fs::path& links) {
  std::error_code error;
  fs::create_directory(links, error);
  for (const fs::path& file : files) {
    // One that is only another user's must not be taken for lost.
    if (const auto opened = Descriptor::open(file, O_RDONLY); !opened.ok())
      return about(file, opened.status());
    const rocksdb::Status sound = file.extension() == ".sst"
                                      ? rocksdb::VerifySstFileChecksum(database_options(), {}, file)
                                      : rocksdb::Status::OK();
    if (sound.IsCorruption() || file.extension() == ".blob") continue;
    if (!sound.ok()) return to_status(sound);
    fs::create_symlink(fs::absolute(file), links / file.filename(), error);
    if (error) return about(links, absl::UnavailableError(error.message()));
  }
  return absl::OkStatus();
}

absl::Status copy_newest_rows(const fs::path& links, Draft& draft) {
  if (list_data_files(links).empty()) return absl::OkStatus();
  rocksdb::Options options = database_options();
  options.enable_blob_files = false;
  // All the tables land in one level, where their sequence numbers overlap.
  options.force_consistency_checks = false;
  rocksdb::DB* opened = nullptr;
  rocksdb::Status status = rocksdb::RepairDB(links, options);
  if (status.ok()) status = rocksdb::DB::OpenForReadOnly(options, links, &opened);
  if (!status.ok()) return absl::UnavailableError(status.ToString());
  const std::unique_ptr<rocksdb::DB> rocks(opened);

  for (Page page(""); draft.status().ok();) {
    if (absl::Status read = page.read_next(*rocks); !read.ok() || page.is_end()) return read;
    for (const rocksdb::KeyVersion& row : page.rows()) draft.put_stored(row.user_key, row.value);
  }
  return draft.status();
}

}  // namespace

std::vector<fs::path> list_data_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::path& file : fs::directory_iterator(folder, error)) {
    const fs::path kind = file.extension();
    if (kind == ".sst" || kind == ".blob" || kind == ".log") files.push_back(file);
  }
  return files;
}

absl::Status Database::salvage() const {
  rocksdb::Env& system = *rocksdb::Env::Default();
  rocksdb::FileLock* lock = nullptr;
  if (const rocksdb::Status locked = system.LockFile(folder_ / "LOCK", &lock); !locked.ok())
    return failure_to_open(locked);
  const absl::Cleanup unlock = [&] { system.UnlockFile(lock).PermitUncheckedError(); };
  note_loss("its manifest was damaged or lost, and it is made again from its other files");

  Draft draft(folder_);
  const fs::path links = Draft::beside(folder_) / "links";
  absl::Status status = draft.status();
  if (status.ok()) status = link_sound_files(list_data_files(folder_), links);
  if (status.ok()) status = copy_newest_rows(links, draft);
  std::error_code error;
  fs::remove_all(links, error);
  if (status.ok()) status = draft.close();
  return about("cannot make it again", status.ok() ? draft.take_place() : status);
}

}  // namespace kiln::cache
