// Walks a function for a target's instruction selection, and turns its scopes into blocks.
//
// Blocks keep the order of the text, so lanes that part meet again where their scope ends if the
// hardware runs those that are furthest back first.

#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler_core/backend/builder.h"
#include "compiler_core/backend/patterns.h"

namespace kiln::backend {

// The operations that every target divides alike among its selectors. kShape is constants and what
// only rearranges bits, and kLogic includes shifts.
enum class Work : uint8_t { kShape, kLogic, kInteger, kFloat, kComparison, kChoice, kOther };
Work work_of(ir::Op op);

class ScopeWalk {
 public:
  ScopeWalk(const ScopeWalk&) = delete;
  ScopeWalk& operator=(const ScopeWalk&) = delete;

 protected:
  using Label = Builder::Label;
  using Words = absl::InlinedVector<Operand, 8>;

  ScopeWalk(const Patterns& patterns, Builder& builder)
      : patterns_(patterns), function_(patterns.function), builder_(builder) {}
  ~ScopeWalk() = default;

  // Leaves the builder in the block that ends the program.
  void walk();

  // Any operation that is not part of the structure.
  virtual void select(ir::Value value) = 0;
  // Makes helpers of all lanes, or of those for which something is true.
  virtual void demote(std::optional<Truth> condition) = 0;
  // Emits a terminator, by which lanes go to the first successor if the condition is true.
  virtual void branch_on(ir::Value condition) = 0;
  virtual void start(Label block, uint32_t loop_depth) { builder_.start(block, loop_depth); }

  // How params and results are passed: in a number of parameters, of one unit each.
  virtual unsigned count_words(ir::Type type) const = 0;
  virtual void receive(ir::Value value, std::span<const Operand> words) = 0;
  virtual void pass(ir::Value value, Words& arguments) = 0;

  // Whether all of a loop's continues go through one last block, which fill_latch() may add to.
  virtual bool needs_latch(ir::Value /*loop*/) const { return false; }
  virtual void fill_latch() {}

 private:
  struct Scope {
    ir::Value opening;
    Label exit;
    // An if's second arm, or a loop's header.
    Label other{};
    std::optional<Label> latch;
    Words latch_words;
  };

  ir::Value visit(ir::Value value);
  Words add_parameters(Label block, ir::Value value);
  void jump(Label to, std::span<const ir::Value> values);
  Scope& open(ir::Value opening);
  void open_if(ir::Value opening);
  void open_loop(ir::Value opening);
  void leave(ir::Value exit);
  void close();

  const Patterns& patterns_;
  const ir::Function& function_;
  Builder& builder_;
  std::vector<Scope> scopes_;
  uint32_t loop_depth_ = 0;
};

}  // namespace kiln::backend
