// Instructions of the fragment and geometry stages.

#include "compiler_core/spirv/translate/frame.h"
#include "compiler_core/spirv/translate/instructions.h"

namespace kiln::spirv::to_ir {
namespace {

using enum spv::Op;

Value derivative(Frame& frame, Instruction instruction) {
  Builder& b = frame.b;
  const spv::Op op = instruction.op();
  const Value value = frame.value(instruction.id(3));
  const auto along = [&](ir::Axis axis) {
    return b.emit(Op::kDerive, b.type(value), {value},
                  ir::Derivative{.axis = axis, .coarse = op >= OpDPdxCoarse});
  };
  if (op == OpDPdx || op == OpDPdxFine || op == OpDPdxCoarse) return along(ir::Axis::kX);
  if (op == OpDPdy || op == OpDPdyFine || op == OpDPdyCoarse) return along(ir::Axis::kY);
  return b.fadd(b.fabs(along(ir::Axis::kX)), b.fabs(along(ir::Axis::kY)));
}

void emit_to_stream(Frame& frame, Instruction instruction, Op op) {
  constexpr uint64_t kStreams = 4;
  const uint64_t stream = instruction.size() > 1 ? frame.constant(instruction.id(1)) : 0;
  if (stream >= kStreams) {
    refuse_over_limit("a geometry shader has more than " + std::to_string(kStreams) + " streams");
  }
  frame.b.emit(op, ir::kVoid, {}, ir::Stream{static_cast<uint8_t>(stream)});
}

}  // namespace

bool translate_graphics(Frame& frame, Instruction instruction) {
  switch (const spv::Op op = instruction.op()) {
    case OpDemoteToHelperInvocation: frame.b.emit(Op::kDemote, ir::kVoid); break;
    case OpIsHelperInvocationEXT:
      frame.define(instruction.id(2), frame.b.emit(Op::kIsHelper, ir::kBool));
      break;
    case OpEmitVertex:
    case OpEmitStreamVertex: emit_to_stream(frame, instruction, Op::kEmitVertex); break;
    case OpEndPrimitive:
    case OpEndStreamPrimitive: emit_to_stream(frame, instruction, Op::kEndPrimitive); break;
    default:
      if (op < OpDPdx || op > OpFwidthCoarse) return false;
      frame.define(instruction.id(2), derivative(frame, instruction));
  }
  return true;
}

}  // namespace kiln::spirv::to_ir
