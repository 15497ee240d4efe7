// The questions that table.h answers about forms, fields and instructions.

#include <algorithm>
#include <bit>
#include <utility>

#include "compiler_core/targets/mali/isa/spelling.h"
#include "compiler_core/targets/mali/isa/table.h"

namespace kiln::mali {
namespace {

constexpr std::array<std::pair<Type, unsigned>, 8> kAccessSizes = {{{Type::kI8, 1},
                                                                    {Type::kI16, 2},
                                                                    {Type::kI24, 3},
                                                                    {Type::kI32, 4},
                                                                    {Type::kI48, 6},
                                                                    {Type::kI64, 8},
                                                                    {Type::kI96, 12},
                                                                    {Type::kI128, 16}}};

unsigned words_for(unsigned bytes) { return (bytes + 3) / 4; }

unsigned component_bytes(const Instruction& instruction) {
  const auto format = instruction.get<RegisterFormat>();
  const bool halves = format == RegisterFormat::kF16 || format == RegisterFormat::kS16 ||
                      format == RegisterFormat::kU16 || instruction.type == Type::kF16 ||
                      instruction.get<RegisterWidth>() == RegisterWidth::k16;
  return halves ? 2 : 4;
}

}  // namespace

std::optional<unsigned> count_in(Count count, const Instruction& instruction) {
  switch (count) {
    case Count::kAny: return std::nullopt;
    case Count::kOfType:
      if (instruction.written_part == Swizzle::kD0) return 2;
      return words_for(access_bytes(instruction.type));
    case Count::kOfVector:
      return words_for(component_count(instruction.get<VectorSize>()) *
                       component_bytes(instruction));
    case Count::kOfChannels:
      return words_for(std::popcount(static_cast<unsigned>(instruction.get<Channels>())) *
                       component_bytes(instruction));
    default: return static_cast<unsigned>(count);
  }
}

int32_t Field::value_in(const Instruction& instruction) const {
  switch (kind) {
    case Kind::kModifier: return instruction.modifiers[static_cast<size_t>(modifier)];
    case Kind::kFlag: return instruction.has(flag) ? 1 : 0;
    case Kind::kLoadedPart: return 0;  // Its bits are Form::written_parts.
    case Kind::kTable: return instruction.table;
    default: return instruction.immediate;
  }
}

void Field::set_in(Instruction& instruction, int32_t value) const {
  switch (kind) {
    case Kind::kModifier:
      instruction.modifiers[static_cast<size_t>(modifier)] = static_cast<uint8_t>(value);
      break;
    case Kind::kFlag:
      instruction.flags &= ~(1U << static_cast<unsigned>(flag));
      if (value != 0) instruction.with(flag);
      break;
    case Kind::kLoadedPart: break;
    case Kind::kTable: instruction.table = static_cast<uint8_t>(value); break;
    default: instruction.immediate = value;
  }
}

bool Field::holds(int64_t value) const {
  const int64_t limit = int64_t{1} << bits.width;
  if (kind == Kind::kSignedImmediate) return value >= -limit / 2 && value < limit / 2;
  // A whole word is only bits, so it may be given with either sign.
  if (value < (bits.width == 32 ? -limit / 2 : 0) || value >= limit) return false;
  return kind != Kind::kModifier || ((valid_codes >> value) & 1) != 0;
}

bool Form::takes(Modifier modifier) const {
  return std::ranges::any_of(fields(), [&](const Field& field) {
    return field.kind == Field::Kind::kModifier && field.modifier == modifier;
  });
}

bool Form::takes(Flag flag) const {
  return std::ranges::any_of(fields(), [&](const Field& field) {
    return field.kind == Field::Kind::kFlag && field.flag == flag;
  });
}

bool Form::takes_immediate(int64_t value) const {
  return std::ranges::any_of(fields(), [&](const Field& field) {
    return (field.kind == Field::Kind::kImmediate || field.kind == Field::Kind::kSignedImmediate) &&
           field.holds(value);
  });
}

std::optional<unsigned> destination_count(const Instruction& instruction) {
  return count_in(form_of(instruction).destination.count, instruction);
}

std::optional<unsigned> staging_count(const Instruction& instruction) {
  const std::optional<unsigned> count = count_in(form_of(instruction).staging.count, instruction);
  if (count && instruction.has(Flag::kCompare)) return 2 * *count;
  return count;
}

unsigned source_words(const Instruction& instruction, unsigned source) {
  if (instruction.sources[source].swizzle != Swizzle::kNone) return 1;
  return form_of(instruction).source_storage[source].words;
}

uint64_t registers_read(const Instruction& instruction) {
  uint64_t mask = instruction.staging.mask();
  for (unsigned i = 0; i < kMaxSources; ++i) {
    const Source source = instruction.sources[i];
    if (!source.is_register()) continue;
    mask |= Registers{source.index, static_cast<uint8_t>(source_words(instruction, i))}.mask();
  }
  return mask;
}

unsigned access_bytes(Type type) {
  const auto* size = std::ranges::find(kAccessSizes, type, &std::pair<Type, unsigned>::first);
  return size == kAccessSizes.end() ? 0 : size->second;
}

std::optional<Type> access_type(unsigned bytes) {
  const auto* size = std::ranges::find(kAccessSizes, bytes, &std::pair<Type, unsigned>::second);
  if (size == kAccessSizes.end()) return std::nullopt;
  return size->first;
}

std::string_view name(Special value) {
  static constexpr std::array<std::string_view, 4> kPages = {
      "- - warp_id - framebuffer_size atest_datum sample - blend_descriptor_0 blend_descriptor_1 "
      "blend_descriptor_2 blend_descriptor_3 blend_descriptor_4 blend_descriptor_5 "
      "blend_descriptor_6 blend_descriptor_7",
      "- thread_local_pointer - workgroup_local_pointer - - - resource_table_pointer", "-",
      "- lane_id - core_id - - - - - - - - - - - program_counter"};
  const auto number = static_cast<unsigned>(value);
  if (number / 16 >= kPages.size()) return "";
  return spelling(kPages.at(number / 16), number % 16).value_or("");
}

}  // namespace kiln::mali
