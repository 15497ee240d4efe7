// Once a value has been put into a vector, reading it from there ends the life of its own register.
// The builder would fold such reads away again, so this pass and those after it do not simplify.

#include <map>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/channels.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

class VectorReader : public Rewriter {
 public:
  VectorReader(Builder& builder, const Function& function, bool& progress)
      : Rewriter(builder, function), progress_(progress) {}

 private:
  void visit_arm(Value scope, ValueRange arm) override {
    const auto before = copies_;
    Rewriter::visit_arm(scope, arm);
    copies_ = before;
  }

  void visit(Value statement) override {
    const Instr& instr = source[statement];
    if (has_accuracy(instr.op)) {
      Values operands;
      for (const Value operand : source.operands(statement)) operands.push_back(read(operand));
      return bind(statement, b.emit(instr.op, instr.type, operands, instr.attributes));
    }
    copy(statement);
    if (instr.op != Op::kVector) return;
    for (uint32_t i = 0; const Value component : source.operands(statement)) {
      if (!source.is_unscoped(component)) copies_[channel_of(source, component)] = {statement, i};
      ++i;
    }
  }

  // All of an operand's channels must be in one vector.
  Value read(Value operand) {
    Value vector = kNoValue;
    absl::InlinedVector<uint32_t, 4> components;
    for (uint32_t i = 0; i < source.type(operand).components(); ++i) {
      const auto found = copies_.find(channel_of(source, operand, i));
      if (found == copies_.end() || (i > 0 && found->second.source != vector)) return map(operand);
      vector = found->second.source;
      components.push_back(found->second.component);
    }
    progress_ = true;
    return b.swizzle(map(vector), components);
  }

  bool& progress_;
  std::map<Channel, Channel> copies_;
};

}  // namespace

bool read_sources_from_vectors(Shader& shader) {
  bool progress = false;
  Builder builder = builder_like(shader.entry(), Simplification::kNone);
  VectorReader(builder, shader.entry(), progress).run();
  if (progress) shader.entry() = builder.finish();
  return progress;
}

}  // namespace kiln::passes
