// Steers a subgroup through scopes and calls. Lanes that part wait for each other at the end of
// the scope that they leave, or the top of the loop that they repeat: maximal reconvergence.

#pragma once

#include <cstdint>
#include <vector>

#include "compiler_core/interp/machine.h"

namespace kiln::interp {

class ControlFlow {
 public:
  enum class State : uint8_t { kReady, kAtBarrier, kFinished };

  explicit ControlFlow(Run& run) : subgroup_(run) {}

  void start(Workgroup& workgroup, uint32_t subgroup_id);
  // Runs to a workgroup barrier or to the end. With liberties, it may also stop, still ready,
  // after an access to memory.
  State resume();

 private:
  struct Position {
    ir::FunctionId function;
    ir::Value value;
  };

  struct OpenScope {
    Position opener;
    // The scope itself, or the call that entered a function: what its results follow.
    Position owner;
    // The lanes that wait to take the else arm, or to repeat the loop.
    LaneSet again;
    // The lanes that wait at its end.
    LaneSet done;
  };

  const ir::Function& function_of(Position position) const {
    return subgroup_.run().shader.functions[index_of(position.function)];
  }
  void pass_operands(const Step& step, ir::FunctionId function, ir::ValueRange to);
  void enter(Position opener, Position owner);
  void enter_if(const Step& step);
  void leave(const Step& step);
  void wake_waiting_lanes();
  void advance(const Step& step);

  Subgroup subgroup_;
  Position next_{};
  std::vector<OpenScope> scopes_;
  std::vector<uint64_t> passed_;
};

}  // namespace kiln::interp
