// The workgroups, buffers, images and push constants of `kiln run`, from their files to a job and
// back.

#pragma once

#include <compare>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/run/inputs.h"
#include "client/cli/run/picture.h"

namespace kiln::cli {

struct Place {
  uint32_t set = 0;
  uint32_t binding = 0;

  auto operator<=>(const Place&) const = default;
  std::string name() const { return std::to_string(set) + "." + std::to_string(binding); }
};

// Empty unless every part is a whole number.
std::vector<uint32_t> parse_numbers(const std::string& text, char separator);

// These throw a Refusal that names the file.
std::string read_input(const std::string& path);
void write_output(const std::filesystem::path& path, std::string_view content);
void write_buffer(const std::filesystem::path& folder, Place place,
                  std::span<const std::byte> bytes);

class RunFiles : public RunInputs {
 public:
  explicit RunFiles(const RunFlags& flags);

  exec::Job bind(const exec::Interface& interface) override;
  void restore() override;
  void write(const std::filesystem::path& folder) const override;

  // For a kernel, which keeps its buffers in a heap.
  const std::array<uint32_t, 3>& groups() const { return groups_; }
  exec::Resource resource_for(const exec::Binding& binding);
  std::optional<std::string> take_buffer(Place place);
  bool has_buffers() const { return !buffers_.empty(); }

 private:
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
  exec::Resource image_for(const exec::Binding& binding, Place place);
  void check_push(uint32_t needed) const;

  std::array<uint32_t, 3> groups_;
  std::map<Place, Buffer> buffers_;
  std::map<Place, Image> images_;
  std::optional<std::string> push_;
};

}  // namespace kiln::cli
