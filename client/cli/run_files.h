// The buffers, images and push constants of `kiln run`, from their files to a job and back.

#pragma once

#include <compare>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/picture.h"
#include "compiler_core/exec/job.h"

namespace kiln::cli {

// Throws a Refusal that names the file.
void write_output(const std::filesystem::path& path, std::string_view content);

// Failures are thrown as a Refusal.
class RunFiles {
 public:
  explicit RunFiles(const RunFlags& flags);

  // The job refers to this object's memory. Refuses a shader that needs what was not given.
  exec::Job bind(const exec::Interface& interface);
  // Gives all memory the content of its file. Each run needs this first.
  void restore();
  // Every buffer, and the images that were bound for storage.
  void write(const std::filesystem::path& folder) const;

 private:
  struct Place {
    uint32_t set = 0;
    uint32_t binding = 0;

    auto operator<=>(const Place&) const = default;
    std::string name() const { return std::to_string(set) + "." + std::to_string(binding); }
  };

  // Aligned as a driver's memory is, so that times can be compared with a driver's.
  struct alignas(4096) Page {
    std::array<std::byte, 4096> bytes;
  };

  struct Buffer {
    std::string initial;
    std::vector<Page> pages;
  };

  struct Image {
    Picture initial;
    Picture current;
    bool is_storage = false;
  };

  static std::map<Place, std::string> paths_by_place(const std::string& flag,
                                                     const std::vector<std::string>& values);
  exec::Resource resource_for(const exec::Binding& binding);
  exec::Resource image_for(const exec::Binding& binding, Place place);
  void check_push(uint32_t needed) const;

  std::map<Place, Buffer> buffers_;
  std::map<Place, Image> images_;
  std::optional<std::string> push_;
};

}  // namespace kiln::cli
