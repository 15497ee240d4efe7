// Some machines have only `if` and loops, and can leave only the innermost loop. Any other exit
// notes where it resumes, and falls out: what lies on its way is skipped by a test of that place.
// Places only grow as code runs, so the note needs clearing only when a loop repeats.

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/ir/scope_tree.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

// What far exits do to a scope.
struct Crossing {
  // One names it or leaves it. Its results then go through variables.
  bool is_involved = false;
  // Lanes may fall out of it, and must skip what follows.
  bool falls = false;
  // Of a loop: lanes that leave it may have to leave the next loop too, or repeat it.
  bool breaks_outer = false;
  bool continues_outer = false;
  bool is_continued = false;
  bool holds_far_exit = false;
  // Of an if: whether one lies in its first arm, and in its second.
  std::array<bool, 2> is_left_by_arm = {};
};

class FarExits {
 public:
  explicit FarExits(const Function& function)
      : tree(function), crossings(function), function_(function), loops_(function, kNoValue) {
    for (const Value value : ValueRange(kFunctionScope + 1, function.end_of(kFunctionScope))) {
      const Op op = function.op(value);
      if (!has(op, kOpens) && op != Op::kBreak && op != Op::kContinue) continue;
      const Value parent = tree.parent(value);
      loops_[value] = function.op(parent) == Op::kLoop ? parent : loops_[parent];
      if (!has(op, kOpens) && is_far(value)) add(value);
    }
  }

  bool is_far(Value exit) const {
    const Value target = function_.target(exit);
    return target != loop_around(exit) && target != tree.parent(exit);
  }
  // The innermost, or kNoValue. For a scope or an exit.
  Value loop_around(Value value) const { return loops_[value]; }
  // Whether the way from a scope or an exit to a target begins by leaving a loop, or repeating it.
  bool meets_loop(Value from, Value target) const {
    return loop_around(from) != kNoValue && loop_around(from) >= target;
  }

  const ScopeTree tree;
  ValueMap<Crossing> crossings;
  bool has_any = false;

 private:
  void add(Value exit) {
    has_any = true;
    const Value target = function_.target(exit);
    const bool repeats = function_.op(exit) == Op::kContinue;
    crossings[target].is_involved = true;
    crossings[target].is_continued |= repeats;
    for (Value scope = tree.parent(exit); scope != target; scope = tree.parent(scope)) {
      Crossing& crossing = crossings[scope];
      crossing.is_involved = true;
      crossing.is_left_by_arm[function_.body(scope).contains(exit) ? 0 : 1] = true;
      if (!meets_loop(scope, target)) {
        crossing.falls = true;
      } else if (function_.op(scope) == Op::kLoop) {
        (repeats && loop_around(scope) == target ? crossing.continues_outer
                                                 : crossing.breaks_outer) = true;
      }
    }
    for (Value loop = loop_around(exit); loop != kNoValue; loop = loop_around(loop))
      crossings[loop].holds_far_exit = true;
  }

  const Function& function_;
  ValueMap<Value> loops_;
};

class Leveller : public Rewriter {
 public:
  Leveller(Builder& builder, const Function& function, Shader& shader, const FarExits& exits)
      : Rewriter(builder, function),
        shader_(shader),
        exits_(exits),
        resume_(shader.add_local(kI32)),
        variables_(function) {}

 private:
  // Just before the end of a scope, to repeat it, and just after, to leave it.
  uint32_t place_of(Value scope, Op how) const {
    return 2 * index_of(source.end_of(scope)) + (how == Op::kBreak ? 1 : 0);
  }
  Value resume() { return b.load_var(kI32, b.var(resume_)); }

  // Undefined until an exit sets them, so that they cost nothing on other paths.
  void declare(ValueRange receivers) {
    for (const Value receiver : receivers) {
      variables_[receiver] = shader_.add_local(source.type(receiver));
      b.store_var(b.var(variables_[receiver]), b.undef(source.type(receiver)));
    }
  }
  void store(Value exit) {
    for (size_t i = 0; const Value receiver : receivers_of(source, exit))
      b.store_var(b.var(variables_[receiver]), map(source.operand(exit, i++)));
  }
  Values load(ValueRange receivers) {
    Values values;
    for (const Value receiver : receivers)
      values.push_back(b.load_var(source.type(receiver), b.var(variables_[receiver])));
    return values;
  }

  void receive_params(Value loop, Operands values) override {
    Rewriter::receive_params(loop, values);
    const Crossing& crossing = exits_.crossings[loop];
    if (crossing.holds_far_exit) b.store_var(b.var(resume_), b.i32(0));
    if (crossing.is_continued) declare(source.params(loop));
  }
  void receive_results(Value scope, Operands values) override {
    const ValueRange results = source.results(scope);
    exits_.crossings[scope].is_involved ? bind(results, load(results)) : bind(results, values);
  }

  // An arm that is left open falls out of its scope.
  void leave(Value exit) {
    const Value target = source.target(exit);
    const Op how = source.op(exit);
    const bool is_far = exits_.is_far(exit);
    if (!is_far && (how == Op::kContinue || !exits_.crossings[target].is_involved))
      return copy(exit);
    store(exit);
    if (is_far) b.store_var(b.var(resume_), b.i32(place_of(target, how)));
    if (exits_.meets_loop(exit, target)) b.break_to(map(exits_.loop_around(exit)));
  }

  void pass_on(Value loop) {
    const Crossing& crossing = exits_.crossings[loop];
    const Value outer = exits_.loop_around(loop);
    if (crossing.breaks_outer) {
      b.when(b.ule(b.i32(place_of(outer, Op::kBreak)), resume()), [&] { b.break_to(map(outer)); });
    }
    if (crossing.continues_outer) {
      b.when(b.ieq(resume(), b.i32(place_of(outer, Op::kContinue))),
             [&] { b.continue_loop(map(outer), load(source.params(outer))); });
    }
  }

  // If all lanes that go on from an if come from the end of one arm, which none fall out of: the
  // break there. What follows can then go in that arm, and needs no test.
  Value only_way_on(Value scope) const {
    const std::span<const Value> ways = exits_.tree.exits(scope);
    if (source.op(scope) != Op::kIf || ways.size() != 1 || exits_.tree.parent(ways[0]) != scope)
      return kNoValue;
    const size_t arm = source.body(scope).contains(ways[0]) ? 0 : 1;
    return exits_.crossings[scope].is_left_by_arm[arm] ? kNoValue : ways[0];
  }

  void nest(Value branch, Value way_on, ValueRange rest) {
    const auto build_arm = [&](ValueRange arm) {
      if (!arm.contains(way_on)) return visit_arm(branch, arm);
      visit_arm(branch, {arm.first(), way_on});
      if (!b.reachable()) return;
      bind(source.results(branch), map_operands(way_on));
      visit_arm(exits_.tree.parent(branch), rest);
    };
    b.begin_if(map(source.operand(branch, 0)));
    build_arm(source.body(branch));
    b.begin_else();
    build_arm(source.else_body(branch));
    b.end();
  }

  void visit_arm(Value scope, ValueRange arm) override {
    for (const Value statement : source.statements(arm)) {
      const Op op = source.op(statement);
      if (!b.reachable()) return;
      if (op == Op::kNop || source.is_unscoped(statement)) continue;
      if (op == Op::kBreak || op == Op::kContinue) return leave(statement);
      const Crossing& crossing = exits_.crossings[statement];
      const ValueRange rest(source.next(statement), arm.limit());
      if (const Value way_on = crossing.falls ? only_way_on(statement) : kNoValue;
          way_on != kNoValue) {
        return nest(statement, way_on, rest);
      }
      if (crossing.is_involved) declare(source.results(statement));
      copy(statement);
      if (!b.reachable()) return;
      pass_on(statement);
      if (!crossing.falls || rest.size() == 0) continue;
      return b.when(b.ule(resume(), b.i32(place_of(statement, Op::kBreak))),
                    [&] { visit_arm(scope, rest); });
    }
  }

  Shader& shader_;
  const FarExits& exits_;
  const VariableId resume_;
  ValueMap<VariableId> variables_;
};

}  // namespace

bool single_level_exits(Shader& shader) {
  const FarExits exits(shader.entry());
  if (exits.has_any) rewrite<Leveller>(shader.entry(), shader, exits);
  return exits.has_any;
}

}  // namespace kiln::passes
