// A matrix that is stored the other way round arrives as columns that gather one channel from each
// row, and a four-channel machine pays a move for every element. The same product can be had from
// the rows themselves: dot products become a sum of scaled rows, and such a sum dot products.

#include <algorithm>
#include <optional>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/channels.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

constexpr size_t kMaxColumns = 4;

struct Column {
  Values rows;
  uint32_t index = 0;
  // The scalar that a sum multiplies it by, if any.
  Value factor = kNoValue;
};
using Columns = absl::InlinedVector<Column, kMaxColumns>;

std::optional<Column> column_of(const Function& function, Value vector) {
  if (function.op(vector) != Op::kVector) return std::nullopt;
  Column column = {.index = channel_of(function, function.operand(vector, 0)).component};
  for (const Value element : function.operands(vector)) {
    const auto [row, index] = channel_of(function, element);
    const bool fits = function.type(row).is_vector() && fits_vec4(function.type(row)) &&
                      index == column.index && std::ranges::count(column.rows, row) == 0;
    if (!fits) return std::nullopt;
    column.rows.push_back(row);
  }
  return column;
}

// Adds those of a sum of scaled columns of one matrix. Returns whether that is what the value is.
bool collect(const Function& function, Value value, Columns& columns, size_t depth = 0) {
  const Op op = function.op(value);
  const auto operands = function.operands(value);
  const auto add = [&](Value vector, Value factor) {
    auto column = column_of(function, vector);
    if (!column || columns.size() == kMaxColumns) return false;
    column->factor = factor;
    columns.push_back(*column);
    return column->rows == columns.front().rows;
  };
  if (op == Op::kVector) return add(value, kNoValue);
  if (op != Op::kFadd && op != Op::kFmul && op != Op::kFfma) return false;
  if (function[value].as<Accuracy>().exact || depth == kMaxColumns) return false;
  if (op == Op::kFadd)
    return collect(function, operands[0], columns, depth + 1) &&
           collect(function, operands[1], columns, depth + 1);
  const size_t side = column_of(function, operands[0]) ? 0 : 1;
  const Value factor = repeated_by(function, operands[1 - side]);
  return factor != operands[1 - side] && add(operands[side], factor) &&
         (op == Op::kFmul || collect(function, operands[2], columns, depth + 1));
}

class Untransposer : public Rewriter {
 public:
  Untransposer(Builder& builder, const Function& function, bool& progress)
      : Rewriter(builder, function), progress_(progress) {}

 private:
  void visit(Value statement) override {
    const Value built =
        source.op(statement) == Op::kFdot ? as_sum_of_rows(statement) : as_dots(statement);
    progress_ |= built != kNoValue;
    built == kNoValue ? copy(statement) : bind(statement, built);
  }

  // The dot products with the other columns find the same sum.
  Value as_sum_of_rows(Value dot) {
    const size_t side = column_of(source, source.operand(dot, 1)) ? 1 : 0;
    const auto column = column_of(source, source.operand(dot, side));
    if (!column) return kNoValue;
    size_t width = kMaxColumns;
    for (const Value row : column->rows)
      width = std::min<size_t>(width, source.type(row).components());
    const Values factors = b.components(map(source.operand(dot, 1 - side)));
    const bool is_exact = source[dot].as<Accuracy>().exact;
    const bool was_exact = b.set_exact(is_exact);
    Value sum = kNoValue;
    for (size_t step = 0; step < factors.size(); ++step) {
      // The last factor is often one, which then costs nothing.
      const size_t i = is_exact ? step : factors.size() - 1 - step;
      const Value row = b.slice(map(column->rows[i]), 0, width);
      if (sum == kNoValue) {
        sum = b.fmul(row, factors[i]);
      } else {
        sum = is_exact ? b.fadd(sum, b.fmul(row, factors[i])) : b.ffma(row, factors[i], sum);
      }
    }
    b.set_exact(was_exact);
    return b.extract(sum, column->index);
  }

  Value as_dots(Value sum) {
    Columns columns;
    if (!collect(source, sum, columns) || columns.size() < 2) return kNoValue;
    std::ranges::sort(columns, {}, &Column::index);
    Values factors;
    absl::InlinedVector<uint32_t, kMaxColumns> indices;
    for (const Column& column : columns) {
      factors.push_back(column.factor == kNoValue ? b.f32(1) : map(column.factor));
      indices.push_back(column.index);
    }
    const Value vector = b.vector(factors);
    Values dots;
    for (const Value row : columns.front().rows)
      dots.push_back(b.fdot(b.swizzle(map(row), indices), vector));
    return b.vector(dots);
  }

  bool& progress_;
};

}  // namespace

bool untranspose_products(Shader& shader) {
  const Function& function = shader.entry();
  bool has_columns = false;
  for (const Value value : function.all()) has_columns = has_columns || column_of(function, value);
  if (!has_columns) return false;
  bool progress = false;
  Builder builder = builder_like(function);
  Untransposer(builder, function, progress).run();
  if (progress) shader.entry() = builder.finish();
  return progress;
}

}  // namespace kiln::passes
