#include "compiler_core/targets/mali/bifrost/figures.h"

namespace kiln::mali::bifrost {
namespace {

// What one core of a Mali-G52 finishes in a cycle, by Mesa's reckoning: tuples, messages, and
// 16-bit halves of varyings.
constexpr double kTupleRate = 24;
constexpr double kTextureRate = 2;
constexpr double kVaryingRate = 16;

void count_message(const Operation& operation, Figures& figures) {
  const Instruction& instruction = operation.instruction;
  const Message message = message_of(operation.encoding(), instruction);
  const Unit unit = unit_of(message);
  if (unit == Unit::kLoadStore) figures.add_cycles(unit, 1);
  if (unit == Unit::kTexture) figures.add_cycles(unit, 1 / kTextureRate);
  if (message == Message::kVaryingTexture) figures.add_cycles(Unit::kVarying, 4 / kVaryingRate);
  if (unit == Unit::kVarying) {
    const unsigned halves = instruction.get<RegisterFormat>() == RegisterFormat::kF16 ? 1 : 2;
    figures.add_cycles(unit,
                       halves * component_count(instruction.get<VectorSize>()) / kVaryingRate);
  }
}

}  // namespace

Unit unit_of(Message message) {
  switch (message) {
    case Message::kNone: return Unit::kFma;
    case Message::kVarying: return Unit::kVarying;
    case Message::kTexture:
    case Message::kVaryingTexture: return Unit::kTexture;
    case Message::kAttribute:
    case Message::kLoad:
    case Message::kStore:
    case Message::kAtomic: return Unit::kLoadStore;
    default: return Unit::kNone;
  }
}

Figures measure(const Program& program) {
  Figures figures;
  for (const Tuple& tuple : program.tuples) {
    figures.instructions += (tuple.fma().is_nop() ? 0 : 1) + (tuple.add().is_nop() ? 0 : 1);
    if (!tuple.fma().is_nop() || !tuple.add().takes_message_place())
      figures.add_cycles(Unit::kFma, 1 / kTupleRate);
    if (tuple.add().is_message()) count_message(tuple.add(), figures);
  }
  count_registers(registers_named(program), figures);
  return figures;
}

uint64_t registers_named(const Program& program) {
  uint64_t named = 0;
  for (const Tuple& tuple : program.tuples) {
    for (const Operation& operation : tuple.operations) {
      named |= operation.registers_read() | operation.registers_written();
    }
  }
  return named;
}

}  // namespace kiln::mali::bifrost
