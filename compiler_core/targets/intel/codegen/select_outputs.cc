// Writes outputs to the URB. Stores to one vertex wait for each other, so that a message can take
// two slots at once.

#include <absl/container/inlined_vector.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/codegen/messages.h"

namespace kiln::intel::codegen {
namespace {

using exec::Builtin;

constexpr unsigned kMaskShift = 16;
// A payload that is any longer leaves no room above it for a message of two slots.
constexpr uint32_t kCrowdedPayload = 112;

// One message's data, from the start of a slot. Words that are not stored are null.
struct Write {
  uint32_t slot = 0;
  Terms words;
};
using Writes = absl::InlinedVector<Write, 4>;

Builtin builtin_of(const Selection& s, Value store) {
  return place_of(s.shader, s.function[store].as<ir::IoAccess>()).slot.builtin;
}

bool are_alike(const Term& a, const Term& b) { return is_same_unit(a, b); }

// How many of the words are consecutive inputs, if all are. They then need no moves.
size_t in_place(const Selection& s, std::span<const Term> words) {
  return std::ranges::search(s.thread.inputs, words, are_alike).size();
}

// A send is as long as two moves.
bool join(Selection& s, Write& first, const Write& second) {
  if (s.selected().frames.front().payload_registers > kCrowdedPayload) return false;
  if (second.slot != first.slot + 1 || first.words.size() > kSlotWords) return false;
  Terms both = first.words;
  both.resize(kSlotWords, null_term());
  both.insert(both.end(), second.words.begin(), second.words.end());
  if (in_place(s, both) == 0 && in_place(s, first.words) + in_place(s, second.words) > 2) {
    return false;
  }
  if (!std::ranges::search(second.words, first.words, are_alike).empty() &&
      first.words.size() > 1) {
    return false;
  }
  first.words = both;
  return true;
}

Writes take_writes(Selection& s) {
  std::ranges::sort(s.thread.outputs, {}, &OutputWord::place);
  const bool has_header = s.shader.launch.stage != Stage::kTessControl;
  Writes slots;
  for (const auto& [place, term] : s.thread.outputs) {
    const uint32_t slot = place / kSlotWords;
    if (slots.empty() || slots.back().slot != slot) {
      slots.push_back(
          {slot, Terms(has_header && slot == kHeaderSlot ? kSlotWords : 0, literal(0))});
    }
    Terms& words = slots.back().words;
    words.resize(std::max<size_t>(words.size(), (place % kSlotWords) + 1), null_term());
    words[place % kSlotWords] = term;
  }
  s.thread.outputs.clear();
  Writes writes;
  for (const Write& write : slots) {
    if (writes.empty() || !join(s, writes.back(), write)) writes.push_back(write);
  }
  return writes;
}

// With a mask if other words of the slots must keep their values.
Request request_for(UrbPlace place, const Write& write, const Term& mask, Terms& leading) {
  place.slot += write.slot;
  UrbAccess access = place.access(Direction::kWrite);
  access.component_mask = is_present(mask);
  leading = {place.handles};
  if (is_present(place.more_slots)) leading.push_back(place.more_slots);
  if (is_present(mask)) leading.push_back(mask);
  return {.message = access};
}

void write_urb(Selection& s, const UrbPlace& place, const Write& write,
               const Term& mask = null_term()) {
  Terms leading;
  const Request request = request_for(place, write, mask, leading);
  Parts parts;
  if (leading.size() == 1) {
    parts = {place.handles, s.gather(write.words)};
  } else {
    set_payload(s, parts, leading, write.words);
  }
  send(s, request, parts, kNoResponse, kWriting);
}

void write_and_end(Selection& s, const Term& handles, const Write& write,
                   const Term& mask = null_term()) {
  Terms words;
  Request request = request_for({handles}, write, mask, words);
  request.ends_thread = true;
  words.insert(words.end(), write.words.begin(), write.words.end());
  s.selected().last_units = words.size();
  send(s, request, {at_top(s.gather(words))}, kNoResponse, kInPlace);
}

// Other invocations own the rest of a patch.
void write_to_patch(Selection& s, const UrbPlace& place) {
  for (const Write& write : take_writes(s)) {
    uint32_t mask = 0;
    for (size_t i = 0; i < write.words.size(); ++i)
      mask |= is_present(write.words[i]) ? 1U << i : 0;
    const bool is_whole = mask == 0xf || mask == 0xff;
    write_urb(s, place, write, is_whole ? null_term() : literal(mask << kMaskShift));
  }
}

void note_word(Selection& s, uint32_t place, const Term& term) {
  std::erase_if(s.thread.outputs, [&](const OutputWord& older) { return older.place == place; });
  s.thread.outputs.push_back({place, term});
}

// The level goes with each word that some domain has it in, and the driver's mask picks one.
void write_level_for_any_domain(Selection& s, Value store, uint32_t level, const Term& term) {
  Write write;
  for (const exec::Primitive domain : kDomains) {
    const uint32_t word = header_word_of_level(domain, level);
    if (word == kSpareHeaderWord) continue;
    write.words.resize(std::max<size_t>(write.words.size(), word + 1), null_term());
    write.words[word] = term;
  }
  write_urb(s, place_in_patch(s, store), write, pushed_word(s, WordSource::kLevelMask, level));
}

// The tessellator reads them from the header.
void note_levels(Selection& s, Value store) {
  const Terms levels = s.words(s.operand(store, 2));
  for (unsigned i = 0; i < levels.size(); ++i) {
    const uint32_t level = entry_word(s, store, i) - (kOuterLevelsSlot * kSlotWords);
    if (lacks_domain(s.shader.launch)) {
      write_level_for_any_domain(s, store, level, levels[i]);
      continue;
    }
    const uint32_t word = header_word_of_level(s.shader.launch.input_primitive, level);
    if (word != kSpareHeaderWord) note_word(s, word, levels[i]);
  }
}

// Whether the next effect is a store that can share a message with this one.
bool has_companion(const Selection& s, Value store) {
  Value next = store + 1;
  const auto is_passed = [&](Value value) {
    return s.function.is_pure(value) ||
           (s.op(value) == ir::Op::kLoadIo &&
            s.function[value].as<ir::IoAccess>().mode == ir::Mode::kInput);
  };
  while (!has(s.op(next), ir::kStructural) && is_passed(next)) ++next;
  return s.op(next) == ir::Op::kStoreIo && s.operand(next, 0) == s.operand(store, 0) &&
         s.operand(next, 1) == s.operand(store, 1) &&
         s.function[next].as<ir::IoAccess>().per_vertex ==
             s.function[store].as<ir::IoAccess>().per_vertex &&
         builtin_of(s, next) != Builtin::kStrip && builtin_of(s, next) != Builtin::kEmittedVertices;
}

// The rest of the word is the instance.
Term primitive_handles() { return part_of(lanes_at(Zone::kOutputHandles), Type::kUW); }
UrbPlace place_in_primitives(Selection& s, Value store, uint32_t slot) {
  return {reuse(s, Thread::Topic::kVertexHandle, ir::kNoValue, store,
                [&] { return s.in_lanes(primitive_handles()); }),
          slot};
}

void write_emitted_vertex(Selection& s, Value store) {
  const GeometryOutput& geometry = s.selected().geometry;
  UrbPlace place =
      place_in_primitives(s, store, geometry.vertex_slot(0, s.shader.launch.output_vertices));
  place.advance(s, s.word(s.operand(store, 0)), geometry.vertex_slots);
  for (const Write& write : take_writes(s)) write_urb(s, place, write);
}

void write_control_data(Selection& s, Value store) {
  const Term number = s.word(s.operand(store, 0));
  const Term bits = s.word(s.operand(store, 2));
  UrbPlace place = place_in_primitives(s, store, GeometryOutput::kControlSlot);
  if (s.shader.launch.output_vertices * s.selected().geometry.control_bits() <= 32) {
    return write_urb(s, place, {.words = {bits}});
  }
  place.advance(s, s.field(number, 2, ~0U), 1);
  const Term within = s.field(number, 0, kSlotWords - 1);
  const auto known = literal_of(within);
  write_urb(s, place, {.words = Terms(known.value_or(kSlotWords - 1) + 1, bits)},
            known ? literal(1U << kMaskShift << *known)
                  : s.compute(Opcode::kShl, Type::kUD, {literal(1U << kMaskShift), within}));
}

}  // namespace

void size_outputs(Selection& s, std::span<const Value> stores) {
  const exec::Launch& launch = s.shader.launch;
  Selected& selected = s.selected();
  uint32_t slots = kPositionSlot + 1;
  for (const Value store : stores) {
    const Builtin builtin = builtin_of(s, store);
    if (builtin == Builtin::kStrip || builtin == Builtin::kEmittedVertices) continue;
    slots = std::max(slots, (entry_word(s, store, 0) / kSlotWords) + 1);
  }
  if (s.is_vec4()) slots += slots % 2;
  if (launch.stage == Stage::kTessControl) slots = patch_vertex_slot(launch.output_vertices);
  if (launch.stage == Stage::kGeometry) {
    selected.geometry = {control_data_of(s.shader), (slots + 1) & ~1U};
    slots = selected.geometry.vertex_slot(launch.output_vertices, launch.output_vertices);
    s.thread.emitted = literal(0);
  }
  if (slots > kMaxEntrySlots) {
    refuse_over_limit(absl::StrCat("the outputs take ", slots,
                                   " slots of the URB, and the limit is ", kMaxEntrySlots));
  }
  selected.output_slots = slots;
}

void select_output(Selection& s, Value value) {
  const Stage stage = s.shader.launch.stage;
  if (stage == Stage::kFragment) return note_fragment_output(s, value);
  const Builtin builtin = builtin_of(s, value);
  const Terms words = channels_of(s, s.operand(value, 2));
  if (builtin == Builtin::kStrip) return write_control_data(s, value);
  if (builtin == Builtin::kEmittedVertices) {
    s.thread.emitted = words[0];
    return;
  }
  for (unsigned i = 0; i < words.size(); ++i) {
    note_word(s, entry_word(s, value, i), words[i]);
  }
  if (builtin == Builtin::kTessLevelOuter || builtin == Builtin::kTessLevelInner) {
    note_levels(s, value);
  }
  if (stage == Stage::kTessControl && !has_companion(s, value)) {
    write_to_patch(s, place_in_patch(s, value));
  }
  if (stage == Stage::kGeometry && !has_companion(s, value)) write_emitted_vertex(s, value);
}

// The last message is sent from the top of the file, so it should be one that inputs do not fill.
void write_last_vertex(Selection& s) {
  const Term handles = lanes_at(Zone::kOutputHandles);
  Writes writes = take_writes(s);
  if (writes.empty()) writes.push_back({kPositionSlot, {null_term()}});
  const Write* last = &writes.front();
  for (const Write& write : writes) {
    if (in_place(s, write.words) <= in_place(s, last->words)) last = &write;
  }
  for (const Write& write : writes) {
    if (&write != last) write_urb(s, {handles}, write);
  }
  write_and_end(s, handles, *last);
}

// The first word of the header must be zero.
void end_patch(Selection& s) {
  write_and_end(s, header_field(s, kPatchHandleField), {.words = {literal(0)}},
                literal(1U << kMaskShift));
}

void end_primitives(Selection& s) {
  write_and_end(s, primitive_handles(), {GeometryOutput::kCountSlot, {s.thread.emitted}});
}

}  // namespace kiln::intel::codegen
