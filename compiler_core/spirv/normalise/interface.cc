// What a request may choose in a module: its entry points and specialisation constants.

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "compiler_core/spirv/names.h"
#include "compiler_core/spirv/normalise/steps.h"
#include "compiler_core/support/refusal.h"

namespace kiln::spirv {
namespace {

using enum spv::Op;
using Kind = SpecConstant::Kind;

Stage stage_of(spv::ExecutionModel model) {
  using enum spv::ExecutionModel;
  switch (model) {
    case Vertex: return Stage::kVertex;
    case TessellationControl: return Stage::kTessControl;
    case TessellationEvaluation: return Stage::kTessEvaluation;
    case Geometry: return Stage::kGeometry;
    case Fragment: return Stage::kFragment;
    case GLCompute: return Stage::kCompute;
    case Kernel: return Stage::kKernel;
    case TaskNV:
    case TaskEXT: return Stage::kTask;
    case MeshNV:
    case MeshEXT: return Stage::kMesh;
    case RayGenerationKHR:
    case IntersectionKHR:
    case AnyHitKHR:
    case ClosestHitKHR:
    case MissKHR:
    case CallableKHR: return Stage::kRayTracing;
    default: refuse_unsupported("the execution model " + name_of(model) + " is not supported");
  }
}

SpecConstant describe_constant(const Draft& draft, Id id, SpecId spec_id) {
  const Instruction constant = draft.definition_of(id);
  if (constant.op() == OpSpecConstantTrue || constant.op() == OpSpecConstantFalse) {
    return {spec_id, Kind::kBool, 1, constant.op() == OpSpecConstantTrue};
  }
  const Instruction type = draft.type_of(id);
  if (constant.op() != OpSpecConstant || (type.op() != OpTypeInt && type.op() != OpTypeFloat)) {
    refuse_invalid(draft.describe(id) + " has a SpecId but is no scalar specialisation constant");
  }
  const Kind kind = type.op() == OpTypeFloat ? Kind::kFloat
                    : type[3] != 0           ? Kind::kSigned
                                             : Kind::kUnsigned;
  const uint32_t bits = type[2];
  if (!std::has_single_bit(bits) || bits < (kind == Kind::kFloat ? 16 : 8) || bits > 64) {
    refuse_unsupported(absl::StrCat("specialisation constants of ", bits, " bits"));
  }
  const uint64_t high = constant.size() > 4 ? constant[4] : 0;
  const uint64_t value = (high << 32 | constant[3]) & UINT64_MAX >> (64 - bits);
  return {spec_id, kind, static_cast<uint8_t>(bits), value};
}

}  // namespace

std::vector<EntryPoint> list_entry_points(const Draft& draft) {
  std::vector<EntryPoint> entry_points;
  for (const Place place : draft.sections.entry_points) {
    const Instruction entry_point = draft[place];
    entry_points.push_back(
        {std::string(entry_point.string(3)), stage_of(entry_point.as<spv::ExecutionModel>(1))});
  }
  return entry_points;
}

std::vector<SpecConstant> list_spec_constants(const Draft& draft) {
  std::vector<SpecConstant> constants;
  for (const Place place : draft.sections.decorations) {
    const Instruction decoration = draft[place];
    if (decorates_with(decoration, spv::Decoration::SpecId)) {
      constants.push_back(describe_constant(draft, decoration.id(1), decoration.as<SpecId>(3)));
    }
  }
  std::ranges::sort(constants, {}, &SpecConstant::id);
  return constants;
}

}  // namespace kiln::spirv
