// What only a vertex shader in vec4 form has: dot products, and outputs that are whole registers.

#include <algorithm>
#include <array>

#include "compiler_core/ir/io_layout.h"
#include "compiler_core/targets/intel/codegen/messages.h"

namespace kiln::intel::codegen {
namespace {

// With the header, that is the longest message.
constexpr uint32_t kMostSlots = 14;

bool ends_in_one(const Selection& s, Value vector) {
  return s.function.type(vector).components() == kChannels &&
         literal_of(s.word(vector, kChannels - 1)) == real(1).bits;
}

// A register for each slot that is written, and null for the others. A message has no mask for
// words, so an output that is only declared gets zeros, not what its register last held.
Terms output_registers(Selection& s) {
  using Slot = std::array<Term, kSlotWords>;
  std::vector<Slot> slots(s.selected().output_slots,
                          {null_term(), null_term(), null_term(), null_term()});
  slots[kHeaderSlot].fill(literal(0));
  for (const exec::IoRow& row : ir::describe_interface(s.shader).outputs) {
    const uint32_t slot = kFirstVaryingSlot + row.slot.index;
    if (row.slot.builtin == exec::Builtin::kNone && slot < slots.size())
      std::fill_n(slots[slot].begin() + row.first_word, row.words, literal(0));
  }
  for (const auto& [place, term] : s.thread.outputs)
    slots[place / kSlotWords][place % kSlotWords] = term;
  Terms registers;
  for (const Slot& slot : slots) registers.push_back(s.register_of(slot));
  return registers;
}

}  // namespace

void select_dot(Selection& s, Value value) {
  constexpr std::array kByLength = {Opcode::kDp2, Opcode::kDp3, Opcode::kDp4};
  Value a = s.operand(value, 0);
  Value b = s.operand(value, 1);
  if (ends_in_one(s, b)) std::swap(a, b);
  if (ends_in_one(s, a)) {
    const Term point = s.vector_of(std::span<const Term>(s.words(a)).first(kChannels - 1));
    return s.define(value,
                    s.compute(Opcode::kDph, Type::kF, {as(Type::kF, point), float_source(s, b)}));
  }
  s.define(value, s.compute(kByLength.at(s.function.type(a).components() - 2), Type::kF,
                            {float_source(s, a), float_source(s, b)}));
}

// A message starts at an even slot and takes whole pairs, gaps included.
void write_vec4_vertices(Selection& s) {
  const Terms registers = output_registers(s);
  const auto is_written = [&](uint32_t slot) {
    return is_present(registers[slot]) || is_present(registers[slot + 1]);
  };
  for (uint32_t first = 0, end = 0; first < registers.size(); first = end) {
    while (!is_written(first)) first += 2;
    end = std::min<uint32_t>(first + kMostSlots, registers.size());
    while (!is_written(end - 2)) end -= 2;
    const bool is_last = end == registers.size();
    Terms units = {payload_op(s, PayloadOp::kRoom)};
    units.insert(units.end(), registers.begin() + first, registers.begin() + end);
    const Term payload = s.gather(units);
    s.selected().last_units = units.size();
    send(
        s,
        {.message = VertexWrite{static_cast<uint16_t>(first / 2), is_last}, .ends_thread = is_last},
        {is_last ? at_top(payload) : payload}, kNoResponse, is_last ? kInPlace : kWriting);
  }
}

}  // namespace kiln::intel::codegen
