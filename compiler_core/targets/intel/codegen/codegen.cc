// The steps from a lowered shader to a program's bytes, in order.

#include "compiler_core/targets/intel/codegen/codegen.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>

#include "compiler_core/ir/io_layout.h"
#include "compiler_core/targets/intel/codegen/flow.h"
#include "compiler_core/targets/intel/codegen/layout.h"
#include "compiler_core/targets/intel/codegen/scoreboard.h"
#include "compiler_core/targets/intel/codegen/selection.h"
#include "compiler_core/targets/intel/isa/figures.h"
#include "compiler_core/targets/intel/isa/print.h"
#include "compiler_core/targets/intel/isa/program.h"
#include "compiler_core/targets/intel/isa/table.h"
#include "compiler_core/targets/intel/resources.h"

namespace kiln::intel {
namespace {

using namespace codegen;

std::vector<Instruction> instructions_for(const backend::Program& allocated,
                                          const Selected& selected, Generation generation,
                                          const RegisterLayout& layout) {
  std::vector<Instruction> code = add_flow(
      allocated, expand(allocated, selected, generation, layout), layout.width, generation);
  if (selected.is_vec4) {
    for (Instruction& instruction : code)
      instruction.align16 |= info(instruction.opcode).is_branch();
  }
  resolve_hazards(code, generation);
  return code;
}

std::string bytes_of(std::span<const Instruction> code, Generation generation) {
  const std::vector<uint8_t> bytes = assemble(code, generation);
  return {bytes.begin(), bytes.end()};
}

std::string describe_builtin(const PushedWord& word) {
  if (word.subject >= enum_names(exec::Builtin{}).size()) {
    refuse_invalid("the Intel artifact names an unknown pushed word");
  }
  return absl::StrCat(std::string(name_of(static_cast<exec::Builtin>(word.subject))), "[",
                      word.offset, "]");
}

std::string describe(const PushedWord& word) {
  switch (word.source) {
    case WordSource::kLiteral: return absl::StrCat("0x", absl::Hex(word.subject));
    case WordSource::kPush: return absl::StrCat("push constants + ", word.offset);
    case WordSource::kBuiltin: return describe_builtin(word);
    case WordSource::kLevelMask: return absl::StrCat("mask of level ", word.subject);
    default: return absl::StrCat(std::string(name_of(word.source)), " of binding ", word.subject);
  }
}

std::string describe_pushed(const Executable& executable, uint32_t lanes) {
  const Program& program = executable.program;
  uint32_t reg = lay_out_payload(executable.interface.launch, lanes, program.payload).pushed;
  std::string text;
  for (size_t index = 0; index < program.words.size(); ++index) {
    absl::StrAppend(&text, "// r", reg + (index / kRegisterWords), ".", index % kRegisterWords,
                    " = ", describe(program.words[index]), "\n");
  }
  reg += (program.words.size() + kRegisterWords - 1) / kRegisterWords;
  for (const PushedRange& range : program.ranges) {
    absl::StrAppend(&text, "// r", reg, " to r", reg + range.registers - 1, " = binding ",
                    range.binding, "[", range.element, "] + ", range.first * kRegisterBytes, "\n");
    reg += range.registers;
  }
  return text;
}

std::string listing(const Executable& executable, uint32_t lanes, const std::string& code) {
  return absl::StrCat(
      "// SIMD", lanes == kVec4Lanes ? "4x" : "", lanes, ", ", executable.program.scratch_bytes,
      " scratch bytes\n", describe_pushed(executable, lanes),
      disassemble(std::vector<uint8_t>(code.begin(), code.end()), executable.generation));
}

}  // namespace

Generated generate(const ir::Shader& shader, const Machine& machine) {
  BindingTable table = place_bindings(shader, machine);
  Pushed pushed = choose_pushed(shader, machine, table);
  Selected selected = select_program({shader, machine, table, pushed});
  const Allocated allocated = allocate(selected, shader, machine);
  const backend::Program& program = allocated.allocation.program;
  const unsigned width = allocated.layout.width;
  const std::vector<Instruction> code =
      instructions_for(program, selected, machine.generation, allocated.layout);
  std::string bytes = bytes_of(code, machine.generation);
  const auto code_bytes = static_cast<uint32_t>(bytes.size());
  std::string simd16_code;
  if (shader.launch.stage == Stage::kFragment && width > kBankLanes) {
    simd16_code = bytes_of(instructions_for(program, selected, machine.generation,
                                            in_one_bank(selected, allocated.layout)),
                           machine.generation);
  }

  const auto count = [&](backend::Kind kind) -> uint32_t {
    return std::ranges::count(program.instructions, kind, &backend::Instruction::kind);
  };
  return {.executable = {.generation = machine.generation,
                         .interface = ir::describe_interface(shader),
                         .placements = std::move(table.placements),
                         .copies = selected.copies,
                         .render_targets = table.render_targets,
                         .output_slots = selected.output_slots,
                         .geometry = selected.geometry,
                         .constant_data = shader.constant_data,
                         .behaviour = selected.behaviour,
                         .program = {.code = std::move(bytes),
                                     .lanes = selected.lanes_at(width),
                                     .simd16_code = std::move(simd16_code),
                                     .payload = std::move(selected.payload),
                                     .words = std::move(pushed.words),
                                     .ranges = std::move(pushed.ranges),
                                     .scratch_bytes = allocated.scratch_bytes}},
          .costs = {.figures = measure(code, machine.generation, selected.lanes_at(width)),
                    .spills = count(backend::Kind::kSpill),
                    .reloads = count(backend::Kind::kReload),
                    .code_bytes = code_bytes,
                    .lanes = selected.lanes_at(width)}};
}

std::string disassemble(const Executable& executable) {
  const Program& program = executable.program;
  if (program.simd16_code.empty()) return listing(executable, program.lanes, program.code);
  return listing(executable, program.lanes, program.code) +
         listing(executable, kBankLanes, program.simd16_code);
}

}  // namespace kiln::intel
