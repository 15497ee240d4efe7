// The variables that a shader declares outside its functions. Each gets its binding, its place in
// memory or its IR variable when it is first used.

#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "compiler_core/spirv/translate/constants.h"
#include "compiler_core/spirv/translate/pointers.h"

namespace kiln::spirv::to_ir {

// Applies the decorations of a variable or member to the visibility of what holds it.
ir::Visibility refine_visibility(const Catalogue& catalogue, Subject subject, ir::Visibility outer);

// Makes the launch's workgroup memory large enough to hold these bytes.
void reserve_shared(exec::Launch& launch, uint64_t offset, uint64_t bytes);

class Globals {
 public:
  Globals(const Catalogue& catalogue, Types& types, const Constants& constants, ir::Shader& shader)
      : catalogue_(catalogue), types_(types), constants_(constants), shader_(shader) {}

  void declare(Instruction variable);
  Pointer pointer_to(Frame& frame, Id variable);

  // Whether the variables used so far need code to run before the entry point's own.
  bool need_prologue() const { return !initialised_.empty() || clears_shared_; }
  void build_prologue(Frame& frame);

 private:
  using BindingPoint = std::pair<uint32_t, uint32_t>;

  // A memory root comes with the binding that holds it, if one does.
  struct Home {
    Pointer::Root root;
    std::optional<ir::BindingId> buffer;
  };

  // How much of a loose uniform has been made into variables.
  struct UniformCursor {
    uint32_t location = 0;
    Id initialiser = kNoId;
    uint64_t leaf = 0;
  };

  Home settle(Instruction variable, const Type& type);
  Home settle_buffer(Id variable, const Type& type);
  Home settle_image(Id variable, const Type& type);
  Home settle_counters(Id variable, const Type& type);
  Home settle_push_constants(const Type& type);
  Home settle_shared(Instruction variable, const Type& type);
  Home settle_uniform(Instruction variable, const Type& type);
  void note_initialiser(Instruction variable);

  BindingPoint binding_point(Id variable) const;
  exec::Binding binding_of(Id variable, exec::ResourceKind kind) const;
  bool is_storage_buffer(Id variable) const;
  bool is_never_written(Id variable) const;
  UniformCursor begin_uniform(Instruction variable) const;
  ir::VariableId add_uniform(const Type& type, UniformCursor& cursor);
  void add_initialiser(const Type& type, UniformCursor& cursor, ir::Variable& uniform);
  void gather_uniforms(Frame& frame, const Pointer& copy, UniformCursor& cursor);

  const Catalogue& catalogue_;
  Types& types_;
  const Constants& constants_;
  ir::Shader& shader_;
  absl::flat_hash_map<Id, Home> homes_;
  absl::flat_hash_set<BindingPoint> written_buffers_;
  std::vector<Id> initialised_;
  bool clears_shared_ = false;
};

}  // namespace kiln::spirv::to_ir
