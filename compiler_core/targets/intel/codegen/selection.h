// The state of instruction selection for one program, which the select_*.cc files share.
//
// Selection goes forward and gives every IR value machine code. An instruction that can absorb an
// operand's definition looks through it; what is left unused goes with the dead code.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler_core/backend/patterns.h"
#include "compiler_core/ir/shader.h"
#include "compiler_core/targets/intel/codegen/emitter.h"
#include "compiler_core/targets/intel/codegen/thread.h"
#include "compiler_core/targets/intel/resources.h"

namespace kiln::intel::codegen {

using backend::Truth;
using ir::Value;

// What does not change during selection.
struct Subject {
  const ir::Shader& shader;
  const Machine& machine;
  const BindingTable& table;
  const Pushed& pushed;
};

class Selection : public Subject, public backend::Patterns, public Emitter {
 public:
  explicit Selection(const Subject& subject);

  // A value has a term for each component, or two for one of 64 bits, the low word first. A boolean
  // is a word of equal bits. Above a narrow number, its word may hold anything.

  // Each term is a word of any kind, or an integer part of one (part_of), which stands for its
  // extension. A lane value or a run of scalars gives a term for each of its units. Components past
  // the terms are not read. In vec4 form, a single term stands for all of a vector.
  void define(Value value, std::span<const Term> terms);
  void define(Value value, const Term& term) { define(value, std::span(&term, 1)); }
  // The same terms as some of another value's.
  void alias(Value value, Value other, unsigned first = 0);
  // Those of its operands, end to end.
  void define_vector(Value value);

  // A plain word: a lane value, a scalar, an immediate or a word of the payload, with no modifiers.
  Term word(Value value, unsigned position) const { return held(value, position).word; }
  // In vec4 form, this is all of a vector. So arithmetic is selected alike for both.
  Term word(Value value) const { return is_whole(value) ? wholes_[value] : word(value, 0); }
  bool is_whole(Value value) const;
  // Whether one instruction can make it.
  bool is_one_word(Value value) const;
  Terms words(Value value) const;
  // The same number, but as a part of another word if it is one: for integer arithmetic.
  Term narrowest(Value value) const {
    return is_whole(value) ? wholes_[value] : held(value, 0).part;
  }
  // Its lowest byte or half, wherever that lies.
  Term low_part(Value value, Type type, unsigned position = 0) const;

  Thread thread;

 private:
  struct Held {
    Term word;
    Term part;
  };
  const Held& held(Value value, unsigned position) const { return held_[first_[value] + position]; }

  void join_channels(Value value);

  ir::ValueMap<uint32_t> first_;
  ir::ValueMap<Term> wholes_;
  std::vector<Held> held_;
};

unsigned word_count(ir::Type type);
// Its words. Those of a whole vector are read from it, so that it need not be built again.
Terms channels_of(const Selection& s, Value value);
[[noreturn]] void refuse_operation(const Selection& s, Value value);

// select_shapes.cc: constants, and taking values apart and together.
void select_shape(Selection& s, Value value);
// select_floats.cc
void select_float(Selection& s, Value value);
// With its type, and the negations and absolute values that a source can do for itself.
Term float_source(const Selection& s, Value value);
// For Macro::Kind::kDense.
void add_dense_source(const Selection& s, Value value, Terms& sources);
Term emit_dense(Selection& s, Alu alu, Type type, const Terms& sources);
// select_integers.cc
void select_integer(Selection& s, Value value);
void select_logic(Selection& s, Value value);
// Of 64-bit numbers, each its low word and then its high one.
std::array<Term, 2> add_wide(Selection& s, const std::array<Term, 2>& a,
                             const std::array<Term, 2>& b);
// With the type kD or kUD, or as a part of a word that extends to the same number.
Term integer_source(const Selection& s, Value value, Type type);
// With the inversion that and, or and xor can do for themselves. On Gen7 they cannot, and none may
// be asked for.
Term logic_source(const Selection& s, Truth bits);
// select_conditions.cc
void select_comparison(Selection& s, Value value);
void select_choice(Selection& s, Value value);
// An inot of a comparison, if another comparison gives it.
bool select_opposite_comparison(Selection& s, Value value);
void select_demotion(Selection& s, std::optional<Truth> condition);
// Passes the lanes in which a boolean is true.
Guard guard_of(Selection& s, Truth truth);
// The same, with one comparison that is not inverted.
Guard plain_guard_of(Selection& s, Truth truth);
// select_vec4.cc
void select_dot(Selection& s, Value value);
// select_lanes.cc
void select_across_lanes(Selection& s, Value value);

// Before any other instruction, and in the block that ends the program.
void begin_thread(Selection& s);
void end_thread(Selection& s);
// resource, buffer_size, load, store and atomic.
void select_memory(Selection& s, Value value);
void select_barrier(Selection& s, Value value);
void select_image(Selection& s, Value value);
// load_io and interpolate_io.
void select_input(Selection& s, Value value);
void select_system_value(Selection& s, Value value);
// If a float is the x or y of the pixel's centre, its whole part.
std::optional<Term> whole_pixel(Selection& s, Value number);
// store_io.
void select_output(Selection& s, Value value);

// select_program.cc
Selected select_program(const Subject& subject);

}  // namespace kiln::intel::codegen
