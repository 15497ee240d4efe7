// The state of one hardware thread while it runs.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/simulator/machine.h"
#include "compiler_core/targets/intel/simulator/scoreboard.h"
#include "compiler_core/targets/intel/simulator/step.h"

namespace kiln::intel::simulator {

// What the machine tells each thread in r0. None is zero, so that code must pass them on.
inline constexpr uint32_t kBarrierNumber = 3;
inline constexpr uint32_t kSharedIndex = 5;
inline constexpr uint32_t kScratchPointer = 0x0c000000;

// What registers and memory hold until they are written.
void fill_with_rubbish(std::span<std::byte> bytes);

// What the threads of one `run_threads` have in common.
struct Workgroup {
  const Code& code;
  Environment& environment;
  uint32_t thread_count = 0;
  std::vector<std::byte> shared_memory;
};

// Each channel has an instruction pointer of its own, and runs only while that is the thread's.
class ChannelFlow {
 public:
  explicit ChannelFlow(uint32_t dispatched) : active_(dispatched) {}

  uint32_t next() const { return next_; }
  uint32_t active() const { return active_; }
  uint32_t waiting() const { return waiting_; }
  uint32_t waiting_at(uint32_t index) const;

  void advance() { ++next_; }
  // Wakes the channels that wait at the next instruction.
  void gather();
  // Disables channels until the thread reaches an instruction.
  void park(uint32_t channels, uint32_t index);
  // Throws a Refusal if that would leave waiting channels behind.
  void jump(uint32_t index);

 private:
  uint32_t next_ = 0;
  uint32_t active_;
  uint32_t waiting_ = 0;
  Channels<uint32_t> resume_at_ = {};
};

class RunningThread {
 public:
  RunningThread(Workgroup& workgroup, const Thread& launch, uint32_t number);

  // Until it ends or waits at the barrier.
  void run();
  bool has_ended() const { return has_ended_; }

  Workgroup& workgroup() const { return workgroup_; }
  Generation generation() const { return workgroup_.code.generation(); }
  const Thread& launch() const { return launch_; }
  // r0, as the thread was given it.
  const RegisterWords& header() const { return header_; }
  ChannelFlow& flow() { return flow_; }
  std::span<RegisterWords> registers() { return registers_; }
  std::byte* bytes() { return reinterpret_cast<std::byte*>(registers_.data()); }
  std::span<std::byte> scratch();
  // The accumulator's dwords have more bits, which only mach reads.
  int32_t& accumulator_top(unsigned offset) {
    return accumulator_tops_[(offset - kAccumulators * kRegisterBytes) / 4];
  }

  // These count from the instruction's first channel.
  uint32_t predicate(const Instruction& instruction) const;
  void set_flag(const Instruction& instruction, uint32_t enabled, uint32_t values);
  // Where the channels of one of the running instruction's operands are.
  const Channels<uint16_t>& offsets_of(const Step& step, const Location& location) const;
  // With what a0 supplies.
  Send send_of(const Instruction& instruction) const;

  // Gen12 fuses EUs in pairs, and a thread goes wherever its partner's channels go. This makes up
  // whether the partner takes a path that the thread would skip.
  bool follows_partner();
  void signal_barrier();
  void wait_at_barrier();
  void end();

 private:
  void execute(const Step& step);
  void resolve_indirect(const Step& step, uint32_t enabled, Usage& usage);
  void guard(const Step& step, const Usage& usage);

  Workgroup& workgroup_;
  const Thread& launch_;
  std::array<RegisterWords, kAllRegisters> registers_;
  RegisterWords header_;
  std::array<int32_t, 16> accumulator_tops_ = {};
  uint32_t dispatched_;
  ChannelFlow flow_;
  Scoreboard scoreboard_;
  // Of the sources, and then of the destination.
  std::array<Channels<uint16_t>, kMaxSources + 1> indirect_offsets_ = {};
  std::vector<std::byte> scratch_;
  uint32_t partner_state_;
  uint32_t partner_choices_ = 0;
  bool has_signalled_ = false;
  bool is_running_ = false;
  bool has_ended_ = false;
};

// Names the instruction before the cause.
[[noreturn]] void refuse_at(const Step& step, Generation generation, const Refusal& cause);

}  // namespace kiln::intel::simulator
