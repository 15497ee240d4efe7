#include "compiler_core/targets/opencl/opencl.h"

#include "compiler_core/passes/system_values.h"
#include "compiler_core/targets/opencl/passes.h"

namespace kiln::opencl {

using namespace passes;
using ir::Shader;

void lower_kernel(Pipeline& pipeline, Library& library, const Device& device,
                  std::optional<WorkgroupSize> size) {
  const bool forbids_rows = size && device.grouping == Grouping::kRowsIfUnseen;
  KILN_PASS(pipeline, lower_global_ids, forbids_rows ? Grouping::kAsLaunched : device.grouping);
  KILN_PASS(pipeline, fix_workgroup_size, size);

  // The translator has structured the control flow and classified the arguments.
  if (pipeline.run("link_library", [&](Shader& shader) { return library.link(shader); })) {
    KILN_PASS(pipeline, inline_calls);
    promote_to_scalars(pipeline);
  }
  if (device.divides_by_reciprocal) pipeline.lower("scale_division", {scale_division});
  const Shader& kernel = pipeline.shader();
  const bool is_for_intel = device.runtime == Runtime::kIntel;
  if (kernel.entry().contains(ir::Op::kPrintf)) {
    const ir::Lowering tagged = with_option(lower_tagged_printf, std::cref(kernel));
    pipeline.lower("lower_printf", {is_for_intel ? tagged : lower_printf});
  }
  if (is_for_intel) {
    pipeline.lower("lower_range", {with_option(lower_workgroup_values, kernel.launch),
                                   with_option(lower_range_to_words, kernel.launch)});
  }

  KILN_PASS(pipeline, scalarise);
  if (device.optimise) {
    optimise(pipeline, *device.optimise);
    // Unrolling shows where more pointers lead.
    if (promote_objects(pipeline)) KILN_PASS(pipeline, scalarise);
  }

  KILN_PASS(pipeline, lower_pointers);
  KILN_PASS(pipeline, narrow_integers);
  KILN_PASS(pipeline, remove_dead_code);
  if (device.optimise) optimise(pipeline, *device.optimise);

  // Last, so that the tables hold only what is still used.
  KILN_PASS(pipeline, assign_arguments, device.runtime);
  KILN_PASS(pipeline, remove_dead_variables);
}

}  // namespace kiln::opencl
