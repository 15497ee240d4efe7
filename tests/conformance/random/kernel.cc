#include "tests/conformance/random/kernel.h"

#include <functional>
#include <optional>

#include "compiler_core/ir/rewriter.h"
#include "tests/conformance/random/plan.h"

namespace kiln::conformance::random {
namespace {

using namespace ir;
using exec::ArgumentKind;

// HeapLaunch starts each buffer on a new page.
constexpr size_t kPageBytes = 4096;

size_t in_whole_pages(size_t bytes) { return (bytes + kPageBytes - 1) / kPageBytes * kPageBytes; }

// Argument N points to block N of the original's memory, and any local memory comes last.
Value argument(Builder& b, Type type, size_t position) {
  return b.emit(Op::kArgument, type, {}, ArgumentRef{static_cast<uint16_t>(position)});
}

Value advance(Builder& b, Value pointer, Value bytes) {
  return b.emit(Op::kAdvance, kI64, {pointer, b.uresize(Scalar::kI64, bytes)});
}

class Pointers {
 public:
  Pointers(const Program& original, SizedBy sized_by) : original_(original), sized_by_(sized_by) {}

  std::optional<Value> lower(Builder& b, const Operation& operation) const {
    if (operation.op == Op::kResource)
      return buffer(b, original_.shader[operation.as<BindingRef>().binding], operation[0]);
    if (!accesses_memory(operation.op)) return std::nullopt;
    auto access = operation.as<MemoryAccess>();
    Values operands(operation.operands.begin(), operation.operands.end());
    operands[0] = advance(b, base(b, access.space, operation[0]), operation[1]);
    operands[1] = b.i32(0);
    access.space = access.space == Space::kShared ? Space::kGeneric : Space::kGlobal;
    return b.emit(operation.op, operation.type, operands, access);
  }

 private:
  // An index into an array of descriptors becomes a choice among pointers.
  Value buffer(Builder& b, const exec::Binding& binding, Value index) const {
    Value chosen = kNoValue;
    uint32_t element = 0;
    for_each_resource(original_.scenario.job, [&](const auto& bound, const auto&, size_t block) {
      if (bound.binding != binding.binding) return;
      const Value pointer = argument(b, kI64, block);
      chosen = element == 0 ? pointer : b.select(b.ieq(index, b.i32(element)), pointer, chosen);
      ++element;
    });
    return chosen;
  }

  Value base(Builder& b, Space space, Value old) const {
    switch (space) {
      case Space::kPush: return argument(b, kI64, kPushBlock);
      case Space::kShared: return local_memory(b);
      // Passes cannot follow such arithmetic back to the argument.
      case Space::kGlobal:
        return b.iadd(argument(b, kI64, kHeapBlock), b.isub(old, b.constant(kI64, kHeapAddress)));
      default: return old;
    }
  }

  Value local_memory(Builder& b) const {
    const Value start = b.emit(Op::kArea, kI64, {}, AreaRef{ir::Area::kShared});
    if (sized_by_ == SizedBy::kKernel) return start;
    return advance(b, start, argument(b, kI32, original_.scenario.memory.size()));
  }

  const Program& original_;
  const SizedBy sized_by_;
};

void add_arguments(const Program& original, SizedBy sized_by, Program& kernel) {
  const auto add = [&](ArgumentKind kind, Type held, exec::ArgumentValue value) {
    kernel.shader.kernel.arguments.push_back(
        {.kind = kind, .bytes = held.bytes(), .alignment = sizeof(uint64_t)});
    kernel.scenario.arguments.push_back(std::move(value));
  };
  const Memory& memory = original.scenario.memory;
  for (size_t block = 0; block < memory.size(); ++block) {
    add(block == kPushBlock ? ArgumentKind::kConstant : ArgumentKind::kGlobal, kI64,
        {.bytes = Block(in_whole_pages(memory[block].size()))});
  }
  if (const uint32_t bytes = original.shader.launch.shared_bytes;
      bytes != 0 && sized_by == SizedBy::kLaunch) {
    add(ArgumentKind::kLocal, kI32, {.local_bytes = bytes});
  }
}

}  // namespace

Program kernel_of(Program original, SizedBy sized_by) {
  const exec::Launch launch = original.shader.launch;
  Program kernel{.shader = original.shader};
  Shader& shader = kernel.shader;
  const Pointers pointers(original, sized_by);
  lower_operations(shader, {std::bind_front(&Pointers::lower, &pointers)}, Simplification::kNone);
  shader.bindings.clear();
  shader.kernel.traits.address_bits = 64;
  shader.launch = {.stage = Stage::kKernel, .workgroup_size = {0, 0, 0}};
  if (sized_by == SizedBy::kKernel) {
    shader.launch.workgroup_size = launch.workgroup_size;
    shader.launch.shared_bytes = launch.shared_bytes;
  }

  add_arguments(original, sized_by, kernel);
  kernel.scenario.memory = in_one_heap(original.scenario.memory);
  kernel.scenario.range = exec::KernelRange{
      .dimensions = 3, .groups = original.scenario.job.groups, .group_size = launch.workgroup_size};
  kernel.original = std::make_shared<const Program>(std::move(original));
  return kernel;
}

Memory in_one_heap(const Memory& memory) {
  Memory joined(kFirstResourceBlock);
  Block& heap = joined[kHeapBlock];
  for (const Block& block : memory) {
    heap.insert(heap.end(), block.begin(), block.end());
    heap.resize(in_whole_pages(heap.size()));
  }
  return joined;
}

}  // namespace kiln::conformance::random
