#include "compiler_core/preprocessed.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <bit>

#include "compiler_core/exec/sound_interface.h"
#include "compiler_core/ir/io_layout.h"
#include "compiler_core/ir/refs.h"
#include "compiler_core/passes/value_facts.h"
#include "compiler_core/support/refusal.h"

namespace kiln {
namespace {

using namespace ir;
using enum Stage;

void require(bool holds, const char* otherwise) {
  if (!holds) refuse_invalid(absl::StrCat("the shader is malformed: ", otherwise));
}

void require_unlowered(bool holds) {
  if (!holds) refuse_invalid("the IR has been lowered, and is not as preprocessing leaves it");
}

void require_in_stage(bool holds, Stage stage, const char* kind, std::string_view name) {
  if (holds) return;
  refuse_invalid(absl::StrCat("the ", std::string(name_of(stage)), " stage has no ", kind, " '",
                              std::string(name), "'"));
}

bool has_system_value(Stage stage, Builtin builtin) {
  using enum Builtin;
  switch (builtin) {
    case kDeviceIndex:
    case kSubgroupSize:
    case kLane: return true;
    case kViewIndex: return !runs_as_grid(stage);
    case kPrimitiveId: return stage > kVertex && stage <= kFragment;
    case kInvocationId: return stage == kTessControl || stage == kGeometry;
    case kPatchVertices: return stage == kTessControl || stage == kTessEvaluation;
    case kTessCoord: return stage == kTessEvaluation;
    case kSampleMask: return stage == kFragment;
    case kWorkgroupSize:
    case kLiveLanes: return stage == kKernel;
    case kGlobalId: return false;
    default: break;
  }
  if (builtin >= kWorkgroupCount) return runs_as_grid(stage);
  if (builtin >= kFragCoord) return stage == kFragment && builtin < kViewportScale;
  return stage == kVertex;
}

bool has_variable(Stage stage, Mode mode, Builtin builtin) {
  using enum Builtin;
  const bool is_output = mode == Mode::kOutput;
  if (mode == Mode::kLocal) return builtin == kNone;
  if (mode == Mode::kUniform) return builtin == kNone && stage != kKernel;
  if (runs_as_grid(stage)) return false;
  if (builtin == kNone) return true;
  if (stage == kFragment && is_output) return builtin >= kFragDepth && builtin <= kSecondColor;
  if (stage == kFragment) return builtin >= kClipDistance && builtin <= kViewportIndex;
  if (builtin <= kCullDistance) return is_output || stage != kVertex;
  if (builtin == kTessLevelOuter || builtin == kTessLevelInner)
    return stage == (is_output ? kTessControl : kTessEvaluation);
  if (builtin == kPrimitiveId) return is_output && stage == kGeometry;
  return is_output && stage != kTessControl && builtin <= kPrimitiveShadingRate;
}

bool has_type_of_builtin(const Shapes& shapes, const Variable& variable) {
  using enum Builtin;
  ShapeId id = variable.per_vertex ? shapes.part(variable.shape, 0) : variable.shape;
  if (variable.compact) id = shapes.part(id, 0);
  const Type type = shapes[id].value;
  const Builtin builtin = variable.slot.builtin;
  if (builtin == kNone || builtin == kSecondColor) return !variable.compact;
  if (variable.slot.index != 0 || variable.first_word != 0) return false;
  switch (builtin) {
    case kClipDistance:
    case kCullDistance:
    case kTessLevelOuter:
    case kTessLevelInner: return variable.compact && type == kF32;
    case kSampleMask: return variable.compact && type == kI32;
    case kPosition: return !variable.compact && type == kF32.widened(4);
    case kPointSize:
    case kFragDepth: return !variable.compact && type == kF32;
    default: return !variable.compact && type == kI32;
  }
}

void check_variable(const Shader& shader, const Variable& variable) {
  const Stage stage = shader.launch.stage;
  const bool is_input = variable.mode == Mode::kInput;
  const Builtin builtin = variable.slot.builtin;
  require_in_stage(has_variable(stage, variable.mode, builtin), stage,
                   is_input ? "input" : "output",
                   builtin == Builtin::kNone ? "variable" : name_of(builtin));
  require(has_type_of_builtin(shader.shapes, variable), "a built-in has the wrong type");
  if (variable.stream >= 4) refuse_over_limit("a geometry shader has more than 4 streams");
  require(!variable.has_initialiser || variable.mode == Mode::kUniform, "only uniforms have data");
  if (variable.per_vertex) {
    require_in_stage(
        is_input ? stage != kVertex : variable.mode == Mode::kOutput && stage == kTessControl,
        stage, "array over", "vertices");
    const uint32_t vertices = shader.shapes[variable.shape].length;
    require(vertices <= (is_input ? shader.launch.input_vertices : kMaxVertices),
            "an array has too many vertices");
  }
  if ((is_input || variable.mode == Mode::kOutput) &&
      variable.slot.index + uint64_t{io_size(shader, variable, IoLayout::kVec4)} > kMaxLocations) {
    refuse_over_limit(absl::StrCat("a variable reaches past location ", kMaxLocations - 1));
  }
  if (variable.first_word == 0) return;
  ShapeId leaf = variable.shape;
  while (shader.shapes[leaf].is_array()) leaf = shader.shapes.part(leaf, 0);
  require(shader.shapes[leaf].is_value() &&
              variable.first_word + io_words(shader.shapes[leaf].value) <= 4,
          "a variable does not fit its slot");
}

void check_kernel(const Shader& shader) {
  const exec::KernelInterface& kernel = shader.kernel;
  const uint32_t bits = kernel.traits.address_bits;
  if (shader.launch.stage != kKernel)
    return require(bits == 0 && kernel.arguments.empty(), "a shader has a kernel's arguments");
  require(bits == 32 || bits == 64, "addresses have 32 or 64 bits");
  require_unlowered(shader.launch.push_bytes == 0 && !kernel.traits.runs_in_rows);
  for (const exec::Binding& binding : shader.bindings) {
    require(binding.set == exec::kInlineSamplerSet ||
                (binding.set == exec::kArgumentSet && binding.binding < kernel.arguments.size()),
            "a binding is of no argument");
  }
  uint64_t bytes = 0;
  for (const exec::Argument& argument : kernel.arguments) {
    using enum exec::ArgumentKind;
    const uint32_t fixed = argument.kind == kLocal ? 4 : argument.kind < kLocal ? bits / 8 : 0;
    bytes += argument.bytes;
    require((argument.kind == kValue || argument.bytes == fixed) &&
                bytes <= exec::kMaxArgumentBytes && std::has_single_bit(argument.alignment) &&
                argument.alignment <= exec::kMaxAlignment,
            "an argument has a wrong size");
  }
}

void check_declarations(const Shader& shader) {
  const Lowered& lowered = shader.lowered;
  require_unlowered(
      shader.functions.size() == 1 && !shader.entry().is_masked() &&
      std::max({lowered.inputs, lowered.outputs, lowered.uniforms}) == IoLayout::kUnassigned &&
      !lowered.uniforms_in_buffer && lowered.subgroup_size == 0 && !lowered.per_sample &&
      shader.launch.scratch_bytes == 0 && shader.kernel.hidden.empty());
  require(exec::is_sound(shader.launch), "its stage has no such launch");
  require(shader.launch.stage != kGeometry || shader.launch.input_vertices <= 6,
          "its inputs have more vertices than any primitive");
  check_kernel(shader);
  for (size_t id = 0; id < shader.shapes.size(); ++id) {
    require(shader.shapes[static_cast<ShapeId>(id)].value.scalar() != Scalar::kRef,
            "a variable holds a reference");
  }
  for (const Variable& variable : shader.variables) check_variable(shader, variable);
}

bool is_result_of(ImageAccess access, Type type) {
  switch (access.op) {
    case ImageOp::kAtomic: return !type.is_vector();
    case ImageOp::kLevels:
    case ImageOp::kSamples: return type == kI32;
    case ImageOp::kQueryLod: return type == kF32.widened(2);
    case ImageOp::kSize: {
      const bool is_cube = access.dim == exec::ImageDim::kCube;
      const uint32_t axes = is_cube ? 2 : exec::dimension_count(access.dim);
      return type == kI32.widened(axes + (access.arrayed ? 1 : 0));
    }
    default: break;
  }
  const bool compares = access.op == ImageOp::kSample && access.has(ImageSource::kReference);
  return type.components() == (compares ? 1U : 4U) + (access.sparse ? 1 : 0);
}

class CodeChecker {
 public:
  explicit CodeChecker(const Shader& shader)
      : shader_(shader), function_(shader.entry()), stage_(shader.launch.stage) {}

  void run() {
    Value end_of_scope = kFunctionScope;
    size_t returns = 0;
    for (const Value value : function_.all()) {
      const Instr& instr = function_[value];
      if (is_alu(instr.op)) continue;
      if (has(instr.op, kOpens) && value != kFunctionScope)
        end_of_scope = std::max(end_of_scope, function_.end_of(value));
      if (passes::is_return(function_, value)) ++returns;
      require_in_stage(has_op(instr.op), stage_, "operation", name_of(instr.op));
      if (accesses_variable(instr.op)) check_access(value, value < end_of_scope);
      check_attributes(value);
    }
    require(!writes_at_end_ || returns <= 1, "it has outputs, and returns early");
  }

 private:
  bool has_op(Op op) const {
    switch (op) {
      case Op::kCopyVar:
      case Op::kLoadIo:
      case Op::kStoreIo:
      case Op::kInterpolateIo:
      case Op::kLoadSlot:
      case Op::kWriteMask: require_unlowered(false); return false;
      case Op::kTerminate:
      case Op::kDemote:
      case Op::kIsHelper:
      case Op::kInterpolateVar: return stage_ == kFragment;
      case Op::kDerive: return has_derivatives();
      case Op::kEmitVertex:
      case Op::kEndPrimitive: return stage_ == kGeometry;
      default: return op < Op::kArgument || op > Op::kPrintf || stage_ == kKernel;
    }
  }

  bool has_derivatives() const { return stage_ == kFragment || stage_ == kCompute; }

  void check_access(Value access, bool is_nested) {
    const Op op = function_.op(access);
    const Mode mode = shader_[variable_of(function_, function_.operand(access, 0))].mode;
    if (op == Op::kStoreVar && (mode == Mode::kInput || mode == Mode::kUniform))
      refuse_invalid("the shader writes to an input or a uniform");
    require(op != Op::kInterpolateVar || mode == Mode::kInput, "only inputs are interpolated");
    if (mode != Mode::kOutput || stage_ == kTessControl) return;
    writes_at_end_ = stage_ != kGeometry;
    require(op == Op::kStoreVar && !(writes_at_end_ && is_nested),
            "outputs are only written, and at the end");
  }

  void check_attributes(Value value) const {
    const Instr& instr = function_[value];
    switch (instr.op) {
      case Op::kSystemValue: {
        const Builtin builtin = instr.as<SystemValue>().builtin;
        return require_in_stage(has_system_value(stage_, builtin), stage_, "input",
                                name_of(builtin));
      }
      case Op::kLoad:
      case Op::kStore:
      case Op::kAtomic: return check_memory(value);
      case Op::kBufferSize: return check_buffer(function_.operand(value, 0));
      case Op::kImage: return check_image(value);
      case Op::kEmitVertex:
      case Op::kEndPrimitive: return require(instr.as<Stream>().stream < 4, "no such stream");
      case Op::kObject:
        return require(std::has_single_bit(instr.as<PrivateObject>().align), "a wrong alignment");
      case Op::kHidden: return check_hidden(instr);
      case Op::kGlobalId:
        return require(instr.type == shader_.address_type().widened(3), "an id has the wrong type");
      default: return;
    }
  }

  void check_hidden(const Instr& instr) const {
    using enum exec::HiddenKind;
    const exec::HiddenKind kind = instr.as<HiddenRef>().kind;
    require(kind >= kGlobalOffset && kind <= kWorkDimensions &&
                instr.type == (kind == kWorkDimensions ? kI32 : shader_.address_type().widened(3)),
            "no such hidden argument");
  }

  // A handle that is computed may be of any binding.
  void check_handle(Value handle, std::initializer_list<exec::ResourceKind> kinds) const {
    if (function_.op(handle) != Op::kResource) return;
    const exec::Binding& binding = shader_[function_[handle].as<BindingRef>().binding];
    require(std::ranges::count(kinds, binding.kind) != 0, "a binding is used as another kind");
  }

  void check_buffer(Value handle) const {
    using enum exec::ResourceKind;
    check_handle(handle, {kUniformBuffer, kStorageBuffer, kAtomicCounters});
  }

  void check_image_handles(Value image, Value sampler) const {
    using enum exec::ResourceKind;
    check_handle(image, {kSampledImage, kCombinedImageSampler, kStorageImage, kInputAttachment});
    if (sampler != kNoValue) check_handle(sampler, {kSampler, kCombinedImageSampler});
  }

  void check_memory(Value value) const {
    using enum Space;
    const auto access = function_[value].as<MemoryAccess>();
    const Space space = access.space;
    const bool is_kernels = space == kGlobal || space == kGeneric;
    if (space == kStorage || space == kUniform) check_buffer(function_.operand(value, 0));
    const uint64_t offset = function_.constant(function_.operand(value, 1)).value_or(0);
    require(is_kernels || offset % access.align == 0, "an offset is not aligned as it says");
    const bool is_shaders = space != kGeneric && (space != kShared || stage_ == kCompute);
    require_in_stage(
        space != kScratch && (space == kConstant || (stage_ == kKernel ? is_kernels : is_shaders)),
        stage_, "memory", name_of(space));
  }

  void check_image(Value value) const {
    using enum ImageSource;
    const auto access = function_[value].as<ImageAccess>();
    const bool is_filtered = access.op <= ImageOp::kGather || access.op == ImageOp::kQueryLod;
    const bool changes = access.op == ImageOp::kWrite || access.op == ImageOp::kAtomic;
    require(access.has(kSampler) == is_filtered && access.has(kData) == changes &&
                access.has(kCoord) == (access.op <= ImageOp::kAtomic || is_filtered) &&
                access.has(kGradX) == access.has(kGradY) && access.component < 4 &&
                (access.atomic != AtomicOp::kNone) == (access.op == ImageOp::kAtomic) &&
                access.has(kComparator) == (access.atomic == AtomicOp::kCompareExchange),
            "an image access lacks an operand, or has a stray one");
    const ImageSources sources(access, function_.operands(value));
    check_image_handles(sources[kImage], sources[kSampler]);
    const auto expect = [&](ImageSource source, Type type) {
      require(!access.has(source) || function_.type(sources[source]) == type,
              "an operand of an image access has the wrong type");
    };
    const Type position = is_filtered ? kF32 : kI32;
    const uint32_t dimensions = exec::dimension_count(access.dim);
    for (const ImageSource source : {kImage, kSampler, kSample}) expect(source, kI32);
    for (const ImageSource source : {kProjector, kReference, kBias, kMinLod}) expect(source, kF32);
    for (const ImageSource source : {kGradX, kGradY}) expect(source, kF32.widened(dimensions));
    expect(kCoord, position.widened(exec::coordinate_count(access)));
    expect(kLod, position);
    expect(kOffset, kI32.widened(dimensions));
    require(!access.sparse || access.op <= ImageOp::kRead, "only a read is sparse");
    const Type result = function_.type(value);
    if (access.op == ImageOp::kWrite)
      return expect(kData, function_.type(sources[kData]).widened(4));
    for (const ImageSource source : {kData, kComparator}) expect(source, result);
    require(is_result_of(access, result), "an image access gives the wrong type");
  }

  const Shader& shader_;
  const Function& function_;
  const Stage stage_;
  bool writes_at_end_ = false;
};

}  // namespace

void check_preprocessed(const Shader& shader) {
  check_declarations(shader);
  CodeChecker(shader).run();
}

}  // namespace kiln
