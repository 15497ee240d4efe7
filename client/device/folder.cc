#include "client/device/folder.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "cache/key.h"

namespace kiln::device {
namespace {

namespace fs = std::filesystem;

// Names are users' text, so they reach a path only as a digest.
std::string file_stem(const std::string& title, const std::string& subject) {
  constexpr size_t kDigits = 32;
  return cache::FieldHasher().add(title).add(subject).finish().hex().substr(0, kDigits);
}

fs::path from_environment(const char* name) {
  const char* const value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

fs::path default_path() {
  if (fs::path named = from_environment("KILN_DEVICE_DIR"); !named.empty()) return named;
  if (const fs::path data = from_environment("XDG_DATA_HOME"); data.is_absolute()) {
    return data / "kiln";
  }
  const fs::path home = from_environment("HOME");
  return home.empty() ? home : home / ".local/share/kiln";
}

bool is_there(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error) || error;
}

uint64_t size_of(const fs::path& path) {
  std::error_code error;
  const uint64_t size = fs::file_size(path, error);
  return error ? 0 : size;
}

// The draft has a fixed name, so that killed syncs leave no growing litter.
absl::Status replace_under_lock(const fs::path& path, std::string_view content) {
  const cache::Replacement how{.is_durable = true, .draft = fs::path(path) += ".draft"};
  return cache::about(path, cache::replace_file(path, content, how));
}

}  // namespace

absl::StatusOr<Folder> Folder::at(fs::path path) {
  if (path.empty()) path = default_path();
  if (path.empty()) return absl::FailedPreconditionError("set KILN_DEVICE_DIR or HOME");
  return Folder(std::move(path));
}

fs::path Folder::pack_path(const cache::Title& title, const v1::Target& target) const {
  return path_ / (file_stem(title.name(), target.SerializeAsString()) + ".pack");
}

std::vector<fs::path> Folder::pack_paths() const {
  std::vector<fs::path> paths;
  std::error_code error;
  for (const fs::directory_entry& file : fs::directory_iterator(path_, error)) {
    if (file.path().extension() == ".pack") paths.push_back(file);
  }
  std::ranges::sort(paths);
  return paths;
}

// They lie in mesa_shader_cache_sf/DRIVER/GPU, and their names start as the pack's.
std::vector<fs::path> Folder::database_files(const fs::path& pack) const {
  std::vector<fs::path> files;
  if (pack.extension() != ".pack") return files;
  std::error_code error;
  for (fs::recursive_directory_iterator file(mesa_path() / "mesa_shader_cache_sf",
                                             fs::directory_options::skip_permission_denied, error);
       file != fs::end(file); file.increment(error)) {
    if (file->path().filename().native().starts_with(pack.stem().native())) files.push_back(*file);
  }
  return files;
}

fs::path Folder::capture_path(const cache::Title& title) const {
  return path_ / "captures" / file_stem(title.name(), "");
}

absl::StatusOr<cache::Trust> Folder::read_trust() const { return cache::Trust::read(trust_path()); }

absl::StatusOr<cache::Trust> Folder::require_trust() const {
  absl::StatusOr<cache::Trust> trust = read_trust();
  if (!trust.ok() || !trust->keys.empty()) return trust;
  return absl::FailedPreconditionError(absl::StrCat(
      "no key is pinned in '", path_.string(), "': give `kiln trust` what `kiln keys` prints"));
}

absl::StatusOr<cache::Pack> Folder::open_pack(const cache::Title& title,
                                              const v1::Target& target) const {
  const absl::StatusOr<cache::Trust> trust = require_trust();
  return trust.ok() ? open_pack(title, target, trust->keys) : trust.status();
}

absl::StatusOr<cache::Pack> Folder::open_pack(const cache::Title& title, const v1::Target& target,
                                              const cache::PublicKeys& keys) const {
  const fs::path path = pack_path(title, target);
  if (!is_there(path)) {
    return absl::NotFoundError(absl::StrCat("'", path_.string(), "' has no pack of the title '",
                                            title.name(), "' for this target"));
  }
  absl::StatusOr<cache::Pack> pack = cache::Pack::open(path, keys);
  if (!pack.ok()) return pack;
  const absl::Status status = check_subject(pack->edition(), title, target);
  if (!status.ok()) return cache::about(path, status);
  return pack;
}

absl::StatusOr<cache::Pack> Folder::open_pack(const fs::path& path) const {
  const absl::StatusOr<cache::Trust> trust = require_trust();
  return trust.ok() ? cache::Pack::open(path, trust->keys) : trust.status();
}

absl::StatusOr<cache::Descriptor> Folder::lock() const {
  std::error_code error;
  // Whoever can write here can pin a key, so the umask alone must not decide.
  if (fs::create_directories(path_, error)) {
    fs::permissions(path_, fs::perms::group_write | fs::perms::others_write,
                    fs::perm_options::remove, error);
  }
  if (error) return cache::about(path_, absl::UnavailableError(error.message()));
  absl::StatusOr<cache::Descriptor> folder = cache::Descriptor::open(path_, O_RDONLY | O_DIRECTORY);
  if (!folder.ok()) return cache::about(path_, folder.status());
  if (TEMP_FAILURE_RETRY(flock(folder->number(), LOCK_EX)) == 0) return folder;
  return cache::about(path_, absl::ErrnoToStatus(errno, "cannot lock"));
}

absl::Status Folder::write_trust(const cache::Trust& trust) const {
  return replace_under_lock(trust_path(), trust.text());
}

absl::Status Folder::admit(const v1::Pointer& pointer) const {
  const fs::path path = path_ / (file_stem(pointer.title(), pointer.channel()) + ".sequence");
  uint64_t seen = 0;
  if (is_there(path)) {
    const absl::StatusOr<std::string> text = cache::read_file(path);
    if (!text.ok()) return cache::about(path, text.status());
    if (!absl::SimpleAtoi(*text, &seen)) {
      return cache::about(path, absl::DataLossError("not a number; remove it to start afresh"));
    }
  }
  if (pointer.sequence() == seen) return absl::OkStatus();
  if (pointer.sequence() < seen) {
    return absl::PermissionDeniedError(
        absl::StrCat("the pointer of '", pointer.channel(), "' to '", pointer.release(),
                     "' is older than one seen before; if that is meant, move the channel again"));
  }
  return replace_under_lock(path, absl::StrCat(pointer.sequence(), "\n"));
}

absl::StatusOr<std::string> Folder::device_id() const {
  constexpr size_t kBytes = 16;
  const fs::path path = path_ / "device-id";
  std::string id = cache::read_file(path).value_or("");
  if (id.size() == kBytes) return id;
  id.resize(kBytes);
  if (getentropy(id.data(), kBytes) != 0) return absl::ErrnoToStatus(errno, "no random bytes");
  if (absl::Status status = replace_under_lock(path, id); !status.ok()) return status;
  return id;
}

absl::Status Folder::remove(const fs::path& pack) const {
  std::vector<fs::path> files = database_files(pack);
  files.push_back(pack);
  for (const fs::path& file : files) {
    std::error_code error;
    fs::remove(file, error);
    if (error) return cache::about(file, absl::UnavailableError(error.message()));
  }
  return absl::OkStatus();
}

absl::Status Folder::make_room(uint64_t bytes, uint64_t budget,
                               const std::set<fs::path>& kept) const {
  struct Spare {
    fs::file_time_type time;
    fs::path path;
    uint64_t bytes;
  };
  std::vector<Spare> spares;
  uint64_t needed = bytes;
  uint64_t spare_bytes = 0;
  std::error_code error;
  for (const fs::directory_entry& file : fs::directory_iterator(path_, error)) {
    uint64_t size = size_of(file);
    for (const fs::path& database : database_files(file)) size += size_of(database);
    const fs::path kind = file.path().extension();
    if ((kind == ".pack" || kind == ".draft" || kind == ".spare") && !kept.contains(file)) {
      // What no driver reads goes first.
      spares.push_back(
          {kind == ".pack" ? file.last_write_time(error) : fs::file_time_type::min(), file, size});
      spare_bytes += size;
    } else {
      needed += size;
    }
  }
  if (needed > budget) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the folder needs ", needed, " bytes, as an old pack stays until the new one ",
                     "is whole, and the budget is ", budget));
  }
  std::ranges::sort(spares, {}, &Spare::time);
  for (const Spare& spare : spares) {
    if (needed + spare_bytes <= budget) break;
    if (absl::Status status = remove(spare.path); !status.ok()) return status;
    spare_bytes -= spare.bytes;
  }
  return absl::OkStatus();
}

absl::Status check_subject(const v1::Edition& edition, const cache::Title& title,
                           const v1::Target& target) {
  if (edition.title() != title.name()) {
    return absl::PermissionDeniedError(
        absl::StrCat("it is of the title '", edition.title(), "', not '", title.name(), "'"));
  }
  if (cache::same_target(edition.target(), target)) return absl::OkStatus();
  return absl::PermissionDeniedError("it is for another target: " +
                                     cache::describe_target(edition.target()));
}

}  // namespace kiln::device
