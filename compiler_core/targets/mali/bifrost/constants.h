// The constants that are embedded in one clause. Each has two words, and a tuple reads one of them.

#pragma once

#include <array>
#include <cstdint>

#include "compiler_core/targets/mali/bifrost/packing.h"

namespace kiln::mali::bifrost {

class Constants {
 public:
  // Where a tuple finds its literals.
  struct Place {
    uint8_t constant = 0;
    std::array<uint8_t, 2> words = {};
  };

  // Shares a constant with earlier tuples if it can. A branch's target is a high word.
  Place add(const Tuple& tuple);
  unsigned size() const { return size_; }
  // With the one that only makes room for a target to have a mode.
  unsigned packed_size(unsigned tuple_count) const;

  // Gives a clause that has its tuple count the constants, in an order that says which is relative.
  // Returns each one's FAU index.
  std::array<uint8_t, kMaxTuples> lay_out(PackedClause& clause, int32_t target_offset) const;

 private:
  struct Constant {
    std::array<uint32_t, 2> words = {};
    uint8_t word_count = 0;
    bool is_relative = false;
  };

  static bool try_to_hold(Constant& constant, const Tuple& tuple, Place& place);

  std::array<Constant, kMaxTuples> constants_;
  uint8_t size_ = 0;
};

}  // namespace kiln::mali::bifrost
