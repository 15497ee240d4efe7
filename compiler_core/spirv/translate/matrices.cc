#include "compiler_core/spirv/translate/matrices.h"

#include "compiler_core/spirv/translate/instructions.h"

namespace kiln::spirv::to_ir {
namespace {

using enum spv::Op;

Values transpose(Builder& b, const Values& matrix) {
  Values rows;
  for (size_t row = 0; row < b.type(matrix.front()).components(); ++row) {
    Values scalars;
    for (const Value column : matrix) scalars.push_back(b.extract(column, row));
    rows.push_back(b.vector(scalars));
  }
  return rows;
}

Value matrix_times_vector(Frame& frame, const Values& matrix, Value vector) {
  Value sum = frame.floats.multiply(matrix.front(), frame.b.extract(vector, 0));
  for (size_t i = 1; i < matrix.size(); ++i) {
    sum = frame.floats.multiply_add(matrix[i], frame.b.extract(vector, i), sum);
  }
  return sum;
}

Values map(Values values, auto&& change) {
  for (Value& value : values) value = change(value);
  return values;
}

// p * q - r * s
Value difference_of_products(Frame& frame, Value p, Value q, Value r, Value s) {
  return frame.floats.subtract(frame.floats.multiply(p, q), frame.floats.multiply(r, s));
}

// The cofactors of one column of a 4x4 matrix, from its other column of the same half, `u`, and
// the two columns of the opposite half.
Value cross_product_4d(Frame& frame, Value u, Value v, Value w) {
  Builder& b = frame.b;
  const auto xyz = [&](Value vector) { return b.slice(vector, 0, 3); };
  const Value upper_minors = cross_product(frame, xyz(v), xyz(w));
  const Value lower_minors =
      difference_of_products(frame, xyz(v), b.extract(w, 3), xyz(w), b.extract(v, 3));
  Values cofactors = b.components(frame.floats.multiply_add(
      upper_minors, b.extract(u, 3), cross_product(frame, xyz(u), lower_minors)));
  cofactors.push_back(b.fneg(frame.floats.dot(xyz(u), upper_minors)));
  return b.vector(cofactors);
}

// Its dot product with its own column is the determinant, and with any other zero.
Value cofactors_of(Frame& frame, const Values& matrix, size_t column) {
  Builder& b = frame.b;
  if (matrix.size() == 3) {
    return cross_product(frame, matrix[(column + 1) % 3], matrix[(column + 2) % 3]);
  }
  const Value partner = column % 2 == 0 ? matrix[column + 1] : b.fneg(matrix[column - 1]);
  if (matrix.size() == 2) return b.vector({b.extract(partner, 1), b.fneg(b.extract(partner, 0))});
  const size_t opposite = column < 2 ? 2 : 0;
  return cross_product_4d(frame, partner, matrix[opposite], matrix[opposite + 1]);
}

}  // namespace

Value cross_product(Frame& frame, Value x, Value y) {
  constexpr std::array<uint32_t, 3> kNext = {1, 2, 0};
  constexpr std::array<uint32_t, 3> kPrevious = {2, 0, 1};
  Builder& b = frame.b;
  return difference_of_products(frame, b.swizzle(x, kNext), b.swizzle(y, kPrevious),
                                b.swizzle(x, kPrevious), b.swizzle(y, kNext));
}

Value determinant(Frame& frame, const Values& matrix) {
  return frame.floats.dot(matrix.front(), cofactors_of(frame, matrix, 0));
}

Values inverse(Frame& frame, const Values& matrix) {
  Builder& b = frame.b;
  Values rows;
  for (size_t i = 0; i < matrix.size(); ++i) rows.push_back(cofactors_of(frame, matrix, i));
  const Value scale = b.fdiv(real_like(b, rows[0], 1), frame.floats.dot(matrix[0], rows[0]));
  return transpose(b, map(rows, [&](Value row) { return frame.floats.multiply(row, scale); }));
}

bool translate_matrix(Frame& frame, Instruction instruction) {
  const spv::Op op = instruction.op();
  if (op == OpTranspose) {
    frame.define(instruction.id(2), transpose(frame.b, frame.leaves(instruction.id(3))));
    return true;
  }
  if (op < OpMatrixTimesScalar || op > OpOuterProduct) return false;

  Floats& floats = frame.floats;
  const Values left = frame.numbers(instruction.id(3));
  const Values right = frame.numbers(instruction.id(4));
  Values product;
  if (op == OpMatrixTimesScalar) {
    product = map(left, [&](Value column) { return floats.multiply(column, right[0]); });
  } else if (op == OpVectorTimesMatrix) {
    product = {
        frame.b.vector(map(right, [&](Value column) { return floats.dot(left[0], column); }))};
  } else if (op == OpOuterProduct) {
    product = map(frame.b.components(right[0]),
                  [&](Value scalar) { return floats.multiply(left[0], scalar); });
  } else {
    product = map(right, [&](Value column) { return matrix_times_vector(frame, left, column); });
  }
  frame.define_numbers(instruction.id(2), product);
  return true;
}

}  // namespace kiln::spirv::to_ir
