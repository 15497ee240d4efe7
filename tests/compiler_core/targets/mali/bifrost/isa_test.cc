// The table, the ports, the packing of clauses and the rules, on programs made by hand.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/bifrost/packing.h"
#include "compiler_core/targets/mali/bifrost/ports.h"
#include "compiler_core/targets/mali/bifrost/rules.h"

namespace kiln::mali::bifrost {
namespace {

using testing::HasSubstr;

constexpr Source r(unsigned number) { return Source::reg(number); }

Operation on(Pipe pipe, const Instruction& instruction, std::optional<uint8_t> write = {}) {
  const Encoded encoded = encode(instruction, pipe);
  if (!encoded) throw std::invalid_argument("the pipe lacks that instruction");
  return {instruction, encoded, write};
}
Operation fma(Source a, Source b, Source c, std::optional<uint8_t> write = {}) {
  return on(Pipe::kFma, Instruction(Opcode::kFma, Type::kF32).from(a, b, c), write);
}
Operation move(Source from, std::optional<uint8_t> write = {}) {
  return on(Pipe::kAdd, Instruction(Opcode::kMov, Type::kI32).from(from), write);
}
Tuple tuple_of(const Operation& operation) {
  Tuple tuple;
  tuple.on(operation.encoding().pipe) = operation;
  return tuple;
}

void add_clause(Program& program, const std::vector<Tuple>& tuples,
                std::optional<uint32_t> target = {}) {
  program.clauses.push_back({.first_tuple = static_cast<uint32_t>(program.tuples.size()),
                             .tuple_count = static_cast<uint32_t>(tuples.size()),
                             .target = target});
  program.tuples.insert(program.tuples.end(), tuples.begin(), tuples.end());
}

TEST(BifrostTable, WhatDecodesEncodesToTheSameBits) {
  std::mt19937 random(1);
  for (const Encoding& encoding : all_encodings()) {
    SCOPED_TRACE(std::string(encoding.name) + "." + std::string(encoding.suffix));
    ASSERT_EQ(encoding.fixed_bits & ~encoding.fixed_mask, 0);
    const uint32_t all = (1U << (encoding.pipe == Pipe::kFma ? 23U : 20U)) - 1;
    int decoded_count = 0;
    for (int i = 0; i < 400; ++i) {
      auto decoded =
          decode(encoding.fixed_bits | (random() & all & ~encoding.fixed_mask), encoding.pipe);
      if (!decoded) continue;
      ++decoded_count;
      auto& [encoded, instruction] = *decoded;
      for (unsigned n = 0; n < encoded.encoding->source_count; ++n)
        instruction.sources[n] = instruction.sources[n].moved_to(r(n));
      const bool descends = (encoded.bits >> kDescendsBit) != 0;
      const Encoded again =
          encode(instruction, encoding.pipe, descends ? Order::kDescending : Order::kAscending);
      constexpr uint32_t kReal = (1U << kDescendsBit) - 1;
      ASSERT_EQ(again.bits & kReal, encoded.bits & kReal) << mnemonic({instruction, encoded});
    }
    EXPECT_GT(decoded_count, 0);
  }
}

TEST(BifrostTable, AModifierThatAPipeLacksIsNotDropped) {
  const auto add = Instruction(Opcode::kFadd, Type::kV2F16).from(r(0), r(1)).with(Clamp::kUnit);
  EXPECT_TRUE(encode(add, Pipe::kFma));
  EXPECT_FALSE(encode(add, Pipe::kAdd));
  EXPECT_FALSE(is_encodable(Instruction(Opcode::kF32ToS32).from(r(0).negated())));
  EXPECT_FALSE(is_encodable(Instruction(Opcode::kMov, Type::kI32).from(r(0), r(1))));
  EXPECT_FALSE(is_encodable(
      Instruction(Opcode::kLdVarImm).from(r(0)).with(RegisterFormat::kF32).with_immediate(20)));
}

TEST(BifrostPorts, EveryPairOfRegistersSurvives) {
  for (uint8_t low = 0; low < kRegisterCount; ++low) {
    for (uint8_t high = low + 1; high < kRegisterCount; ++high) {
      for (const Position position : {Position::kFirst, Position::kLater}) {
        const Ports ports{{low, high, 63 - low}, {std::nullopt, low}, high};
        const Ports again = unpack_ports(pack(ports, position), position).value();
        ASSERT_EQ(again.reads, ports.reads);
        ASSERT_EQ(again.writes, ports.writes);
        ASSERT_EQ(again.fau_index, ports.fau_index);
      }
    }
  }
}

// The top bits of neighbouring constants say which is relative, so those are what vary.
Program random_program(std::mt19937& random) {
  Program program;
  for (uint32_t count = 1; count <= kMaxTuples; ++count) {
    std::vector<Tuple> tuples(count);
    const bool branches = random() % 2 == 0;
    for (unsigned i = 0, left = 4; i < count && left > 0; ++i) {
      if (random() % 3 == 0) continue;
      --left;
      const bool has_one = random() % 2 == 0 || (branches && i + 1 == count);
      const Source first = tuples[i].embed(random()).value();
      const Source second = has_one ? first : tuples[i].embed(random()).value();
      tuples[i].on(Pipe::kFma) = fma(first, second, r(random() % 32), 32 + i);
    }
    if (branches) tuples.back().on(Pipe::kAdd) = on(Pipe::kAdd, Instruction(Opcode::kJump));
    add_clause(program, tuples, branches ? std::optional(random() % kMaxTuples) : std::nullopt);
  }
  return program;
}

TEST(BifrostClauses, EveryFormatKeepsItsConstantsAndItsTarget) {
  std::mt19937 random(2);
  for (int i = 0; i < 500; ++i) {
    Program program = random_program(random);
    const std::string code = assemble(program);
    ASSERT_EQ(print(decode(code)), print(program));
    ASSERT_GE(code.size(), program.clauses.back().offset + 128);
  }
}

TEST(BifrostClauses, DamagedCodeIsRefusedOrReadWhole) {
  std::mt19937 random(3);
  int refused = 0;
  for (int i = 0; i < 3000; ++i) {
    Program program = random_program(random);
    std::string code = assemble(program);
    code[random() % program.clauses.back().offset] ^= static_cast<char>(1U << random() % 8);
    if (i % 4 == 0) code.resize(1 + (random() % program.clauses.back().offset));
    try {
      const Program damaged = decode(code);
      EXPECT_EQ(print(damaged).empty(), damaged.clauses.empty());
    } catch (const Refusal& refusal) {
      EXPECT_THAT(refusal.what(), HasSubstr("clause_"));
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(BifrostClauses, TheOrderOfHalvesSaysWhichAreAbsolute) {
  for (const auto& [a, b] : {std::pair(1U, 2U), {2U, 1U}}) {
    for (const unsigned absolutes : {0, 1}) {
      const auto least = Instruction(Opcode::kFmin, Type::kV2F16)
                             .from(absolutes == 0 ? r(a) : r(a).absolute(), r(b).negated());
      Program program;
      add_clause(program, {tuple_of(on(Pipe::kAdd, least))});
      const Instruction again = decode(assemble(program)).tuples.at(0).add().instruction;
      EXPECT_TRUE(again == least || again == commuted(least)) << a << " " << absolutes;
    }
  }
}

TEST(BifrostRules, EachIsEnforced) {
  struct Case {
    const char* cause;
    std::function<void(Header&, std::vector<Tuple>&)> spoil;
  };
  const Source t = Source::passed(Passed::kOwnFma);
  const Source t0 = Source::passed(Passed::kLastFma);
  const auto load = Instruction(Opcode::kLoad, Type::kI64).from(r(8), r(9)).to(20, 2);
  const auto set = [](size_t number, const Operation& operation) {
    return [=](Header&, std::vector<Tuple>& tuples) {
      tuples.resize(std::max(tuples.size(), number + 1));
      tuples[number].on(operation.encoding().pipe) = operation;
    };
  };
  const auto widen_bytes = [&](Swizzle bytes) {
    return set(1, on(Pipe::kAdd, Instruction(Opcode::kV2U8ToV2U16).from(t.swizzled(bytes))));
  };
  const std::vector<Case> cases = {
      {"", [](auto&, auto&) {}},
      {"too few ports", set(0, move(r(3)))},
      {"too few ports", set(1, fma(r(0), r(1), r(2)))},
      {"still writes it", set(1, fma(r(4), t0, t0))},
      {"write one register", set(0, move(t, 4))},
      {"first tuple reads", set(0, move(t0))},
      {"its own result", set(1, fma(t, t0, t0))},
      {"no zero", set(1, move(Source::zero()))},
      {"64 bits", set(1, fma(Source::uniform(1), Source::uniform(2), t0))},
      {"in passing", set(1, on(Pipe::kAdd, Instruction(Opcode::kFrcp, Type::kF32).from(t)))},
      {"swizzles",
       set(1, on(Pipe::kAdd, Instruction(Opcode::kU16ToU32).from(t.swizzled(Swizzle::kH1))))},
      {"swizzles", widen_bytes(Swizzle::kB01)},
      {"", widen_bytes(Swizzle::kB02)},
      {"half of a pair", set(1, on(Pipe::kAdd, Instruction(Opcode::kCubeface2).from(t)))},
      {"not the last", set(1, on(Pipe::kAdd, Instruction(Opcode::kJump)))},
      {"in its own clause", set(3, move(r(21)))},
      {"no result", set(3, move(Source::passed(Passed::kLastAdd)))},
      {"one message",
       set(3, on(Pipe::kAdd, Instruction(Opcode::kDiscard, Type::kF32).from(r(0), r(0))))},
      {"eight tuples", set(8, move(r(0)))},
      {"writes two", [](auto&, auto& tuples) { tuples.push_back(tuples[0]); }},
      {"another kind", [](Header& header, auto&) { header.message = Message::kStore; }},
      {"other staging", [](Header& header, auto&) { header.staging_register = 21; }},
      {"that slot", [](Header& header, auto&) { header.slot = kDepthSlot; }},
      {"too many constants",
       [](auto&, std::vector<Tuple>& tuples) {
         tuples.resize(kMaxTuples);
         for (uint32_t i = 2; i < kMaxTuples; ++i) {
           tuples[i].literals = {i, ~i};
           tuples[i].literal_count = 2;
         }
       }},
  };
  for (const auto& [cause, spoil] : cases) {
    Header header{.staging_register = 20, .message = Message::kLoad};
    std::vector<Tuple> tuples = {{{fma(r(0), r(1), r(2), 4), move(t, 5)}},
                                 tuple_of(fma(t0, r(0), r(1), 6)),
                                 tuple_of(on(Pipe::kAdd, load))};
    spoil(header, tuples);
    const std::string broken(broken_rule(header, tuples).value_or(""));
    EXPECT_THAT(broken, HasSubstr(cause));
    EXPECT_EQ(broken.empty(), *cause == '\0') << broken;
  }
}

}  // namespace
}  // namespace kiln::mali::bifrost
