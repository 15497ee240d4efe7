// What the parts of selection that send messages or read the payload share.

#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "compiler_core/targets/intel/codegen/selection.h"
#include "compiler_core/targets/intel/codegen/send.h"

namespace kiln::intel::codegen {

// ---- messages.cc

inline constexpr backend::Traits kSampling = {.latency = 60};
inline constexpr backend::Traits kReadingConstants = {.latency = 40};
inline constexpr backend::Traits kReading = {.order = backend::Order::kReads, .latency = 40};
inline constexpr backend::Traits kWriting = {.order = backend::Order::kWrites, .latency = 40};
inline constexpr backend::Traits kInPlace = {.order = backend::Order::kFixed};

constexpr backend::Shape lane_shape(unsigned units) {
  return {.size = static_cast<uint16_t>(units)};
}
inline constexpr backend::Shape kNoResponse = lane_shape(0);

// Whether both are lane values, and `b` is so many units after `a`.
bool is_same_unit(const Term& a, const Term& b, unsigned distance = 0);
// Gives the response, or a null term.
Term send(Selection& s, Request request, const Parts& parts, backend::Shape response,
          backend::Traits traits, const Guard& guard = {});
// Gathers the two parts of a payload, which then share no register. Gen7 has only a second.
void set_payload(Selection& s, Parts& parts, std::span<const Term> first,
                 std::span<const Term> second);
// Divides parameters between the parts where that is likely to need the fewest moves.
void split_payload(Selection& s, Parts& parts, std::span<const Term> parameters);
// From what `make(component)` gives for each component that is read.
void define_each(Selection& s, Value value, auto&& make) {
  Terms words(s.read_count(value), literal(0));
  for (unsigned i = 0; i < words.size(); ++i) {
    if ((s.read_mask(value) >> i & 1U) != 0) words[i] = make(i);
  }
  s.define(value, words);
}
// From a response that has only the components that are read.
inline void define_from_packed(Selection& s, Value value, const Term& response) {
  unsigned next = 0;
  define_each(s, value, [&](unsigned) { return response.part(next++); });
}
// Passes the lanes that may write to memory.
Guard writing_lanes(const Selection& s);
// Whether some lane is active wherever the instruction runs. Elsewhere, fused EUs may run unmasked
// code for no lane, with addresses and descriptors that mean nothing.
bool always_has_lanes(const Selection& s, Value value);
// What `make` gives, or gave for an instruction that `at` is sure to follow.
Term reuse(Selection& s, Remembered& known, Value at, auto&& make) {
  if (at >= known.limit) known = {make(), s.thread.arm_ends[at]};
  return known.term;
}
Term reuse(Selection& s, Thread::Topic topic, Value subject, Value at, auto&& make) {
  Remembered known = s.thread.remembered[{topic, subject}];
  reuse(s, known, at, make);
  return (s.thread.remembered[{topic, subject}] = known).term;
}

// These name the state that an instruction's handle means. They give the descriptor's constant, and
// put the rest in `parts`.
SurfaceIndex name_surface(Selection& s, Value at, Value handle, Parts& parts);
uint8_t name_sampler(Selection& s, Value at, Value handle, Parts& parts);
// Whether a message may be sent to such a surface whatever the mask.
bool names_safely(const Selection& s, Value at, Value handle, const Parts& parts);
// Nothing for a handle that is chosen at run time.
const exec::Binding* binding_of(const Selection& s, Value handle);
void select_resource(Selection& s, Value value);

// ---- thread.cc

Term payload_op(Selection& s, PayloadOp op, backend::Operands operands = {}, Type type = Type::kUD);
Term header_field(Selection& s, PayloadField field);
// What the passes pushed.
Term pushed_word(const Selection& s, WordSource source, size_t subject, uint32_t offset = 0);

// ---- select_memory.cc

constexpr bool is_shared_with_all(ir::Space space) {
  return space == ir::Space::kStorage || space == ir::Space::kGlobal;
}
// Notes which words of a line a load will want.
void survey_load(Selection& s, Value value);
// An atomic's operation, and the words that it takes.
AtomicOp atomic_of(Selection& s, exec::AtomicOp op, std::span<const Value> operands, Terms& data);
void send_atomic(Selection& s, Value value, const Request& request, const Parts& parts);

// ---- select_barriers.cc

void emit_fence(Selection& s, SurfaceIndex surface, uint32_t invocations = 0);

// ---- select_images.cc

// A surface's width, height, depth and levels, as far as `count`.
Terms query_size(Selection& s, Value at, Value handle, const Term& level, unsigned count);

// ---- select_inputs.cc

// Fills in what the payload must have for the shader's inputs and system values.
void ask_for_inputs(Selection& s, std::span<const Value> reads);
// The word of a vertex or patch that an access's component lies in, before its operands are added.
uint32_t entry_word(const Selection& s, Value access, unsigned component);
// Where an access is in an entry of the URB. The slots of entry_word are to be added.
struct UrbPlace {
  Term handles;
  uint32_t slot = 0;
  Term more_slots = null_term();

  void advance(Selection& s, const Term& count, uint32_t slots);
  UrbAccess access(Direction direction) const;
};
UrbPlace place_in_patch(Selection& s, Value access);
Term interpolate(Selection& s, uint32_t word, Barycentric mode);
Term flat_input(Selection& s, uint32_t word);
Term vertex_element(Selection& s, ElementSource source, uint32_t location, uint32_t word);

// ---- select_system_values.cc

Term system_value(Selection& s, exec::Builtin builtin, unsigned component);

// ---- select_outputs.cc

void size_outputs(Selection& s, std::span<const Value> stores);
// These end the thread.
void write_last_vertex(Selection& s);
void end_patch(Selection& s);
void end_primitives(Selection& s);

// ---- select_vec4.cc

// Ends the thread.
void write_vec4_vertices(Selection& s);

// ---- select_render_targets.cc

void note_fragment_output(Selection& s, Value store);
void write_render_targets(Selection& s);

}  // namespace kiln::intel::codegen
