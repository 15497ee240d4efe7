// A private folder that is removed with all that it holds.

#pragma once

#include <absl/status/statusor.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

namespace kiln::mesa {

class Scratch {
 public:
  // In `parent`, or with none in the temporary folder.
  static absl::StatusOr<Scratch> make(std::filesystem::path parent = {}) {
    std::error_code error;
    if (parent.empty()) parent = std::filesystem::temp_directory_path(error);
    if (error) parent = "/tmp";
    std::filesystem::create_directories(parent, error);
    std::string name = std::filesystem::absolute(parent, error) / "kiln-mesa-XXXXXX";
    if (!mkdtemp(name.data())) {
      return absl::UnavailableError("cannot make a folder in " + parent.string() + ": " +
                                    std::system_category().message(errno));
    }
    return Scratch(name);
  }

  Scratch(Scratch&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~Scratch() {
    std::error_code error;
    if (!path_.empty()) std::filesystem::remove_all(path_, error);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  explicit Scratch(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
};

}  // namespace kiln::mesa
