// The decoder, the rules, the encoder and the printer against Mesa's test vectors, and against the
// code that Mesa makes of the corpus.

#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include <cstring>
#include <iostream>

#include "compiler_core/targets/intel/isa/encoding.h"
#include "compiler_core/targets/intel/isa/fields.h"
#include "compiler_core/targets/intel/isa/messages.h"
#include "compiler_core/targets/intel/isa/print.h"
#include "compiler_core/targets/intel/isa/program.h"
#include "compiler_core/targets/intel/isa/rules.h"
#include "tests/support/files.h"
#include "tests/support/iga.h"
#include "tests/support/mesa.h"
#include "tests/support/mesa_intel.h"

namespace kiln::intel {
namespace {

namespace fs = std::filesystem;

struct Gpu {
  Generation generation;
  std::string vectors;
  std::string driver;
};

// Mesa and iga64 fill the fields of absent operands differently.
Bits without_unused_fields(Bits bits, const Instruction& instruction, Generation generation) {
  const Fields& fields = fields_of(generation);
  const Layout layout = info(instruction.opcode).layout;
  if (layout == Layout::kSync || layout >= Layout::kJump || instruction.send.legacy)
    bits.clear({63, 35});
  if (layout == Layout::kJump || instruction.send.legacy) bits.clear(kUipField);
  if (source_count(instruction) != 1) return bits;
  const Operand& source = instruction.sources[0];
  if (!source.is_immediate()) bits.clear(kImmediateField);
  if (size_of(source.type) < 8 || !source.is_immediate()) bits.clear(fields.sources[1].type);
  return bits;
}

// It shows Align16 as if it were Align1, and leaves out the predicate of a sync.
bool is_beyond_iga(const Instruction& instruction) {
  return instruction.align16 ||
         (instruction.opcode == Opcode::kSync && instruction.predicate != Predicate::kNone);
}

class IntelAgainstMesa : public ::testing::TestWithParam<Gpu> {
 protected:
  // Returns the code with moves for what is beyond iga64, and without the nop that pads it.
  std::vector<uint8_t> check_each_instruction(std::span<const uint8_t> code) {
    const Generation generation = GetParam().generation;
    const Operand r0 = Operand::grf(0, Type::kF);
    const auto filler =
        assemble(std::array{Instruction(Opcode::kMov, 8).to(r0).from(r0)}, generation);
    std::vector<uint8_t> shown;
    for (size_t size = 0; !code.empty(); code = code.subspan(size)) {
      Bits stored;
      std::memcpy(stored.halves.data(), code.data(), std::min(code.size(), sizeof(stored)));
      const bool compacted = stored.test(kCompactedField);
      size = compacted ? 8 : 16;
      const Bits bits = compacted ? uncompact(stored.halves[0], generation) : stored;
      const Instruction instruction =
          decode(bits, generation).value_or(Instruction(Opcode::kIllegal));
      if (compacted && instruction.opcode == Opcode::kNop) continue;
      check(instruction, bits);
      if (compacted) EXPECT_EQ(compact(bits, generation), stored.halves[0]);
      const std::span own = is_beyond_iga(instruction) ? std::span<const uint8_t>(filler) : code;
      for (size_t i = 0; i < size; ++i) shown.push_back(own[i % own.size()]);
      ++instructions_;
      compacted_ += compacted ? 1 : 0;
    }
    return shown;
  }

  void check(const Instruction& instruction, const Bits& bits) {
    const Generation generation = GetParam().generation;
    const auto text = [&] { return print(instruction, generation); };
    EXPECT_EQ(broken_rule(instruction, generation).value_or(""), "") << text();
    EXPECT_EQ(
        without_unused_fields(encode(instruction, generation), instruction, generation).halves,
        without_unused_fields(bits, instruction, generation).halves)
        << text();
    const Send& send = instruction.send;
    if (!instruction.is_send() || send.descriptor_in_address) return;
    const std::optional<Message> message = parse_message(send, generation);
    if (!message) FAIL() << "an unknown message in " << text();
    const Lengths lengths = {send.first_length(), 0, send.response_length(), send.has_header()};
    EXPECT_EQ(describe(*message, lengths).descriptor, send.descriptor) << text();
  }

  size_t instructions_ = 0;
  size_t compacted_ = 0;
};

INSTANTIATE_TEST_SUITE_P(, IntelAgainstMesa,
                         ::testing::Values(Gpu{Generation::kGen9, "gen9", "anv-skl"},
                                           Gpu{Generation::kGen12, "gen12", "anv-tgl"}),
                         [](const auto& test) { return test.param.vectors; });

TEST_P(IntelAgainstMesa, ReadsTheVectorsOfItsAssembler) {
  const fs::path folder = test::shared_path("isa/intel") / GetParam().vectors;
  KILN_SKIP_WITHOUT(folder);
  KILN_SKIP_WITHOUT_IGA();
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.extension() != ".expected") continue;
    SCOPED_TRACE(file.string());
    const std::string bytes = test::read_hex_dump(file);
    EXPECT_EQ(
        test::iga_objections(check_each_instruction(test::as_code(bytes)), GetParam().generation),
        "");
  }
  EXPECT_GT(instructions_, 100);
  std::cout << "Compared " << instructions_ << " instructions\n";
}

TEST_P(IntelAgainstMesa, ReadsItsCodeForTheCorpus) {
  KILN_SKIP_WITHOUT_CORPUS();
  KILN_SKIP_WITHOUT_MESA_INTEL();
  KILN_SKIP_WITHOUT_IGA();
  std::vector<fs::path> modules = test::modules_quick_for_mesa(GetParam().driver, 20);
  // For ray queries, Mesa sends messages that only later GPUs have.
  for (const test::CorpusFile& file : test::corpus_modules())
    if (file.category != "core") std::erase(modules, file.path);
  const auto binaries = test::mesa_intel_binaries(modules, {.driver = GetParam().driver});
  for (size_t i = 0; i < modules.size() && !HasFailure(); ++i) {
    SCOPED_TRACE(modules[i].string());
    for (const test::AnvVariant& variant : binaries[i].variants) {
      const std::vector<uint8_t> shown = check_each_instruction(test::as_code(variant.code));
      EXPECT_EQ(test::iga_objections(shown, GetParam().generation), "");
    }
  }
  EXPECT_GT(instructions_, 50'000);
  std::cout << "Compared " << instructions_ << " instructions of " << modules.size()
            << " modules, of which " << compacted_ << " are compacted\n";
}

}  // namespace
}  // namespace kiln::intel
