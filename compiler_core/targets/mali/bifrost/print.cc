// A program as text.

#include <algorithm>
#include <bit>
#include <cstdio>
#include <string>

#include "compiler_core/targets/mali/bifrost/packing.h"
#include "compiler_core/targets/mali/isa/spelling.h"

namespace kiln::mali::bifrost {
namespace {

std::string suffix(std::string_view word) { return word.empty() ? "" : "." + std::string(word); }

std::string name_of(Message message) {
  constexpr std::string_view kNames =
      "_ vary attr tex vartex load store atomic barrier blend tile - z_stencil atest";
  return std::string(spelling(kNames, static_cast<unsigned>(message)).value_or("reserved"));
}

std::string text_of(const Header& header) {
  constexpr std::array kFlows = {"eos ", "", "nbb r_uncond ", "nbb "};
  std::string text = "ds(" + std::to_string(header.slot) + ") ";
  if (header.staging_barrier) text += "osrb ";
  text += kFlows.at(static_cast<size_t>(header.flow));
  if (header.flushes_subnormals) text += "ftz_hsa ";
  if (header.message != Message::kNone) text += name_of(header.message) + " ";
  if (header.ends_helpers) text += "td ";
  if (header.prefetches) text += "ncph ";
  if (header.next_message != Message::kNone) text += "next_" + name_of(header.next_message) + " ";
  const char* separator = "dwb(";
  for (unsigned slots = header.waits; slots != 0; slots &= slots - 1, separator = ", ") {
    text += separator + std::to_string(std::countr_zero(slots));
  }
  return header.waits == 0 ? text : text + ") ";
}

std::string literal_text(uint32_t bits) {
  std::array<char, 80> text{};
  std::snprintf(text.data(), text.size(), "0x%08x /* %f */", bits, std::bit_cast<float>(bits));
  return text.data();
}

std::string value_name(Source source, const Tuple& tuple) {
  const bool is_high = source.index % 2 == 1;
  switch (source.kind) {
    case Source::Kind::kRegister: return "r" + std::to_string(source.index);
    case Source::Kind::kUniform:
      return "u" + std::to_string(source.index / 2) + (is_high ? ".w1" : ".w0");
    case Source::Kind::kSpecial: {
      const Special value = source.special_value();
      return std::string(value == Special::kZero ? "#0" : name(value)) + (is_high ? ".y" : ".x");
    }
    case Source::Kind::kEmbedded: return literal_text(tuple.literals.at(source.index));
    case Source::Kind::kPassed: return std::array{"t0", "t1", "t"}.at(source.index);
    default: return "#0";
  }
}

// What the fields that `is_wanted` picks print, but for numbers.
std::string suffixes(const Operation& operation, auto&& is_wanted) {
  std::string text;
  for (const Field& field : operation.encoding().fields) {
    if (field.is_number || !is_wanted(field.property)) continue;
    text += suffix(text_of(field, field.code_in(operation.encoded.bits)));
  }
  return text;
}

// In the order of their selectors.
std::string operands(const Operation& operation, const Tuple& tuple, const std::string& target) {
  const Encoding& encoding = operation.encoding();
  std::string text;
  for (uint8_t shift = 0; shift < 3 * kMaxSources; shift += 3) {
    if (encoding.zero_shift == shift) text += ", #0";
    if (encoding.target_shift == shift)
      text += ", " + (tuple.exit ? value_name(*tuple.exit, tuple) : target);
    for (unsigned i = 0; i < encoding.source_count; ++i) {
      if (encoding.sources[i].shift != shift) continue;
      text += ", " + value_name(operation.instruction.sources[i], tuple) +
              suffixes(operation, [&](Property of) { return of.is_of_source() && of.index == i; });
    }
  }
  for (const Field& field : encoding.fields) {
    if (!field.is_number) continue;
    text += ", " + std::string(field.words) + std::to_string(field.code_in(operation.encoded.bits));
  }
  return text;
}

}  // namespace

std::string label_of(const Clause& clause) {
  return "clause_" + std::to_string(clause.offset / kQuadwordBytes);
}

std::string mnemonic(const Operation& operation) {
  const Encoding& encoding = operation.encoding();
  return (encoding.pipe == Pipe::kFma ? "*" : "+") + std::string(encoding.name) +
         suffix(encoding.suffix) +
         suffixes(operation, [](Property of) { return !of.is_of_source(); });
}

std::string print(const Program& program) {
  std::string text;
  for (const Clause& clause : program.clauses) {
    const std::string target = clause.target ? label_of(program.clauses.at(*clause.target)) : "";
    text += label_of(clause) + ":\n" + text_of(clause.header) + "\n{\n";
    for (const Tuple& tuple : program.tuples_of(clause)) {
      for (const Operation& operation : tuple.operations) {
        const Encoding& encoding = operation.encoding();
        text += "    " + mnemonic(operation) + " ";
        if (operation.write) text += "r" + std::to_string(*operation.write) + ":";
        text += (encoding.pipe == Pipe::kFma ? "t0" : "t1") + operands(operation, tuple, target);
        if (encoding.staged != Count::kZero || encoding.returned != Count::kZero)
          text += ", @r" + std::to_string(clause.header.staging_register);
        text += '\n';
      }
    }
    text += "}\n\n";
  }
  return text;
}

}  // namespace kiln::mali::bifrost
