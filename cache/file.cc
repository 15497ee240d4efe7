#include "cache/file.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace kiln::cache {
namespace {

namespace fs = std::filesystem;

absl::Status last_error(const char* action) {
  return absl::UnavailableError(absl::StrCat(action, ": ", std::system_category().message(errno)));
}

absl::Status write_new_file(const fs::path& path, std::string_view content) {
  const absl::StatusOr<Descriptor> file = Descriptor::open(path, O_WRONLY | O_CREAT | O_EXCL);
  if (!file.ok()) return file.status();
  while (!content.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(file->number(), content.data(), content.size()));
    if (count < 0) return last_error("cannot write");
    content.remove_prefix(count);
  }
  return absl::OkStatus();
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

absl::StatusOr<Descriptor> Descriptor::open(const fs::path& path, int flags) {
  const int number = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (number < 0) return last_error("cannot open");
  return Descriptor(number);
}

absl::StatusOr<std::string> Descriptor::read(size_t max_bytes) const {
  std::string content;
  std::array<char, 64 << 10> buffer;
  while (content.size() < max_bytes) {
    const size_t wanted = std::min(buffer.size(), max_bytes - content.size());
    const ssize_t count = TEMP_FAILURE_RETRY(::read(number_, buffer.data(), wanted));
    if (count < 0) return last_error("cannot read");
    if (count == 0) break;
    content.append(buffer.data(), count);
  }
  return content;
}

absl::StatusOr<std::string> read_file(const fs::path& path) {
  const absl::StatusOr<Descriptor> file = Descriptor::open(path, O_RDONLY);
  if (!file.ok()) return file.status();
  return file->read();
}

absl::Status replace_file(const fs::path& path, std::string_view content) {
  const fs::path draft = path.parent_path() / absl::StrCat(".kiln-draft-", gettid());
  unlink(draft.c_str());
  absl::Status status = write_new_file(draft, content);
  if (status.ok() && rename(draft.c_str(), path.c_str()) != 0) status = last_error("cannot write");
  if (!status.ok()) unlink(draft.c_str());
  return status;
}

absl::Status about(const std::string& subject, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(subject, ": ", status.message())};
}

}  // namespace kiln::cache
