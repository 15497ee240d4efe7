// The rules, footprints, messages and figures.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/isa/figures.h"
#include "compiler_core/targets/intel/isa/footprint.h"
#include "compiler_core/targets/intel/isa/messages.h"
#include "compiler_core/targets/intel/isa/print.h"
#include "compiler_core/targets/intel/isa/rules.h"

namespace kiln::intel {
namespace {

using enum Type;
using enum Opcode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Operand r(unsigned number, Type type = kF) { return Operand::grf(number, type); }

Instruction send(unsigned response, unsigned first, const Message& message,
                 const Lengths& lengths) {
  return Instruction(kSend, 16).to(r(response)).from(r(first)).with(describe(message, lengths));
}

TEST(IntelRules, NameWhatIsWrongOnEachGeneration) {
  struct Case {
    Instruction instruction;
    std::string_view gen9;  // A part of the rule. Empty if none is broken.
    std::string_view gen12;
  };
  const auto both = [](const Instruction& instruction, std::string_view rule) {
    return Case{instruction, rule, rule};
  };
  const auto op = [](Opcode opcode, Type type = kF, unsigned channels = 8) {
    return Instruction(opcode, channels).to(r(10, type));
  };
  Instruction last = send(0, 111, EndThread{}, {.first = 1}).to({});
  last.send.end_of_thread = true;
  const std::vector<Case> cases = {
      both(op(kAdd).from(r(2), Operand::f(1)), ""),
      both(op(kAdd).from(Operand::f(1), r(2)), "only src1 can be an immediate"),
      both(op(kAdd).from(r(2), r(3, kD)), "mix floats and integers"),
      both(op(kAdd, kF, 16).from(r(2).stride(2), r(3)), "more than two registers"),
      both(op(kAdd, kF, 16).from(r(127), r(3)), "past the end"),
      both(op(kMov).from(r(2).element(1)), "crosses a register's end"),
      both(op(kMov).from(r(2).with({0, 4, 0})), "a scalar region"),
      both(op(kMov).from(r(2).with({4, 8, 1})), "one row"),
      both(op(kMov).from(r(2)).at_channel(4), "channel offset"),
      both(op(kMov, kW).from(r(2, kD)), "narrower destination is strided"),
      both(op(kMov).to(r(4, kW).element(1).stride(2)).from(r(2, kD)), "is aligned"),
      both(op(kMov, kHF).from(r(2, kW)), "narrower destination is strided"),
      both(op(kMov, kHF, 16).from(r(2)), "at most 8 channels"),
      both(op(kMov, kW).to(r(4, kW).element(1)).from(Operand::immediate(kV, 7)), "packed vector"),
      both(op(kSel).from(r(2), r(3)), "either a predicate or a condition"),
      both(op(kCmp).from(r(2), r(3)), "has a condition"),
      both(op(kAnd, kD).from(r(2, kD).magnitude(), r(3, kD)), "no such source modifier"),
      both(op(kAnd).from(r(2), r(3)), "only integers"),
      both(op(kMul, kD).from(r(2, kW), r(3, kD)), "32-bit factor"),
      both(op(kMach, kD, 16).from(r(2, kD), r(4, kD)).accumulating(), "accumulator holds eight"),
      both(op(kMath, kD, 16).with(Math::kQuotient).from(r(2, kD), r(4, kD)), "at most 8"),
      both(op(kMov, kF, 32).to(r(4, kW)).from(r(2, kW)).when(Flag::k01), "flag register"),
      both(send(4, 2, UntypedAccess{}, {.first = 2, .second = 1}).from(r(2), r(3)), "overlap"),
      both(last, "r112 to r127"),
      {op(kMul, kD).from(r(2, kD), r(3, kD)), "", "two 32-bit integers"},
      {op(kAdd, kDF).from(r(2, kDF), r(4, kDF)), "", "no 64-bit types"},
      {op(kAdd, kW).from(r(2, kB), r(4, kB)), "", "only src0 can be bytes"},
      {op(kMath).with(Math::kPow).from(r(2), r(3)), "", "no such math function"},
      {op(kLrp).from(r(2), r(3), r(4)), "", "no such opcode"},
      {op(kMad).from(r(2), r(4).stride(2), r(6)), "a scalar, or packed", ""},
      {op(kMad, kD).from(r(2, kD), r(3, kD), Operand::w(3)), "general registers", ""},
      {op(kMad, kF, 1).to(r(4).element(1)).from(r(1), r(2), r(3)).unmasked(), "", "at 8 bytes"},
      {op(kMad, kDF).from(r(2, kDF).scalar(), r(4, kDF), r(6, kDF)), "repeat a double", "64-bit"},
      {op(kMov).from(r(2)).with(Dependency{1, TokenUse::kSource, 2}), "a scoreboard", "distance"},
  };
  for (const Case& one : cases) {
    for (const auto& [generation, part] :
         {std::pair{Generation::kGen9, one.gen9}, {Generation::kGen12, one.gen12}}) {
      SCOPED_TRACE(print(one.instruction, generation));
      const std::string rule(broken_rule(one.instruction, generation).value_or(""));
      EXPECT_THAT(rule, HasSubstr(std::string(part)));
      EXPECT_EQ(rule.empty(), part.empty()) << rule;
    }
  }
}

TEST(IntelFootprints, HoldWhatIsNamedAndWhatIsImplied) {
  using enum File;
  const auto list = [](const Footprint& footprint) {
    return std::vector<Extent>(footprint.begin(), footprint.end());
  };
  const auto compare = Instruction(kCmp, 8)
                           .at_channel(8)
                           .from(r(2, kW).element(1).stride(2), r(5, kW).scalar(3))
                           .with(Condition::kLess, Flag::k11)
                           .when(Flag::k11, Predicate::kAny16);
  EXPECT_THAT(list(reads(compare)), ElementsAre(Extent{kGeneral, 66, 96},
                                                Extent{kGeneral, 166, 168}, Extent{kFlag, 34, 36}));
  EXPECT_THAT(list(writes(compare)), ElementsAre(Extent{kFlag, 35, 36}));

  const auto high = Instruction(kMach, 8).to(r(1, kD)).from(r(2, kD), Operand::d(7)).accumulating();
  EXPECT_THAT(list(reads(high)),
              ElementsAre(Extent{kGeneral, 64, 96}, Extent{kAccumulator, 0, 32}));
  EXPECT_THAT(list(writes(high)),
              ElementsAre(Extent{kGeneral, 32, 64}, Extent{kAccumulator, 0, 32}));

  const auto gather = Instruction(kMov, 8).to(r(1)).from(
      Operand::indirect(0, 0, kF).with({Region::kAddressPerRow, 1, 0}));
  EXPECT_THAT(list(reads(gather)), ElementsAre(Extent{kGeneral, 0, 4096}, Extent{kAddress, 0, 16}));

  Instruction load = send(4, 2, UntypedAccess{}, {.first = 2, .response = 3});
  load.send.extended_address = 2;
  EXPECT_THAT(list(reads(load)), ElementsAre(Extent{kGeneral, 64, 128}, Extent{kAddress, 8, 12}));
  EXPECT_THAT(list(writes(load)), ElementsAre(Extent{kGeneral, 128, 224}));
}

// iga64 describes each of these descriptors as the message beside it.
TEST(IntelMessages, HaveTheHardwaresDescriptors) {
  using enum Direction;
  using enum Addressing;
  const std::vector<std::tuple<Message, Lengths, uint32_t>> cases = {
      {SamplerMessage{SamplerOp::kSampleLod, 2}, {1, 3, 5, true}, 0x025A'2002},
      {UntypedAccess{kRead, kA64, kStatelessNonCoherent}, {2, 0, 1}, 0x0414'6EFD},
      {ScatteredAccess{.surface = 1, .count = 2}, {1, 0, 1}, 0x0211'0401},
      {BlockAccess{.surface = 1, .unaligned = true}, {1, 0, 1, true}, 0x0218'4201},
      {TypedAccess{kWrite, 1, true}, {2, 4}, 0x0403'6001},
      {UntypedAtomic{.op = AtomicOp::kUnsignedMin, .surface = kSharedLocalMemory, .returns = true},
       {1, 1, 1},
       0x0210'BDFE},
      {TypedAtomic{AtomicOp::kExchange, 1}, {2, 1}, 0x0401'8401},
      {Fence{}, {1, 0, 1, true}, 0x0219'E000},
      {UrbAccess{.offset = 1, .component_mask = true}, {5, 0, 0, true}, 0x0A08'8017},
      {RenderTargetWrite{.last = true}, {4}, 0x0803'1400},
      {Barrier{}, {1}, 0x0200'0004},
      {EndThread{}, {1}, 0x0200'0000},
  };
  for (const auto& [message, lengths, descriptor] : cases) {
    const Send described = describe(message, lengths);
    EXPECT_EQ(described.descriptor, descriptor);
    EXPECT_EQ(described.second_length(), lengths.second);
    EXPECT_EQ(parse_message(described, Generation::kGen9), message) << std::hex << descriptor;
  }
}

TEST(IntelMessages, WhatParsesIsDescribedAsItWas) {
  std::set<size_t> kinds;
  for (unsigned unit = 0; unit <= static_cast<unsigned>(SharedFunction::kDataCache1); ++unit) {
    for (uint32_t control = 0; control < (1U << 11); ++control) {
      for (const uint32_t low : {0U, 4U, 7U, 0x18U}) {
        const Send sent = {.descriptor = (control << 8) | low,
                           .function = static_cast<SharedFunction>(unit)};
        for (const Generation generation : {Generation::kGen7, Generation::kGen9}) {
          const std::optional<Message> message = parse_message(sent, generation);
          if (!message) continue;
          ASSERT_EQ(describe(*message, {}), sent) << unit << " " << std::hex << sent.descriptor;
          kinds.insert(message->index());
        }
      }
    }
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<Message>);
}

TEST(IntelMessages, RefuseWhatHasNoEncoding) {
  EXPECT_THROW(describe(SamplerMessage{.sampler = 16}, {}), Refusal);
  EXPECT_THROW(describe(UntypedAccess{.channels = 32}, {}), Refusal);
  EXPECT_THROW(describe(UntypedAtomic{.bytes = 8}, {}), Refusal);
  EXPECT_THROW(describe(BlockAccess{.direction = Direction::kWrite, .unaligned = true}, {}),
               Refusal);
  EXPECT_THROW(describe(Barrier{}, {.first = 16}), Refusal);
}

TEST(IntelFigures, CountEachUnitsWorkForOneInvocation) {
  const std::array program = {
      Instruction(kAdd, 16).to(r(2)).from(r(2), r(4).scalar()),
      Instruction(kMath, 16).with(Math::kSin).to(r(2)).from(r(2)),
      send(8, 2, SamplerMessage{.channels = 16}, {.first = 2, .response = 8}),
      send(8, 2, UntypedAccess{.channels = 16}, {.first = 2, .response = 2}),
      Instruction(kEndif, 16)};
  const gpu::Figures figures = measure(program, Generation::kGen9, 16);
  EXPECT_EQ(figures.instructions, 5);
  EXPECT_EQ(figures.registers, 11);
  EXPECT_EQ(figures.occupancy, 0.5);
  EXPECT_THAT(figures.unit_cycles, ElementsAre(1.0 / 64, 0, 1.0 / 16, 1.0 / 8, 0, 1.0 / 4));
  EXPECT_EQ(name_of(figures.limiting_unit()), "texture");
  EXPECT_EQ(measure(program, Generation::kGen12, 16).cycles(gpu::Unit::kFma), 1.0 / 128);
}

}  // namespace
}  // namespace kiln::intel
