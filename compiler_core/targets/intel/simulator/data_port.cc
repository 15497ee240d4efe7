#include "compiler_core/targets/intel/simulator/data_port.h"

#include <algorithm>
#include <cstring>
#include <sstream>
#include <string>
#include <variant>

#include "compiler_core/exec/atomic.h"
#include "compiler_core/exec/rounding.h"

namespace kiln::intel::simulator {
namespace {

// Dwords of a header.
constexpr size_t kGlobalOffset = 2;
constexpr size_t kScratchSize = 3;
constexpr size_t kBaseAddress = 5;
constexpr size_t kPixelMask = 7;

constexpr unsigned kOwordBytes = 16;
// Higher bits are ignored, and Intel's compiler sets one.
constexpr uint32_t kSharedAddresses = 1U << 16;

[[noreturn]] void refuse_address(const char* fault, uint64_t address) {
  std::ostringstream text;
  text << fault << ": 0x" << std::hex << address;
  refuse_invalid(text.str());
}

// What a message's addresses refer to.
class Memory {
 public:
  Memory(RunningThread& thread, const SentMessage& sent, Addressing addressing, SurfaceIndex index)
      : space_(thread.workgroup().environment.memory) {
    const bool is_stateless = index == kStateless || index == kStatelessNonCoherent;
    if (addressing == Addressing::kA64) {
      if (!is_stateless) internal_error("a 64-bit address needs a stateless surface");
    } else if (index == kSharedLocalMemory) {
      if (thread.generation() == Generation::kGen7 &&
          (thread.registers()[kStateRegister][1] >> 8 & 15U) != kSharedIndex)
        internal_error("sr0.1 names another workgroup's shared local memory");
      kind_ = Kind::kShared;
      local_ = thread.workgroup().shared_memory;
    } else if (is_stateless) {
      kind_ = Kind::kScratch;
      local_ = thread.scratch();
      if (!sent.send.has_header()) return;
      const RegisterWords& header = sent.payload[0];
      base_ = header[kBaseAddress] & ~1023U;
      if (header[kScratchSize] % 16 < thread.header()[kScratchSize] % 16) {
        internal_error("its header has too small a scratch size");
      }
    } else {
      const SurfaceState& surface = thread.workgroup().environment.surface(index, sent.send);
      if (surface.kind == SurfaceState::Kind::kImage) internal_error("its surface is an image");
      if (surface.kind == SurfaceState::Kind::kScratch) {
        kind_ = Kind::kScratch;
        local_ = thread.scratch();
        return;
      }
      kind_ = Kind::kBuffer;
      base_ = surface.address;
      bytes_ = surface.kind == SurfaceState::Kind::kNull ? 0 : surface.bytes;
    }
  }

  // Empty where the hardware's bounds check drops the access.
  std::span<std::byte> at(uint64_t address, uint32_t size, uint32_t alignment) const {
    const std::span<std::byte> place = find(address, size);
    if (!place.empty() && address % alignment != 0) refuse_address("a misaligned address", address);
    return place;
  }

  void move(Direction direction, uint64_t address, std::span<std::byte> data,
            uint32_t alignment) const {
    const std::span<std::byte> place = at(address, data.size(), alignment);
    if (direction == Direction::kWrite) {
      std::ranges::copy(data.first(place.size()), place.begin());
    } else if (place.empty()) {
      std::ranges::fill(data, std::byte{0});
    } else {
      std::ranges::copy(place, data.begin());
    }
  }

 private:
  enum class Kind : uint8_t { kGlobal, kBuffer, kShared, kScratch };

  std::span<std::byte> find(uint64_t address, uint32_t size) const {
    if (kind_ == Kind::kShared) return exec::part_of(local_, address % kSharedAddresses, size);
    if (kind_ == Kind::kBuffer && address + size > bytes_) return {};
    if (kind_ == Kind::kScratch) {
      const auto offset = static_cast<uint32_t>(base_ + address - kScratchPointer);
      const std::span<std::byte> place = exec::part_of(local_, offset, size);
      if (place.empty()) refuse_address("an offset outside the thread's scratch space", offset);
      return place;
    }
    const std::span<std::byte> place = space_.find(base_ + address, size);
    if (place.empty()) refuse_address("an address that is not mapped", base_ + address);
    return place;
  }

  const exec::AddressSpace& space_;
  Kind kind_ = Kind::kGlobal;
  uint64_t base_ = 0;
  uint64_t bytes_ = 0;
  std::span<std::byte> local_;
};

// The layout of a message in which each channel has an address: any header, the addresses, and
// then parameters, each of which has a dword or a qword for every channel.
class ChannelMessage {
 public:
  struct Shape {
    Addressing addressing = Addressing::kSurface;
    unsigned channels = 8;
    unsigned element_bytes = 4;
    unsigned inputs = 0;
    unsigned outputs = 0;
  };

  ChannelMessage(const SentMessage& sent, Shape shape)
      : sent_(sent),
        shape_(shape),
        address_bytes_(shape.addressing == Addressing::kA64 ? 8 : 4),
        first_address_(sent.send.has_header() ? kRegisterBytes : 0),
        first_input_(first_address_ + shape.channels * address_bytes_) {
    if (sent.exec_size > shape.channels) internal_error("it has more channels than its message");
    if (sent.send.has_header() && address_bytes_ == 8) internal_error("it may have no header");
    const unsigned parameter_bytes = shape.channels * shape.element_bytes;
    require_lengths(sent, (first_input_ + shape.inputs * parameter_bytes) / kRegisterBytes,
                    shape.outputs * parameter_bytes / kRegisterBytes);
  }

  uint32_t header(size_t dword, uint32_t otherwise) const {
    return sent_.send.has_header() ? sent_.payload[0][dword] : otherwise;
  }
  exec::LaneSet unmasked_pixels() const {
    return exec::LaneSet(sent_.enabled.bits() & header(kPixelMask, ~0U));
  }
  uint64_t address(unsigned channel) const {
    return load(first_address_ + channel * address_bytes_, address_bytes_);
  }
  uint64_t input(unsigned parameter, unsigned channel) const {
    return load(first_input_ + offset_of(parameter, channel), shape_.element_bytes);
  }
  void output(unsigned parameter, unsigned channel, uint64_t value) const {
    std::memcpy(&std::as_writable_bytes(sent_.response)[offset_of(parameter, channel)], &value,
                shape_.element_bytes);
  }

  // Moves the low bytes of a parameter. A read leaves rubbish in the others.
  void move(const Memory& memory, unsigned parameter, unsigned channel, uint64_t address,
            unsigned bytes, unsigned alignment) const {
    const Direction direction = shape_.inputs != 0 ? Direction::kWrite : Direction::kRead;
    uint64_t value =
        direction == Direction::kWrite ? input(parameter, channel) : 0xdbdbdbdbdbdbdbdb;
    memory.move(direction, address, std::as_writable_bytes(std::span(&value, 1)).first(bytes),
                alignment);
    if (direction == Direction::kRead) output(parameter, channel, value);
  }

 private:
  size_t offset_of(size_t parameter, size_t channel) const {
    return (parameter * shape_.channels + channel) * shape_.element_bytes;
  }
  uint64_t load(size_t offset, size_t bytes) const {
    uint64_t value = 0;
    std::memcpy(&value, &std::as_bytes(sent_.payload)[offset], bytes);
    return value;
  }

  const SentMessage& sent_;
  Shape shape_;
  unsigned address_bytes_;
  unsigned first_address_;
  unsigned first_input_;
};

ChannelMessage::Shape shape_of(const auto& access, unsigned element_bytes, unsigned parameters) {
  const bool writes = access.direction == Direction::kWrite;
  return {access.addressing, access.channels, element_bytes, writes ? parameters : 0,
          writes ? 0 : parameters};
}

// Each vertex has its address in the first of its four channels.
void move_vectors(const SentMessage& sent, const Memory& memory, const UntypedAccess& access) {
  const bool writes = access.direction == Direction::kWrite;
  require_lengths(sent, writes ? 2 : 1, writes ? 0 : 1);
  for (const uint32_t channel : exec::LaneSet(sent.enabled.bits() & access.components * 0x11U)) {
    uint32_t word = writes ? sent.payload[1][channel] : 0;
    memory.move(access.direction, uint64_t{sent.payload[0][channel & 4U]} + (channel % 4 * 4),
                std::as_writable_bytes(std::span(&word, 1)), 4);
    if (!writes) sent.response[0][channel] = word;
  }
}

void serve(RunningThread& thread, const SentMessage& sent, const UntypedAccess& access) {
  const Memory memory(thread, sent, access.addressing, access.surface);
  if (thread.generation() == Generation::kGen7 && access.surface == kStateless)
    internal_error("on Gen7 an untyped message needs a surface");
  if (access.channels == kSimd4x2) return move_vectors(sent, memory, access);
  const ChannelMessage message(sent, shape_of(access, 4, std::popcount(access.components)));
  for (const uint32_t channel : message.unmasked_pixels()) {
    const uint64_t address = message.address(channel);
    unsigned parameter = 0;
    for (const uint64_t component : exec::LaneSet(access.components)) {
      message.move(memory, parameter++, channel, address + 4 * component, 4, 4);
    }
  }
}

void serve(RunningThread& thread, const SentMessage& sent, const ScatteredAccess& access) {
  const bool has_bytes = access.element_bytes == 1;
  const unsigned size = has_bytes ? access.count : access.element_bytes;
  const unsigned parameters = has_bytes ? 1 : access.count;
  const ChannelMessage message(sent, shape_of(access, std::max(size, 4U), parameters));
  const Memory memory(thread, sent, access.addressing, access.surface);
  for (const uint32_t channel : sent.enabled) {
    uint64_t address = message.address(channel);
    if (access.addressing == Addressing::kSurface) {
      address = static_cast<uint32_t>(address + message.header(kGlobalOffset, 0));
      address *= access.element_bytes;
    }
    for (uint64_t i = 0; i < parameters; ++i) {
      message.move(memory, i, channel, address + i * size, size, access.element_bytes);
    }
  }
}

void serve(RunningThread& thread, const SentMessage& sent, const UntypedAtomic& atomic) {
  const unsigned inputs = operand_count(atomic.op);
  const ChannelMessage message(
      sent, {atomic.addressing, atomic.channels, std::max<unsigned>(atomic.bytes, 4), inputs,
             atomic.returns ? 1U : 0U});
  const Memory memory(thread, sent, atomic.addressing, atomic.surface);
  for (const uint32_t channel : message.unmasked_pixels()) {
    std::array<uint64_t, 2> operands = {};
    for (unsigned i = 0; i < inputs; ++i) operands[i] = message.input(i, channel);
    const uint64_t result = apply_atomic(
        atomic.op, operands, memory.at(message.address(channel), atomic.bytes, atomic.bytes));
    if (atomic.returns) message.output(0, channel, result);
  }
}

struct Block {
  Direction direction = Direction::kRead;
  uint64_t address = 0;
  unsigned first_dword = 0;  // In the registers.
  unsigned dwords = 0;
  // A read moves this many dwords together, if any of their channels is enabled.
  unsigned read_unit = 4;
};

// Channel N stands for dwords N, N + 16 and so on. A send with every channel moves the whole block.
void move_block(const SentMessage& sent, const Memory& memory, const Block& block) {
  const bool is_whole = sent.enabled.bits() == first_channels(sent.exec_size);
  const unsigned unit = block.direction == Direction::kRead ? block.read_unit : 1;
  for (unsigned i = 0; i < block.dwords; ++i) {
    const unsigned dword = block.first_dword + i;
    if (!is_whole &&
        (sent.enabled.bits() >> dword % 16 / unit * unit & first_channels(unit)) == 0) {
      continue;
    }
    const bool writes = block.direction == Direction::kWrite;
    uint32_t value = writes ? sent.payload[1 + dword / 8][dword % 8] : 0;
    memory.move(block.direction, block.address + uint64_t{4} * i,
                std::as_writable_bytes(std::span(&value, 1)), 4);
    if (!writes) sent.response[dword / 8][dword % 8] = value;
  }
}

void require_block(const SentMessage& sent, Direction direction, unsigned registers) {
  if (!sent.send.has_header()) internal_error("a block message needs a header");
  const bool writes = direction == Direction::kWrite;
  require_lengths(sent, 1 + (writes ? registers : 0), writes ? 0 : registers);
}

void serve(RunningThread& thread, const SentMessage& sent, const BlockAccess& access) {
  require_block(sent, access.direction, (access.owords + 1) / 2);
  const RegisterWords& header = sent.payload[0];
  uint64_t address = uint64_t{header[kGlobalOffset]} * (access.unaligned ? 1 : kOwordBytes);
  if (access.addressing == Addressing::kA64) address = uint64_t{header[1]} << 32 | header[0];
  if (!access.unaligned && address % kOwordBytes != 0) {
    refuse_address("a misaligned block", address);
  }
  move_block(sent, Memory(thread, sent, access.addressing, access.surface),
             {access.direction, address, access.upper_half ? 4U : 0U, 4U * access.owords});
}

// No compiler is known to count on a read to spare the words of disabled channels, so it does not.
void serve(RunningThread& thread, const SentMessage& sent, const ScratchAccess& access) {
  require_block(sent, access.direction, access.registers);
  move_block(sent, Memory(thread, sent, Addressing::kSurface, kStateless),
             {.direction = access.direction,
              .address = uint64_t{access.offset} * kRegisterBytes,
              .dwords = 8U * access.registers,
              .read_unit = 16});
}

// Memory is always in order here, so a fence has only to answer.
void serve(RunningThread&, const SentMessage& sent, const Fence& fence) {
  require_lengths(sent, 1, fence.commit ? 1 : 0);
  fill_with_rubbish(std::as_writable_bytes(sent.response));
}

exec::AtomicUpdate update_of(AtomicOp op, std::array<uint64_t, 2> operands, uint64_t old,
                             uint32_t bits) {
  using Op = exec::AtomicOp;
  const auto [value, second] = operands;
  switch (op) {
    case AtomicOp::kAnd: return {Op::kAnd, value};
    case AtomicOp::kOr: return {Op::kOr, value};
    case AtomicOp::kXor: return {Op::kXor, value};
    case AtomicOp::kExchange: return {Op::kExchange, value};
    case AtomicOp::kIncrement: return {Op::kAdd, 1};
    case AtomicOp::kDecrement:
    case AtomicOp::kPreDecrement: return {Op::kAdd, ~uint64_t{0}};
    case AtomicOp::kAdd: return {Op::kAdd, value};
    case AtomicOp::kSubtract: return {Op::kAdd, -value};
    case AtomicOp::kReverseSubtract: return {Op::kExchange, value - old};
    case AtomicOp::kSignedMax: return {Op::kSmax, value};
    case AtomicOp::kSignedMin: return {Op::kSmin, value};
    case AtomicOp::kUnsignedMax: return {Op::kUmax, value};
    case AtomicOp::kUnsignedMin: return {Op::kUmin, value};
    case AtomicOp::kCompareExchange: return {Op::kCompareExchange, second, value};
    case AtomicOp::kFloatMax: return {Op::kFmax, value};
    case AtomicOp::kFloatMin: return {Op::kFmin, value};
    case AtomicOp::kFloatCompareExchange:
      if (exec::real_of(old, bits) != exec::real_of(value & first_channels(bits), bits)) break;
      return {Op::kExchange, second};
  }
  return {};
}

}  // namespace

uint64_t apply_atomic(AtomicOp op, std::array<uint64_t, 2> operands, std::span<std::byte> place) {
  if (place.empty()) return 0;
  const uint64_t old = exec::apply_atomic({}, place);
  const uint64_t replaced =
      exec::apply_atomic(update_of(op, operands, old, 8 * place.size()), place);
  return op == AtomicOp::kPreDecrement ? replaced - 1 : replaced;
}

const SurfaceState& Environment::surface(SurfaceIndex index, const Send& send) const {
  const bool is_bindless = index == kBindlessSurface;
  const std::vector<SurfaceState>& states = is_bindless ? bindless_surfaces : binding_table;
  const uint32_t entry = is_bindless ? bindless_offset(send) / kSurfaceStateBytes : index;
  if (entry >= states.size() || states[entry].kind == SurfaceState::Kind::kUnset) {
    internal_error((is_bindless ? "bindless surface " : "binding table entry ") +
                   std::to_string(entry) + " is not set");
  }
  return states[entry];
}

void require_lengths(const SentMessage& sent, size_t payload, size_t response) {
  const auto require = [](const char* part, size_t given, size_t needed) {
    if (given == needed) return;
    internal_error(std::string("its ") + part + " has " + std::to_string(given) +
                   " registers, and the message needs " + std::to_string(needed));
  };
  require("payload", sent.payload.size(), payload);
  require("response", sent.response.size(), response);
}

bool serve_in_data_port(RunningThread& thread, const SentMessage& sent) {
  return std::visit(
      [&](const auto& message) {
        constexpr bool kIsServed = requires { serve(thread, sent, message); };
        if constexpr (kIsServed) serve(thread, sent, message);
        return kIsServed;
      },
      sent.message);
}

}  // namespace kiln::intel::simulator
