// An access to the surface that a message names, as it is put to Kiln's image unit.

#pragma once

#include "compiler_core/exec/image_unit.h"
#include "compiler_core/targets/intel/simulator/units.h"

namespace kiln::intel::simulator {

class ImageRequest {
 public:
  // If the surface is no image, the texture is the null one.
  ImageRequest(const Draw& draw, const SentMessage& sent, SurfaceIndex index, exec::ImageOp op)
      : resources_(draw.resources()),
        surface_(draw.environment().surface(index, sent.send)),
        view_(surface_.kind == SurfaceState::Kind::kImage ? draw.view_of(surface_) : ImageView{}),
        access_{.op = op, .dim = view_.dim, .arrayed = view_.arrayed} {
    row(exec::ImageSource::kImage).fill(view_.handle);
  }

  const SurfaceState& surface() const { return surface_; }
  const ImageView& view() const { return view_; }
  const exec::Texture& texture() const { return resources_.texture(view_.handle); }
  exec::ImageAccess& access() { return access_; }
  const exec::ImageAccess& access() const { return access_; }

  // Adds the source to the access.
  exec::Row& row(exec::ImageSource source, uint32_t component = 0) {
    access_.sources |= 1U << index_of(source);
    return operands_.rows[exec::ImageOperands::first_row(source) + component];
  }

  void run(exec::LaneSet lanes) {
    for (uint32_t channel = 0; channel < 4; ++channel) result_row(channel).fill(kUnpromised);
    run_image_access(access_, resources_, lanes.bits(), operands_);
  }

  exec::Texel result(uint32_t lane) const {
    const auto word = [&](uint32_t channel) {
      return operands_.rows[exec::ImageOperands::kResultRow + channel][lane];
    };
    return {word(0), word(1), word(2), word(3)};
  }

 private:
  exec::Row& result_row(uint32_t channel) {
    return operands_.rows[exec::ImageOperands::kResultRow + channel];
  }

  const exec::DescriptorTable& resources_;
  const SurfaceState& surface_;
  const ImageView view_;
  exec::ImageAccess access_;
  exec::ImageOperands operands_ = {};
};

}  // namespace kiln::intel::simulator
