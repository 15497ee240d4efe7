#include "compiler_core/targets/mali/isa/figures.h"

#include <algorithm>
#include <bit>

namespace kiln::mali {
namespace {

using gpu::PerUnit;

// What one core finishes in a cycle, in the order of Unit: 32-bit results for arithmetic
// and varyings, and messages for the rest. The rates are those of Mesa's table of GPU models.
constexpr PerUnit kG57Rates = {32, 32, 8, 1, 8, 4};
constexpr PerUnit kG610Rates = {64, 64, 16, 1, 16, 8};

unsigned work(const Instruction& instruction, const Form& form) {
  if (!form.is_message()) return std::max<unsigned>(instruction.destination.count, 1);
  if (form.unit != Unit::kVarying) return 1;
  if (!form.takes(Modifier::kSourceFormat)) return instruction.destination.count;
  // A varying is interpolated as it is stored, and converted afterwards.
  const auto format = instruction.get<SourceFormat>();
  const unsigned components = component_count(instruction.get<VectorSize>());
  const bool halves = format == SourceFormat::kF16 || format == SourceFormat::kFlat16;
  return halves ? (components + 1) / 2 : components;
}

}  // namespace

void count_registers(uint64_t named, Figures& figures) {
  figures.registers = std::popcount(named);
  figures.occupancy = (named & ~kFullOccupancyRegisters) == 0 ? 1 : 0.5;
}

Figures measure(std::span<const Instruction> program, Architecture architecture) {
  Figures figures = {.instructions = static_cast<unsigned>(program.size())};
  const PerUnit& rates = architecture == Architecture::kV9 ? kG57Rates : kG610Rates;
  uint64_t registers = 0;
  for (const Instruction& instruction : program) {
    registers |= registers_named(instruction);
    const Form& form = form_of(instruction);
    if (form.unit == Unit::kNone) continue;
    figures.add_cycles(form.unit, work(instruction, form) / rates.at(index_of(form.unit)));
  }
  count_registers(registers, figures);
  return figures;
}

}  // namespace kiln::mali
