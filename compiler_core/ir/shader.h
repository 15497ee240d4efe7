// One entry point, with all that it uses.

#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "compiler_core/exec/job.h"
#include "compiler_core/ir/function.h"

namespace kiln::ir {

// Limits, past which a shader is refused.
inline constexpr size_t kMaxInstructions = size_t{1} << 21;
inline constexpr size_t kMaxNesting = 2048;
inline constexpr uint64_t kMaxVariableComponents = uint64_t{1} << 20;
inline constexpr uint32_t kMaxLocations = 4096;
using exec::kMaxSharedBytes;
using exec::kMaxWorkgroupInvocations;
inline constexpr uint32_t kMaxScratchBytes = 1U << 20;
inline constexpr uint32_t kMaxVertices = 1024;

// Equal shapes have equal ids, and a shape's parts come before it.
class Shapes {
 public:
  // Refuses a shape that is too large or too deep.
  ShapeId add(const Shape& shape);
  ShapeId value(Type type) { return add({.value = type}); }
  ShapeId array(ShapeId element, uint32_t length) {
    return add({.length = length, .parts = {element}});
  }
  ShapeId structure(std::vector<ShapeId> members) { return add({.parts = std::move(members)}); }

  const Shape& operator[](ShapeId id) const { return entries_[index_of(id)].shape; }
  size_t size() const { return entries_.size(); }
  // An element or member, or a vector's component.
  ShapeId part(ShapeId id, size_t position) const;
  uint32_t component_count(ShapeId id) const { return entries_[index_of(id)].components; }
  // The scalars and vectors in a shape.
  uint32_t leaf_count(ShapeId id) const { return entries_[index_of(id)].leaves; }

 private:
  struct Entry {
    Shape shape;
    uint32_t leaves = 0;
    uint32_t components = 0;
    uint32_t depth = 0;
    ShapeId component{};
  };

  std::vector<Entry> entries_;
  std::map<decltype(Shape().key()), ShapeId> ids_;
};

// A local variable belongs to the invocation, whichever function names it: nothing recurses.
// The members of an interface block are separate variables.
struct Variable {
  Mode mode = Mode::kLocal;
  ShapeId shape{};

  // Where an input, output or uniform begins. Each scalar or vector in it takes the next slot, or
  // two if it has over four words; a uniform's location counts a matrix as one, see `columns`.
  exec::Slot slot;
  uint8_t first_word = 0;
  // The shape is an array over vertices, and its element is what takes the slots.
  bool per_vertex = false;
  // An array of scalars that lie four to a slot, as clip distances and tessellation levels do.
  bool compact = false;
  // The columns of each matrix, for a uniform that is a matrix or an array of them.
  uint8_t columns = 1;
  // A uniform's initialiser: its words lie in Shader::constant_data, from this byte on.
  bool has_initialiser = false;
  uint32_t initialiser = 0;
  exec::Interpolation interpolation = exec::Interpolation::kSmooth;
  exec::SamplePoint sample_point = exec::SamplePoint::kCenter;
  bool medium_precision = false;
  uint8_t stream = 0;
  // Transform feedback, if the stride is nonzero.
  uint8_t feedback_buffer = 0;
  uint32_t feedback_stride = 0;
  uint32_t feedback_offset = 0;

  // Set by assign_locations, in the units of the mode's IoLayout.
  uint32_t driver_location = 0;

  void fields(auto&& visit) {
    visit("mode", mode);
    slot.fields(visit);
    visit("component", first_word);
    visit("per_vertex", per_vertex);
    visit("compact", compact);
    visit("columns", columns);
    visit("has_initialiser", has_initialiser);
    visit("initialiser", initialiser);
    visit("interpolation", interpolation);
    visit("sample_point", sample_point);
    visit("medium_precision", medium_precision);
    visit("stream", stream);
    visit("feedback_buffer", feedback_buffer);
    visit("feedback_stride", feedback_stride);
    visit("feedback_offset", feedback_offset);
    visit("driver_location", driver_location);
  }
};

// How a mode's variables are measured: in packed 32-bit words, or in slots of four.
KILN_NAMED_ENUM(IoLayout, kUnassigned, kScalar, kVec4)

// What lowering has settled so far.
struct Lowered {
  IoLayout inputs = IoLayout::kUnassigned;
  IoLayout outputs = IoLayout::kUnassigned;
  IoLayout uniforms = IoLayout::kUnassigned;
  // Uniform buffer 0 holds the loose uniforms.
  bool uniforms_in_buffer = false;
  // If nonzero, the code is right only for subgroups of this size.
  uint8_t subgroup_size = 0;
  // A fragment shader must run once for each sample, even if it no longer shows why.
  bool per_sample = false;
  // The module asks that 32-bit subnormals be kept, which exact arithmetic alone does not show.
  bool keeps_subnormals = false;

  void fields(auto&& visit) {
    visit("inputs", inputs);
    visit("outputs", outputs);
    visit("uniforms", uniforms);
    visit("uniforms_in_buffer", uniforms_in_buffer);
    visit("subgroup_size", subgroup_size);
    visit("per_sample", per_sample);
    visit("keeps_subnormals", keeps_subnormals);
  }
};

struct Shader {
  exec::Launch launch;
  Lowered lowered;
  std::vector<exec::Binding> bindings;
  Shapes shapes;
  std::vector<Variable> variables;
  std::vector<uint8_t> constant_data;
  // Its own constant data stays empty here; describe_interface fills it in.
  exec::KernelInterface kernel;
  // A function calls only those before it. The last is the entry point.
  std::vector<Function> functions;

  const Function& entry() const { return functions.back(); }
  Function& entry() { return functions.back(); }
  const Variable& operator[](VariableId id) const { return variables[index_of(id)]; }
  const exec::Binding& operator[](BindingId id) const { return bindings[index_of(id)]; }

  // What a kernel's pointers are.
  Type address_type() const { return int_of(kernel.traits.address_bits); }

  VariableId add(const Variable& variable) {
    variables.push_back(variable);
    return static_cast<VariableId>(variables.size() - 1);
  }
  VariableId add_local(Type type) { return add(Variable{.shape = shapes.value(type)}); }
  BindingId add(const exec::Binding& binding) {
    bindings.push_back(binding);
    return static_cast<BindingId>(bindings.size() - 1);
  }
  FunctionId add(Function function) {
    functions.push_back(std::move(function));
    return static_cast<FunctionId>(functions.size() - 1);
  }
};

// A fact for each variable of a shader.
template <typename T>
using VariableMap = SideTable<VariableId, T>;

// The type that system_value gives, or void for a built-in that is not one.
Type type_of(Builtin builtin);
// Whether a system value comes from the caller, rather than from the shape of the launch.
bool is_supplied(Builtin builtin, Stage stage);

}  // namespace kiln::ir
