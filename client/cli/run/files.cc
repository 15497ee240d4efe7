#include "client/cli/run/files.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>

#include <algorithm>

#include "cache/file.h"
#include "compiler_core/exec/descriptors.h"
#include "compiler_core/exec/format.h"
#include "compiler_core/support/status.h"

namespace kiln::cli {
namespace {

using exec::ResourceKind;
using TextPair = std::pair<std::string, std::string>;

void require_ok(const std::string& path, const absl::Status& status) {
  if (!status.ok()) refuse_invalid(absl::StrCat(path, ": ", status.message()));
}

std::array<uint32_t, 3> parse_groups(const std::string& text) {
  const std::vector<uint32_t> groups = parse_numbers(text, ',');
  if (groups.size() != 3)
    refuse_invalid("--groups '" + text + "' is not three whole numbers, X,Y,Z");
  return {groups[0], groups[1], groups[2]};
}

Picture read_picture(const std::string& path) {
  const std::string file = read_input(path);
  absl::StatusOr<Picture> picture = catch_refusal([&] { return decode_png(file); });
  require_ok(path, picture.status());
  return *std::move(picture);
}

bool fits_picture(const exec::Binding& binding) {
  const bool is_flat = binding.dim == exec::ImageDim::k2d || binding.dim == exec::ImageDim::kRect;
  return is_flat && !binding.multisampled && binding.texel == exec::TexelKind::kFloat;
}

}  // namespace

std::vector<uint32_t> parse_numbers(const std::string& text, char separator) {
  std::vector<uint32_t> numbers;
  for (const absl::string_view part : absl::StrSplit(text, separator)) {
    if (!absl::SimpleAtoi(part, &numbers.emplace_back())) return {};
  }
  return numbers;
}

std::string read_input(const std::string& path) {
  const absl::StatusOr<cache::Descriptor> file = cache::Descriptor::open(path, O_RDONLY);
  require_ok(path, file.status());
  absl::StatusOr<std::string> content = file->read(exec::kMaxBufferBytes + 1);
  require_ok(path, content.status());
  if (content->size() > exec::kMaxBufferBytes) {
    refuse_over_limit(
        absl::StrCat(path, ": is past the limit of ", exec::kMaxBufferBytes, " bytes"));
  }
  return *std::move(content);
}

void write_output(const std::filesystem::path& path, std::string_view content) {
  require_ok(path, cache::replace_file(path, content));
}

void write_buffer(const std::filesystem::path& folder, Place place,
                  std::span<const std::byte> bytes) {
  write_output(folder / (place.name() + ".bin"),
               {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

RunFiles::RunFiles(const RunFlags& flags) : groups_(parse_groups(flags.groups)) {
  for (const auto& [place, path] : paths_by_place("--buffer", flags.buffers)) {
    Buffer& buffer = buffers_[place];
    buffer.initial = read_input(path);
    buffer.pages.resize(buffer.initial.size() / sizeof(Page) + 1);
  }
  for (const auto& [place, path] : paths_by_place("--image", flags.images)) {
    const Picture picture = read_picture(path);
    images_.emplace(place, Image{.initial = picture, .current = picture});
  }
  if (flags.push) push_ = read_input(*flags.push);
}

std::map<Place, std::string> RunFiles::paths_by_place(const std::string& flag,
                                                      const std::vector<std::string>& values) {
  std::map<Place, std::string> paths;
  for (const std::string& value : values) {
    const auto [numbers, path] = TextPair(absl::StrSplit(value, absl::MaxSplits('=', 1)));
    const auto [set, binding] = TextPair(absl::StrSplit(numbers, absl::MaxSplits('.', 1)));
    Place place;
    if (!absl::SimpleAtoi(set, &place.set) || !absl::SimpleAtoi(binding, &place.binding) ||
        path.empty()) {
      refuse_invalid(absl::StrCat(flag, " '", value, "' is not SET.BINDING=FILE"));
    }
    if (!paths.emplace(place, path).second) {
      refuse_invalid(absl::StrCat(flag, " ", place.name(), " is given twice"));
    }
  }
  return paths;
}

exec::Job RunFiles::bind(const exec::Interface& interface) {
  check_push(interface.launch.push_bytes);
  exec::Job job{.groups = groups_};
  if (push_) job.push = std::as_bytes(std::span(*push_));
  for (const exec::Binding& binding : interface.bindings) {
    job.resources.push_back({binding.set, binding.binding, binding.kind, {resource_for(binding)}});
  }
  return job;
}

void RunFiles::check_push(uint32_t needed) const {
  if (needed == 0 || (push_ && push_->size() >= needed)) return;
  refuse_invalid(absl::StrCat(
      "the shader has ", needed, " bytes of push constants",
      push_ ? absl::StrCat(", and the --push file has ", push_->size()) : ": give --push FILE"));
}

exec::Resource RunFiles::resource_for(const exec::Binding& binding) {
  const Place place{binding.set, binding.binding};
  if (binding.count != 1) {
    refuse_unsupported("binding " + place.name() + " is an array, which `kiln run` cannot fill");
  }
  if (binding.kind == ResourceKind::kSampler) return {};
  if (!is_buffer(binding.kind)) return image_for(binding, place);

  const auto given = buffers_.find(place);
  if (given == buffers_.end()) {
    refuse_invalid("the shader uses a buffer that is not given: add --buffer " + place.name() +
                   "=FILE");
  }
  Buffer& buffer = given->second;
  return {.buffer = std::as_writable_bytes(std::span(buffer.pages)).first(buffer.initial.size())};
}

exec::Resource RunFiles::image_for(const exec::Binding& binding, Place place) {
  if (!fits_picture(binding)) {
    refuse_unsupported("binding " + place.name() +
                       " is not a 2D image of floats with one sample, so a PNG cannot fill it");
  }
  const auto given = images_.find(place);
  if (given == images_.end()) {
    refuse_invalid("the shader uses an image that is not given: add --image " + place.name() +
                   "=FILE.png");
  }
  Image& image = given->second;
  image.is_storage |= binding.kind == ResourceKind::kStorageImage;
  return {.image = {.format = exec::format_named(kPictureFormat),
                    .width = image.current.extent.width,
                    .height = image.current.extent.height,
                    .data = image.current.pixels}};
}

std::optional<std::string> RunFiles::take_buffer(Place place) {
  auto given = buffers_.extract(place);
  if (!given) return std::nullopt;
  return std::move(given.mapped().initial);
}

void RunFiles::restore() {
  for (auto& [place, buffer] : buffers_) {
    std::ranges::copy(buffer.initial, reinterpret_cast<char*>(buffer.pages.data()));
  }
  for (auto& [place, image] : images_) {
    std::ranges::copy(image.initial.pixels, image.current.pixels.begin());
  }
}

void RunFiles::write(const std::filesystem::path& folder) const {
  for (const auto& [place, buffer] : buffers_) {
    write_buffer(folder, place,
                 std::as_bytes(std::span(buffer.pages)).first(buffer.initial.size()));
  }
  for (const auto& [place, image] : images_) {
    if (image.is_storage) write_output(folder / (place.name() + ".png"), encode_png(image.current));
  }
}

}  // namespace kiln::cli
