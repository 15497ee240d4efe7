// What all the functions of one random program share: its launch, memory and variables.

#pragma once

#include <cstdint>
#include <vector>

#include "compiler_core/conformance/inputs/dice.h"
#include "compiler_core/ir/builder.h"
#include "tests/conformance/random/program.h"

namespace kiln::conformance::random {

// Memory that a program may reach.
struct Area {
  ir::Space space;
  ir::Visibility visibility = ir::Visibility::kPlain;
  // Names for one buffer.
  std::vector<ir::BindingId> aliases;
  uint32_t bytes = 0;
  // In each binding's array.
  uint32_t descriptors = 1;
  // If each invocation owns a part, the size of that part. Parts may lie past the end.
  uint32_t stride = 0;
  // The first invocation owns the last part.
  bool is_reversed = false;
};

struct Place {
  ir::Value ref;
  ir::ShapeId shape;
};

struct Prototype {
  ir::FunctionId id{};
  ir::Types values;
  // Of the params that follow the values.
  std::vector<ir::ShapeId> references;
  ir::Types results;
};

// Each kind of commutative atomic has cells of its own, so that their order does not matter.
inline constexpr auto kCommutativeAtomics = std::to_array(
    {ir::AtomicOp::kAdd, ir::AtomicOp::kSmin, ir::AtomicOp::kUmin, ir::AtomicOp::kSmax,
     ir::AtomicOp::kUmax, ir::AtomicOp::kAnd, ir::AtomicOp::kOr, ir::AtomicOp::kXor});
inline constexpr uint32_t kCellsPerAtomic = 4;

inline constexpr uint64_t kHeapAddress = uint64_t{1} << 40U;

struct Plan {
  Plan(uint64_t seed, Features wanted);

  bool one_in(uint64_t count) { return dice.below(count) == 0; }
  ir::Scalar any_int();
  ir::Type any_atomic();
  ir::Scalar any_float();
  ir::Scalar any_number() { return one_in(3) ? any_float() : any_int(); }
  ir::Type any_type();
  ir::Types any_types(size_t most);
  ir::ShapeId any_shape(uint32_t depth);

  uint32_t workgroup_size() const { return program.shader.launch.workgroup_invocations(); }
  uint32_t invocations() const;
  bool uses_shared() const { return program.shader.launch.shared_bytes != 0; }

  const Features features;
  Dice dice;
  Program program;
  // Rare widths are left out of some programs, so that the common paths get long runs too.
  const bool has_all_widths;
  // Each vertex then stands for a workgroup of one invocation.
  const bool is_vertex;
  const bool has_subgroup_ops;

  std::vector<Area> inputs;
  std::vector<Area> owned;
  Area shared;
  // Counters for commutative atomics: 32-bit ones, then 64-bit ones.
  Area counters;
  // A word for each subgroup, at the place of its first invocation.
  Area tickets;
  Area checksums;

  ir::VariableId checksum{};
  std::vector<ir::VariableId> locals;
  std::vector<Prototype> functions;

 private:
  Block random_bytes(uint32_t count);
  Area add_buffer(ir::Space space, uint32_t bytes, uint32_t descriptors = 1);
  void add_inputs();
  void add_owned();
};

}  // namespace kiln::conformance::random
