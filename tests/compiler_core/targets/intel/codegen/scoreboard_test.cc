// Each case is a program in iga64's syntax, as it should come out. Its input is the same without
// what is in braces, and without the lines that start with a plus.

#include "compiler_core/targets/intel/codegen/scoreboard.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include "compiler_core/targets/intel/isa/print.h"
#include "compiler_core/targets/intel/isa/program.h"
#include "tests/support/iga.h"

namespace kiln::intel {
namespace {

struct Case {
  std::string name;
  Generation generation;
  std::string text;
};

std::vector<Instruction> parse(const std::string& text, Generation generation) {
  return decode_program(test::iga_assemble(text, generation), generation).instructions;
}

std::string listing(const std::vector<Instruction>& program, Generation generation) {
  std::string text;
  for (const Instruction& instruction : program) text += print(instruction, generation) + "\n";
  return text;
}

class IntelHazards : public ::testing::TestWithParam<Case> {};

TEST_P(IntelHazards, AreResolved) {
  KILN_SKIP_WITHOUT_IGA();
  const Generation generation = GetParam().generation;
  // A load has a register in and one out, and a store has two in.
  const std::string text = absl::StrReplaceAll(GetParam().text, {{"LOAD", "null 0x0 0x02106E00"},
                                                                 {"STORE", "0x40 0x02026E00"},
                                                                 {"<>", "<8;8,1>:f"},
                                                                 {"<1>", "<1>:f"}});
  std::string input;
  std::string expected;
  for (const absl::string_view padded : absl::StrSplit(text, '\n')) {
    const std::string line(absl::StripAsciiWhitespace(padded));
    const bool added = line.starts_with('+');
    expected += line.substr(added ? 1 : 0) + "\n";
    if (!added)
      input += line.substr(0, line.find('{')) + (line.find("EOT") == line.npos ? "\n" : "{EOT}\n");
  }
  std::vector<Instruction> program = parse(input, generation);
  resolve_hazards(program, generation);
  EXPECT_EQ(listing(program, generation), listing(parse(expected, generation), generation));
}

const Case kCases[] = {
    {"OnlyReadsWaitInThePipe", Generation::kGen12, R"(
      mov (8) r1<1> r9<>
      mov (8) r9<1> r8<>
      mov (8) r9<1> r7<>
      add (8) r2<1> r1<> r8<> {@3}
      add (8) r3<1> r1<> r8<>
      (W) mov (1) r4.0<1> 1.0:f
      (W) mov (1) r4.1<1> r4.2<0;1,0>:f
      mul (8) r5<1> r8<> r4.0<0;1,0>:f {@2})"},
    {"MessagesWaitForThePipeAndTheReverse", Generation::kGen12, R"(
      mov (8) r1<1> r2<>
      send.dc1 (8) r2 r9 LOAD {@1,$0}
      send.dc1 (8) null r5 r6 STORE {$1}
      mov (8) r6<1> 0.0:f {$1.src}
      add (8) r3<1> r2<> r6<> {@1,$0.dst}
      add (8) r4<1> r2<> r2<>)"},
    {"OnlyMessagesWaitForFlags", Generation::kGen12, R"(
      cmp (8) (lt)f0.0 null<1> r6<> r8<>
      (f0.0) mov (8) r1<1> r2<>
      (f0.0) send.dc1 (8) r3 r9 LOAD {@2,$0})"},
    {"ADependentMessageTakesTheSameToken", Generation::kGen12, R"(
      send.dc1 (8) r2 r9 LOAD {$0}
      send.dc1 (8) r3 r9 LOAD {$1}
      +(W) sync.nop null {$1.dst}
      send.dc1 (8) null r2 r3 STORE {$0})"},
    {"WaitsMoveUpToFindRoom", Generation::kGen12, R"(
      send.dc1 (8) r2 r9 LOAD {$0}
      send.dc1 (8) r3 r9 LOAD {$1}
      mov (8) r4<1> r8<> {$1.dst}
      add (8) r5<1> r2<> r3<> {$0.dst})"},
    {"ManyTokensShareASync", Generation::kGen12, R"(
      send.dc1 (8) r2 r9 LOAD {$0}
      send.dc1 (8) r3 r9 LOAD {$1}
      send.dc1 (8) r4 r9 LOAD {$2}
      send.dc1 (8) r5 r9 LOAD {$3}
      +(W) sync.allwr ($1,$2,$3)
      add (16) r6<1> r2<> r4<> {$0.dst})"},
    {"ABranchMayBeSkipped", Generation::kGen12, R"(
      send.dc1 (8) r2 r9 LOAD {$0}
      mov (8) r1<1> r9<>
      (f0.0) if (8) JOIN JOIN
      mov (8) r3<1> r2<> {$0.dst}
      mov (8) r4<1> r9<>
      JOIN:
      endif (8) NEXT
      NEXT:
      add (8) r5<1> r1<> r2<> {@1,$0.dst})"},
    {"ALoopCarriesWorkRound", Generation::kGen12, R"(
      TOP:
      add (8) r1<1> r2<> r3<> {@1,$0.dst}
      send.dc1 (8) r2 r9 LOAD {@1,$0}
      mov (8) r3<1> r8<>
      (f0.0) while (8) TOP)"},
    {"NoMaskCannotCountOnAWaitThatMayBeDropped", Generation::kGen12, R"(
      (f0.0) if (8) JOIN JOIN
      (W) send.dc1 (8) r2 r9 LOAD {$0}
      mov (8) r3<1> r2<> {$0.dst}
      mov (8) r4<1> r2<>
      (W) mov (8) r5<1> r2<> {$0.dst}
      JOIN:
      endif (8) NEXT
      NEXT:
      (W) mov (8) r6<1> r2<>)"},
    {"ANoMaskMessageOutlivesTheDroppedWaitsOfItsBranch", Generation::kGen12, R"(
      (f0.0) if (8) JOIN JOIN
      (W) send.dc1 (8) r2 r9 LOAD {$0}
      mov (8) r3<1> r2<> {$0.dst}
      JOIN:
      endif (8) NEXT
      NEXT:
      mov (8) r9<1> r8<> {$0.src}
      mov (8) r2<1> r8<> {$0.dst})"},
    {"Gen12Workarounds", Generation::kGen12, R"(
      (W) or (1) cr0.0:ud cr0.0<0;1,0>:ud 0x4C0:ud {@1}
      +(W) sync.nop null {@1}
      mov (8) acc0<1> r2<>
      +(W) mov (16) acc0<1> 0.0:f
      (W) send.ts (8) null r127 null 0x0 0x02000000 {EOT,@1,$0})"},
    {"Gen9Workarounds", Generation::kGen9, R"(
      (W) or (1) cr0.0:ud cr0.0<0;1,0>:ud 0x4C0:ud {Switch}
      math.pow (8) r1<1> r2<> r3<>
      +nop
      cmp (16) (lt)f1.0 r4<1> r6<> r8<>
      cmp (8) (lt)f0.0 null<1> r6<> r8<>
      (f0.0) while (8) END
      END:
      +(W) mov (1) null:ud f1.0<0;1,0>:ud
      (W) sends (8) null r127 null 0x27 0x02000010 {EOT})"},
};
INSTANTIATE_TEST_SUITE_P(, IntelHazards, ::testing::ValuesIn(kCases),
                         [](const auto& test) { return test.param.name; });

TEST(IntelWorkarounds, Gen9sElseJoinsAtANop) {
  const Instruction work = Instruction(Opcode::kMov, 8).to(Operand::grf(1)).from(Operand::grf(2));
  const auto branch = [](Opcode opcode, int jip, int uip = 0) {
    return Instruction(opcode, 8).jumping(jip, uip);
  };
  std::vector program = {branch(Opcode::kIf, 3, 4), work, branch(Opcode::kElse, 4, 4), work,
                         branch(Opcode::kEndif, 5)};
  resolve_hazards(program, Generation::kGen9);
  std::vector expected = {branch(Opcode::kIf, 3, 5),   work,
                          branch(Opcode::kElse, 4, 5), work,
                          Instruction(Opcode::kNop),   branch(Opcode::kEndif, 6)};
  expected[2].branch_control = true;
  EXPECT_EQ(program, expected);
}

}  // namespace
}  // namespace kiln::intel
