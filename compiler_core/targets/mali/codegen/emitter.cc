#include "compiler_core/targets/mali/codegen/emitter.h"

#include <algorithm>
#include <array>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/codegen/bifrost/legalise.h"

namespace kiln::mali::codegen {
namespace {

// A copy that has gone unused for longer is made again, rather than hold a register all the while.
constexpr size_t kCopyLifetime = 32;

constexpr uint8_t kMessageLatency = 8;
constexpr uint8_t kTextureLatency = 16;

uint64_t key_of(const Operand& operand) { return uint64_t{operand.tag()} << 32U | operand.bits; }

backend::Shape shape_of(size_t words, Family family) {
  return {.size = static_cast<uint16_t>(words),
          .alignment = static_cast<uint8_t>(words > 1 && family == Family::kValhall ? 2 : 1)};
}

backend::Traits traits_of(Unit unit, const Extras& extras) {
  using backend::Order;
  constexpr std::array kOrders = {Order::kPure,   Order::kReads,  Order::kReads,
                                  Order::kWrites, Order::kWrites, Order::kTerminator};
  backend::Traits traits{.order = kOrders[index_of(extras.effect)], .clobbers = extras.clobbers};
  if (takes_messages(unit)) {
    traits.latency = unit == Unit::kTexture ? kTextureLatency : kMessageLatency;
  } else {
    traits.is_cheap = extras.effect == Effect::kNone;
  }
  return traits;
}

}  // namespace

Operand FastValues::uniform(const UniformWord& word) {
  const size_t position = std::ranges::find(named_, word) - named_.begin();
  if (position == named_.size()) {
    named_.push_back(word);
    table_.reserve(word);
  }
  return opaque(FastKind::kUniform, position);
}

std::optional<Operand> FastValues::find_uniform(const UniformWord& word) const {
  const auto found = std::ranges::find(named_, word);
  if (found == named_.end()) return std::nullopt;
  return opaque(FastKind::kUniform, found - named_.begin());
}

UniformWord FastValues::word_of(const Operand& operand) const {
  return is(operand, FastKind::kUniform) ? named_[operand.bits]
                                         : UniformWord{.subject = operand.bits};
}

Step FastValues::move_from(const Operand& operand) {
  Instruction move(Opcode::kMov, Type::kI32);
  if (is(operand, FastKind::kSource)) return {move.from(std::bit_cast<Source>(operand.bits))};
  if (is(operand, FastKind::kLiteral) && family_ == Family::kBifrost) {
    return {
        move.from(operand.bits == 0 ? Source::zero() : Source::embedded(0)), {}, {operand.bits}};
  }
  if (is(operand, FastKind::kLiteral)) {
    return {Instruction(Opcode::kIaddImm, Type::kI32)
                .from(Source::zero())
                .with_immediate(static_cast<int32_t>(operand.bits))};
  }
  const auto position = table_.place(word_of(operand));
  if (!position) internal_error("a reserved uniform has no room");
  return {move.from(Source::uniform(*position))};
}

// Decides where one instruction reads each input. Of the fast-access words, it can read two: two
// uniforms of one pair, or on Valhall constants from the table with one other word of the first
// page, or on Bifrost two literals.
class Emitter::Placer {
 public:
  Placer(Emitter& emitter, Step& step, Inputs& inputs)
      : emitter_(emitter), step_(step), inputs_(inputs) {}

  void run() {
    const bool is_bifrost = emitter_.is_bifrost();
    for (unsigned i = 0; i < inputs_.size(); ++i) {
      Input& input = inputs_[i];
      if (!is_bifrost && is(input.word, FastKind::kLiteral))
        use_table(input, form_of(step_.instruction).sources()[i]);
      // Bifrost's one constant is zero, and costs nothing.
      if (!input.word.is_value() && !(is_bifrost && is_constant(input.word))) note(input.word);
    }
    if (wanted_.empty()) return;
    std::ranges::sort(wanted_, {}, [&](const Operand& word) {
      return std::pair(ease_of_copy(word), key_of(word));
    });
    while (!settle()) {
      replace(wanted_.back(), emitter_.copy_of(wanted_.back()));
      wanted_.pop_back();
    }
  }

 private:
  static Source source_of(const Operand& word) { return std::bit_cast<Source>(word.bits); }
  static bool is_constant(const Operand& word) {
    return is(word, FastKind::kSource) && source_of(word).kind == Source::Kind::kConstant;
  }

  void use_table(Input& input, const SourceForm& form) const {
    const auto found = table_constant(input, form, step_.instruction.type);
    if (!found) return;
    input.word = settled(Source::table_entry(found->index));
    input.swizzle = found->swizzle;
    input.neg = input.neg != found->neg;
    input.invert = input.invert != found->invert;
  }

  void note(const Operand& word) {
    const auto is_it = [&](const Operand& other) { return same_word(word, other); };
    if (std::ranges::none_of(wanted_, is_it)) wanted_.push_back(word);
  }

  // Constants go to registers before uniforms do, because more instructions share them.
  int ease_of_copy(const Operand& word) const {
    if (wanted_.size() == 1) return 0;
    if (is(word, FastKind::kSource) && !is_constant(word)) return word.size == 2 ? 0 : 1;
    if (emitter_.has_copy(word)) return 5;
    if (is_constant(word)) return 4;
    return is(word, FastKind::kLiteral) ? 3 : 2;
  }

  void replace(const Operand& word, const Operand& with) {
    for (Input& input : inputs_) {
      if (same_word(input.word, word)) input.word = with;
    }
  }

  // Gives each wanted word its place, if they can all be read together.
  bool settle() {
    if (wanted_.empty() || (emitter_.is_bifrost() && embed())) return true;
    if (wanted_.size() == 1) return settle_beside_constant(wanted_[0], kMaxUniformWords);
    if (wanted_.size() > 2 || wanted_[0].size == 2) return false;
    if (is_constant(wanted_[0])) return settle_beside_constant(wanted_[1], kUniformsPerPage);
    if (is_constant(wanted_[1])) return settle_beside_constant(wanted_[0], kUniformsPerPage);
    return settle_pair(wanted_[0], wanted_[1]);
  }

  bool embed() {
    const auto is_literal = [](const Operand& word) { return is(word, FastKind::kLiteral); };
    if (wanted_.size() > 2 || !std::ranges::all_of(wanted_, is_literal)) return false;
    for (unsigned i = 0; i < wanted_.size(); ++i) {
      step_.literals.at(i) = wanted_[i].bits;
      replace(wanted_[i], settled(Source::embedded(i)));
    }
    return true;
  }

  bool settle_beside_constant(const Operand& word, unsigned limit) {
    if (is(word, FastKind::kSource)) return wanted_.size() == 1 || source_of(word).fau_page() == 0;
    const auto position = values_.table().place(values_.word_of(word));
    if (!position || *position >= limit) return false;
    replace(word, settled(Source::uniform(*position)));
    return true;
  }

  bool settle_pair(Operand low, Operand high) {
    if (is(low, FastKind::kSource) || is(high, FastKind::kSource)) {
      return is(low, FastKind::kSource) && is(high, FastKind::kSource) &&
             source_of(low).kind == source_of(high).kind &&
             source_of(low).index / 2 == source_of(high).index / 2;
    }
    UniformTable& table = values_.table();
    auto position = table.find_pair(values_.word_of(high), values_.word_of(low));
    if (position) {
      std::swap(low, high);
    } else if (emitter_.has_copy(high)) {
      position = table.find_pair(values_.word_of(low), values_.word_of(high));
    } else {
      position = table.place_pair(values_.word_of(low), values_.word_of(high));
    }
    if (!position) return false;
    replace(low, settled(Source::uniform(*position)));
    replace(high, settled(Source::uniform(*position + 1)));
    return true;
  }

  Emitter& emitter_;
  Step& step_;
  Inputs& inputs_;
  FastValues& values_ = emitter_.selected_.fast_values;
  // The different fast-access words, those that would rather stay first.
  absl::InlinedVector<Operand, kMaxSources> wanted_;
};

Operand Emitter::emit(const Instruction& instruction, Inputs inputs, const Extras& extras) {
  return is_bifrost() ? emit_for_bifrost(*this, instruction, std::move(inputs), extras)
                      : emit_as_given(instruction, std::move(inputs), extras);
}

Operand Emitter::emit_as_given(const Instruction& instruction, Inputs inputs,
                               const Extras& extras) {
  Step step{instruction, extras.effect};
  Placer(*this, step, inputs).run();
  Words operands;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Operand& word = inputs[i].word;
    step.instruction.sources[i] =
        inputs[i].at(word.is_value() ? Source::reg(0) : std::bit_cast<Source>(word.bits));
    if (word.is_value()) operands.push_back(word);
  }
  if (extras.staging) {
    step.instruction.reading(0, extras.staging->size);
    operands.push_back(*extras.staging);
  }
  if (extras.implied) operands.push_back(*extras.implied);
  return append(step, std::move(operands), extras);
}

Operand Emitter::append(const Step& step, Words operands, const Extras& extras) {
  Operand result;
  Words results;
  if (extras.result_words != 0) {
    result = builder_.new_value(shape_of(extras.result_words, fast_values().family()));
    results.push_back(result.fixed(extras.result_register));
  }
  const Instruction& instruction = step.instruction;
  const Unit unit = is_bifrost() ? unit_on_bifrost(instruction) : form_of(instruction).unit;
  builder_.emit(instruction.opcode, selected_.steps.size(), std::span<const Operand>(results),
                std::span<const Operand>(operands), traits_of(unit, extras));
  selected_.steps.push_back(step);
  return result;
}

Operand Emitter::gather(std::span<const Operand> words) {
  if (words.size() == 1 && words[0].is_value()) return words[0];
  return builder_.collect(shape_of(words.size(), fast_values().family()), words);
}

Operand Emitter::pair(Operand low, Operand high) {
  FastValues& values = selected_.fast_values;
  const auto fits_table = [](const Operand& word) {
    return is(word, FastKind::kLiteral) || is(word, FastKind::kUniform);
  };
  if (fits_table(low) && fits_table(high)) {
    const auto position = values.table().place_pair(values.word_of(low), values.word_of(high));
    if (position) return settled_pair(Source::uniform(*position));
  }
  return gather(std::array{low, high});
}

bool Emitter::has_copy(const Operand& operand) const {
  const auto found = copies_.find(key_of(operand));
  return found != copies_.end() && found->second.block_number == block_number_ &&
         found->second.last_step + kCopyLifetime >= selected_.steps.size();
}

Operand Emitter::copy_of(const Operand& operand) {
  if (operand.size == 2) {
    Source high = std::bit_cast<Source>(operand.bits);
    ++high.index;
    return gather(std::array{opaque(FastKind::kSource, operand.bits), settled(high)});
  }
  const bool is_fresh = has_copy(operand);
  Copy& copy = copies_[key_of(operand)];
  if (!is_fresh) {
    copy.value = append(selected_.fast_values.move_from(operand), {}, {.result_words = 1});
  }
  copy.block_number = block_number_;
  copy.last_step = selected_.steps.size();
  return copy.value;
}

void Emitter::start(Label block, uint32_t loop_depth) {
  builder_.start(block, loop_depth);
  ++block_number_;
}

SelectedProgram Emitter::finish() && {
  selected_.program = std::move(builder_).finish();
  return std::move(selected_);
}

}  // namespace kiln::mali::codegen
