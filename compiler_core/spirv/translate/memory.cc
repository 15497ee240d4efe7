// Loads, stores, and the instructions that make and compare pointers.

#include "compiler_core/spirv/translate/frame.h"
#include "compiler_core/spirv/translate/instructions.h"
#include "compiler_core/spirv/translate/system_values.h"

namespace kiln::spirv::to_ir {
namespace {

using enum spv::Op;
using ir::Space;
using ir::Visibility;
using Kind = Type::Kind;

template <typename Visit>
void for_each_leaf(Frame& frame, const Pointer& pointer, const Visit& visit) {
  if (pointer.pointee->is_leaf()) return visit(pointer);
  if (pointer.pointee->leaves == 0) return;
  for_each_part(frame, pointer, [&](const Pointer& part) { for_each_leaf(frame, part, visit); });
}

// As a column of a row-major matrix is.
bool is_scattered(const Type& type, const MemoryRoot& root) {
  return type.kind == Kind::kVector && part_stride(type, root.matrix) != type.stride;
}

Scalar stored_boolean(const Pointer& pointer) {
  return ir::int_of(8 * pointer.pointee->widest_scalar);
}

Value load_from_memory(Frame& frame, const Pointer& pointer) {
  Builder& b = frame.b;
  const auto& root = std::get<MemoryRoot>(pointer.root);
  if (is_scattered(*pointer.pointee, root)) {
    Values scalars;
    for_each_part(frame, pointer,
                  [&](const Pointer& part) { scalars.push_back(load_from_memory(frame, part)); });
    return b.vector(scalars);
  }
  const ir::Type type = pointer.pointee->value;
  const bool is_bool = type.scalar() == Scalar::kBool;
  const Value loaded = b.emit(Op::kLoad, is_bool ? type.with(stored_boolean(pointer)) : type,
                              {pointer.operands[0], byte_offset(b, pointer)}, access_of(root));
  return is_bool ? b.ine(loaded, int_like(b, loaded, 0)) : loaded;
}

void store_to_memory(Frame& frame, const Pointer& pointer, Value value) {
  Builder& b = frame.b;
  const auto& root = std::get<MemoryRoot>(pointer.root);
  if (is_scattered(*pointer.pointee, root)) {
    size_t next = 0;
    for_each_part(frame, pointer, [&](const Pointer& part) {
      store_to_memory(frame, part, b.extract(value, next++));
    });
    return;
  }
  require_writable(root);
  if (scalar_of(b, value) == Scalar::kBool) {
    value =
        b.select(value, b.constant(stored_boolean(pointer), 1), b.zero(stored_boolean(pointer)));
  }
  b.emit(Op::kStore, ir::kVoid, {pointer.operands[0], byte_offset(b, pointer), value},
         access_of(root));
}

Value load_leaf(Frame& frame, const Pointer& pointer) {
  Builder& b = frame.b;
  const ir::Type type = pointer.pointee->value;
  if (std::holds_alternative<MemoryRoot>(pointer.root)) return load_from_memory(frame, pointer);
  if (std::holds_alternative<DescriptorRoot>(pointer.root)) {
    const Value handle = descriptor_handle(b, pointer);
    return type.is_vector() ? b.vector({handle, handle}) : handle;
  }
  if (const auto* root = std::get_if<InterfaceRoot>(&pointer.root)) {
    Values indices = pointer.operands;
    const Port port = frame.translation.interface.select(b, root->variable, indices);
    if (!port.variable) return load_system_value(frame, port.built_in, indices, type);
  }
  return b.load_var(type, ref_of(frame, pointer));
}

void require_holdable(Frame& frame, const Type& type) {
  if (type.has_ref) refuse_unsupported("memory holds a pointer to a variable");
  frame.translation.count_leaves(type.flat_size());
}

// Applies one set of memory operands, and returns the words after it.
std::span<const uint32_t> apply_operands(const Frame& frame, Pointer& pointer,
                                         std::span<const uint32_t> words) {
  using enum spv::MemoryAccessMask;
  if (words.empty()) return words;
  const uint32_t mask = words.front();
  auto* root = std::get_if<MemoryRoot>(&pointer.root);
  if (root != nullptr && root->visibility == Visibility::kPlain &&
      has_bit(mask, Volatile | MakePointerAvailable | MakePointerVisible)) {
    root->visibility = Visibility::kCoherent;
  }
  if (root != nullptr && has_bit(mask, Aligned)) {
    // A kernel's pointer to bytes often leads to something with more alignment.
    const uint32_t most = frame.catalogue().is_kernel()
                              ? common_alignment(MemoryRoot::kMaxAlignment, root->offset)
                              : root->alignment;
    root->alignment = std::min(most, words[1]);
  }
  const auto with_parameter = Aligned | MakePointerAvailable | MakePointerVisible;
  return words.subspan(1 + std::popcount(mask & static_cast<uint32_t>(with_parameter)));
}

bool is_local(const Frame& frame, const Pointer& pointer) {
  const auto* root = std::get_if<VariableRoot>(&pointer.root);
  return root != nullptr && frame.shader()[root->variable].mode == ir::Mode::kLocal;
}

void copy_memory(Frame& frame, Instruction instruction) {
  const auto [to, from] = copied_between(frame, instruction);
  if (is_local(frame, to) && is_local(frame, from)) {
    frame.b.emit(Op::kCopyVar, ir::kVoid, {ref_of(frame, to), ref_of(frame, from)});
  } else {
    store(frame, to, load(frame, from));
  }
}

void declare_variable(Frame& frame, Instruction instruction) {
  const Type& type = *frame.type(instruction.id(1)).element;
  const Pointer pointer{&type, VariableRoot{frame.translation.add_local(type)}};
  const Id initialiser = initialiser_of(instruction);
  if (initialiser != kNoId) store(frame, pointer, frame.leaves(initialiser));
  frame.define(instruction.id(2), pointer);
}

void access_chain(Frame& frame, Instruction instruction) {
  Pointer pointer = frame.pointer(instruction.id(3));
  std::span<const uint32_t> indices = instruction.words_from(4);
  if (instruction.op() == OpPtrAccessChain || instruction.op() == OpInBoundsPtrAccessChain) {
    if (indices.empty()) refuse_invalid("OpPtrAccessChain has no element");
    step_over(frame, pointer, frame.value(Id{indices.front()}),
              frame.type_of(instruction.id(3)).stride);
    indices = indices.subspan(1);
  }
  for (const uint32_t index : indices) {
    const Value value = frame.value(Id{index});
    const Type& whole = *pointer.pointee;
    if (whole.kind == Kind::kStruct &&
        frame.b.constant_of(value).value_or(Type::kHuge) >= whole.length) {
      refuse_invalid("an access chain selects no member of a structure");
    }
    if (whole.length == 0 && !whole.is_array()) refuse_invalid("an access chain is too long");
    step_into(frame, pointer, value);
  }
  // The validator does not look into the chains that are constants.
  if (frame.folds_constants && pointer.pointee != frame.type(instruction.id(1)).element) {
    refuse_invalid("the access chain " + frame.catalogue().describe(instruction.id(2)) +
                   " does not lead to its type");
  }
  frame.define(instruction.id(2), pointer);
}

Value array_length(Frame& frame, Instruction instruction) {
  Builder& b = frame.b;
  Pointer array = frame.pointer(instruction.id(3));
  step_into(frame, array, b.i32(instruction[4]));
  const auto* root = std::get_if<MemoryRoot>(&array.root);
  if (root == nullptr || (root->space != Space::kStorage && root->space != Space::kUniform)) {
    refuse_invalid("OpArrayLength is applied to what is not a bound buffer");
  }
  const Value start = byte_offset(b, array);
  const Value size = b.emit(Op::kBufferSize, ir::kI32, {array.operands[0]});
  return b.udiv(b.isub(b.umax(size, start), start), b.i32(array.pointee->stride));
}

Value comparable_pointer(Frame& frame, Id id) {
  if (frame.type_of(id).has_ref) refuse_unsupported("pointers to variables are compared");
  return frame.value(id);
}

Value pointers_equal(Frame& frame, Instruction instruction) {
  const Value equal = frame.b.ieq(comparable_pointer(frame, instruction.id(3)),
                                  comparable_pointer(frame, instruction.id(4)));
  return fold_components(frame.b, Op::kIand, equal);
}

Value pointer_difference(Frame& frame, Instruction instruction) {
  Builder& b = frame.b;
  const Value difference = b.isub(comparable_pointer(frame, instruction.id(3)),
                                  comparable_pointer(frame, instruction.id(4)));
  const Value bytes = b.extract(difference, b.type(difference).components() - 1);
  const Value stride = int_like(b, bytes, frame.type_of(instruction.id(3)).stride);
  return b.sresize(frame.result_type(instruction).scalar(), b.sdiv(bytes, stride));
}

}  // namespace

Pointer accessed(Frame& frame, Id id, std::span<const uint32_t> memory_operands) {
  Pointer pointer = frame.pointer(id);
  apply_operands(frame, pointer, memory_operands);
  return pointer;
}

CopyEnds copied_between(Frame& frame, Instruction copy) {
  Pointer to = frame.pointer(copy.id(1));
  const std::span<const uint32_t> first = copy.words_from(copy.op() == OpCopyMemory ? 3 : 4);
  const std::span<const uint32_t> second = apply_operands(frame, to, first);
  return {to, accessed(frame, copy.id(2), second.empty() ? first : second)};
}

Values load(Frame& frame, const Pointer& pointer) {
  require_holdable(frame, *pointer.pointee);
  Values leaves;
  for_each_leaf(frame, pointer,
                [&](const Pointer& leaf) { leaves.push_back(load_leaf(frame, leaf)); });
  return leaves;
}

void store(Frame& frame, const Pointer& pointer, ir::Operands leaves) {
  require_holdable(frame, *pointer.pointee);
  auto next = leaves.begin();
  for_each_leaf(frame, pointer, [&](const Pointer& leaf) {
    if (std::holds_alternative<MemoryRoot>(leaf.root)) {
      store_to_memory(frame, leaf, *next++);
    } else {
      frame.b.store_var(ref_of(frame, leaf), *next++);
    }
  });
}

bool translate_memory(Frame& frame, Instruction instruction) {
  const auto define = [&](auto&& result) { frame.define(instruction.id(2), result); };
  switch (instruction.op()) {
    case OpVariable: declare_variable(frame, instruction); break;
    case OpLoad:
      define(load(frame, accessed(frame, instruction.id(3), instruction.words_from(4))));
      break;
    case OpStore:
      store(frame, accessed(frame, instruction.id(1), instruction.words_from(3)),
            frame.leaves(instruction.id(2)));
      break;
    case OpCopyMemory: copy_memory(frame, instruction); break;
    case OpAccessChain:
    case OpInBoundsAccessChain:
    case OpPtrAccessChain:
    case OpInBoundsPtrAccessChain: access_chain(frame, instruction); break;
    case OpArrayLength: define(array_length(frame, instruction)); break;
    case OpPtrEqual: define(pointers_equal(frame, instruction)); break;
    case OpPtrNotEqual: define(frame.b.inot(pointers_equal(frame, instruction))); break;
    case OpPtrDiff: define(pointer_difference(frame, instruction)); break;
    default: return false;
  }
  return true;
}

}  // namespace kiln::spirv::to_ir
