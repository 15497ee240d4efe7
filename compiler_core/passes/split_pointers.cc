// A pointer is a root and the bytes that it has advanced from there. With the root as the base of
// each access, later passes see at a glance what memory is meant, and offsets can be 32 bits: no
// buffer reaches 2 GiB. Branches and selects that keep to one root pass on only the offset.

#include <map>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/ir/scope_tree.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/passes/value_facts.h"

namespace kiln::passes {
namespace {

using namespace ir;

// A chain of loop params takes a sweep for each link. Past this, every param is a root.
constexpr int kMaxSweeps = 16;

// It can be made again anywhere.
bool is_named_root(Op op) { return op == Op::kArgument || op == Op::kArea || op == Op::kObject; }

class Roots {
 public:
  Roots(const Function& function, Type pointer)
      : function_(function),
        tree_(function),
        pointer_(pointer),
        roots_(function),
        mixes_(function) {
    for (int sweeps = 1; sweep(sweeps < kMaxSweeps);) ++sweeps;
  }

  // The first of equal named roots stands for them all.
  Value operator[](Value value) const { return roots_[value]; }
  bool is_derived(Value value) const {
    return roots_[value] != value && !is_named_root(function_.op(value));
  }

 private:
  // Returns whether a param turned out to have several roots.
  bool sweep(bool is_hopeful) {
    bool again = false;
    for (const Value value : function_.all()) {
      roots_[value] = function_.type(value) == pointer_ ? find(value, is_hopeful) : value;
      if (function_.op(value) != Op::kContinue) continue;
      for (size_t i = 0; const Value param : receivers_of(function_, value)) {
        if (roots_[function_.operand(value, i++)] == roots_[param] || !is_derived(param)) continue;
        mixes_[param] = again = true;
      }
    }
    return again;
  }

  Value find(Value value, bool is_hopeful) {
    const Instr& instr = function_[value];
    if (is_named_root(instr.op))
      return named_.try_emplace({instr.op, instr.attributes.bits()}, value).first->second;
    switch (instr.op) {
      case Op::kAdvance: return inherit(value, {function_.operand(value, 0)}, value);
      case Op::kSelect: return inherit(value, function_.operands(value).subspan(1), value);
      case Op::kResult: return find_for_result(value);
      case Op::kParam: {
        const Value loop = function_.target(value);
        if (loop == kFunctionScope || mixes_[value] || !is_hopeful) return value;
        return inherit(value, {function_.operand(loop, index_of(value) - index_of(loop) - 1)},
                       loop);
      }
      default: return value;
    }
  }

  Value find_for_result(Value result) const {
    const Value scope = function_.target(result);
    const size_t position = index_of(result) - index_of(function_.results(scope).first());
    Values passed;
    for (const Value exit : tree_.exits(scope)) {
      if (function_.op(exit) == Op::kBreak) passed.push_back(function_.operand(exit, position));
    }
    return inherit(result, passed, scope);
  }

  // The root that all the sources share, if it is visible at `place`.
  Value inherit(Value value, Operands sources, Value place) const {
    const Value root = roots_[sources.front()];
    // From null, a pointer may advance to anywhere.
    const bool is_usable =
        is_named_root(function_.op(root)) || (root < place && !function_.is_unscoped(root));
    const auto agrees = [&](Value source) { return roots_[source] == root; };
    return is_usable && std::ranges::all_of(sources, agrees) ? root : value;
  }

  const Function& function_;
  const ScopeTree tree_;
  const Type pointer_;
  ValueMap<Value> roots_;
  ValueMap<bool> mixes_;
  std::map<std::pair<Op, uint64_t>, Value> named_;
};

class Splitter : public Rewriter {
 public:
  Splitter(Builder& builder, const Function& function, const Roots& roots)
      : Rewriter(builder, function), roots_(roots), offsets_(function) {}

 private:
  void visit(Value statement) override {
    const Instr& instr = source[statement];
    const auto operands = source.operands(statement);
    if (accesses_memory(instr.op) && roots_.is_derived(operands[0])) {
      Values split = map_operands(statement);
      split[0] = root_of(operands[0]);
      split[1] = b.iadd(b.uresize(Scalar::kI32, offset_of(operands[0])), split[1]);
      return bind(statement, b.emit(instr.op, instr.type, split, instr.attributes));
    }
    if (!roots_.is_derived(statement)) return copy(statement);
    derive(statement, instr.op == Op::kAdvance ? b.iadd(offset_of(operands[0]), map(operands[1]))
                                               : b.select(map(operands[0]), offset_of(operands[1]),
                                                          offset_of(operands[2])));
  }

  Values passed_by(Value branch) override {
    Values values = map_operands(branch);
    if (is_return(source, branch)) return values;
    const ValueRange receivers = receivers_of(source, branch);
    for (size_t i = 0; i < values.size(); ++i) {
      if (roots_.is_derived(receivers[i])) values[i] = offset_of(source.operand(branch, i));
    }
    return values;
  }

  void receive(ValueRange receivers, Operands values) {
    bind(receivers, values);
    for (size_t i = 0; i < receivers.size(); ++i) {
      if (roots_.is_derived(receivers[i])) derive(receivers[i], values[i]);
    }
  }
  void receive_params(Value loop, Operands values) override {
    receive(source.params(loop), values);
  }
  void receive_results(Value scope, Operands values) override {
    receive(source.results(scope), values);
  }

  Value root_of(Value pointer) {
    const Instr& root = source[roots_[pointer]];
    return is_named_root(root.op) ? b.emit(root.op, root.type, {}, root.attributes)
                                  : map(roots_[pointer]);
  }
  Value offset_of(Value pointer) {
    return roots_.is_derived(pointer) ? offsets_[pointer] : b.zero(source.type(pointer));
  }
  void derive(Value pointer, Value offset) {
    offsets_[pointer] = offset;
    const Value root = root_of(pointer);
    bind(pointer,
         b.constant_of(offset) == 0 ? root : b.emit(Op::kAdvance, b.type(root), {root, offset}));
  }

  const Roots& roots_;
  ValueMap<Value> offsets_;
};

}  // namespace

bool split_pointers(Shader& shader) {
  const Function& function = shader.entry();
  const Roots roots(function, shader.address_type());
  for (const Value value : function.all()) {
    // An advance straight from a root is as split as a pointer can be.
    const bool is_split =
        function.op(value) == Op::kAdvance && !roots.is_derived(function.operand(value, 0));
    const bool has_work = accesses_memory(function.op(value))
                              ? roots.is_derived(function.operand(value, 0))
                              : roots.is_derived(value) && !is_split;
    if (!has_work) continue;
    rewrite<Splitter>(shader.entry(), roots);
    return true;
  }
  return false;
}

}  // namespace kiln::passes
