// From a program to its bytes.

#include <algorithm>
#include <string>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/bifrost/constants.h"
#include "compiler_core/targets/mali/bifrost/ports.h"
#include "compiler_core/targets/mali/bifrost/rules.h"

namespace kiln::mali::bifrost {
namespace {

// The hardware fetches this much from the start of a clause.
constexpr size_t kPrefetchBytes = 128;

class TupleEncoder {
 public:
  TupleEncoder(const Tuple& tuple, Constants::Place place, uint8_t constant_index)
      : tuple_(tuple), place_(place), ports_(assign_reads(tuple).value()) {
    if (tuple.literal_count != 0 || tuple.branches()) ports_.fau_index = constant_index;
  }

  PackedTuple encode(const Tuple& earlier, Position position) {
    const uint32_t fma = bits_of(tuple_.fma());
    const uint32_t add = bits_of(tuple_.add());
    ports_.writes = writes_of(earlier);
    return {pack(ports_, position), fma, add};
  }

 private:
  static Selector fau_word(unsigned word) {
    return word % 2 == 0 ? Selector::kFauLow : Selector::kFauHigh;
  }

  Selector select(Source source) {
    switch (source.kind) {
      case Source::Kind::kRegister:
        return static_cast<Selector>(std::ranges::find(ports_.reads, source.index) -
                                     ports_.reads.begin());
      case Source::Kind::kUniform:
        ports_.fau_index = kFirstUniformIndex + (source.index / 2);
        return fau_word(source.index);
      case Source::Kind::kSpecial:
        ports_.fau_index = fau_index_of(source.special_value());
        return fau_word(source.index);
      case Source::Kind::kEmbedded: return fau_word(place_.words[source.index]);
      case Source::Kind::kPassed: return selector_of(static_cast<Passed>(source.index));
      default: return Selector::kOwnFma;
    }
  }

  uint32_t bits_of(const Operation& operation) {
    const Encoding& encoding = operation.encoding();
    std::array<Selector, kMaxSources> selectors = {};
    std::ranges::transform(operation.sources(), selectors.begin(),
                           [&](Source source) { return select(source); });
    uint32_t bits = operation.encoded.bits;
    if (encoding.is_ordered) bits = ordered_bits(operation, selectors[0], selectors[1]);
    for (unsigned i = 0; i < encoding.source_count; ++i) {
      const std::optional<uint8_t> shift = encoding.sources[i].shift;
      if (shift) bits |= static_cast<uint32_t>(selectors[i]) << *shift;
    }
    if (const auto shift = encoding.target_shift)
      bits |= static_cast<uint32_t>(tuple_.exit ? select(*tuple_.exit) : Selector::kFauHigh)
              << *shift;
    return bits & ~(1U << kDescendsBit);
  }

  // Exchanges the sources if their selectors are in an order that would say something else.
  static uint32_t ordered_bits(const Operation& operation, Selector& first, Selector& second) {
    const auto encode_in_order = [&](const Instruction& instruction) {
      return bifrost::encode(instruction, operation.encoding().pipe,
                             first > second ? Order::kDescending : Order::kAscending);
    };
    if (const Encoded encoded = encode_in_order(operation.instruction)) return encoded.bits;
    std::swap(first, second);
    const Encoded exchanged = encode_in_order(commuted(operation.instruction).value());
    if (!exchanged) internal_error("cannot encode " + mnemonic(operation) + " in either order");
    return exchanged.bits;
  }

  const Tuple& tuple_;
  Constants::Place place_;
  Ports ports_;
};

struct ClauseConstants {
  Constants constants;
  std::array<Constants::Place, kMaxTuples> places;
};

PackedClause encode(const Clause& clause, std::span<const Tuple> tuples,
                    const ClauseConstants& embedded, int32_t target_offset) {
  PackedClause packed{.header = pack(clause.header), .tuple_count = clause.tuple_count};
  const auto fau_indices = embedded.constants.lay_out(packed, target_offset);
  for (size_t i = 0; i < tuples.size(); ++i) {
    const Constants::Place place = embedded.places[i];
    TupleEncoder encoder(tuples[i], place, fau_indices[place.constant]);
    packed.tuples[i] = i == 0 ? encoder.encode(tuples.back(), Position::kFirst)
                              : encoder.encode(tuples[i - 1], Position::kLater);
  }
  return packed;
}

}  // namespace

Operation Operation::nop(Pipe pipe) {
  static const std::array kEncoded = {encode(Instruction(), Pipe::kFma),
                                      encode(Instruction(), Pipe::kAdd)};
  return {.encoded = kEncoded[static_cast<size_t>(pipe)]};
}

std::string assemble(Program& program) {
  std::vector<ClauseConstants> embedded(program.clauses.size());
  uint32_t size = 0;
  for (size_t number = 0; Clause& clause : program.clauses) {
    clause.offset = size;
    if (const auto broken = broken_rule(clause.header, program.tuples_of(clause)))
      internal_error("cannot encode " + label_of(clause) + ": " + std::string(*broken));
    auto& [constants, places] = embedded[number++];
    std::ranges::transform(program.tuples_of(clause), places.begin(),
                           [&](const Tuple& tuple) { return constants.add(tuple); });
    size += packed_bytes(clause.tuple_count, constants.packed_size(clause.tuple_count));
  }

  std::string code;
  code.reserve(size + kPrefetchBytes);
  for (size_t number = 0; const Clause& clause : program.clauses) {
    const uint32_t target = clause.target ? program.clauses.at(*clause.target).offset : 0;
    pack(encode(clause, program.tuples_of(clause), embedded[number++],
                static_cast<int32_t>(target - clause.offset)),
         code);
  }
  if (size != 0)
    code.resize(std::max<size_t>(size, program.clauses.back().offset + kPrefetchBytes));
  return code;
}

}  // namespace kiln::mali::bifrost
