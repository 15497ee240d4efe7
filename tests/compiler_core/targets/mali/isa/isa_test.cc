// The table against itself, its rules, and the figures.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/isa/encoding.h"
#include "compiler_core/targets/mali/isa/figures.h"
#include "compiler_core/targets/mali/isa/print.h"
#include "compiler_core/targets/mali/isa/rules.h"
#include "compiler_core/targets/mali/isa/table.h"
#include "tests/compiler_core/targets/mali/isa/assemble.h"

namespace kiln::mali {
namespace {

using testing::HasSubstr;

Instruction parsed(const std::string& text) {
  const std::optional<Instruction> instruction = assemble(text);
  if (!instruction) throw std::invalid_argument("cannot assemble " + text);
  return *instruction;
}

std::string verdict(const Instruction& instruction) {
  return std::string(broken_rule(instruction).value_or("valid"));
}

bool prints_every_field(const Form& form) {
  return std::ranges::all_of(form.fields(), &Field::printed);
}

TEST(ValhallTable, NoWordMatchesTwoForms) {
  for (const Form& a : all_forms()) {
    EXPECT_EQ(a.fixed_bits & ~a.fixed_mask, 0) << a.name;
    for (const Form& b : all_forms()) {
      if (&a == &b) continue;
      EXPECT_NE((a.fixed_bits ^ b.fixed_bits) & a.fixed_mask & b.fixed_mask, 0)
          << a.name << " and " << b.name;
    }
  }
}

TEST(ValhallTable, EveryFormSurvivesEncodingAndPrinting) {
  constexpr int kSamples = 40;
  std::mt19937_64 random(1);
  for (const Form& form : all_forms()) {
    int found = 0;
    for (int tries = 0; found < kSamples && tries < 1'000'000; ++tries) {
      const uint64_t word = form.fixed_bits | (random() & ~form.fixed_mask);
      const std::optional<Instruction> instruction = decode(word);
      if (!instruction) continue;
      ++found;
      const std::string text = print(*instruction);
      ASSERT_EQ(&form_of(*instruction), &form) << text;
      ASSERT_EQ(encode(*instruction), word) << text;
      const Instruction reread = parsed(text);
      ASSERT_EQ(print(reread), text);
      // Zero is in the table of constants twice, and an empty staging operand shows no register.
      if (prints_every_field(form) && text.find("0x0") == std::string::npos &&
          text.find("@,") == std::string::npos) {
        ASSERT_EQ(reread, *instruction) << text;
      }
    }
    EXPECT_EQ(found, kSamples) << form.name;
  }
}

TEST(ValhallTable, DecodesNoBitThatItWouldNotEncode) {
  std::mt19937_64 random(2);
  for (const Form& form : all_forms()) {
    for (unsigned bit = 0; bit < 64; ++bit) {
      const uint64_t word =
          (form.fixed_bits | (random() & ~form.fixed_mask)) ^ (uint64_t{1} << bit);
      if (const std::optional<Instruction> instruction = decode(word)) {
        ASSERT_EQ(encode(*instruction), word) << print(*instruction);
      }
    }
  }
}

TEST(ValhallTable, BuildsInstructionsByName) {
  const Instruction fma =
      Instruction(Opcode::kFma, Type::kF32)
          .to(3)
          .from(Source::reg(1).last().absolute(), Source::uniform(6).swizzled(Swizzle::kH1),
                Source::zero().negated())
          .with(Clamp::kUnit)
          .with(Flow::kWait1);
  EXPECT_EQ(print(fma), "FMA.f32.clamp_0_1.wait1 r3, r1^.abs, u6.h1, 0x0.neg");
  EXPECT_EQ(encode(fma), 0x10B2'C387'08C0'8641);
  EXPECT_EQ(fma.get<Clamp>(), Clamp::kUnit);
}

TEST(ValhallTable, AnswersWhatAnInstructionTakes) {
  const Form& add = form_of(Opcode::kFadd, Type::kV2F16);
  EXPECT_TRUE(add.commutes);
  EXPECT_TRUE(add.takes(Modifier::kClamp));
  EXPECT_FALSE(add.takes(Flag::kSaturate));
  EXPECT_TRUE(add.sources()[1].takes(Source::reg(0).negated().swizzled(Swizzle::kH10)));
  EXPECT_FALSE(add.sources()[1].takes(Source::reg(0).inverted()));
  EXPECT_EQ(find_form(Opcode::kFadd, Type::kU32), nullptr);

  const Form& load = form_of(Opcode::kLoad, Type::kI32);
  EXPECT_TRUE(load.takes_immediate(-32768));
  EXPECT_FALSE(load.takes_immediate(32768));

  const Instruction shift = parsed("SHADDX.u64 r0, r2, r5.w0, shift:0x1");
  EXPECT_EQ(registers_read(shift), 0b101100);
  EXPECT_EQ(registers_written(shift), 0b11);
}

TEST(ValhallRules, NamesTheRuleThatIsBroken) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"FMA.f32 r0, u8, u9, u8", "valid"},
      {"FMA.f32 r0, u8, u9, 0x0", "more than 64 bits"},
      {"IADD.u64 r0, u8, 0x0", "more than 64 bits"},
      {"FADD.f32 r0, u9, u10", "one pair of uniforms"},
      {"LD_PKA.i32.slot0 @r0, u9, u10", "valid"},
      {"LD_PKA.i32.slot0 @r0, u9, u70", "one FAU page"},
      {"FADD.f32 r0, u70, 0x0", "valid"},
      {"IADD.u32 r0, u0, lane_id.w0", "one FAU page"},
      {"ISUB.u32 r0, core_id.w0, lane_id.w0", "one special value"},
      {"IADD.u64 r1, r2, r4", "even one"},
      {"IADD.u64 r0, r2, r5", "even word"},
      {"IADD.u64 r0, r2, r5.w0", "valid"},
      {"LOAD.i64.slot0 @r7:r8, r0, offset:0", "even one"},
      {"LOAD.i64.slot0 @r6, r0, offset:0", "wrong number"},
      {"LOAD.i128.slot0 @r62:r63:r64:r65, r0, offset:0", "no such register"},
      {"LOAD.i32.slot0 @r6, r0, offset:40000", "out of range"},
      {"LOAD.i32.h1.slot0 @r6, r0, offset:0", "part of the destination"},
      {"ATOM_RETURN.i32.slot0.compare.axchg @r0, @r2, r4, offset:0x0", "wrong number"},
      {"ATOM_RETURN.i32.slot0.compare.aadd @r0, @r2:r3, r4, offset:0x0", "only an exchange"},
      {"LSHIFT_OR.i32 r0, r1, r2, 0x0", "swizzle"},
      {"IADD.u32 r0, r1.neg, r2", "modifier"},
      {"CSEL.u32.gtlt r0, r1, r2, r3, r4", "value"},
      {"MOV.i32 r0, r64", "no such register"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_THAT(verdict(parsed(text)), HasSubstr(expected)) << text;
  }
}

TEST(ValhallRules, RefusesWhatWouldBeDropped) {
  const Instruction move = parsed("MOV.i32 r0, r1");
  EXPECT_THAT(verdict(Instruction(move).with(Clamp::kUnit)), HasSubstr("does not apply"));
  EXPECT_THAT(verdict(Instruction(move).with(Flag::kSaturate)), HasSubstr("does not apply"));
  EXPECT_THAT(verdict(Instruction(move).with_immediate(1)), HasSubstr("does not apply"));
  EXPECT_THAT(verdict(Instruction(move).reading(2, 1)), HasSubstr("wrong number"));
  EXPECT_THAT(verdict(Instruction(move).from({})), HasSubstr("missing"));
  EXPECT_THAT(verdict(Instruction(move).from(Source::zero(), Source::zero())),
              HasSubstr("too many"));
  EXPECT_THAT([&] { encode(Instruction(move).from(Source::zero().last())); },
              testing::ThrowsMessage<Refusal>(HasSubstr("`MOV.i32 r0, 0x0`: only a register")));
}

TEST(ValhallPrinter, ShowsUnknownWordsAndDropsPadding) {
  const std::vector<uint64_t> code = {encode(parsed("NOP.end")), ~uint64_t{0}, 0, 0};
  EXPECT_EQ(disassemble(code), "NOP.end\nunknown 0xFFFFFFFFFFFFFFFF\n");
}

TEST(ValhallFigures, NamesTheLimitingUnitOfEachGpu) {
  std::vector<Instruction> program = {
      parsed("LD_VAR_BUF_IMM.f32.slot0.v4.src_f16.center.store @r0:r1:r2:r3, r61, index:0x0"),
      parsed("IADD.u64 r4, r0, r2"), parsed("FRCP.f32 r0, r0"), parsed("FRSQ.f32 r0, r0"),
      parsed("FRCP.f32.end r0, r0")};
  const Figures g610 = measure(program, Architecture::kV10);
  EXPECT_EQ(g610.instructions, 5);
  EXPECT_EQ(g610.registers, 7);
  EXPECT_EQ(g610.occupancy, 1);
  EXPECT_THAT(g610.unit_cycles, testing::ElementsAre(0, 2.0 / 64, 3.0 / 16, 0, 2.0 / 16, 0));
  EXPECT_EQ(name_of(g610.limiting_unit()), "sfu");
  EXPECT_EQ(measure(program, Architecture::kV9).cycles(Unit::kSfu), 3.0 / 8);

  program.push_back(parsed("STORE.i32.slot0 @r16, r4, offset:0"));
  const Figures with_store = measure(program, Architecture::kV10);
  EXPECT_EQ(with_store.limiting_unit(), Unit::kLoadStore);
  EXPECT_EQ(with_store.occupancy, 0.5);
}

}  // namespace
}  // namespace kiln::mali
