// Checks what hardware takes on trust: waits for messages, and marks of a register's last use.
//
// The simulator finishes each message at once, so a broken rule would not show in its results. Each
// lane must keep the rules along its own path, whatever the others wait for. The rules are those
// that Mesa's va_insert_flow.c and va_mark_last.c keep, and on Bifrost its bi_scoreboard.c.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compiler_core/exec/lane_set.h"
#include "compiler_core/targets/mali/abi.h"
#include "compiler_core/targets/mali/simulator/step.h"

namespace kiln::mali::simulator {

using exec::LaneSet;

inline LaneSet common(LaneSet a, LaneSet b) { return LaneSet(a.bits() & b.bits()); }

enum class Direction : uint8_t { kRead, kWrite };

// Each check throws a Refusal that gives the cause.
class Scoreboard {
 public:
  // Around the step's own work.
  void begin(const Step& step, LaneSet lanes);
  void end(const Step& step, LaneSet lanes);
  void wait(Flow flow, LaneSet lanes);
  // With a bit for each slot.
  void wait_for(uint8_t slots, LaneSet lanes);
  void wait_for_staging(LaneSet lanes);

  // The current step is a message, and this is its part for one lane.
  void access(uint32_t lane, std::span<const std::byte> bytes, Direction direction);
  // Whether the register has had its last use.
  bool is_spent(unsigned number, uint32_t lane) const { return spent_[number].contains(lane); }

 private:
  struct Message {
    const Step* step = nullptr;
    LaneSet lanes;
    // On Bifrost, those that have not passed a staging barrier since.
    LaneSet staging_lanes;
    // Those of the step's that still hold what it reads.
    uint64_t staged = 0;
    bool writes_memory = false;
    std::array<std::span<const std::byte>, kMaxWarpLanes> bytes = {};
  };

  void check_order(const Step& step, LaneSet lanes) const;
  static void check_against(const Message& message, const Step& step, LaneSet lanes);

  // The oldest comes first.
  std::vector<Message> messages_;
  std::array<LaneSet, kRegisterCount> spent_;
  LaneSet waited_for_depth_;
  LaneSet waited_for_tile_;
  LaneSet waited_for_resource_;
  LaneSet tested_;
};

}  // namespace kiln::mali::simulator
