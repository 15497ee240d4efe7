// The data port's reads, writes and atomics on texels.

#include <bit>

#include "compiler_core/targets/intel/simulator/image_request.h"

namespace kiln::intel::simulator {
namespace {

using exec::ImageOp;
using exec::ImageSource;

constexpr uint32_t kChannels = 8;
constexpr uint32_t kCoordinates = 4;
constexpr uint32_t kHeaderMaskWord = 7;

// A message's texels, and the registers of data that follow their coordinates.
struct Texels {
  Texels(const Draw& draw, const SentMessage& sent, const auto& message, ImageOp op,
         size_t data_registers)
      : request(draw, sent, message.surface, op), lanes(sent.enabled) {
    if (message.upper_channels != (sent.first_channel / kChannels % 2 == 1)) {
      internal_error("its slot group is not that of its channels");
    }
    if (sent.exec_size > kChannels) internal_error("it has more channels than its message");
    if (request.surface().kind == SurfaceState::Kind::kBuffer ||
        request.view().dim == exec::ImageDim::kCube || request.texture().samples() > 1) {
      internal_error("a typed message cannot reach this kind of surface");
    }
    PayloadReader payload(sent);
    if (draw.executable().generation == Generation::kGen7 && !payload.has_header())
      internal_error("on Gen7 a typed message needs a header");
    if (payload.has_header()) {
      const uint32_t mask = payload.take_register()[kHeaderMaskWord] >> sent.first_channel % 16;
      lanes = lanes - exec::LaneSet(~mask);
    }
    const size_t coordinates = payload.registers_left() - data_registers;
    if (coordinates == 0 || coordinates > kCoordinates)
      internal_error("its payload has a wrong length");
    for (uint32_t axis = 0; axis < kCoordinates; ++axis) {
      (axis == 3 ? request.row(ImageSource::kLod) : request.row(ImageSource::kCoord, axis)) =
          payload.take_parameter(axis < coordinates ? kChannels : 0);
    }
    data = sent.payload.last(data_registers);
  }

  ImageRequest request;
  exec::LaneSet lanes;
  std::span<const RegisterWords> data;
};

void check_response(const SentMessage& sent, size_t registers) {
  if (sent.response.size() != registers) internal_error("its response has a wrong length");
}

void read(const Draw& draw, const SentMessage& sent, const TypedAccess& message) {
  const exec::LaneSet components(message.components);
  Texels texels(draw, sent, message, ImageOp::kRead, 0);
  const exec::Texture& texture = texels.request.texture();
  if (texels.request.view().has_known_format &&
      !has_typed_reads(draw.executable().generation, texture.format())) {
    internal_error("typed reads cannot convert from " + std::string(texture.format().name));
  }
  check_response(sent, std::popcount(components.bits()));
  texels.request.run(texels.lanes);
  for (const uint32_t lane : texels.lanes) {
    const exec::Texel texel = texels.request.result(lane);
    for (size_t next = 0; const uint32_t channel : components)
      sent.response[next++][lane] = texel[channel];
  }
}

void write(const Draw& draw, const SentMessage& sent, const TypedAccess& message) {
  const exec::LaneSet components(message.components);
  Texels texels(draw, sent, message, ImageOp::kWrite, std::popcount(components.bits()));
  check_response(sent, 0);
  for (uint32_t channel = 0, next = 0; channel < 4; ++channel) {
    exec::Row& row = texels.request.row(ImageSource::kData, channel);
    row.fill(kUnpromised);
    if (components.contains(channel)) std::ranges::copy(texels.data[next++], row.begin());
  }
  texels.request.run(texels.lanes);
}

}  // namespace

void run_message(const Draw& draw, const SentMessage& sent, const TypedAccess& message) {
  (message.direction == Direction::kRead ? read : write)(draw, sent, message);
}

void run_message(const Draw& draw, const SentMessage& sent, const TypedAtomic& message) {
  check_response(sent, message.returns ? 1 : 0);
  Texels texels(draw, sent, message, ImageOp::kRead, operand_count(message.op));
  ImageRequest& request = texels.request;
  if (!request.texture().is_null() && !request.texture().format().name.starts_with("R32_")) {
    refuse_invalid("an atomic operation needs texels of one 32-bit channel");
  }
  for (const uint32_t lane : texels.lanes) {
    std::array<uint64_t, 2> operands = {};
    for (size_t i = 0; i < texels.data.size(); ++i) operands[i] = texels.data[i][lane];
    request.access().op = ImageOp::kRead;
    request.run(exec::LaneSet(1U << lane));
    uint32_t& word = request.row(ImageSource::kData)[lane] = request.result(lane)[0];
    const uint64_t old =
        apply_atomic(message.op, operands, std::as_writable_bytes(std::span(&word, 1)));
    request.access().op = ImageOp::kWrite;
    request.run(exec::LaneSet(1U << lane));
    if (message.returns) sent.response[0][lane] = old;
  }
}

}  // namespace kiln::intel::simulator
