// An instruction fits in 64 bits if each group of its fields is in a table, and it sets no others.

#include <algorithm>
#include <span>

#include "compiler_core/targets/intel/isa/compaction_tables.h"
#include "compiler_core/targets/intel/isa/encoding.h"
#include "compiler_core/targets/intel/isa/fields.h"

namespace kiln::intel {
namespace {

// A field that is kept as it is.
struct Moved {
  Field full;
  Field compacted;
};

// With one or two sources, the last table and move are src1's, and an immediate takes their place.
struct Format {
  std::span<const IndexTable* const> tables;
  std::span<const Moved> moves;
  std::array<Field, 2> immediate;
};

// clang-format off
constexpr std::array kGen7Tables = {
    &kGen7Types, &kGen7Controls, &kGen9Offsets, &kGen9FirstRegions, &kGen9SecondRegions};
constexpr std::array kGen9Tables = {
    &kGen9Types, &kGen9Controls, &kGen9Offsets, &kGen9FirstRegions, &kGen9SecondRegions};
constexpr auto kGen9Moves = std::to_array<Moved>({
    {kOpcodeField, kOpcodeField}, {bit(28), bit(23)}, {{27, 24}, {27, 24}},
    {{60, 53}, {47, 40}}, {{76, 69}, {55, 48}}, {{108, 101}, {63, 56}}});
constexpr std::array kGen9TernaryTables = {&kGen9TernaryControls, &kGen9TernarySources};
constexpr auto kGen9TernaryMoves = std::to_array<Moved>({
    {kOpcodeField, kOpcodeField}, {bit(31), bit(31)}, {{62, 56}, {18, 12}},
    {bit(64), bit(28)}, {{75, 73}, {36, 34}}, {{82, 76}, {49, 43}},
    {bit(85), bit(32)}, {{96, 94}, {39, 37}}, {{103, 97}, {56, 50}},
    {bit(106), bit(33)}, {{117, 115}, {42, 40}}, {{124, 118}, {63, 57}}});

constexpr std::array kGen12Tables = {
    &kGen12Types, &kGen12Controls, &kGen12Offsets, &kGen12FirstRegions, &kGen12SecondRegions};
constexpr auto kGen12Moves = std::to_array<Moved>({
    {kOpcodeField, kOpcodeField}, {{15, 8}, {15, 8}},
    {{63, 56}, {23, 16}}, {{79, 72}, {47, 40}}, {{111, 104}, {63, 56}}});
constexpr std::array kGen12TernaryTables = {
    &kGen12TernaryControls, &kGen12TernarySources, &kGen12TernaryOffsets};
constexpr auto kGen12TernaryMoves = std::to_array<Moved>({
    {kOpcodeField, kOpcodeField}, {{15, 8}, {15, 8}},
    {{63, 56}, {23, 16}}, {{79, 72}, {47, 40}}, {{111, 104}, {63, 56}}, {{127, 120}, {55, 48}}});
// clang-format on

constexpr Format kGen9Format = {kGen9Tables, kGen9Moves, {{{39, 35}, {63, 56}}}};
constexpr Format kGen7Format = {kGen7Tables, kGen9Moves, kGen9Format.immediate};
constexpr Format kGen9TernaryFormat = {kGen9TernaryTables, kGen9TernaryMoves};
constexpr Format kGen12Format = {kGen12Tables, kGen12Moves, {{{63, 52}}}};
constexpr Format kGen12TernaryFormat = {kGen12TernaryTables, kGen12TernaryMoves};

using Layouts = std::array<Layout, 128>;

constexpr Layouts layouts_on(Generation generation) {
  Layouts layouts{};
  for (const OpcodeInfo& opcode : kOpcodes)
    if (opcode.exists_on(generation)) layouts[opcode.number(generation)] = opcode.layout;
  return layouts;
}

Layout layout_of(const Bits& bits, Generation generation) {
  static constexpr Layouts kGen7 = layouts_on(Generation::kGen7);
  static constexpr Layouts kGen9 = layouts_on(Generation::kGen9);
  static constexpr Layouts kGen12 = layouts_on(Generation::kGen12);
  if (generation == Generation::kGen7) return kGen7[bits.get(kOpcodeField)];
  return (generation == Generation::kGen9 ? kGen9 : kGen12)[bits.get(kOpcodeField)];
}

Format format_of(Layout layout, Generation generation) {
  if (generation == Generation::kGen7) return kGen7Format;
  if (layout == Layout::kTernary)
    return generation == Generation::kGen9 ? kGen9TernaryFormat : kGen12TernaryFormat;
  return generation == Generation::kGen9 ? kGen9Format : kGen12Format;
}

Format without_second_source(const Format& format) {
  return {format.tables.first(format.tables.size() - 1),
          format.moves.first(format.moves.size() - 1), format.immediate};
}

std::optional<Type> immediate_type(const Bits& bits, Layout layout, Generation generation) {
  if (layout == Layout::kTernary) return std::nullopt;
  const Fields& fields = fields_of(generation);
  for (const OperandFields& source : fields.sources)
    if (bits.test(source.immediate)) return fields.immediate_types[bits.get(source.type)];
  return std::nullopt;
}

// The others keep 13 bits with a sign. Gen12 keeps 12: the top of a float, or the bottom of an
// integer.
uint32_t shrink_immediate(uint32_t value, Type type, Generation generation) {
  if (generation != Generation::kGen12) return value & 0x1FFF;
  return type == Type::kF || type == Type::kHF ? value >> 20 : value & 0xFFF;
}

uint32_t expand_immediate(uint32_t kept, Type type, Generation generation) {
  if (generation != Generation::kGen12) return sign_extend(kept, 13);
  constexpr uint32_t kTwice = 0x1'0001;
  switch (type) {
    case Type::kF: return kept << 20;
    case Type::kHF: return (kept << 4) * kTwice;
    case Type::kD: return sign_extend(kept, 12);
    case Type::kW: return (sign_extend(kept, 12) & 0xFFFF) * kTwice;
    case Type::kUW: return kept * kTwice;
    default: return kept;
  }
}

}  // namespace

std::optional<uint64_t> compact(const Bits& bits, Generation generation) {
  // A jump is left whole so that its length is known before its distance is. Gen12's math has no
  // compacted form, and nor have Gen7's three sources.
  const Layout layout = layout_of(bits, generation);
  if (layout == Layout::kBare || layout >= Layout::kSend) return std::nullopt;
  if (generation == Generation::kGen12 && bits.get(kOpcodeField) == info(Opcode::kMath).gen12)
    return std::nullopt;
  if (generation == Generation::kGen7 &&
      (layout == Layout::kTernary || bits.get(kOpcodeField) == info(Opcode::kDim).gen7))
    return std::nullopt;
  Format format = format_of(layout, generation);
  Bits rest = bits;
  Bits word;
  if (const auto type = immediate_type(bits, layout, generation)) {
    const uint32_t value = bits.get(kImmediateField);
    const uint32_t kept = shrink_immediate(value, *type, generation);
    if (size_of(*type) == 8 || expand_immediate(kept, *type, generation) != value)
      return std::nullopt;
    word.scatter(format.immediate, kept);
    rest.clear(kImmediateField);
    format = without_second_source(format);
  }
  Bits placed;
  for (const IndexTable* table : format.tables) {
    const auto patterns = std::span(table->patterns).first(table->size());
    const auto found = std::ranges::find(patterns, rest & table->mask);
    if (found == patterns.end()) return std::nullopt;
    word.put(table->index, found - patterns.begin());
    placed = placed | *found;
  }
  for (const auto [full, compacted] : format.moves) {
    word.put(compacted, rest.get(full));
    rest.clear(full);
  }
  if (rest != placed) return std::nullopt;
  word.put(kCompactedField, 1);
  return word.halves[0];
}

Bits uncompact(uint64_t word, Generation generation) {
  const Bits compacted_bits = {{word, 0}};
  const auto expand = [&](const Format& format) {
    Bits bits;
    for (const IndexTable* table : format.tables)
      bits = bits | table->patterns[compacted_bits.get(table->index)];
    for (const auto [full, compacted] : format.moves) bits.put(full, compacted_bits.get(compacted));
    return bits;
  };
  const Layout layout = layout_of(compacted_bits, generation);
  const Format format = format_of(layout, generation);
  Bits bits = expand(format);
  if (const auto type = immediate_type(bits, layout, generation)) {
    bits.clear(kImmediateField);
    bits.put(kImmediateField,
             expand_immediate(compacted_bits.gather(format.immediate), *type, generation));
  }
  return bits;
}

}  // namespace kiln::intel
