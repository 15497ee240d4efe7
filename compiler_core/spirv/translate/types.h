// SPIR-V's types, with their layouts in memory and their flat forms.
//
// The flat form of a value is a list of leaves: the scalars and vectors in it, in order. An image
// or a sampler is a handle, a sampled image is a vector of both, and pointers.h describes pointers.

#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "compiler_core/ir/shader.h"
#include "compiler_core/spirv/translate/catalogue.h"

namespace kiln::spirv::to_ir {

class Constants;
struct Type;

struct MatrixLayout {
  // Zero if none is given.
  uint32_t stride = 0;
  bool row_major = false;
};

struct Member {
  const Type* type;
  uint64_t offset;
  // Of the member, or of the elements of its arrays.
  MatrixLayout matrix;
  uint64_t first_leaf;
};

struct ImageTraits {
  exec::ImageDim dim = exec::ImageDim::k2d;
  bool arrayed = false;
  bool multisampled = false;
  bool is_storage = false;
  exec::TexelKind texel = exec::TexelKind::kFloat;
  uint8_t format = 0;
  // In a kernel.
  exec::ImageUse use = exec::ImageUse::kNone;
};

struct Type {
  enum class Kind : uint8_t {
    kVoid,
    kScalar,
    kVector,
    kPointer,
    kImage,
    kSampler,
    kSampledImage,
    kMatrix,
    kArray,
    kRuntimeArray,
    kStruct,
  };
  // Counts and sizes stop here, which is past every limit.
  static constexpr uint64_t kHuge = uint64_t{1} << 31;

  Id id = kNoId;
  Kind kind = Kind::kVoid;
  // Of a leaf.
  ir::Type value;
  bool is_signed = false;
  // A component, column, element or pointee.
  const Type* element = nullptr;
  // Components, columns, elements or members.
  uint32_t length = 0;
  std::vector<Member> members;
  spv::StorageClass storage{};
  // Whether it is a kernel's pointer, which is a plain integer.
  bool is_address = false;
  ImageTraits image;

  uint64_t leaves = 0;
  bool has_matrix = false;
  bool has_opaque = false;
  // Whether it holds a pointer to a variable, which only a parameter can carry.
  bool has_ref = false;

  // A kernel's layout is OpenCL C's. A shader's is what decorations give, or else std430.
  uint64_t size = 0;
  // Between the elements of an array, or those that a pointer steps over.
  uint64_t stride = 0;
  uint32_t alignment = 1;
  uint32_t widest_scalar = 1;

  bool is_leaf() const { return kind > Kind::kVoid && kind < Kind::kMatrix; }
  bool is_array() const { return kind == Kind::kArray || kind == Kind::kRuntimeArray; }
  bool is_opaque() const { return kind >= Kind::kImage && kind <= Kind::kSampledImage; }
  const Type& without_arrays() const { return is_array() ? element->without_arrays() : *this; }

  const Type& part(size_t position) const {
    return kind == Kind::kStruct ? *members[position].type : *element;
  }
  uint64_t first_leaf_of(size_t position) const {
    return kind == Kind::kStruct ? members[position].first_leaf : position * element->leaves;
  }
  uint64_t offset_of(size_t position) const {
    return kind == Kind::kStruct ? members[position].offset : position * stride;
  }
  size_t part_holding(uint64_t leaf) const;
  ir::Type leaf_type(uint64_t leaf) const;
  // Refuses a type that is too large to have a flat form.
  uint32_t flat_size() const;

  // The size of a value that stands alone in an array.
  uint64_t padded_size() const;
};

constexpr uint64_t round_up(uint64_t size, uint64_t unit) {
  return (size + unit - 1) / unit * unit;
}

// Refuses a size or an offset that stopped at Type::kHuge.
uint32_t exact_size(uint64_t bytes);

class Types {
 public:
  Types(const Catalogue& catalogue, ir::Shapes& shapes)
      : catalogue_(catalogue), shapes_(shapes), types_(catalogue.bound()) {}

  // Ignores an instruction that declares no type.
  void declare(Instruction instruction, const Constants& constants);

  const Type& operator[](Id id) const;
  const Type& of_value(Id id) const { return (*this)[catalogue_.definition(id).id(1)]; }
  ir::ShapeId shape_of(const Type& type);
  // For a new, empty shader.
  void forget_shapes() { known_shapes_.clear(); }

 private:
  Type& add(Id id, Type::Kind kind);
  std::optional<uint32_t> find_layout(Subject subject, spv::Decoration decoration) const;
  void make_leaf(Type& type, ir::Type value) const;
  void make_handle(Type& type, ir::Type value) const;
  void declare_array(Instruction instruction, const Constants& constants);
  void declare_struct(Instruction instruction);
  void declare_pointer(Instruction instruction);
  void declare_image(Instruction instruction);

  const Catalogue& catalogue_;
  ir::Shapes& shapes_;
  std::vector<std::unique_ptr<Type>> types_;
  absl::flat_hash_map<Id, ir::ShapeId> known_shapes_;
};

}  // namespace kiln::spirv::to_ir
