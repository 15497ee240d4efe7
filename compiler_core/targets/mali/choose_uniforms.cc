// An instruction reads uniforms from only one aligned pair of words, so words that are read
// together are laid side by side.

#include <algorithm>

#include "compiler_core/passes/value_facts.h"
#include "compiler_core/targets/mali/lowered.h"

namespace kiln::mali {
namespace {

using namespace ir;

// Among the chosen words, before they are laid out.
using WordNumber = uint8_t;

class UniformChooser {
 public:
  UniformChooser(const Function& function, std::span<const Placement> placements, Family family)
      : function_(function),
        placements_(placements),
        family_(family),
        used_(passes::find_used_components(function)),
        uniforms_{.places = decltype(Uniforms::places)(function)} {}

  Uniforms choose() && {
    for (const Op op : {Op::kSystemValue, Op::kLoad}) {
      for (const Value value : function_.all()) {
        if (function_.op(value) == op) try_to_push(value);
      }
    }
    // The halves of an address matter most.
    for (const Value value : function_.all()) {
      if (function_.op(value) == Op::kRepack && function_.type(value) == kI64)
        pair_halves(function_.operand(value, 0));
    }
    for (const Value value : function_.all()) {
      if (is_alu(function_.op(value))) pair_operands(value);
    }
    for (size_t number = 0; number < chosen_.size(); ++number) lay_out(number);

    for (const Value value : pushed_) {
      for (uint8_t& place : *uniforms_.places[value]) place = *chosen_[place].place;
    }
    return std::move(uniforms_);
  }

 private:
  struct Chosen {
    UniformWord word;
    std::optional<uint8_t> place;
  };

  std::optional<UniformWord> first_word_of(Value value) const {
    const Instr& instr = function_[value];
    if (instr.op == Op::kSystemValue) {
      const Builtin builtin = instr.as<SystemValue>().builtin;
      if (!comes_from_driver(builtin, family_)) return std::nullopt;
      return UniformWord{UniformSource::kBuiltin, static_cast<uint32_t>(builtin)};
    }
    const auto offset = function_.constant(function_.operand(value, 1));
    const Space space = instr.as<MemoryAccess>().space;
    if (!offset || instr.type.bits() != 32) return std::nullopt;
    if (space == Space::kPush)
      return UniformWord{UniformSource::kPush, 0, static_cast<uint32_t>(*offset)};

    if (space != Space::kUniform) return std::nullopt;
    const auto buffer = passes::fixed_descriptor(function_, function_.operand(value, 0));
    if (!buffer) return std::nullopt;
    const auto [handle, stride] = placements_[index_of(buffer->binding)];
    return UniformWord{UniformSource::kBuffer, handle + buffer->element * stride,
                       static_cast<uint32_t>(*offset)};
  }

  void try_to_push(Value value) {
    const auto first = first_word_of(value);
    if (!first || used_[value] == 0) return;
    const size_t before = chosen_.size();
    const uint32_t step = first->source == UniformSource::kBuiltin ? 1 : 4;
    std::array<WordNumber, 4> numbers{};
    for (uint32_t i = 0; i < numbers.size(); ++i) {
      if ((used_[value] >> i & 1U) != 0)
        numbers[i] = number_of({first->source, first->subject, first->offset + i * step});
    }
    if (chosen_.size() > kMaxUniformWords - kSpareUniformWords) return chosen_.resize(before);
    uniforms_.places[value] = numbers;
    pushed_.push_back(value);
  }

  WordNumber number_of(UniformWord word) {
    const size_t number = std::ranges::find(chosen_, word, &Chosen::word) - chosen_.begin();
    if (number == chosen_.size()) chosen_.push_back({word});
    return number;
  }

  // Looks through what costs no instruction.
  std::optional<WordNumber> word_behind(Value value, uint32_t component = 0) const {
    switch (function_.op(value)) {
      case Op::kFneg:
      case Op::kFabs:
      case Op::kBitcast: return word_behind(function_.operand(value, 0), component);
      case Op::kVector: return word_behind(function_.operand(value, component));
      case Op::kSwizzle:
        return word_behind(function_.operand(value, 0), function_[value].as<Swizzle>()[component]);
      default: break;
    }
    const auto& numbers = uniforms_.places[value];
    return numbers ? std::optional((*numbers)[component]) : std::nullopt;
  }

  void pair_halves(Value vector) { pair(word_behind(vector, 0), word_behind(vector, 1)); }

  void pair_operands(Value value) {
    std::optional<WordNumber> previous;
    for (const Value operand : function_.operands(value)) {
      const auto word = word_behind(operand);
      pair(previous, word);
      if (word) previous = word;
    }
  }

  void pair(std::optional<WordNumber> low, std::optional<WordNumber> high) {
    if (!low || !high || low == high || chosen_[*low].place || chosen_[*high].place) return;
    lay_out(*low);
    lay_out(*high);
  }

  void lay_out(WordNumber number) {
    if (chosen_[number].place) return;
    chosen_[number].place = uniforms_.words.size();
    uniforms_.words.push_back(chosen_[number].word);
  }

  const Function& function_;
  const std::span<const Placement> placements_;
  const Family family_;
  const ValueMap<uint16_t> used_;
  std::vector<Chosen> chosen_;
  std::vector<Value> pushed_;
  // Its places hold word numbers until the end.
  Uniforms uniforms_;
};

}  // namespace

Uniforms choose_uniforms(const Function& function, std::span<const Placement> placements,
                         Family family) {
  return UniformChooser(function, placements, family).choose();
}

}  // namespace kiln::mali
