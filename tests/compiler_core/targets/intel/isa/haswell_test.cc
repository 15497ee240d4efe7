// iga64 cannot read Haswell's Align16. So what the decoder finds is spelt as Mesa spells it, and
// held up to Mesa's own text: that of its assembler's vectors, and of its code for the corpus.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <set>

#include "compiler_core/targets/intel/isa/encoding.h"
#include "compiler_core/targets/intel/isa/messages.h"
#include "compiler_core/targets/intel/isa/program.h"
#include "compiler_core/targets/intel/isa/rules.h"
#include "compiler_core/targets/intel/isa/table.h"
#include "tests/compiler_core/targets/intel/isa/haswell_listing.h"
#include "tests/support/files.h"
#include "tests/support/iga.h"
#include "tests/support/mesa.h"
#include "tests/support/mesa_intel.h"

namespace kiln::intel {
namespace {

namespace fs = std::filesystem;
using absl::StrCat;
using absl::StrFormat;

constexpr Generation kHaswell = Generation::kGen7;

// From a list with a space after each name.
template <typename T>
std::string name(const char* list, T value) {
  return std::vector<std::string>(absl::StrSplit(list, ' ')).at(static_cast<size_t>(value));
}
std::string type_of(const Operand& operand) {
  return name("UD D UW W UB B - - - F DF UV V VF", operand.type);
}
std::string flag_of(const Instruction& instruction) {
  return name("f0.0 f0.1 f1.0 f1.1", instruction.flag);
}

std::string place_of(const Operand& operand, bool shows_zero = false) {
  if (operand.is_null()) return "null";
  if (operand.file == File::kIndirect) {
    return StrCat("g[a0", operand.number == 0 ? "" : StrCat(".", operand.number),
                  operand.displacement() == 0 ? "" : StrCat(operand.displacement()), "]");
  }
  const bool has_number = operand.file != File::kChannelEnable;
  return StrCat(name("- a acc f mask0 - - sr cr n ip tdr tm g", operand.file),
                has_number ? StrCat(operand.number) : "",
                operand.offset == 0 && !shows_zero
                    ? ""
                    : StrCat(".", operand.offset / size_of(operand.type)));
}

std::string destination_of(const Instruction& instruction) {
  const Operand& result = instruction.destination;
  std::string mask = ".";
  for (unsigned i = 0; i < 4; ++i) {
    if ((instruction.write_mask >> i & 1U) != 0) mask += "xyzw"[i];
  }
  return StrCat(place_of(result), "<", result.region.horizontal, ">", mask == ".xyzw" ? "" : mask,
                type_of(result));
}

std::string immediate_of(const Operand& constant) {
  switch (constant.type) {
    case Type::kD: return StrCat(static_cast<int32_t>(constant.bits), "D");
    case Type::kW: return StrCat(static_cast<int16_t>(constant.bits), "W");
    case Type::kUW: return StrFormat("0x%04xUW", constant.bits);
    case Type::kDF:
    case Type::kF: return StrFormat("0x%xF", constant.bits);
    case Type::kVF: return StrFormat("0x%xVF", constant.bits);
    default: return StrFormat("0x%08x%s", constant.bits, type_of(constant));
  }
}

std::string source_of(const Instruction& instruction, const Operand& source) {
  if (source.is_immediate()) return immediate_of(source);
  const auto [vertical, width, horizontal] = source.region;
  const bool is_repeated = source_count(instruction) == kMaxSources && source.region.is_scalar();
  std::string region = vertical == Region::kAddressPerRow ? "VxH" : StrCat(vertical);
  if (!instruction.align16) absl::StrAppend(&region, ",", width, ",", horizontal);
  std::string swizzle = ".";
  for (unsigned i = 0; i < 4; ++i) swizzle += "xyzw"[source.swizzle >> (2 * i) & 3U];
  if (std::ranges::count(swizzle, swizzle.back()) == 4) swizzle.resize(2);
  return StrCat(source.negate ? "-" : "", source.absolute ? "(abs)" : "",
                place_of(source, is_repeated), "<", region, ">",
                swizzle == ".xyzw" || is_repeated ? "" : swizzle, type_of(source));
}

std::string opcode_of(const Instruction& instruction) {
  std::string text;
  if (instruction.predicate != Predicate::kNone) {
    text = StrCat("(", instruction.predicate_inverted ? "-" : "+", flag_of(instruction),
                  name("-  .anyv .allv .any2h .all2h .any4h .all4h .any8h .all8h .any16h .all16h "
                       ".any32h .all32h - - - - .x .y .z .w",
                       instruction.predicate),
                  ")");
  }
  absl::StrAppend(
      &text, std::string(info(instruction.opcode).mnemonic), instruction.saturate ? ".sat" : "",
      name(" inv log exp sqrt rsq sin cos - fdiv pow intdivmod intdiv intmod", instruction.math),
      name(" .z .nz .g .ge .l .le - .o .u", instruction.condition));
  if (instruction.condition != Condition::kNone && instruction.opcode != Opcode::kSel)
    absl::StrAppend(&text, ".", flag_of(instruction));
  return StrCat(text, "(", instruction.channels, ")");
}

// An instruction's text with no spaces, and the options from its braces.
struct Line {
  std::string text;
  std::set<std::string> options;
};

std::set<std::string> options_of(const Instruction& instruction) {
  const unsigned group =
      instruction.channels < 8 || instruction.channel_offset % 8 != 0 ? 4 : instruction.channels;
  const bool is_align16 = instruction.align16 || source_count(instruction) == kMaxSources;
  std::set<std::string> options = {is_align16 ? "align16" : "align1"};
  if (group <= 16)
    options.insert(StrCat(1 + instruction.channel_offset / group, name("- N Q - H", group / 4)));
  for (const auto& [is_set, option] : {std::pair<bool, const char*>(instruction.no_mask, "WE_all"),
                                       {instruction.no_dependency_clear, "NoDDClr"},
                                       {instruction.no_dependency_check, "NoDDChk"},
                                       {instruction.switch_thread, "switch"},
                                       {instruction.write_accumulator, "AccWrEnable"},
                                       {instruction.send.end_of_thread, "EOT"}}) {
    if (is_set) options.insert(option);
  }
  return options;
}

std::string operands_of(const Instruction& instruction) {
  const Send& send = instruction.send;
  if (instruction.is_send()) {
    return StrCat(
        destination_of(instruction), place_of(instruction.sources[0]),
        send.descriptor_in_address
            ? "a0"
            : StrFormat("0x%08x", send.descriptor | (send.end_of_thread ? 1U << 31 : 0)),
        name("null - sampler gateway - render urb thread_spawner - const data pixelinterp dpdata1",
             send.function));
  }
  if (instruction.opcode == Opcode::kWait) return "";
  std::string text = has_destination(instruction) ? destination_of(instruction) : "";
  for (unsigned i = 0; i < source_count(instruction); ++i)
    text += source_of(instruction, instruction.sources[i]);
  if (info(instruction.opcode).is_branch()) absl::StrAppend(&text, "JIP:", instruction.jip);
  if (info(instruction.opcode).layout == Layout::kTwoJumps && instruction.opcode != Opcode::kElse)
    absl::StrAppend(&text, "UIP:", instruction.uip);
  return text;
}

void erase_between(std::string& text, const std::string& first, const std::string& last) {
  if (const size_t at = text.find(first); at != std::string::npos)
    text.erase(at, text.find(last, at) + last.size() - at);
}

// Leaves out what the hardware ignores: the region and type of a payload, and absent operands.
Line read_line(std::string statement, const std::map<std::string, size_t>& labels) {
  erase_between(statement, "/*", "*/");
  const std::vector<std::string> parts = absl::StrSplit(statement, absl::ByAnyChar("{}"));
  Line line = {.options = absl::StrSplit(parts.at(1), absl::ByAnyChar(" ,"), absl::SkipEmpty())};
  line.options.erase("compacted");
  const std::vector<std::string> words =
      absl::StrSplit(parts[0], absl::ByAnyChar(" \n"), absl::SkipEmpty());
  const bool is_send = parts[0].find("MsgDesc") != std::string::npos;
  for (size_t operands = 0; std::string word : words) {
    operands += word.find('<') == std::string::npos ? 0 : 1;
    if (word == "MsgDesc:" || (operands > 0 && line.text.starts_with("wait"))) break;
    if (operands > 1 && word.starts_with("null")) continue;
    if (is_send && operands > 2 && word.starts_with("0x")) continue;
    if (is_send && operands > 1) word = word.substr(0, word.find('<'));
    line.text += labels.contains(word) ? StrCat(labels.at(word)) : word;
  }
  return line;
}

class HaswellAgainstMesa : public ::testing::Test {
 protected:
  void compare(const Listing& listing) {
    const DecodedProgram program = decode_program(test::as_code(listing.code), kHaswell);
    ASSERT_EQ(program.error, "");
    ASSERT_EQ(program.instructions.size(), listing.statements.size());
    bool is_valid = true;
    for (size_t i = 0; i < listing.statements.size(); ++i) {
      const Instruction& instruction = program.instructions[i];
      const Line line = read_line(listing.statements[i], listing.labels);
      EXPECT_EQ(opcode_of(instruction) + operands_of(instruction), line.text);
      EXPECT_EQ(options_of(instruction), line.options) << line.text;
      // A few of the vectors mask an integer with a float, or put eight channels in a nibble.
      const bool is_invalid =
          (instruction.opcode == Opcode::kAnd && is_float(instruction.sources[1].type)) ||
          instruction.channel_offset % instruction.channels != 0;
      EXPECT_EQ(broken_rule(instruction, kHaswell).has_value(), is_invalid)
          << line.text << broken_rule(instruction, kHaswell).value_or("");
      is_valid &= !broken_rule(instruction, kHaswell);
      if (!info(instruction.opcode).is_branch())
        EXPECT_EQ(decode(encode(instruction, kHaswell), kHaswell), instruction) << line.text;
      if (instruction.is_send()) compare_message(instruction.send, listing.statements[i]);
      ++instructions_;
    }
    if (!is_valid) return;
    // Jumps must come back too, whatever is compacted.
    const DecodedProgram again = decode_program(assemble(program.instructions, kHaswell), kHaswell);
    EXPECT_TRUE(std::ranges::equal(
        again.instructions, program.instructions, [](const Instruction& a, const Instruction& b) {
          return a.opcode == b.opcode && a.jip == b.jip && a.uip == b.uip;
        }));
  }

  // For the messages whose layout is Haswell's own.
  static void compare_message(const Send& send, const std::string& statement) {
    const auto says = [&](const std::string& words) {
      return statement.find(words) != std::string::npos;
    };
    if (send.descriptor_in_address) return;
    EXPECT_TRUE(says(StrCat("mlen ", send.first_length(), " rlen ", send.response_length())))
        << statement;
    const Message message = parse_message(send, kHaswell).value_or(Barrier{});
    if (const auto* write = std::get_if<VertexWrite>(&message)) {
      EXPECT_TRUE(says(StrCat(" ", write->offset, " write HWord interleave ",
                              write->complete ? "complete" : "")))
          << statement;
    } else {
      EXPECT_FALSE(says("write HWord interleave")) << statement;
    }
    if (const auto* sample = std::get_if<SamplerMessage>(&message))
      EXPECT_EQ(sample->channels == kSimd4x2, says("SIMD4x2")) << statement;
  }

  size_t instructions_ = 0;
};

TEST_F(HaswellAgainstMesa, ReadsTheVectorsOfItsAssembler) {
  const fs::path folder = test::shared_path("isa/intel/gen7.5");
  KILN_SKIP_WITHOUT(folder);
  for (fs::path file : fs::directory_iterator(folder)) {
    if (file.extension() != ".asm") continue;
    SCOPED_TRACE(file.string());
    Listing listing(test::read_file(file));
    listing.code = test::read_hex_dump(file.replace_extension(".expected"));
    compare(listing);
  }
  EXPECT_GT(instructions_, 1000);
  std::cout << "Compared " << instructions_ << " instructions\n";
}

TEST_F(HaswellAgainstMesa, ReadsItsCodeForTheCorpus) {
  KILN_SKIP_WITHOUT_CORPUS();
  KILN_SKIP_WITHOUT_MESA_INTEL();
  // Haswell's own baseline has only vertex shaders.
  const std::vector<fs::path> modules = test::modules_quick_for_mesa("anv-skl", 10);
  std::set<std::string> binaries;
  for (const test::MesaOutput& output :
       test::run_mesa("hasvk-hsw", modules, {{"INTEL_DEBUG", "hex"}})) {
    // Mesa makes invalid code of sparse reads, barycentrics and half floats, which its driver does
    // not offer.
    if (output.listing().find(", sparse") != std::string::npos) continue;
    if (output.report.find("barycentrics") != std::string::npos) continue;
    for (const std::string& part :
         std::vector<std::string>(absl::StrSplit(output.listing(), "\n## "))) {
      const size_t title = part.find("GEN Assembly");
      if (title == std::string::npos || part.find("ERROR") != std::string::npos) continue;
      const Listing listing(part.substr(title));
      if (binaries.insert(listing.code).second) compare(listing);
    }
    ASSERT_FALSE(HasFailure()) << output.report.substr(output.report.rfind('\n'));
  }
  EXPECT_GT(binaries.size(), 200);
  std::cout << "Compared " << instructions_ << " instructions of " << binaries.size()
            << " binaries\n";
}

}  // namespace
}  // namespace kiln::intel
