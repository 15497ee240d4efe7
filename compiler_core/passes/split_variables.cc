// The constant indices that are applied to a variable form a tree. A node that is a scalar or a
// vector, or that is given a computed index, cannot be split further and becomes a variable.

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

class PartTree {
 public:
  enum class NodeId : uint32_t {};

  explicit PartTree(const Shader& shader) : shader_(shader), nodes_of_(shader.entry()) {
    const Function& function = shader.entry();
    for (const Value value : function.all()) {
      switch (function.op(value)) {
        case Op::kVar: add_root(value, function[value].as<VariableRef>().variable); break;
        case Op::kPart:
          add_part(value, function.operand(value, 0), function.operand(value, 1));
          break;
        case Op::kCopyVar:
          for (const Value ref : function.operands(value)) keep_whole(ref);
          break;
        default: break;
      }
    }
    // Parents come before their parts.
    for (Node& node : nodes_) {
      if (node.parent)
        node.is_buried = (*this)[*node.parent].is_whole || (*this)[*node.parent].is_buried;
      splits_any_ |= becomes_variable(node);
    }
  }

  bool splits_any() const { return splits_any_; }

  // The new variable that a reference names, if it names one.
  std::optional<VariableId> variable_for(Value ref, Shader& shader) {
    if (!nodes_of_[ref]) return std::nullopt;
    Node& node = (*this)[*nodes_of_[ref]];
    if (becomes_variable(node) && !node.variable)
      node.variable = shader.add(Variable{.shape = node.shape});
    return node.variable;
  }

 private:
  struct Node {
    ShapeId shape;
    std::optional<NodeId> parent;
    bool is_whole = false;
    // Inside a node that stays whole.
    bool is_buried = false;
    std::optional<VariableId> variable;
  };

  static bool becomes_variable(const Node& node) {
    return node.parent && node.is_whole && !node.is_buried;
  }
  Node& operator[](NodeId id) { return nodes_[index_of(id)]; }

  NodeId node_at(std::optional<NodeId> parent, uint64_t position, ShapeId shape) {
    const auto [entry, is_new] =
        ids_.try_emplace({parent, position}, static_cast<NodeId>(nodes_.size()));
    if (is_new) nodes_.push_back({shape, parent, shader_.shapes[shape].is_value()});
    return entry->second;
  }

  void add_root(Value ref, VariableId id) {
    const Variable& variable = shader_[id];
    if (variable.mode != Mode::kLocal || shader_.shapes[variable.shape].is_value()) return;
    nodes_of_[ref] = node_at(std::nullopt, index_of(id), variable.shape);
  }

  void add_part(Value ref, Value outer, Value index) {
    if (!nodes_of_[outer]) return;
    const ShapeId shape = (*this)[*nodes_of_[outer]].shape;
    const uint64_t position = shader_.entry().constant(index).value_or(~0U);
    if (position >= shader_.shapes[shape].part_count()) return keep_whole(outer);
    nodes_of_[ref] = node_at(nodes_of_[outer], position, shader_.shapes.part(shape, position));
  }

  void keep_whole(Value ref) {
    if (nodes_of_[ref]) (*this)[*nodes_of_[ref]].is_whole = true;
  }

  const Shader& shader_;
  std::vector<Node> nodes_;
  absl::flat_hash_map<std::pair<std::optional<NodeId>, uint64_t>, NodeId> ids_;
  ValueMap<std::optional<NodeId>> nodes_of_;
  bool splits_any_ = false;
};

class Splitter : public Rewriter {
 public:
  Splitter(Builder& builder, const Function& function, Shader& shader, PartTree& tree)
      : Rewriter(builder, function), shader_(shader), tree_(tree) {}

 private:
  void visit(Value statement) override {
    const auto variable = tree_.variable_for(statement, shader_);
    if (!variable) return copy(statement);
    bind(statement, b.var(*variable));
  }

  Shader& shader_;
  PartTree& tree_;
};

}  // namespace

bool split_variables(Shader& shader) {
  PartTree tree(shader);
  if (!tree.splits_any()) return false;
  rewrite<Splitter>(shader.entry(), shader, tree);
  return true;
}

}  // namespace kiln::passes
