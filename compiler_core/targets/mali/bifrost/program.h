// A Bifrost program in decoded form: what the scheduler builds, and the simulator is given.
//
// A tuple is an FMA and an ADD instruction that issue together. A clause is up to eight tuples that
// run without a pause, of which one may send a message. Waits and branches come between clauses.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler_core/targets/mali/bifrost/encoding.h"
#include "compiler_core/targets/mali/bifrost/texture_operation.h"

namespace kiln::mali::bifrost {

inline constexpr unsigned kMaxTuples = 8;

// A message finishes later, in one of the general slots. The last two are signalled when earlier
// fragments have finished with depth and with colour. A barrier uses the last as well.
inline constexpr unsigned kGeneralSlots = 6;
inline constexpr unsigned kDepthSlot = 6;
inline constexpr unsigned kColourSlot = 7;
inline constexpr unsigned kBarrierSlot = 7;

struct Operation {
  // Its `destination` and `staging` are only for a message.
  Instruction instruction;
  Encoded encoded;
  // The register that its result goes to. The next tuple can read it in passing anyway.
  std::optional<uint8_t> write;

  static Operation nop(Pipe pipe);
  const Encoding& encoding() const { return *encoded.encoding; }
  bool is_nop() const { return instruction.opcode == Opcode::kNop; }
  bool is_message() const { return encoding().message != Message::kNone; }
  // DISCARD sends nothing, but faults in a clause that has a message.
  bool takes_message_place() const {
    return is_message() || instruction.opcode == Opcode::kDiscard;
  }
  std::span<const Source> sources() const {
    return std::span(instruction.sources).first(encoding().source_count);
  }
  // Masks, with the staging registers.
  uint64_t registers_read() const {
    uint64_t mask = instruction.staging.mask();
    for (const Source source : sources())
      mask |= source.is_register() ? uint64_t{1} << source.index : 0;
    return mask;
  }
  uint64_t registers_written() const {
    return instruction.destination.mask() | (write ? uint64_t{1} << *write : 0);
  }
};

struct Tuple {
  std::array<Operation, 2> operations = {Operation::nop(Pipe::kFma), Operation::nop(Pipe::kAdd)};
  // What Source::embedded names.
  std::array<uint32_t, 2> literals = {};
  uint8_t literal_count = 0;
  // For a branch that has no clause to go to, the zero that it reads. That address ends the thread.
  std::optional<Source> exit;

  Operation& on(Pipe pipe) { return operations[static_cast<size_t>(pipe)]; }
  const Operation& on(Pipe pipe) const { return operations[static_cast<size_t>(pipe)]; }
  const Operation& fma() const { return on(Pipe::kFma); }
  const Operation& add() const { return on(Pipe::kAdd); }
  // Nothing if it has two others.
  std::optional<Source> embed(uint32_t bits) {
    unsigned which = 0;
    while (which < literal_count && literals[which] != bits) ++which;
    if (which == literals.size()) return std::nullopt;
    if (which == literal_count) literals[literal_count++] = bits;
    return Source::embedded(which);
  }
  // To a clause.
  bool branches() const { return add().encoding().target_shift && !exit; }
  unsigned write_count() const { return (fma().write ? 1 : 0) + (add().write ? 1 : 0); }
};

// What comes after a clause. The hardware has five more, which hint at what runs next.
enum class ClauseFlow : uint8_t { kEnd = 0, kReconverge = 2, kGoOn = 3 };

struct Header {
  ClauseFlow flow = ClauseFlow::kGoOn;
  bool flushes_subnormals = false;
  bool ends_helpers = false;
  bool prefetches = false;
  // Whether the next clause waits until all messages have read their staging registers.
  bool staging_barrier = false;
  uint8_t staging_register = 0;
  uint8_t waits = 0;  // A bit for each slot that the next clause waits for.
  uint8_t slot = 0;
  Message message = Message::kNone;
  Message next_message = Message::kNone;
};

struct Clause {
  Header header;
  uint32_t first_tuple = 0;
  uint32_t tuple_count = 0;
  // The clause that its last instruction, a branch, may go to.
  std::optional<uint32_t> target;
  // In bytes. assemble() and decode() set it.
  uint32_t offset = 0;
};

struct Program {
  std::vector<Tuple> tuples;
  std::vector<Clause> clauses;

  std::span<const Tuple> tuples_of(const Clause& clause) const {
    return std::span(tuples).subspan(clause.first_tuple, clause.tuple_count);
  }
};

// assemble.cc: the clauses, and then the zeros that the hardware may fetch ahead. A clause that
// breaks a rule (see rules.h) is an internal error.
std::string assemble(Program& program);

// decode.cc: reads up to the zeros. Throws a Refusal that names a clause which has unknown bits. It
// does not ask whether the rules are kept.
Program decode(std::string_view code);
// That of a TEXC, if it is a literal.
std::optional<TextureOperation> texture_operation_of(const Tuple& tuple);

// print.cc: in the syntax of Mesa's disassembler, so that the two can be compared.
std::string print(const Program& program);
std::string mnemonic(const Operation& operation);
std::string label_of(const Clause& clause);

}  // namespace kiln::mali::bifrost
