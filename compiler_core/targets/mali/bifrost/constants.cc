#include "compiler_core/targets/mali/bifrost/constants.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace kiln::mali::bifrost {

bool Constants::try_to_hold(Constant& constant, const Tuple& tuple, Place& place) {
  Constant grown = constant;
  for (unsigned i = 0; i < tuple.literal_count; ++i) {
    unsigned word = 0;
    while (word < grown.word_count && grown.words[word] != tuple.literals[i]) ++word;
    if (word == grown.words.size()) return false;
    if (word == grown.word_count) grown.words[grown.word_count++] = tuple.literals[i];
    place.words[i] = word;
  }
  grown.is_relative = tuple.branches();
  if (grown.is_relative && grown.word_count == 2) return false;
  constant = grown;
  return true;
}

Constants::Place Constants::add(const Tuple& tuple) {
  Place place;
  if (tuple.literal_count == 0 && !tuple.branches()) return place;
  while (!try_to_hold(constants_.at(place.constant), tuple, place)) ++place.constant;
  size_ = std::max<uint8_t>(size_, place.constant + 1);
  return place;
}

unsigned Constants::packed_size(unsigned tuple_count) const {
  const bool lacks_mode = has_lone_constant(tuple_count) && !has_lone_mode(tuple_count);
  return size_ == 1 && constants_[0].is_relative && lacks_mode ? 2 : size_;
}

std::array<uint8_t, kMaxTuples> Constants::lay_out(PackedClause& clause,
                                                   int32_t target_offset) const {
  constexpr uint64_t kTopBits = uint64_t{0xf} << 60U;
  const unsigned first_paired = has_lone_constant(clause.tuple_count) ? 1 : 0;
  clause.constant_count = packed_size(clause.tuple_count);

  std::array<uint8_t, kMaxTuples> order;
  std::iota(order.begin(), order.end(), 0);
  const auto* relative = std::ranges::find(constants_, true, &Constant::is_relative);
  if (relative != constants_.end()) {
    const bool is_lone = has_lone_mode(clause.tuple_count);
    std::swap(order[relative - constants_.begin()], order[is_lone ? 0 : first_paired]);
    clause.lone_mode = is_lone ? kRelative : 0;
  }
  auto& bits = clause.constants;
  for (unsigned i = 0; i < clause.constant_count; ++i) {
    const Constant& constant = constants_[order[i]];
    const uint64_t high = constant.is_relative ? target_offset & 0x0fff'ffff : constant.words[1];
    bits[i] = high << 32U | constant.words[0];
  }
  for (unsigned i = first_paired; i < clause.constant_count; i += 2) {
    if (i + 1 == clause.constant_count) bits[i + 1] = bits[i] & kTopBits;
    if (constants_[order[i]].is_relative) {
      bits[i] |= (bits[i + 1] & kTopBits) + (uint64_t{kRelative} << 60U);
    } else if (!is_plain(mode_of(bits[i], bits[i + 1]))) {
      std::swap(bits[i], bits[i + 1]);
      std::swap(order[i], order[i + 1]);
    }
  }

  std::array<uint8_t, kMaxTuples> fau_indices = {};
  for (unsigned i = 0; i < clause.constant_count; ++i) {
    fau_indices[order[i]] = kConstantDigits.at(i) << 4U | (bits[i] & 0xfU);
  }
  return fau_indices;
}

}  // namespace kiln::mali::bifrost
