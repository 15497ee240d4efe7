// Each message has one function that names its fields to a Builder or a Parser. Both have:
//   function(shared_function)   The unit that takes it.
//   constant(field, number)     A field that tells it from other messages.
//   value(field, member)        A member that is stored as it is.
//   choice(field, member, {{meaning, number}, ...})
// A parser is given a default message. So a member must be named before the layout depends on it.

#include "compiler_core/targets/intel/isa/messages.h"

#include <initializer_list>
#include <tuple>
#include <type_traits>
#include <utility>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/isa/bits.h"

namespace kiln::intel {
namespace {

// The descriptor is bits 31:0, and the extended one 63:32.
constexpr Field kSurfaceField = {7, 0};
constexpr Field kDataPortType = {18, 14};
constexpr Field kLengthsAndHeader = {28, 19};
constexpr uint8_t kExtended = 32;

template <typename T>
using Choices = std::initializer_list<std::pair<std::type_identity_t<T>, unsigned>>;

class Builder {
 public:
  void function(SharedFunction unit) { unit_ = unit; }
  template <typename T>
  void function(const T& member, Choices<T> choices) {
    for (const auto& [meaning, number] : choices)
      if (meaning == member) unit_ = static_cast<SharedFunction>(number);
  }
  void constant(Field field, unsigned number) { value(field, number); }
  template <typename T>
  void value(Field field, const T& member) {
    require(static_cast<uint64_t>(member) <= field.ones());
    bits_.put(field, static_cast<uint64_t>(member));
  }
  template <typename T>
  void choice(Field field, const T& member, Choices<T> choices) {
    for (const auto& [meaning, number] : choices)
      if (meaning == member) return value(field, number);
    require(false);
  }
  static void require(bool condition) {
    if (!condition) internal_error("a message has no encoding");
  }

  Send send() const {
    return {.descriptor = bits_.get({31, 0}), .extended = bits_.get({63, 32}), .function = unit_};
  }

 private:
  Bits bits_;
  SharedFunction unit_ = SharedFunction::kNull;
};

class Parser {
 public:
  explicit Parser(const Send& send) : unit_(send.function) {
    bits_.put({31, 0}, send.descriptor);
    bits_.put({63, 32}, send.extended);
    bits_.clear(kLengthsAndHeader);
  }

  void function(SharedFunction unit) { require(unit == unit_); }
  template <typename T>
  void function(T& member, Choices<T> choices) {
    pick(static_cast<unsigned>(unit_), member, choices);
  }
  void constant(Field field, unsigned number) { require(take(field) == number); }
  template <typename T>
  void value(Field field, T& member) {
    member = static_cast<T>(take(field));
  }
  template <typename T>
  void choice(Field field, T& member, Choices<T> choices) {
    pick(take(field), member, choices);
  }
  void require(bool condition) { matches_ = matches_ && condition; }

  bool matches() const { return matches_ && !bits_.test({31, 0}); }

 private:
  uint32_t take(Field field) {
    const uint32_t number = bits_.get(field);
    bits_.clear(field);
    return number;
  }
  template <typename T>
  void pick(unsigned found, T& member, Choices<T> choices) {
    for (const auto& [meaning, number] : choices) {
      if (number != found) continue;
      member = meaning;
      return;
    }
    matches_ = false;
  }

  Bits bits_;
  SharedFunction unit_;
  bool matches_ = true;
};

using enum Direction;
using enum Addressing;

constexpr unsigned number(SharedFunction unit) { return static_cast<unsigned>(unit); }
constexpr unsigned kDataCache0 = number(SharedFunction::kDataCache0);
constexpr unsigned kDataCache1 = number(SharedFunction::kDataCache1);
constexpr unsigned kConstantCache = number(SharedFunction::kConstantCache);

// The hardware's mask has a bit for each component that is left out.
void components(auto& io, uint8_t& present) {
  uint8_t absent = present ^ 15;
  io.value({11, 8}, absent);
  present = absent ^ 15;
  io.require(present != 0);
}

// 64-bit addresses go to data cache 1, and the rest to data cache 0 or the constant cache.
void cache(auto& io, auto& message) {
  std::pair route = {message.addressing, message.constant_cache};
  io.function(route, {{{kSurface, false}, kDataCache0},
                      {{kSurface, true}, kConstantCache},
                      {{kA64, false}, kDataCache1}});
  io.require(route != std::pair{kA64, true});
  std::tie(message.addressing, message.constant_cache) = route;
}

void fields(auto& io, SamplerMessage& message) {
  constexpr uint32_t kOps = 0b0111'0111'0001'0111'0000'1111'1111'1111;
  io.function(SharedFunction::kSampler);
  io.value(kSurfaceField, message.surface);
  io.value({11, 8}, message.sampler);
  io.value({16, 12}, message.op);
  io.require(((kOps >> static_cast<unsigned>(message.op)) & 1) != 0);
  io.choice({18, 17}, message.channels, {{kSimd4x2, 0}, {8, 1}, {16, 2}});
  io.value(bit(29), message.half_parameters);
  io.value(bit(30), message.half_results);
}

void fields(auto& io, UntypedAccess& message) {
  io.function(SharedFunction::kDataCache1);
  io.value(kSurfaceField, message.surface);
  components(io, message.components);
  io.choice({13, 12}, message.channels, {{kSimd4x2, 0}, {8, 2}, {16, 1}});
  io.constant({16, 14}, 1);
  io.value(bit(17), message.direction);
  io.value(bit(18), message.addressing);
}

void fields(auto& io, ScatteredAccess& message) {
  cache(io, message);
  io.value(kSurfaceField, message.surface);
  if (message.addressing == kA64) {
    io.choice(kDataPortType, message.direction, {{kRead, 0x10}, {kWrite, 0x1A}});
    io.choice({9, 8}, message.element_bytes, {{1, 0}, {4, 1}, {8, 2}});
    io.choice({11, 10}, message.count, {{1, 0}, {2, 1}, {4, 2}, {8, 3}});
    io.choice(bit(12), message.channels, {{8, 0}, {16, 1}});
    return;
  }
  io.choice({16, 14}, message.element_bytes, {{1, 4}, {4, 3}});
  io.value(bit(17), message.direction);
  io.choice(bit(8), message.channels, {{8, 0}, {16, 1}});
  if (message.element_bytes == 1) {
    io.choice({11, 10}, message.count, {{1, 0}, {2, 1}, {4, 2}});
  } else {
    io.constant(bit(9), 1);
    io.require(message.count == 1);
  }
  io.require(!message.constant_cache || (message.direction == kRead && message.element_bytes == 4));
}

void fields(auto& io, BlockAccess& message) {
  cache(io, message);
  io.value(kSurfaceField, message.surface);
  std::pair size = {message.owords, message.upper_half};
  io.choice({10, 8}, size,
            {{{1, false}, 0},
             {{1, true}, 1},
             {{2, false}, 2},
             {{4, false}, 3},
             {{8, false}, 4},
             {{16, false}, 5}});
  std::tie(message.owords, message.upper_half) = size;
  if (message.addressing == kA64) {
    io.choice(kDataPortType, message.direction, {{kRead, 0x14}, {kWrite, 0x15}});
    io.value(bit(11), message.unaligned);
  } else {
    io.value(bit(14), message.unaligned);
    io.value(bit(17), message.direction);
  }
  io.require(message.direction == kRead || !(message.unaligned || message.constant_cache));
}

void fields(auto& io, ScratchAccess& message) {
  io.function(SharedFunction::kDataCache0);
  io.value({11, 0}, message.offset);
  io.choice({13, 12}, message.registers, {{1, 0}, {2, 1}, {4, 2}, {8, 3}});
  io.value(bit(15), message.invalidate);
  io.value(bit(16), message.dword_channels);
  io.value(bit(17), message.direction);
  io.constant(bit(18), 1);
}

void fields(auto& io, TypedAccess& message) {
  io.function(SharedFunction::kDataCache1);
  io.value(kSurfaceField, message.surface);
  components(io, message.components);
  io.choice({13, 12}, message.upper_channels, {{false, 1}, {true, 2}});
  io.choice(kDataPortType, message.direction, {{kRead, 0x05}, {kWrite, 0x0D}});
}

constexpr unsigned kFloatAtomics = 16;

void atomic_op(auto& io, AtomicOp& op, bool floats) {
  const unsigned base = floats ? kFloatAtomics : 0;
  unsigned own = static_cast<unsigned>(op) - base;
  io.value({11, 8}, own);
  io.require(own != 0 && (!floats || own <= 3));
  op = static_cast<AtomicOp>(own + base);
}

void fields(auto& io, UntypedAtomic& message) {
  struct Kind {
    Addressing addressing;
    bool floats;
    bool halves;
    bool operator==(const Kind&) const = default;
  };
  Kind kind = {message.addressing, message.op >= AtomicOp::kFloatMax, message.bytes == 2};
  io.function(SharedFunction::kDataCache1);
  io.value(kSurfaceField, message.surface);
  io.choice(kDataPortType, kind,
            {{{kSurface, false, false}, 0x02},
             {{kSurface, false, true}, 0x03},
             {{kSurface, true, false}, 0x1B},
             {{kSurface, true, true}, 0x1C},
             {{kA64, false, false}, 0x12},
             {{kA64, false, true}, 0x13},
             {{kA64, true, false}, 0x1D},
             {{kA64, true, true}, 0x1E}});
  message.addressing = kind.addressing;
  if (kind.halves) message.bytes = 2;
  atomic_op(io, message.op, kind.floats);
  io.value(bit(13), message.returns);
  if (kind.addressing == kSurface) io.choice(bit(12), message.channels, {{8, 1}, {16, 0}});
  if (kind.addressing == kA64) io.require(message.channels == 8);
  if (kind == Kind{kA64, false, false}) {
    io.choice(bit(12), message.bytes, {{4, 0}, {8, 1}});
  } else {
    io.require(message.bytes != 8);
  }
}

void fields(auto& io, TypedAtomic& message) {
  io.function(SharedFunction::kDataCache1);
  io.value(kSurfaceField, message.surface);
  atomic_op(io, message.op, /*floats=*/false);
  io.value(bit(12), message.upper_channels);
  io.value(bit(13), message.returns);
  io.constant(kDataPortType, 0x06);
}

void fields(auto& io, Fence& message) {
  io.function(message.render_cache,
              {{false, kDataCache0}, {true, number(SharedFunction::kRenderCache)}});
  io.value(kSurfaceField, message.surface);
  io.value({12, 8}, message.flushes);
  io.value(bit(13), message.commit);
  io.constant(kDataPortType, 0x07);
}

void fields(auto& io, UrbAccess& message) {
  io.function(SharedFunction::kUrb);
  io.choice({3, 0}, message.direction, {{kWrite, 7}, {kRead, 8}});
  io.value({14, 4}, message.offset);
  io.value(bit(15), message.component_mask);
  io.value(bit(17), message.per_channel_offsets);
}

void fields(auto& io, VertexWrite& message) {
  io.function(SharedFunction::kUrb);
  io.value({13, 3}, message.offset);
  io.constant(bit(14), 1);  // The vertices are interleaved.
  io.value(bit(15), message.complete);
}

void fields(auto& io, RenderTargetWrite& message) {
  io.function(SharedFunction::kRenderCache);
  io.value(kSurfaceField, message.surface);
  io.value({10, 8}, message.layout);
  io.require(message.layout <= ColourLayout::kSimd8);
  io.value(bit(11), message.upper_channels);
  io.value(bit(12), message.last);
  io.value(bit(13), message.per_sample);
  io.constant({17, 14}, 12);
  io.value(bit(18), message.coarse);
  io.value({kExtended + 14, kExtended + 12}, message.target);
  io.value(bit(kExtended + 15), message.source0_alpha);
  io.value(bit(kExtended + 20), message.null_target);
}

void fields(auto& io, RenderTargetRead& message) {
  io.function(SharedFunction::kRenderCache);
  io.value(kSurfaceField, message.surface);
  io.choice(bit(8), message.channels, {{8, 1}, {16, 0}});
  io.value(bit(11), message.upper_channels);
  io.value(bit(13), message.per_sample);
  io.constant({17, 14}, 13);
}

void fields(auto& io, PixelInterpolation& message) {
  io.function(SharedFunction::kPixelInterpolator);
  io.value({7, 0}, message.position);
  io.value(bit(11), message.upper_channels);
  io.value({13, 12}, message.at);
  io.value(bit(14), message.linear);
  io.value(bit(15), message.coarse);
  io.choice(bit(16), message.channels, {{8, 0}, {16, 1}});
}

void fields(auto& io, Barrier& message) {
  io.function(SharedFunction::kGateway);
  io.constant({2, 0}, 4);
  io.value({16, 15}, message.notify);
}

void fields(auto& io, EndThread& message) {
  io.function(SharedFunction::kThreadSpawner);
  io.value(bit(4), message.keep_urb_handle);
}

template <typename Kind>
bool exists_on(Generation generation, const Kind& message) {
  const bool is_gen7 = generation == Generation::kGen7;
  if constexpr (requires { message.addressing; }) {
    if (is_gen7 && message.addressing == kA64) return false;
  }
  if constexpr (requires { message.channels; }) {
    if (!is_gen7 && message.channels == kSimd4x2) return false;
  }
  if constexpr (std::is_same_v<Kind, SamplerMessage>) {
    if (is_gen7 && message.op >= SamplerOp::kSampleLodZero &&
        message.op <= SamplerOp::kLoadMultisampleWide)
      return false;
  }
  return is_gen7 ? !std::is_same_v<Kind, UrbAccess> : !std::is_same_v<Kind, VertexWrite>;
}

template <size_t kIndex = 0>
std::optional<Message> parse_from(const Send& send, Generation generation) {
  if constexpr (kIndex == std::variant_size_v<Message>) {
    return std::nullopt;
  } else {
    std::variant_alternative_t<kIndex, Message> message;
    Parser parser(send);
    fields(parser, message);
    if (parser.matches() && exists_on(generation, message)) return message;
    return parse_from<kIndex + 1>(send, generation);
  }
}

}  // namespace

Send describe(const Message& message, const Lengths& lengths) {
  Builder builder;
  std::visit([&](auto own) { fields(builder, own); }, message);
  builder.value(bit(19), lengths.header);
  builder.value({24, 20}, lengths.response);
  builder.value({28, 25}, lengths.first);
  builder.value({kExtended + 9, kExtended + 6}, lengths.second);
  return builder.send();
}

std::optional<Message> parse_message(const Send& send, Generation generation) {
  return parse_from(send, generation);
}

}  // namespace kiln::intel
