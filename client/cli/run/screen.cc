#include "client/cli/run/screen.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <bit>

#include "compiler_core/exec/format.h"
#include "compiler_core/support/refusal.h"

namespace kiln::cli {
namespace {

using exec::Builtin;
using Words = std::array<uint32_t, 4>;

// The texture coordinates come in here, and the colour goes out.
constexpr exec::Slot kLocationZero{};
// Bounds the memory of a job's attributes. It is even, so that a band holds whole quads.
constexpr uint32_t kBandRows = 64;

Words floats(float x, float y, float z, float w) {
  return std::bit_cast<Words>(std::array{x, y, z, w});
}

// In the shader's own coordinates, which may count from the bottom.
struct Pixel {
  uint32_t x;
  uint32_t y;
};

class Screen {
 public:
  Screen(const exec::Interface& interface, Extent size) : interface_(interface), picture_(size) {
    check_rows();
    for (const exec::IoRow& row : interface.outputs) {
      has_alpha_ |= row.slot == kLocationZero && row.first_word + row.words == 4;
    }
  }

  Picture draw(exec::Job job, RunJob run) && {
    for (uint32_t row = 0; row < picture_.extent.height; row += kBandRows) {
      const std::vector<Pixel> band = quads_from(row);
      job.items = band.size();
      for (const exec::IoRow& input : interface_.inputs) {
        std::vector<Words>& values = job.inputs[{input.slot}];
        values.resize(band.size());
        std::ranges::transform(band, values.begin(),
                               [&](Pixel pixel) { return value_at(input.slot.builtin, pixel); });
      }
      paint(band, run(job));
    }
    return std::move(picture_);
  }

 private:
  void check_rows() const {
    const auto is_supported = [](const exec::IoRow& row) {
      return row.slot == kLocationZero && row.scalar == exec::Scalar::kF32 && !row.per_vertex;
    };
    if (std::ranges::none_of(interface_.outputs, is_supported)) {
      refuse_unsupported("the shader has no colour of 32-bit floats at location 0");
    }
    for (const exec::IoRow& row : interface_.inputs) {
      if (row.slot.builtin != Builtin::kNone || is_supported(row)) continue;
      refuse_unsupported(absl::StrCat("the shader has an input at location ", row.slot.index,
                                      ", and --size supplies only 32-bit floats at location 0"));
    }
  }

  std::vector<Pixel> quads_from(uint32_t first_row) const {
    std::vector<Pixel> band;
    const uint32_t end = std::min(first_row + kBandRows, picture_.extent.height);
    for (uint32_t y = first_row; y < end; y += 2) {
      for (uint32_t x = 0; x < picture_.extent.width; x += 2) {
        band.insert(band.end(), {{x, y}, {x + 1, y}, {x, y + 1}, {x + 1, y + 1}});
      }
    }
    return band;
  }

  // Quads overhang a side of odd length.
  bool covers(Pixel pixel) const {
    return pixel.x < picture_.extent.width && pixel.y < picture_.extent.height;
  }

  Words value_at(Builtin builtin, Pixel pixel) const {
    const auto x = static_cast<float>(pixel.x);
    const auto y = static_cast<float>(pixel.y);
    const float centre = interface_.launch.pixel_center_integer ? 0 : 0.5F;
    switch (builtin) {
      case Builtin::kNone:
        return floats((x + 0.5F) / static_cast<float>(picture_.extent.width),
                      (y + 0.5F) / static_cast<float>(picture_.extent.height), 0, 1);
      case Builtin::kFragCoord: return floats(x + centre, y + centre, 0, 1);
      case Builtin::kSamplePosition: return floats(0.5F, 0.5F, 0, 0);
      case Builtin::kFrontFacing: return {1};
      case Builtin::kSampleMask: return {covers(pixel) ? 1U : 0U};
      case Builtin::kHelperInvocation: return {covers(pixel) ? 0U : 1U};
      default: return {};
    }
  }

  void paint(const std::vector<Pixel>& band, const exec::Attributes& outputs) {
    const exec::FormatInfo& format = exec::format_info(exec::format_named(kPictureFormat));
    const std::vector<Words>& colours = outputs.at({kLocationZero});
    const auto discarded = outputs.find({{Builtin::kDiscarded}});
    for (size_t i = 0; i < band.size(); ++i) {
      if (!covers(band[i]) || (discarded != outputs.end() && discarded->second[i][0] != 0))
        continue;
      Words colour = colours[i];
      if (!has_alpha_) colour[3] = std::bit_cast<uint32_t>(1.0F);
      const auto [x, y] = band[i];
      const uint32_t row = interface_.launch.origin_lower_left ? picture_.extent.height - 1 - y : y;
      encode_texel(format, colour, picture_.at(x, row));
    }
  }

  const exec::Interface& interface_;
  Picture picture_;
  bool has_alpha_ = false;
};

}  // namespace

Picture draw_screen(const exec::Interface& interface, Extent size, exec::Job job, RunJob run) {
  return Screen(interface, size).draw(std::move(job), run);
}

}  // namespace kiln::cli
