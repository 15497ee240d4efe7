// The choices that a specification leaves to an implementation, made at random. Without a seed,
// every choice is the plain one.

#pragma once

#include <array>
#include <cstdint>

#include <span>
#include <utility>

#include "compiler_core/interp/interpreter.h"
#include "compiler_core/ir/op.h"
#include "compiler_core/ir/type.h"

namespace kiln::interp {

// One component of an ALU instruction.
struct Calculation {
  ir::Op op;
  ir::Scalar to;
  ir::Scalar from;
  std::array<uint64_t, 3> operands;
  ir::Accuracy accuracy;
};

class Liberties {
 public:
  explicit Liberties(const Options& options);

  bool taken() const { return taken_; }
  // ir::evaluate's result, or another that Vulkan allows.
  uint64_t calculate(Calculation calculation);
  // Stands in for an unspecified value.
  uint64_t any_value(ir::Scalar scalar, uint64_t plain = 0);
  // From 0 to count - 1; plainly 0.
  uint64_t any_below(uint64_t count) { return taken_ ? next() % count : 0; }
  // From -bound to bound; plainly 0.
  double any_error(double bound);

  template <typename T>
  void reorder(std::span<T> things) {
    for (size_t i = 0; i + 1 < things.size(); ++i) {
      std::swap(things[i], things[i + any_below(things.size() - i)]);
    }
  }

 private:
  uint64_t next();
  double any_within(double bound);
  uint64_t any_float(ir::Scalar scalar);
  uint64_t maybe_flushed(ir::Scalar scalar, uint64_t bits);

  bool taken_;
  uint64_t state_;
  // Left to chance at each step, a NaN would never last through a long calculation.
  bool keeps_nans_;
  bool is_bold_;
  // The sign of every error, if bold.
  double lean_;
};

}  // namespace kiln::interp
