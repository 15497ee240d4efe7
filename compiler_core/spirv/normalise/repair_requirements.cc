// Declares what a module uses but does not ask for: a version, extensions, a fragment's origin.

#include <algorithm>
#include <array>
#include <set>

#include "compiler_core/spirv/normalise/steps.h"

namespace kiln::spirv {
namespace {

using enum spv::Op;
using Extensions = std::set<std::string, std::less<>>;

constexpr uint32_t kVersion13 = version_word(1, 3);
constexpr uint32_t kVersion14 = version_word(1, 4);

// The grammar does not say which versions these extensions need.
constexpr std::pair<std::string_view, uint32_t> kVersionOfExtension[] = {
    {"SPV_KHR_vulkan_memory_model", kVersion13},
    {"SPV_KHR_workgroup_memory_explicit_layout", kVersion14},
    {"SPV_EXT_mesh_shader", kVersion14},
    {"SPV_NV_shader_invocation_reorder", kVersion14},
};

// A global variable that interfaces list only from SPIR-V 1.4 on.
bool is_resource(Instruction instruction) {
  if (instruction.op() != OpVariable) return false;
  const auto storage = instruction.as<spv::StorageClass>(3);
  return storage != spv::StorageClass::Input && storage != spv::StorageClass::Output;
}

bool lists_resources(const Draft& draft) {
  bool found = false;
  for (const Place place : draft.sections.entry_points) {
    draft.for_each_id(place, [&](Id id) { found |= is_resource(draft.definition_of(id)); });
  }
  return found;
}

bool converts_unsigned_constants_too_early(const Draft& draft) {
  if (draft.version() >= kVersion14 || draft.declares(spv::Capability::Kernel)) return false;
  return std::ranges::any_of(draft.sections.declarations, [&](Place place) {
    return draft[place].op() == OpSpecConstantOp && draft[place].as<spv::Op>(3) == OpUConvert;
  });
}

bool selects_whole_composite(const Draft& draft, Instruction instruction) {
  if (instruction.op() != OpSelect) return false;
  const spv::Op result = draft.definition_of(instruction.id(1)).op();
  if (result == OpTypeVector) return draft.type_of(instruction.id(3)).op() == OpTypeBool;
  return result == OpTypeMatrix || result == OpTypeArray || result == OpTypeStruct;
}

// SPIR-V 1.4 allowed new uses of old instructions, which the grammar does not show.
bool uses_freedoms_of_14(const Draft& draft) {
  if (lists_resources(draft)) return true;
  return std::ranges::any_of(draft.sections.functions, [&](const Places& function) {
    return std::ranges::any_of(
        function, [&](Place place) { return selects_whole_composite(draft, draft[place]); });
  });
}

uint32_t needed_version(const Draft& draft, const Extensions& extensions) {
  uint32_t version = draft.version();
  for (const Term* term : draft.newer_terms()) {
    if (term->extensions.empty()) version = std::max(version, term->version);
  }
  for (const auto& [name, needed] : kVersionOfExtension) {
    if (extensions.contains(name)) version = std::max(version, needed);
  }
  return version < kVersion14 && uses_freedoms_of_14(draft) ? kVersion14 : version;
}

Extensions missing_extensions(const Draft& draft, const Extensions& declared) {
  const auto is_declared = [&](std::string_view name) { return declared.contains(name); };
  Extensions missing;
  for (const Term* term : draft.newer_terms()) {
    if (!term->extensions.empty() && std::ranges::none_of(term->extensions, is_declared)) {
      missing.emplace(term->extensions.front());
    }
  }
  // Version 1.4 would allow it too, but has no BufferBlock.
  if (converts_unsigned_constants_too_early(draft)) missing.emplace("SPV_AMD_gpu_shader_int16");
  return missing;
}

// An interface may list more than its entry point uses.
void list_resources_in_interfaces(Draft& draft) {
  std::vector<uint32_t> resources;
  for (const Place place : draft.sections.declarations) {
    if (is_resource(draft[place])) resources.push_back(draft[place][2]);
  }
  for (Place& entry_point : draft.sections.entry_points) {
    const std::span<const uint32_t> listed = draft[entry_point].words_from(1);
    std::vector<uint32_t> operands(listed.begin(), listed.end());
    operands.insert(operands.end(), resources.begin(), resources.end());
    entry_point = draft.append(OpEntryPoint, operands);
  }
}

}  // namespace

void add_missing_origins(Draft& draft) {
  absl::flat_hash_set<Id> has_origin;
  for (const Place place : draft.sections.execution_modes) {
    const auto mode = draft[place].as<spv::ExecutionMode>(2);
    if (mode == spv::ExecutionMode::OriginUpperLeft ||
        mode == spv::ExecutionMode::OriginLowerLeft) {
      has_origin.insert(draft[place].id(1));
    }
  }
  for (const Place place : draft.sections.entry_points) {
    const Instruction entry_point = draft[place];
    if (entry_point.as<spv::ExecutionModel>(1) != spv::ExecutionModel::Fragment ||
        has_origin.contains(entry_point.id(2))) {
      continue;
    }
    // The only origin that Vulkan has.
    const std::array operands = {entry_point[2],
                                 static_cast<uint32_t>(spv::ExecutionMode::OriginUpperLeft)};
    draft.sections.execution_modes.push_back(draft.append(OpExecutionMode, operands));
  }
}

void declare_requirements(Draft& draft) {
  Extensions extensions;
  for (const Place place : draft.sections.extensions) extensions.emplace(draft[place].string(1));
  for (const std::string& name : missing_extensions(draft, extensions)) {
    draft.sections.extensions.push_back(draft.append(OpExtension, string_words(name)));
    extensions.insert(name);
  }

  const uint32_t version = needed_version(draft, extensions);
  if (draft.version() < kVersion14 && version >= kVersion14) list_resources_in_interfaces(draft);
  draft.set_version(version);
}

}  // namespace kiln::spirv
