// Files for tests. Failures throw, which fails the running test.

#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kiln::test {

std::string read_file(const std::filesystem::path& path);
// Makes the folders above the file too.
void write_file(const std::filesystem::path& path, std::string_view bytes);

// A new folder that is removed with all that it holds.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }
  // Returns the new file's path.
  std::string write(const std::filesystem::path& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

}  // namespace kiln::test
