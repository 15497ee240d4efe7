#include "client/cli/run/picture.h"

#include <absl/strings/str_cat.h>
#include <png.h>

#include <algorithm>

#include "compiler_core/support/refusal.h"

namespace kiln::cli {
namespace {

struct PngImage : png_image {
  PngImage() : png_image{.version = PNG_IMAGE_VERSION} {}
  PngImage(const PngImage&) = delete;
  PngImage& operator=(const PngImage&) = delete;
  ~PngImage() { png_image_free(this); }

  void check(int succeeded, const char* problem) const {
    if (succeeded == 0) refuse_invalid(absl::StrCat(problem, ": ", message));
  }
};

}  // namespace

Picture::Picture(Extent size) : extent(size) {
  if (std::max(size.width, size.height) > kMaxPictureSide) {
    refuse_over_limit(absl::StrCat("a picture of ", size.width, "x", size.height,
                                   " is past the limit of ", kMaxPictureSide, " pixels a side"));
  }
  pixels.resize(size_t{size.width} * size.height * kPixelBytes);
}

Picture decode_png(std::string_view file) {
  constexpr const char* kProblem = "cannot be read as a PNG";
  PngImage png;
  png.check(png_image_begin_read_from_memory(&png, file.data(), file.size()), kProblem);
  png.format = PNG_FORMAT_RGBA;
  // Otherwise libpng takes 16-bit values as linear, and changes them.
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  Picture picture({png.width, png.height});
  png.check(png_image_finish_read(&png, nullptr, picture.pixels.data(), 0, nullptr), kProblem);
  return picture;
}

std::string encode_png(const Picture& picture) {
  PngImage png;
  png.width = picture.extent.width;
  png.height = picture.extent.height;
  png.format = PNG_FORMAT_RGBA;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string file(size, '\0');
  png.check(
      png_image_write_to_memory(&png, file.data(), &size, 0, picture.pixels.data(), 0, nullptr),
      "cannot make a PNG");
  file.resize(size);
  return file;
}

}  // namespace kiln::cli
