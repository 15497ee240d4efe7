#include "compiler_core/targets/intel/isa/program.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/isa/encoding.h"
#include "compiler_core/targets/intel/isa/fields.h"
#include "compiler_core/targets/intel/isa/print.h"
#include "compiler_core/targets/intel/isa/respell.h"
#include "compiler_core/targets/intel/isa/rules.h"

namespace kiln::intel {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr uint32_t kCompactedBytes = sizeof(uint64_t);

// Replaces each jump, which is a distance in bytes, by the index of the instruction there.
bool index_jumps(DecodedProgram& program, size_t index) {
  bool found = true;
  for_each_jump(program.instructions[index], [&](int32_t& jump) {
    const int64_t target = int64_t{program.offsets[index]} + jump;
    const auto at = std::lower_bound(program.offsets.begin(), program.offsets.end(), target);
    found = found && at != program.offsets.end() && *at == target;
    jump = found ? static_cast<int32_t>(at - program.offsets.begin()) : 0;
  });
  return found;
}

}  // namespace

std::vector<uint8_t> assemble(std::span<const Instruction> program, Generation generation) {
  std::vector<uint8_t> code(program.size() * sizeof(Bits));
  std::vector<uint32_t> offsets(program.size() + 1);
  for (size_t i = 0; i < program.size(); ++i) {
    const Instruction& instruction = program[i];
    if (const auto rule = broken_rule(instruction, generation))
      internal_error("in `" + print(instruction, generation) + "`, " + std::string(*rule));
    Bits bits = encode(instruction, generation);
    auto word = compact(bits, generation);
    if (!word) word = compact_respelled(instruction, generation);
    if (word) bits.halves[0] = *word;
    std::memcpy(&code[offsets[i]], &bits, sizeof(bits));
    offsets[i + 1] = offsets[i] + (word ? kCompactedBytes : sizeof(bits));
  }
  for (size_t i = 0; i < program.size(); ++i) {
    if (!info(program[i].opcode).is_branch()) continue;
    Instruction branch = program[i];
    for_each_jump(branch, [&](int32_t& jump) {
      if (static_cast<size_t>(jump) > program.size()) internal_error("a jump leaves the program");
      jump = static_cast<int32_t>(offsets[jump] - offsets[i]);
      if (generation == Generation::kGen7 && std::abs(jump) > INT16_MAX * kShortJumpBytes)
        refuse_over_limit("a branch spans over 256 KiB of code, which is Haswell's limit");
    });
    const Bits bits = encode(branch, generation);
    std::memcpy(&code[offsets[i]], &bits, sizeof(bits));
  }
  code.resize(offsets.back());
  return code;
}

DecodedProgram decode_program(std::span<const uint8_t> code, Generation generation) {
  DecodedProgram program = {.offsets = {0}};
  const auto fail = [&](uint32_t offset, const char* what) {
    if (program.error.empty())
      program.error = "the instruction at byte " + std::to_string(offset) + " " + what;
  };
  while (true) {
    const uint32_t offset = program.offsets.back();
    const auto rest = code.subspan(offset);
    if (std::ranges::all_of(rest, [](uint8_t byte) { return byte == 0; })) break;
    Bits bits;
    std::memcpy(bits.halves.data(), rest.data(), std::min(rest.size(), sizeof(bits)));
    const bool compacted = bits.test(kCompactedField);
    const uint32_t size = compacted ? kCompactedBytes : sizeof(bits);
    auto instruction = decode(compacted ? uncompact(bits.halves[0], generation) : bits, generation);
    if (size > rest.size() || !instruction) {
      fail(offset, size > rest.size() ? "is cut short" : "is unknown");
      break;
    }
    // Before Gen12, jmpi counts from its own end.
    if (generation != Generation::kGen12 && instruction->opcode == Opcode::kJmpi && compacted)
      instruction->jip -= kCompactedBytes;
    program.instructions.push_back(*instruction);
    program.offsets.push_back(offset + size);
  }
  for (size_t i = 0; i < program.instructions.size(); ++i)
    if (!index_jumps(program, i)) fail(program.offsets[i], "jumps to no instruction");
  return program;
}

}  // namespace kiln::intel
