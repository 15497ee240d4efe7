#include "compiler_core/targets/intel/codegen/flags.h"

#include <algorithm>
#include <utility>

#include "compiler_core/targets/intel/isa/table.h"

namespace kiln::intel::codegen {
namespace {

constexpr ptrdiff_t kMostMakersTried = 32;

bool writes_flag(const Instruction& instruction) {
  return instruction.condition != Condition::kNone &&
         !info(instruction.opcode).has(OpcodeInfo::kSelects);
}

Test upright(Test test) {
  const bool was_inverted = test.comparisons[0].is_inverted;
  for (Comparison& comparison : std::span(test.comparisons).first(test.size())) {
    const bool is_or = (comparison.join == Comparison::Join::kOr) != was_inverted;
    comparison = {comparison.condition, is_or ? Comparison::Join::kOr : Comparison::Join::kAnd};
  }
  test.comparisons[0].join = Comparison::Join::kAnd;
  return test;
}

// Whether the flag that an instruction sets is sure to agree with its result. An integer's sign may
// be taken before it wraps, and any number's before it saturates or is converted.
bool can_compare(const Instruction& maker, Condition condition, Type compared) {
  const Type made = maker.destination.type;
  if (maker.predicate != Predicate::kNone || maker.saturate || size_of(made) != kWordBytes)
    return false;
  switch (maker.opcode) {
    case Opcode::kAdd:
    case Opcode::kMul:
    case Opcode::kMad:
    case Opcode::kFrc: return made == Type::kF && compared == Type::kF;
    case Opcode::kCmp: return condition == Condition::kNotEqual && !is_float(compared);
    case Opcode::kAnd:
    case Opcode::kOr:
    case Opcode::kXor:
    case Opcode::kNot:
    case Opcode::kShr:
      return maker.condition == Condition::kNone && !is_float(compared) &&
             (condition == Condition::kEqual || condition == Condition::kNotEqual);
    default: return false;
  }
}

}  // namespace

void Flags::start_block() {
  if (!std::exchange(has_started_, true) && out_.selected().tracks_pixels) load_dead_pixels();
  for (Slot& each : slots_) each = {};
  makers_.clear();
  observed_ = out_.code().size();
}

void Flags::load_dead_pixels() {
  for (const Slice slice : out_.slices()) {
    const Operand mask = Operand::grf(1 + slice.bank()).element(kPixelMaskWord).as(Type::kUW);
    out_.emit(Instruction(Opcode::kNot)
                  .unmasked()
                  .to(flag_operand(kDeadPixels).element(slice.bank()))
                  .from(mask));
  }
}

Predication Flags::set(const Step& step) {
  const Test& test = step.detail.test;
  if (test.subject == Test::Subject::kLivePixels) return {kDeadPixels, Predicate::kNormal, true};
  if (test.subject == Test::Subject::kDemotion) {
    demote(step);
    return {};
  }

  observe_code();
  const bool is_scalar = step.op == Op::kAlu && step.results[0].is_shared;
  const Question question = {upright(test), {step.compared.begin(), step.compared.end()}};
  std::optional<Flag> flag = find_answer(question, is_scalar);
  if (!flag) {
    flag = answer_in_maker(question, is_scalar);
    const size_t first = flag ? 1 : 0;
    if (!flag) flag = least_used();
    for (size_t i = first; i < test.size(); ++i) {
      Instruction model = Instruction(Opcode::kCmp).with(test.comparisons[i].condition, *flag);
      model.no_mask = is_scalar;
      // Lanes whose answer is settled keep their bit.
      const bool is_or = question.test.comparisons[i].join == Comparison::Join::kOr;
      if (i != 0) Predication{*flag, Predicate::kNormal, is_or}.apply(model);
      compare(step, i, model, is_scalar ? out_.slices_for(step.results[0]) : out_.slices());
    }
    observe_code();
    slot(*flag).answers = question;
    slot(*flag).is_scalar = is_scalar;
  }
  return {*flag, Predicate::kNormal, test.comparisons[0].is_inverted};
}

void Flags::demote(const Step& step) {
  const Test& test = step.detail.test;
  for (size_t i = 0; i < test.size(); ++i) {
    compare(step, i,
            Instruction(Opcode::kCmp).with(test.comparisons[i].condition).unless(kDeadPixels),
            out_.slices());
  }
  if (!step.compared.empty()) return;
  for (const Slice slice : out_.slices()) {
    out_.emit(slice.instruction(Opcode::kMov)
                  .with(Condition::kEqual, kDeadPixels)
                  .to(Operand::null())
                  .from(Operand::ud(0)));
  }
}

void Flags::compare(const Step& step, size_t index, Instruction model,
                    std::span<const Slice> slices) {
  const std::span<const Term> sources = step.compared.subspan(2 * index, 2);
  const Type type = view_of(sources[0]).type;
  for (const Slice slice : slices) {
    out_.emit(model, slice,
              null_term(size_of(type) < kWordBytes && !is_float(type) ? Type::kD : type), sources);
  }
}

std::optional<Flag> Flags::find_answer(const Question& question, bool is_scalar) const {
  for (const Flag flag : usable()) {
    const Slot& held = slots_[static_cast<size_t>(flag)];
    if (held.answers && held.is_scalar == is_scalar && held.answers->test == question.test &&
        std::ranges::equal(held.answers->compared, question.compared, is_same)) {
      return flag;
    }
  }
  return std::nullopt;
}

// Gives a flag that answers the first comparison.
std::optional<Flag> Flags::answer_in_maker(const Question& question, bool is_scalar) {
  const auto sources = std::span(question.compared).first(2);
  const Condition condition = question.test.comparisons[0].condition;
  const View view = view_of(sources[0]);
  const bool asks_about_word = has_tag(sources[1], Tag::kImmediate) && sources[1].bits == 0 &&
                               size_of(view.type) == kWordBytes && !view.negate && !view.absolute &&
                               !view.is_swizzled;
  const auto answers = [&](const Maker& each) {
    const Term& result = each.step.results[0];
    const Instruction& made = out_.code()[each.begin];
    if (result.is_shared != is_scalar || view_of(result).is_swizzled) return false;
    if (asks_about_word && is_same_word(result, sources[0])) {
      return can_compare(made, condition, view.type);
    }
    return made.opcode == Opcode::kCmp && made.condition == condition &&
           std::ranges::equal(each.step.operands, sources, is_same);
  };
  const auto maker = std::find_if(makers_.end() - std::min(std::ssize(makers_), kMostMakersTried),
                                  makers_.end(), answers);
  if (maker == makers_.end()) return std::nullopt;

  const auto code = std::span(out_.code()).subspan(maker->begin, maker->end - maker->begin);
  // A comparison has a flag already, which is good if nothing has touched it since.
  const bool has_flag = writes_flag(code[0]);
  const bool keeps_flag = has_flag && slot(code[0].flag).used_until == maker->end;
  const Flag flag = keeps_flag ? code[0].flag : least_used();
  if (!keeps_flag && slot(flag).used_until > maker->begin) return std::nullopt;
  for (Instruction& instruction : code) {
    instruction.with(has_flag ? instruction.condition : condition, flag);
  }
  slot(flag) = {.used_until = out_.code().size()};
  makers_.erase(maker);
  return flag;
}

void Flags::note(const Step& step) {
  const size_t end = out_.code().size();
  observe_code();
  if (step.op != Op::kAlu) return;
  const Term& result = step.results[0];
  const size_t count = out_.slices_for(result).size();
  // One that was cut into more pieces than that is left alone.
  if (result.is_shared || out_.code().back().channels == out_.slices()[0].lanes) {
    makers_.push_back({step, end - count, end});
  }
}

// A flag of SIMD32 is both words of its register.
std::span<const Flag> Flags::usable() const {
  static constexpr std::array kNarrow = {Flag::k00, Flag::k01, Flag::k11, Flag::k10};
  static constexpr std::array kWide = {Flag::k00, Flag::k10};
  const auto all = out_.width() > kBankLanes ? std::span<const Flag>(kWide) : kNarrow;
  return all.first(all.size() - (out_.selected().tracks_pixels ? 1 : 0));
}

Flag Flags::least_used() const {
  return std::ranges::min(usable(), {},
                          [&](Flag flag) { return slots_[static_cast<size_t>(flag)].used_until; });
}

Flags::Slot& Flags::slot(Flag flag) {
  const auto word = static_cast<size_t>(flag);
  return slots_[out_.width() > kBankLanes ? word & ~size_t{1} : word];
}

void Flags::observe_code() {
  for (; observed_ < out_.code().size(); ++observed_) {
    const Instruction& instruction = out_.code()[observed_];
    const Operand& written = instruction.destination;
    if (written.file == File::kFlag) {
      for (unsigned byte = 0; byte < size_of(written.type); byte += 2) {
        slot(static_cast<Flag>((2 * written.number) + ((written.offset + byte) / 2))) = {
            .used_until = observed_ + 1};
      }
    }
    if (writes_flag(instruction)) slot(instruction.flag).answers.reset();
    if (writes_flag(instruction) || instruction.predicate != Predicate::kNone) {
      slot(instruction.flag).used_until = observed_ + 1;
    }
  }
}

}  // namespace kiln::intel::codegen
