// Random values. Each is exactly defined, apart from the bits of a NaN, which `settled` hides.

#pragma once

#include <vector>

#include "tests/conformance/random/plan.h"

namespace kiln::conformance::random {

// kUniform is the same in all of a workgroup, wherever all of it runs together.
enum class Spread : uint8_t { kUniform, kVarying };

class Expressions {
 public:
  Expressions(Plan& plan, ir::Builder& builder) : plan_(plan), b_(builder) {}

  ir::Value any(ir::Type type, Spread spread = Spread::kVarying);
  ir::Values any(const ir::Types& types, Spread spread);
  // An i32 below `count`.
  ir::Value index(uint32_t count, Spread spread = Spread::kVarying);
  ir::Value condition(Spread spread);
  ir::Value constant(ir::Type type);
  // With every NaN made the same.
  ir::Value settled(ir::Value value);
  // Zero for a subnormal, if the target has none.
  ir::Value flushed(ir::Value value);

  // Later expressions may use what is offered, until it is withdrawn.
  void offer(ir::Value value, Spread spread) { offered_.push_back({value, spread}); }
  size_t offered() const { return offered_.size(); }
  void withdraw_to(size_t count) { offered_.resize(count); }

  ir::Value local_index();
  ir::Value global_index();
  // Any of load, store and atomic. A store's value is among `rest`.
  ir::Value access(ir::Op op, ir::Type type, const Area& area, ir::Value offset,
                   ir::Operands rest = {}, ir::AtomicOp atomic = ir::AtomicOp::kNone);

 private:
  struct Offer {
    ir::Value value;
    Spread spread;
  };

  ir::Value handle(const Area& area, ir::Value element);
  ir::Value reuse(ir::Type type, Spread spread);
  ir::Value leaf(ir::Type type, Spread spread);
  ir::Value compound(ir::Type type, Spread spread);
  ir::Value system_value(Spread spread);
  ir::Value load_input(ir::Type type, Spread spread);
  ir::Value input_index(uint32_t count, Spread spread);
  ir::Value rearranged(ir::Type type, Spread spread);
  ir::Value boolean(ir::Type type, Spread spread);
  ir::Value integer(ir::Type type, Spread spread);
  ir::Value real(ir::Type type, Spread spread);
  ir::Value truncated(ir::Type type, Spread spread);
  ir::Value small_whole(ir::Type type, Spread spread);
  ir::Value inexact(Spread spread);
  ir::Value across_lanes(ir::Type type);
  ir::Value reduction(ir::Type type);
  ir::Op any_op(ir::Signature signature, ir::OpFlags without = 0);
  ir::Values operands_for(ir::Op op, ir::Type type, Spread spread);

  Plan& plan_;
  ir::Builder& b_;
  std::vector<Offer> offered_;
  uint32_t depth_ = 0;
};

}  // namespace kiln::conformance::random
