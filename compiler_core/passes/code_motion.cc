#include "compiler_core/passes/code_motion.h"

#include <algorithm>

namespace kiln::passes {

using namespace ir;

class Moves::Mover : public Rewriter {
 public:
  Mover(Builder& builder, const Function& function, const Moves& moves)
      : Rewriter(builder, function), moves_(moves) {}

 private:
  void visit(Value statement) override {
    if (const auto here = moves_.arrivals_.find(statement); here != moves_.arrivals_.end()) {
      for (const Value value : here->second) copy(value);
    }
    if (!moves_.is_moved_[statement]) copy(statement);
  }

  const Moves& moves_;
};

void Moves::move_before(Value value, Value statement) {
  is_moved_[value] = true;
  arrivals_[statement].push_back(value);
}

bool Moves::apply(Function& function) {
  if (arrivals_.empty()) return false;
  for (auto& [statement, values] : arrivals_) std::ranges::sort(values);
  rewrite<Mover>(function, *this);
  return true;
}

}  // namespace kiln::passes
