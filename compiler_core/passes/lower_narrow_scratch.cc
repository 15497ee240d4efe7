// For machines whose scratch memory holds only whole words. No one else sees an invocation's
// scratch, so a part of a word is written by changing the whole.

#include "compiler_core/passes/lowerings.h"

namespace kiln::passes {
namespace {

using namespace ir;

constexpr MemoryAccess kWord{.space = Space::kScratch, .align = 4};

// Up to a word of scratch, at an offset that is a multiple of its size.
class Piece {
 public:
  Piece(Builder& b, Type type, Value offset)
      : b_(b),
        type_(type),
        word_offset_(b.iand(offset, b.i32(~3U))),
        shift_(b.shl(b.iand(offset, b.i32(3)), b.i32(3))) {}

  Value load() const { return b_.uresize(type_.scalar(), b_.ushr(load_word(), shift_)); }
  void store(Value value) const {
    const Value others =
        b_.iand(load_word(), b_.inot(b_.shl(b_.i32(mask_of(type_.scalar())), shift_)));
    const Value word = b_.ior(others, b_.shl(b_.uresize(Scalar::kI32, value), shift_));
    b_.emit(Op::kStore, kVoid, {b_.i32(0), word_offset_, word}, kWord);
  }

 private:
  Value load_word() const { return b_.emit(Op::kLoad, kI32, {b_.i32(0), word_offset_}, kWord); }

  Builder& b_;
  const Type type_;
  const Value word_offset_;
  const Value shift_;
};

}  // namespace

Lowered lower_narrow_scratch(Builder& b, const Operation& access) {
  if (!accesses_memory(access.op) || access.as<MemoryAccess>().space != Space::kScratch)
    return std::nullopt;
  const bool loads = access.op == Op::kLoad;
  const Type type = accessed_type(b, access);
  const uint32_t size = type.element().bytes();
  const uint32_t piece_size = std::min<uint32_t>(size, access.as<MemoryAccess>().align);
  if (piece_size >= 4) return std::nullopt;

  const Type split(int_of(8 * piece_size), size / piece_size);
  Values loaded;
  for (uint32_t i = 0; i < type.components(); ++i) {
    Values pieces(split.components());
    if (!loads) pieces = b.components(b.reinterpret(split, b.extract(access[2], i)));
    for (uint32_t k = 0; k < pieces.size(); ++k) {
      const Piece piece(b, split.element(), b.iadd(access[1], b.i32(i * size + k * piece_size)));
      if (loads) {
        pieces[k] = piece.load();
      } else {
        piece.store(pieces[k]);
      }
    }
    if (loads) loaded.push_back(b.reinterpret(type.element(), b.vector(pieces)));
  }
  return loads ? b.vector(loaded) : kNoValue;
}

}  // namespace kiln::passes
