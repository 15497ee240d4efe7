#include "compiler_core/targets/intel/isa/print.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <string_view>
#include <vector>

#include "compiler_core/targets/intel/isa/program.h"
#include "compiler_core/targets/intel/isa/table.h"

namespace kiln::intel {
namespace {

using std::to_string;
using Names = std::array<std::string_view, 16>;

constexpr Names kTypes = {"ud", "d",  "uw", "w",  "ub", "b", "uq",
                          "q",  "hf", "f",  "df", "uv", "v", "vf"};
constexpr Names kFiles = {"null", "a",  "acc", "f",  "ce",  "msg", "sp",
                          "sr",   "cr", "n",   "ip", "tdr", "tm",  "r"};
constexpr Names kPredicates = {"",        "",        ".anyv",   ".allv",  ".any2h",
                               ".all2h",  ".any4h",  ".all4h",  ".any8h", ".all8h",
                               ".any16h", ".all16h", ".any32h", ".all32h"};
constexpr Names kChannelPredicates = {"", "", ".x", ".y", ".z", ".w"};
constexpr Names kConditions = {"", "eq", "ne", "gt", "ge", "lt", "le", "", "ov", "un"};
constexpr Names kMath = {"",    "inv", "log",  "exp", "sqt",  "rsqt", "sin",
                         "cos", "",    "fdiv", "pow", "idiv", "iqot", "irem"};
constexpr Names kSync = {"nop", "", "allrd", "allwr", "", "", "",    "",
                         "",    "", "",      "",      "", "", "bar", "host"};
constexpr Names kSharedFunctions = {"null", "", "smpl", "gtwy", "dc2",  "rc", "urb",
                                    "ts",   "", "dcro", "dc0",  "pixi", "dc1"};
constexpr Names kTokenUses = {"", "", ".src", ".dst"};

template <typename T>
std::string name(const Names& names, T value) {
  return std::string(names.at(static_cast<size_t>(value)));
}

std::string hex(uint64_t value, size_t least_digits = 1) {
  std::string digits;
  for (; value != 0 || digits.size() < least_digits; value /= 16)
    digits.insert(digits.begin(), "0123456789ABCDEF"[value % 16]);
  return "0x" + digits;
}

// In decimal if six or seven digits give it exactly, and otherwise as its bits.
template <typename Real>
std::string real(Real value, uint64_t bits, unsigned fraction_bits) {
  const std::string sign = std::signbit(value) ? "-" : "";
  if (std::isinf(value)) return sign + "inf";
  if (std::isnan(value)) {
    const uint64_t quiet = uint64_t{1} << (fraction_bits - 1);
    return sign + ((bits & quiet) != 0 ? "qnan(" : "snan(") + hex(bits & (quiet - 1)) + ")";
  }
  for (const auto format : {std::chars_format::general, std::chars_format::scientific}) {
    std::array<char, 32> digits{};
    char* end = std::to_chars(digits.begin(), digits.end(), value, format, 6).ptr;
    double parsed = 0;
    std::from_chars(digits.data(), end, parsed);
    if (static_cast<Real>(parsed) != value) continue;
    const std::string text(digits.data(), end);
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
  }
  return hex(bits);
}

std::string immediate(const Operand& operand) {
  const uint64_t bits = operand.bits;
  switch (operand.type) {
    case Type::kW: return to_string(static_cast<int16_t>(bits));
    case Type::kD: return to_string(static_cast<int32_t>(bits));
    case Type::kQ: return to_string(static_cast<int64_t>(bits));
    case Type::kHF:
      return real(static_cast<float>(std::bit_cast<_Float16>(static_cast<uint16_t>(bits))), bits,
                  10);
    case Type::kF: return real(std::bit_cast<float>(static_cast<uint32_t>(bits)), bits, 23);
    case Type::kDF: return real(std::bit_cast<double>(bits), bits, 52);
    default: return hex(bits);
  }
}

std::string type_suffix(const Operand& operand) { return ":" + name(kTypes, operand.type); }

std::string register_name(const Operand& operand) {
  const File file = operand.file;
  const bool alone = file == File::kNull || file == File::kChannelEnable ||
                     file == File::kStackPointer || file == File::kInstructionPointer;
  return name(kFiles, file) + (alone ? "" : to_string(operand.number));
}

std::string location(const Operand& operand) {
  const File file = operand.file;
  if (file == File::kIndirect) {
    const int bytes = operand.displacement();
    return "r[a0." + to_string(operand.number) + (bytes == 0 ? "" : "," + to_string(bytes)) + "]";
  }
  const bool whole =
      file == File::kNull || file == File::kChannelEnable || file == File::kInstructionPointer;
  if (whole && operand.offset == 0) return register_name(operand);
  const bool counts_bytes = (whole && file != File::kNull) || file == File::kMessageControl;
  const unsigned unit = counts_bytes ? 1 : size_of(operand.type);
  return register_name(operand) + "." + to_string(operand.offset / unit);
}

std::string flag_name(Flag flag) { return location(flag_operand(flag)); }

enum class Form : uint8_t { kWhole, kCompacted };

class Printer {
 public:
  Printer(const Instruction& instruction, Generation generation)
      : instruction_(instruction),
        opcode_(info(instruction.opcode)),
        gen7_(generation == Generation::kGen7),
        gen12_(generation == Generation::kGen12) {}

  std::string run(Form form) {
    text_ = prefix();
    column(8, mnemonic());
    const bool sized = opcode_.layout > Layout::kSync && instruction_.opcode != Opcode::kJmpi;
    if (sized) {
      column(0, "(" + to_string(instruction_.channels) + "|M" +
                    to_string(instruction_.channel_offset) + ")");
    }
    if (instruction_.condition != Condition::kNone)
      column(0,
             "(" + name(kConditions, instruction_.condition) + ")" + flag_name(instruction_.flag));
    if (instruction_.is_send()) send_operands();
    if (opcode_.is_alu()) alu_operands();
    if (opcode_.layout == Layout::kSync) operand(sync_source());
    for_each_jump(instruction_, [&](int32_t jump) { operand("L" + to_string(jump)); });
    options(form);
    return text_;
  }

 private:
  void column(size_t start, const std::string& word) {
    text_.resize(std::max(start, text_.size() + 1), ' ');
    text_ += word;
  }
  void operand(const std::string& word) { column(32 + 18 * operands_++, word); }

  std::string prefix() const {
    std::string inside = instruction_.no_mask ? "W" : "";
    if (instruction_.predicate != Predicate::kNone) {
      inside +=
          std::string(instruction_.no_mask ? "&" : "") +
          (instruction_.predicate_inverted ? "~" : "") + flag_name(instruction_.flag) +
          (instruction_.predicate < Predicate::kX
               ? name(kPredicates, instruction_.predicate)
               : name(kChannelPredicates, static_cast<unsigned>(instruction_.predicate) % 16));
    }
    return inside.empty() ? "" : "(" + inside + ")";
  }

  std::string mnemonic() const {
    const std::string stem(opcode_.mnemonic);
    if (instruction_.opcode == Opcode::kMath) return stem + "." + name(kMath, instruction_.math);
    if (instruction_.opcode == Opcode::kSync) return stem + "." + name(kSync, instruction_.sync);
    if (!instruction_.is_send()) return instruction_.branch_control ? stem + ".b" : stem;
    if (gen12_) return stem + "." + name(kSharedFunctions, instruction_.send.function);
    return instruction_.send.legacy ? stem : "sends" + stem.substr(4);
  }

  // iga64 shows Gen9's three sources as if they were Align1.
  std::string ternary_region(const Region& region, unsigned index) const {
    if (index == 2) return to_string(region.step());
    if (!gen12_) return region.is_scalar() ? "0;0" : "2;1";
    return to_string(region.vertical) + ";" + to_string(region.horizontal);
  }

  std::string region(const Operand& source, unsigned index) const {
    const auto [vertical, width, horizontal] = source.region;
    if (opcode_.layout == Layout::kTernary && gen7_) return source.region.is_scalar() ? "0" : "4";
    if (opcode_.layout == Layout::kTernary) return ternary_region(source.region, index);
    if (instruction_.align16) return to_string(vertical);
    const std::string row = to_string(width) + "," + to_string(horizontal);
    return vertical == Region::kAddressPerRow ? row : to_string(vertical) + ";" + row;
  }

  std::string source(unsigned index) const {
    const Operand& own = instruction_.sources[index];
    if (own.is_immediate()) return immediate(own) + type_suffix(own);
    std::string text;
    if (own.negate) text += opcode_.has(OpcodeInfo::kInverts) && !gen7_ ? "~" : "-";
    if (own.absolute) text += "(abs)";
    text += location(own) + "<" + region(own, index) + ">";
    if (own.swizzle != Operand::kInOrder && !own.region.is_scalar()) {
      text += ".";
      for (unsigned i = 0; i < 4; ++i) text += "xyzw"[(own.swizzle >> (2 * i)) & 3];
    }
    return text + type_suffix(own);
  }

  void alu_operands() {
    const Operand& result = instruction_.destination;
    std::string text = (instruction_.saturate ? "(sat)" : "") + location(result) + "<" +
                       to_string(result.region.horizontal) + ">";
    if (instruction_.write_mask != 15) {
      text += ".";
      for (unsigned i = 0; i < 4; ++i)
        if (((instruction_.write_mask >> i) & 1) != 0) text += "xyzw"[i];
    }
    operand(text + type_suffix(result));
    for (unsigned i = 0; i < source_count(instruction_); ++i) operand(source(i));
  }

  std::string sync_source() const {
    const Operand& own = instruction_.sources[0];
    if (!own.is_immediate()) return own.is_null() ? "null" : source(0);
    std::string tokens;
    for (unsigned token = 0; token < kTokenCount; ++token)
      if (((own.bits >> token) & 1) != 0)
        tokens += (tokens.empty() ? "$" : ",$") + to_string(token);
    return "(" + tokens + ")";
  }

  void send_operands() {
    const Send& send = instruction_.send;
    const auto payload = [&](const Operand& own, bool typed) {
      typed = typed || (send.legacy && own.type != Type::kUD);
      return (own.file < File::kIndirect ? register_name(own) : "?") +
             (typed ? type_suffix(own) : "");
    };
    std::string text = payload(instruction_.destination, !gen12_ && !send.legacy) + " " +
                       payload(instruction_.sources[0], false);
    if (!send.legacy) text += " " + payload(instruction_.sources[1], false);
    operand(text);
    uint32_t extended = send.extended;
    if (!gen12_) extended |= static_cast<uint32_t>(send.function) | (send.end_of_thread ? 32 : 0);
    operand(send.extended_in_address() ? "a0." + to_string(send.extended_address) : hex(extended));
    operand(send.descriptor_in_address ? "a0.0" : hex(send.descriptor, 8));
  }

  void options(Form form) {
    std::string text;
    const auto add = [&](bool present, const std::string& option) {
      if (present) text += (text.empty() ? "" : ",") + option;
    };
    const auto [distance, use, token] = instruction_.dependency;
    add(instruction_.write_accumulator, "AccWrEn");
    add(instruction_.align16, "Align16");
    add(instruction_.atomic, "Atomic");
    add(form == Form::kCompacted, "Compacted");
    add(instruction_.is_send() && instruction_.send.end_of_thread, "EOT");
    add(instruction_.no_dependency_check, "NoDDChk");
    add(instruction_.no_dependency_clear, "NoDDClr");
    add(instruction_.send.serialise, "Serialize");
    add(instruction_.switch_thread, "Switch");
    add(distance != 0, "@" + to_string(distance));
    add(use != TokenUse::kNone, "$" + to_string(token) + name(kTokenUses, use));
    if (!text.empty()) operand("{" + text + "}");
  }

  const Instruction& instruction_;
  const OpcodeInfo& opcode_;
  bool gen7_;
  bool gen12_;
  std::string text_;
  size_t operands_ = 0;
};

}  // namespace

std::string print(const Instruction& instruction, Generation generation) {
  return Printer(instruction, generation).run(Form::kWhole);
}

std::string disassemble(std::span<const uint8_t> code, Generation generation) {
  DecodedProgram program = decode_program(code, generation);
  std::vector<bool> labelled(program.offsets.size());
  for (Instruction& instruction : program.instructions) {
    for_each_jump(instruction, [&](int32_t& jump) {
      labelled[jump] = true;
      jump = static_cast<int32_t>(program.offsets[jump]);
    });
  }
  std::string text;
  for (size_t i = 0; i < program.offsets.size(); ++i) {
    if (labelled[i]) text += "L" + to_string(program.offsets[i]) + ":\n";
    if (i == program.instructions.size()) break;
    const Form form = program.is_compacted(i) ? Form::kCompacted : Form::kWhole;
    text += Printer(program.instructions[i], generation).run(form) + "\n";
  }
  return program.error.empty() ? text : text + "// " + program.error + "\n";
}

}  // namespace kiln::intel
