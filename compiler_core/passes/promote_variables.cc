// SSA construction for structured code (Brandis and Mössenböck, 1994): the sweep keeps each
// variable's current value, and a scope that stores to a variable carries it as a result, or as a
// param too if it is a loop.

#include <algorithm>
#include <vector>

#include "compiler_core/ir/refs.h"
#include "compiler_core/ir/rewriter.h"
#include "compiler_core/ir/scope_tree.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

// Where a variable's value matters. Scopes outside that stretch need not carry it.
struct Lifetime {
  bool is_promoted = false;
  // A store that all other accesses follow within its arm, or else the function's start.
  Value birth = kFunctionScope;
  Value first_access = kNoValue;
  Value last_access = kFunctionScope;
  // No load comes after this, even by way of a loop.
  Value death = kFunctionScope;
};

class Lifetimes {
 public:
  explicit Lifetimes(const Shader& shader) : function_(shader.entry()), of_(shader.variables) {
    for (const Value value : function_.all()) {
      if (accesses_variable(function_.op(value))) note_access(shader, value);
    }
    if (used_.empty()) return;
    const ScopeTree tree(function_);
    for (const VariableId variable : used_) settle(of_[variable], tree);
  }

  const Lifetime& operator[](VariableId variable) const { return of_[variable]; }
  bool promotes_any() const {
    return std::ranges::any_of(used_, [&](VariableId id) { return of_[id].is_promoted; });
  }

 private:
  void note_access(const Shader& shader, Value access) {
    const Value ref = function_.operand(access, 0);
    const VariableId id = variable_of(function_, ref);
    const Shape& shape = shader.shapes[shader[id].shape];
    if (shader[id].mode != Mode::kLocal || !shape.is_value()) return;

    Lifetime& life = of_[id];
    if (life.first_access == kNoValue) {
      life = {.is_promoted = true, .first_access = access};
      used_.push_back(id);
    }
    life.last_access = access;
    const bool is_whole = function_.op(ref) == Op::kVar;
    if (!is_whole || function_.op(access) != Op::kStoreVar) life.death = access;
    if (!is_whole && !function_.is_constant(function_.operand(ref, 1))) life.is_promoted = false;
  }

  void settle(Lifetime& life, const ScopeTree& tree) const {
    const Value first = life.first_access;
    if (function_.op(first) == Op::kStoreVar &&
        function_.op(function_.operand(first, 0)) == Op::kVar &&
        tree.arm_of(first).contains(life.last_access)) {
      life.birth = first;
    }
    const Value loop = tree.outermost_loop(life.death, life.birth);
    if (loop != kNoValue) life.death = function_.end_of(loop);
  }

  const Function& function_;
  VariableMap<Lifetime> of_;
  std::vector<VariableId> used_;
};

class Promoter : public Rewriter {
 public:
  Promoter(Builder& builder, const Function& function, const Shader& shader,
           const Lifetimes& lifetimes)
      : Rewriter(builder, function),
        shader_(shader),
        lifetimes_(lifetimes),
        current_(shader.variables, kNoValue),
        last_carrier_(shader.variables, kNoValue),
        depths_(function) {
    for (const Value value : function.all()) {
      if (function.op(value) == Op::kStoreVar) stores_.push_back(value);
    }
  }

 private:
  struct Carried {
    std::vector<VariableId> params;
    std::vector<VariableId> results;
  };

  void visit(Value statement) override {
    const Op op = source.op(statement);
    if (has(op, kOpens)) return visit_scope(statement);
    if (op != Op::kVar && op != Op::kPart && !accesses_variable(op)) return copy(statement);

    const Value ref = accesses_variable(op) ? source.operand(statement, 0) : statement;
    const VariableId variable = variable_of(source, ref);
    if (!lifetimes_[variable].is_promoted) return copy(statement);
    if (op == Op::kLoadVar) bind(statement, load(variable, ref));
    if (op == Op::kStoreVar) store(variable, ref, map(source.operand(statement, 1)));
  }

  Type type_of(VariableId variable) const { return shader_.shapes[shader_[variable].shape].value; }
  Value value_of(VariableId variable) {
    return current_[variable] == kNoValue ? b.zero(type_of(variable)) : current_[variable];
  }
  size_t component_of(VariableId variable, Value ref) const {
    return *source.constant(source.operand(ref, 1)) % type_of(variable).components();
  }

  Value load(VariableId variable, Value ref) {
    const Value whole = value_of(variable);
    return source.op(ref) == Op::kVar ? whole : b.extract(whole, component_of(variable, ref));
  }

  void store(VariableId variable, Value ref, Value value) {
    if (source.op(ref) == Op::kPart) {
      Values components = b.components(value_of(variable));
      components[component_of(variable, ref)] = value;
      value = b.vector(components);
    }
    current_[variable] = value;
  }

  Carried find_carried(Value scope) {
    Carried carried;
    const Value end = source.end_of(scope);
    for (auto store = std::ranges::lower_bound(stores_, scope);
         store != stores_.end() && *store < end; ++store) {
      const VariableId variable = variable_of(source, source.operand(*store, 0));
      const Lifetime& life = lifetimes_[variable];
      if (!life.is_promoted || life.birth > scope || life.death < scope) continue;
      if (std::exchange(last_carrier_[variable], scope) == scope) continue;
      carried.params.push_back(variable);
      if (life.death > end) carried.results.push_back(variable);
    }
    return carried;
  }

  void visit_scope(Value scope) {
    depths_[scope] = open_.size();
    open_.push_back(find_carried(scope));
    copy(scope);
    open_.pop_back();
  }

  // The else arm must not see what the first arm stored.
  void visit_arm(Value scope, ValueRange arm) override {
    if (source.op(scope) != Op::kIf) return Rewriter::visit_arm(scope, arm);
    Values before;
    for (const VariableId variable : open_.back().params) before.push_back(current_[variable]);
    Rewriter::visit_arm(scope, arm);
    take_last(open_.back().params, before);
  }

  Values passed_by(Value branch) override {
    Values values = map_operands(branch);
    const Value scope = source.op(branch) == Op::kLoop ? branch : source.target(branch);
    if (scope == kFunctionScope) return values;
    const Carried& carried = open_[depths_[scope]];
    for (const VariableId variable :
         source.op(branch) == Op::kBreak ? carried.results : carried.params) {
      values.push_back(value_of(variable));
    }
    return values;
  }

  void take_last(const std::vector<VariableId>& variables, Operands values) {
    for (size_t i = 0; const Value value : values.last(variables.size()))
      current_[variables[i++]] = value;
  }
  void receive_params(Value loop, Operands values) override {
    Rewriter::receive_params(loop, values);
    take_last(open_.back().params, values);
  }
  void receive_results(Value scope, Operands values) override {
    Rewriter::receive_results(scope, values);
    take_last(open_.back().results, values);
  }

  const Shader& shader_;
  const Lifetimes& lifetimes_;
  std::vector<Value> stores_;
  // kNoValue until the first store.
  VariableMap<Value> current_;
  VariableMap<Value> last_carrier_;
  std::vector<Carried> open_;
  ValueMap<uint32_t> depths_;
};

}  // namespace

bool promote_variables(Shader& shader) {
  const Lifetimes lifetimes(shader);
  if (!lifetimes.promotes_any()) return false;
  rewrite<Promoter>(shader.entry(), shader, lifetimes);
  return true;
}

}  // namespace kiln::passes
