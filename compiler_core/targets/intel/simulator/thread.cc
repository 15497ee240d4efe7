#include "compiler_core/targets/intel/simulator/thread.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <list>
#include <string>

#include "compiler_core/targets/intel/isa/print.h"

namespace kiln::intel::simulator {
namespace {

constexpr uint32_t kLeastScratchBytes = 1024;

void set_field(uint32_t& word, unsigned low_bit, unsigned bits, uint32_t value) {
  word = (word & ~(first_channels(bits) << low_bit)) | value << low_bit;
}

// Gives each bit of an aligned group whether any of the group is set.
uint32_t any_in_groups(uint32_t bits, unsigned size) {
  uint32_t result = 0;
  for (unsigned first = 0; first < kMaxChannels; first += size) {
    const uint32_t group = first_channels(size) << first;
    if ((bits & group) != 0) result |= group;
  }
  return result;
}

unsigned first_flag_bit(const Instruction& instruction) {
  return static_cast<unsigned>(instruction.flag) % 2 * 16 + instruction.channel_offset;
}

unsigned flag_register(const Instruction& instruction) {
  return kFlagRegisters + static_cast<unsigned>(instruction.flag) / 2;
}

}  // namespace

void fill_with_rubbish(std::span<std::byte> bytes) {
  // As floats these are large, and as addresses they are odd and far away.
  static constexpr auto kRubbish = [] {
    std::array<uint32_t, 256> words = {};
    for (uint32_t i = 0; i < words.size(); ++i) words[i] = 0xdb018001 | (i * 0x9e3779b9 >> 8);
    return words;
  }();
  for (size_t start = 0; start < bytes.size(); start += sizeof kRubbish) {
    std::memcpy(&bytes[start], kRubbish.data(), std::min(sizeof kRubbish, bytes.size() - start));
  }
}

void refuse_at(const Step& step, Generation generation, const Refusal& cause) {
  throw Refusal(cause.kind(), "at byte " + std::to_string(step.offset) + ", `" +
                                  print(step.instruction, generation) + "`: " + cause.what());
}

RunningThread::RunningThread(Workgroup& workgroup, const Thread& launch, uint32_t number)
    : workgroup_(workgroup),
      launch_(launch),
      dispatched_((launch.runs_vector_mask ? launch.vector_mask : launch.dispatch_mask).bits()),
      flow_(dispatched_),
      partner_state_(number + static_cast<uint32_t>(workgroup.environment.steps_left)) {
  if (launch.payload.size() > kRegisterCount) internal_error("a thread's payload is too long");
  fill_with_rubbish(std::as_writable_bytes(std::span(registers_)));
  std::ranges::copy(launch.payload, registers_.begin());
  registers_[kControlRegister] = {};
  registers_[kStateRegister] = {0, 0, launch.dispatch_mask.bits(), launch.vector_mask.bits()};

  RegisterWords& r0 = registers_[0];
  const uint32_t scratch = std::max(workgroup.environment.scratch_bytes, kLeastScratchBytes);
  set_field(r0[3], 0, 4, std::bit_width((scratch - 1) / kLeastScratchBytes));
  set_field(r0[5], 10, 22, kScratchPointer >> 10);
  if (launch.is_in_workgroup) {
    set_field(r0[2], 24, 7, kBarrierNumber);
    if (generation() == Generation::kGen9) set_field(r0[2], 13, 4, kBarrierNumber);
  }
  if (generation() == Generation::kGen7 && workgroup.environment.shared_bytes != 0)
    set_field(r0[0], 24, 4, kSharedIndex);
  header_ = r0;
}

void RunningThread::run() {
  const std::span<const Step> steps = workgroup_.code.steps();
  uint64_t& steps_left = workgroup_.environment.steps_left;
  for (is_running_ = true; is_running_;) {
    if (flow_.next() >= steps.size()) internal_error("a thread runs past the end of its code");
    const Step& step = steps[flow_.next()];
    try {
      if (steps_left == 0) refuse_over_limit("the shader runs for too many instructions");
      --steps_left;
      if (step.is_target) flow_.gather();
      flow_.advance();
      const uint32_t following = flow_.next();
      execute(step);
      if (flow_.next() != following) scoreboard_.drain();
    } catch (const Refusal& cause) {
      refuse_at(step, generation(), cause);
    }
  }
}

void RunningThread::execute(const Step& step) {
  const Instruction& instruction = step.instruction;
  const bool has_scoreboard = generation() == Generation::kGen12;
  const uint32_t active = flow_.active();
  uint32_t enabled = first_channels(instruction.channels);
  if (!instruction.no_mask) enabled &= active >> instruction.channel_offset;
  const bool may_drop = active == 0 || !workgroup_.environment.drops_only_in_idle_threads;
  if (enabled == 0 && may_drop && !step.is_branch && !instruction.send.end_of_thread) {
    if (has_scoreboard) scoreboard_.drop(step);
    return;
  }

  if (step.is_predicate_a_mask) enabled &= predicate(instruction);
  // ce0 does not know which channels were dispatched.
  registers_[kChannelEnableRegister][0] = (active | ~dispatched_) >> instruction.channel_offset;

  if (step.is_indirect) {
    Usage usage = step.usage;
    resolve_indirect(step, enabled, usage);
    if (has_scoreboard) guard(step, usage);
  } else if (has_scoreboard) {
    guard(step, step.usage);
  }
  step.run(*this, step, enabled);
}

void RunningThread::guard(const Step& step, const Usage& usage) {
  const uint32_t channels = step.instruction.no_mask ? ~0U : flow_.active();
  scoreboard_.wait(step.instruction);
  if (flow_.active() != 0) {
    scoreboard_.check(step, usage, channels);
  } else {
    scoreboard_.check_overwrites(step, usage);
  }
  scoreboard_.issue(step, usage, channels);
}

void RunningThread::resolve_indirect(const Step& step, uint32_t enabled, Usage& usage) {
  const Instruction& instruction = step.instruction;
  if (instruction.is_send()) {
    usage.add_message(instruction, send_of(instruction));
    return;
  }
  const auto addresses = std::bit_cast<std::array<uint16_t, 16>>(registers_[kAddressRegister]);
  for (unsigned i = 0; i <= kMaxSources; ++i) {
    const bool is_source = i < kMaxSources;
    const Operand& operand = is_source ? instruction.sources[i] : instruction.destination;
    if (operand.file != File::kIndirect) continue;
    const Location& location = is_source ? step.sources[i] : step.destination;
    const bool has_rows = operand.region.vertical == Region::kAddressPerRow;
    const unsigned size = size_of(operand.type);
    for (unsigned channel = 0; channel < instruction.channels; ++channel) {
      const unsigned word = operand.number + (has_rows ? channel / operand.region.width : 0);
      auto address = static_cast<uint16_t>(addresses[word % addresses.size()] +
                                           operand.displacement() + location.offsets[channel]);
      const bool is_enabled = (enabled >> channel & 1U) != 0;
      if (address % size != 0 || address >= kRegisterCount * kRegisterBytes) {
        // Gen12 fetches for disabled channels too.
        if (flow_.active() != 0 && (is_enabled || generation() == Generation::kGen12)) {
          internal_error("channel " + std::to_string(channel) + " has the bad register address " +
                         std::to_string(address));
        }
        address = 0;
      } else if (is_enabled) {
        (is_source ? usage.reads : usage.writes).add_bytes(address, size);
      }
      indirect_offsets_[i][channel] = address;
    }
  }
}

const Channels<uint16_t>& RunningThread::offsets_of(const Step& step,
                                                    const Location& location) const {
  if (location.file != File::kIndirect) return location.offsets;
  if (&location == &step.destination) return indirect_offsets_.back();
  return indirect_offsets_[&location - step.sources.data()];
}

Send RunningThread::send_of(const Instruction& instruction) const {
  constexpr uint32_t kFunctionAndEnd = 0x3f;
  const RegisterWords& a0 = registers_[kAddressRegister];
  Send send = instruction.send;
  if (send.descriptor_in_address) send.descriptor = a0[0];
  if (send.extended_in_address()) send.extended = a0[send.extended_address] & ~kFunctionAndEnd;
  return send;
}

uint32_t RunningThread::predicate(const Instruction& instruction) const {
  uint32_t bits = registers_[flag_register(instruction)][0];
  const uint32_t f0 = registers_[kFlagRegisters][0];
  const uint32_t f1 = registers_[kFlagRegisters + 1][0];
  switch (instruction.predicate) {
    case Predicate::kNone: return ~0U;
    case Predicate::kNormal: break;
    case Predicate::kAnyVertical: bits = f0 | f1; break;
    case Predicate::kAllVertical: bits = f0 & f1; break;
    case Predicate::kX:
    case Predicate::kY:
    case Predicate::kZ:
    case Predicate::kW: {
      const unsigned channel =
          static_cast<unsigned>(instruction.predicate) - static_cast<unsigned>(Predicate::kX);
      bits = any_in_groups(bits & 0x11111111U << channel, 4);
      break;
    }
    default: {
      const unsigned kind =
          static_cast<unsigned>(instruction.predicate) - static_cast<unsigned>(Predicate::kAny2);
      const unsigned size = 2U << kind / 2;
      bits = kind % 2 == 0 ? any_in_groups(bits, size) : ~any_in_groups(~bits, size);
    }
  }
  bits = std::rotr(bits, static_cast<int>(first_flag_bit(instruction)));
  return instruction.predicate_inverted ? ~bits : bits;
}

void RunningThread::set_flag(const Instruction& instruction, uint32_t enabled, uint32_t values) {
  const auto first = static_cast<int>(first_flag_bit(instruction));
  uint32_t& flag = registers_[flag_register(instruction)][0];
  flag = (flag & ~std::rotl(enabled, first)) | std::rotl(values & enabled, first);
}

std::span<std::byte> RunningThread::scratch() {
  if (scratch_.empty()) {
    scratch_.resize(workgroup_.environment.scratch_bytes);
    fill_with_rubbish(scratch_);
  }
  return scratch_;
}

// Half of the time at first, and then ever more seldom, so that long loops stay quick.
bool RunningThread::follows_partner() {
  if (generation() != Generation::kGen12) return false;
  partner_state_ = partner_state_ * 747796405 + 2891336453;
  return (partner_state_ >> 16) % (2 + partner_choices_++ / 32) == 0;
}

// A partner that reaches a barrier is of the same workgroup, so this thread's channels are there
// too. One that is only made up does not count.
void RunningThread::signal_barrier() {
  if (flow_.active() == 0) return;
  if (has_signalled_) internal_error("it signals the barrier twice, with no wait between");
  has_signalled_ = true;
}

void RunningThread::wait_at_barrier() {
  if (flow_.active() == 0) return;
  if (!has_signalled_) internal_error("it waits for a barrier that it has not signalled");
  has_signalled_ = false;
  scoreboard_.drain();
  is_running_ = false;
}

void RunningThread::end() {
  if (flow_.waiting() != 0) internal_error("it ends a thread whose channels have not all met");
  if (has_signalled_) internal_error("it ends a thread that has yet to wait for its barrier");
  is_running_ = false;
  has_ended_ = true;
}

void run_threads(const Code& code, Environment& environment, std::span<const Thread> threads) {
  Workgroup workgroup = {code, environment, static_cast<uint32_t>(threads.size()),
                         std::vector<std::byte>(environment.shared_bytes)};
  fill_with_rubbish(workgroup.shared_memory);
  // Only those that stop at a barrier are kept.
  std::list<RunningThread> running;
  for (uint32_t i = 0; i < threads.size(); ++i) {
    running.emplace_back(workgroup, threads[i], i).run();
    if (running.back().has_ended()) running.pop_back();
  }
  while (!running.empty()) {
    for (RunningThread& thread : running) thread.run();
    running.remove_if([](const RunningThread& thread) { return thread.has_ended(); });
  }
}

}  // namespace kiln::intel::simulator
