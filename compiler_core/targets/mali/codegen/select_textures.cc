// A request to the texture unit, as each family's message.

#include <algorithm>
#include <bit>

#include "compiler_core/targets/mali/bifrost/encoding.h"
#include "compiler_core/targets/mali/bifrost/texture_operation.h"
#include "compiler_core/targets/mali/codegen/selection.h"

namespace kiln::mali::codegen {
namespace {

using bifrost::code_of;
using bifrost::TextureOperation;

// Nothing if all are zero.
std::optional<Operand> pack_bytes(Selection& s, const std::array<Piece, 4>& bytes) {
  const auto is_zero = [](const Piece& byte) { return literal_of(byte.word) == 0U; };
  if (!std::all_of(bytes.begin(), bytes.begin() + 3, is_zero)) return s.pack(bytes, 8);
  return is_zero(bytes[3]) ? std::nullopt : std::optional(s.multiply(bytes[3].word, 1U << 24U));
}

void stage(Words& staged, std::initializer_list<std::optional<Operand>> words) {
  for (const std::optional<Operand>& word : words) {
    if (word) staged.push_back(*word);
  }
}

// ---- Valhall

Operand texture_and_sampler(Selection& s, const TextureRequest& request, Instruction& instruction) {
  constexpr uint32_t kShortEntries = 1024;
  const Operand texture = request.texture;
  const Operand sampler = request.sampler.value_or(literal(kFetchSampler));
  const auto texture_table = short_table(texture, kShortEntries);
  const auto sampler_table = short_table(sampler, kShortEntries);
  if (!texture_table || !sampler_table) {
    instruction.with(Flag::kWideIndices);
    return s.pair(sampler, texture);
  }
  const auto half = [](uint32_t table, const Operand& handle) {
    return table << 11U | entry_of(handle.bits);
  };
  return s.pair(literal(half(*texture_table, texture) << 16U | half(*sampler_table, sampler)),
                literal(0));
}

Operand send_on_valhall(Selection& s, const TextureRequest& request, unsigned channels) {
  Instruction instruction = request.instruction;
  const bool fetches = instruction.opcode == Opcode::kTexFetch;
  // A byte each: the offsets, of which the third may be the sample, and a fetch's level.
  const auto& [x, y, z] = request.offsets;
  const std::optional<Operand> offsets = pack_bytes(
      s, {x, y, request.sample ? *request.sample : z, fetches ? *request.level : literal(0)});
  Words staged = request.coordinates;
  stage(staged,
        {request.layer, request.reference, offsets, fetches ? std::nullopt : request.level});

  if (request.layer) instruction.with(Flag::kArray);
  if (request.reference) instruction.with(Flag::kShadow);
  if (offsets) instruction.with(Flag::kTexelOffset);
  instruction.with(request.dimension).with(static_cast<Channels>(channels));
  const Operand descriptors = texture_and_sampler(s, request, instruction);
  return s.emit(instruction, {descriptors},
                {.result_words = static_cast<unsigned>(std::popcount(channels)),
                 .staging = s.gather(staged)});
}

// ---- Bifrost

bool is_below(const Operand& index, uint32_t limit) {
  return literal_of(index).value_or(limit) < limit;
}

// What the short instruction can do needs no constant, and no staging registers.
bool is_simple(const TextureRequest& request, const std::optional<Operand>& offsets) {
  return request.instruction.opcode == Opcode::kTexSingle && request.dimension == Dimension::k2D &&
         request.texel == exec::TexelKind::kFloat && !request.layer && !request.reference &&
         !request.level && !offsets && is_below(request.texture, bifrost::kShortTextures) &&
         is_below(*request.sampler, bifrost::kShortTextures);
}

TextureOperation operation_of(const TextureRequest& request) {
  using enum TextureOperation::Level;
  using Format = TextureOperation::Format;
  using Kind = TextureOperation::Kind;
  constexpr std::array kFormats = {Format::kF32, Format::kS32, Format::kU32};
  TextureOperation operation{
      .dimensions = static_cast<uint32_t>(index_of(request.dimension) + 1) % 4,
      .format = code_of(kFormats.at(index_of(request.texel)))};
  const Instruction& instruction = request.instruction;
  switch (instruction.opcode) {
    case Opcode::kTexGradient:
      operation.kind = code_of(Kind::kGradient);
      operation.format = code_of(Format::kF32);
      operation.has_reference = instruction.has(Flag::kNoLodClamp) ? 1 : 0;
      break;
    case Opcode::kTexSingle: {
      const auto mode = instruction.get<LodMode>();
      const auto staged = mode == LodMode::kExplicit ? kExplicit : kBias;
      operation.kind = code_of(Kind::kSample);
      operation.mode = code_of(request.level ? staged : mode == LodMode::kZero ? kZero : kComputed);
      break;
    }
    default:
      operation.kind = code_of(Kind::kFetch);
      operation.mode = instruction.opcode == Opcode::kTexFetch
                           ? code_of(TextureOperation::Fetch::kTexel)
                           : code_of(TextureOperation::Fetch::kGatherRed) +
                                 index_of(instruction.get<GatherChannel>());
  }
  return operation;
}

// Puts in the operation what fits there, and stages the rest.
void name_resources(const Operand& texture, const Operand& sampler, TextureOperation& operation,
                    Words& staged) {
  using enum TextureOperation::Indices;
  const bool has_texture = is_below(texture, TextureOperation::kIndexLimit);
  const bool has_sampler = is_below(sampler, TextureOperation::kSamplerLimit);
  if (has_texture || has_sampler) operation.index = (has_texture ? texture : sampler).bits;
  if (has_texture && has_sampler) {
    operation.has_both_indices = 1;
    operation.sampler = sampler.bits;
  } else if (has_texture) {
    operation.sampler = code_of(same_word(texture, sampler) ? kBoth : kTexture);
  } else {
    operation.sampler = code_of(has_sampler ? kSampler : kNeither);
  }
  if (operation.stages_sampler()) staged.push_back(sampler);
  if (operation.stages_texture()) staged.push_back(texture);
}

Operand send_on_bifrost(Selection& s, const TextureRequest& request, unsigned channels) {
  const Words& at = request.coordinates;
  Inputs inputs = {at[0], at.size() > 1 ? at[1] : literal(0)};
  Extras extras{.result_words = static_cast<unsigned>(std::popcount(channels))};
  const Operand sampler = request.sampler.value_or(request.texture);
  const auto& [x, y, z] = request.offsets;
  const std::optional<Operand> offsets =
      pack_bytes(s, {x, y, z, request.sample.value_or(literal(0))});
  if (is_simple(request, offsets)) {
    return s.emit(Instruction(Opcode::kTexs2d, Type::kF32)
                      .with(request.instruction.get<LodMode>())
                      .with_resource(sampler.bits, request.texture.bits),
                  inputs, extras);
  }

  TextureOperation operation = operation_of(request);
  std::optional<Operand> level = request.level;
  std::optional<Operand> layer = request.layer;
  if (operation.is(TextureOperation::Kind::kFetch))
    level = s.multiply(level.value_or(literal(0)), 256);
  if (layer && request.instruction.opcode != Opcode::kTexFetch)
    layer = s.compute(Instruction(Opcode::kF32ToU32), {*layer});
  if (request.reference) operation.has_reference = 1;
  operation.has_layer = layer ? 1 : 0;
  operation.has_offsets = offsets ? 1 : 0;
  operation.channels = channels;

  Words staged(at.begin() + std::min<ptrdiff_t>(std::ssize(at), 2), at.end());
  stage(staged, {level, request.reference, layer, offsets});
  name_resources(request.texture, sampler, operation, staged);
  if (!staged.empty()) extras.staging = s.gather(staged).tied();
  inputs.emplace_back(literal(std::bit_cast<uint32_t>(operation)));
  return s.emit(Instruction(Opcode::kTexc), inputs, extras);
}

}  // namespace

std::optional<uint32_t> short_table(const Operand& handle, uint32_t entries) {
  const auto bits = literal_of(handle);
  if (!bits || entry_of(*bits) >= entries || table_of(*bits) >= 12) return std::nullopt;
  return table_of(*bits);
}

Operand send_texture_request(Selection& s, const TextureRequest& request, unsigned channels) {
  return (s.is_bifrost() ? send_on_bifrost : send_on_valhall)(s, request, channels);
}

}  // namespace kiln::mali::codegen
