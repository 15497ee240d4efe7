#include "compiler_core/targets/intel/codegen/selection.h"

#include <absl/strings/str_cat.h>

#include "compiler_core/passes/channels.h"
#include "compiler_core/support/refusal.h"

namespace kiln::intel::codegen {

unsigned word_count(ir::Type type) { return type.components() * (type.bits() == 64 ? 2 : 1); }

Terms channels_of(const Selection& s, Value value) {
  Terms words = s.words(value);
  for (unsigned i = 0; i < words.size() && s.is_whole(value); ++i)
    words[i] = channel_of(s.word(value), i);
  return words;
}

void refuse_operation(const Selection& s, Value value) {
  refuse_unsupported(absl::StrCat("the operation ", std::string(name_of(s.op(value))), " on ",
                                  name_of(s.function.type(value)), ", on Intel"));
}

Selection::Selection(const Subject& subject)
    : Subject(subject),
      Patterns(shader.entry()),
      Emitter(machine.generation, shader.launch.stage),
      first_(function) {
  held_.reserve(2 * function.size());
  if (is_vec4()) wholes_ = ir::ValueMap<Term>(function);
}

bool Selection::is_whole(Value value) const {
  return is_vec4() && function.type(value).is_vector() && passes::fits_vec4(function.type(value));
}

bool Selection::is_one_word(Value value) const {
  return is_whole(value) || word_count(function.type(value)) == 1;
}

void Selection::join_channels(Value value) {
  if (!is_whole(value)) return;
  Terms channels = words(value);
  for (unsigned i = 0; i < channels.size(); ++i) {
    if ((read_mask(value) >> i & 1U) == 0) channels[i] = null_term();
  }
  wholes_[value] = vector_of(channels);
}

void Selection::define(Value value, std::span<const Term> terms) {
  const ir::Type type = function.type(value);
  first_[value] = held_.size();
  if (is_vec4() && terms.size() == 1 && terms[0].size == 1 &&
      (is_whole(value) || is_vector(terms[0]))) {
    const Term whole = resolved(terms[0]);
    for (unsigned i = 0; i < type.components(); ++i)
      held_.push_back({channel_of(whole, i), channel_of(whole, i)});
    return join_channels(value);
  }
  for (const Term& term : terms) {
    for (unsigned unit = 0; unit < term.size; ++unit) {
      const Term part = term.is_value() ? term.part(unit) : term;
      const bool is_narrow = size_of(type_of(part)) < kWordBytes && !has_tag(part, Tag::kImmediate);
      const bool fills_value = is_narrow && part.is_value() && view_of(part).byte == 0 &&
                               size_of(type_of(part)) == type.element().bytes();
      const Term word = fills_value ? as(Type::kUD, part) : resolved(part);
      held_.push_back({word, is_narrow ? part : word});
    }
  }
  held_.resize(first_[value] + word_count(type), {literal(0), literal(0)});
  join_channels(value);
}

void Selection::alias(Value value, Value other, unsigned first) {
  first_[value] = first_[other] + first;
  if (is_whole(value)) wholes_[value] = wholes_[other];
}

void Selection::define_vector(Value value) {
  first_[value] = held_.size();
  for (const Value component : function.operands(value)) {
    for (unsigned i = 0; i < word_count(function.type(component)); ++i) {
      held_.push_back(Held(held(component, i)));
    }
  }
  join_channels(value);
}

Terms Selection::words(Value value) const {
  Terms all;
  for (unsigned i = 0; i < word_count(function.type(value)); ++i) all.push_back(word(value, i));
  return all;
}

Term Selection::low_part(Value value, Type type, unsigned position) const {
  const Held& both = held(value, position);
  return part_of(size_of(type_of(both.part)) >= size_of(type) ? both.part : both.word, type);
}

}  // namespace kiln::intel::codegen
