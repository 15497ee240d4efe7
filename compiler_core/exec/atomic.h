// What atomic operations do to memory, for images and buffers alike.

#pragma once

#include <atomic>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "compiler_core/exec/image_access.h"
#include "compiler_core/exec/small_float.h"

namespace kiln::exec {

struct AtomicUpdate {
  AtomicOp op = AtomicOp::kNone;
  uint64_t value = 0;
  uint64_t comparator = 0;
};

namespace atomic_detail {

template <typename Float>
Float combine_floats(AtomicOp op, Float old, Float value) {
  if (op == AtomicOp::kFadd) return old + value;
  return op == AtomicOp::kFmin ? std::fmin(old, value) : std::fmax(old, value);
}

template <typename Word>
Word combine_as_floats(AtomicOp op, Word old, Word value) {
  if constexpr (sizeof(Word) <= 2) {
    return static_cast<Word>(encode_half(combine_floats(op, decode_half(old), decode_half(value))));
  } else {
    using Float = std::conditional_t<sizeof(Word) == 4, float, double>;
    return std::bit_cast<Word>(
        combine_floats(op, std::bit_cast<Float>(old), std::bit_cast<Float>(value)));
  }
}

template <typename Word>
Word combine(const AtomicUpdate& update, Word old) {
  using Signed = std::make_signed_t<Word>;
  const auto value = static_cast<Word>(update.value);
  switch (update.op) {
    case AtomicOp::kNone: break;
    case AtomicOp::kAdd: return old + value;
    case AtomicOp::kSmin: return std::min<Signed>(old, value);
    case AtomicOp::kUmin: return std::min(old, value);
    case AtomicOp::kSmax: return std::max<Signed>(old, value);
    case AtomicOp::kUmax: return std::max(old, value);
    case AtomicOp::kAnd: return old & value;
    case AtomicOp::kOr: return old | value;
    case AtomicOp::kXor: return old ^ value;
    case AtomicOp::kExchange: return value;
    case AtomicOp::kCompareExchange:
      return old == static_cast<Word>(update.comparator) ? value : old;
    case AtomicOp::kFadd:
    case AtomicOp::kFmin:
    case AtomicOp::kFmax: return combine_as_floats(update.op, old, value);
  }
  return old;
}

template <typename Word>
uint64_t apply(const AtomicUpdate& update, std::byte* place) {
  if (reinterpret_cast<uintptr_t>(place) % sizeof(Word) != 0) return 0;
  const std::atomic_ref<Word> word(*reinterpret_cast<Word*>(place));
  Word old = word.load();
  while (!word.compare_exchange_weak(old, combine(update, old))) {
  }
  return old;
}

}  // namespace atomic_detail

// Returns the old value of a place of 1, 2, 4 or 8 bytes. Any other place, or a misaligned one, is
// left alone and reads as zero. Thread-safe.
inline uint64_t apply_atomic(const AtomicUpdate& update, std::span<std::byte> place) {
  switch (place.size()) {
    case 1: return atomic_detail::apply<uint8_t>(update, place.data());
    case 2: return atomic_detail::apply<uint16_t>(update, place.data());
    case 4: return atomic_detail::apply<uint32_t>(update, place.data());
    case 8: return atomic_detail::apply<uint64_t>(update, place.data());
    default: return 0;
  }
}

}  // namespace kiln::exec
