// Inputs and outputs, as the URB, the setup data and the render targets have them.

#include <algorithm>

#include "compiler_core/ir/io_layout.h"
#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/io_slots.h"
#include "compiler_core/passes/local_memory.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/passes/pieces.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/passes.h"

namespace kiln::intel {
namespace {

using namespace ir;
using passes::Lowered;

bool is_unused(const Shader& shader, const Variable& output, const Machine& machine) {
  switch (output.slot.builtin) {
    // The hardware has only one rate for a draw.
    case Builtin::kPrimitiveShadingRate: return true;
    case Builtin::kFragDepth:
    case Builtin::kFragStencil: return shader.launch.early_fragment_tests;
    case Builtin::kNone: break;
    default: return false;
  }
  return shader.launch.stage == Stage::kFragment &&
         std::ranges::all_of(io_rows(shader, output), [&](const exec::IoRow& row) {
           return machine.attachments.ignore(row.slot.index);
         });
}

// The render target clamps a word to its format, so a narrow integer needs the format's sign.
bool is_signed_colour(exec::Slot slot, const Machine& machine) {
  const exec::Format format = machine.attachments.format_at(slot.index);
  if (format != exec::Format{}) return exec::format_info(format).encoding == exec::Encoding::kSint;
  if (!machine.attachments.are_known())
    refuse_unsupported("a 16-bit integer colour needs its format in colour_formats");
  return false;
}

ir::Type word_type_of(ir::Type type) {
  return type.bits() <= 32 && ir::is_float(type.scalar()) ? kF32 : kI32;
}

Values words_of(Builder& b, Value value, Op extension) {
  const ir::Type type = b.type(value);
  if (type.bits() == 64) return passes::split_into(b, Scalar::kI32, value);
  Values words = b.components(value);
  for (Value& word : words) {
    word = ir::is_float(type.scalar()) ? b.fresize(Scalar::kF32, word)
           : is_int(type.scalar())     ? b.convert(extension, Scalar::kI32, word)
                                       : passes::to_words(b, word);
  }
  return words;
}

Value value_of(Builder& b, ir::Type type, Values words) {
  if (type.bits() == 64) return passes::join_pieces(b, type, words);
  for (Value& word : words) {
    word = ir::is_float(type.scalar()) ? b.fresize(type.scalar(), word)
                                       : passes::from_words(b, type.element(), word);
  }
  return b.vector(words);
}

// Calls `visit` with the access, first word and word count of each slot's share.
void for_each_slot(IoAccess access, uint32_t words, auto&& visit) {
  for (uint32_t first = 0; first < words; ++access.base, --access.range, access.word = 0) {
    const uint32_t count = std::min(words - first, kSlotWords - access.word);
    visit(access, first, count);
    first += count;
  }
}

}  // namespace

IoPlace place_of(const Shader& shader, IoAccess access) {
  const Variable& variable = passes::variable_at(shader, access);
  const uint32_t index = variable.slot.index + access.base - variable.driver_location;
  return {variable, {variable.slot.builtin, static_cast<uint16_t>(index)}, access.word};
}

bool remove_unused_outputs(Shader& shader, const Machine& machine) {
  bool progress = false;
  for (Variable& variable : shader.variables) {
    if (variable.mode != Mode::kOutput || !is_unused(shader, variable, machine)) continue;
    variable = {.shape = variable.shape};
    progress = true;
  }
  if (progress) passes::remove_dead_variables(shader);
  return progress;
}

Lowered lower_io_to_words(Builder& b, const Operation& operation, const Shader& shader,
                          const Machine& machine) {
  const bool stores = operation.op == Op::kStoreIo;
  if (!stores && !passes::loads_io(operation.op)) return std::nullopt;
  const ir::Type type = passes::accessed_type(b, operation);
  if (type.bits() == 32) return std::nullopt;

  const auto whole = operation.as<IoAccess>();
  Values words;
  if (stores) {
    const bool is_signed = shader.launch.stage == Stage::kFragment && is_int(type.scalar()) &&
                           is_signed_colour(place_of(shader, whole).slot, machine);
    words = words_of(b, operation[2], is_signed ? Op::kSresize : Op::kUresize);
  }
  for_each_slot(whole, io_words(type), [&](IoAccess access, uint32_t first, uint32_t count) {
    if (stores) {
      const Value data = b.vector(std::span<const Value>(words).subspan(first, count));
      b.emit(Op::kStoreIo, kVoid, {operation[0], operation[1], data}, access);
      return;
    }
    const Value loaded =
        b.emit(operation.op, word_type_of(type).widened(count), operation.operands, access);
    std::ranges::copy(b.components(loaded), std::back_inserter(words));
  });
  return stores ? kNoValue : value_of(b, type, words);
}

}  // namespace kiln::intel
