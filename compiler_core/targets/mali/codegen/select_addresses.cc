// Where descriptors and memory are.
//
// Valhall reads buffers through their descriptors, and everything else through a 64-bit address
// with a small constant added. Bifrost has segments for uniform buffers and for workgroup and
// private memory, and otherwise needs the whole address in two words.

#include "compiler_core/passes/value_facts.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/codegen/selection.h"

namespace kiln::mali::codegen {
namespace {

using ir::Space;
using Wide = Selection::Wide;

[[noreturn]] void refuse_generic_pointer() {
  refuse_unsupported("a generic pointer that was not resolved, on Mali");
}

// ---- Valhall

Operand base_address(Selection& s, Space space, Value base) {
  const auto from_driver = [&](DriverValue value) {
    return s.pair(s.driver_word(value, 0), s.driver_word(value, 1));
  };
  switch (space) {
    case Space::kGlobal: return s.pair(s.piece(base, 0).word, s.piece(base, 1).word);
    case Space::kShared: return settled_pair(Source::special(Special::kWorkgroupLocalPointer));
    case Space::kScratch: return settled_pair(Source::special(Special::kThreadLocalPointer));
    case Space::kPush: return from_driver(DriverValue::kPushAddress);
    case Space::kConstant: return from_driver(DriverValue::kConstantsAddress);
    default: refuse_generic_pointer();
  }
}

Operand displaced(Selection& s, const Operand& base, const Operand& bytes) {
  return s.emit(Instruction(Opcode::kShaddx, Type::kS64), {base, Input(bytes, Swizzle::kW0)},
                {.result_words = 2});
}

// Outside buffers, the accesses of one block that differ only by a constant share an address. In a
// buffer each has its own, which the hardware checks against the buffer's size.
Address valhall_address(Selection& s, Value access, const Form& form) {
  const Space space = s.function[access].as<ir::MemoryAccess>().space;
  const Value base = s.operand(access, 0);
  const Operand bytes = s.word(s.operand(access, 1));
  if (is_buffer(space)) {
    return {s.emit(Instruction(Opcode::kLeaPka), {bytes, s.word(base)}, {.result_words = 2})};
  }
  const passes::Offset offset = passes::split_offset(s.function, s.operand(access, 1));
  const uint32_t start = space == Space::kScratch ? s.first_variable_byte : 0;
  const int64_t constant = int64_t{start} + static_cast<int32_t>(offset.constant);
  if (!form.takes_immediate(constant)) {
    return {displaced(s, base_address(s, space, base), s.add(bytes, start))};
  }
  if (offset.index == ir::kNoValue)
    return {base_address(s, space, base), static_cast<int32_t>(constant)};

  const auto [known, is_new] =
      s.addresses.try_emplace({s.block_number(), space, base, offset.index});
  if (is_new) known->second = displaced(s, base_address(s, space, base), s.word(offset.index));
  return {known->second, static_cast<int32_t>(constant)};
}

// ---- Bifrost

// Nothing if the buffer is chosen at run time.
std::optional<UniformWord> address_word(const Selection& s, Value buffer, uint32_t word) {
  const auto element = s.function.constant(s.operand(buffer, 0));
  if (!element) return std::nullopt;
  const auto [handle, stride] = placement_of(s, buffer);
  const auto entry = static_cast<uint32_t>(entry_of(handle) + (*element * stride));
  return UniformWord{UniformSource::kBuffer, make_handle(bifrost::kUniformTable, table_of(handle)),
                     (entry * kDescriptorBytes) + bifrost::kBufferAddressOffset + (4 * word)};
}

Wide buffer_address(Selection& s, Value buffer) {
  const Placement& placement = placement_of(s, buffer);
  const auto low = address_word(s, buffer, 0);
  if (low && s.fast_values().find_uniform(*low))
    return {s.uniform(*low), s.uniform(*address_word(s, buffer, 1))};
  const auto [known, is_new] =
      s.addresses.try_emplace({s.block_number(), Space::kStorage, buffer, ir::kNoValue});
  if (is_new)
    known->second = descriptor_words(s, placement, buffer, bifrost::kBufferAddressOffset, 2);
  return {known->second.part(0), known->second.part(1)};
}

// The memory crosses no multiple of 4 GiB, so nothing is carried. The accesses of one block that
// differ only by a constant share the rest of the sum.
Address within(Selection& s, Value access, const Wide& start) {
  const passes::Offset offset = passes::split_offset(s.function, s.operand(access, 1));
  Operand low = start[0];
  if (offset.index != ir::kNoValue) {
    const auto [known, is_new] =
        s.addresses.try_emplace({s.block_number(), s.function[access].as<ir::MemoryAccess>().space,
                                 s.operand(access, 0), offset.index});
    if (is_new) known->second = s.add(low, s.word(offset.index));
    low = known->second;
  }
  return {.base = s.add(low, offset.constant), .high = start[1]};
}

Address global_address(Selection& s, Value base, const Operand& bytes) {
  const auto constant = literal_of(bytes);
  const Operand sign =
      constant ? literal(static_cast<int32_t>(*constant) >> 31)
               : s.compute(Instruction(Opcode::kRshiftOr, Type::kI32).with(Flag::kArithmetic),
                           {bytes, Input(literal(31), Swizzle::kB00), literal(0)});
  const auto [low, high] =
      s.add_with_carry({s.piece(base, 0).word, s.piece(base, 1).word}, {bytes, sign});
  return {.base = low, .high = high};
}

Address bifrost_address(Selection& s, Value access) {
  const Value base = s.operand(access, 0);
  const Operand bytes = s.word(s.operand(access, 1));
  const auto from_driver = [&](DriverValue value) {
    return within(s, access, {s.driver_word(value, 0), s.driver_word(value, 1)});
  };
  switch (s.function[access].as<ir::MemoryAccess>().space) {
    case Space::kUniform: return {bytes, 0, s.word(base), Segment::kUniform};
    case Space::kShared: return {bytes, 0, literal(0), Segment::kWorkgroup};
    case Space::kScratch: return {bytes, 0, literal(0), Segment::kThread};
    case Space::kStorage: return within(s, access, buffer_address(s, base));
    case Space::kPush: return from_driver(DriverValue::kPushAddress);
    case Space::kConstant: return from_driver(DriverValue::kConstantsAddress);
    case Space::kGlobal: return global_address(s, base, bytes);
    default: refuse_generic_pointer();
  }
}

}  // namespace

ir::BindingId binding_of(const Selection& s, Value resource) {
  if (s.op(resource) != Op::kResource) {
    refuse_unsupported("a descriptor chosen among several bindings at run time, on Mali");
  }
  return s.function[resource].as<ir::BindingRef>().binding;
}

const Placement& placement_of(const Selection& s, Value resource) {
  return s.placements[index_of(binding_of(s, resource))];
}

Operand name_in(Selection& s, const Placement& placement, Value resource) {
  const Operand entries = s.multiply(s.word(s.operand(resource, 0)), placement.stride);
  return s.add(entries, s.is_bifrost() ? entry_of(placement.handle) : placement.handle);
}

Operand descriptor_words(Selection& s, const Placement& placement, Value resource, uint32_t byte,
                         unsigned words) {
  const Operand element =
      s.multiply(s.word(s.operand(resource, 0)), placement.stride * kDescriptorBytes);
  const Operand offset = s.add(element, (entry_of(placement.handle) * kDescriptorBytes) + byte);
  const Type type = access_type(4 * words).value();
  const uint32_t table = table_of(placement.handle);
  if (s.is_bifrost()) {
    return s.access(Instruction(Opcode::kLoad, type),
                    {offset, 0, literal(table), Segment::kUniform}, {.result_words = words});
  }
  return s.emit(Instruction(Opcode::kLdPka, type).with(Flag::kUnsigned),
                {offset, literal(make_handle(kTableOfTables, table))}, {.result_words = words});
}

Address address_of(Selection& s, Value access, const Form& form) {
  return s.is_bifrost() ? bifrost_address(s, access) : valhall_address(s, access, form);
}

void reserve_buffer_addresses(Selection& s) {
  for (const Value value : s.function.all()) {
    if (s.fast_values().uniform_count() + 2 > kMaxUniformWords) return;
    if (s.op(value) != Op::kResource ||
        table_of(placement_of(s, value).handle) != bifrost::kStorageTable) {
      continue;
    }
    for (const uint32_t word : {0, 1}) {
      if (const auto pushed = address_word(s, value, word)) s.uniform(*pushed);
    }
  }
}

}  // namespace kiln::mali::codegen
