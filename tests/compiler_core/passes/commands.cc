#include "tests/compiler_core/passes/commands.h"

#include <absl/strings/str_split.h>

#include <map>

#include "compiler_core/passes/lowerings.h"
#include "compiler_core/passes/recipes.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/passes.h"
#include "compiler_core/targets/llvmpipe/passes.h"
#include "compiler_core/targets/mali/passes.h"
#include "compiler_core/targets/opencl/passes.h"

namespace kiln::passes {
namespace {

using namespace llvmpipe;
using namespace opencl;
using Words = std::vector<std::string>;

const Machine kMachine{
    .isa = exec::CpuIsa::kX86V3, .lanes = kTestLanes, .samples = kTestSamples, .robust = true};

const mali::Machine kMali{.attachments = {{exec::Format{37}}}, .tile_inputs = {{}}};

const intel::Machine kIntel{.generation = intel::Generation::kGen9,
                            .samples = kTestSamples,
                            .attachments = {{exec::Format{96}}}};

class Options {
 public:
  explicit Options(const Words& words) {
    for (const std::string& word : words) values_.insert(absl::StrSplit(word, '='));
  }

  bool flag(const std::string& name) const { return values_.contains(name); }
  uint32_t number(const std::string& name) const {
    return flag(name) ? std::stoul(values_.at(name)) : 0;
  }
  std::optional<WorkgroupSize> workgroup_size() const {
    return flag("x") ? std::optional(WorkgroupSize{number("x"), 1, 1}) : std::nullopt;
  }
  ScalariseOptions scalarise() const {
    if (flag("vec4")) return {.keeps_vec4 = [](ir::Op op) { return op == ir::Op::kFadd; }};
    if (!flag("pairs")) return {};
    return {[](ir::Op op) { return op == ir::Op::kFadd; }};
  }
  ScratchOptions scratch() const {
    return flag("aligned") ? ScratchOptions{.alignment = 16, .clears = true} : ScratchOptions{};
  }
  IoOptions io() const {
    return {enum_named<ir::Mode>(values_.at("mode")).value(),
            enum_named<ir::IoLayout>(values_.at("layout")).value()};
  }

 private:
  std::map<std::string, std::string> values_;
};

ir::Lowering lowering_for(const std::string& name) {
  const std::map<std::string, ir::Lowering> lowerings = {
      {"derivatives", lower_derivatives},
      {"halves", lower_halves},
      {"lerp", lower_lerp},
      {"narrow_scratch", lower_narrow_scratch},
      {"printf", lower_printf},
      {"reductions", with_option(lower_reductions, kTestLanes)},
      {"transcendentals", lower_transcendentals},

      {"constant_division", lower_constant_division},
      {"find_lsb", lower_find_lsb},
      {"float_atomics", lower_float_atomics},
      {"float_division", with_option(lower_float_division, Quotients::kApproximate)},
      {"guard_buffer_accesses", guard_buffer_accesses},
      {"high_products", lower_high_products},
      {"images", with_option(lower_images, ImageOptions{.has_quads = false})},
      {"int64", lower_int64},
      {"integer_division", lower_integer_division},
      {"lerp_fused", lower_lerp_fused},
      {"narrow_integers", widen_narrow_integers},
      {"pow", lower_pow},
      {"reductions_by_list", with_option(lower_reductions_by_list, kTestLanes)},
      {"shuffles_to_words", lower_shuffles_to_words},
      {"split_memory_accesses", split_memory_accesses},
      {"votes", lower_votes},

      {"intel::cube_directions", intel::normalise_cube_directions},
  };
  return lowerings.at(name);
}

bool lower(Shader& shader, const Words& names) {
  if (names.size() == 1) return ir::lower_operations(shader, {lowering_for(names[0])});
  if (names.size() != 2) internal_error("a test's sweep takes one or two lowerings");
  return ir::lower_operations(shader, {lowering_for(names[0]), lowering_for(names[1])});
}

bool lower_intel_io(Shader& shader) {
  return ir::lower_operations(
      shader, {with_option(intel::lower_io_to_words, std::cref(shader), std::cref(kIntel))});
}

}  // namespace

Pass pass_for(const std::string& command) {
  Words words = absl::StrSplit(command, ' ');
  const std::string name = words.front();
  words.erase(words.begin());
  const Options options(words);

#define KILN_COMMAND(pass, ...) \
  if (name == #pass) return [=](Shader& shader) { return pass(shader __VA_OPT__(, ) __VA_ARGS__); }

  KILN_COMMAND(lower, words);
  KILN_COMMAND(assign_locations, options.io());
  KILN_COMMAND(combine_atomics);
  KILN_COMMAND(demote_terminations);
  KILN_COMMAND(expand_copies);
  KILN_COMMAND(expand_indirect_refs,
               {options.number("max_bytes"), options.flag("only_where_cheaper")});
  KILN_COMMAND(extract_constant_tables);
  KILN_COMMAND(flatten_ifs, {options.number("max_cost")});
  KILN_COMMAND(forward_memory, {options.flag("robust")});
  KILN_COMMAND(fuse_multiply_add);
  KILN_COMMAND(gather_scalar_factors);
  KILN_COMMAND(hoist_invariants);
  KILN_COMMAND(inline_calls);
  KILN_COMMAND(lower_divergent_handles);
  KILN_COMMAND(lower_io, options.io());
  KILN_COMMAND(lower_pointers);
  KILN_COMMAND(lower_stage_io, ir::IoLayout::kVec4);
  KILN_COMMAND(lower_to_masks);
  KILN_COMMAND(lower_uniforms_to_buffer,
               options.flag("by_slot") ? UniformLoads::kBySlot : UniformLoads::kByByte);
  KILN_COMMAND(lower_variables_to_scratch, options.scratch());
  KILN_COMMAND(lower_vectors_to_write_masks);
  KILN_COMMAND(merge_memory_accesses, {.keeps_uniform_slots = options.flag("slots")});
  KILN_COMMAND(narrow_integers);
  KILN_COMMAND(nest_early_exits);
  KILN_COMMAND(promote_variables);
  KILN_COMMAND(propagate_conditions);
  KILN_COMMAND(read_sources_from_vectors);
  KILN_COMMAND(remove_dead_code);
  KILN_COMMAND(remove_dead_variables);
  KILN_COMMAND(scalarise, options.scalarise());
  KILN_COMMAND(shadow_outputs);
  KILN_COMMAND(single_level_exits);
  KILN_COMMAND(sink_values);
  KILN_COMMAND(split_io_into_slots);
  KILN_COMMAND(split_pointers);
  KILN_COMMAND(split_variables);
  KILN_COMMAND(type_objects);
  KILN_COMMAND(unroll_loops, {options.number("max_cost"), options.number("max_cost_if_indexing")});
  KILN_COMMAND(untranspose_products);

  KILN_COMMAND(guard_spare_lanes, kMachine);
  KILN_COMMAND(lower_discards);
  KILN_COMMAND(lower_emits);
  KILN_COMMAND(lower_interpolation, kMachine);
  KILN_COMMAND(lower_system_values, kMachine);

  KILN_COMMAND(assign_arguments);
  KILN_COMMAND(lower_global_ids,
               options.flag("rows") ? Grouping::kRowsIfUnseen : Grouping::kAsLaunched);
  KILN_COMMAND(fix_workgroup_size, options.workgroup_size());

  KILN_COMMAND(mali::lower_fragment_outputs, kMali);
  KILN_COMMAND(mali::lower_linear_varyings, kMali);
  KILN_COMMAND(mali::lower_system_values, kMali);
  KILN_COMMAND(mali::lower_transform_feedback);
  KILN_COMMAND(mali::lower_vertex_outputs, kMali);
  KILN_COMMAND(mali::narrow_medium_precision, kMali);
  KILN_COMMAND(mali::read_attachments_from_tile, kMali);

  KILN_COMMAND(intel::guard_patch_lanes);
  KILN_COMMAND(intel::hoist_repeated_inputs);
  KILN_COMMAND(intel::keep_helpers_from_float_atomics);
  KILN_COMMAND(intel::lower_emits);
  KILN_COMMAND(intel::lower_interpolation, kIntel);
  KILN_COMMAND(intel::lower_storage_formats, kIntel);
  KILN_COMMAND(intel::remove_unused_outputs, kIntel);
  KILN_COMMAND(intel::settle_launch, kIntel);
  KILN_COMMAND(lower_intel_io);

#undef KILN_COMMAND
  internal_error("no pass is called " + name);
}

}  // namespace kiln::passes
