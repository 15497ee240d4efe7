// The decoder, printer, rules, encoder and figures against the code that Mesa makes of the corpus.

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>

#include "compiler_core/targets/mali/bifrost/figures.h"
#include "compiler_core/targets/mali/bifrost/packing.h"
#include "compiler_core/targets/mali/bifrost/rules.h"
#include "tests/support/mesa.h"
#include "tests/support/mesa_mali.h"

namespace kiln::mali::bifrost {
namespace {

using Lines = std::vector<std::string>;

Lines lines_of(const Program& program) {
  Lines lines = absl::StrSplit(print(program), '\n', absl::SkipEmpty());
  for (std::string& line : lines) absl::StripAsciiWhitespace(&line);
  return lines;
}

void expect_same_lines(const Lines& ours, const Lines& theirs) {
  for (size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i) ASSERT_EQ(ours[i], theirs[i]);
  ASSERT_EQ(ours.size(), theirs.size());
}

void expect_same_figures(const Program& program, const test::MesaVariant& mesa) {
  constexpr double kPrinted = 1e-5;
  const Figures figures = measure(program);
  EXPECT_EQ(program.clauses.size(), mesa.statistics.at("Clauses"));
  EXPECT_EQ(program.tuples.size(), mesa.statistics.at("Tuples"));
  // Mesa counts the NOPs that stand for memory barriers, and not all of the tuples that are empty.
  const auto empty =
      static_cast<double>(std::ranges::count_if(program.tuples, [](const Tuple& tuple) {
        return tuple.fma().is_nop() && tuple.add().is_nop();
      }));
  const double barriers = mesa.statistics.at("Instructions") - figures.instructions;
  EXPECT_TRUE(barriers == 0 || (barriers > 0 && mesa.name == "compute")) << barriers;
  EXPECT_NEAR(figures.cycles(Unit::kFma), mesa.statistics.at("Arithmetic"),
              kPrinted + ((empty + barriers) / 24));
  EXPECT_NEAR(figures.cycles(Unit::kLoadStore), mesa.statistics.at("Load/store"), kPrinted);
  EXPECT_NEAR(figures.cycles(Unit::kVarying), mesa.statistics.at("Varying"), kPrinted);
  EXPECT_NEAR(figures.cycles(Unit::kTexture), mesa.statistics.at("Texture"), kPrinted);
}

void expect_same_packing(std::string_view code, size_t clauses) {
  std::string repacked;
  for (std::string_view rest = code; clauses > 0; --clauses) pack(unpack(rest).value(), repacked);
  EXPECT_TRUE(code.starts_with(repacked));
}

// Kiln chooses ports and constants for itself, so the bytes may differ, and the clauses' places.
void expect_same_meaning_again(const Program& program) {
  Program copy = program;
  Program again = decode(assemble(copy));
  ASSERT_EQ(again.clauses.size(), program.clauses.size());
  for (size_t i = 0; i < again.clauses.size(); ++i)
    again.clauses[i].offset = program.clauses[i].offset;
  expect_same_lines(lines_of(again), lines_of(program));
}

void expect_agreement(const test::MesaVariant& mesa) {
  const Program program = decode(bytes_of(mesa));
  if (!mesa.disassembly.empty()) expect_same_lines(lines_of(program), mesa.disassembly);
  for (const Clause& clause : program.clauses) {
    ASSERT_EQ(broken_rule(clause.header, program.tuples_of(clause)).value_or(""), "")
        << label_of(clause);
  }
  for (const Tuple& tuple : program.tuples) {
    for (const Operation& operation : tuple.operations) {
      if (operation.encoding().is_ordered) continue;
      const uint32_t bits = encode(operation.instruction, operation.encoding().pipe).bits;
      ASSERT_EQ(bits, operation.encoded.bits & ~(1U << kDescendsBit)) << mnemonic(operation);
    }
  }
  expect_same_figures(program, mesa);
  expect_same_packing(bytes_of(mesa), program.clauses.size());
  expect_same_meaning_again(program);
}

TEST(BifrostAgainstMesa, ReadsMesasCodeAsMesaDoes) {
  KILN_SKIP_WITHOUT_CORPUS();
  KILN_SKIP_WITHOUT_MESA_MALI();
  const auto modules = test::modules_quick_for_mesa(test::mesa_mali_driver(Family::kBifrost), 400);
  const std::vector<test::MesaBinary> binaries =
      test::mesa_mali_binaries(modules, Family::kBifrost);
  size_t programs = 0;
  size_t lines = 0;
  for (size_t i = 0; i < modules.size(); ++i) {
    for (const test::MesaVariant& variant : binaries[i].variants) {
      SCOPED_TRACE(modules[i].string() + ", " + variant.name);
      EXPECT_NO_THROW(expect_agreement(variant));
      programs += variant.disassembly.empty() ? 0 : 1;
      lines += variant.disassembly.size();
    }
  }
  EXPECT_GE(programs, 200);
  std::cout << "Compared " << lines << " lines of disassembly in " << programs << " programs\n";
}

}  // namespace
}  // namespace kiln::mali::bifrost
