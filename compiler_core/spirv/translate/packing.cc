#include "compiler_core/spirv/translate/packing.h"

namespace kiln::spirv::to_ir {
namespace {

// Normalised fields that fill a word.
struct Fields {
  uint32_t count;
  bool is_signed;

  uint32_t bits() const { return 32 / count; }
  uint32_t mask() const { return (1U << bits()) - 1; }
  // What stands for 1.
  double scale() const { return is_signed ? mask() / 2 : mask(); }
};

constexpr Fields kSnorm4x8{.count = 4, .is_signed = true};
constexpr Fields kUnorm4x8{.count = 4, .is_signed = false};
constexpr Fields kSnorm2x16{.count = 2, .is_signed = true};
constexpr Fields kUnorm2x16{.count = 2, .is_signed = false};

Value field_offsets(Builder& b, Fields fields) {
  Values offsets;
  for (uint32_t i = 0; i < fields.count; ++i) offsets.push_back(b.i32(i * fields.bits()));
  return b.vector(offsets);
}

Value pack(Builder& b, Fields fields, Value vector) {
  const Value clamped = b.fmin(b.fmax(vector, b.f32(fields.is_signed ? -1 : 0)), b.f32(1));
  Value whole = b.ftos(Scalar::kI32, b.round_even(b.fmul(clamped, b.f32(fields.scale()))));
  if (fields.is_signed) whole = b.iand(whole, b.i32(fields.mask()));
  return fold_components(b, Op::kIor, b.shl(whole, field_offsets(b, fields)));
}

Value unpack(Builder& b, Fields fields, Value word) {
  const Value offsets = field_offsets(b, fields);
  const Value spare = b.i32(32 - fields.bits());
  const Value whole = fields.is_signed ? b.sshr(b.shl(word, b.isub(spare, offsets)), spare)
                                       : b.iand(b.ushr(word, offsets), b.i32(fields.mask()));
  const Value scaled = b.fmul(b.stof(Scalar::kF32, whole), b.f32(1 / fields.scale()));
  return fields.is_signed ? b.fmax(scaled, b.f32(-1)) : scaled;
}

}  // namespace

Value build_packing(Builder& b, GLSLstd450 function, Value operand) {
  switch (function) {
    case GLSLstd450PackSnorm4x8: return pack(b, kSnorm4x8, operand);
    case GLSLstd450PackUnorm4x8: return pack(b, kUnorm4x8, operand);
    case GLSLstd450PackSnorm2x16: return pack(b, kSnorm2x16, operand);
    case GLSLstd450PackUnorm2x16: return pack(b, kUnorm2x16, operand);
    case GLSLstd450PackHalf2x16: return b.reinterpret(ir::kI32, b.fresize(Scalar::kF16, operand));
    case GLSLstd450PackDouble2x32: return b.reinterpret(ir::kF64, operand);
    case GLSLstd450UnpackSnorm4x8: return unpack(b, kSnorm4x8, operand);
    case GLSLstd450UnpackUnorm4x8: return unpack(b, kUnorm4x8, operand);
    case GLSLstd450UnpackSnorm2x16: return unpack(b, kSnorm2x16, operand);
    case GLSLstd450UnpackUnorm2x16: return unpack(b, kUnorm2x16, operand);
    case GLSLstd450UnpackHalf2x16:
      return b.fresize(Scalar::kF32, b.reinterpret(ir::kF16.widened(2), operand));
    case GLSLstd450UnpackDouble2x32: return b.reinterpret(ir::kI32.widened(2), operand);
    default: return ir::kNoValue;
  }
}

}  // namespace kiln::spirv::to_ir
