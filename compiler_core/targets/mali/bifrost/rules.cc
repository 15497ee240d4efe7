#include "compiler_core/targets/mali/bifrost/rules.h"

#include <utility>

#include "compiler_core/targets/mali/bifrost/constants.h"
#include "compiler_core/targets/mali/bifrost/ports.h"

namespace kiln::mali::bifrost {
namespace {

using Broken = std::optional<std::string_view>;
using Kind = Source::Kind;

Broken check_passed(Source source, const SourceSlot& slot, Pipe pipe) {
  const Selector selector = selector_of(static_cast<Passed>(source.index));
  if ((slot.selectors & bit_of(selector)) == 0) return "a source cannot read that in passing";
  if (selector != Selector::kOwnFma) return std::nullopt;
  if (pipe == Pipe::kFma) return "the FMA reads its own result";
  const bool is_lowest_lane = source.swizzle == Swizzle::kH0 || source.swizzle == Swizzle::kB0;
  // Bytes 0 and 2 are the lowest of each half.
  const bool is_plain = source.swizzle == Swizzle::kNone || source.swizzle == Swizzle::kB02 ||
                        (is_lowest_lane && slot.names_a_lane);
  if (slot.swizzles_late && !is_plain) return "a source swizzles the result of its own tuple";
  return std::nullopt;
}

// The 64 bits of uniforms, special values or constants that a tuple reads.
class FauPair {
 public:
  bool add(Kind kind, unsigned pair) {
    if (kind_ == Kind::kNone) {
      kind_ = kind;
      pair_ = pair;
    }
    return kind_ == kind && pair_ == pair;
  }

 private:
  Kind kind_ = Kind::kNone;
  unsigned pair_ = 0;
};

Broken check_source(Source source, const SourceSlot& slot, Pipe pipe, FauPair& fau) {
  switch (source.kind) {
    case Kind::kNone: return "a source is missing";
    case Kind::kRegister: return std::nullopt;
    case Kind::kPassed: return check_passed(source, slot, pipe);
    case Kind::kConstant:
      if (pipe == Pipe::kFma && (slot.selectors & bit_of(Selector::kOwnFma)) != 0) break;
      return "a source has no zero of its own";
    default:
      if ((slot.selectors & bit_of(Selector::kFauLow)) == 0) return "a source must be a register";
      if (!fau.add(source.kind, source.index / 2))
        return "more than 64 bits of uniforms and constants are read";
  }
  return std::nullopt;
}

// These need their other half.
Broken check_halves(const Tuple& tuple) {
  const Opcode fma = tuple.fma().instruction.opcode;
  const Opcode add = tuple.add().instruction.opcode;
  const bool starts_atomic = fma == Opcode::kAtomStart || fma == Opcode::kAtomStartWithOne;
  if (starts_atomic != (add == Opcode::kAtomSend) ||
      (fma == Opcode::kSegAdd) != (add == Opcode::kSegAdd) ||
      (fma != Opcode::kCubeface1 && add == Opcode::kCubeface2) ||
      (fma == Opcode::kSelectTable && tuple.add().encoding().message != Message::kAttribute)) {
    return "half of a pair of instructions is missing";
  }
  return std::nullopt;
}

// A message reads and writes its staging registers at some time after its tuple.
Broken check_message(const Header& header, std::span<const Tuple> from_message) {
  const Instruction& message = from_message.front().add().instruction;
  if (header.message != message_of(from_message.front().add().encoding(), message))
    return "the header names another kind of message";
  for (const Registers registers : {message.staging, message.destination}) {
    if (registers.count != 0 && registers.first != header.staging_register)
      return "the header names other staging registers";
    if (registers.first + registers.count > kRegisterCount) return "there is no such register";
  }
  const bool is_test = message.opcode == Opcode::kAtest || message.opcode == Opcode::kZsEmit;
  if (message.opcode == Opcode::kBarrier) {
    if (header.slot != kBarrierSlot || (header.waits >> kBarrierSlot & 1U) == 0)
      return "a barrier must use slot 7, and wait for it";
  } else if (header.slot >= (is_test ? 1 : kGeneralSlots)) {
    return "a message cannot use that slot";
  }

  uint64_t written = from_message.front().fma().registers_written();
  uint64_t read = 0;
  for (const Tuple& tuple : from_message.subspan(1)) {
    for (const Operation& operation : tuple.operations) {
      written |= operation.registers_written();
      read |= operation.registers_read();
    }
  }
  if ((written & message.staging.mask()) != 0) return "a staging register is written too soon";
  if (((read | written) & message.destination.mask()) != 0)
    return "a message's result is used in its own clause";
  return std::nullopt;
}

// `earlier` is null for the first tuple of a clause.
Broken check_passing(const Tuple& tuple, const Tuple* earlier) {
  for (const Operation& operation : tuple.operations) {
    for (const Source source : operation.sources()) {
      if (source.kind != Kind::kPassed) continue;
      const auto which = static_cast<Passed>(source.index);
      const Tuple* maker = which == Passed::kOwnFma ? &tuple : earlier;
      if (maker == nullptr) return "the first tuple reads a result of the one before";
      const Operation& made = which == Passed::kLastAdd ? maker->add() : maker->fma();
      // Mesa reads a NOP for a value that is undefined.
      if (!made.is_nop() && (!made.encoding().has_result || made.is_message()))
        return "a source reads an instruction that has no result";
    }
  }
  return std::nullopt;
}

}  // namespace

Broken broken_rule(const Tuple& tuple, const Writes& earlier) {
  FauPair fau;
  if (tuple.branches()) {
    if (tuple.literal_count > 1) return "a branch's target leaves room for one literal";
    fau.add(Kind::kEmbedded, 0);
  }
  if (tuple.exit) fau.add(tuple.exit->kind, 0);
  for (const Pipe pipe : kPipes) {
    const Operation& operation = tuple.on(pipe);
    for (size_t i = 0; const Source source : operation.sources()) {
      if (const Broken broken = check_source(source, operation.encoding().sources[i++], pipe, fau))
        return broken;
    }
  }
  const std::optional<Ports> ports = assign_reads(tuple);
  if (!ports || (ports->reads[2] && earlier[0] && earlier[1])) return "there are too few ports";
  for (const std::optional<uint8_t> read : ports->reads) {
    if (read && (read == earlier[0] || read == earlier[1]))
      return "a register is read while the tuple before still writes it";
  }
  if (tuple.fma().write && tuple.fma().write == tuple.add().write)
    return "both instructions write one register";
  return std::nullopt;
}

Broken broken_rule(const Header& header, std::span<const Tuple> tuples) {
  if (tuples.empty() || tuples.size() > kMaxTuples) return "a clause has one to eight tuples";
  if (tuples.back().write_count() > 1) return "the last tuple writes two registers";
  Constants constants;
  bool has_sent = false;
  bool has_message = false;
  for (size_t i = 0; i < tuples.size(); ++i) {
    const Tuple& tuple = tuples[i];
    const Tuple* earlier = i == 0 ? nullptr : &tuples[i - 1];
    Broken broken = broken_rule(tuple, earlier != nullptr ? writes_of(*earlier) : Writes{});
    if (!broken) broken = check_passing(tuple, earlier);
    if (!broken) broken = check_halves(tuple);
    if (!broken && tuple.add().is_message()) broken = check_message(header, tuples.subspan(i));
    if (broken) return broken;

    if (tuple.add().encoding().ends_clause && i + 1 != tuples.size())
      return "an instruction that ends a clause is not the last";
    if (tuple.add().takes_message_place() && std::exchange(has_sent, true))
      return "a clause has one message or DISCARD at most";
    has_message |= tuple.add().is_message();
    constants.add(tuple);
  }
  if (!has_message && (header.message != Message::kNone || header.slot != 0))
    return "the header names a message, and there is none";
  if (constants.size() > most_constants(tuples.size())) return "there are too many constants";
  return std::nullopt;
}

}  // namespace kiln::mali::bifrost
