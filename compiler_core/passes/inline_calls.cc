// Shaders cannot recurse, and GPUs have no stack, so every call is inlined. A callee becomes a
// block, and its returns become breaks.

#include <absl/strings/str_cat.h>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/support/refusal.h"

namespace kiln::passes {
namespace {

using namespace ir;

// A call tree that doubles at each level must be refused before it is built.
void check_inlined_size(const Shader& shader) {
  std::vector<size_t> sizes;
  for (const Function& function : shader.functions) {
    size_t size = function.size();
    for (const Value value : function.all()) {
      if (function.op(value) == Op::kCall)
        size += sizes[index_of(function[value].as<Callee>().function)];
    }
    if (size > kMaxInstructions) {
      refuse_over_limit(absl::StrCat("inlining gives over ", kMaxInstructions, " instructions"));
    }
    sizes.push_back(size);
  }
}

class Inliner : public Rewriter {
 public:
  Inliner(Builder& builder, const Function& function, const Shader& shader)
      : Rewriter(builder, function), shader_(shader) {}

 private:
  void visit(Value statement) override {
    if (source.op(statement) != Op::kCall) return copy(statement);
    const Function& callee = shader_.functions[index_of(source[statement].as<Callee>().function)];
    const Values arguments = map_operands(statement);
    Inliner(b, callee, shader_).run(b.begin_block(), arguments);
    end(statement);
  }

  const Shader& shader_;
};

}  // namespace

bool inline_calls(Shader& shader) {
  if (shader.functions.size() == 1) return false;
  check_inlined_size(shader);
  rewrite<Inliner>(shader.entry(), shader);
  shader.functions.erase(shader.functions.begin(), shader.functions.end() - 1);
  return true;
}

}  // namespace kiln::passes
