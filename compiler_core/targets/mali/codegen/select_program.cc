// Hands each operation to its selector. The hardware runs the lanes that are furthest back first,
// so the scopes' blocks need only branches.

#include <algorithm>
#include <vector>

#include "compiler_core/backend/scope_walk.h"
#include "compiler_core/targets/mali/codegen/selection.h"

namespace kiln::mali::codegen {
namespace {

using Selector = void (*)(Selection&, Value);

Selector selector_of(Op op) {
  using enum backend::Work;
  switch (backend::work_of(op)) {
    case kShape: return select_shape;
    case kLogic: return select_logic;
    case kInteger: return select_integer;
    case kFloat: return select_float;
    case kComparison: return select_comparison;
    case kChoice: return select_choice;
    case kOther: break;
  }
  switch (op) {
    case Op::kResource:
    case Op::kBufferSize:
    case Op::kLoad:
    case Op::kStore:
    case Op::kAtomic: return select_memory;
    case Op::kBarrier: return select_barrier;
    case Op::kImage: return select_image;
    case Op::kLoadIo:
    case Op::kInterpolateIo: return select_input;
    case Op::kSystemValue: return select_system_value;
    case Op::kBallot:
    case Op::kShuffle: return select_across_lanes;
    default: return [](Selection& s, Value value) { refuse_operation(s, value); };
  }
}

// Whether it would show that lanes of different iterations run together. A descriptor is the same
// in all lanes only within one.
bool needs_lanes_in_step(const ir::Function& function, Value value) {
  const ir::Instr& instr = function[value];
  if (instr.op == Op::kResource) return !function.is_constant(function.operand(value, 0));
  if (instr.op == Op::kImage) return instr.as<ir::ImageAccess>().needs_derivatives();
  return has(instr.op, ir::kConvergent);
}

class Walk final : backend::ScopeWalk {
 public:
  explicit Walk(Selection& s) : ScopeWalk(s, s.builder()), s_(s) {}

  void run() {
    reserve_uniforms();
    for (const Value value : function_.all()) {
      if (s_.op(value) == Op::kStoreIo) stores_.push_back(value);
    }
    walk();
    if (stores_.empty()) select_outputs(s_, {});
  }

 private:
  void reserve_uniforms() {
    for (const UniformWord& word : uniforms_.words) pushed_.push_back(s_.uniform(word));
    for (const uint32_t position : {0, 1}) {
      s_.driver_word(DriverValue::kPushAddress, position);
      s_.driver_word(DriverValue::kConstantsAddress, position);
    }
    for (const ir::Variable& variable : s_.shader.variables) {
      if (variable.slot.builtin != exec::Builtin::kAttachment) continue;
      s_.driver_word(DriverValue::kTileConversion, variable.slot.index);
    }
    if (!s_.is_bifrost()) return;
    s_.driver_word(DriverValue::kFirstVertex, 0);
    reserve_buffer_addresses(s_);
  }

  void select(Value value) override {
    if (s_.op(value) == Op::kStoreIo) {
      if (value == stores_.back()) select_outputs(s_, stores_);
      return;
    }
    if (const auto& places = uniforms_.places[value]) {
      codegen::Words words(word_count(function_.type(value)), literal(0));
      for (size_t i = 0; i < words.size(); ++i) {
        if ((s_.read_mask(value) >> i & 1U) != 0) words[i] = pushed_[(*places)[i]];
      }
      return s_.define_packed(value, words);
    }
    selector_of(s_.op(value))(s_, value);
  }

  void demote(std::optional<Truth> condition) override { discard_if(s_, condition); }
  void branch_on(Value condition) override { branch_unless(s_, condition); }
  void start(Label block, uint32_t loop_depth) override { s_.start(block, loop_depth); }

  unsigned count_words(ir::Type type) const override { return word_count(type); }
  void receive(Value value, std::span<const Operand> words) override {
    s_.define_packed(value, words);
  }
  void pass(Value value, Words& arguments) override {
    for (const Operand& word : s_.packed(value)) arguments.push_back(word);
  }

  // Lanes that go straight back to the header run ahead of the rest of the iteration. Lanes that
  // pass over an inner scope do so too, if nothing but the continue follows it.
  bool needs_latch(Value loop) const override {
    bool has_continued = false;
    bool runs_ahead = false;
    bool would_show = false;
    Value inner_end = loop;
    for (const Value value : function_.extent(loop)) {
      const Op op = s_.op(value);
      const bool continues = op == Op::kContinue && function_.target(value) == loop;
      if (value != loop && has(op, ir::kOpens))
        inner_end = std::max(inner_end, function_.end_of(value));
      const bool may_be_passed = has_continued || value < inner_end;
      runs_ahead |= continues ? has_continued : may_be_passed && !has(op, ir::kStructural);
      has_continued |= continues;
      would_show |= needs_lanes_in_step(function_, value);
    }
    return runs_ahead && would_show;
  }

  // Keeps the block from being skipped as an empty one. It never reaches the code.
  void fill_latch() override {
    s_.emit(Instruction(Opcode::kNop), {}, {.effect = Effect::kOutputs});
  }

  Selection& s_;
  const ir::Function& function_ = s_.function;
  Uniforms uniforms_ = choose_uniforms(function_, s_.placements, s_.machine.family());
  std::vector<Operand> pushed_;
  std::vector<Value> stores_;
};

}  // namespace

SelectedProgram select_program(const Subject& subject, const ir::Function& function,
                               Behaviour& behaviour) {
  Selection s(subject, function, behaviour);
  Walk(s).run();
  return std::move(s).finish();
}

}  // namespace kiln::mali::codegen
