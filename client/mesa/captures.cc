#include "client/mesa/captures.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "client/mesa/pipelines.h"

namespace kiln::device {
namespace {

namespace fs = std::filesystem;

// So that a device that never syncs does not fill its disk.
constexpr uint64_t kMaxWaitingBytes = uint64_t{1} << 30;

// A game may be another user's, so a link must not lead the agent to a file of its own.
std::set<fs::path> list_captures(const fs::path& folder) {
  std::set<fs::path> paths;
  std::error_code error;
  if (fs::is_symlink(folder, error)) return paths;
  for (const fs::directory_entry& file : fs::directory_iterator(folder, error)) {
    if (file.path().extension() == ".foz" && fs::is_regular_file(file.symlink_status(error)))
      paths.insert(file);
  }
  return paths;
}

// The layer holds a lock while it may append. It takes that before it writes the first byte.
bool is_finished(const fs::path& path) {
  const auto file = cache::Descriptor::open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  return file.ok() && lseek(file->number(), 0, SEEK_END) > 0 &&
         flock(file->number(), LOCK_SH | LOCK_NB) == 0;
}

// Returns how many were new. The daemon refuses a whole upload for one pipeline that it will never
// take, so this halves the list until it has found those, and moves them to the skipped.
absl::StatusOr<uint64_t> send_acceptable(client::Connection& connection, const cache::Title& title,
                                         const std::string& release, client::Pipelines& pipelines) {
  using List = std::vector<client::Pipelines::One>;
  std::vector<List> parts = {std::move(pipelines.list)};
  List taken;
  uint64_t count = 0;
  while (!parts.empty()) {
    List& part = pipelines.list = std::move(parts.back());
    parts.pop_back();
    const auto sent = client::contribute(connection, title.name(), release, pipelines);
    if (sent.ok()) {
      count += *sent;
      std::ranges::move(part, std::back_inserter(taken));
    } else if (!absl::IsInvalidArgument(sent.status()) && !absl::IsUnimplemented(sent.status())) {
      return sent.status();
    } else if (part.size() == 1) {
      pipelines.skipped.push_back(cache::about("the farm refuses it", sent.status()));
    } else {
      const auto middle = part.begin() + std::ssize(part) / 2;
      parts.emplace_back(middle, part.end());
      parts.emplace_back(part.begin(), middle);
    }
  }
  pipelines.list = std::move(taken);
  return count;
}

}  // namespace

absl::StatusOr<fs::path> open_capture_folder(const Folder& folder, const cache::Title& title) {
  fs::path path = fs::absolute(folder.capture_path(title));
  std::error_code error;
  if (!fs::exists(folder.path(), error)) {
    if (const auto made = folder.lock(); !made.ok()) return made.status();
  }
  // Where the operator has opened `captures` to all users, so is each title's folder.
  if (fs::create_directories(path, error))
    fs::permissions(path, fs::status(path.parent_path(), error).permissions(), error);
  if (error) return cache::about(path, absl::UnavailableError(error.message()));
  if (access(path.c_str(), W_OK) != 0)
    return cache::about(path, absl::ErrnoToStatus(errno, "cannot write"));

  uint64_t bytes = 0;
  for (const fs::path& file : list_captures(path)) {
    const uint64_t size = fs::file_size(file, error);
    bytes += error ? 0 : size;
  }
  if (bytes < kMaxWaitingBytes) return path;
  return absl::ResourceExhaustedError(absl::StrCat(
      "'", path.string(), "' holds over ", kMaxWaitingBytes >> 30, " GiB that no sync has sent"));
}

Contribution send_captures(client::Connection& connection, const Folder& folder,
                           const cache::Title& title, const std::string& release) {
  Contribution contribution;
  for (const fs::path& path : list_captures(folder.capture_path(title))) {
    // Before it is read, or its last pipelines could be lost.
    const bool was_finished = is_finished(path);
    const client::CaptureFile file{.path = path, .label = path.filename(), .parts = {path}};
    client::Pipelines pipelines = client::read_pipelines({&file, 1});
    const auto sent = send_acceptable(connection, title, release, pipelines);
    contribution.failure.Update(cache::about(path, sent.status()));
    if (!sent.ok()) break;
    contribution.sent += *sent;
    const auto unread = std::ranges::find_if(pipelines.skipped, absl::IsUnavailable);
    if (unread != pipelines.skipped.end()) contribution.failure.Update(*unread);
    if (!was_finished || unread != pipelines.skipped.end()) continue;
    contribution.known += pipelines.list.size() - std::min<uint64_t>(*sent, pipelines.list.size());
    std::ranges::move(pipelines.skipped, std::back_inserter(contribution.skipped));
    std::error_code error;
    fs::remove(path, error);
    if (error)
      contribution.failure.Update(cache::about(path, absl::UnavailableError(error.message())));
  }
  return contribution;
}

}  // namespace kiln::device
