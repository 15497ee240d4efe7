// A private object is bytes, which a kernel may read as any type. If its address is only used to
// access it, it can be arrays of cells, each as wide as the accesses there allow. The passes for
// variables then do the rest.

#include <bit>
#include <map>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/escapes.h"
#include "compiler_core/passes/lowerings.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

// Bytes that overlapping accesses join.
struct Stretch {
  uint64_t end = 0;
  // The sizes and relative offsets of those accesses, or'ed together.
  uint64_t steps = 0;
  // The sizes of the floats among them, likewise.
  uint64_t float_sizes = 0;
  VariableId variable{};

  uint32_t cell_bytes() const { return 1U << std::countr_zero(steps); }
  Type cell() const {
    return (float_sizes & cell_bytes()) != 0 ? float_of(8 * cell_bytes())
                                             : int_of(8 * cell_bytes());
  }
};

class Object {
 public:
  void note_fixed(uint64_t offset, Type type) {
    const uint32_t size = type.element().bytes();
    for (uint64_t at = offset; at < offset + type.bytes(); at += size)
      join(at, {at + size, size, is_float(type.scalar()) ? size : 0});
  }

  void note_indexed(uint32_t object_bytes, Type type, uint32_t align) {
    const uint32_t size = type.element().bytes();
    join(0, {std::max(object_bytes, size), size | align, is_float(type.scalar()) ? size : 0});
    widest_indexed_ = std::max(widest_indexed_, size);
  }

  void keep_in_memory() { is_pinned_ = true; }
  // Scratch memory is better than putting each indexed word together from bytes.
  bool suits_variables() const {
    if (is_pinned_ || widest_indexed_ == 0) return !is_pinned_;
    return stretches_.size() == 1 &&
           stretches_.begin()->second.cell_bytes() >= std::min(widest_indexed_, 4U);
  }

  void add_variables(Shader& shader) {
    for (auto& [start, stretch] : stretches_) {
      const uint32_t cells =
          (stretch.end - start + stretch.cell_bytes() - 1) / stretch.cell_bytes();
      stretch.variable = shader.add(
          Variable{.shape = shader.shapes.array(shader.shapes.value(stretch.cell()), cells)});
    }
  }

  // References to the cells of one component, the lowest first.
  std::pair<Type, Values> cells_of(Builder& b, Value offset, uint32_t bytes) const {
    const auto& [start, stretch] =
        *std::prev(stretches_.upper_bound(b.constant_of(offset).value_or(0)));
    const Value first = b.udiv(b.isub(offset, b.i32(start)), b.i32(stretch.cell_bytes()));
    Values refs;
    for (uint32_t i = 0; i < bytes / stretch.cell_bytes(); ++i)
      refs.push_back(b.part(b.var(stretch.variable), b.iadd(first, b.i32(i))));
    return {stretch.cell(), refs};
  }

 private:
  void join(uint64_t start, Stretch joined) {
    auto other = stretches_.upper_bound(start);
    if (other != stretches_.begin() && std::prev(other)->second.end > start) --other;
    for (; other != stretches_.end() && other->first < joined.end;
         other = stretches_.erase(other)) {
      joined.steps |= other->second.steps | (other->first - start);
      joined.float_sizes |= other->second.float_sizes;
      joined.end = std::max(joined.end, other->second.end);
      start = std::min(start, other->first);
    }
    stretches_[start] = joined;
  }

  // By their first bytes.
  std::map<uint64_t, Stretch> stretches_;
  uint32_t widest_indexed_ = 0;
  bool is_pinned_ = false;
};

std::map<ObjectId, Object> survey(const Function& function) {
  std::map<ObjectId, Object> objects;
  for (const Value access : function.all()) {
    const Instr& instr = function[access];
    if (!accesses_memory(instr.op) || function.op(function.operand(access, 0)) != Op::kObject)
      continue;
    const auto declared = function[function.operand(access, 0)].as<PrivateObject>();
    Object& object = objects[declared.id];
    const Type type = function.type(instr.op == Op::kStore ? function.operand(access, 2) : access);
    const auto offset = function.constant(function.operand(access, 1));
    if (instr.op == Op::kAtomic || offset.value_or(0) + type.bytes() > UINT32_MAX) {
      object.keep_in_memory();
    } else if (offset) {
      object.note_fixed(*offset, type);
    } else {
      object.note_indexed(declared.bytes, type,
                          std::min<uint32_t>(instr.as<MemoryAccess>().align, declared.align));
    }
  }
  for_each_escape(function, [&](const Instr& root) {
    if (root.op == Op::kObject) objects[root.as<PrivateObject>().id].keep_in_memory();
  });
  std::erase_if(objects, [](const auto& entry) { return !entry.second.suits_variables(); });
  return objects;
}

Value access_cells(Builder& b, const Object& object, const Operation& access) {
  const bool loads = access.op == Op::kLoad;
  const Type type = accessed_type(b, access);
  const uint32_t size = type.element().bytes();
  Values loaded;
  for (uint32_t i = 0; i < type.components(); ++i) {
    auto [cell, cells] = object.cells_of(b, b.iadd(access[1], b.i32(i * size)), size);
    if (loads) {
      for (Value& ref : cells) ref = b.load_var(cell, ref);
      loaded.push_back(b.reinterpret(type.element(), b.vector(cells)));
      continue;
    }
    const Value pieces = b.reinterpret(cell.widened(cells.size()), b.extract(access[2], i));
    for (size_t k = 0; k < cells.size(); ++k) b.store_var(cells[k], b.extract(pieces, k));
  }
  return loads ? b.vector(loaded) : kNoValue;
}

}  // namespace

bool type_objects(Shader& shader) {
  std::map<ObjectId, Object> objects = survey(shader.entry());
  if (objects.empty()) return false;
  for (auto& [id, object] : objects) object.add_variables(shader);

  const auto to_cells = [&](Builder& b, const Operation& access) -> Lowered {
    if (!accesses_memory(access.op) || b.function().op(access[0]) != Op::kObject)
      return std::nullopt;
    const auto object = objects.find(b.function()[access[0]].as<PrivateObject>().id);
    if (object == objects.end()) return std::nullopt;
    return access_cells(b, object->second, access);
  };
  lower_operations(shader, {to_cells});
  return true;
}

}  // namespace kiln::passes
