// Cuts loads and stores down to what a machine moves at once, and keeps them inside their buffers.

#include <bit>

#include "compiler_core/passes/lowerings.h"
#include "compiler_core/passes/pieces.h"
#include "compiler_core/passes/value_facts.h"

namespace kiln::passes {
namespace {

using namespace ir;

constexpr uint32_t kRowBytes = 16;

// The same access, of some of its bytes. `stored` is kNoValue for a load.
Value access_part(Builder& b, const Operation& whole, uint32_t first_byte, Type type,
                  Value stored) {
  auto access = whole.as<MemoryAccess>();
  access.align = 1U << std::countr_zero(access.align | first_byte);
  const Value offset = b.iadd(whole[1], b.i32(first_byte));
  if (whole.op == Op::kLoad) return b.emit(Op::kLoad, type, {whole[0], offset}, access);
  return b.emit(Op::kStore, kVoid, {whole[0], offset, stored}, access);
}

class Splitter {
 public:
  Splitter(Builder& b, const Operation& access)
      : b_(b), access_(access), type_(accessed_type(b_, access)) {}

  Lowered build() {
    if (type_.scalar() == unit_at(0) && bytes_at(0) == type_.bytes()) return std::nullopt;
    const bool loads = access_.op == Op::kLoad;
    // A part is whole components, or else a component is whole parts.
    const Scalar grain = type_.bits() <= bits_of(unit_at(0)) ? type_.scalar() : unit_at(0);
    const uint32_t grain_bytes = bits_of(grain) / 8;
    Values grains = loads ? Values() : split_into(b_, grain, access_[2]);

    for (uint32_t at = 0; at < type_.bytes(); at += bytes_at(at)) {
      const Type part(unit_at(at), 8 * bytes_at(at) / bits_of(unit_at(at)));
      if (loads) {
        const Values loaded = split_into(b_, grain, access_part(b_, access_, at, part, kNoValue));
        grains.insert(grains.end(), loaded.begin(), loaded.end());
      } else {
        const auto own = std::span(grains).subspan(at / grain_bytes, part.bytes() / grain_bytes);
        access_part(b_, access_, at, part, join_pieces(b_, part, Operands(own)));
      }
    }
    return loads ? join_pieces(b_, type_, grains) : kNoValue;
  }

 private:
  Scalar unit_at(uint32_t at) const {
    const uint32_t bytes = std::bit_floor(std::min({align_, type_.bytes() - at, 4U}));
    return bytes == 4 && type_.bits() == 32 ? type_.scalar() : int_of(8 * bytes);
  }

  uint32_t bytes_at(uint32_t at) const {
    if (bits_of(unit_at(at)) < 32) return bits_of(unit_at(at)) / 8;
    const uint32_t wanted = std::min((type_.bytes() - at) & ~3U, kRowBytes);
    if (space_ != Space::kScratch) return wanted;
    const auto room = [](uint32_t row, uint32_t place) { return row - place % row; };
    const uint32_t row = known_alignment(b_.function(), offset_.index);
    return std::min(wanted, std::max(room(row, offset_.constant + at), room(align_, at)));
  }

  uint32_t find_alignment() const {
    const uint32_t stated = std::min<uint32_t>(access_.as<MemoryAccess>().align, kRowBytes);
    if (space_ == Space::kGlobal) return stated;
    return std::max(stated, known_alignment(b_.function(), access_[1]));
  }

  Builder& b_;
  const Operation& access_;
  const Type type_;
  const Space space_ = access_.as<MemoryAccess>().space;
  const Offset offset_ = split_offset(b_.function(), access_[1]);
  const uint32_t align_ = find_alignment();
};

// Zero, or nothing for a store, if the scalar at an offset is not wholly in the buffer.
Value if_in_range(Builder& b, const Operation& access, uint32_t first_byte, auto&& build) {
  const Type scalar = accessed_type(b, access).element();
  const Value last = b.i32(first_byte + scalar.bytes() - 1);
  const Value size = b.emit(Op::kBufferSize, kI32, {access[0]});
  const Value choice = b.begin_if(b.ult(access[1], b.isub(b.umax(size, last), last)));
  const Value result = build();
  if (access.op == Op::kStore) {
    b.end();
    return kNoValue;
  }
  b.break_to(choice, {result});
  b.begin_else();
  b.break_to(choice, {b.zero(scalar)});
  return b.end().front();
}

}  // namespace

Lowered split_memory_accesses(Builder& b, const Operation& access) {
  if (access.op != Op::kLoad && access.op != Op::kStore) return std::nullopt;
  return Splitter(b, access).build();
}

Lowered guard_buffer_accesses(Builder& b, const Operation& access) {
  const Space space = access.as<MemoryAccess>().space;
  if (!accesses_memory(access.op) || (space != Space::kStorage && space != Space::kUniform))
    return std::nullopt;
  if (access.op == Op::kAtomic) return if_in_range(b, access, 0, [&] { return b.emit(access); });

  const Type type = accessed_type(b, access);
  Values loaded;
  for (uint32_t i = 0; i < type.components(); ++i) {
    const uint32_t at = i * type.element().bytes();
    loaded.push_back(if_in_range(b, access, at, [&] {
      const Value stored = access.op == Op::kStore ? b.extract(access[2], i) : kNoValue;
      return access_part(b, access, at, type.element(), stored);
    }));
  }
  return access.op == Op::kLoad ? b.vector(loaded) : kNoValue;
}

}  // namespace kiln::passes
