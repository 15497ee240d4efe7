// Hands each operation to its selector, and decides which uniform values are worth being scalars.

#include <algorithm>

#include "compiler_core/backend/scope_walk.h"
#include "compiler_core/passes/channels.h"
#include "compiler_core/targets/intel/codegen/selection.h"

namespace kiln::intel::codegen {
namespace {

using ir::Op;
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
    case Op::kLoadSlot:
    case Op::kStore:
    case Op::kAtomic: return select_memory;
    case Op::kFdot: return select_dot;
    case Op::kBarrier: return select_barrier;
    case Op::kImage: return select_image;
    case Op::kLoadIo:
    case Op::kInterpolateIo: return select_input;
    case Op::kStoreIo: return select_output;
    case Op::kSystemValue: return select_system_value;
    case Op::kAnyLane:
    case Op::kBallot:
    case Op::kFirstLane:
    case Op::kShuffle:
    case Op::kReduce:
    case Op::kDerive: return select_across_lanes;
    default: return [](Selection& s, Value value) { refuse_operation(s, value); };
  }
}

// Where a value's uses need it, if it is uniform. The last wins.
enum class Need : uint8_t {
  kAnywhere,
  kLanes,   // A scalar would have to be copied to each lane.
  kScalar,  // It picks a descriptor, or a block of memory to load.
};

Need need_of(const ir::Function& function, Value user, size_t position, Need passed_on) {
  switch (function.op(user)) {
    case Op::kVector:
    case Op::kSwizzle:
    case Op::kBitcast:
    case Op::kRepack: return passed_on;
    case Op::kResource: return Need::kScalar;
    case Op::kLoad: {
      const auto access = function[user].as<ir::MemoryAccess>();
      const bool is_private =
          access.space == ir::Space::kShared || access.space == ir::Space::kScratch;
      return is_private ? Need::kAnywhere : Need::kScalar;
    }
    case Op::kStore:
    case Op::kAtomic: return position == 0 ? Need::kAnywhere : Need::kLanes;
    case Op::kStoreIo: return position == 2 ? Need::kLanes : Need::kAnywhere;
    case Op::kImage:
    case Op::kLoop:
    case Op::kBreak:
    case Op::kContinue: return Need::kLanes;
    default:
      return passed_on == Need::kScalar && is_alu(function.op(user)) ? passed_on : Need::kAnywhere;
  }
}

ir::ValueMap<Need> find_needs(const ir::Function& function) {
  ir::ValueMap<Need> needs(function);
  for (size_t i = function.size(); i-- > 0;) {
    const Value user = function.all()[i];
    const auto operands = function.operands(user);
    for (size_t position = 0; position < operands.size(); ++position) {
      Need& need = needs[operands[position]];
      need = std::max(need, need_of(function, user, position, needs[user]));
    }
  }
  return needs;
}

class Walk final : backend::ScopeWalk {
 public:
  explicit Walk(Selection& s) : ScopeWalk(s, s.builder()), s_(s) {}

  void run() {
    begin_thread(s_);
    walk();
    end_thread(s_);
  }

 private:
  void select(Value value) override {
    // In vec4 form a scalar saves next to nothing.
    const Need need = needs_[value];
    s_.prefer_lanes(is_alu(s_.op(value)) &&
                    (s_.is_vec4() ? need != Need::kScalar : need == Need::kLanes));
    selector_of(s_.op(value))(s_, value);
    s_.prefer_lanes(false);
  }

  void start(Label block, uint32_t loop_depth) override { s_.start(block, loop_depth); }
  void demote(std::optional<Truth> condition) override { select_demotion(s_, condition); }
  void branch_on(Value condition) override {
    s_.emit(codegen::Op::kBranch, 0, {}, {}, {.order = backend::Order::kTerminator},
            guard_of(s_, s_.truth_of(condition)));
  }

  // Params and results are always lane values. Gen12 runs its threads in pairs, and a thread does
  // the unmasked instructions of an arm that only its partner takes.
  unsigned count_words(ir::Type type) const override {
    return s_.is_vec4() && passes::fits_vec4(type) ? 1 : word_count(type);
  }
  void receive(Value value, std::span<const Term> words) override {
    s_.is_whole(value) ? s_.define(value, swizzled(words[0])) : s_.define(value, words);
  }
  void pass(Value value, Words& arguments) override {
    if (s_.is_whole(value)) return arguments.push_back(s_.register_of(channels_of(s_, value)));
    for (const Term& word : s_.words(value)) arguments.push_back(s_.movable(word));
  }

  Selection& s_;
  const ir::ValueMap<Need> needs_ = find_needs(s_.function);
};

}  // namespace

Selected select_program(const Subject& subject) {
  Selection s(subject);
  Walk(s).run();
  return std::move(s).finish();
}

}  // namespace kiln::intel::codegen
