#include "compiler_core/interp/stage_io.h"

#include <algorithm>

#include "compiler_core/ir/evaluate.h"
#include "compiler_core/ir/io_layout.h"

namespace kiln::interp {
namespace {

using exec::Builtin;

constexpr exec::AttributeKey kDiscarded{{Builtin::kDiscarded}};
constexpr exec::AttributeKey kEmitted{{Builtin::kEmittedVertices}};
constexpr exec::AttributeKey kStrip{{Builtin::kStrip}, true};

bool may_discard(const ir::Shader& shader) {
  const auto discards = [](const ir::Function& function) {
    return function.contains(ir::Op::kTerminate) || function.contains(ir::Op::kDemote);
  };
  return shader.launch.stage == Stage::kFragment && std::ranges::any_of(shader.functions, discards);
}

std::array<uint32_t, 4>* words_of(const IoCell& cell, uint32_t item, uint32_t vertex) {
  const size_t position =
      cell.only_position ? *cell.only_position : size_t{item} * cell.vertices + vertex;
  if (vertex >= cell.vertices || position >= cell.values->size()) {
    return nullptr;
  }
  return &(*cell.values)[position];
}

}  // namespace

uint64_t IoCell::read(ir::Scalar scalar, uint32_t item, uint32_t vertex) const {
  const auto* words = words_of(*this, item, vertex);
  if (words == nullptr) return 0;
  if (scalar == ir::Scalar::kBool) return (*words)[word] != 0 ? 1 : 0;
  if (is_half && scalar == ir::Scalar::kF32)
    return ir::encode_float(scalar, ir::decode_float(ir::Scalar::kF16, (*words)[word] & 0xffffU));
  const uint64_t high = word + 1 < words->size() ? (*words)[word + 1] : 0;
  return (high << 32U | (*words)[word]) & ir::mask_of(scalar);
}

void IoCell::write(ir::Scalar scalar, uint32_t item, uint32_t vertex, uint64_t bits) const {
  auto* words = words_of(*this, item, vertex);
  if (words == nullptr) return;
  if (is_half && scalar == ir::Scalar::kF32)
    bits = ir::encode_float(ir::Scalar::kF16, ir::decode_float(scalar, bits));
  (*words)[word] = static_cast<uint32_t>(bits);
  if (ir::bits_of(scalar) == 64 && word + 1 < words->size()) (*words)[word + 1] = bits >> 32U;
}

StageIo::StageIo(const ir::Shader& shader, const exec::Job& job, exec::Attributes uniforms)
    : shader_(shader),
      items_(job.items),
      input_vertices_(job.input_vertices),
      inputs_(job.inputs),
      uniforms_(std::move(uniforms)) {
  for (const ir::Variable& variable : shader.variables) {
    std::vector<IoCell>& cells = cells_.emplace_back();
    if (variable.mode == ir::Mode::kLocal) continue;
    for (const exec::IoRow& row : ir::io_rows(shader, variable)) {
      IoCell cell = first_cell(variable, row);
      cell.is_half = row.scalar == ir::Scalar::kF16;
      for (uint32_t word = 0; word < row.words; ++word) {
        cell.word = row.first_word + word;
        if (word % ir::io_words(row.scalar) == 0) cells.push_back(cell);
        lowered_cells_[{variable.mode, variable.per_vertex, row.offset + word}] = cell;
      }
    }
  }
  if (may_discard(shader)) result(kDiscarded);
  if (shader.launch.stage == Stage::kGeometry) {
    result(kEmitted);
    result(kStrip);
    primitives_ended_.resize(items_);
  }
}

std::vector<StageIo::Words>& StageIo::result(exec::AttributeKey key) {
  const size_t vertices = key.per_vertex ? shader_.launch.output_vertices : 1;
  return results_.try_emplace(key, items_ * vertices).first->second;
}

IoCell StageIo::first_cell(const ir::Variable& variable, const exec::IoRow& row) {
  const exec::AttributeKey key{row.slot, variable.per_vertex};
  if (variable.mode == ir::Mode::kInput) {
    return {.values = &inputs_[key],
            .vertices = key.per_vertex ? input_vertices_ : 1,
            .interpolation = variable.interpolation};
  }
  if (variable.mode == ir::Mode::kUniform)
    return {.values = &uniforms_[key], .only_position = uniform_rows_[row.slot]++};
  // A geometry shader that counts its own vertices stores each in its place.
  if (shader_.launch.stage == Stage::kGeometry && !key.per_vertex && key != kEmitted) {
    const exec::AttributeKey emitted{row.slot, true};
    result(emitted);
    return {.values = &next_vertex_.try_emplace(emitted, items_).first->second};
  }
  return {.values = &result(key), .vertices = key.per_vertex ? shader_.launch.output_vertices : 1};
}

const IoCell* StageIo::lowered_cell(const ir::IoAccess& access, uint32_t word) const {
  const auto found = lowered_cells_.find({access.mode, access.per_vertex, word});
  return found == lowered_cells_.end() ? nullptr : &found->second;
}

uint32_t StageIo::supplied(Builtin builtin, uint32_t item, uint32_t word) const {
  const auto found = inputs_.find({{builtin}});
  return found == inputs_.end() || item >= found->second.size() ? 0 : found->second[item][word];
}

void StageIo::make_up_outputs(Liberties& liberties) {
  for (auto& [key, values] : shader_.launch.stage == Stage::kGeometry ? next_vertex_ : results_) {
    if (key == kDiscarded) continue;
    for (Words& words : values) {
      std::ranges::generate(words, [&] { return liberties.any_value(ir::Scalar::kF32); });
    }
  }
}

void StageIo::discard(uint32_t item) {
  if (shader_.launch.stage == Stage::kFragment) result(kDiscarded)[item][0] = 1;
}

void StageIo::emit_vertex(uint32_t item, uint8_t stream) {
  uint32_t& emitted = result(kEmitted)[item][0];
  if (emitted == shader_.launch.output_vertices) return;
  const size_t position = size_t{item} * shader_.launch.output_vertices + emitted++;
  for (const auto& [key, values] : next_vertex_) result(key)[position] = values[item];
  result(kStrip)[position] = {stream, primitives_ended_[item], 0, 0};
}

}  // namespace kiln::interp
