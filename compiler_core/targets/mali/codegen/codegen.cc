// The steps from one lowered function to one program's bytes, in order.

#include "compiler_core/targets/mali/codegen/codegen.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "compiler_core/backend/allocate.h"
#include "compiler_core/backend/code.h"
#include "compiler_core/targets/mali/bifrost/figures.h"
#include "compiler_core/targets/mali/codegen/bifrost/clauses.h"
#include "compiler_core/targets/mali/codegen/runs.h"
#include "compiler_core/targets/mali/codegen/selection.h"
#include "compiler_core/targets/mali/isa/encoding.h"
#include "compiler_core/targets/mali/isa/figures.h"
#include "compiler_core/targets/mali/isa/print.h"

namespace kiln::mali {
namespace {

using namespace codegen;
using backend::round_up;

// The hardware fetches ahead, in lines of this size.
constexpr size_t kCodeAlignment = 128;
constexpr size_t kLeastPadding = 16;

constexpr uint32_t kScratchAlignment = 16;
// On Valhall a spill has no register to spare for an address, so it must lie within an
// instruction's offset. Private variables that would crowd it out go after it.
constexpr uint32_t kSpillReach = 1U << 15U;
constexpr uint32_t kLeastSpillRoom = kSpillReach / 2;

// The registers at both ends, which are those that a program of 32 has. The smallest file still
// holds the preloads, and the colours that a blend shader takes.
backend::RegisterRanges register_file(uint32_t count) {
  if (count >= kRegisterCount) return {{0, kRegisterCount}};
  const auto high = static_cast<uint16_t>(count >= 32 ? 16 : 10);
  const auto low = static_cast<uint16_t>(std::max<uint32_t>(count, high + 8) - high);
  return {{0, low}, {static_cast<backend::Register>(kRegisterCount - high), high}};
}

backend::Allocation allocate(const backend::Program& program, const Machine& machine) {
  std::vector<backend::RegisterRanges> files = {
      register_file(std::min(machine.max_registers, 32U))};
  if (machine.max_registers > 32) files.push_back(register_file(machine.max_registers));
  backend::Options options{.files = files};
  // A smaller file takes the allocator down its rare paths, and is never asked for in a hurry.
  options.check |= machine.max_registers < kRegisterCount;
  backend::Allocation allocation = backend::allocate(program, options);
  backend::remove_empty_blocks(allocation.program);
  backend::mark_last_uses(allocation.program);
  return allocation;
}

// Drops the pairs that only dead code asked for. The others move down, which breaks no rule.
std::vector<UniformWord> compact_uniforms(Runs& runs, std::span<const UniformWord> words) {
  const auto for_each_uniform = [&](auto&& visit) {
    for (Run& run : runs) {
      for (Step& step : run.steps) {
        for (Source& source : step.instruction.sources) {
          if (source.kind == Source::Kind::kUniform) visit(source);
        }
      }
    }
  };
  std::array<bool, kMaxUniformWords / 2> is_used{};
  for_each_uniform([&](const Source& source) { is_used[source.index / 2] = true; });
  std::array<uint8_t, kMaxUniformWords / 2> new_place{};
  std::vector<UniformWord> kept;
  for (size_t pair = 0; pair < words.size() / 2; ++pair) {
    new_place[pair] = kept.size();
    if (is_used[pair]) kept.insert(kept.end(), {words[2 * pair], words[(2 * pair) + 1]});
  }
  for_each_uniform(
      [&](Source& source) { source.index = new_place[source.index / 2] + (source.index % 2); });
  return kept;
}

std::string assemble(std::span<const Instruction> code) {
  std::string bytes(round_up((code.size() * sizeof(uint64_t)) + kLeastPadding, kCodeAlignment), 0);
  for (size_t i = 0; i < code.size(); ++i) {
    const uint64_t word = encode(code[i]);
    std::memcpy(&bytes[i * sizeof(word)], &word, sizeof(word));
  }
  return bytes;
}

struct Finished {
  std::string code;
  Figures figures;
  RegisterMask named = 0;
};

Finished finish_for_valhall(Runs& runs, const Subject& subject) {
  add_waits(runs);
  add_meetings_and_ends(runs);
  if (subject.shader.launch.stage == Stage::kFragment) end_helpers(runs);
  const std::vector<Instruction> code = flatten(runs);
  Finished finished{assemble(code),
                    measure(code, static_cast<Architecture>(subject.machine.architecture))};
  for (const Instruction& instruction : code) finished.named |= registers_named(instruction);
  return finished;
}

Finished finish_for_bifrost(const Runs& runs, const Subject& subject, Executable& executable) {
  Clauses clauses = schedule_clauses(runs);
  write_headers(clauses, subject.shader.launch.stage);
  bifrost::Program& code = clauses.program;
  Finished finished{bifrost::assemble(code), bifrost::measure(code),
                    bifrost::registers_named(code)};
  executable.blend_returns = find_blend_returns(code);
  return finished;
}

void note_registers(Program& program, RegisterMask named,
                    std::span<const backend::Operand> preloads) {
  program.registers = (named & ~kFullOccupancyRegisters) == 0 ? 32 : kRegisterCount;
  for (const backend::Operand& preload : preloads) {
    program.preloads |= named & RegisterMask{1} << preload.reg;
  }
}

void add_figures(Figures& total, const Figures& part) {
  total.instructions += part.instructions;
  total.registers = std::max(total.registers, part.registers);
  total.occupancy = std::min(total.occupancy, part.occupancy);
  for (size_t i = 0; i < total.unit_cycles.size(); ++i) total.unit_cycles[i] += part.unit_cycles[i];
}

void add_program(Generated& generated, const Part& part, Subject subject) {
  subject.kind = part.kind;
  const uint32_t variable_bytes = round_up(subject.shader.launch.scratch_bytes, kScratchAlignment);
  const bool is_bifrost = subject.machine.is_bifrost();
  const bool spills_first = !is_bifrost && variable_bytes > kSpillReach - kLeastSpillRoom;
  subject.first_variable_byte = spills_first ? kLeastSpillRoom : 0;
  const uint32_t first_spill_byte = spills_first ? 0 : variable_bytes;

  SelectedProgram selected = select_program(subject, part.function, generated.executable.behaviour);
  const backend::Allocation allocation = allocate(selected.program, subject.machine);
  const uint32_t spill_end = first_spill_byte + (4 * allocation.spill_units);
  if (!is_bifrost && spill_end > (spills_first ? kLeastSpillRoom : kSpillReach)) {
    refuse_over_limit(absl::StrCat("the shader spills ", 4 * allocation.spill_units,
                                   " bytes of registers, which is more than Mali code can reach"));
  }

  Runs runs = expand(allocation.program, selected, first_spill_byte);
  Program& program = generated.executable.programs.emplace_back();
  program.kind = part.kind;
  program.uniforms = compact_uniforms(runs, selected.fast_values.table().words());
  Finished finished = is_bifrost ? finish_for_bifrost(runs, subject, generated.executable)
                                 : finish_for_valhall(runs, subject);
  program.code = std::move(finished.code);
  program.instructions = finished.figures.instructions;
  program.scratch_bytes = round_up(
      std::max(spill_end, subject.first_variable_byte + variable_bytes), kScratchAlignment);
  note_registers(program, finished.named, selected.program.preloads);
  // A blend shader reads it.
  if (subject.shader.launch.stage == Stage::kFragment)
    program.preloads |= RegisterMask{1} << kSampleRegister;

  gpu::Costs& costs = generated.costs;
  add_figures(costs.figures, finished.figures);
  const auto count = [&](backend::Kind wanted) {
    return std::ranges::count(allocation.program.instructions, wanted, &backend::Instruction::kind);
  };
  costs.spills += count(backend::Kind::kSpill);
  costs.reloads += count(backend::Kind::kReload);
  costs.code_bytes += program.code.size();
}

std::string describe(const UniformWord& word) {
  const auto hex = [](uint32_t bits) { return absl::StrCat("0x", absl::Hex(bits)); };
  const auto part_of = [&](std::string_view name) {
    return absl::StrCat(std::string(name), "[", word.offset, "]");
  };
  switch (word.source) {
    case UniformSource::kLiteral: return hex(word.subject);
    case UniformSource::kPush: return absl::StrCat("push constants + ", word.offset);
    case UniformSource::kBuffer:
      return absl::StrCat("buffer ", hex(word.subject), " + ", word.offset);
    case UniformSource::kBuiltin:
      if (word.subject >= enum_names(exec::Builtin{}).size()) break;
      return part_of(name_of(static_cast<exec::Builtin>(word.subject)));
    case UniformSource::kDriver:
      if (word.subject >= enum_names(DriverValue{}).size()) break;
      return part_of(name_of(static_cast<DriverValue>(word.subject)));
  }
  refuse_invalid("the Mali artifact names an unknown uniform");
}

}  // namespace

Generated generate(const ir::Shader& shader, const Machine& machine, exec::Interface interface,
                   std::span<const Placement> placements) {
  Generated generated{.costs = {.lanes = machine.lanes()}};
  generated.executable = {.architecture = machine.architecture,
                          .interface = std::move(interface),
                          .placements = {placements.begin(), placements.end()},
                          .constant_data = shader.constant_data};
  for (const Part& part : split_programs(shader, machine.family())) {
    add_program(generated, part, {shader, machine, placements});
  }
  return generated;
}

std::string disassemble(const Executable& executable) {
  std::string text;
  for (const Program& program : executable.programs) {
    absl::StrAppend(&text, "; ", std::string(name_of(program.kind)), " program, ",
                    program.registers, " registers, ", program.scratch_bytes, " scratch bytes\n");
    const bool is_bifrost = executable.family() == Family::kBifrost;
    for (size_t i = 0; i < program.uniforms.size(); ++i) {
      absl::StrAppend(&text, "; u", is_bifrost ? absl::StrCat(i / 2, ".w", i % 2) : absl::StrCat(i),
                      " = ", describe(program.uniforms[i]), "\n");
    }
    if (is_bifrost) {
      text += bifrost::print(bifrost::decode(program.code));
      continue;
    }
    std::vector<uint64_t> words(program.code.size() / sizeof(uint64_t));
    std::copy_n(program.code.data(), words.size() * sizeof(uint64_t),
                reinterpret_cast<char*>(words.data()));
    text += disassemble(words);
  }
  return text;
}

}  // namespace kiln::mali
