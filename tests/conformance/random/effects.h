// Random statements that have no control flow to speak of: those on variables and memory.

#pragma once

#include <vector>

#include "tests/conformance/random/expressions.h"

namespace kiln::conformance::random {

// Between barriers, shared memory is either read by all, or used by its owners and by atomics.
enum class SharedUse : uint8_t { kOwn, kReadAll };

class Effects {
 public:
  // The places are those that the function's params refer to.
  Effects(Plan& plan, ir::Builder& builder, Expressions& expressions, std::vector<Place> places);

  void any(SharedUse shared_use);
  // Mixes a value into the invocation's checksum.
  void observe(ir::Value value);
  void write_checksum();
  void fill_shared();
  void read_any_shared();
  // A variable, or a part of one, that has the shape.
  ir::Value place_of(ir::ShapeId shape);

 private:
  const ir::Shapes& shapes() const { return plan_.program.shader.shapes; }
  void keep(ir::Value value);
  Place any_part(Place place);
  Place any_leaf(Place place);
  void use_variable();
  void copy_variable();
  void read_table();
  ir::Type type_within(const Area& area);
  ir::Value own_offset(const Area& area, ir::Type type);
  void use_own(const Area& area);
  void store_alone(const Area& area);
  void update_own(const Area& area);
  void count(SharedUse shared_use);
  void take_tickets();

  Plan& plan_;
  ir::Builder& b_;
  Expressions& expressions_;
  std::vector<Place> places_;
};

}  // namespace kiln::conformance::random
