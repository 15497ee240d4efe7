// A stage's inputs and outputs. Each member of a block becomes a variable of its own, when it is
// first used; built-ins that no stage passes on become system values instead.

#pragma once

#include <absl/container/flat_hash_map.h>

#include "compiler_core/spirv/translate/idioms.h"
#include "compiler_core/spirv/translate/types.h"

namespace kiln::spirv::to_ir {

// One variable, or one member of a block.
struct Port {
  // Absent for a system value.
  std::optional<ir::VariableId> variable;
  spv::BuiltIn built_in;
};

class Interface {
 public:
  Interface(const Catalogue& catalogue, Types& types, ir::Shader& shader)
      : catalogue_(catalogue), types_(types), shader_(shader) {}

  // The port that the indices lead into. They are left as the way down from that port.
  Port select(const Builder& b, Id variable, Values& indices);
  // The next stage may read an output that this one never writes.
  void add_declared_outputs();

 private:
  struct Part {
    Subject subject;
    const Type* type;
    std::optional<uint32_t> location;
    std::optional<uint32_t> feedback_offset;
    std::optional<Port> port;
  };
  struct Declaration {
    Id variable;
    ir::Mode mode;
    // The length of the array over vertices; zero if there is none.
    uint32_t vertices = 0;
    bool is_split = false;
    std::vector<Part> parts;
  };

  Declaration& declaration_of(Id variable);
  bool is_per_vertex(const Declaration& declaration, const Type& type) const;
  void split(Declaration& declaration, const Type& block);
  Port port_of(const Declaration& declaration, Part& part);
  ir::Variable describe(const Declaration& declaration, const Part& part);
  std::optional<uint32_t> find(const Declaration& declaration, const Part& part,
                               spv::Decoration decoration) const;
  void require_one_interpolation(Id variable, const Type& block) const;
  void place_user_variable(const Declaration& declaration, const Part& part,
                           ir::Variable& variable) const;

  const Catalogue& catalogue_;
  Types& types_;
  ir::Shader& shader_;
  absl::flat_hash_map<Id, Declaration> declarations_;
};

}  // namespace kiln::spirv::to_ir
