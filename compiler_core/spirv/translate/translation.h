// What all the functions of one translation share.

#pragma once

#include <absl/container/flat_hash_map.h>

#include "compiler_core/spirv/translate/constants.h"
#include "compiler_core/spirv/translate/float_controls.h"
#include "compiler_core/spirv/translate/globals.h"
#include "compiler_core/spirv/translate/interface.h"
#include "compiler_core/spirv/translate/kernel_storage.h"
#include "compiler_core/support/refusal.h"

namespace kiln::spirv::to_ir {

// Its members refer to each other, so it stays where it is made.
struct Translation {
  Catalogue catalogue;
  const Specialisation& specialisation;
  ir::Simplification level;

  ir::Shader shader{};
  Types types{catalogue, shader.shapes};
  Constants constants{catalogue, types, specialisation};
  FloatControls float_controls{catalogue};
  Interface interface{catalogue, types, shader};
  Globals globals{catalogue, types, constants, shader};
  ConstantAddresses addresses{catalogue, types};
  KernelStorage kernel_storage{catalogue, types, constants, addresses, shader};
  absl::flat_hash_map<Id, ir::FunctionId> functions{};
  uint64_t leaves_handled = 0;
  // Of the functions that are finished.
  size_t instructions_built = 0;

  ir::VariableId add_local(const Type& type) {
    return shader.add(ir::Variable{.shape = types.shape_of(type)});
  }

  // A few words of SPIR-V can move a huge composite, so the module's size does not bound the work.
  void count_leaves(uint64_t count) {
    constexpr uint64_t kMaxLeaves = 8 * ir::kMaxInstructions;
    leaves_handled += count;
    if (leaves_handled > kMaxLeaves) {
      refuse_over_limit("the shader moves more than " + std::to_string(kMaxLeaves) + " values");
    }
  }
};

}  // namespace kiln::spirv::to_ir
