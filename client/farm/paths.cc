#include "client/farm/paths.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fcntl.h>

#include <algorithm>

#include "cache/file.h"
#include "client/farm/capture.h"
#include "client/farm/manifest.h"
#include "vulkan/foz_format.h"

namespace kiln::client {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLittleEndianMagic = "\x03\x02\x23\x07";
constexpr std::string_view kBigEndianMagic = "\x07\x23\x02\x03";
constexpr const char* kByteOrderMark = "\xEF\xBB\xBF";

std::string extension_of(const fs::path& path) {
  return absl::AsciiStrToLower(path.extension().string());
}

std::string first_bytes(const fs::path& path) {
  if (std::error_code error; !fs::is_regular_file(path, error)) return "";
  const absl::StatusOr<cache::Descriptor> file = cache::Descriptor::open(path, O_RDONLY);
  return file.ok() ? file->read(vulkan::kFozMagic.size()).value_or("") : "";
}

bool is_module(const fs::directory_entry& file) {
  if (std::error_code error; file.is_directory(error)) return false;
  const std::string extension = extension_of(file);
  if (is_source(file.path()) || extension == ".spv" || extension == ".spvasm" ||
      extension == ".foz") {
    return true;
  }
  const std::string start = first_bytes(file);
  return start.starts_with(kLittleEndianMagic) || start.starts_with(kBigEndianMagic);
}

// After a link, `..` cannot be folded away.
fs::path resolve(const fs::path& folder, const fs::path& path) {
  const fs::path whole = folder / path;
  return std::count(whole.begin(), whole.end(), "..") != 0 ? whole : whole.lexically_normal();
}

class Expander {
 public:
  absl::StatusOr<Inputs> expand(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      path.starts_with('@') ? add_list(path.substr(1)) : add_argument(path);
    }
    if (!status_.ok()) return status_;
    captures_.warn_of_parts_left_out(inputs_);
    return std::move(inputs_);
  }

 private:
  void add_problem(const std::string& path, const std::string& cause) {
    inputs_.list.push_back({.path = path, .problem = absl::InvalidArgumentError(cause)});
  }

  void add_list(const std::string& list) {
    const absl::StatusOr<std::string> text = cache::read_file(list);
    if (!text.ok()) return add_problem("@" + list, std::string(text.status().message()));
    if (text->find('\0') != std::string::npos) {
      return add_problem("@" + list,
                         "a list of paths must be UTF-8 text; this is binary or UTF-16");
    }
    for (const absl::string_view line :
         absl::StrSplit(absl::StripPrefix(*text, kByteOrderMark), absl::ByAnyChar("\r\n"),
                        absl::SkipWhitespace())) {
      // A name may itself end in a space.
      const std::string whole(line);
      std::error_code error;
      add_argument(fs::exists(whole, error) ? whole
                                            : std::string(absl::StripAsciiWhitespace(line)));
    }
  }

  void add_argument(const std::string& path) {
    std::error_code error;
    if (fs::is_directory(path, error)) return add_path(path, "");
    if (extension_of(path) != ".toml") return add_path(path, path);
    status_.Update(cache::about(path, add_manifest(path)));
  }

  void add_path(const std::string& path, const fs::path& label) {
    if (std::error_code error; !fs::is_directory(path, error)) return add_file(path, label);
    const size_t files_before = files_;
    add_folder(path, label);
    if (files_ == files_before)
      add_problem(path, "the folder holds no SPIR-V module and no OpenCL C");
  }

  void add_folder(const fs::path& folder, const fs::path& label) {
    std::error_code error;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      entries.push_back(*entry);
    }
    if (error) {
      ++files_;
      add_problem(folder, "cannot list: " + error.message());
    }
    std::ranges::sort(entries);
    for (const fs::directory_entry& entry : entries) {
      // Links to folders are not followed, as they can form a loop.
      if (entry.is_directory(error) && !entry.is_symlink(error)) {
        add_folder(entry, label / entry.path().filename());
      } else if (is_module(entry)) {
        add_file(entry.path(), label / entry.path().filename());
      }
    }
  }

  void add_file(const std::string& path, const std::string& label) {
    ++files_;
    Input file{.path = path, .label = label};
    if (first_bytes(path) != vulkan::kFozMagic) return inputs_.list.push_back(std::move(file));
    captures_.add(file, inputs_);
    inputs_.captures.push_back({path, label, captures_.parts_of(path)});
  }

  absl::Status add_manifest(const fs::path& path) {
    absl::StatusOr<Manifest> manifest = Manifest::read(path);
    if (!manifest.ok()) return manifest.status();
    for (std::string& target : manifest->targets) {
      if (target.ends_with(".json") || target.find('/') != std::string::npos) {
        target = path.parent_path() / target;
      }
    }
    if (!manifest->targets.empty()) inputs_.target_lists.insert(manifest->targets);

    size_t count = 0;
    for (const Manifest::Entry& entry : manifest->shaders) {
      const std::string whole_path = resolve(path.parent_path(), entry.path);
      std::vector<Input> earlier = std::exchange(inputs_.list, {});
      add_path(whole_path, fs::path(entry.path).lexically_normal());
      const std::vector<Input> found = std::exchange(inputs_.list, std::move(earlier));
      count += found.size() * entry.variants.size();
      if (count > Manifest::kMaxVariants) return Manifest::too_many_variants();

      const size_t before = inputs_.list.size();
      for (const Input& one : found) {
        for (const std::shared_ptr<const Variant>& variant : entry.variants) {
          if (std::optional<Input> input = with_variant(one, variant))
            inputs_.list.push_back(*std::move(input));
        }
      }
      if (!found.empty() && inputs_.list.size() == before)
        add_problem(whole_path, "no pipeline has such an entry point or stage");
    }
    return absl::OkStatus();
  }

  static std::optional<Input> with_variant(Input input,
                                           const std::shared_ptr<const Variant>& variant) {
    if (!input.variant) {
      input.variant = variant;
      return input;
    }
    const std::optional<Variant> both = overlay(*input.variant, *variant);
    if (!both) return std::nullopt;
    input.variant = std::make_shared<const Variant>(*both);
    return input;
  }

  Inputs inputs_;
  CaptureReader captures_;
  size_t files_ = 0;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Inputs> expand_paths(const std::vector<std::string>& paths) {
  return Expander().expand(paths);
}

}  // namespace kiln::client
