// Loads, stores and atomics. What is the same for all lanes is pushed, or read once into scalars.
// The rest goes to the data port with an address for each lane.

#include <algorithm>
#include <array>
#include <bit>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/codegen/messages.h"

namespace kiln::intel::codegen {
namespace {

using ir::Space;
using ir::Visibility;

constexpr uint32_t kLineWords = 16;

ir::MemoryAccess access_of(const Selection& s, Value value) {
  return s.function[value].as<ir::MemoryAccess>();
}
bool is_constant(Space space) {
  return space == Space::kUniform || space == Space::kPush || space == Space::kConstant;
}
bool is_unchanging(const Selection& s, Value load) {
  const ir::MemoryAccess access = access_of(s, load);
  if (is_constant(access.space) || access.visibility == Visibility::kReadOnly) return true;
  return is_shared_with_all(access.space) && !s.thread.needs_fences;
}
backend::Traits traits_of_load(const Selection& s, Value load) {
  if (access_of(s, load).visibility == Visibility::kCoherent) return kWriting;
  return is_unchanging(s, load) ? kReadingConstants : kReading;
}
Type narrow_type(ir::Type type) { return type.bits() == 8 ? Type::kUB : Type::kUW; }

// ---- Addresses

struct Address {
  Addressing addressing = Addressing::kSurface;
  SurfaceIndex surface = kStateless;
  Terms words;
  Parts parts;

  bool is_wide() const { return addressing == Addressing::kA64; }
};

Address displaced(Selection& s, const std::array<Term, 2>& base, const Term& bytes,
                  const Term& extension) {
  const std::array sum = literal_of(bytes) == 0U ? base : add_wide(s, base, {bytes, extension});
  return {.addressing = Addressing::kA64, .words = {sum[0], sum[1]}};
}

Term sign_of(Selection& s, const Term& word) {
  if (const auto known = literal_of(word))
    return literal(static_cast<int32_t>(*known) < 0 ? ~0U : 0);
  return s.compute(Opcode::kAsr, Type::kD, {as(Type::kD, word), literal(31)});
}

Address address_at(Selection& s, Value access, const Term& bytes) {
  const Value base = s.operand(access, 0);
  const auto in_copy = [&](Place& copy, uint32_t entry) {
    copy = {Heap::kTable, entry};
    return Address{.surface = static_cast<SurfaceIndex>(entry), .words = {bytes}};
  };
  if (s.op(access) == ir::Op::kAtomic) {
    if (const auto low = buffer_address_of(s.function, access)) {
      return displaced(s,
                       {pushed_word(s, low->source, low->subject, low->offset),
                        pushed_word(s, low->source, low->subject, low->offset + 1)},
                       bytes, literal(0));
    }
  }
  switch (access_of(s, access).space) {
    case Space::kUniform:
    case Space::kStorage: {
      Address address = {.words = {bytes}};
      address.surface = name_surface(s, access, base, address.parts);
      return address;
    }
    case Space::kShared: return {.surface = kSharedLocalMemory, .words = {bytes}};
    case Space::kScratch:
      return {.surface = s.generation() == Generation::kGen7 ? SurfaceIndex{kScratchEntry}
                                                             : kStatelessNonCoherent,
              .words = {s.add(s.thread.scratch, bytes)}};
    case Space::kGlobal:
      return displaced(s, {s.word(base, 0), s.word(base, 1)}, bytes, sign_of(s, bytes));
    case Space::kPush: return in_copy(s.selected().copies.push_constants, s.table.first_spare);
    case Space::kConstant:
      return in_copy(s.selected().copies.constant_data, s.table.first_spare + 1);
    case Space::kGeneric: break;
  }
  refuse_unsupported("a generic pointer that was not resolved, on Intel");
}

Address address_of(Selection& s, Value access) {
  const Term offset = s.word(s.operand(access, 1));
  return address_at(s, access,
                    s.op(access) == ir::Op::kLoadSlot
                        ? s.multiply(offset, literal(kOwordWords * kWordBytes))
                        : offset);
}

// For the components of `mask`, if they are words.
Request transfer(Direction direction, const Address& address, ir::Type type, unsigned mask) {
  Request request = {.has_wide_address = address.is_wide()};
  if (type.bits() < 32) {
    request.message = ScatteredAccess{.direction = direction,
                                      .addressing = address.addressing,
                                      .surface = address.surface,
                                      .count = static_cast<uint8_t>(type.bytes())};
  } else {
    request.message = UntypedAccess{.direction = direction,
                                    .addressing = address.addressing,
                                    .surface = address.surface,
                                    .components = static_cast<uint8_t>(mask)};
  }
  return request;
}

// In vec4 form, so many words of each vertex go in one register.
Request vec4_transfer(Direction direction, const Address& address, unsigned words) {
  return {.message = UntypedAccess{.direction = direction,
                                   .surface = address.surface,
                                   .channels = kSimd4x2,
                                   .components = static_cast<uint8_t>((1U << words) - 1)}};
}

// ---- Loads for the whole thread

// Of the words that follow a uniform address.
Term read_block(Selection& s, Value load, Address address, unsigned words) {
  const ir::MemoryAccess access = access_of(s, load);
  const unsigned whole = std::max(std::bit_ceil(words), kOwordWords);
  const BlockAccess block = {.addressing = address.addressing,
                             .surface = address.surface,
                             .owords = static_cast<uint8_t>(whole / kOwordWords),
                             .unaligned = true,
                             .constant_cache = is_constant(access.space)};
  address.parts.first = address.words.front();
  if (address.is_wide()) address.parts.second = address.words.back();
  return send(s, {.message = block, .has_header = true, .has_wide_address = address.is_wide()},
              address.parts, scalar_shape(std::max(whole, kRegisterWords)),
              traits_of_load(s, load));
}

// A block at a 64-bit address could run into a page that is not there, so it must hold only words
// that are sure to be read.
bool is_exact_block(unsigned words) {
  const unsigned count = std::popcount(words);
  return count >= kOwordWords && std::has_single_bit(count) &&
         words >> std::countr_zero(words) == (1U << count) - 1;
}

bool may_share_blocks(const Selection& s, Value load) {
  return s.op(load) == ir::Op::kLoad && is_unchanging(s, load) &&
         s.function.type(load).bits() == 32 && !s.pushed.first_byte[load] &&
         (access_of(s, load).space != Space::kGlobal || always_has_lanes(s, load));
}

// A number that divides an offset, as far as its last operation shows.
uint32_t stride_of(const Selection& s, Value offset) {
  constexpr uint64_t kLongest = 1U << 16;
  const ir::Op op = s.op(offset);
  if (op != ir::Op::kShl && op != ir::Op::kImul) return 1;
  const uint64_t by = s.function.constant(s.operand(offset, 1)).value_or(0);
  const uint64_t stride = op == ir::Op::kShl ? uint64_t{1} << (by % 32) : by;
  return stride == 0 || stride > kLongest ? 1 : stride;
}

// The line that holds a component, and the word of it.
std::pair<Line, unsigned> line_of(const Selection& s, Value load, unsigned component) {
  Line line = {access_of(s, load).space, s.operand(load, 0), s.operand(load, 1)};
  uint64_t bytes = 0;
  if (const auto whole = s.function.constant(line.computed)) {
    line.computed = ir::kNoValue;
    bytes = *whole;
  } else if (s.op(line.computed) == ir::Op::kIadd) {
    const auto part = s.function.constant(s.operand(line.computed, 1));
    if (part && *part % kWordBytes == 0 && *part <= INT32_MAX) {
      line.computed = s.operand(line.computed, 0);
      bytes = *part;
      line.element = bytes / stride_of(s, line.computed);
    }
  }
  const uint32_t word = (bytes / kWordBytes) + component;
  line.number = word / kLineWords;
  return {line, word % kLineWords};
}

bool goes_by_lines(const Selection& s, Value load) {
  if (!may_share_blocks(s, load)) return false;
  for (unsigned mask = s.read_mask(load); mask != 0; mask &= mask - 1) {
    const Line line = line_of(s, load, std::countr_zero(mask)).first;
    if (line.computed != ir::kNoValue && !is_uniform(s.word(line.computed))) return false;
    if (line.space == Space::kGlobal && !is_exact_block(s.thread.lines.at(line).words))
      return false;
  }
  return true;
}

void read_from_lines(Selection& s, Value load) {
  define_each(s, load, [&](unsigned component) {
    const auto [line, word] = line_of(s, load, component);
    Thread::LineUse& use = s.thread.lines.at(line);
    const unsigned first = std::countr_zero(use.words);
    const Term block = reuse(s, use.block, load, [&] {
      Term start = literal(((line.number * kLineWords) + first) * kWordBytes);
      if (line.computed != ir::kNoValue) start = s.add(s.word(line.computed), start);
      return read_block(s, load, address_at(s, load, start), std::bit_width(use.words) - first);
    });
    return block.part(word - first);
  });
}

void read_once(Selection& s, Value load, Address address) {
  const unsigned count = s.read_count(load);
  if (goes_by_lines(s, load)) return read_from_lines(s, load);
  if (!address.is_wide() || count == kOwordWords) {
    return s.define(load, read_block(s, load, address, count).part(0, kOwordWords));
  }
  address.parts.first = address.words[0];
  address.parts.second = address.words[1];
  const Term registers = send(
      s, transfer(Direction::kRead, address, s.function.type(load), (1U << count) - 1),
      address.parts, scalar_shape(std::max(count, 2U) * kRegisterWords), traits_of_load(s, load));
  define_each(s, load,
              [&](unsigned component) { return registers.part(component * kRegisterWords); });
}

bool can_read_once(const Selection& s, Value load, const Address& address) {
  const ir::MemoryAccess access = access_of(s, load);
  if (access.space == Space::kShared || access.visibility == Visibility::kCoherent ||
      s.function.type(load).bits() < 32 || !std::ranges::all_of(address.words, is_uniform)) {
    return false;
  }
  if (address.is_wide()) return always_has_lanes(s, load);
  return access.space == Space::kPush || access.space == Space::kConstant ||
         names_safely(s, load, s.operand(load, 0), address.parts);
}

// ---- Accesses for each lane

void select_load(Selection& s, Value value) {
  const ir::Type type = s.function.type(value);
  if (const auto first = s.pushed.first_byte[value]) {
    if (type.bits() < 32)
      return s.define(value, uniform_at(Zone::kPushed, *first, narrow_type(type)));
    return define_each(s, value, [&](unsigned component) {
      return uniform_at(Zone::kPushed, *first + (component * kWordBytes));
    });
  }
  Address address = address_of(s, value);
  if (can_read_once(s, value, address)) return read_once(s, value, address);

  const unsigned mask = std::max(s.read_mask(value), 1U);
  set_payload(s, address.parts, address.words, {});
  if (s.is_vec4() && type.bits() == 32) {
    return s.define(value,
                    swizzled(send(s, vec4_transfer(Direction::kRead, address, s.read_count(value)),
                                  address.parts, lane_shape(1), traits_of_load(s, value))));
  }
  const Term response = send(s, transfer(Direction::kRead, address, type, mask), address.parts,
                             lane_shape(std::popcount(mask)), traits_of_load(s, value));
  define_from_packed(s, value, response);
}

void select_store(Selection& s, Value value) {
  const Value data = s.operand(value, 2);
  const ir::Type type = s.function.type(data);
  Address address = address_of(s, value);
  if (s.is_vec4() && type.bits() == 32) {
    set_payload(s, address.parts, address.words, std::array{s.register_of(channels_of(s, data))});
    send(s, vec4_transfer(Direction::kWrite, address, type.components()), address.parts,
         kNoResponse, kWriting);
    return;
  }
  set_payload(s, address.parts, address.words, s.words(data));
  // Helper invocations need their private memory too.
  send(s, transfer(Direction::kWrite, address, type, (1U << type.components()) - 1), address.parts,
       kNoResponse, kWriting,
       access_of(s, value).space == Space::kScratch ? Guard{} : writing_lanes(s));
}

void select_atomic(Selection& s, Value value) {
  const ir::Type type = s.function.type(value);
  Address address = address_of(s, value);
  Terms data;
  const UntypedAtomic atomic = {
      .op = atomic_of(s, access_of(s, value).atomic, s.function.operands(value).subspan(2), data),
      .addressing = address.addressing,
      .surface = address.surface,
      .bytes = static_cast<uint8_t>(type.bytes()),
      .returns = !s.is_unused(value)};
  set_payload(s, address.parts, address.words, data);
  send_atomic(s, value,
              {.message = atomic,
               .most_lanes = static_cast<uint8_t>(address.is_wide() ? kRegisterWords : kBankLanes),
               .has_wide_address = address.is_wide(),
               .has_wide_data = type.bits() == 64},
              address.parts);
}

// The size is encoded as abi.h says.
void select_buffer_size(Selection& s, Value value) {
  const Term width = query_size(s, value, s.operand(value, 0), literal(0), 1)[0];
  s.define(value, s.compute(Opcode::kAdd, Type::kD,
                            {as(Type::kD, s.field(width, 0, ~3U)),
                             negated(as(Type::kD, s.field(width, 0, 3)))}));
}

struct AtomicRow {
  exec::AtomicOp given;
  AtomicOp sent;
};
constexpr auto kAtomics = std::to_array<AtomicRow>({
    {exec::AtomicOp::kAdd, AtomicOp::kAdd},
    {exec::AtomicOp::kSmin, AtomicOp::kSignedMin},
    {exec::AtomicOp::kUmin, AtomicOp::kUnsignedMin},
    {exec::AtomicOp::kSmax, AtomicOp::kSignedMax},
    {exec::AtomicOp::kUmax, AtomicOp::kUnsignedMax},
    {exec::AtomicOp::kAnd, AtomicOp::kAnd},
    {exec::AtomicOp::kOr, AtomicOp::kOr},
    {exec::AtomicOp::kXor, AtomicOp::kXor},
    {exec::AtomicOp::kExchange, AtomicOp::kExchange},
    {exec::AtomicOp::kCompareExchange, AtomicOp::kCompareExchange},
});

}  // namespace

void survey_load(Selection& s, Value value) {
  if (!may_share_blocks(s, value)) return;
  for (unsigned mask = s.read_mask(value); mask != 0; mask &= mask - 1) {
    const auto [line, word] = line_of(s, value, std::countr_zero(mask));
    s.thread.lines[line].words |= 1U << word;
  }
}

AtomicOp atomic_of(Selection& s, exec::AtomicOp op, std::span<const Value> operands, Terms& data) {
  const auto* row = std::ranges::find(kAtomics, op, &AtomicRow::given);
  if (row == kAtomics.end()) refuse_unsupported("atomic operations on floats, on Intel");
  if (row->sent == AtomicOp::kAdd) {
    if (s.is_constant(operands[0], 1)) return AtomicOp::kIncrement;
    const uint64_t minus_one = ir::mask_of(s.function.type(operands[0]).scalar());
    if (s.is_constant(operands[0], minus_one)) return AtomicOp::kDecrement;
  }
  // The comparator goes first.
  for (const Value operand : operands) {
    const Terms words = s.words(operand);
    data.insert(data.begin(), words.begin(), words.end());
  }
  return row->sent;
}

void send_atomic(Selection& s, Value value, const Request& request, const Parts& parts) {
  const unsigned count = s.is_unused(value) ? 0 : word_count(s.function.type(value));
  // In vec4 form, only the first channel of each vertex takes part.
  const Guard guard =
      s.is_vec4()
          ? s.compare(Condition::kEqual, s.field(payload_op(s, PayloadOp::kLane), 0, kChannels - 1),
                      literal(0))
          : writing_lanes(s);
  const Term old = send(s, request, parts, lane_shape(count), kWriting, guard);
  if (count != 0) s.define(value, s.is_vec4() ? swizzled(old) : old);
}

void select_memory(Selection& s, Value value) {
  switch (s.op(value)) {
    case ir::Op::kResource: return select_resource(s, value);
    case ir::Op::kBufferSize: return select_buffer_size(s, value);
    case ir::Op::kLoad:
    case ir::Op::kLoadSlot: return select_load(s, value);
    case ir::Op::kStore: return select_store(s, value);
    case ir::Op::kAtomic: return select_atomic(s, value);
    default: refuse_operation(s, value);
  }
}

}  // namespace kiln::intel::codegen
