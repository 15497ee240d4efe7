// Constants, and operations that only rearrange bits. They say where a value's pieces already are,
// and seldom need an instruction.

#include "compiler_core/targets/mali/codegen/selection.h"

namespace kiln::mali::codegen {
namespace {

Pieces constant_pieces(const ir::Instr& constant) {
  const uint64_t bits = constant.as<ir::Bits>().bits;
  if (constant.type == ir::kBool) return {literal(bits == 0 ? 0 : ~0U)};
  if (constant.type.bits() == 64) return {literal(bits), literal(bits >> 32U)};
  return {literal(bits)};
}

Pieces vector_pieces(Selection& s, Value vector) {
  const auto components = s.function.operands(vector);
  Pieces pieces;
  for (const Value component : components) {
    pieces.insert(pieces.end(), s.pieces(component).begin(), s.pieces(component).end());
  }
  if (s.function.type(vector).bits() != 16) return pieces;

  // One instruction rounds two floats and packs them.
  const Instruction round(Opcode::kV2F32ToV2F16);
  const SourceForm& source = form_of(round).sources()[0];
  for (size_t i = 0; i + 1 < components.size(); i += 2) {
    const auto low = s.unrounded(components[i]);
    const auto high = s.unrounded(components[i + 1]);
    if (!low || !high) continue;
    const Operand both =
        s.compute(round, {float_input(s, *low, source), float_input(s, *high, source)});
    pieces[i] = both;
    pieces[i + 1] = {both, 2};
  }
  return pieces;
}

Pieces swizzled_pieces(const Selection& s, Value swizzle) {
  const ir::Instr& instr = s.function[swizzle];
  const unsigned width = instr.type.bits() == 64 ? 2 : 1;
  Pieces pieces;
  for (unsigned i = 0; i < instr.type.components() * width; ++i) {
    pieces.push_back(
        s.piece(s.operand(swizzle, 0), (instr.as<ir::Swizzle>()[i / width] * width) + (i % width)));
  }
  return pieces;
}

}  // namespace

void select_shape(Selection& s, Value value) {
  switch (s.op(value)) {
    case Op::kConstant: return s.define(value, constant_pieces(s.function[value]));
    case Op::kUndef: return s.define_packed(value, std::span<const Operand>());
    case Op::kVector: return s.define(value, vector_pieces(s, value));
    case Op::kSwizzle: return s.define(value, swizzled_pieces(s, value));
    case Op::kRepack: return s.define_packed(value, s.packed(s.operand(value, 0)));
    default: {
      const auto same = s.pieces(s.operand(value, 0));
      return s.define(value, Pieces(same.begin(), same.end()));
    }
  }
}

}  // namespace kiln::mali::codegen
