// The load/store unit: memory, buffers, atomics, vertex attributes and storage images.

#include <algorithm>
#include <cstring>

#include "compiler_core/exec/atomic.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/simulator/messages.h"
#include "compiler_core/targets/mali/simulator/operands.h"

namespace kiln::mali::simulator {
namespace {

using exec::AtomicOp;
using Kind = Descriptor::Kind;
using Words = std::array<uint32_t, 4>;

std::array<uint64_t, kMaxWarpLanes> addresses_of(const Warp& warp, const Step& step) {
  std::array<uint64_t, kMaxWarpLanes> addresses = warp.read_wide(step.instruction.sources[0]);
  const uint64_t start = start_of(step.instruction.get<Segment>());
  for (uint64_t& address : addresses) address += start + int64_t{step.instruction.immediate};
  return addresses;
}

Words words_in(std::span<const std::byte> bytes) {
  Words words = {};
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(words)).begin());
  return words;
}

// A short value is extended to the part that is written, and repeated so that any such part has it.
Words extended(const Instruction& instruction, Words words) {
  const unsigned bytes = access_bytes(instruction.type);
  if (bytes > 4 || bytes == 3) return words;
  const int64_t value =
      instruction.has(Flag::kUnsigned) ? words[0] : sign_extended(words[0], 8 * bytes);
  const auto low = static_cast<uint32_t>(value);
  const Swizzle part = instruction.written_part;
  if (part == Swizzle::kH0 || part == Swizzle::kH1) return {(low & 0xffffU) * 0x10001};
  if (part >= Swizzle::kB0 && part <= Swizzle::kB3) return {(low & 0xffU) * 0x1010101};
  return {low, static_cast<uint32_t>(value >> 32)};
}

// `load` gives a lane's bytes, of which the missing ones are zero.
void load_each(Warp& warp, const Step& step, auto&& load) {
  std::array<Row, 4> rows = {};
  for (const uint32_t lane : warp.active()) {
    const Words words = extended(step.instruction, words_in(load(lane)));
    for (size_t i = 0; i < words.size(); ++i) rows[i][lane] = words[i];
  }
  for (unsigned i = 0; i < step.instruction.destination.count; ++i) warp.write(step, rows[i], i);
}

void load(Warp& warp, const Step& step) {
  const auto addresses = addresses_of(warp, step);
  const unsigned size = access_bytes(step.instruction.type);
  load_each(warp, step, [&](uint32_t lane) {
    return warp.access(step, lane, addresses[lane], size, Direction::kRead);
  });
}

void store(Warp& warp, const Step& step) {
  const auto addresses = addresses_of(warp, step);
  const unsigned size = access_bytes(step.instruction.type);
  for (const uint32_t lane : warp.active()) {
    const Words words = read_vector(warp, lane, step.instruction.staging, RegisterFormat::kAuto);
    const auto bytes = warp.access(step, lane, addresses[lane], size, Direction::kWrite);
    if (!bytes.empty()) std::memcpy(bytes.data(), words.data(), size);
  }
}

void load_from_buffer(Warp& warp, const Step& step) {
  const Row offsets = warp.read(step.instruction.sources[0]);
  const Row handles = handles_of(warp, step, 1);
  const size_t size = access_bytes(step.instruction.type);
  load_each(warp, step, [&](uint32_t lane) -> std::span<const std::byte> {
    const uint32_t offset = offsets[lane];
    if (table_of(handles[lane]) == kTableOfTables && entry_of(handles[lane]) < kTables) {
      const auto table =
          std::as_bytes(std::span(warp.environment().tables[entry_of(handles[lane])]));
      if (offset >= table.size()) return {};
      return table.subspan(offset, std::min(size, table.size() - offset));
    }
    const Descriptor::Buffer buffer = descriptor_of(warp, handles[lane], Kind::kBuffer).buffer();
    if (offset >= buffer.bytes) return {};
    return warp.access(step, lane, buffer.address + offset,
                       std::min<size_t>(size, buffer.bytes - offset), Direction::kRead);
  });
}

// Where a texel or an element lies, and in what format.
struct Place {
  uint64_t address = kNowhere;
  uint32_t conversion = 0;
};

Place place_in(const Descriptor::Buffer& buffer, uint64_t offset) {
  return {offset < buffer.bytes ? buffer.address + offset : kNowhere, buffer.conversion};
}

// The coordinates have 16 bits each: x and y, then z or the sample, and the layer. Bifrost
// has one number for the last two, in which a layer's samples are consecutive.
Place texel_place(const Warp& warp, uint32_t handle, uint32_t xy, uint32_t zw) {
  const Descriptor& descriptor = descriptor_of(warp, handle, Kind::kImage);
  const exec::Texture& texture = warp.environment().images->texture(descriptor.handle());
  if (texture.is_null()) return {};
  const exec::Texture::Level& level = texture.levels().front();
  const bool has_samples = texture.samples() > 1;
  if (warp.family() == Family::kBifrost && level.extent[2] == 1) {
    const uint32_t slice = zw & 0xffffU;
    zw = slice % texture.samples() | slice / texture.samples() << 16U;
  }
  const std::array at = {descriptor.is_1d() ? xy : xy & 0xffffU, descriptor.is_1d() ? 0 : xy >> 16U,
                         has_samples ? 0 : zw & 0xffffU};
  const uint32_t sample = has_samples ? zw & 0xffffU : 0;
  const uint32_t layer = zw >> 16U;

  Place place{.conversion = conversion_of(texture.format().format)};
  const auto is_within = [](uint32_t index, uint32_t size) { return index < size; };
  if (std::ranges::equal(at, level.extent, is_within) && layer < texture.layers() &&
      sample < texture.samples()) {
    place.address =
        warp.environment().image_addresses[descriptor.handle()] +
        (texture.address(level, layer, std::bit_cast<exec::Position>(at), sample) - level.data);
  }
  return place;
}

using Places = std::array<Place, kMaxWarpLanes>;

Places places_of(const Warp& warp, const Step& step, unsigned handle_source, auto&& find) {
  const Row first = warp.read(step.instruction.sources[0]);
  const Row second = warp.read(step.instruction.sources[1]);
  const Row handles = handles_of(warp, step, handle_source);
  Places places;
  for (const uint32_t lane : warp.active()) {
    places[lane] = find(warp, handles[lane], first[lane], second[lane]);
  }
  return places;
}

Places byte_places(const Warp& warp, const Step& step) {
  return places_of(warp, step, 1, [&](const Warp&, uint32_t handle, uint32_t offset, uint32_t) {
    return place_in(descriptor_of(warp, handle, Kind::kBuffer).buffer(), offset);
  });
}

// No attribute here is instanced, so the instance is not read.
template <Kind kKind, unsigned kHandleSource>
Places element_places(const Warp& warp, const Step& step) {
  return places_of(warp, step, kHandleSource,
                   [&](const Warp&, uint32_t handle, uint64_t index, uint32_t) {
                     const Descriptor::Buffer buffer = descriptor_of(warp, handle, kKind).buffer();
                     return place_in(buffer, index * buffer.stride);
                   });
}

// Bifrost's varyings. The machine's buffers have a record for each lane, and so hold no other
// vertex.
Places output_places(const Warp& warp, const Step& step) {
  if (warp.family() != Family::kBifrost) refuse_unknown_meaning();
  const Row vertices = warp.read(step.instruction.sources[0]);
  const Row instances = warp.read(step.instruction.sources[1]);
  const Row handles = handles_of(warp, step, 2);
  Places places;
  for (const uint32_t lane : warp.active()) {
    Thread thread = warp.thread(lane);
    if (vertices[lane] != thread.preload(bifrost::kVertexRegister) ||
        instances[lane] != thread.preload(bifrost::kInstanceRegister)) {
      internal_error("it locates an output of another vertex");
    }
    const Descriptor::Buffer buffer = descriptor_of(warp, handles[lane], Kind::kAttribute).buffer();
    places[lane] = place_in(buffer, uint64_t{lane} * buffer.stride);
  }
  return places;
}

Places texel_places(const Warp& warp, const Step& step) {
  return places_of(warp, step, 2, texel_place);
}

Places given_places(const Warp& warp, const Step& step) {
  Places places;
  std::ranges::transform(
      addresses_of(warp, step), warp.read(step.instruction.sources[1]), places.begin(),
      [](uint64_t address, uint32_t conversion) { return Place{address, conversion}; });
  return places;
}

template <auto kFindPlaces>
void load_address(Warp& warp, const Step& step) {
  const Places places = kFindPlaces(warp, step);
  for (const uint32_t lane : warp.active()) {
    const auto [address, conversion] = places[lane];
    write_vector(
        warp, lane, step.instruction.destination, RegisterFormat::kAuto,
        {static_cast<uint32_t>(address), static_cast<uint32_t>(address >> 32U), conversion});
  }
}

// Null for the place of a null descriptor.
const exec::FormatInfo* format_at(Place place) {
  if ((place.conversion & kConversionMark) != 0) {
    return &exec::format_info(static_cast<exec::Format>(place.conversion - kConversionMark));
  }
  if (place.conversion == bifrost::kPositionConversion)
    return &exec::format_info(exec::format_named("R32G32B32A32_SFLOAT"));
  if ((place.address & kNowhere) == 0) internal_error("it has no conversion descriptor");
  return nullptr;
}

template <auto kFindPlaces>
void load_converted(Warp& warp, const Step& step) {
  const Places places = kFindPlaces(warp, step);
  for (const uint32_t lane : warp.active()) {
    exec::Texel texel = {};
    if (const exec::FormatInfo* format = format_at(places[lane])) {
      const auto bytes =
          warp.access(step, lane, places[lane].address, format->bytes, Direction::kRead);
      texel =
          bytes.empty() ? with_default_channels(*format, {}) : decode_texel(*format, bytes.data());
    }
    write_vector(warp, lane, step.instruction.destination, step.instruction.get<RegisterFormat>(),
                 texel);
  }
}

void store_converted(Warp& warp, const Step& step) {
  const Instruction& instruction = step.instruction;
  const Places places = given_places(warp, step);
  for (const uint32_t lane : warp.active()) {
    const exec::FormatInfo* format = format_at(places[lane]);
    if (format == nullptr) continue;
    const auto bytes =
        warp.access(step, lane, places[lane].address, format->bytes, Direction::kWrite);
    if (bytes.empty()) continue;
    encode_texel(*format,
                 read_vector(warp, lane, instruction.staging, instruction.get<RegisterFormat>()),
                 bytes.data());
  }
}

exec::AtomicUpdate update_with_one(AtomicWithOne operation) {
  switch (operation) {
    case AtomicWithOne::kIncrement: return {AtomicOp::kAdd, 1};
    case AtomicWithOne::kDecrement: return {AtomicOp::kAdd, ~uint64_t{0}};
    case AtomicWithOne::kUmax: return {AtomicOp::kUmax, 1};
    case AtomicWithOne::kSmax: return {AtomicOp::kSmax, 1};
    default: return {AtomicOp::kOr, 1};
  }
}

AtomicOp atomic_op_of(const Instruction& instruction) {
  switch (instruction.get<Atomic>()) {
    case Atomic::kAdd: return AtomicOp::kAdd;
    case Atomic::kSmin: return AtomicOp::kSmin;
    case Atomic::kSmax: return AtomicOp::kSmax;
    case Atomic::kUmin: return AtomicOp::kUmin;
    case Atomic::kUmax: return AtomicOp::kUmax;
    case Atomic::kAnd: return AtomicOp::kAnd;
    case Atomic::kOr: return AtomicOp::kOr;
    case Atomic::kXor: return AtomicOp::kXor;
    default:
      return instruction.has(Flag::kCompare) ? AtomicOp::kCompareExchange : AtomicOp::kExchange;
  }
}

exec::AtomicUpdate update_of(Warp& warp, const Instruction& instruction, uint32_t lane) {
  if (instruction.opcode == Opcode::kAtom1Return) {
    return update_with_one(instruction.get<AtomicWithOne>());
  }
  const Words words = read_vector(warp, lane, instruction.staging, RegisterFormat::kAuto);
  if (instruction.type == Type::kI32) return {atomic_op_of(instruction), words[0], words[1]};
  const auto [value, comparator] = std::bit_cast<std::array<uint64_t, 2>>(words);
  return {atomic_op_of(instruction), value, comparator};
}

void update_atomically(Warp& warp, const Step& step) {
  const auto addresses = addresses_of(warp, step);
  const unsigned size = access_bytes(step.instruction.type);
  for (const uint32_t lane : warp.active()) {
    const auto bytes = warp.access(step, lane, addresses[lane], size, Direction::kWrite);
    if (!bytes.empty() && addresses[lane] % size != 0) refuse_invalid("an atomic is misaligned");
    const uint64_t old = apply_atomic(update_of(warp, step.instruction, lane), bytes);
    write_vector(warp, lane, step.instruction.destination, RegisterFormat::kAuto,
                 {static_cast<uint32_t>(old), static_cast<uint32_t>(old >> 32U)});
  }
}

}  // namespace

Handler memory_handler(Opcode opcode) {
  switch (opcode) {
    case Opcode::kLoad: return load;
    case Opcode::kStore: return store;
    case Opcode::kLdPka: return load_from_buffer;
    case Opcode::kLeaPka: return load_address<byte_places>;
    case Opcode::kLeaBuf:
    case Opcode::kLeaBufImm: return load_address<element_places<Kind::kBuffer, 1>>;
    case Opcode::kLeaTex:
    case Opcode::kLeaTexImm: return load_address<texel_places>;
    case Opcode::kLeaAttr:
    case Opcode::kLeaAttrImm: return load_address<output_places>;
    case Opcode::kLdCvt: return load_converted<given_places>;
    case Opcode::kLdAttr:
    case Opcode::kLdAttrImm: return load_converted<element_places<Kind::kAttribute, 2>>;
    case Opcode::kLdTex:
    case Opcode::kLdTexImm: return load_converted<texel_places>;
    case Opcode::kStCvt: return store_converted;
    case Opcode::kAtom:
    case Opcode::kAtomReturn:
    case Opcode::kAtom1Return: return update_atomically;
    default: return nullptr;
  }
}

}  // namespace kiln::mali::simulator
