// From bytes to a program.

#include <algorithm>
#include <bit>
#include <string>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/bifrost/packing.h"
#include "compiler_core/targets/mali/bifrost/ports.h"
#include "compiler_core/targets/mali/bifrost/texture_operation.h"

namespace kiln::mali::bifrost {
namespace {

constexpr uint8_t kFirstConstantIndex = 0x20;

[[noreturn]] void fail(const Clause& clause, std::string_view cause) {
  internal_error("Mali " + label_of(clause) + " " + std::string(cause));
}

class ClauseDecoder {
 public:
  ClauseDecoder(const PackedClause& packed, Clause& clause) : packed_(packed), clause_(clause) {}

  // Leaves a branch's target in bytes.
  void run(std::vector<Tuple>& tuples) {
    clause_.header = known(unpack_header(packed_.header), "has an unknown header");
    for (unsigned i = 0; i < packed_.tuple_count; ++i) {
      ports_ = ports_of(i);
      const Ports next = ports_of((i + 1) % packed_.tuple_count);
      Tuple& tuple = tuples.emplace_back();
      for (const Pipe pipe : kPipes) {
        read(tuple, pipe, pipe == Pipe::kFma ? packed_.tuples[i].fma : packed_.tuples[i].add);
        tuple.on(pipe).write = next.writes[static_cast<size_t>(pipe)];
      }
      if (tuple.add().is_message()) stage(tuple);
    }
  }

 private:
  template <typename T>
  T known(const std::optional<T>& decoded, std::string_view otherwise) const {
    if (!decoded) fail(clause_, otherwise);
    return *decoded;
  }

  Ports ports_of(unsigned tuple) const {
    return known(unpack_ports(packed_.tuples[tuple].registers,
                              tuple == 0 ? Position::kFirst : Position::kLater),
                 "has an unknown mode of ports");
  }

  struct Constant {
    uint64_t bits = 0;
    bool is_relative = false;
  };
  Constant constant() const {
    const size_t number =
        std::ranges::find(kConstantDigits, ports_.fau_index >> 4U) - kConstantDigits.begin();
    if (number >= std::min(packed_.constant_count, kMaxConstants))
      fail(clause_, "reads a constant that it lacks");
    const size_t first_paired = has_lone_constant(packed_.tuple_count) ? 1 : 0;
    uint8_t mode = packed_.lone_mode;
    size_t first = 0;
    if (number >= first_paired) {
      first = number - ((number - first_paired) % 2);
      mode = mode_of(packed_.constants[first], packed_.constants[first + 1]);
    }
    if (!is_plain(mode) && mode != kRelative) fail(clause_, "has an unknown mode of constants");
    return {packed_.constants[number] | (ports_.fau_index & 0xfU),
            mode == kRelative && number == first};
  }

  Source fau_source(Tuple& tuple, unsigned word) const {
    const unsigned index = ports_.fau_index;
    if (index >= kFirstUniformIndex)
      return Source::uniform((2 * (index - kFirstUniformIndex)) + word);
    if (index < kFirstConstantIndex)
      return Source::special(known(special_at(index), "reads an unknown special value"), word);

    const auto [bits, is_relative] = constant();
    if (is_relative && word == 1) fail(clause_, "takes an address in the code for data");
    return tuple.embed(bits >> 32 * word).value();
  }

  Source source_of(Tuple& tuple, Pipe pipe, Selector selector) const {
    switch (selector) {
      case Selector::kFauLow: return fau_source(tuple, 0);
      case Selector::kFauHigh: return fau_source(tuple, 1);
      case Selector::kLastFma: return Source::passed(Passed::kLastFma);
      case Selector::kLastAdd: return Source::passed(Passed::kLastAdd);
      case Selector::kOwnFma:
        return pipe == Pipe::kFma ? Source::zero() : Source::passed(Passed::kOwnFma);
      default:
        return Source::reg(
            known(ports_.reads[static_cast<size_t>(selector)], "reads an idle port"));
    }
  }

  void read(Tuple& tuple, Pipe pipe, uint32_t bits) {
    const auto [encoded, instruction] = known(decode(bits, pipe), "has an unknown instruction");
    const Encoding& encoding = *encoded.encoding;
    const auto selector_at = [&](uint8_t shift) {
      return static_cast<Selector>(bits >> shift & 7U);
    };
    Operation& operation = tuple.on(pipe) = {instruction, encoded};
    for (unsigned i = 0; i < encoding.source_count; ++i) {
      const std::optional<uint8_t> shift = encoding.sources[i].shift;
      Source& source = operation.instruction.sources[i];
      source =
          source.moved_to(source_of(tuple, pipe, shift ? selector_at(*shift) : Selector::kFauLow));
    }
    if (!encoding.target_shift) return;
    const Selector target = selector_at(*encoding.target_shift);
    const bool names_constant =
        ports_.fau_index >= kFirstConstantIndex && ports_.fau_index < kFirstUniformIndex;
    if (target != Selector::kFauHigh || !names_constant || !constant().is_relative) {
      const Source exit = tuple.exit.emplace(source_of(tuple, pipe, target));
      const bool is_zero =
          exit.kind == Source::Kind::kEmbedded
              ? tuple.literals[exit.index] == 0
              : exit.kind == Source::Kind::kSpecial && exit.special_value() == Special::kZero;
      if (!is_zero) fail(clause_, "branches to an address that is not in it");
      return;
    }
    clause_.target = clause_.offset + (static_cast<int32_t>(constant().bits >> 28U) >> 4);
  }

  // What Count::kAny stands for, as far as the code says.
  static unsigned staged_words(const Tuple& tuple, std::optional<TextureOperation> texture) {
    switch (tuple.add().instruction.opcode) {
      case Opcode::kAtomSend: return tuple.fma().instruction.opcode == Opcode::kAtomStart ? 1 : 0;
      // The blend descriptor may ask for only two.
      case Opcode::kBlend: return 4;
      default: return texture ? texture->staged_words() : 0;
    }
  }

  void stage(Tuple& tuple) const {
    Instruction& message = tuple.on(Pipe::kAdd).instruction;
    const Encoding& encoding = tuple.add().encoding();
    const std::optional<TextureOperation> texture = texture_operation_of(tuple);
    unsigned staged = count_in(encoding.staged, message).value_or(staged_words(tuple, texture));
    if (message.has(Flag::kCompare)) staged *= 2;
    const unsigned returned =
        count_in(encoding.returned, message).value_or(texture ? texture->returned_words() : 0);
    if (staged != 0) message.reading(clause_.header.staging_register, staged);
    if (returned != 0) message.to(clause_.header.staging_register, returned);
  }

  const PackedClause& packed_;
  Clause& clause_;
  Ports ports_;
};

}  // namespace

std::optional<TextureOperation> texture_operation_of(const Tuple& tuple) {
  const Instruction& instruction = tuple.add().instruction;
  const Source operation = instruction.sources[2];
  if (instruction.opcode != Opcode::kTexc || operation.kind != Source::Kind::kEmbedded)
    return std::nullopt;
  return std::bit_cast<TextureOperation>(tuple.literals[operation.index]);
}

Program decode(std::string_view code) {
  Program program;
  for (std::string_view rest = code; !rest.empty() && rest.front() != 0;) {
    Clause clause{.first_tuple = static_cast<uint32_t>(program.tuples.size()),
                  .offset = static_cast<uint32_t>(code.size() - rest.size())};
    const std::optional<PackedClause> packed = unpack(rest);
    if (!packed) fail(clause, "has an unknown format");
    clause.tuple_count = packed->tuple_count;
    ClauseDecoder(*packed, clause).run(program.tuples);
    program.clauses.push_back(clause);
  }
  for (Clause& clause : program.clauses) {
    if (!clause.target) continue;
    const auto target =
        std::ranges::lower_bound(program.clauses, *clause.target, {}, &Clause::offset);
    if (target == program.clauses.end() || target->offset != *clause.target)
      fail(clause, "branches to no clause");
    clause.target = target - program.clauses.begin();
  }
  return program;
}

}  // namespace kiln::mali::bifrost
