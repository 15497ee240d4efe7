// Float arithmetic under an entry point's execution modes. The IR rounds to nearest and keeps
// subnormals, so other behaviour is composed from that.

#pragma once

#include <bitset>

#include "compiler_core/spirv/translate/catalogue.h"
#include "compiler_core/spirv/translate/idioms.h"

namespace kiln::spirv::to_ir {

class FloatControls {
 public:
  explicit FloatControls(const Catalogue& catalogue);

  bool all_exact() const { return all_exact_; }
  bool keeps(Scalar scalar) const { return keeps_[index_of(scalar)]; }
  bool flushes(Scalar scalar) const { return flushes_[index_of(scalar)]; }
  bool rounds_to_zero(Scalar scalar) const { return rounds_to_zero_[index_of(scalar)]; }

 private:
  using ScalarSet = std::bitset<index_of(Scalar::kRef) + 1>;

  bool all_exact_;
  ScalarSet keeps_;
  ScalarSet flushes_;
  ScalarSet rounds_to_zero_;
};

// A shader's instruction may be unless it says otherwise, and a kernel's only if it says so.
bool may_be_inexact(const Catalogue& catalogue, Id result);

// The operations that Vulkan wants correctly rounded, and those that it defines by them.
class Floats {
 public:
  Floats(Builder& b, const FloatControls& controls) : b_(b), controls_(controls) {}

  // Sets how the operations of the next instruction are built.
  void begin_instruction(bool may_contract);

  // Any value; only the subnormals of a flushed type change.
  Value flush(Value value);

  Value add(Value x, Value y);
  Value subtract(Value x, Value y);
  Value multiply(Value x, Value y);
  // The first is for a product and a sum that the module wrote apart, and the second for its fma.
  Value multiply_add(Value x, Value y, Value addend);
  Value fuse(Value x, Value y, Value addend);
  Value dot(Value x, Value y);

  Value resize(Scalar to, Value value, std::optional<spv::FPRoundingMode> mode);
  Value from_unsigned(Scalar to, Value value, std::optional<spv::FPRoundingMode> mode);
  Value from_signed(Scalar to, Value value, std::optional<spv::FPRoundingMode> mode);

 private:
  bool rounds_to_zero(Value value) const { return controls_.rounds_to_zero(scalar_of(b_, value)); }
  spv::FPRoundingMode rounding_for(Scalar to, std::optional<spv::FPRoundingMode> mode) const;

  Builder& b_;
  const FloatControls& controls_;
  bool exact_ = false;
};

// Turns subnormals into zeros of the same sign.
Value flush_subnormals(Builder& b, Value value);

}  // namespace kiln::spirv::to_ir
