// Builds vec4 registers from their channels. No instruction gathers from several registers, so each
// source takes one with a write mask. Where a source was just computed, that instruction is
// repeated in the move's place, and the first is usually left for dead.

#include <algorithm>

#include "compiler_core/targets/intel/codegen/emitter.h"
#include "compiler_core/targets/intel/isa/table.h"

namespace kiln::intel::codegen {
namespace {

// How many copies of uniform vectors stay on offer.
constexpr size_t kCopiesKept = 32;

// Channels that one instruction can read.
struct Group {
  Term source;
  unsigned mask = 0;
  uint8_t order = 0;

  // Whether the source's register has them where they are wanted.
  bool is_in_place() const {
    for (unsigned i = 0; i < kChannels; ++i) {
      if (is_vector(source) && (mask >> i & 1U) != 0 && picked_by(order, i) != i) return false;
    }
    return source.is_in_lanes();
  }
  Term term() const { return reordered(source, order); }
};
using Groups = absl::InlinedVector<Group, kChannels>;

// The vector that holds a word, and which channel of it that is. A scalar stands for itself.
std::pair<Term, unsigned> holder_of(Term word) {
  unsigned channel = 0;
  if (word.is_shared) {
    channel = word.offset % kChannels;
    word.offset -= channel;
  } else if (has_tag(word, Tag::kPayload)) {
    PayloadPlace place = payload_place(word);
    channel = place.byte / kWordBytes % kChannels;
    place.byte -= channel * kWordBytes;
    word = payload(Type::kUD, place);
  } else if (view_of(word).is_swizzled) {
    channel = picked_by(view_of(word).swizzle, 0);
  } else {
    return {word, 0};
  }
  return {swizzled(word), channel};
}

Groups groups_of(std::span<const Term> channels) {
  Groups groups;
  for (unsigned i = 0; i < channels.size(); ++i) {
    if (!is_present(channels[i])) continue;
    const auto [source, channel] = holder_of(channels[i]);
    auto* group = std::ranges::find_if(
        groups, [&](const Group& other) { return is_same(other.source, source); });
    if (group == groups.end()) group = &groups.emplace_back(source, 0, repeating(channel));
    group->mask |= 1U << i;
    group->order = (group->order & ~(3U << (2 * i))) | channel << (2 * i);
  }
  return groups;
}

// One vector immediate holds any number of small floats.
void join_small_floats(Groups& groups) {
  const auto small = [](const Group& group) {
    return literal_of(group.source) ? restricted_float(group.source.bits) : std::nullopt;
  };
  const auto is_small = [&](const Group& group) { return small(group).has_value(); };
  if (std::ranges::count_if(groups, is_small) < 2) return;
  Group joined = {immediate(Type::kVF, 0)};
  for (const Group& group : groups) {
    for (unsigned i = 0; i < kChannels && is_small(group); ++i) {
      if ((group.mask >> i & 1U) == 0) continue;
      joined.source.bits |= uint32_t{small(group).value_or(0)} << (8 * i);
      joined.mask |= 1U << i;
    }
  }
  groups.erase(std::remove_if(groups.begin(), groups.end(), is_small), groups.end());
  groups.push_back(joined);
}

}  // namespace

Term Emitter::vector_of(std::span<const Term> channels) {
  const Groups groups = groups_of(channels);
  if (groups.empty()) return literal(0);
  return groups.size() == 1 ? groups[0].term() : swizzled(register_of(channels));
}

Term Emitter::register_of(std::span<const Term> channels) {
  Groups groups = groups_of(channels);
  join_small_floats(groups);
  const auto recipe_of = [&](const Group& group) {
    const auto found =
        group.source.is_in_lanes() ? recipes_.find(group.source.value()) : recipes_.end();
    return found == recipes_.end() ? nullptr : &found->second;
  };
  Term built = null_term();
  if (const auto* first = std::ranges::find_if(
          groups,
          [&](const Group& group) {
            return group.is_in_place() && (groups.size() == 1 || recipe_of(group) == nullptr);
          });
      first != groups.end()) {
    built = viewed(first->source, {});
    groups.erase(first);
  }
  for (const Group& group : groups) {
    Recipe write = {.type = is_float(type_of(group.source)) ? Type::kF : Type::kUD,
                    .sources = {group.term()}};
    if (const Recipe* recipe = recipe_of(group)) {
      write = *recipe;
      const bool is_dot = info(write.alu.opcode).has(OpcodeInfo::kDots);
      for (Term& source : write.sources) source = is_dot ? source : reordered(source, group.order);
      for (Term& compared : write.guard.compared) compared = reordered(compared, group.order);
    }
    Terms operands(write.sources.begin(), write.sources.end());
    if (is_present(built)) operands.push_back(built.tied());
    built = builder_.new_value();
    emit(Op::kAlu, Detail::of(write.alu).bits, {masked(as(write.type, built), group.mask)},
         operands,
         {.latency = kArithmeticLatency, .is_cheap = groups.size() == 1 && !operands[0].is_value()},
         write.guard);
  }
  return built;
}

void Emitter::remember(const Term& result, Recipe recipe) {
  const auto is_word = [](const Term& term) { return size_of(type_of(term)) == kWordBytes; };
  if (result.is_shared || recipe.alu.opcode == Opcode::kMath ||
      size_of(recipe.type) != kWordBytes || !std::ranges::all_of(recipe.sources, is_word) ||
      !std::ranges::all_of(recipe.guard.compared, is_word)) {
    return;
  }
  recipes_.emplace(result.value(), std::move(recipe));
}

const Term* Emitter::find_copy(const Term& uniform) const {
  const auto found = std::ranges::find_if(
      copies_, [&](const Copy& copy) { return is_same_word(copy.uniform, uniform); });
  return found == copies_.end() ? nullptr : &found->lanes;
}

bool Emitter::needs_copy(const Term& source) const {
  return is_vector(source) && !source.is_in_lanes() && find_copy(source) == nullptr;
}

Term Emitter::copy_of(const Term& uniform) {
  if (needs_copy(uniform)) {
    if (copies_.size() == kCopiesKept) copies_.erase(copies_.begin());
    copies_.push_back({uniform, moved(swizzled(viewed(uniform, {})), {})});
  }
  return viewed(*find_copy(uniform), view_of(uniform));
}

}  // namespace kiln::intel::codegen
