// What instruction selection asks of the IR on any target: how values are used, and the small
// patterns that one instruction can often absorb.

#pragma once

#include <cstdint>
#include <optional>

#include "compiler_core/ir/function.h"

namespace kiln::backend {

// A boolean with its negations taken off.
struct Truth {
  ir::Value value;
  bool inverted = false;
};

// A float with its negations and absolute values taken off. The absolute value comes first.
struct Signed {
  ir::Value value;
  bool absolute = false;
  bool negated = false;
};

class Patterns {
 public:
  explicit Patterns(const ir::Function& subject);

  ir::Op op(ir::Value value) const { return function.op(value); }
  ir::Value operand(ir::Value value, size_t position) const {
    return function.operand(value, position);
  }
  bool is_constant(ir::Value value, uint64_t bits) const {
    return function.constant(value) == bits;
  }
  bool is_builtin(ir::Value value, exec::Builtin builtin) const {
    return op(value) == ir::Op::kSystemValue &&
           function[value].as<ir::SystemValue>().builtin == builtin;
  }
  bool is_exact(ir::Value value) const { return function[value].as<ir::Accuracy>().exact; }

  bool is_unused(ir::Value value) const { return uses_[value].count == 0; }
  bool has_one_use(ir::Value value) const { return uses_[value].count == 1; }
  // Whether each use is as the condition of a select.
  bool only_chooses(ir::Value value) const { return uses_[value].choices == uses_[value].count; }
  // A bit for each component that something reads.
  unsigned read_mask(ir::Value value) const { return uses_[value].components; }
  // How many components there are, up to the last that is read.
  unsigned read_count(ir::Value value) const;

  Truth truth_of(ir::Value condition) const;
  Signed signed_of(ir::Value number) const;
  // Whether it is that fmin or fmax, with that constant.
  bool is_bound(ir::Value value, ir::Op which, double bound) const;
  // What it keeps between `low` and 1, if hardware that takes a NaN to `low` can do so.
  std::optional<ir::Value> clamped(ir::Value value, double low) const;
  // The 32-bit float that a half, or its bits, was rounded from.
  std::optional<ir::Value> unrounded(ir::Value half) const;
  // Which of a fragment's x and y it is. Hardware gives their whole parts.
  std::optional<unsigned> pixel_axis(ir::Value value) const;
  // If an `if` does nothing but demote, when it does.
  std::optional<Truth> demotion_of(ir::Value scope) const;

  const ir::Function& function;

 private:
  struct Uses {
    uint32_t count = 0;
    uint32_t choices = 0;
    uint16_t components = 0;
  };

  ir::ValueMap<Uses> uses_;
};

}  // namespace kiln::backend
