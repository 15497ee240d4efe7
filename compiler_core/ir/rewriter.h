// The pass helper. A pass reads a function and builds its replacement in one sweep, so everything
// is folded and value-numbered again on the way, and no pass keeps use lists or a cursor.

#pragma once

#include <initializer_list>

#include "compiler_core/ir/builder.h"
#include "compiler_core/ir/shader.h"

namespace kiln::ir {

// Copies a function into a builder. A pass overrides the parts that it does differently.
class Rewriter {
 public:
  Rewriter(Builder& builder, const Function& function);
  virtual ~Rewriter() = default;

  // Builds the function's body, which returns by breaking to `scope`.
  void run(Value scope, Operands arguments);
  // As the body of the builder's own function.
  void run();

 protected:
  // Called for each reachable statement of an arm, in order.
  virtual void visit(Value statement) { copy(statement); }
  virtual void visit_arm(Value scope, ValueRange arm);

  // What a loop begins with, or a break or continue passes on.
  virtual Values passed_by(Value branch) { return map_operands(branch); }
  // The other end of passed_by.
  virtual void receive_params(Value loop, Operands values) { bind(source.params(loop), values); }
  virtual void receive_results(Value scope, Operands values) {
    bind(source.results(scope), values);
  }

  // Builds the same statement from the new operands, visiting what is inside it.
  void copy(Value statement);
  // Ends the builder's innermost scope, which stands for `scope`.
  void end(Value scope);

  // The new value or scope that stands for an old one.
  Value map(Value old);
  Values map_operands(Value old);
  void bind(Value old, Value replacement) { map_[old] = replacement; }
  void bind(ValueRange old, Operands replacements);

  Builder& b;
  const Function& source;

 private:
  void copy_scope(Value scope);
  void copy_call(Value call);

  ValueMap<Value> map_;
};

// The params or results that take what a loop, break or continue passes.
ValueRange receivers_of(const Function& function, Value branch);

// A builder for the replacement of a function.
Builder builder_like(const Function& function, Simplification level = Simplification::kFull);

// Replaces a function with what `Pass(builder, function, arguments...)` builds.
template <typename Pass = Rewriter>
void rewrite(Function& function, auto&&... arguments) {
  Builder builder = builder_like(function);
  Pass(builder, function, arguments...).run();
  function = builder.finish();
}

// Offers every operation of a shader to each lowering in turn, with the same result as a sweep for
// each. Returns whether any took one. If none did, the shader is untouched, so analyses of it hold.
bool lower_operations(Shader& shader, std::initializer_list<Lowering> lowerings,
                      Simplification level = Simplification::kFull);

}  // namespace kiln::ir
