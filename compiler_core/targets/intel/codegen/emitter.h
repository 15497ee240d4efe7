// Writes Intel instructions into the shared machine IR, and makes their sources legal on the way.
//
// A result is a scalar if all that it is made from is uniform, and otherwise a lane value. In
// vec4 form, it is a vector if any source is.

#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler_core/backend/builder.h"
#include "compiler_core/targets/intel/codegen/channels.h"
#include "compiler_core/targets/intel/codegen/constant_pool.h"
#include "compiler_core/targets/intel/codegen/ops.h"
#include "compiler_core/targets/intel/codegen/selected.h"

namespace kiln::intel::codegen {

using Terms = absl::InlinedVector<Term, 8>;
using Sources = absl::InlinedVector<Term, kMaxSources>;

// In instructions, which cover less time in SIMD8 than in wider code.
inline constexpr uint8_t kArithmeticLatency = 6;
inline constexpr uint8_t kMathLatency = 12;

inline Term literal(uint32_t bits) { return immediate(Type::kUD, bits); }
inline Term real(float number) { return immediate(Type::kF, std::bit_cast<uint32_t>(number)); }
inline std::optional<uint32_t> literal_of(const Term& term) {
  return has_tag(term, Tag::kImmediate) ? std::optional(term.bits) : std::nullopt;
}
inline Type type_of(const Term& term) { return view_of(term).type; }
// An immediate changes its bits, and anything else its view.
Term negated(const Term& term);
// The byte or half of a word that starts at `byte`. Integer arithmetic extends it as it reads.
Term part_of(const Term& word, Type type, unsigned byte = 0);

// A test, with what it compares. An empty one passes all lanes.
struct Guard {
  Test test;
  Terms compared;

  // Passes the lanes of a fragment shader that are neither helpers nor demoted.
  static Guard live_pixels() { return {.test = {.subject = Test::Subject::kLivePixels}}; }
  // Of comparisons: passes the other lanes instead.
  void invert();
};

class Emitter {
 public:
  Emitter(Generation generation, Stage stage);

  Generation generation() const { return generation_; }
  bool is_vec4() const { return selected_.is_vec4; }
  backend::Builder& builder() { return builder_; }
  // Its program is empty until finish().
  Selected& selected() { return selected_; }

  // One instruction with a new result, which is given as a plain word. Each source has its type.
  Term compute(Alu alu, Type type, Sources sources, Guard guard = {});
  Term compute(Opcode opcode, Type type, Sources sources) {
    return compute({.opcode = opcode}, type, std::move(sources));
  }
  // Any instruction, whose operands are legal already.
  void emit(Op op, uint32_t detail, backend::Operands results, backend::Operands operands,
            backend::Traits traits = {}, const Guard& guard = {});
  // Passes the lanes in which `a` and `b` compare so. They have their types.
  Guard compare(Condition condition, Term a, Term b);

  // On unsigned words. Constants are folded, and what would change nothing is left out.
  Term add(const Term& a, const Term& b);
  Term multiply(Term a, Term b);
  // A factor as a 16-bit term, if it is one or is a constant that fits.
  static std::optional<Term> as_half(const Term& factor);
  // On Gen12 this is one instruction.
  Term multiply_add(const Term& a, const Term& half, const Term& addend);
  Term shift_left(const Term& a, unsigned count);
  Term bit_or(const Term& a, const Term& b);
  // (a >> shift) & mask
  Term field(const Term& a, unsigned shift, uint32_t mask);

  // A plain word with the term's number, extended if it is narrow. It may be the term itself.
  Term resolved(const Term& term);
  // The same, as a lane value.
  Term in_lanes(const Term& term);
  // The same, as something that may be collected or passed to a block.
  Term movable(const Term& term);
  // Any terms, as one lane value. A null term leaves a unit undefined.
  Term gather(std::span<const Term> words);
  Term gather(std::initializer_list<Term> words) { return gather({words.begin(), words.size()}); }
  // A uniform term: the word in the first active lane.
  Term first_lane(const Term& word);

  // vectors.cc. Each takes up to four plain words, of which a null one may be anything.
  // A source that has them in its channels.
  Term vector_of(std::span<const Term> channels);
  // The same as a plain lane value, or null if all are.
  Term register_of(std::span<const Term> channels);
  // Whether an instruction of three sources would need a move to read it.
  bool needs_copy(const Term& source) const;

  // Until further notice, results are lane values even where they could be scalars.
  void prefer_lanes(bool prefers) { prefers_lanes_ = prefers; }
  // Of a word that is made from these.
  backend::Shape shape_for(std::span<const Term> sources) const;
  const ConstantPool& pool() const { return pool_; }
  // Reserves staging registers for a word in every lane of both banks, and some more.
  void need_row(unsigned more);

  void start(backend::Builder::Label block, uint32_t loop_depth);
  Selected finish() &&;

 private:
  struct Gathered {
    Terms words;
    Term value;
    size_t step = 0;
  };

  // How a value was computed.
  struct Recipe {
    Alu alu;
    Type type = Type::kUD;
    Sources sources;
    Guard guard;
  };
  struct Copy {
    Term uniform;
    Term lanes;
  };

  void remember(const Term& result, Recipe recipe);
  const Term* find_copy(const Term& uniform) const;
  Term copy_of(const Term& uniform);
  Term moved(const Term& term, backend::Shape shape);
  Term pooled(const Term& constant);
  void legalise_binary(Alu& alu, Sources& sources, Guard& guard);
  void legalise_ternary(Alu alu, Sources& sources);

  const Generation generation_;
  backend::Builder builder_;
  Selected selected_;
  ConstantPool pool_;
  // The latest of this block.
  std::vector<Gathered> gathered_;
  // In vec4 form, likewise.
  absl::flat_hash_map<backend::ValueId, Recipe> recipes_;
  std::vector<Copy> copies_;
  size_t step_count_ = 0;
  size_t last_send_ = 0;
  bool prefers_lanes_ = false;
};

}  // namespace kiln::intel::codegen
