// A table's entry costs code nothing, and a bindless handle costs a register and an addition. So
// single descriptors take the tables first, and arrays have what is left.

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "compiler_core/ir/io_layout.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/passes.h"
#include "compiler_core/targets/intel/resources.h"

namespace kiln::intel {
namespace {

using namespace ir;
using exec::Binding;
using exec::ResourceKind;

// Intel's runtime has no more.
constexpr uint32_t kKernelSamplers = 16;
constexpr uint32_t kCopies = 2;

struct Uses {
  bool is_used = false;
  // Its handle meets others in a select, a param or a result.
  bool is_chosen = false;
};

SideTable<BindingId, Uses> find_uses(const Shader& shader) {
  SideTable<BindingId, Uses> uses(shader.bindings);
  const Function& function = shader.entry();
  for (const Value user : function.all()) {
    const Op op = function.op(user);
    if (op == Op::kResource) uses[function[user].as<BindingRef>().binding].is_used = true;
    if (op != Op::kSelect && !has(op, kStructural)) continue;
    for (const Value operand : function.operands(user)) {
      if (function.op(operand) == Op::kResource)
        uses[function[operand].as<BindingRef>().binding].is_chosen = true;
    }
  }
  return uses;
}

uint32_t count_render_targets(const Shader& shader) {
  if (shader.launch.stage != Stage::kFragment) return 0;
  uint32_t count = 1;
  for (const Variable& variable : shader.variables) {
    if (variable.mode == Mode::kOutput && variable.slot.builtin == Builtin::kNone)
      count = std::max(count, variable.slot.index + io_size(shader, variable, IoLayout::kVec4));
  }
  return count;
}

class Table {
 public:
  Table(uint32_t first, uint32_t limit) : next_(first), limit_(limit) {}

  uint32_t next() const { return next_; }
  Place take(uint32_t count) {
    if (count == 0 || count > limit_ - next_) return {Heap::kBindless};
    return {Heap::kTable, std::exchange(next_, next_ + count)};
  }

 private:
  uint32_t next_;
  const uint32_t limit_;
};

// lower_storage_formats declares a view after the binding that it shows.
exec::Format view_format(std::span<const Binding> earlier, const Binding& binding,
                         Generation generation) {
  const bool is_view = binding.kind == ResourceKind::kStorageImage &&
                       std::ranges::any_of(earlier, [&](const Binding& other) {
                         return other.set == binding.set && other.binding == binding.binding &&
                                other.format != binding.format &&
                                unreadable_format(other, generation) != nullptr;
                       });
  return is_view ? exec::format_from_spirv(binding.format).value_or(exec::Format{})
                 : exec::Format{};
}

}  // namespace

BindingTable place_bindings(const Shader& shader, const Machine& machine) {
  const bool is_kernel = shader.launch.stage == Stage::kKernel;
  const auto uses = find_uses(shader);
  BindingTable table{std::vector<Placement>(shader.bindings.size()), count_render_targets(shader)};
  const bool is_haswell = machine.generation == Generation::kGen7;
  const uint32_t entries = is_haswell ? kScratchEntry : kBindingTableEntries;
  Table surfaces(table.render_targets, entries - (is_kernel ? 0 : kCopies));
  Table samplers(0, is_kernel ? kKernelSamplers : kSamplerTableEntries);

  for (const bool takes_arrays : {false, true}) {
    for (size_t i = 0; i < shader.bindings.size(); ++i) {
      const Binding& binding = shader.bindings[i];
      const Uses use = uses[static_cast<BindingId>(i)];
      if (!use.is_used || takes_arrays == (binding.count == 1)) continue;
      Placement& placement = table.placements[i];
      if (binding.kind != ResourceKind::kSampler) placement.surface = surfaces.take(binding.count);
      if (has_sampler(binding)) placement.sampler = samplers.take(binding.count);
      placement.view =
          view_format(std::span(shader.bindings).first(i), binding, machine.generation);

      if (placement.surface.heap != Heap::kBindless && placement.sampler.heap != Heap::kBindless)
        continue;
      if (is_kernel) {
        refuse_over_limit(absl::StrCat("a kernel uses over ", kBindingTableEntries, " images or ",
                                       kKernelSamplers, " samplers"));
      }
      if (is_haswell && binding.count != 0) {
        refuse_over_limit(absl::StrCat("the shader uses over ", entries - kCopies, " surfaces or ",
                                       kSamplerTableEntries,
                                       " samplers, which is Haswell's limit"));
      }
      if (use.is_chosen)
        refuse_unsupported("Intel targets do not support a choice among bindless descriptors");
    }
  }
  table.first_spare = surfaces.next();
  return table;
}

}  // namespace kiln::intel
