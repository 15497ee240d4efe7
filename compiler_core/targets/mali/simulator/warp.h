// Eight or sixteen threads that share an instruction stream, as instructions see them.
//
// Each thread has its own program counter. At a branch or a mark of reconvergence, the warp takes
// up all the threads that have the lowest one.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler_core/targets/mali/simulator/machine.h"
#include "compiler_core/targets/mali/simulator/scoreboard.h"

namespace kiln::mali::simulator {

// One word for each lane.
using Row = std::array<uint32_t, kMaxWarpLanes>;

// What an undefined register holds.
inline constexpr uint32_t kRubbish = 0xdbadf00d;
// What new memory holds.
inline constexpr std::byte kRubbishByte{0xdb};

// Where the machine keeps the program, and its own blend shader.
inline constexpr uint32_t kCodeAddress = 0x1000'0000;
inline constexpr uint32_t kBlendShaderAddress = 0x0800'0000;

// The fragment stage's hidden registers.
struct FragmentState {
  // The sample position that a varying load has stored, as LD_VAR's explicit mode gives it.
  std::array<std::optional<uint32_t>, kMaxWarpLanes> positions;
  // The BLEND that has left its work to the blend shader, and that one's render target.
  const Step* blend = nullptr;
  uint32_t blend_target = 0;
  RegisterFormat blend_format{};
};

class Warp {
 public:
  Warp(const Shader& shader, Environment& environment, std::span<const Thread> threads,
       std::span<std::byte> workgroup_memory);

  // Runs to the next barrier, or to the end.
  void resume();
  bool is_finished() const { return active_.empty(); }

  const Environment& environment() const { return environment_; }
  const Shader& shader() const { return shader_; }
  Family family() const { return shader_.code.family(); }
  const Thread& thread(uint32_t lane) const { return threads_[lane]; }
  LaneSet active() const { return active_; }
  // Those that only run for the sake of derivatives, from the start or since a DISCARD.
  LaneSet helpers() const { return helpers_; }
  void make_helpers(LaneSet lanes) { helpers_ = helpers_ | lanes; }
  // Null for a lane that has no thread. Fails outside the fragment stage.
  Fragment* fragment(uint32_t lane) const;
  FragmentState& fragment_state() { return fragment_state_; }

  Row& operator[](unsigned number) { return registers_[number]; }
  // One word of a source, with no swizzle or modifier.
  Row read(Source source, unsigned word = 0) const;
  // A 64-bit source. On Bifrost its high word is the current instruction's last source.
  std::array<uint64_t, kMaxWarpLanes> read_wide(Source source) const;
  // Writes the active lanes of one word of the destination, in the part that the step names.
  void write(const Step& step, const Row& values, unsigned word = 0);

  // The null descriptor, past the end of a table.
  const Descriptor& descriptor(uint32_t handle) const;
  // Fails for a wild address. Empty for kNowhere, and for a write that a helper may not make.
  std::span<std::byte> access(const Step& step, uint32_t lane, uint64_t address, uint32_t size,
                              Direction direction);

  // The number of the instruction after the current one.
  uint32_t next() const { return position_ + 1; }
  // These take effect after the current instruction, in place of going on to the next.
  void send(LaneSet lanes, uint32_t position);
  void retire(LaneSet lanes) { active_ = active_ - lanes; }
  void ignore_flow() { flow_ = Flow::kNone; }

 private:
  uint64_t special(Special value, uint32_t lane) const;
  std::span<std::byte> find(uint32_t lane, uint64_t address, uint32_t size);
  const Step& current() const { return shader_.code.steps()[position_]; }
  void execute(const Step& step);
  void finish_tuple(const TupleHalf& half, LaneSet lanes);
  void advance();
  void take_lowest();
  void find_lowest_waiting();

  const Shader& shader_;
  Environment& environment_;
  const std::span<const Thread> threads_;
  const std::span<std::byte> workgroup_memory_;
  std::vector<std::byte> thread_memory_;
  std::array<Row, kRowCount> registers_;
  Scoreboard scoreboard_;
  FragmentState fragment_state_;

  uint32_t position_ = 0;
  Flow flow_ = Flow::kNone;
  LaneSet active_;
  LaneSet helpers_;
  // The others that have not ended, where each waits, and the lowest such place.
  LaneSet waiting_;
  Row positions_ = {};
  uint32_t lowest_waiting_ = UINT32_MAX;
};

}  // namespace kiln::mali::simulator
