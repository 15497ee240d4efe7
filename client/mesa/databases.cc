#include "client/mesa/databases.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "cache/key.h"
#include "cache/user_folder.h"
#include "client/mesa/profiles.h"
#include "mesa/database.h"

namespace kiln::device {
namespace {

namespace fs = std::filesystem;
using cache::PackFile;
using mesa::Database;

using Slots = std::array<Database, 2>;

Slots slots_of(const fs::path& cache_dir, const fs::path& pack, const std::string& cache_folder) {
  const std::string stem = pack.stem();
  return {{{cache_dir, cache_folder, stem + "-a"}, {cache_dir, cache_folder, stem + "-b"}}};
}

// It holds the root of the pack that the database was made from, and then a checksum of its files.
fs::path stamp_of(const Database& database) {
  return database.folder() / (database.name + ".stamp");
}

absl::StatusOr<std::string> checksum_of(const Database& database) {
  constexpr size_t kStepBytes = size_t{4} << 20;
  cache::FieldHasher hasher;
  for (const fs::path& path : {database.data_file(), database.index_file()}) {
    const absl::StatusOr<cache::Descriptor> file = cache::Descriptor::open(path, O_RDONLY);
    if (!file.ok()) return cache::about(path, file.status());
    for (size_t read = kStepBytes; read == kStepBytes;) {
      const absl::StatusOr<std::string> bytes = file->read(kStepBytes);
      if (!bytes.ok()) return cache::about(path, bytes.status());
      hasher.add(cache::Digest::of(*bytes));
      read = bytes->size();
    }
  }
  return hasher.finish().bytes();
}

bool is_whole(const Database& database) {
  std::error_code error;
  return fs::exists(stamp_of(database), error) && fs::exists(database.index_file(), error) &&
         fs::exists(database.data_file(), error);
}

bool is_made_from(const Database& database, const std::string& root, Scrutiny scrutiny) {
  const std::string stamp = cache::read_file(stamp_of(database)).value_or("");
  if (!stamp.starts_with(root) || !is_whole(database)) return false;
  return scrutiny == Scrutiny::kTrustStamp || stamp == root + checksum_of(database).value_or("");
}

// The index goes before the data, as Mesa passes over a database that has none.
void remove(const Database& database) {
  std::error_code error;
  for (const fs::path& path : {stamp_of(database), database.index_file(), database.data_file()})
    fs::remove(path, error);
}

absl::StatusOr<std::string> read_entry(const PackFile& pack, const mesa::CacheKey& key) {
  const cache::Digest id = mesa::row_id_of(key);
  const auto row = std::ranges::lower_bound(pack.rows(), id, {}, &cache::Row::id);
  if (row == pack.rows().end() || row->id != id) return cache::damaged_pack("index");
  std::optional<std::string> blob = pack.read_blob(row - pack.rows().begin(), *row);
  if (!blob) return cache::damaged_pack("content");
  return *std::move(blob);
}

absl::Status write(const Database& database, const PackFile& pack) {
  if (cache::Tree::over(pack.rows()).root.view() != pack.edition().root())
    return cache::damaged_pack("index");
  std::vector<mesa::CacheKey> keys;
  keys.reserve(pack.rows().size());
  for (const cache::Row& row : pack.rows()) keys.push_back(mesa::key_of_row(row.id));
  remove(database);
  absl::Status status = mesa::write_database(
      database, keys, [&](const mesa::CacheKey& key) { return read_entry(pack, key); });
  const absl::StatusOr<std::string> checksum = status.ok() ? checksum_of(database) : status;
  const fs::path stamp = stamp_of(database);
  status = checksum.ok()
               ? cache::about(stamp, cache::replace_file(stamp, pack.edition().root() + *checksum,
                                                         {.draft = fs::path(stamp) += ".draft"}))
               : checksum.status();
  if (!status.ok()) remove(database);
  return status;
}

// With what Mesa saved there for itself, which it would never evict.
void remove_if_unused(const fs::path& driver_folder) {
  std::error_code error;
  for (const fs::directory_entry& file : fs::directory_iterator(driver_folder, error)) {
    if (file.path().extension() == ".stamp") return;
  }
  fs::remove_all(driver_folder, error);
}

// Mesa needs to write beside the databases. A user who may not gets a folder of links to them.
absl::StatusOr<fs::path> link_for_user(std::span<const Database> databases) {
  const fs::path own = cache::user_folder();
  if (own.empty()) return absl::FailedPreconditionError("set XDG_CACHE_HOME or HOME");
  if (const auto made = cache::open_private_folder(own); !made.ok()) return made.status();
  for (const Database& database : databases) {
    const Database link{own / "mesa", database.cache_folder, database.name};
    std::error_code error;
    fs::create_directories(link.folder(), error);
    for (const auto file : {&Database::data_file, &Database::index_file}) {
      if (fs::read_symlink((link.*file)(), error) == (database.*file)()) continue;
      fs::remove((link.*file)(), error);
      fs::create_symlink((database.*file)(), (link.*file)(), error);
      if (error) return cache::about((link.*file)(), absl::UnavailableError(error.message()));
    }
  }
  return own / "mesa";
}

}  // namespace

uint64_t most_database_bytes(const v1::Edition& edition) {
  // Mesa's headers in both files, and those of compression that gains nothing.
  constexpr uint64_t kBytesInEntry = 512;
  if (!edition.target().has_mesa()) return 0;
  return edition.blob_bytes() + edition.blob_bytes() / 128 + kBytesInEntry * edition.rows();
}

absl::StatusOr<bool> install_database(const Folder& folder, const fs::path& pack_path,
                                      Scrutiny scrutiny) {
  const absl::StatusOr<PackFile> pack = PackFile::map(pack_path);
  if (!pack.ok()) return cache::about(pack_path, pack.status());
  if (!pack->edition().target().has_mesa()) return false;
  if (pack->rows().empty()) {
    std::error_code error;
    for (const fs::path& file : folder.database_files(pack_path)) fs::remove(file, error);
    return false;
  }
  const absl::StatusOr<std::string> bytes = read_entry(*pack, mesa::kEnvelopeKey);
  const auto envelope = bytes.ok() ? mesa::Envelope::parse(*bytes) : bytes.status();
  if (!envelope.ok()) return cache::about(pack_path, envelope.status());

  Slots slots = slots_of(folder.mesa_path(), pack_path, envelope->cache_folder());
  auto& [next, last] = slots;
  const std::string& root = pack->edition().root();
  if (is_made_from(last, root, scrutiny)) {
    std::swap(next, last);
  } else if (!is_made_from(next, root, scrutiny)) {
    if (is_whole(next)) std::swap(next, last);
    if (absl::Status status = write(next, *pack); !status.ok())
      return cache::about("cannot write Mesa's database", status);
    remove(last);
    return true;
  }
  remove(last);
  return false;
}

absl::Status remove_other_drivers(const Folder& folder, const cache::Title& title,
                                  std::span<const v1::DriverProfile> drivers,
                                  std::span<const v1::Target> kept) {
  std::vector<v1::Target> targets(kept.begin(), kept.end());
  std::set<fs::path> gpus;
  for (const v1::DriverProfile& driver : drivers) {
    targets.push_back(client::target_of(driver));
    gpus.insert(fs::path(driver.identity().cache_folder()).filename());
  }
  const absl::StatusOr<cache::Descriptor> lock = folder.lock();
  absl::Status status = lock.status();
  for (const fs::path& path : folder.pack_paths()) {
    const absl::StatusOr<PackFile> pack = PackFile::map(path);
    if (!status.ok() || !pack.ok()) continue;
    const v1::Edition& edition = pack->edition();
    const auto is_its = [&](const v1::Target& one) {
      return cache::same_target(one, edition.target());
    };
    if (edition.target().has_mesa() && edition.title() == title.name() &&
        std::ranges::none_of(targets, is_its)) {
      const std::vector<fs::path> files = folder.database_files(path);
      if (!files.empty() && !gpus.contains(files.front().parent_path().filename())) continue;
      status = folder.remove(path);
      if (!files.empty()) remove_if_unused(files.front().parent_path());
    }
  }
  return status;
}

absl::StatusOr<std::map<std::string, std::string>> database_environment(
    const Folder& folder, const cache::Title& title, std::span<const v1::DriverProfile> profiles) {
  fs::path cache_dir = fs::absolute(folder.mesa_path());
  std::vector<Database> databases;
  std::vector<v1::DriverProfile> synced;
  bool is_writable = true;
  for (const v1::DriverProfile& profile : profiles) {
    const v1::Target target = client::target_of(profile);
    const fs::path path = folder.pack_path(title, target);
    if (std::error_code error; !fs::exists(path, error) || databases.size() >= mesa::kMaxDatabases)
      continue;
    // Its key may have been retired since.
    if (const auto pack = folder.open_pack(title, target); !pack.ok()) return pack.status();
    const Slots slots = slots_of(cache_dir, path, profile.identity().cache_folder());
    databases.insert(databases.end(), slots.begin(), slots.end());
    synced.push_back(profile);
    is_writable &= access(slots.front().folder().c_str(), W_OK) == 0 || errno == ENOENT;
  }
  if (synced.empty()) {
    return absl::NotFoundError("the title '" + title.name() +
                               "' has not been synced for this driver");
  }
  if (!is_writable || access(folder.path().c_str(), W_OK) != 0) {
    const absl::StatusOr<fs::path> links = link_for_user(databases);
    if (!links.ok()) return links.status();
    cache_dir = *links;
  }
  std::vector<std::string> names;
  names.reserve(databases.size());
  for (const Database& database : databases) names.push_back(database.name);
  return mesa::game_environment(cache_dir, names, synced);
}

}  // namespace kiln::device
