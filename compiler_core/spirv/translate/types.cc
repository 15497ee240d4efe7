#include "compiler_core/spirv/translate/types.h"

#include <algorithm>

#include "compiler_core/ir/evaluate.h"
#include "compiler_core/spirv/names.h"
#include "compiler_core/spirv/translate/constants.h"
#include "compiler_core/support/refusal.h"

namespace kiln::spirv::to_ir {
namespace {

using enum spv::Op;
using Kind = Type::Kind;
using spv::Decoration;

uint64_t capped(uint64_t count) { return std::min(count, Type::kHuge); }

void include_part(Type& whole, const Type& part) {
  whole.has_matrix |= part.has_matrix;
  whole.has_opaque |= part.has_opaque;
  whole.has_ref |= part.has_ref;
  whole.alignment = std::max(whole.alignment, part.alignment);
  whole.widest_scalar = std::max(whole.widest_scalar, part.widest_scalar);
}

void make_sequence(Type& type, const Type& element, uint32_t length, uint64_t stride) {
  include_part(type, element);
  type.element = &element;
  type.length = length;
  type.leaves = type.kind == Kind::kRuntimeArray ? Type::kHuge : capped(length * element.leaves);
  type.stride = stride;
  type.size = capped(length * stride);
}

uint64_t size_of(const Member& member) {
  const Type& type = *member.type;
  if (type.kind != Kind::kMatrix || member.matrix.stride == 0) return type.size;
  return uint64_t{member.matrix.stride} *
         (member.matrix.row_major ? type.element->length : type.length);
}

ir::Type pointer_as_data(spv::StorageClass storage) {
  using enum spv::StorageClass;
  switch (storage) {
    case PhysicalStorageBuffer: return ir::kI64;
    case StorageBuffer:
    case AtomicCounter: return ir::kI32.widened(2);
    case Workgroup: return ir::kI32;
    default: return ir::kRef;
  }
}

exec::ImageDim dim_of(spv::Dim dim) {
  using enum exec::ImageDim;
  switch (dim) {
    case spv::Dim::Dim1D: return k1d;
    case spv::Dim::Dim2D: return k2d;
    case spv::Dim::Dim3D: return k3d;
    case spv::Dim::Cube: return kCube;
    case spv::Dim::Rect: return kRect;
    case spv::Dim::Buffer: return kBuffer;
    case spv::Dim::SubpassData: return kSubpass;
    default: refuse_unsupported("images of dimension " + name_of(dim) + " are not supported");
  }
}

exec::TexelKind texel_kind_of(const Type& sampled) {
  using enum exec::TexelKind;
  if (!ir::is_int(sampled.value.scalar())) return kFloat;
  if (sampled.value.bits() == 64) return sampled.is_signed ? kSigned64 : kUnsigned64;
  return sampled.is_signed ? kSigned : kUnsigned;
}

exec::ImageUse use_of(Instruction image) {
  constexpr size_t kQualifierWord = 9;
  if (image.size() <= kQualifierWord) return exec::ImageUse::kRead;
  switch (image.as<spv::AccessQualifier>(kQualifierWord)) {
    case spv::AccessQualifier::ReadOnly: return exec::ImageUse::kRead;
    case spv::AccessQualifier::WriteOnly: return exec::ImageUse::kWrite;
    default: return exec::ImageUse::kReadWrite;
  }
}

}  // namespace

uint32_t exact_size(uint64_t bytes) {
  if (bytes >= Type::kHuge) refuse_over_limit("a type takes 2 GiB or more");
  return bytes;
}

size_t Type::part_holding(uint64_t leaf) const {
  if (kind != Kind::kStruct) return leaf / element->leaves;
  return std::ranges::upper_bound(members, leaf, {}, &Member::first_leaf) - members.begin() - 1;
}

ir::Type Type::leaf_type(uint64_t leaf) const {
  if (is_leaf()) return value;
  const size_t position = part_holding(leaf);
  return part(position).leaf_type(leaf - first_leaf_of(position));
}

uint32_t Type::flat_size() const {
  if (leaves > ir::kMaxVariableComponents) {
    refuse_over_limit("a value has more than " + std::to_string(ir::kMaxVariableComponents) +
                      " components");
  }
  return leaves;
}

uint64_t Type::padded_size() const { return round_up(size, alignment); }

const Type& Types::operator[](Id id) const {
  const Type* type = types_[index_of(id)].get();
  if (type == nullptr) refuse_invalid(catalogue_.describe(id) + " is used as the type of a value");
  return *type;
}

// A forward declaration makes a pointer's entry early.
Type& Types::add(Id id, Kind kind) {
  std::unique_ptr<Type>& type = types_[index_of(id)];
  if (!type) type = std::make_unique<Type>(Type{.id = id, .kind = kind});
  return *type;
}

std::optional<uint32_t> Types::find_layout(Subject subject, Decoration decoration) const {
  return catalogue_.is_kernel() ? std::nullopt : catalogue_.find(subject, decoration);
}

void Types::make_leaf(Type& type, ir::Type value) const {
  type.value = value;
  type.leaves = 1;
  type.has_ref = value == ir::kRef;
  const uint32_t boolean_bytes = catalogue_.is_kernel() ? 1 : 4;
  type.widest_scalar = value.bits() < 8 ? boolean_bytes : value.bits() / 8;
  type.size = type.widest_scalar * value.components();
  type.alignment = std::bit_ceil(type.size);
  if (catalogue_.is_kernel()) type.size = type.padded_size();
}

// The compilers of kernels work out offsets as if a handle were a pointer.
void Types::make_handle(Type& type, ir::Type value) const {
  make_leaf(type, value);
  type.has_opaque = true;
  type.alignment = std::max(type.alignment, catalogue_.address_bits() / 8);
  type.size = type.padded_size();
}

void Types::declare(Instruction instruction, const Constants& constants) {
  const Id id = instruction.id(1);
  switch (instruction.op()) {
    case OpTypeOpaque:
    case OpTypeVoid: add(id, Kind::kVoid); break;
    case OpTypeBool: make_leaf(add(id, Kind::kScalar), ir::kBool); break;
    case OpTypeInt: {
      Type& type = add(id, Kind::kScalar);
      make_leaf(type, ir::int_of(instruction[2]));
      type.is_signed = instruction[3] != 0;
      break;
    }
    case OpTypeFloat: make_leaf(add(id, Kind::kScalar), ir::float_of(instruction[2])); break;
    case OpTypeVector: {
      Type& type = add(id, Kind::kVector);
      type.element = &(*this)[instruction.id(2)];
      type.length = instruction[3];
      type.stride = type.element->size;
      type.is_signed = type.element->is_signed;
      make_leaf(type, type.element->value.widened(type.length));
      break;
    }
    case OpTypeMatrix: {
      Type& type = add(id, Kind::kMatrix);
      const Type& column = (*this)[instruction.id(2)];
      make_sequence(type, column, instruction[3], column.padded_size());
      type.has_matrix = true;
      break;
    }
    case OpTypeArray:
    case OpTypeRuntimeArray: declare_array(instruction, constants); break;
    case OpTypeStruct: declare_struct(instruction); break;
    case OpTypeForwardPointer:
    case OpTypePointer: declare_pointer(instruction); break;
    case OpTypeImage: declare_image(instruction); break;
    case OpTypeEvent: make_handle(add(id, Kind::kScalar), ir::kI32); break;
    case OpTypeSampler: make_handle(add(id, Kind::kSampler), ir::kI32); break;
    case OpTypeSampledImage: {
      Type& type = add(id, Kind::kSampledImage);
      make_handle(type, ir::kI32.widened(2));
      type.image = (*this)[instruction.id(2)].image;
      break;
    }
    default: break;
  }
}

void Types::declare_array(Instruction instruction, const Constants& constants) {
  const Id id = instruction.id(1);
  const bool is_sized = instruction.op() == OpTypeArray;
  uint64_t length = 0;
  if (is_sized) {
    const Type& counter = of_value(instruction.id(3));
    length = constants.scalar(instruction.id(3));
    if ((length == 0 && !catalogue_.is_kernel()) ||
        (counter.is_signed && length >= ir::sign_bit(counter.value.scalar()))) {
      refuse_invalid("once specialised, the array type " + catalogue_.describe(id) +
                     " has a length below one");
    }
  }
  const Type& element = (*this)[instruction.id(2)];
  const std::optional<uint32_t> stride = find_layout(id, Decoration::ArrayStride);
  make_sequence(add(id, is_sized ? Kind::kArray : Kind::kRuntimeArray), element, capped(length),
                stride ? *stride : element.padded_size());
}

void Types::declare_struct(Instruction instruction) {
  Type type{.id = instruction.id(1), .kind = Kind::kStruct, .length = instruction.size() - 2};
  const bool is_packed = catalogue_.has(type.id, Decoration::CPacked);
  for (uint32_t i = 0; i < type.length; ++i) {
    const Subject subject(type.id, i);
    const Type& part = (*this)[instruction.id(2 + i)];
    const std::optional<uint32_t> offset = find_layout(subject, Decoration::Offset);
    const Member member{
        .type = &part,
        .offset = offset ? *offset : round_up(type.size, is_packed ? 1 : part.alignment),
        .matrix = {.stride = find_layout(subject, Decoration::MatrixStride).value_or(0),
                   .row_major = catalogue_.has(subject, Decoration::RowMajor)},
        .first_leaf = type.leaves};
    type.members.push_back(member);
    include_part(type, part);
    type.leaves = capped(type.leaves + part.leaves);
    type.size = capped(std::max(type.size, member.offset + size_of(member)));
  }
  if (is_packed) type.alignment = 1;
  if (catalogue_.is_kernel()) type.size = type.padded_size();
  add(instruction.id(1), Kind::kStruct) = std::move(type);
}

void Types::declare_pointer(Instruction instruction) {
  Type& type = add(instruction.id(1), Kind::kPointer);
  type.storage = instruction.as<spv::StorageClass>(2);
  type.is_address = catalogue_.is_kernel();
  make_leaf(type, type.is_address ? ir::int_of(catalogue_.address_bits())
                                  : pointer_as_data(type.storage));
  if (instruction.op() == OpTypeForwardPointer) return;
  type.element = &(*this)[instruction.id(3)];
  const std::optional<uint32_t> stride = find_layout(type.id, Decoration::ArrayStride);
  type.stride = stride ? *stride : type.element->padded_size();
}

void Types::declare_image(Instruction instruction) {
  constexpr uint32_t kWithoutSampler = 2;
  Type& type = add(instruction.id(1), Kind::kImage);
  make_handle(type, ir::kI32);
  type.image = {.dim = dim_of(instruction.as<spv::Dim>(3)),
                .arrayed = instruction[5] != 0,
                .multisampled = instruction[6] != 0,
                .is_storage = instruction[7] == kWithoutSampler,
                .texel = texel_kind_of((*this)[instruction.id(2)]),
                .format = static_cast<uint8_t>(instruction[8])};
  if (catalogue_.is_kernel()) type.image.use = use_of(instruction);
}

ir::ShapeId Types::shape_of(const Type& type) {
  if (const auto known = known_shapes_.find(type.id); known != known_shapes_.end()) {
    return known->second;
  }
  if (type.has_ref) refuse_unsupported("a variable holds a pointer to another variable");
  ir::ShapeId shape{};
  if (type.is_leaf()) {
    shape = shapes_.value(type.value);
  } else if (type.kind == Kind::kStruct) {
    std::vector<ir::ShapeId> members;
    members.reserve(type.length);
    for (const Member& member : type.members) members.push_back(shape_of(*member.type));
    shape = shapes_.structure(std::move(members));
  } else if (type.length != 0) {
    shape = shapes_.array(shape_of(*type.element), type.length);
  } else {
    refuse_invalid("a variable outside buffers has the unsized type " +
                   catalogue_.describe(type.id));
  }
  return known_shapes_[type.id] = shape;
}

}  // namespace kiln::spirv::to_ir
