// The varying unit and the tile buffer take halves, which need half the registers. What is narrowed
// keeps its mark, so that the interface can still be given as it was declared.

#include <algorithm>

#include "compiler_core/exec/format.h"
#include "compiler_core/ir/evaluate.h"
#include "compiler_core/ir/io_layout.h"
#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/io_slots.h"
#include "compiler_core/passes/lowerings.h"
#include "compiler_core/targets/mali/passes.h"

namespace kiln::mali {
namespace {

using namespace ir;
using passes::loads_io;
using passes::Lowered;
using passes::Output;

bool holds_only_halves(exec::Format format) {
  return std::ranges::any_of(exec::all_formats(), [&](const exec::FormatInfo& info) {
    return info.format == format &&
           info.channels[0].bits <= (info.encoding == exec::Encoding::kSfloat ? 16 : 8);
  });
}

// Whether a float is a half that was widened, or a constant that a half holds.
bool is_half(const Function& function, Value value) {
  const auto bits = function.constant(value);
  if (!bits) return function.op(value) == Op::kFresize;
  const double real = decode_float(Scalar::kF32, *bits);
  return decode_float(Scalar::kF16, encode_float(Scalar::kF16, real)) == real;
}

Value resize_components(Builder& b, Scalar to, Value value) {
  Values components = b.components(value);
  for (Value& component : components) component = b.fresize(to, component);
  return b.vector(components);
}

void narrow_colour(Builder& b, Output& output, const Machine& machine) {
  bool& narrows = output.variable.medium_precision;
  narrows &=
      output.variable.slot.builtin == Builtin::kNone && b.type(output.value).element() == kF32;
  if (!narrows) return;
  narrows = holds_only_halves(machine.attachments.format_at(output.variable.slot.index)) ||
            std::ranges::all_of(b.components(output.value),
                                [&](Value part) { return is_half(b.function(), part); });
  if (narrows) output.value = resize_components(b, Scalar::kF16, output.value);
}

// An input keeps the mark only if all that reads it narrows it.
void unmark_wide_inputs(Shader& shader) {
  const Function& function = shader.entry();
  std::vector<Variable*> inputs;
  for (Variable& variable : shader.variables) {
    if (variable.mode != Mode::kInput) continue;
    variable.medium_precision &= shader.launch.stage == Stage::kFragment &&
                                 shader.shapes[variable.shape].value.element() == kF32;
    inputs.push_back(&variable);
  }
  for (const Value user : function.all()) {
    if (function.op(user) == Op::kSwizzle || function.op(user) == Op::kFresize) continue;
    for (Value operand : function.operands(user)) {
      if (function.op(operand) == Op::kSwizzle) operand = function.operand(operand, 0);
      if (loads_io(function.op(operand)))
        inputs[function[operand].as<IoAccess>().base]->medium_precision = false;
    }
  }
}

bool has_marked(const Shader& shader, Mode mode) {
  return std::ranges::any_of(shader.variables, [&](const Variable& variable) {
    return variable.mode == mode && variable.medium_precision;
  });
}

void set_scalar(Shader& shader, Variable& variable, Scalar scalar) {
  variable.shape = shader.shapes.value(shader.shapes[variable.shape].value.with(scalar));
}

void narrow_inputs(Shader& shader) {
  for (Variable& variable : shader.variables) {
    if (variable.mode == Mode::kInput && variable.medium_precision)
      set_scalar(shader, variable, Scalar::kF16);
  }
  const auto narrow = [&](Builder& b, const Operation& load) -> Lowered {
    if (!loads_io(load.op) || !passes::variable_at(shader, load.as<IoAccess>()).medium_precision)
      return std::nullopt;
    const Value halves =
        b.emit(load.op, load.type.with(Scalar::kF16), load.operands, load.attributes);
    return resize_components(b, Scalar::kF32, halves);
  };
  lower_operations(shader, {narrow});
}

}  // namespace

bool narrow_medium_precision(Shader& shader, const Machine& machine) {
  const bool has_colours =
      shader.launch.stage == Stage::kFragment && has_marked(shader, Mode::kOutput);
  if (has_colours) {
    passes::edit_outputs(shader, [&](Builder& b, std::vector<Output>& outputs) {
      // A blend takes its two sources in one format.
      const bool is_dual = std::ranges::any_of(outputs, [](const Output& output) {
        return output.variable.slot.builtin == Builtin::kSecondColor;
      });
      for (Output& output : outputs) {
        output.variable.medium_precision &= !is_dual;
        narrow_colour(b, output, machine);
      }
    });
  }
  if (!has_marked(shader, Mode::kInput)) return has_colours;
  unmark_wide_inputs(shader);
  if (has_marked(shader, Mode::kInput)) narrow_inputs(shader);
  return true;
}

exec::Interface declared_interface(const Shader& shader) {
  exec::Interface interface = describe_interface(shader);
  for (const Variable& variable : shader.variables) {
    const bool has_row = variable.mode == Mode::kInput || variable.mode == Mode::kOutput;
    if (!has_row || !variable.medium_precision) continue;
    auto& rows = variable.mode == Mode::kInput ? interface.inputs : interface.outputs;
    rows[variable.driver_location].scalar = Scalar::kF32;
  }
  return interface;
}

}  // namespace kiln::mali
