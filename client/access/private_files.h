// Writes secrets where only their owner can read them.

#pragma once

#include <initializer_list>

#include "cache/user_folder.h"

namespace kiln::client {

struct PrivateFile {
  const char* name;
  std::string_view content;
};

// Makes the folder if it is missing, and leaves out the files that have no content.
inline absl::Status write_private_files(const std::filesystem::path& folder,
                                        std::initializer_list<PrivateFile> files) {
  absl::Status status = cache::about(folder, cache::open_private_folder(folder).status());
  for (const auto& [name, content] : files) {
    if (!status.ok() || content.empty()) continue;
    status = cache::about(
        folder / name,
        cache::replace_file(folder / name, content, {.is_durable = true, .is_private = true}));
  }
  return status;
}

inline bool is_there(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

}  // namespace kiln::client
