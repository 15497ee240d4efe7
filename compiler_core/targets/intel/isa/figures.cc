#include "compiler_core/targets/intel/isa/figures.h"

#include <algorithm>
#include <bit>
#include <bitset>
#include <optional>

#include "compiler_core/targets/intel/isa/footprint.h"
#include "compiler_core/targets/intel/isa/table.h"

namespace kiln::intel {
namespace {

using gpu::PerUnit;
using gpu::Unit;

// What one subslice finishes in a cycle, in the order of Unit: 32-bit results for arithmetic,
// bytes for the next two, and samples. Nothing goes to kCvt. Gen7's has 10 EUs, Gen9's 8, and
// Gen12's dual subslice 16. An EU's FPUs give 8 results, and its extended math 2.
// docs/targets/intel.md says how sure each is.
constexpr PerUnit kGen7Rates = {80, 80, 20, 64, 64, 4};
constexpr PerUnit kGen9Rates = {64, 64, 16, 64, 64, 4};
constexpr PerUnit kGen12Rates = {128, 128, 32, 128, 128, 8};

std::optional<Unit> unit_of(const Instruction& instruction) {
  if (instruction.opcode == Opcode::kMath) return Unit::kSfu;
  if (info(instruction.opcode).is_alu()) return Unit::kFma;
  if (!instruction.is_send()) return std::nullopt;
  switch (instruction.send.function) {
    case SharedFunction::kSampler: return Unit::kTexture;
    case SharedFunction::kUrb:
    case SharedFunction::kRenderCache:
    case SharedFunction::kPixelInterpolator: return Unit::kVarying;
    case SharedFunction::kNull:
    case SharedFunction::kGateway:
    case SharedFunction::kThreadSpawner: return std::nullopt;
    default: return Unit::kLoadStore;
  }
}

// An instruction takes a cycle of its unit however few its channels are.
unsigned work(const Instruction& instruction, Unit unit) {
  const unsigned channels = instruction.channels;
  const Send& send = instruction.send;
  if (unit == Unit::kTexture) return instruction.align16 ? channels / 4 : channels;
  if (unit == Unit::kSfu)
    return std::max(channels * std::popcount<unsigned>(instruction.write_mask) / 4, 2U) *
           (source_count(instruction) == 2 ? 2 : 1);
  if (unit != Unit::kFma)
    return kRegisterBytes * (send.first_length() + send.second_length() + send.response_length());
  unsigned bytes = size_of(instruction.destination.type);
  for (unsigned i = 0; i < source_count(instruction); ++i)
    bytes = std::max(bytes, size_of(instruction.sources[i].type));
  // Doubles go at a quarter of the rate, and 16-bit numbers at twice it.
  const unsigned results = bytes == 8 ? 4 * channels : (bytes == 4 ? channels : channels / 2);
  return std::max(results, 8U) * (instruction.opcode == Opcode::kPln ? 2 : 1);
}

}  // namespace

gpu::Figures measure(std::span<const Instruction> program, Generation generation, unsigned width) {
  gpu::Figures figures = {.instructions = static_cast<unsigned>(program.size()),
                          .occupancy = width / 32.0};
  std::bitset<kRegisterCount> registers;
  const auto name_registers = [&](const Operand& operand, const Extent& extent) {
    if (!operand.is_general()) return;
    const unsigned end = std::min(extent.end_register(), kRegisterCount);
    for (unsigned number = extent.first_register(); number < end; ++number)
      registers[number] = true;
  };
  for (const Instruction& instruction : program) {
    name_registers(instruction.destination, destination_extent(instruction));
    for (unsigned i = 0; i < source_count(instruction); ++i)
      name_registers(instruction.sources[i], source_extent(instruction, i));
    if (const auto unit = unit_of(instruction)) figures.add_cycles(*unit, work(instruction, *unit));
  }
  const PerUnit& rates = generation == Generation::kGen7   ? kGen7Rates
                         : generation == Generation::kGen9 ? kGen9Rates
                                                           : kGen12Rates;
  for (size_t unit = 0; unit < rates.size(); ++unit)
    figures.unit_cycles[unit] = figures.unit_cycles[unit] / rates[unit] / width;
  figures.registers = registers.count();
  return figures;
}

}  // namespace kiln::intel
