#include "compiler_core/targets/intel/isa/rules.h"

#include "compiler_core/targets/intel/isa/checker.h"
#include "compiler_core/targets/intel/isa/footprint.h"

namespace kiln::intel {
namespace {

constexpr unsigned kGeneralBytes = kRegisterCount * kRegisterBytes;
constexpr unsigned kFirstEndOfThreadRegister = 112;

class InstructionChecker : public Checker {
 public:
  using Checker::Checker;

  const char* run() {
    controls();
    scoreboard();
    if (broken_ != nullptr) return broken_;
    if (opcode_.is_alu()) return broken_alu_rule(instruction_, generation_);
    instruction_.is_send() ? send() : flow();
    return broken_;
  }

 private:
  void controls() {
    const unsigned first = instruction_.channel_offset;
    require(opcode_.exists_on(generation_) && !is(Opcode::kIllegal),
            "the generation has no such opcode");
    require(channels_ != 0 && is_zero_or_power_of_two(channels_, 32),
            "the execution size is 1, 2, 4, 8, 16 or 32");
    require((first & (std::max(channels_, 4U) - 1)) == 0 && first < 32,
            "the channel offset is a multiple of 4 and of the execution size, below 32");
    const bool uses_flag = predicated() || (conditional() && !opcode_.has(OpcodeInfo::kSelects));
    forbid(uses_flag && static_cast<unsigned>(instruction_.flag) % 2 == 1 && first + channels_ > 16,
           "the channels run past the end of the flag register");
    forbid(conditional() && !opcode_.has(OpcodeInfo::kConditional), "it takes no condition");
    forbid(instruction_.saturate && !opcode_.has(OpcodeInfo::kSaturates) &&
               !(gen7_ && is(Opcode::kFrc)),
           "it cannot saturate");
    forbid(instruction_.write_accumulator && (!opcode_.is_alu() || is(Opcode::kMath)),
           "it cannot write the accumulator");
    forbid(instruction_.branch_control && !opcode_.has(OpcodeInfo::kBranchControl),
           "it has no branch control");
    const bool align16 = instruction_.align16 || (!gen12_ && opcode_.layout == Layout::kTernary);
    const Predicate predicate = instruction_.predicate;
    forbid(align16 && predicate > Predicate::kNormal && !(gen7_ && group_size(predicate) == 4),
           "Align16, and so Gen9's three sources, cannot test groups of channels");
    forbid(predicate >= Predicate::kX && !align16, "only Align16 tests one channel of four");
    forbid(gen7_ && instruction_.branch_control, "Gen7 has no branch control");
    require(is(Opcode::kMath) == (instruction_.math != Math::kNone),
            "math has a function, and nothing else has");
    forbid(gen12_ && (instruction_.align16 || instruction_.switch_thread ||
                      instruction_.no_dependency_check || instruction_.no_dependency_clear),
           "Gen12 has no Align16, Switch or dependency control");
  }

  void scoreboard() {
    const auto [distance, use, token] = instruction_.dependency;
    if (!gen12_)
      return require(distance == 0 && use == TokenUse::kNone, "only Gen12 has a scoreboard");
    const bool unordered = is_unordered(instruction_);
    require(distance <= kMaxDistance && token < kTokenCount, "a distance or a token is too large");
    forbid(use == TokenUse::kSet && !unordered, "only send and math take a token");
    require(distance == 0 || use == TokenUse::kNone ||
                use == (unordered ? TokenUse::kSet : TokenUse::kDestination),
            "that use of a token cannot go with a distance");
  }

  void send() {
    const Send& message = instruction_.send;
    const Extent first = source_extent(instruction_, 0);
    const Extent second = source_extent(instruction_, 1);
    const Extent response = destination_extent(instruction_);
    for (const Operand& own : {result_, sources_[0], sources_[1]}) {
      require((own.is_general() || own.is_null()) && own.offset == 0 && !has_modifier(own),
              "a message is in whole general registers");
    }
    require(std::max({first.end, second.end, response.end}) <= kGeneralBytes,
            "an operand runs past the end of its file");
    require(
        sources_[0].is_general() && (message.first_length() > 0 || message.descriptor_in_address),
        "a message has a first payload");
    forbid(sources_[1].is_null() && message.second_length() > 0, "the second payload is null");
    forbid(first.overlaps(second), "the payloads overlap");
    require(message.response_length() <= 16, "a response has at most 16 registers");
    if (message.extended_in_address()) {
      require(message.extended_address < 8, "a0 has eight dwords");
    } else {
      require((message.extended & (gen12_ ? 0x3F : 0xFC3F)) == 0,
              "the extended descriptor has bits that only a0 can give");
    }
    forbid(!gen12_ && !message.descriptor_in_address && message.descriptor >> 31 != 0,
           "before Gen12 a descriptor has 31 bits");
    forbid(gen7_ && (!message.legacy || message.extended != 0),
           "on Gen7 a message has one payload and one descriptor");
    if (message.legacy) {
      require(!gen12_ && sources_[1].is_null() && !message.extended_in_address(),
              "the old form of send has one payload, and is gone from Gen12");
      forbid(!gen7_ && response.end == kGeneralBytes && response.overlaps(first),
             "a response that overlaps its payload must not reach r127");
    }
    if (!message.end_of_thread) return;
    forbid(any_source([](const Operand& own) {
             return own.is_general() && own.number < kFirstEndOfThreadRegister;
           }),
           "a thread ends with payloads in r112 to r127");
    require(message.response_length() == 0, "the end of a thread has no response");
  }

  void flow() {
    const Operand& source = instruction_.sources[0];
    forbid(predicated() && (is(Opcode::kElse) || is(Opcode::kEndif)), "it has no predicate");
    forbid(is(Opcode::kJmpi) && channels_ != 1, "jmpi has one channel");
    forbid(is(Opcode::kWait) && source.file != File::kNotification, "wait names n0");
    const bool has_mask =
        instruction_.sync == Sync::kAllRead || instruction_.sync == Sync::kAllWritten;
    forbid(is(Opcode::kSync) && !source.is_null() && !(source.is_immediate() && has_mask),
           "the source of sync is null, or a mask of tokens");
  }
};

}  // namespace

std::optional<std::string_view> broken_rule(const Instruction& instruction, Generation generation) {
  if (const char* rule = InstructionChecker(instruction, generation).run()) return rule;
  return std::nullopt;
}

}  // namespace kiln::intel
