// The decoder, printer, encoder and figures against the code that Mesa makes of the corpus.

#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>

#include "compiler_core/targets/mali/isa/encoding.h"
#include "compiler_core/targets/mali/isa/figures.h"
#include "compiler_core/targets/mali/isa/print.h"
#include "compiler_core/targets/mali/isa/rules.h"
#include "tests/support/mesa.h"
#include "tests/support/mesa_mali.h"

namespace kiln::mali {
namespace {

namespace fs = std::filesystem;

void expect_same_figures(std::span<const Instruction> program, const test::MesaVariant& mesa) {
  constexpr double kPrinted = 1e-5;
  const Figures figures = measure(program, Architecture::kV10);
  EXPECT_NEAR(figures.cycles(Unit::kFma), mesa.statistics.at("FMA"), kPrinted);
  EXPECT_NEAR(figures.cycles(Unit::kSfu), mesa.statistics.at("SFU"), kPrinted);
  EXPECT_NEAR(figures.cycles(Unit::kLoadStore), mesa.statistics.at("Load/store"), kPrinted);
  // Mesa 26.1 counts varyings in halves, against a rate that later versions apply to whole words.
  const auto has_halves = [](const Instruction& instruction) {
    return instruction.get<RegisterFormat>() == RegisterFormat::kF16;
  };
  if (std::ranges::none_of(program, has_halves)) {
    EXPECT_NEAR(2 * figures.cycles(Unit::kVarying), mesa.statistics.at("Varying"), kPrinted);
  }
  EXPECT_NEAR(figures.cycles(Unit::kTexture), mesa.statistics.at("Texture"), kPrinted);
  EXPECT_EQ(2 * figures.occupancy, mesa.statistics.at("Threads"));
}

void expect_agreement(const test::MesaVariant& mesa) {
  if (!mesa.disassembly.empty()) ASSERT_EQ(mesa.disassembly.size(), mesa.code.size());
  std::vector<Instruction> program;
  for (size_t i = 0; i < mesa.code.size(); ++i) {
    const std::optional<Instruction> instruction = decode_unchecked(mesa.code[i]);
    if (!instruction) {
      FAIL() << "unknown " << std::hex << mesa.code[i] << " "
             << (mesa.disassembly.empty() ? "" : mesa.disassembly[i]);
    }
    // Mesa's disassembler does not know its own arithmetic shifts, and leaves their lines blank.
    if (!mesa.disassembly.empty() && !instruction->has(Flag::kArithmetic)) {
      ASSERT_EQ(print(*instruction), mesa.disassembly[i]);
    }
    ASSERT_EQ(broken_rule(*instruction).value_or(""), "") << print(*instruction);
    ASSERT_EQ(encode(*instruction), mesa.code[i]) << print(*instruction);
    program.push_back(*instruction);
  }
  expect_same_figures(program, mesa);
}

TEST(ValhallAgainstMesa, ReadsMesasCodeAsMesaDoes) {
  KILN_SKIP_WITHOUT_CORPUS();
  KILN_SKIP_WITHOUT_MESA_MALI();
  const std::vector<fs::path> modules = test::modules_quick_for_mesa("panvk-g610", 150);
  const std::vector<test::MesaBinary> binaries =
      test::mesa_mali_binaries(modules, Family::kValhall);
  size_t programs = 0;
  size_t lines = 0;
  for (size_t i = 0; i < modules.size(); ++i) {
    for (const test::MesaVariant& variant : binaries[i].variants) {
      SCOPED_TRACE(modules[i].string() + ", " + variant.name);
      expect_agreement(variant);
      programs += variant.disassembly.empty() ? 0 : 1;
      lines += variant.disassembly.size();
    }
  }
  EXPECT_GE(programs, 200);
  std::cout << "Compared " << lines << " lines of disassembly in " << programs << " programs\n";
}

}  // namespace
}  // namespace kiln::mali
