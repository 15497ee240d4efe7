#include "compiler_core/spirv/translate/interface.h"

#include <algorithm>

#include "compiler_core/ir/io_layout.h"
#include "compiler_core/spirv/names.h"
#include "compiler_core/support/refusal.h"

namespace kiln::spirv::to_ir {
namespace {

using exec::Builtin;
using ir::Mode;
using spv::BuiltIn;
using spv::Decoration;
using Kind = Type::Kind;

// A built-in that goes from one stage to the next, or out of a fragment shader.
struct Passed {
  enum class Form : uint8_t { kValue, kArray };

  BuiltIn built_in;
  Builtin slot;
  ir::Type type;
  Form form = Form::kValue;
};

constexpr Passed kPassed[] = {
    {BuiltIn::Position, Builtin::kPosition, ir::kF32.widened(4)},
    {BuiltIn::PointSize, Builtin::kPointSize, ir::kF32},
    {BuiltIn::ClipDistance, Builtin::kClipDistance, ir::kF32, Passed::Form::kArray},
    {BuiltIn::CullDistance, Builtin::kCullDistance, ir::kF32, Passed::Form::kArray},
    {BuiltIn::Layer, Builtin::kLayer, ir::kI32},
    {BuiltIn::ViewportIndex, Builtin::kViewportIndex, ir::kI32},
    {BuiltIn::PrimitiveId, Builtin::kPrimitiveId, ir::kI32},
    {BuiltIn::TessLevelOuter, Builtin::kTessLevelOuter, ir::kF32, Passed::Form::kArray},
    {BuiltIn::TessLevelInner, Builtin::kTessLevelInner, ir::kF32, Passed::Form::kArray},
    {BuiltIn::PrimitiveShadingRateKHR, Builtin::kPrimitiveShadingRate, ir::kI32},
    {BuiltIn::FragDepth, Builtin::kFragDepth, ir::kF32},
    {BuiltIn::FragStencilRefEXT, Builtin::kFragStencil, ir::kI32},
    {BuiltIn::SampleMask, Builtin::kSampleMask, ir::kI32, Passed::Form::kArray},
};

// Null for a system value.
const Passed* find_passed(BuiltIn built_in, Mode mode) {
  if (mode == Mode::kInput &&
      (built_in == BuiltIn::PrimitiveId || built_in == BuiltIn::SampleMask)) {
    return nullptr;
  }
  const Passed* found = std::ranges::find(kPassed, built_in, &Passed::built_in);
  if (found != std::end(kPassed)) return found;
  if (mode == Mode::kInput) return nullptr;
  refuse_unsupported("the built-in output " + name_of(built_in) + " is not supported");
}

void place_built_in(const Passed& passed, const Type& type, ir::Variable& variable) {
  variable.slot.builtin = passed.slot;
  variable.compact = passed.form == Passed::Form::kArray;
  const Type& value = type.is_array() ? *type.element : type;
  if (type.is_array() != variable.compact || value.value != passed.type) {
    refuse_invalid("the built-in " + name_of(passed.built_in) + " has the wrong type");
  }
}

bool belongs_to_vertex(BuiltIn built_in) {
  return built_in == BuiltIn::Position || built_in == BuiltIn::PointSize ||
         built_in == BuiltIn::ClipDistance || built_in == BuiltIn::CullDistance;
}

bool sees_many_vertices(Stage stage, Mode mode) {
  return stage == Stage::kTessControl ||
         (mode == Mode::kInput && (stage == Stage::kTessEvaluation || stage == Stage::kGeometry));
}

}  // namespace

Port Interface::select(const Builder& b, Id variable, Values& indices) {
  Declaration& declaration = declaration_of(variable);
  size_t member = 0;
  if (declaration.is_split) {
    const size_t position = declaration.vertices != 0 ? 1 : 0;
    if (indices.size() <= position) {
      refuse_unsupported("the whole block " + catalogue_.describe(variable) + " is passed on");
    }
    member = b.constant_of(indices[position]).value();
    indices.erase(indices.begin() + position);
  }
  return port_of(declaration, declaration.parts[member]);
}

void Interface::add_declared_outputs() {
  for (const uint32_t listed : catalogue_.interface()) {
    if (types_.of_value(Id{listed}).storage != spv::StorageClass::Output) continue;
    Declaration& declaration = declaration_of(Id{listed});
    for (Part& part : declaration.parts) {
      if (!catalogue_.has(part.subject, Decoration::BuiltIn)) port_of(declaration, part);
    }
  }
}

Interface::Declaration& Interface::declaration_of(Id variable) {
  const auto [entry, is_new] = declarations_.try_emplace(variable);
  Declaration& declaration = entry->second;
  if (!is_new) return declaration;

  const Type& pointer = types_.of_value(variable);
  declaration.variable = variable;
  declaration.mode = pointer.storage == spv::StorageClass::Input ? Mode::kInput : Mode::kOutput;
  const Type* type = pointer.element;
  if (type->has_opaque) refuse_invalid(catalogue_.describe(variable) + " passes on an image");
  if (is_per_vertex(declaration, *type)) {
    if (type->kind != Kind::kArray) {
      refuse_invalid(catalogue_.describe(variable) + " must be an array over vertices");
    }
    if (type->length > ir::kMaxVertices) {
      refuse_over_limit("an array has more than " + std::to_string(ir::kMaxVertices) + " vertices");
    }
    declaration.vertices = type->length;
    type = type->element;
  }
  if (type->kind == Kind::kStruct) {
    split(declaration, *type);
  } else {
    declaration.parts.push_back({variable, type, catalogue_.find(variable, Decoration::Location),
                                 catalogue_.find(variable, Decoration::Offset)});
  }
  return declaration;
}

bool Interface::is_per_vertex(const Declaration& declaration, const Type& type) const {
  const auto is_marked = [&](Decoration decoration) {
    return catalogue_.has(declaration.variable, decoration) ||
           catalogue_.has({type.without_arrays().id, 0}, decoration);
  };
  if (is_marked(Decoration::PerVertexKHR)) return true;
  if (!sees_many_vertices(shader_.launch.stage, declaration.mode)) return false;
  const auto built_in = catalogue_.find(declaration.variable, Decoration::BuiltIn);
  return built_in ? belongs_to_vertex(static_cast<BuiltIn>(*built_in))
                  : !is_marked(Decoration::Patch);
}

// A member without a place of its own follows the one before, in slots and in captured bytes.
void Interface::split(Declaration& declaration, const Type& block) {
  declaration.is_split = true;
  std::optional<uint32_t> location = catalogue_.find(declaration.variable, Decoration::Location);
  std::optional<uint32_t> captured = catalogue_.find(declaration.variable, Decoration::Offset);
  for (uint32_t i = 0; i < block.length; ++i) {
    const Subject member(block.id, i);
    const Type& type = block.part(i);
    if (const auto own = catalogue_.find(member, Decoration::Location)) location = own;
    if (captured) captured = round_up(*captured, type.widest_scalar);
    const std::optional<uint32_t> own_offset = catalogue_.find(member, Decoration::Offset);
    declaration.parts.push_back({member, &type, location, own_offset ? own_offset : captured});

    const auto size_in = [&](ir::IoLayout layout) {
      return ir::io_size(shader_.shapes, types_.shape_of(type), layout);
    };
    if (location && *location < ir::kMaxLocations) *location += size_in(ir::IoLayout::kVec4);
    if (captured) *captured += size_in(ir::IoLayout::kScalar) * sizeof(uint32_t);
  }
}

Port Interface::port_of(const Declaration& declaration, Part& part) {
  if (part.port) return *part.port;
  const std::optional<uint32_t> decorated = catalogue_.find(part.subject, Decoration::BuiltIn);
  Port port{.built_in = decorated ? static_cast<BuiltIn>(*decorated) : BuiltIn::Max};
  const Passed* passed = decorated ? find_passed(port.built_in, declaration.mode) : nullptr;
  if (!decorated || passed != nullptr) {
    ir::Variable variable = describe(declaration, part);
    if (passed != nullptr) {
      place_built_in(*passed, *part.type, variable);
    } else {
      place_user_variable(declaration, part, variable);
    }
    port.variable = shader_.add(variable);
    if (declaration.mode == Mode::kInput) {
      uint32_t& vertices = shader_.launch.input_vertices;
      vertices = std::max(vertices, declaration.vertices);
    }
  } else if (declaration.vertices != 0) {
    refuse_invalid("the built-in " + name_of(port.built_in) + " is in an array over vertices");
  }
  part.port = port;
  return port;
}

// A member inherits from its variable. An array of blocks stays whole, and takes its members' own.
std::optional<uint32_t> Interface::find(const Declaration& declaration, const Part& part,
                                        Decoration decoration) const {
  if (const auto own = catalogue_.find(part.subject, decoration)) return own;
  if (const auto inherited = catalogue_.find(declaration.variable, decoration)) return inherited;
  const Type& block = part.type->without_arrays();
  return catalogue_.find({block.id, 0}, decoration);
}

ir::Variable Interface::describe(const Declaration& declaration, const Part& part) {
  const auto number = [&](Decoration decoration) {
    return find(declaration, part, decoration).value_or(0);
  };
  const auto has = [&](Decoration decoration) {
    return find(declaration, part, decoration).has_value();
  };
  ir::Variable variable{.mode = declaration.mode,
                        .shape = types_.shape_of(*part.type),
                        .per_vertex = declaration.vertices != 0,
                        .medium_precision = has(Decoration::RelaxedPrecision),
                        .stream = static_cast<uint8_t>(number(Decoration::Stream))};
  if (variable.per_vertex) {
    variable.shape = shader_.shapes.array(variable.shape, declaration.vertices);
  }
  if (has(Decoration::NoPerspective)) variable.interpolation = exec::Interpolation::kNoPerspective;
  if (has(Decoration::Flat)) variable.interpolation = exec::Interpolation::kFlat;
  if (has(Decoration::Centroid)) variable.sample_point = exec::SamplePoint::kCentroid;
  if (has(Decoration::Sample)) variable.sample_point = exec::SamplePoint::kSample;
  if (declaration.mode == Mode::kOutput && part.feedback_offset) {
    variable.feedback_buffer = number(Decoration::XfbBuffer);
    variable.feedback_stride = number(Decoration::XfbStride);
    variable.feedback_offset = *part.feedback_offset;
  }
  return variable;
}

// An array of blocks is one variable, which has one way to interpolate.
void Interface::require_one_interpolation(Id variable, const Type& block) const {
  for (const Decoration qualifier :
       {Decoration::Flat, Decoration::NoPerspective, Decoration::Centroid, Decoration::Sample}) {
    for (uint32_t i = 1; i < block.members.size(); ++i) {
      if (catalogue_.has({block.id, i}, qualifier) != catalogue_.has({block.id, 0}, qualifier)) {
        refuse_unsupported("the array of blocks " + catalogue_.describe(variable) +
                           " has members that interpolate differently");
      }
    }
  }
}

void Interface::place_user_variable(const Declaration& declaration, const Part& part,
                                    ir::Variable& variable) const {
  const auto name = [&] { return catalogue_.describe(declaration.variable); };
  if (!part.location) refuse_invalid("the interface variable " + name() + " has no Location");
  const uint64_t slots = ir::io_size(shader_, variable, ir::IoLayout::kVec4);
  if (*part.location + slots > ir::kMaxLocations) {
    refuse_over_limit(name() + " lies past location " + std::to_string(ir::kMaxLocations - 1));
  }
  variable.slot.index = *part.location;

  const uint32_t component = find(declaration, part, Decoration::Component).value_or(0);
  const Type& value = part.type->without_arrays();
  if (component != 0 && (!value.is_leaf() || uint64_t{component} + ir::io_words(value.value) > 4)) {
    refuse_invalid(name() + " does not fit its location from the Component that it is given");
  }
  variable.first_word = component;
  if (shader_.launch.stage == Stage::kFragment)
    require_one_interpolation(declaration.variable, value);
  if (find(declaration, part, Decoration::Index) == 1)
    variable.slot.builtin = Builtin::kSecondColor;
}

}  // namespace kiln::spirv::to_ir
