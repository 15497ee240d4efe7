// The AoS path wastes channels on all but four-component values, and has no masks. So it takes only
// short, straight fragment shaders that mix colours from their inputs and uniforms.

#include "compiler_core/ir/refs.h"
#include "compiler_core/targets/llvmpipe/passes.h"

namespace kiln::llvmpipe {
namespace {

using namespace ir;

constexpr uint32_t kMaxArithmetic = 16;

bool is_colour(Type type) { return type.scalar() == Scalar::kF32 && type.components() <= 4; }

// A constant here is a colour, and so cannot be a buffer's handle.
bool is_fixed_load(const Function& function, Value load) {
  const Space space = function[load].as<MemoryAccess>().space;
  return function.is_speculatable(load) &&
         (space == Space::kPush || space == Space::kConstant ||
          function.op(function.operand(load, 0)) == Op::kResource);
}

bool suits(const Shader& shader, Value value) {
  const Function& function = shader.entry();
  const Instr& instr = function[value];
  switch (instr.op) {
    case Op::kNop:
    case Op::kConstant:
    case Op::kBreak: return true;
    case Op::kVar: {
      const Variable& variable = shader[instr.as<VariableRef>().variable];
      return variable.mode != Mode::kLocal && variable.slot.builtin == Builtin::kNone &&
             !variable.per_vertex;
    }
    case Op::kPart: return function.is_constant(function.operand(value, 1));
    case Op::kResource: return function.is_constant(function.operand(value, 0));
    case Op::kStoreVar: return is_colour(function.type(function.operand(value, 1)));
    case Op::kLoad: return is_colour(instr.type) && is_fixed_load(function, value);
    case Op::kLoadVar:
    case Op::kVector:
    case Op::kSwizzle:
    case Op::kFadd:
    case Op::kFsub:
    case Op::kFmul:
    case Op::kFfma:
    case Op::kFlerp:
    case Op::kFneg:
    case Op::kFabs:
    case Op::kFmin:
    case Op::kFmax:
    case Op::kFdot: return is_colour(instr.type);
    default: return false;
  }
}

}  // namespace

bool suits_aos(const Shader& shader) {
  if (shader.launch.stage != Stage::kFragment) return false;
  const Function& function = shader.entry();
  uint32_t arithmetic = 0;
  for (const Value value : function.body(kFunctionScope)) {
    if (!suits(shader, value)) return false;
    arithmetic += has_accuracy(function.op(value)) ? 1 : 0;
  }
  return arithmetic <= kMaxArithmetic;
}

}  // namespace kiln::llvmpipe
