// With OpenGL's loose uniforms in a buffer, a back end needs only one way to read uniforms.

#include <algorithm>
#include <bit>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/local_memory.h"
#include "compiler_core/passes/lowerings.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

// `offset` counts slots. A value of over four words goes on into the next slot.
Value load_by_slot(Builder& b, Type type, Value buffer, Value offset, uint32_t word,
                   MemoryAccess access) {
  access.align = 16;
  Values words;
  for (uint32_t i = word; i < word + io_words(type); ++i) {
    const Value slot =
        b.emit(Op::kLoadSlot, kI32.widened(4), {buffer, b.iadd(offset, b.i32(i / 4))}, access);
    words.push_back(b.extract(slot, i % 4));
  }
  return b.reinterpret(type, b.vector(words));
}

}  // namespace

bool lower_uniforms_to_buffer(Shader& shader, UniformLoads loads) {
  const IoLayout layout = shader.lowered.uniforms;
  const uint32_t unit = 4 * words_per_unit(layout);
  uint32_t size = 0;
  for (const Variable& variable : shader.variables) {
    if (variable.mode == Mode::kUniform) size += unit * io_size(shader, variable, layout);
  }
  if (size == 0 || std::exchange(shader.lowered.uniforms_in_buffer, true)) return false;

  for (exec::Binding& binding : shader.bindings) {
    if (binding.kind == exec::ResourceKind::kUniformBuffer && binding.set == 0) ++binding.binding;
  }
  const BindingId binding =
      shader.add(exec::Binding{.kind = exec::ResourceKind::kUniformBuffer, .size = size});

  const auto lower = [&](Builder& b, const Operation& load) -> Lowered {
    if (load.op != Op::kLoadIo || load.as<IoAccess>().mode != Mode::kUniform) return std::nullopt;
    const auto io = load.as<IoAccess>();
    const Type type = word_type(load.type);
    const Value buffer = b.emit(Op::kResource, kI32, {b.i32(0)}, BindingRef{binding});
    const Value units = b.iadd(load[1], b.i32(io.base));
    const bool is_fixed = b.constant_of(units).has_value();
    const uint32_t first_byte = io.base * unit + 4 * io.word;
    const MemoryAccess access{
        .space = Space::kUniform,
        .visibility = Visibility::kReadOnly,
        .align = static_cast<uint8_t>(1U << std::countr_zero(first_byte | (is_fixed ? 128 : unit))),
        .first_word = static_cast<uint16_t>(first_byte / 4),
        .word_count =
            static_cast<uint16_t>(is_fixed ? io_words(type) : io.range * unit / 4 - io.word)};

    if (loads == UniformLoads::kBySlot && layout == IoLayout::kVec4) {
      return from_words(b, load.type, load_by_slot(b, type, buffer, units, io.word, access));
    }
    const Value offset = b.iadd(b.imul(units, b.i32(unit)), b.i32(4 * io.word));
    return from_words(b, load.type, b.emit(Op::kLoad, type, {buffer, offset}, access));
  };
  lower_operations(shader, {lower});
  return true;
}

}  // namespace kiln::passes
