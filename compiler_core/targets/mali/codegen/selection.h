// The state of instruction selection for one program, which the select_*.cc files share.
//
// Selection goes forward and gives every IR value machine code. An instruction that can absorb an
// operand's definition looks through it; what is left unused goes with the dead code.

#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler_core/backend/patterns.h"
#include "compiler_core/targets/mali/codegen/emitter.h"
#include "compiler_core/targets/mali/lowered.h"

namespace kiln::mali::codegen {

using backend::Truth;
using ir::Op;
using ir::Value;

// Where one component is. A 64-bit one is two pieces, and a boolean is a word of equal bits. The
// rest of a narrow piece's word may hold anything. A literal piece starts at byte 0.
struct Piece {
  Piece(Operand whole, unsigned first_byte = 0);

  Operand word;
  uint8_t byte;
};
using Pieces = absl::InlinedVector<Piece, 4>;

// What does not change during selection.
struct Subject {
  const ir::Shader& shader;
  const Machine& machine;
  std::span<const Placement> placements;
  ProgramKind kind = ProgramKind::kMain;
  // Where private variables start in scratch memory.
  uint32_t first_variable_byte = 0;
};

// On Valhall a 64-bit input, and the bytes to add to it. On Bifrost two words, in a segment.
struct Address {
  Operand base;
  int32_t offset = 0;
  std::optional<Operand> high;
  Segment segment = Segment::kNone;
};

// What the texture unit is asked. The instruction is Valhall's, without its dimension or channels.
struct TextureRequest {
  Instruction instruction;
  Dimension dimension{};
  exec::TexelKind texel{};
  Operand texture;
  std::optional<Operand> sampler;
  Words coordinates;
  std::optional<Operand> layer;
  std::optional<Operand> reference;
  // In fixed point, with any least level above it. For a fetch, an integer.
  std::optional<Operand> level;
  std::array<Piece, 3> offsets = {literal(0), literal(0), literal(0)};
  std::optional<Operand> sample;
};

class Selection : public Subject, public backend::Patterns, public Emitter {
 public:
  Selection(const Subject& subject, const ir::Function& program, Behaviour& noted);

  // ---- Where values are
  void define(Value value, const Pieces& pieces);
  // From words that hold the components with no gaps. Those past the words are not read.
  void define_packed(Value value, std::span<const Operand> words);
  void define_packed(Value value, const Operand& vector);
  // Valid until the next definition.
  std::span<const Piece> pieces(Value value) const;
  Piece piece(Value value, size_t position = 0) const { return pieces(value)[position]; }
  // The components with no gaps, from the lowest bit.
  Words packed(Value value);
  Operand word(Value value);
  Operand pack(std::span<const Piece> parts, unsigned bits);

  // ---- Small sequences
  Operand zero_extend(Piece part, unsigned bits);
  // The lane that a word was zero-extended from, which integer arithmetic can read for itself.
  Input narrowest(const Operand& whole) const;
  Operand add(const Operand& a, uint32_t b);
  Operand add(const Operand& a, const Operand& b);
  // For Bifrost, which has no 64-bit arithmetic. Each is a low word and a high one.
  using Wide = std::array<Operand, 2>;
  Wide add_with_carry(const Wide& a, const Wide& b);
  Wide subtract_with_borrow(const Wide& a, const Wide& b);
  Operand multiply(const Operand& a, uint32_t b);
  // (a >> shift) & mask
  Operand field(const Operand& a, unsigned shift, uint32_t mask);
  Operand widen_half(Piece half);
  Operand driver_word(DriverValue value, uint32_t position);
  // Sends a message that has an address, and perhaps a conversion descriptor.
  Operand access(Instruction instruction, const Address& address, const Extras& extras,
                 std::optional<Operand> conversion = std::nullopt);
  // Of an address that a message has given in its first two words.
  Address address_in(const Operand& words) const;
  // The hardware's numbers for the vertex and the instance, by which attributes are found.
  Operand vertex() {
    return preload(is_bifrost() ? bifrost::kVertexRegister : kVertexIndexRegister);
  }
  Operand instance() {
    return preload(is_bifrost() ? bifrost::kInstanceRegister : kInstanceIdRegister);
  }

  Behaviour& behaviour;
  // Those worked out so far, by block number, space, base and offset.
  absl::flat_hash_map<std::tuple<uint32_t, ir::Space, Value, Value>, Operand> addresses;

 private:
  struct Place {
    uint32_t first = 0;
    uint32_t count = 0;
  };

  ir::ValueMap<Place> places_;
  std::vector<Piece> pieces_;
  absl::flat_hash_map<backend::ValueId, Input> extended_from_;
};

// The words that a value of this type fills, with no gaps.
unsigned word_count(ir::Type type);
[[noreturn]] void refuse_operation(const Selection& s, Value value);

// select_shapes.cc: constants, and taking values apart and together.
void select_shape(Selection& s, Value value);
// select_floats.cc
void select_float(Selection& s, Value value);
// With the negations, absolute values and widening that the source can do for itself.
Input float_input(Selection& s, Value value, const SourceForm& form);
// select_integers.cc
void select_integer(Selection& s, Value value);
void select_logic(Selection& s, Value value);
// select_conditions.cc
void select_comparison(Selection& s, Value value);
void select_choice(Selection& s, Value value);
// An `and` or `or` of booleans, if a comparison can do it.
bool select_combined_comparison(Selection& s, Value value);
// Ends a block. The branch is taken if the condition is false.
void branch_unless(Selection& s, Value condition);
void discard_if(Selection& s, std::optional<Truth> test);
// select_addresses.cc
inline bool is_buffer(ir::Space space) {
  return space == ir::Space::kUniform || space == ir::Space::kStorage;
}
ir::BindingId binding_of(const Selection& s, Value resource);
const Placement& placement_of(const Selection& s, Value resource);
// What instructions name a resource by: on Valhall its handle, and on Bifrost its entry.
Operand name_in(Selection& s, const Placement& placement, Value resource);
Operand descriptor_words(Selection& s, const Placement& placement, Value resource, uint32_t byte,
                         unsigned words = 1);
// `form` is that of Valhall's instruction for the access.
Address address_of(Selection& s, Value access, const Form& form);
// For Bifrost: has the driver push the addresses of as many storage buffers as there is room for.
void reserve_buffer_addresses(Selection& s);
// select_memory.cc
void select_memory(Selection& s, Value value);
void select_barrier(Selection& s, Value value);
void emit_atomic(Selection& s, Value value, exec::AtomicOp op, Address address,
                 std::span<const Value> data);
// select_images.cc
void select_image(Selection& s, Value value);
// select_textures.cc
// A handle's table, if one of Valhall's instructions can name it in four bits and has room for its
// entry.
std::optional<uint32_t> short_table(const Operand& handle, uint32_t entries);
// Gives the channels of a mask side by side. On Bifrost a texel has all four.
Operand send_texture_request(Selection& s, const TextureRequest& request, unsigned channels);
// select_inputs.cc
void select_input(Selection& s, Value value);
void select_system_value(Selection& s, Value value);
void select_across_lanes(Selection& s, Value value);
// select_outputs.cc: all of a program's store_io operations at once.
void select_outputs(Selection& s, std::span<const Value> stores);

// select_program.cc
SelectedProgram select_program(const Subject& subject, const ir::Function& function,
                               Behaviour& behaviour);

}  // namespace kiln::mali::codegen
