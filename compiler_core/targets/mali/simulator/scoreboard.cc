#include "compiler_core/targets/mali/simulator/scoreboard.h"

#include <algorithm>
#include <bit>
#include <string>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/bifrost/program.h"

namespace kiln::mali::simulator {
namespace {

// Past this many, the oldest message that has no result is taken to be over, so that a loop of
// stores takes linear time.
constexpr size_t kMostMessages = 32;

std::string first_register(uint64_t registers) {
  return "r" + std::to_string(std::countr_zero(registers));
}

void for_each_register(uint64_t registers, auto&& visit) {
  for (; registers != 0; registers &= registers - 1) visit(std::countr_zero(registers));
}

[[noreturn]] void fail_without_wait(const std::string& deed, const Step& message) {
  internal_error(deed + " with no wait for (" + describe(message) + ")");
}

bool sets_sample_position(const Step& step) {
  return step.unit == Unit::kVarying && step.has_position &&
         step.instruction.get<UpdateMode>() != UpdateMode::kRetrieve;
}

bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  return !a.empty() && std::less()(a.data(), b.data() + b.size()) &&
         std::less()(b.data(), a.data() + a.size());
}

}  // namespace

void Scoreboard::check_against(const Message& message, const Step& step, LaneSet lanes) {
  const Step& earlier = *message.step;
  const uint64_t writes = step.writes | (step.half ? step.half->committed : 0);
  if (const uint64_t both = step.reads & earlier.writes) {
    fail_without_wait("it reads " + first_register(both), earlier);
  }
  if (const uint64_t both = writes & earlier.writes) {
    fail_without_wait("it overwrites " + first_register(both), earlier);
  }
  if (const uint64_t both = step.last_uses & message.staged) {
    fail_without_wait("it marks the last use of " + first_register(both), earlier);
  }
  if (const uint64_t both = writes & message.staged;
      both != 0 && step.half && !common(message.staging_lanes, lanes).empty()) {
    fail_without_wait("it overwrites the staging register " + first_register(both), earlier);
  }
  if (!step.is_message()) return;
  const Opcode opcode = step.instruction.opcode;
  const bool has_work = earlier.writes != 0 || earlier.unit == Unit::kLoadStore;
  if ((opcode == Opcode::kBarrier && has_work) || (opcode == Opcode::kAtest && !step.half)) {
    fail_without_wait("it starts", earlier);
  }
  if (earlier.unit == Unit::kVarying && sets_sample_position(step)) {
    fail_without_wait("it changes the sample position", earlier);
  }
}

void Scoreboard::check_order(const Step& step, LaneSet lanes) const {
  const auto require = [&](LaneSet ready, const char* what) {
    if (!(lanes - ready).empty()) internal_error(std::string("it needs ") + what + " before it");
  };
  const char* const for_depth = step.half ? "a wait for slot 6" : "a .wait0126";
  const char* const for_tile = step.half ? "a wait for slot 7" : "a .wait";
  switch (step.instruction.opcode) {
    case Opcode::kBarrier:
      if (!step.half &&
          (step.instruction.flow != Flow::kWait || step.instruction.get<Slot>() != Slot::k7)) {
        internal_error("a barrier needs slot 7 and .wait");
      }
      return;
    case Opcode::kAtest: return require(waited_for_depth_, for_depth);
    case Opcode::kZsEmit: return require(tested_, "an ATEST");
    case Opcode::kBlend: require(tested_, "an ATEST"); [[fallthrough]];
    case Opcode::kStTile: return require(waited_for_tile_, for_tile);
    case Opcode::kLdTile: return require(waited_for_tile_ | waited_for_resource_, for_tile);
    default: return;
  }
}

void Scoreboard::begin(const Step& step, LaneSet lanes) {
  for (Message& message : messages_) {
    if (common(message.lanes, lanes).empty()) continue;
    check_against(message, step, lanes);
    if (!step.half) message.staged &= ~step.writes;
  }
  for_each_register(step.reads, [&](unsigned number) {
    if (common(spent_[number], lanes).empty()) return;
    internal_error("it reads r" + std::to_string(number) + " after its last use");
  });
  for_each_register(step.last_uses,
                    [&](unsigned number) { spent_[number] = spent_[number] | lanes; });
  if (!step.is_message()) return;

  check_order(step, lanes);
  if (messages_.size() >= kMostMessages) {
    const auto oldest = std::ranges::find(messages_, 0U, [](auto& m) { return m.step->writes; });
    if (oldest != messages_.end()) messages_.erase(oldest);
  }
  messages_.push_back({&step, lanes, lanes, step.staged & ~step.writes});
}

void Scoreboard::access(uint32_t lane, std::span<const std::byte> bytes, Direction direction) {
  Message& current = messages_.back();
  current.writes_memory = direction == Direction::kWrite;
  for (const Message& earlier : std::span(messages_).first(messages_.size() - 1)) {
    if ((current.writes_memory || earlier.writes_memory) && earlier.lanes.contains(lane) &&
        overlap(earlier.bytes[lane], bytes)) {
      fail_without_wait("it touches the same memory", *earlier.step);
    }
  }
  current.bytes[lane] = bytes;
}

void Scoreboard::end(const Step& step, LaneSet lanes) {
  for_each_register(step.writes, [&](unsigned number) { spent_[number] = spent_[number] - lanes; });
  if (step.instruction.opcode == Opcode::kAtest) tested_ = tested_ | lanes;
}

void Scoreboard::wait(Flow flow, LaneSet lanes) {
  if (flow == Flow::kWaitResource) waited_for_resource_ = waited_for_resource_ | lanes;
  if (flow == Flow::kNone || flow > Flow::kWait) return;
  wait_for(flow == Flow::kWait ? 0xff : flow == Flow::kWait0126 ? 0x47 : index_of(flow), lanes);
}

void Scoreboard::wait_for_staging(LaneSet lanes) {
  for (Message& message : messages_) message.staging_lanes = message.staging_lanes - lanes;
}

void Scoreboard::wait_for(uint8_t slots, LaneSet lanes) {
  if ((slots >> bifrost::kDepthSlot & 1U) != 0) waited_for_depth_ = waited_for_depth_ | lanes;
  if ((slots >> bifrost::kColourSlot & 1U) != 0) waited_for_tile_ = waited_for_tile_ | lanes;
  for (Message& message : messages_) {
    const size_t slot = index_of(message.step->instruction.get<Slot>());
    if ((slots >> slot & 1U) != 0) {
      message.lanes = message.lanes - lanes;
      message.staging_lanes = message.staging_lanes - lanes;
    }
  }
  std::erase_if(messages_, [](const Message& message) { return message.lanes.empty(); });
}

}  // namespace kiln::mali::simulator
