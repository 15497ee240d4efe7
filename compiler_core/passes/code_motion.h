// What hoisting and sinking share: building pure instructions somewhere else.

#pragma once

#include <map>
#include <vector>

#include "compiler_core/ir/rewriter.h"

namespace kiln::passes {

class Moves {
 public:
  explicit Moves(const ir::Function& function) : is_moved_(function) {}

  // Those that go to one place are built there in their old order.
  void move_before(ir::Value value, ir::Value statement);
  // Returns whether anything was to move.
  bool apply(ir::Function& function);

 private:
  class Mover;

  ir::ValueMap<bool> is_moved_;
  std::map<ir::Value, std::vector<ir::Value>> arrivals_;
};

}  // namespace kiln::passes
