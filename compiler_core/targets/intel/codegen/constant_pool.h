// Constants that instructions cannot hold. They are scalars, made at the start of the program.

#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler_core/backend/builder.h"
#include "compiler_core/targets/intel/codegen/ops.h"

namespace kiln::intel::codegen {

// A float as a byte of a vector immediate: a sign, three bits of exponent and four of fraction.
std::optional<uint8_t> restricted_float(uint32_t bits);

class ConstantPool {
 public:
  // A scalar with the immediate's type and number, unless the pool is full.
  std::optional<Term> find_or_add(const Term& constant, backend::Builder& builder);
  // Whether it is here already, or can share a move with others.
  bool is_cheap(const Term& constant) const;

  void define_in(backend::Program& program) const;

 private:
  // What one move makes: any word, or up to four floats that a vector immediate can hold.
  struct Group {
    Term scalars;
    absl::InlinedVector<uint32_t, 4> constants;
  };

  std::optional<Term> find(const Term& constant) const;

  std::vector<Group> groups_;
};

}  // namespace kiln::intel::codegen
