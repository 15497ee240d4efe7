#include "compiler_core/spirv/translate/globals.h"

#include "compiler_core/ir/io_layout.h"
#include "compiler_core/spirv/names.h"
#include "compiler_core/spirv/translate/frame.h"

namespace kiln::spirv::to_ir {
namespace {

using exec::ResourceKind;
using ir::Space;
using ir::Visibility;
using spv::Decoration;
using spv::StorageClass;
using Kind = Type::Kind;

constexpr uint32_t kWordBytes = 4;

// Zero for a run-time array.
uint32_t descriptor_count(const Type& type) {
  if (!type.is_array()) return 1;
  return std::min(uint64_t{type.length} * descriptor_count(*type.element), Type::kHuge);
}

ResourceKind kind_of_opaque(const Type& type) {
  if (type.kind == Kind::kSampler) return ResourceKind::kSampler;
  if (type.kind == Kind::kSampledImage) return ResourceKind::kCombinedImageSampler;
  if (type.image.dim == exec::ImageDim::kSubpass) return ResourceKind::kInputAttachment;
  return type.image.is_storage ? ResourceKind::kStorageImage : ResourceKind::kSampledImage;
}

// OpenGL gives a matrix one location, which an IR variable can say only if it has nothing else.
bool fits_one_uniform(const Type& type) {
  return !type.has_matrix || type.without_arrays().kind == Kind::kMatrix;
}

uint64_t uniform_locations(const Type& type) {
  const Type& value = type.without_arrays();
  return value.kind == Kind::kMatrix ? type.leaves / value.length : type.leaves;
}

// The invocations of a workgroup take the words in turn.
void clear_shared_memory(Builder& b, const exec::Launch& launch) {
  const Value first = b.imul(b.system_value(exec::Builtin::kLocalIndex), b.i32(kWordBytes));
  const Value step = b.i32(kWordBytes * launch.workgroup_invocations());
  build_loop(b, first, b.i32(launch.shared_bytes), step, [&](Value offset) {
    b.emit(Op::kStore, ir::kVoid, {b.i32(0), offset, b.i32(0)},
           ir::MemoryAccess{.space = Space::kShared, .align = kWordBytes});
  });
}

}  // namespace

Visibility refine_visibility(const Catalogue& catalogue, Subject subject, Visibility outer) {
  const bool is_coherent =
      catalogue.has(subject, Decoration::Coherent) || catalogue.has(subject, Decoration::Volatile);
  return is_coherent && outer == Visibility::kPlain ? Visibility::kCoherent : outer;
}

void reserve_shared(exec::Launch& launch, uint64_t offset, uint64_t bytes) {
  const uint64_t end = round_up(offset + bytes, kWordBytes);
  if (end > ir::kMaxSharedBytes) {
    refuse_over_limit("workgroup memory takes more than " + std::to_string(ir::kMaxSharedBytes) +
                      " bytes");
  }
  launch.shared_bytes = std::max<uint32_t>(launch.shared_bytes, end);
}

void Globals::declare(Instruction variable) {
  const Id id = variable.id(2);
  if (is_storage_buffer(id) && !is_never_written(id)) written_buffers_.insert(binding_point(id));
  if (variable.as<StorageClass>(3) == StorageClass::Output &&
      std::ranges::count(catalogue_.interface(), variable[2]) != 0) {
    note_initialiser(variable);
  }
}

Pointer Globals::pointer_to(Frame& frame, Id variable) {
  Builder& b = frame.b;
  const Type& type = *types_.of_value(variable).element;
  auto found = homes_.find(variable);
  if (found == homes_.end()) {
    found = homes_.emplace(variable, settle(catalogue_.definition(variable), type)).first;
  }
  const Home& home = found->second;
  if (const auto* descriptor = std::get_if<DescriptorRoot>(&home.root)) {
    return descriptor_pointer(frame, type, *descriptor);
  }
  if (const auto* memory = std::get_if<MemoryRoot>(&home.root)) {
    const Value base =
        home.buffer ? b.emit(Op::kResource, ir::kI32, {b.i32(0)}, ir::BindingRef{*home.buffer})
                    : b.i32(0);
    return memory_pointer(b, type, base, *memory);
  }
  return {&type, home.root};
}

Globals::Home Globals::settle(Instruction variable, const Type& type) {
  const Id id = variable.id(2);
  switch (const auto storage = variable.as<StorageClass>(3)) {
    case StorageClass::Input:
    case StorageClass::Output: return {InterfaceRoot{id}};
    case StorageClass::Private:
      note_initialiser(variable);
      return {VariableRoot{shader_.add(ir::Variable{.shape = types_.shape_of(type)})}};
    case StorageClass::Uniform:
    case StorageClass::StorageBuffer: return settle_buffer(id, type);
    case StorageClass::UniformConstant:
      return type.has_opaque ? settle_image(id, type) : settle_uniform(variable, type);
    case StorageClass::AtomicCounter: return settle_counters(id, type);
    case StorageClass::PushConstant: return settle_push_constants(type);
    case StorageClass::Workgroup: return settle_shared(variable, type);
    default:
      refuse_unsupported("variables in the storage class " + name_of(storage) +
                         " are not supported");
  }
}

// The IR's variables start as zero.
void Globals::note_initialiser(Instruction variable) {
  const Id initialiser = initialiser_of(variable);
  if (initialiser != kNoId && catalogue_.definition(initialiser).op() != spv::Op::OpConstantNull) {
    initialised_.push_back(variable.id(2));
  }
}

Globals::BindingPoint Globals::binding_point(Id variable) const {
  return {catalogue_.find(variable, Decoration::DescriptorSet).value_or(0),
          catalogue_.find(variable, Decoration::Binding).value_or(0)};
}

exec::Binding Globals::binding_of(Id variable, ResourceKind kind) const {
  const auto [set, binding] = binding_point(variable);
  return {.set = set,
          .binding = binding,
          .kind = kind,
          .count = descriptor_count(*types_.of_value(variable).element)};
}

bool Globals::is_storage_buffer(Id variable) const {
  const Type& pointer = types_.of_value(variable);
  return pointer.storage == StorageClass::StorageBuffer ||
         catalogue_.has(pointer.element->without_arrays().id, Decoration::BufferBlock);
}

bool Globals::is_never_written(Id variable) const {
  const auto may_change = [&](Subject subject) {
    return refine_visibility(catalogue_, subject, Visibility::kPlain) == Visibility::kCoherent ||
           catalogue_.has(subject, Decoration::Aliased);
  };
  const bool is_read_only = catalogue_.has(variable, Decoration::NonWritable);
  const Type& block = types_.of_value(variable).element->without_arrays();
  for (uint32_t i = 0; i < block.members.size(); ++i) {
    const Subject member(block.id, i);
    if (may_change(member) || !(is_read_only || catalogue_.has(member, Decoration::NonWritable))) {
      return false;
    }
  }
  return !may_change(variable);
}

Globals::Home Globals::settle_buffer(Id variable, const Type& type) {
  const Type& block = type.without_arrays();
  if (block.kind != Kind::kStruct || block.has_opaque) {
    refuse_invalid("the buffer " + catalogue_.describe(variable) + " is not a block of plain data");
  }
  const bool is_storage = is_storage_buffer(variable);
  exec::Binding binding = binding_of(
      variable, is_storage ? ResourceKind::kStorageBuffer : ResourceKind::kUniformBuffer);
  binding.size = block.size;
  if (!block.members.empty() && block.members.back().type->kind == Kind::kRuntimeArray) {
    binding.stride = block.members.back().type->stride;
  }
  // A read-only view still sees what is written through another view of the same binding.
  const bool may_change = is_storage && written_buffers_.contains(binding_point(variable));
  const Visibility visibility = may_change
                                    ? refine_visibility(catalogue_, variable, Visibility::kPlain)
                                    : Visibility::kReadOnly;
  return {DescriptorRoot{shader_.add(binding), visibility}};
}

Globals::Home Globals::settle_image(Id variable, const Type& type) {
  const Type& opaque = type.without_arrays();
  if (!opaque.is_opaque()) {
    refuse_unsupported("the uniform " + catalogue_.describe(variable) +
                       " has an image or sampler inside a structure");
  }
  exec::Binding binding = binding_of(variable, kind_of_opaque(opaque));
  binding.dim = opaque.image.dim;
  binding.arrayed = opaque.image.arrayed;
  binding.multisampled = opaque.image.multisampled;
  binding.texel = opaque.image.texel;
  binding.format = opaque.image.format;
  return {DescriptorRoot{shader_.add(binding)}};
}

// An array of counters lies in one buffer.
Globals::Home Globals::settle_counters(Id variable, const Type& type) {
  const uint32_t offset = catalogue_.find(variable, Decoration::Offset).value_or(0);
  exec::Binding binding = binding_of(variable, ResourceKind::kAtomicCounters);
  binding.count = 1;
  binding.size = std::min(offset + type.size, Type::kHuge);
  return {MemoryRoot{.space = Space::kStorage, .offset = offset}, shader_.add(binding)};
}

Globals::Home Globals::settle_push_constants(const Type& type) {
  uint32_t& bytes = shader_.launch.push_bytes;
  bytes = std::max<uint32_t>(bytes, type.size);
  return {MemoryRoot{.space = Space::kPush, .visibility = Visibility::kReadOnly}};
}

// Blocks, which have explicit layouts, all start at zero and overlap.
Globals::Home Globals::settle_shared(Instruction variable, const Type& type) {
  if (shader_.launch.stage != Stage::kCompute) {
    refuse_invalid("only compute shaders have workgroup memory");
  }
  const uint64_t offset = catalogue_.has(type.id, Decoration::Block)
                              ? 0
                              : round_up(shader_.launch.shared_bytes, type.alignment);
  reserve_shared(shader_.launch, offset, type.size);
  if (const Id initialiser = initialiser_of(variable); initialiser != kNoId) {
    if (catalogue_.definition(initialiser).op() != spv::Op::OpConstantNull) {
      refuse_invalid("workgroup memory can be initialised only with OpConstantNull");
    }
    clears_shared_ = true;
  }
  return {
      MemoryRoot{.space = Space::kShared,
                 .visibility = refine_visibility(catalogue_, variable.id(2), Visibility::kPlain),
                 .offset = static_cast<uint32_t>(offset)}};
}

Globals::UniformCursor Globals::begin_uniform(Instruction variable) const {
  const Id id = variable.id(2);
  const std::optional<uint32_t> location = catalogue_.find(id, Decoration::Location);
  if (!location) refuse_invalid("the uniform " + catalogue_.describe(id) + " has no Location");
  return {.location = *location, .initialiser = initialiser_of(variable)};
}

Globals::Home Globals::settle_uniform(Instruction variable, const Type& type) {
  UniformCursor cursor = begin_uniform(variable);
  if (fits_one_uniform(type)) return {VariableRoot{add_uniform(type, cursor)}};
  initialised_.push_back(variable.id(2));
  return {VariableRoot{shader_.add(ir::Variable{.shape = types_.shape_of(type)})}};
}

ir::VariableId Globals::add_uniform(const Type& type, UniformCursor& cursor) {
  if (cursor.location + uniform_locations(type) > ir::kMaxLocations) {
    refuse_over_limit("a uniform lies past location " + std::to_string(ir::kMaxLocations - 1));
  }
  ir::Variable variable{.mode = ir::Mode::kUniform, .shape = types_.shape_of(type)};
  variable.slot.index = cursor.location;
  if (type.has_matrix) variable.columns = type.without_arrays().length;
  if (cursor.initialiser != kNoId) add_initialiser(type, cursor, variable);
  cursor.location += uniform_locations(type);
  return shader_.add(variable);
}

void Globals::add_initialiser(const Type& type, UniformCursor& cursor, ir::Variable& uniform) {
  constants_.require(cursor.initialiser);
  uniform.has_initialiser = true;
  uniform.initialiser = shader_.constant_data.size();
  for (uint64_t leaf = 0; leaf < type.leaves; ++leaf) {
    const uint32_t bytes = kWordBytes * ir::io_words(type.leaf_type(leaf).element());
    for (const uint64_t bits : constants_.components(cursor.initialiser, cursor.leaf++)) {
      for (uint32_t byte = 0; byte < bytes; ++byte)
        shader_.constant_data.push_back(bits >> 8 * byte);
    }
  }
}

// Fills the local copy of a structure with matrices from a uniform for each part.
void Globals::gather_uniforms(Frame& frame, const Pointer& copy, UniformCursor& cursor) {
  const Type& type = *copy.pointee;
  if (fits_one_uniform(type)) {
    return store(frame, copy, load(frame, {&type, VariableRoot{add_uniform(type, cursor)}}));
  }
  for_each_part(frame, copy, [&](const Pointer& part) { gather_uniforms(frame, part, cursor); });
}

void Globals::build_prologue(Frame& frame) {
  // An initialiser may point to a variable that nothing else uses, which lengthens the list.
  for (size_t done = 0; done < initialised_.size();) {
    const Id id = initialised_[done++];
    const Instruction variable = catalogue_.definition(id);
    if (variable.as<spv::StorageClass>(3) == spv::StorageClass::UniformConstant) {
      UniformCursor cursor = begin_uniform(variable);
      gather_uniforms(frame, pointer_to(frame, id), cursor);
    } else {
      store(frame, pointer_to(frame, id), frame.leaves(initialiser_of(variable)));
    }
  }
  if (clears_shared_) clear_shared_memory(frame.b, shader_.launch);
  // The invocations of a patch share their outputs as those of a workgroup do their memory.
  if (clears_shared_ || shader_.launch.stage == Stage::kTessControl) {
    frame.b.emit(Op::kBarrier, ir::kVoid, {},
                 ir::Barrier{.execution = ir::Reach::kWorkgroup, .memory = ir::Reach::kWorkgroup});
  }
}

}  // namespace kiln::spirv::to_ir
