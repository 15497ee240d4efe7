// Each fault that the simulator must catch, beside the nearest code that is right.

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "tests/compiler_core/targets/mali/simulator/bench.h"

namespace kiln::mali::simulator {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// The code must run, and must fail for `cause` once `needed` is cut out.
void expect_needs(const Bench& bench, const std::string& code, const std::string& needed,
                  const std::string& cause) {
  EXPECT_EQ(Bench(bench).run(code), "");
  EXPECT_THAT(Bench(bench).run(absl::StrReplaceAll(code, {{needed, ""}})), HasSubstr(cause));
}

Bench fragment_bench() { return {.fragments = std::vector<Fragment>(kMaxWarpLanes)}; }

TEST(SimulatorWaits, NamesBothInstructionsOfAReadInFlight) {
  EXPECT_EQ(Bench().run(R"(LOAD.i32.unsigned.slot1.wait02 @r0, u0, offset:0
                           MOV.i32.end r1, r0)"),
            "Mali instruction 1 (MOV.i32.end r1, r0): it reads r0 with no wait for "
            "(LOAD.i32.unsigned.slot1.wait02 @r0, u0, offset:0)");
}

TEST(SimulatorWaits, AreNeededToOverwriteAResult) {
  expect_needs({}, R"(LOAD.i64.unsigned.slot2.wait2 @r0:r1, u0, offset:0
                      MOV.i32.end r1, 0x0)",
               ".wait2", "overwrites r1");
}

TEST(SimulatorWaits, OfOneLaneDoNotServeAnother) {
  expect_needs({}, R"(LOAD.i32.unsigned.slot0 @r0, u0, offset:0
                      BRANCHZ.reconverge r60, offset:2
                      NOP.wait0
                      NOP.reconverge
                      NOP.wait01
                      MOV.i32.end r1, r0)",
               ".wait01", "reads r0");
}

TEST(SimulatorWaits, OrderAccessesToTheSameBytes) {
  expect_needs({}, R"(STORE.i64.slot0 @r60:r61, u0, offset:0
                      LOAD.i32.unsigned.slot1.wait0 @r0, u0, offset:8
                      LOAD.i32.unsigned.slot1.end @r1, u0, offset:4)",
               ".wait0", "touches the same memory");
}

TEST(SimulatorWaits, SurroundABarrier) {
  const std::string code = R"(STORE.i32.slot1.wait1 @r60, u0, offset:0
                              BARRIER.slot7.wait
                              NOP.end)";
  expect_needs({}, code, ".wait1", "it starts with no wait for (STORE");
  EXPECT_THAT(Bench().run("BARRIER.slot7.wait012\nNOP.end"), HasSubstr("slot 7 and .wait"));
}

TEST(SimulatorWaits, ComeBeforeTheAlphaTestAndBlending) {
  const std::string code = R"(NOP.wait0126
      ATEST.wait0 @r60, r60, 0x3F800000, atest_datum.w0
      MOV.i32.wait r0, 0x0
      BLEND.slot0.v4.f32.end @r0:r1:r2:r3, blend_descriptor_0.w0, r60, target:0x0)";
  expect_needs(fragment_bench(), code, ".wait0126", "needs a .wait0126");
  expect_needs(fragment_bench(), code, "MOV.i32.wait r0, 0x0", "needs a .wait before");
  expect_needs(fragment_bench(), code, "ATEST.wait0 @r60, r60, 0x3F800000, atest_datum.w0",
               "needs an ATEST");
}

TEST(SimulatorWaits, ProtectTheSamplePosition) {
  expect_needs(fragment_bench(),
               R"(LD_VAR_BUF_IMM.f32.slot0.src_f32.center.store @r0, r61, index:0x0
                  LD_VAR_BUF_IMM.f32.slot1.src_f32.center.retrieve.wait01 @r1, r61, index:0x4
                  LD_VAR_BUF_IMM.f32.slot2.src_f32.sample.store.end @r2, r61, index:0x8)",
               ".wait01", "changes the sample position");
}

TEST(SimulatorLastUses, EndAValueUntilItIsWrittenAgain) {
  expect_needs({}, R"(MOV.i32 r0, r60^
                      MOV.i32 r60, 0x0
                      MOV.i32.end r1, r60)",
               "MOV.i32 r60, 0x0", "reads r60 after its last use");
}

TEST(SimulatorLastUses, MayNotTakeARegisterFromAMessage) {
  expect_needs({}, R"(STORE.i32.slot0.wait0 @r60, u0, offset:0
                      MOV.i32.end r0, r60^)",
               ".wait0", "marks the last use of r60");
}

TEST(SimulatorRegisters, AreThoseThatTheProgramDeclares) {
  EXPECT_EQ(Bench{.registers = 32}.run("MOV.i32.end r15, r48"), "");
  EXPECT_EQ(Bench{.registers = 64}.run("MOV.i32.end r16, r47"), "");
  EXPECT_THAT(Bench{.registers = 32}.run("MOV.i32.end r0, r47"), HasSubstr("has no r47"));
}

// Thread 0 takes the branch. Once the others have joined it, all vote.
constexpr const char* kDiamond = R"(BRANCHZ.eq.reconverge r60, offset:1
                                    MOV.i32.reconverge r1, 0x0
                                    WMASK r0, 0xFFFFFFFF
                                    STORE.i32.slot0.end @r0, u0, offset:0)";

TEST(SimulatorBranches, Reconverge) {
  Bench bench{.threads = 11};
  EXPECT_EQ(bench.run(kDiamond), "");
  EXPECT_EQ(bench.memory[0], 0x7ffU);
}

TEST(SimulatorBranches, NeedTheirMarks) {
  const auto without_mark = [](const std::string& marked) {
    return Bench().run(absl::StrReplaceAll(kDiamond, {{marked + ".reconverge", marked}}));
  };
  EXPECT_THAT(without_mark("BRANCHZ.eq"), AllOf(HasSubstr("instruction 0"), HasSubstr("diverges")));
  EXPECT_THAT(without_mark("MOV.i32"),
              AllOf(HasSubstr("instruction 1"), HasSubstr("threads wait")));
}

TEST(SimulatorBranches, StayInTheProgram) {
  EXPECT_THAT(Bench().run("NOP"), HasSubstr("leaves the program"));
  EXPECT_THAT(Bench().run("BRANCHZ.eq 0x0, offset:-2\nNOP.end"), HasSubstr("leaves the program"));
}

TEST(SimulatorBranches, StopAtTheStepLimit) {
  EXPECT_THAT(Bench().run("BRANCHZ.eq.reconverge 0x0, offset:-1"), HasSubstr("step limit"));
}

TEST(SimulatorEncodings, MustKeepTheRules) {
  std::string two_pairs = Bench::machine_code("FADD.f32.end r0, u0, u1");
  two_pairs[1] += 4;
  EXPECT_THAT(Bench().run_code(two_pairs), HasSubstr("instruction 0 (FADD.f32.end r0, u0, u5): "));
  EXPECT_THAT(Bench().run_code(std::string(8, '\xff')), HasSubstr("unknown opcode"));
}

TEST(SimulatorMemory, HasNoWildAddresses) {
  const auto load = [](const std::string& base, int offset) {
    return Bench().run("LOAD.i64.unsigned.slot0.end @r0:r1, " + base +
                       ", offset:" + std::to_string(offset));
  };
  for (const auto& [base, size] : {std::pair{"u0", 256},
                                   {"workgroup_local_pointer.w0", 256},
                                   {"thread_local_pointer.w0", 32}}) {
    EXPECT_EQ(load(base, size - 8), "");
    EXPECT_THAT(load(base, size), HasSubstr("lane 0 has a wild address"));
    EXPECT_THAT(load(base, -8), HasSubstr("wild address"));
  }
  EXPECT_THAT(load("u2", 0), HasSubstr("8 bytes at 0x0"));
  EXPECT_THAT(load("thread_local_pointer.w0", 12), HasSubstr("crosses a multiple of 16"));
}

TEST(SimulatorDescriptors, AreTheSameInAllLanes) {
  expect_needs({}, R"(MOV.i32 r60, 0x0
                      LD_PKA.i32.slot0.end @r0, 0x0, r60)",
               "MOV.i32 r60, 0x0", "different descriptors");
}

TEST(SimulatorHelpers, StoreOnlyByForce) {
  Bench bench = fragment_bench();
  EXPECT_EQ(bench.run(R"(DISCARD.f32.eq 0x0, 0x0
                         MOV.i32 r0, 0xFFFFFFFF
                         STORE.i32.slot0 @r0, u0, offset:0
                         STORE.i32.force.slot0.discard @r0, u0, offset:4
                         STORE.i32.force.slot0.end @r0, u0, offset:8)"),
            "");
  EXPECT_EQ(bench.memory, (std::array<uint32_t, 64>{0, 0xffffffff, 0}));
  EXPECT_TRUE(bench.fragments[3].was_discarded);
}

}  // namespace
}  // namespace kiln::mali::simulator
