// A fragment shader's inputs and outputs, as the varying unit and the tile buffer have them.

#include <algorithm>
#include <map>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/io_slots.h"
#include "compiler_core/passes/lowerings.h"
#include "compiler_core/targets/mali/passes.h"

namespace kiln::mali {
namespace {

using namespace ir;
using passes::Lowered;
using passes::Output;

// The order in which the hardware takes them.
auto rank_of(exec::Slot slot) {
  constexpr std::array kOrder = {Builtin::kSampleMask, Builtin::kFragDepth, Builtin::kFragStencil,
                                 Builtin::kNone, Builtin::kSecondColor};
  return std::pair(std::ranges::find(kOrder, slot.builtin) - kOrder.begin(), slot.index);
}

const TileInput* find_tile_input(const exec::Binding& binding, const Machine& machine) {
  const auto found = std::ranges::find_if(machine.tile_inputs, [&](const TileInput& input) {
    return input.set == binding.set && input.binding == binding.binding;
  });
  if (found == machine.tile_inputs.end()) return nullptr;
  if (binding.count != 1 || binding.multisampled)
    refuse_unsupported("a tile input that is an array, or has several samples");
  return &*found;
}

}  // namespace

bool read_attachments_from_tile(Shader& shader, const Machine& machine) {
  std::map<std::pair<uint32_t, Scalar>, VariableId> inputs;
  const auto lower = [&](Builder& b, const Operation& read) -> Lowered {
    const auto access = read.as<ImageAccess>();
    if (read.op != Op::kImage || access.op != ImageOp::kRead ||
        access.dim != exec::ImageDim::kSubpass)
      return std::nullopt;
    const Instr& handle = b.function()[read[0]];
    if (handle.op != Op::kResource) refuse_unsupported("a choice among input attachments");
    const TileInput* input = find_tile_input(shader[handle.as<BindingRef>().binding], machine);
    if (input == nullptr) return std::nullopt;

    const auto [entry, is_new] = inputs.try_emplace({input->attachment, read.type.scalar()});
    if (is_new) {
      entry->second = shader.add(
          Variable{.mode = Mode::kInput,
                   .shape = shader.shapes.value(read.type),
                   .slot = {Builtin::kAttachment, static_cast<uint16_t>(input->attachment)},
                   .interpolation = exec::Interpolation::kFlat});
    }
    return b.load_var(read.type, b.var(entry->second));
  };
  return !machine.tile_inputs.empty() && lower_operations(shader, {lower});
}

bool lower_linear_varyings(Shader& shader, const Machine& machine) {
  constexpr auto kLinear = exec::Interpolation::kNoPerspective;
  const auto lower = [&](Builder& b, const Operation& load) -> Lowered {
    if (!passes::loads_io(load.op)) return std::nullopt;
    const Variable& variable = passes::variable_at(shader, load.as<IoAccess>());
    if (variable.interpolation != kLinear || !is_float(load.type.scalar())) return std::nullopt;
    // Only the centre's w is at hand.
    if (load.op == Op::kInterpolateIo ||
        (machine.samples > 1 && variable.sample_point != exec::SamplePoint::kCenter)) {
      refuse_unsupported("Mali targets interpolate a noperspective input only at a pixel's centre");
    }
    return passes::scale_components(b, b.emit(load),
                                    b.extract(b.system_value(Builtin::kFragCoord), 3));
  };
  return std::ranges::count(shader.variables, kLinear, &Variable::interpolation) != 0 &&
         lower_operations(shader, {lower});
}

bool lower_fragment_outputs(Shader& shader, const Machine& machine) {
  std::vector<exec::Slot> slots;
  for (const Variable& variable : shader.variables) {
    if (variable.mode == Mode::kOutput) slots.push_back(variable.slot);
  }
  const auto is_dropped = [&](exec::Slot slot) {
    if (slot.builtin == Builtin::kNone) return machine.attachments.ignore(slot.index);
    return shader.launch.early_fragment_tests &&
           (slot.builtin == Builtin::kFragDepth || slot.builtin == Builtin::kFragStencil);
  };
  if (std::ranges::is_sorted(slots, {}, rank_of) && std::ranges::none_of(slots, is_dropped))
    return false;
  passes::edit_outputs(shader, [&](Builder&, std::vector<Output>& outputs) {
    std::erase_if(outputs, [&](const Output& output) { return is_dropped(output.variable.slot); });
    std::ranges::sort(outputs, {},
                      [](const Output& output) { return rank_of(output.variable.slot); });
  });
  return true;
}

}  // namespace kiln::mali
