// The hardware instructions of each Macro.

#include <algorithm>
#include <array>

#include "compiler_core/targets/intel/codegen/expansion.h"
#include "compiler_core/targets/intel/codegen/macros.h"

namespace kiln::intel::codegen {
namespace {

using Kind = Macro::Kind;

constexpr unsigned kQuadLanes = 4;

Instruction unmasked(Opcode opcode, unsigned channels = 1) {
  return Instruction(opcode, channels).unmasked();
}

// The accumulator holds the products of only eight lanes.
void high_product(Expansion& out, const Step& step) {
  const Term& result = step.results[0];
  for (const Slice slice : result.is_shared ? out.slices_for(result) : out.slices(kRegisterWords)) {
    const Operand a = out.locate(step.operands[0], slice);
    Instruction low = Instruction(Opcode::kMul, slice.lanes).unmasked();
    // mach reads the accumulator where its own destination lies in a register.
    const Operand partial =
        Operand::accumulator(a.type).element(out.locate(result, slice).offset / size_of(a.type));
    out.emit(low.to(partial).from(a, out.locate(step.operands[1], slice)));
    out.emit(Instruction(Opcode::kMach).accumulating(), slice, result,
             std::array{step.operands[0], step.operands[2]});
  }
}

void pack(Expansion& out, const Step& step) {
  View part = view_of(step.results[0]);
  const Type type = part.type;
  for (const Term& source : step.operands) {
    const bool rounds = is_float(view_of(source).type);
    const bool is_constant = has_tag(source, Tag::kImmediate) && !rounds;
    const Term from = is_constant ? as(Type::kUW, source) : source;
    part.type = rounds ? Type::kHF : type;
    for (const Slice slice : out.slices_for(step.results[0])) {
      out.emit(Instruction(Opcode::kMov), slice, viewed(step.results[0], part), {&from, 1});
    }
    part.byte += size_of(type);
  }
}

// The words of doubles that lie side by side.
Operand words_of(Operand doubles, unsigned word) {
  return doubles.as(Type::kUD).element(word).stride(doubles.region.is_scalar() ? 0 : 2);
}

// Gives the operand that begins at `terms`, and takes them off. A mad cannot repeat a double.
Operand dense_source(Expansion& out, std::span<const Term>& terms, Slice slice, Operand room,
                     Opcode user) {
  const Type type = view_of(terms[0]).type;
  const auto mine = terms.first(type == Type::kDF ? 2 : 1);
  terms = terms.subspan(mine.size());
  if (size_of(type) == kWordBytes) return out.locate(mine[0], slice);
  Operand dense = room.as(type).stride(1);
  if (type == Type::kHF) {
    out.emit(slice.instruction(Opcode::kMov).to(dense).from(out.locate(mine[0], slice)));
    return dense;
  }

  const std::array words = {out.locate(viewed(mine[0], {}), slice),
                            out.locate(viewed(mine[1], {}), slice)};
  const bool is_scalar = user != Opcode::kMad && is_uniform(mine[0]) && is_uniform(mine[1]);
  if (is_scalar && words[0].is_general() && words[0].offset % size_of(type) == 0 &&
      words[1] == words[0].element(1)) {
    dense = words[0].as(type);
  } else {
    if (is_scalar) dense = dense.scalar();
    for (const unsigned word : {0, 1}) {
      Instruction move = is_scalar ? unmasked(Opcode::kMov) : slice.instruction(Opcode::kMov);
      out.emit(move.to(words_of(dense, word)).from(words[word]));
    }
  }
  dense.negate = view_of(mine[1]).negate;
  dense.absolute = view_of(mine[1]).absolute;
  return dense;
}

void dense(Expansion& out, const Step& step, Macro macro) {
  const Term& result = step.results[0];
  const Type type = view_of(result).type;
  for (const Slice slice : out.slices(kRegisterWords)) {
    std::array<Operand, kMaxSources> sources{};
    std::span<const Term> terms = step.operands;
    for (unsigned i = 0; !terms.empty(); ++i) {
      sources[i] = dense_source(out, terms, slice, out.staging(i * kDenseRegisters), macro.opcode);
    }
    // A narrower result keeps the spacing of the doubles that it is made from.
    const Operand made = out.staging(kMaxSources * kDenseRegisters, type)
                             .stride(size_of(type) == kWordBytes ? 2 : 1);
    out.emit(slice.instruction(macro.opcode)
                 .with(macro.condition)
                 .to(made)
                 .from(sources[0], sources[1], sources[2]));
    if (type == Type::kHF) {
      out.emit(slice.instruction(Opcode::kMov).to(out.locate(result, slice)).from(made));
      continue;
    }
    for (unsigned word = 0; word < result.size; ++word) {
      out.emit(slice.instruction(Opcode::kMov)
                   .to(out.locate(as(Type::kUD, result), slice, word))
                   .from(words_of(made, word)));
    }
  }
}

// A comparison leaves the bits of inactive lanes as they are. Gives the whole flag.
Operand preset_flag(Expansion& out, uint32_t bits) {
  const Operand flag = flag_operand(Flag::k00, out.width() > kBankLanes ? Type::kUD : Type::kUW);
  out.emit(unmasked(Opcode::kMov).to(flag).from(Operand::immediate(flag.type, bits)));
  return flag;
}

void ballot(Expansion& out, const Step& step, Macro macro) {
  const Operand flag = preset_flag(out, 0);
  const Type type = view_of(step.operands[0]).type;
  for (const Slice slice : out.slices()) {
    out.emit(Instruction(Opcode::kCmp).with(macro.condition), slice,
             null_term(is_float(type) ? type : Type::kD), step.operands);
  }
  out.emit(unmasked(Opcode::kMov).to(out.locate(step.results[0], {})).from(flag));
}

// A lane value's words side by side. Those of two banks are not, until they are copied.
Operand row_of(Expansion& out, const Term& value) {
  if (out.width() <= kBankLanes) return out.locate(value, out.slices()[0]);
  const Operand row = out.staging(1);
  for (const Slice slice : out.slices()) out.copy(row.element(slice.first), slice, value);
  return row;
}

// Makes a0 point at the words of a row that lane numbers name, and gives them. Every channel's
// address must be a good one, even if the channel is not enabled.
Operand point_into(Expansion& out, Operand row, Operand lanes, unsigned channels) {
  const Operand address = Operand::address(0);
  const Operand halves = lanes.as(Type::kUW).stride(2 * lanes.region.step());
  out.emit(unmasked(Opcode::kAnd, channels).to(address).from(halves, Operand::uw(out.width() - 1)));
  out.emit(unmasked(Opcode::kShl, channels).to(address).from(address, Operand::uw(2)));
  out.emit(
      unmasked(Opcode::kAdd, channels).to(address).from(address, Operand::uw(row.byte_address())));
  const Operand words = Operand::indirect(0, 0, Type::kUD);
  return words.with(channels == 1 ? Region::scalar() : Region{Region::kAddressPerRow, 1, 0});
}

void first_lane(Expansion& out, const Step& step) {
  const Operand flag = preset_flag(out, 0);
  for (const Slice slice : out.slices()) {
    out.emit(slice.instruction(Opcode::kMov)
                 .with(Condition::kEqual)
                 .to(Operand::null())
                 .from(Operand::ud(0)));
  }
  const Operand lane = out.staging(0).scalar();
  out.emit(unmasked(Opcode::kFbl).to(lane).from(flag.as(Type::kUD)));
  const Operand word = point_into(out, row_of(out, step.operands[0]), lane, 1);
  out.emit(unmasked(Opcode::kMov).to(out.locate(step.results[0], {})).from(word));
}

void shuffle(Expansion& out, const Step& step) {
  const Term& result = step.results[0];
  const Term& lane = step.operands[1];
  if (has_tag(lane, Tag::kImmediate)) {
    const Slice one = {.first = static_cast<uint8_t>(lane.bits % out.width())};
    return out.emit(
        unmasked(Opcode::kMov).to(out.locate(result, {})).from(out.locate(step.operands[0], one)));
  }
  const Operand row = row_of(out, step.operands[0]);
  // Gen7's a0 has eight addresses.
  const bool is_narrow = out.generation() == Generation::kGen7 && !result.is_shared;
  for (const Slice slice : is_narrow ? out.slices(kRegisterWords) : out.slices_for(result)) {
    const Operand words = point_into(out, row, out.locate(lane, slice), slice.lanes);
    Instruction move = slice.instruction(Opcode::kMov).to(out.locate(result, slice)).from(words);
    out.emit(result.is_shared ? move.unmasked() : move);
  }
}

// Gen7 cannot mask four channels at a time, but has swizzles.
void derive_y_in_align16(Expansion& out, const Step& step) {
  constexpr uint8_t kUpper = 0b01'00'01'00;
  constexpr uint8_t kLower = 0b11'10'11'10;
  for (const Slice slice : out.slices()) {
    const Operand quads = out.locate(step.operands[0], slice);
    Instruction difference = slice.instruction(Opcode::kAdd);
    difference.align16 = true;
    out.emit(difference.to(out.locate(step.results[0], slice))
                 .from(quads.swizzled(kLower), quads.swizzled(kUpper).negated()));
  }
}

// A quad's lanes are its top left and right pixels, and then those below.
void derive(Expansion& out, const Step& step, Kind kind) {
  if (kind == Kind::kDeriveY && out.generation() == Generation::kGen7)
    return derive_y_in_align16(out, step);
  const bool is_x = kind == Kind::kDeriveX || kind == Kind::kDeriveCoarseX;
  Region region = {4, 4, 0};
  if (kind == Kind::kDeriveX) region = {2, 2, 0};
  // No region gives each quad's first two words twice.
  if (kind == Kind::kDeriveY) region = {0, 2, 1};
  for (const Slice slice : out.slices(kind == Kind::kDeriveY ? kQuadLanes : kBankLanes)) {
    const Operand first = out.locate(step.operands[0], slice).with(region);
    out.emit(slice.instruction(Opcode::kAdd)
                 .to(out.locate(step.results[0], slice))
                 .from(first.element(is_x ? 1 : 2), first.negated()));
  }
}

// Works on a row of staging words, where inactive lanes have the identity. So has the word before.
class Reduction {
 public:
  Reduction(Expansion& out, const Step& step, Macro macro)
      : out_(out),
        result_(step.results[0]),
        macro_(macro),
        row_(out.staging(1, view_of(result_).type)) {
    const Operand identity = out.locate(step.operands[1], {});
    if (macro.kind == Kind::kExclusiveScan) {
      out.emit(unmasked(Opcode::kMov).to(before_row().as(Type::kUD)).from(identity));
    }
    for (const Slice slice : out.slices()) {
      const Operand words = row_.as(Type::kUD).element(slice.first);
      out.emit(unmasked(Opcode::kMov, slice.lanes).to(words).from(identity));
      out.copy(words, slice, step.operands[0]);
    }
  }

  void expand() {
    if (result_.is_shared) return reduce_all();
    const unsigned span =
        std::min<unsigned>(macro_.cluster == 0 ? out_.width() : macro_.cluster, out_.width());
    for (unsigned run = 1; run < span; run *= 2) join_runs(run);
    const bool is_whole = macro_.kind == Kind::kInclusiveScan;
    for (const Slice slice : out_.slices(is_whole ? kBankLanes : kRegisterWords)) {
      out_.emit(slice.instruction(Opcode::kMov)
                    .to(out_.locate(as(Type::kUD, result_), slice))
                    .from(answers(slice, span).as(Type::kUD)));
    }
  }

 private:
  Operand before_row() const { return out_.staging(0).element(kRegisterWords - 1); }

  void combine(unsigned channels, Operand to, Operand a, Operand b) {
    out_.emit(unmasked(macro_.opcode, channels).with(macro_.condition).to(to).from(a, b));
  }

  void reduce_all() {
    for (unsigned half = out_.width() / 2; half > 0; half /= 2) {
      combine(half, half == 1 ? out_.locate(result_, {}) : row_, row_, row_.element(half));
    }
  }

  // Each run of this length is scanned. The last word of every other one goes into all of the next.
  void join_runs(unsigned run) {
    if (run >= kQuadLanes) {
      for (unsigned first = run; first < out_.width(); first += 2 * run) {
        combine(run, row_.element(first), row_.scalar(first - 1), row_.element(first));
      }
      return;
    }
    for (const Slice slice : out_.slices()) {
      const Operand pairs = row_.element(slice.first).stride(2 * run);
      for (unsigned i = run; i < 2 * run; ++i) {
        combine(slice.lanes / (2 * run), pairs.element(i), pairs.element(run - 1),
                pairs.element(i));
      }
    }
  }

  Operand answers(Slice slice, unsigned span) const {
    if (macro_.kind == Kind::kInclusiveScan) return row_.element(slice.first);
    if (macro_.kind == Kind::kExclusiveScan)
      return before_row().element(slice.first).with({1, 1, 0});
    const Operand last = row_.element(slice.first | (span - 1));
    const auto cluster = static_cast<uint8_t>(span);
    return last.with(span >= slice.lanes ? Region::scalar() : Region{cluster, cluster, 0});
  }

  Expansion& out_;
  const Term& result_;
  const Macro macro_;
  const Operand row_;
};

}  // namespace

void expand_macro(Expansion& out, const Step& step) {
  const Macro macro = Macro::of(step.detail.bits);
  switch (macro.kind) {
    case Kind::kDemote: return;
    case Kind::kHighProduct: return high_product(out, step);
    case Kind::kPack: return pack(out, step);
    case Kind::kDense: return dense(out, step, macro);
    case Kind::kBallot: return ballot(out, step, macro);
    case Kind::kFirstLane: return first_lane(out, step);
    case Kind::kShuffle: return shuffle(out, step);
    case Kind::kDeriveX:
    case Kind::kDeriveY:
    case Kind::kDeriveCoarseX:
    case Kind::kDeriveCoarseY: return derive(out, step, macro.kind);
    case Kind::kReduce:
    case Kind::kInclusiveScan:
    case Kind::kExclusiveScan: return Reduction(out, step, macro).expand();
  }
}

}  // namespace kiln::intel::codegen
