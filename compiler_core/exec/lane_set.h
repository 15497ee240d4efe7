// Some of the lanes of a subgroup.

#pragma once

#include <bit>
#include <cstdint>

namespace kiln::exec {

class LaneSet {
 public:
  struct Iterator {
    uint32_t left;
    uint32_t operator*() const { return std::countr_zero(left); }
    void operator++() { left &= left - 1; }
    bool operator==(const Iterator&) const = default;
  };

  constexpr LaneSet() = default;
  constexpr explicit LaneSet(uint32_t bits) : bits_(bits) {}
  // Lanes 0 to count - 1.
  static constexpr LaneSet below(uint32_t count) {
    return LaneSet(static_cast<uint32_t>((uint64_t{1} << count) - 1));
  }

  uint32_t bits() const { return bits_; }
  bool empty() const { return bits_ == 0; }
  bool contains(uint64_t lane) const { return lane < 32 && (bits_ >> lane & 1U) != 0; }
  uint32_t first() const { return *begin(); }
  Iterator begin() const { return {bits_}; }
  Iterator end() const { return {0}; }

  // Those for which a predicate holds.
  LaneSet where(auto&& predicate) const {
    uint32_t kept = 0;
    for (const uint32_t lane : *this) kept |= (predicate(lane) ? 1U : 0U) << lane;
    return LaneSet(kept);
  }
  LaneSet operator|(LaneSet other) const { return LaneSet(bits_ | other.bits_); }
  LaneSet operator-(LaneSet other) const { return LaneSet(bits_ & ~other.bits_); }

 private:
  uint32_t bits_ = 0;
};

}  // namespace kiln::exec
