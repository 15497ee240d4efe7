// Loads, stores, atomics and barriers.

#include <algorithm>
#include <array>
#include <utility>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/codegen/selection.h"

namespace kiln::mali::codegen {
namespace {

using exec::AtomicOp;
using ir::Space;

Type type_of_access(const Selection& s, Value access, unsigned bytes) {
  const auto type = access_type(bytes);
  if (!type) refuse_operation(s, access);
  return *type;
}

// Helper invocations need their private memory too.
MemoryAccess hint_for(Space space) {
  return space == Space::kScratch ? MemoryAccess::kForce : MemoryAccess::kNone;
}

Effect effect_of_load(ir::MemoryAccess access) {
  if (access.visibility == ir::Visibility::kCoherent) return Effect::kStores;
  const bool is_constant = access.visibility == ir::Visibility::kReadOnly ||
                           access.space == Space::kUniform || access.space == Space::kPush ||
                           access.space == Space::kConstant;
  return is_constant ? Effect::kNone : Effect::kLoads;
}

void select_load(Selection& s, Value value) {
  const auto access = s.function[value].as<ir::MemoryAccess>();
  const unsigned bytes = s.function.type(value).widened(s.read_count(value)).bytes();
  const bool by_descriptor = is_buffer(access.space) && !s.is_bifrost();
  Instruction load(by_descriptor ? Opcode::kLdPka : Opcode::kLoad, type_of_access(s, value, bytes));
  load.with(Flag::kUnsigned).with(hint_for(access.space));
  if (bytes <= 2) load.written_part = Swizzle::kW0;

  const Extras extras{.result_words = (bytes + 3) / 4, .effect = effect_of_load(access)};
  s.define_packed(
      value, by_descriptor
                 ? s.emit(load, {s.word(s.operand(value, 1)), s.word(s.operand(value, 0))}, extras)
                 : s.access(load, address_of(s, value, form_of(load)), extras));
}

void select_store(Selection& s, Value value) {
  const Value data = s.operand(value, 2);
  Instruction store(Opcode::kStore, type_of_access(s, value, s.function.type(data).bytes()));
  const Address address = address_of(s, value, form_of(store));
  store.with(hint_for(s.function[value].as<ir::MemoryAccess>().space));
  s.access(store, address, {.effect = Effect::kStores, .staging = s.gather(s.packed(data))});
}

struct AtomicRow {
  AtomicOp op;
  Atomic atomic;
  // The form that needs no register for an operand of one.
  std::optional<AtomicWithOne> with_one;
};

constexpr auto kAtomics = std::to_array<AtomicRow>({
    {AtomicOp::kAdd, Atomic::kAdd, AtomicWithOne::kIncrement},
    {AtomicOp::kSmin, Atomic::kSmin, std::nullopt},
    {AtomicOp::kUmin, Atomic::kUmin, std::nullopt},
    {AtomicOp::kSmax, Atomic::kSmax, AtomicWithOne::kSmax},
    {AtomicOp::kUmax, Atomic::kUmax, AtomicWithOne::kUmax},
    {AtomicOp::kAnd, Atomic::kAnd, std::nullopt},
    {AtomicOp::kOr, Atomic::kOr, AtomicWithOne::kOr},
    {AtomicOp::kXor, Atomic::kXor, std::nullopt},
    {AtomicOp::kExchange, Atomic::kExchange, std::nullopt},
    {AtomicOp::kCompareExchange, Atomic::kExchange, std::nullopt},
});

std::optional<AtomicWithOne> form_with_one(const Selection& s, const AtomicRow& row, Value data) {
  if (s.is_constant(data, 1)) return row.with_one;
  const bool is_minus_one = s.is_constant(data, ir::mask_of(s.function.type(data).scalar()));
  return row.op == AtomicOp::kAdd && is_minus_one ? std::optional(AtomicWithOne::kDecrement)
                                                  : std::nullopt;
}

// Bifrost combines the operands of a warp's lanes, and gives each two words from which to work out
// its own result. Only an exchange is direct, or can name a segment.
Operand send_combined_atomic(Selection& s, const Instruction& atomic, Atomic combination,
                             Address address, Extras extras) {
  if (address.segment != Segment::kNone) {
    address = s.address_in(s.access(Instruction(Opcode::kSegAdd), address, {.result_words = 2}));
  }
  extras.result_words = 2;
  const Operand parts = s.access(atomic, address, extras);
  return s.compute(Instruction(Opcode::kAtomFinish, Type::kI32).with(combination),
                   {parts.part(0), parts.part(1)});
}

}  // namespace

void emit_atomic(Selection& s, Value value, AtomicOp op, Address address,
                 std::span<const Value> data) {
  const auto* row = std::ranges::find(kAtomics, op, &AtomicRow::op);
  if (row == kAtomics.end()) refuse_unsupported("atomic operations on floats, on Mali");
  const unsigned words = word_count(s.function.type(value));
  const Type type = type_of_access(s, value, 4 * words);
  Extras extras{.result_words = words, .effect = Effect::kStores};
  Instruction atomic;
  if (const auto with_one = form_with_one(s, *row, data[0])) {
    atomic = Instruction(Opcode::kAtom1Return, type).with(*with_one);
  } else {
    Words staged;
    for (const Value operand : data) std::ranges::copy(s.packed(operand), back_inserter(staged));
    const bool returns = !s.is_unused(value) || s.is_bifrost() || row->atomic == Atomic::kExchange;
    atomic = Instruction(returns ? Opcode::kAtomReturn : Opcode::kAtom, type).with(row->atomic);
    if (op == AtomicOp::kCompareExchange) atomic.with(Flag::kCompare);
    extras.staging = returns ? s.gather(staged).tied() : s.gather(staged);
    if (!returns) extras.result_words = 0;
  }
  const Operand old = s.is_bifrost() && row->atomic != Atomic::kExchange
                          ? send_combined_atomic(s, atomic, row->atomic, address, extras)
                          : s.access(atomic, address, extras);
  if (extras.result_words != 0) s.define_packed(value, old);
}

void select_memory(Selection& s, Value value) {
  const Op op = s.op(value);
  if (op == Op::kResource) return s.define_packed(value, name_in(s, placement_of(s, value), value));
  if (op == Op::kBufferSize) {
    const Value buffer = s.operand(value, 0);
    return s.define_packed(
        value, descriptor_words(s, placement_of(s, buffer), buffer, kBufferBytesOffset));
  }
  if (op == Op::kLoad) return select_load(s, value);

  const auto access = s.function[value].as<ir::MemoryAccess>();
  s.behaviour.writes_memory |= access.space == Space::kStorage || access.space == Space::kGlobal;
  if (op == Op::kStore) return select_store(s, value);
  emit_atomic(s, value, access.atomic, address_of(s, value, form_of(Opcode::kAtom, Type::kI32)),
              s.function.operands(value).subspan(2));
}

// A warp runs in step and memory is coherent, so short of a workgroup's barrier it is enough that
// earlier accesses have finished. The NOP stands for that wait.
void select_barrier(Selection& s, Value value) {
  const bool waits_for_others =
      s.function[value].as<ir::Barrier>().execution > ir::Reach::kSubgroup;
  if (waits_for_others && !runs_as_grid(s.shader.launch.stage)) refuse_operation(s, value);
  s.behaviour.has_barrier |= waits_for_others;
  s.emit(Instruction(waits_for_others ? Opcode::kBarrier : Opcode::kNop), {},
         {.effect = Effect::kStores});
}

}  // namespace kiln::mali::codegen
