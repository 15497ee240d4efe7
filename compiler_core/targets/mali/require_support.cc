#include <absl/strings/str_cat.h>

#include "compiler_core/passes/io_slots.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/passes.h"

namespace kiln::mali {
namespace {

using namespace ir;

[[noreturn]] void refuse(std::string_view what) {
  refuse_unsupported("Mali targets do not support " + std::string(what));
}

void check_image(const Instr& instr) {
  const auto access = instr.as<ImageAccess>();

  if (access.op == ImageOp::kAtomic && instr.type == kF32) refuse("image atomics on floats");
}

void check_variable(const Variable& variable, Stage stage) {
  const Builtin builtin = variable.slot.builtin;
  if (builtin == Builtin::kViewportIndex) refuse("the built-in " + std::string(name_of(builtin)));
  if (builtin != Builtin::kNone) return;

  uint32_t limit = kMaxVaryingLocations;
  if (stage == Stage::kVertex && variable.mode == Mode::kInput) limit = kMaxAttributes;
  if (stage == Stage::kFragment && variable.mode == Mode::kOutput) limit = kMaxColourTargets;
  if (variable.slot.index >= limit) {
    refuse_over_limit(absl::StrCat("an ", std::string(name_of(variable.mode)), " is at location ",
                                   variable.slot.index, ", and Mali's last is ", limit - 1));
  }
}

void check_for_bifrost(const Shader& shader) {
  const Function& function = shader.entry();
  for (const Value value : function.all()) {
    const Op op = function.op(value);
    if (op == Op::kAtomic && function.type(value) == kI64)
      refuse_unsupported("Mali Bifrost does not support 64-bit atomics (Int64Atomics)");
    if ((op == Op::kLoadIo || op == Op::kStoreIo) &&
        passes::variable_at(shader, function[value].as<IoAccess>()).slot.builtin ==
            Builtin::kLayer) {
      refuse_unsupported("Mali Bifrost does not support the built-in layer");
    }
  }
}

}  // namespace

void require_supported_stage(Stage stage) {
  if (stage == Stage::kTessControl || stage == Stage::kTessEvaluation)
    refuse("tessellation shaders");
  if (stage == Stage::kGeometry) refuse("geometry shaders");
}

void require_supported_types(const Shader& shader) {
  const Function& function = shader.entry();
  for (const Value value : function.all()) {
    if (function.type(value).scalar() == Scalar::kF64) refuse("doubles (Float64)");
    if (function.op(value) == Op::kAtomic && function.type(value).bits() < 32)
      refuse("atomics on fewer than 32 bits");
    // They are loops, which a helper invocation would never leave.
    if (function.op(value) == Op::kAtomic && shader.launch.stage == Stage::kFragment &&
        function[value].as<MemoryAccess>().atomic >= AtomicOp::kFadd) {
      refuse("atomic arithmetic on floats in a fragment shader");
    }
  }
  for (const Variable& variable : shader.variables) {
    if (variable.per_vertex) refuse("per-vertex inputs");
  }
  for (const exec::Binding& binding : shader.bindings) {
    if (binding.texel >= exec::TexelKind::kSigned64) refuse("images of 64-bit integers");
  }
}

void require_supported_operations(const Shader& shader, Family family) {
  if (family == Family::kBifrost) check_for_bifrost(shader);
  const Function& function = shader.entry();
  for (const Value value : function.all()) {
    if (function.op(value) == Op::kImage) check_image(function[value]);
  }
  for (const Variable& variable : shader.variables) {
    if (variable.mode == Mode::kInput || variable.mode == Mode::kOutput)
      check_variable(variable, shader.launch.stage);
  }
}

}  // namespace kiln::mali
