// A fragment's outputs. Each colour has a message, and each message has the depth and the rest.

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <bit>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/codegen/messages.h"

namespace kiln::intel::codegen {
namespace {

using exec::Builtin;

// These follow the colours, as slots.
enum Extra : uint8_t { kSecondColour = kMaxColourTargets, kDepth, kStencil, kMask, kOutputCount };

uint32_t slot_of(exec::Slot slot) {
  switch (slot.builtin) {
    case Builtin::kSecondColor: return kSecondColour;
    case Builtin::kFragDepth: return kDepth;
    case Builtin::kFragStencil: return kStencil;
    case Builtin::kSampleMask: return kMask;
    default:
      if (slot.index < kMaxColourTargets) return slot.index;
      refuse_over_limit(absl::StrCat("a fragment has at most ", kMaxColourTargets, " colours"));
  }
}

class TargetWriter {
 public:
  explicit TargetWriter(Selection& selection) : s_(selection) {
    words_.fill(null_term());
    for (const auto& [place, term] : s_.thread.outputs) {
      words_[place] = term;
      written_ |= 1U << (place / kSlotWords);
    }
  }

  void run() {
    Behaviour& behaviour = s_.selected().behaviour;
    behaviour.writes_depth = has(kDepth);
    behaviour.writes_stencil = has(kStencil);
    behaviour.writes_coverage = has(kMask);
    if (has(kSecondColour) || has(kStencil)) keep_to_simd8();
    if (has(kMask) && is_present(covering_alpha())) limit_mask_by_alpha();

    const uint32_t attached = has(kSecondColour) ? 1 : s_.table.render_targets;
    unsigned targets = std::max(written_ & ((1U << attached) - 1), 1U);
    const Terms last_words = payload_of(std::bit_width(targets) - 1);
    const Term last_payload = at_top(s_.gather(last_words));
    while (targets != 0) {
      const unsigned target = std::countr_zero(targets);
      targets &= targets - 1;
      const Terms words = payload_of(target);
      write({.surface = static_cast<SurfaceIndex>(target), .last = targets == 0},
            std::ranges::equal(words, last_words, is_same) ? last_payload : s_.gather(words));
    }
  }

 private:
  bool has(unsigned slot) const { return (written_ >> slot & 1U) != 0; }
  void append(Terms& run, size_t slot, size_t count) const {
    std::ranges::copy(std::span(words_).subspan(slot * kSlotWords, count), std::back_inserter(run));
  }

  void keep_to_simd8() {
    s_.selected().most_width = kWidths.front();
    if (s_.shader.lowered.subgroup_size > kWidths.front()) {
      refuse_unsupported("a second colour or a stencil value with subgroups of over 8, on Intel");
    }
  }

  Term covering_alpha() const {
    return s_.machine.alpha_to_coverage ? words_[kSlotWords - 1] : null_term();
  }

  // The hardware works out coverage for each write, from that write's alpha unless given another.
  bool carries_first_alpha(unsigned target) const {
    return target != 0 && !has(kMask) && is_present(covering_alpha());
  }

  // It does not do so at all if there is a mask.
  void limit_mask_by_alpha() {
    const auto real_of = [&](Alu alu, Sources sources) {
      return as(Type::kF, s_.compute(alu, Type::kF, std::move(sources)));
    };
    const Term share = real_of({.saturate = true}, {as(Type::kF, covering_alpha())});
    const Term samples = real_of({Opcode::kMul}, {share, real(s_.machine.samples)});
    const Term count = s_.compute(Opcode::kMov, Type::kUD, {real_of({Opcode::kRnde}, {samples})});
    const Term covered =
        s_.add(s_.compute(Opcode::kShl, Type::kUD, {literal(1), count}), literal(~0U));
    Term& mask = words_[size_t{kMask} * kSlotWords];
    mask = s_.compute(Opcode::kAnd, Type::kUD, {covered, mask});
  }

  Terms payload_of(unsigned target) const {
    Terms run;
    if (carries_first_alpha(target)) run.push_back(covering_alpha());
    append(run, target, kSlotWords);
    if (has(kSecondColour)) append(run, kSecondColour, kSlotWords);
    if (has(kDepth)) append(run, kDepth, 1);
    if (has(kStencil)) append(run, kStencil, 1);
    return run;
  }

  void write(RenderTargetWrite message, const Term& payload) {
    const unsigned target = message.surface;
    Parts parts = {.second = payload};
    if (has(kMask)) parts.first = s_.in_lanes(words_[size_t{kMask} * kSlotWords]);

    if (has(kSecondColour)) message.layout = ColourLayout::kSimd8DualSourceLow;
    const bool is_gen12 = s_.generation() == Generation::kGen12;
    if (is_gen12) {
      message.target = target;
      message.source0_alpha = carries_first_alpha(target);
    }
    send(s_,
         {.message = message,
          .has_header = !is_gen12 && (target != 0 || has(kSecondColour)),
          .ends_thread = message.last,
          .has_first_alpha = carries_first_alpha(target),
          .has_stencil = has(kStencil),
          .header_bits = target},
         parts, kNoResponse, message.last ? kInPlace : kWriting,
         s_.selected().behaviour.discards ? Guard::live_pixels() : Guard{});
  }

  Selection& s_;
  std::array<Term, size_t{kOutputCount} * kSlotWords> words_;
  unsigned written_ = 0;
};

}  // namespace

void note_fragment_output(Selection& s, Value store) {
  const IoPlace place = place_of(s.shader, s.function[store].as<ir::IoAccess>());
  // No image has more than 32 samples.
  if (place.slot.builtin == Builtin::kSampleMask && place.slot.index != 0) return;
  uint32_t word = (slot_of(place.slot) * kSlotWords) + place.word;
  for (const Term& term : s.words(s.operand(store, 2))) s.thread.outputs.push_back({word++, term});
}

void write_render_targets(Selection& s) { TargetWriter(s).run(); }

}  // namespace kiln::intel::codegen
