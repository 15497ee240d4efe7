#include "compiler_core/targets/mali/simulator/texture_message.h"

#include <bit>

#include "compiler_core/targets/mali/bifrost/texture_operation.h"

namespace kiln::mali::simulator {
namespace {

using bifrost::code_of;
using bifrost::TextureOperation;

// Wide indices are two handles. Narrow ones share a word, and leave the next for small operands.
TextureMessage from_valhall(Warp& warp, const Instruction& instruction) {
  TextureMessage message{.instruction = instruction,
                         .images = warp.read(instruction.sources[0], 1),
                         .samplers = warp.read(instruction.sources[0])};
  for (unsigned i = 0; i < instruction.staging.count; ++i)
    message.operands.push_back(warp[instruction.staging.first + i]);
  if (instruction.has(Flag::kWideIndices)) return message;

  const auto narrow = [](uint32_t half) { return make_handle(half >> 11U & 31U, half & 0x7ffU); };
  message.small_operands = message.images;
  for (const uint32_t lane : warp.active()) {
    message.images[lane] = narrow(message.samplers[lane] >> 16U);
    message.samplers[lane] = narrow(message.samplers[lane]);
  }
  return message;
}

Row changed(Row row, auto&& change) {
  for (uint32_t& word : row) word = change(word);
  return row;
}

Row in_table(uint32_t table, const Row& entries) {
  return changed(entries, [&](uint32_t entry) { return make_handle(table, entry_of(entry)); });
}

// TEXS_CUBE takes the face apart from s.
TextureMessage from_texs(const Warp& warp, Instruction instruction) {
  TextureMessage message{
      .operands = {warp.read(instruction.sources[0]), warp.read(instruction.sources[1])}};
  message.images.fill(make_handle(bifrost::kTextureTable, instruction.immediate));
  message.samplers.fill(make_handle(bifrost::kSamplerTable, instruction.table));
  const bool is_cube = instruction.opcode == Opcode::kTexsCube;
  if (is_cube) {
    constexpr uint32_t kFaceBits = 0xe000'0000;
    const Row faces = warp.read(instruction.sources[2]);
    for (const uint32_t lane : warp.active()) {
      uint32_t& s = message.operands[0][lane];
      s = (s & ~kFaceBits) | (faces[lane] & kFaceBits);
    }
  }
  if (instruction.type == Type::kF16)
    instruction.with(RegisterWidth::k16).with(RegisterType::kFloat);
  instruction.opcode = Opcode::kTexSingle;
  message.instruction = instruction.with(is_cube ? Dimension::kCube : Dimension::k2D);
  return message;
}

Instruction instruction_of(TextureOperation operation, Instruction instruction) {
  using Kind = TextureOperation::Kind;
  using Fetch = TextureOperation::Fetch;
  constexpr std::array kLevels = {LodMode::kExplicit, LodMode::kComputedBias, LodMode::kZero,
                                  LodMode::kComputed};
  const bool has_all_channels = operation.channels == code_of(Channels::kRgba);
  const bool is_clamped =
      operation.format < code_of(TextureOperation::Format::kU16) && operation.format % 4 != 0;
  if (is_clamped || (operation.has_both_indices == 0 &&
                     operation.sampler < code_of(TextureOperation::Indices::kBoth))) {
    refuse_unknown_meaning();
  }
  if (operation.is(Kind::kGradient)) {
    instruction.opcode = Opcode::kTexGradient;
    if (operation.has_reference != 0) instruction.with(Flag::kNoLodClamp);
    if (operation.has_offsets != 0) instruction.with(Flag::kNoLodBias);
  } else if (has_all_channels && operation.is(Kind::kSample) && operation.mode >= 4) {
    instruction.opcode = Opcode::kTexSingle;
    instruction.with(kLevels[operation.mode - code_of(TextureOperation::Level::kExplicit)]);
  } else if (has_all_channels && operation.is(Kind::kFetch) &&
             operation.mode >= code_of(Fetch::kGatherRed)) {
    instruction.opcode = Opcode::kTexGather;
    instruction.with(static_cast<GatherChannel>(operation.mode - code_of(Fetch::kGatherRed)));
  } else if (has_all_channels && operation.is(Kind::kFetch) &&
             operation.mode == code_of(Fetch::kTexel)) {
    instruction.opcode = Opcode::kTexFetch;
  } else {
    refuse_unknown_meaning();
  }
  if (operation.gives_halves()) instruction.with(RegisterWidth::k16);
  return instruction.with(static_cast<Dimension>((operation.dimensions + 3) % 4));
}

class Texc {
 public:
  Texc(Warp& warp, const Instruction& texc)
      : warp_(warp),
        operation_(std::bit_cast<TextureOperation>(warp.read(texc.sources[2]).front())),
        message_{instruction_of(operation_, texc), {warp.read(texc.sources[0])}},
        next_(texc.staging.first) {
    // Otherwise nothing has said which registers it stages.
    if (texc.sources[2].kind != Source::Kind::kEmbedded) refuse_unknown_meaning();
    if (operation_.dimensions != 1) message_.operands.push_back(warp.read(texc.sources[1]));
    if (operation_.dimensions == 3) message_.operands.push_back(take());
  }

  TextureMessage unpack() && {
    if (!operation_.is(TextureOperation::Kind::kGradient)) add_operands();
    Row index;
    index.fill(operation_.index);
    Row sampler = operation_.stages_sampler() ? take() : index;
    if (operation_.has_both_indices != 0) sampler.fill(operation_.sampler);
    message_.samplers = in_table(bifrost::kSamplerTable, sampler);
    message_.images =
        in_table(bifrost::kTextureTable, operation_.stages_texture() ? take() : index);
    return std::move(message_);
  }

 private:
  Row take() { return warp_[next_++]; }
  void add(Flag flag, const Row& operand) {
    message_.instruction.with(flag);
    message_.operands.push_back(operand);
  }

  void add_operands() {
    const Opcode opcode = message_.instruction.opcode;
    const Row level = operation_.stages_level() ? take() : Row{};
    const Row reference = operation_.has_reference != 0 ? take() : Row{};
    if (operation_.has_layer != 0) {
      add(Flag::kArray, changed(take(), [&](uint32_t layer) {
            return opcode == Opcode::kTexFetch ? layer
                                               : std::bit_cast<uint32_t>(static_cast<float>(layer));
          }));
    }
    if (operation_.has_reference != 0) add(Flag::kShadow, reference);

    Row offsets = operation_.has_offsets != 0 ? take() : Row{};
    for (uint32_t lane = 0; lane < offsets.size() && opcode == Opcode::kTexFetch; ++lane) {
      const uint32_t third = offsets[lane] >> (operation_.dimensions == 3 ? 16U : 24U) & 0xffU;
      offsets[lane] = (offsets[lane] & 0xffffU) | third << 16U | level[lane] >> 8U << 24U;
    }
    add(Flag::kTexelOffset, offsets);
    if (opcode == Opcode::kTexSingle && operation_.stages_level())
      message_.operands.push_back(level);
  }

  Warp& warp_;
  TextureOperation operation_;
  TextureMessage message_;
  unsigned next_;
};

}  // namespace

TextureMessage unpack_texture_message(Warp& warp, const Step& step) {
  const Instruction& instruction = step.instruction;
  if (!step.half) return from_valhall(warp, instruction);
  return instruction.opcode == Opcode::kTexc ? Texc(warp, instruction).unpack()
                                             : from_texs(warp, instruction);
}

}  // namespace kiln::mali::simulator
