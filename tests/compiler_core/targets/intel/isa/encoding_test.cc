// The encoder, the decoder, compaction and the printer, against each other and against iga64.

#include "compiler_core/targets/intel/isa/encoding.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <set>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/isa/fields.h"
#include "compiler_core/targets/intel/isa/print.h"
#include "compiler_core/targets/intel/isa/program.h"
#include "compiler_core/targets/intel/isa/rules.h"
#include "tests/support/iga.h"

namespace kiln::intel {
namespace {

using enum Type;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Makes instructions of any opcode that keep the rules.
class RandomInstructions {
 public:
  explicit RandomInstructions(Generation generation) : generation_(generation) {}

  Instruction next() {
    for (;;) {
      const auto opcode = static_cast<Opcode>(below(kOpcodes.size()));
      if (!info(opcode).exists_on(generation_) || opcode == Opcode::kIllegal) continue;
      for (int attempt = 0; attempt < 200; ++attempt)
        if (const Instruction made = make(opcode); !broken_rule(made, generation_)) return made;
    }
  }

 private:
  unsigned below(size_t limit) { return random_() % limit; }
  bool one_in(unsigned odds) { return below(odds) == 0; }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  Operand operand(Type usual) {
    const Type type = one_in(6) ? static_cast<Type>(below(11)) : usual;
    Operand made = Operand::grf(below(kRegisterCount), type);
    if (one_in(20)) made = Operand::accumulator(type);
    if (one_in(3)) made = made.element(below(kRegisterBytes / size_of(type)));
    if (one_in(20)) made = Operand::indirect(below(16), static_cast<int>(below(1024)) - 512, type);
    return made.stride(one_of({0, 1, 1, 1, 2, 4}));
  }

  Operand source(Type usual) {
    const uint64_t bits = random_() >> below(64);
    if (one_in(6))
      return Operand::immediate(one_in(4) ? static_cast<Type>(below(14)) : usual, bits);
    Operand made = operand(usual);
    if (one_in(10)) made = made.with(one_of<Region>({{4, 4, 0}, {2, 2, 1}, {0, 2, 1}, {1, 4, 0}}));
    if (one_in(10)) made = made.magnitude();
    return one_in(8) ? made.negated() : made;
  }

  void add_arithmetic(Instruction& made) {
    const Type usual = one_of({kF, kF, kD, kUD, kW, kUW, kHF, kDF, kUQ});
    const unsigned count = source_count(made);
    made.to(operand(usual))
        .from(source(usual), count > 1 ? source(usual) : Operand(),
              count > 2 ? source(usual) : Operand());
    made.saturate = one_in(10);
    made.write_accumulator = one_in(10);
    if (one_in(3)) made.condition = static_cast<Condition>(1 + below(6));
    if (generation_ == Generation::kGen7 && count < kMaxSources && one_in(3)) use_align16(made);
  }

  void use_align16(Instruction& made) {
    made.align16 = true;
    made.write_mask = 1 + below(15);
    for (Operand& source : made.sources) {
      if (source.is_immediate() || source.is_null()) continue;
      source = source.with(one_of<Region>({{4, 4, 1}, {0, 4, 1}}));
      source.swizzle = below(256);
    }
  }

  void add_message(Instruction& made) {
    const auto grf = [&] { return Operand::grf(below(kRegisterCount)); };
    made.to(one_in(2) ? grf() : Operand()).from(grf(), one_in(2) ? grf() : Operand());
    Send& send = made.send;
    send.function =
        one_of({SharedFunction::kSampler, SharedFunction::kUrb, SharedFunction::kDataCache1});
    send.descriptor = static_cast<uint32_t>(random_());
    send.extended = (random_() << 16) | (made.sources[1].is_null() ? 0 : below(16) << 6);
    send.descriptor_in_address = one_in(4);
    send.serialise = generation_ == Generation::kGen12 && one_in(4);
    if (generation_ == Generation::kGen7) {
      send.legacy = true;
      send.extended = 0;
    } else if (one_in(4)) {
      send.extended_address = below(8);
    }
  }

  Instruction make(Opcode opcode) {
    const Layout layout = info(opcode).layout;
    if (layout == Layout::kBare) return Instruction(opcode);
    if (opcode == Opcode::kWait)
      return Instruction(opcode).from(Operand::in(File::kNotification, 0, kUD));
    Instruction made(opcode, opcode == Opcode::kSync ? 1 : one_of({1, 2, 4, 8, 8, 16, 16, 32}));
    made.no_mask = one_in(3) || opcode == Opcode::kJmpi;
    if (generation_ == Generation::kGen12) {
      const auto use = static_cast<TokenUse>(below(4));
      made.with(Dependency{static_cast<uint8_t>(below(8)), use,
                           static_cast<uint8_t>(use == TokenUse::kNone ? 0 : below(kTokenCount))});
    }
    if (opcode == Opcode::kSync)
      return made.with(one_of({Sync::kNop, Sync::kAllRead, Sync::kBarrier}));
    if (one_in(4) && opcode != Opcode::kJmpi) made.at_channel(4 * below(8));
    if (one_in(4)) {
      made.when(static_cast<Flag>(below(4)), static_cast<Predicate>(1 + below(13)));
      made.predicate_inverted = one_in(2);
    }
    if (opcode == Opcode::kMath)
      made.math = static_cast<Math>(one_in(2) ? 1 + below(7) : 9 + below(5));
    if (info(opcode).is_alu()) add_arithmetic(made);
    if (made.is_send()) add_message(made);
    return made;
  }

  Generation generation_;
  std::mt19937_64 random_{5};
};

void append(std::vector<uint8_t>& code, const void* bytes, size_t size) {
  code.resize(code.size() + size);
  std::memcpy(&code[code.size() - size], bytes, size);
}

std::string name_of_test(const ::testing::TestParamInfo<Generation>& test) {
  return "Gen" + std::to_string(static_cast<int>(test.param));
}

class IntelEncoding : public ::testing::TestWithParam<Generation> {};
INSTANTIATE_TEST_SUITE_P(, IntelEncoding,
                         ::testing::Values(Generation::kGen7, Generation::kGen9,
                                           Generation::kGen12),
                         name_of_test);
class IntelEncodingAndIga : public IntelEncoding {};
INSTANTIATE_TEST_SUITE_P(, IntelEncodingAndIga,
                         ::testing::Values(Generation::kGen9, Generation::kGen12), name_of_test);

TEST_P(IntelEncoding, RandomInstructionsComeBack) {
  RandomInstructions random(GetParam());
  std::set<Opcode> opcodes;
  int compacted = 0;
  for (int i = 0; i < 20'000; ++i) {
    const Instruction made = random.next();
    SCOPED_TRACE(print(made, GetParam()));
    const Bits bits = encode(made, GetParam());
    const Instruction back = decode(bits, GetParam()).value_or(Instruction(Opcode::kIllegal));
    ASSERT_EQ(broken_rule(back, GetParam()).value_or(""), "");
    ASSERT_EQ(encode(back, GetParam()), bits);
    // Three sources have regions of another form, so for those only the elements must agree.
    if (info(made.opcode).layout != Layout::kTernary) {
      ASSERT_EQ(print(back, GetParam()), print(made, GetParam()));
    } else {
      for (unsigned s = 0; s < kMaxSources; ++s) {
        ASSERT_EQ(back.sources[s].stride(0), made.sources[s].stride(0));
        ASSERT_EQ(back.sources[s].region.step(), made.sources[s].region.step());
      }
    }
    if (const auto word = compact(bits, GetParam())) {
      ASSERT_EQ(uncompact(*word, GetParam()), bits);
      ++compacted;
    }
    opcodes.insert(made.opcode);
  }
  EXPECT_GT(compacted, 100);
  opcodes.insert(Opcode::kIllegal);
  for (size_t i = 0; const OpcodeInfo& opcode : kOpcodes) {
    EXPECT_EQ(opcodes.contains(static_cast<Opcode>(i++)), opcode.exists_on(GetParam()))
        << opcode.mnemonic;
  }
}

TEST_P(IntelEncodingAndIga, AgreeOnRandomInstructions) {
  KILN_SKIP_WITHOUT_IGA();
  RandomInstructions random(GetParam());
  std::vector<Instruction> program(5'000);
  for (Instruction& instruction : program) instruction = random.next();
  EXPECT_EQ(test::iga_objections(assemble(program, GetParam()), GetParam()), "");
}

// Random words reach each entry of each table that a legal instruction can use.
TEST_P(IntelEncodingAndIga, AgreeOnTheCompactionTables) {
  KILN_SKIP_WITHOUT_IGA();
  constexpr std::array kTried = {Opcode::kMov, Opcode::kAdd, Opcode::kSel, Opcode::kMad,
                                 Opcode::kBfe};
  std::mt19937_64 random(7);
  std::vector<uint8_t> code;
  for (int i = 0; i < 400'000; ++i) {
    Bits word = {{random() & ~uint64_t{0xFF}, 0}};
    word.put(kOpcodeField, info(kTried[i % kTried.size()]).number(GetParam()));
    word.put(kCompactedField, 1);
    const auto instruction = decode(uncompact(word.halves[0], GetParam()), GetParam());
    if (!instruction || broken_rule(*instruction, GetParam()) || instruction->align16) continue;
    if (const auto again = compact(encode(*instruction, GetParam()), GetParam()))
      append(code, &*again, sizeof(*again));
  }
  EXPECT_GT(code.size() / 8, 5'000);
  EXPECT_EQ(test::iga_objections(code, GetParam()), "");
}

TEST_P(IntelEncoding, RandomBytesDoNoHarm) {
  std::mt19937_64 random(9);
  int known = 0;
  for (int i = 0; i < 100'000; ++i) {
    const Bits bits = Bits{{random(), random()}} & Bits{{~random(), ~random()}};
    std::vector<uint8_t> code;
    append(code, &bits, sizeof(bits));
    for (const Instruction& instruction : decode_program(code, GetParam()).instructions) {
      ++known;
      if (!broken_rule(instruction, GetParam())) EXPECT_NE(disassemble(code, GetParam()), "");
    }
  }
  EXPECT_GT(known, 1'000);
}

TEST_P(IntelEncoding, JumpsCountCompactedBytes) {
  const Operand r2 = Operand::grf(2, kF);
  const Instruction short_one = Instruction(Opcode::kAdd, 8).to(r2).from(r2, r2);
  const Instruction long_one = Instruction(Opcode::kAdd, 8).to(r2).from(r2, Operand::f(0.1F));
  const std::vector<Instruction> program = {
      short_one,
      Instruction(Opcode::kIf, 8).when(Flag::k00).jumping(4, 4),
      long_one,
      short_one,
      Instruction(Opcode::kEndif, 8).jumping(5),
      Instruction(Opcode::kWhile, 8).jumping(0),
      Instruction(Opcode::kJmpi).unmasked().jumping(7)};
  const std::vector<uint8_t> code = assemble(program, GetParam());
  const DecodedProgram decoded = decode_program(code, GetParam());
  EXPECT_EQ(decoded.error, "");
  EXPECT_THAT(decoded.offsets, ElementsAre(0, 8, 24, 40, 48, 64, 80, 96));
  EXPECT_EQ(decoded.instructions, program);
  EXPECT_THAT(disassemble(code, GetParam()), HasSubstr("L48:\n        endif"));
  EXPECT_EQ(decode_program(std::span(code).first(44), GetParam()).error,
            "the instruction at byte 40 is cut short");
  EXPECT_EQ(decode_program(std::span(code).first(40), GetParam()).error,
            "the instruction at byte 8 jumps to no instruction");
}

TEST_P(IntelEncoding, AssemblyRefusesWhatBreaksARule) {
  const Operand r2 = Operand::grf(2, kF);
  const std::array program = {Instruction(Opcode::kAdd, 32).to(r2).from(r2, r2)};
  EXPECT_THAT([&] { assemble(program, GetParam()); },
              ::testing::ThrowsMessage<Refusal>(HasSubstr("more than two registers")));
}

TEST(IntelRespelling, CompactsOnlyWhatMeansTheSame) {
  const auto gen12 = [](const Instruction& instruction) {
    const std::vector<uint8_t> code = assemble(std::array{instruction}, Generation::kGen12);
    return test::instruction_lines(disassemble(code, Generation::kGen12)).at(0);
  };
  const auto op = [](Opcode opcode) { return Instruction(opcode, 8).to(Operand::grf(1)); };
  const Operand a = Operand::grf(2);
  EXPECT_EQ(gen12(op(Opcode::kMov).from(a)), "mov (8|M0) r1.0<1>:f r2.0<8;8,1>:f {Compacted}");
  EXPECT_EQ(gen12(op(Opcode::kMov).from(flag_operand(Flag::k00, kUD))),
            "mov (8|M0) r1.0<1>:ud f0.0<0;1,0>:ud {Compacted}");
  EXPECT_EQ(gen12(op(Opcode::kMov).from(a.negated())), "mov (8|M0) r1.0<1>:ud -r2.0<8;8,1>:ud");
  EXPECT_EQ(gen12(op(Opcode::kAnd).from(a, Operand::ud(~3U))),
            "and (8|M0) r1.0<1>:d r2.0<8;8,1>:d -4:d {Compacted}");
  EXPECT_EQ(gen12(op(Opcode::kAdd).from(a, Operand::ud(~3U)).saturated()),
            "add (8|M0) (sat)r1.0<1>:ud r2.0<8;8,1>:ud 0xFFFFFFFC:ud");
  EXPECT_EQ(gen12(op(Opcode::kAsr).from(a.as(kD), Operand::ud(3))),
            "asr (8|M0) r1.0<1>:d r2.0<8;8,1>:d 3:d {Compacted}");
  const Instruction less = op(Opcode::kCmp).to(Operand::null()).with(Condition::kLess);
  EXPECT_EQ(gen12(Instruction(less).from(a.as(kD), Operand::d(-5))),
            "cmp (8|M0) (lt)f0.0 null<1>:d r2.0<8;8,1>:d -5:w {Compacted}");
  EXPECT_EQ(gen12(Instruction(less).from(a, Operand::ud(5))),
            "cmp (8|M0) (lt)f0.0 null<1>:ud r2.0<8;8,1>:ud 0x5:ud");
}

}  // namespace
}  // namespace kiln::intel
