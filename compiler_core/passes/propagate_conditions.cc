// Inside an arm of an if, its condition is a constant; after it too, if only that arm goes on.
// Languages that check every index and unwrap every option test one thing many times over.

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/ir/scope_tree.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

// How far into a condition its parts are followed.
constexpr int kMaxDepth = 3;

// Whether a condition or a part of one has a second use, or an if gives a boolean.
bool has_candidate(const Function& function) {
  ValueMap<bool> is_used(function);
  // A value or a part of it is.
  ValueMap<bool> is_used_again(function);
  for (const Value value : function.all()) {
    for (const Value operand : function.operands(value))
      is_used_again[operand] |= std::exchange(is_used[operand], true);
  }
  for (const Value value : function.all()) {
    const Op op = function.op(value);
    if (op == Op::kResult && function.type(value) == kBool) return true;
    if (op != Op::kIf && op != Op::kInot && op != Op::kIand && op != Op::kIor) continue;
    for (const Value part : function.operands(value)) is_used_again[value] |= is_used_again[part];
    if (op == Op::kIf && is_used_again[value]) return true;
  }
  return false;
}

class Propagator : public Rewriter {
 public:
  Propagator(Builder& builder, const Function& function, bool& progress)
      : Rewriter(builder, function), tree_(function), progress_(progress), conditions_(function) {}

 private:
  void visit_arm(Value scope, ValueRange arm) override {
    const size_t known_before = learnt_.size();
    if (source.op(scope) == Op::kIf) learn(conditions_[scope], is_in_first_arm(scope, arm.first()));
    Rewriter::visit_arm(scope, arm);
    for (; learnt_.size() > known_before; learnt_.pop_back()) known_.erase(learnt_.back());
  }

  void visit(Value statement) override {
    absl::InlinedVector<std::pair<Value, Value>, 4> replaced;
    for (const Value operand : source.operands(statement)) {
      if (source.type(operand) != kBool) continue;
      const auto fact = known_.find(map(operand));
      if (fact == known_.end()) continue;
      replaced.emplace_back(operand, fact->first);
      bind(operand, b.boolean(fact->second));
      progress_ = true;
    }
    if (source.op(statement) == Op::kIf) conditions_[statement] = map(source.operand(statement, 0));
    copy(statement);
    for (const auto& [operand, value] : replaced) bind(operand, value);
    if (source.op(statement) == Op::kIf && b.reachable()) look_back_at(statement);
  }

  void look_back_at(Value branch) {
    const std::span<const Value> exits = tree_.exits(branch);
    const bool first_is_taken = is_in_first_arm(branch, exits.front());
    if (first_is_taken == is_in_first_arm(branch, exits.back()))
      return learn(conditions_[branch], first_is_taken);
    if (exits.size() != 2) return;

    // A result that only says which arm ran is the condition again.
    for (size_t i = 0; const Value result : source.results(branch)) {
      const auto taken = source.constant(source.operand(exits.front(), i));
      const auto other = source.constant(source.operand(exits.back(), i++));
      if (source.type(result) != kBool || !taken || !other || taken == other) continue;
      bind(result, *taken != 0 ? conditions_[branch] : b.inot(conditions_[branch]));
      progress_ = true;
    }
  }

  bool is_in_first_arm(Value branch, Value value) const {
    return value < source.body(branch).limit();
  }

  void learn(Value condition, bool holds, int depth = 0) {
    const Function& built = b.function();
    if (built.is_unscoped(condition) || !known_.try_emplace(condition, holds).second) return;
    learnt_.push_back(condition);
    const Op op = built.op(condition);
    if (depth == kMaxDepth || (op != Op::kInot && op != (holds ? Op::kIand : Op::kIor))) return;
    for (const Value part : built.operands(condition))
      learn(part, holds != (op == Op::kInot), depth + 1);
  }

  const ScopeTree tree_;
  bool& progress_;
  // These hold new values.
  ValueMap<Value> conditions_;
  absl::flat_hash_map<Value, bool> known_;
  std::vector<Value> learnt_;
};

}  // namespace

bool propagate_conditions(Shader& shader) {
  if (!shader.entry().contains(Op::kIf) || !has_candidate(shader.entry())) return false;
  bool progress = false;
  Builder builder = builder_like(shader.entry());
  Propagator(builder, shader.entry(), progress).run();
  if (progress) shader.entry() = builder.finish();
  return progress;
}

}  // namespace kiln::passes
