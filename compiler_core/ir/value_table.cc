#include "compiler_core/ir/value_table.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace kiln::ir {

uint32_t ValueTable::Key::hash() const {
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  uint64_t mixed = (attributes.bits() ^ attributes.bits() >> 32U) * kOdd;
  mixed = (mixed + (index_of(op) << 8U | std::bit_cast<uint8_t>(type))) * kOdd;
  for (const Value operand : operands) mixed = (std::rotl(mixed, 23) ^ index_of(operand)) * kOdd;
  return static_cast<uint32_t>(mixed >> 32U);
}

[[gnu::noinline]] void ValueTable::reserve(size_t values) {
  if (2 * values <= entries_.size()) return;
  scoped_.reserve(values);
  for (const Entry entry : std::exchange(entries_, std::vector<Entry>(std::bit_ceil(2 * values)))) {
    if (entry.value != kNoValue) place(entry);
  }
}

Value ValueTable::find(const Function& function, const Key& key, uint32_t hash) const {
  const size_t wrap = entries_.size() - 1;
  for (size_t at = hash & wrap; entries_[at].value != kNoValue; at = (at + 1) & wrap) {
    if (entries_[at].hash != hash) continue;
    const Value value = entries_[at].value;
    const Instr& instr = function[value];
    if (instr.op == key.op && instr.type == key.type && instr.attributes == key.attributes &&
        std::ranges::equal(function.operands(value), key.operands)) {
      return value;
    }
  }
  return kNoValue;
}

void ValueTable::insert(const Function& function, Value value, uint32_t hash) {
  if (2 * ++used_ > entries_.size()) [[unlikely]]
    reserve(used_);
  place({hash, value});
  if (!function.is_unscoped(value)) scoped_.push_back({hash, value});
}

void ValueTable::forget_since(Mark mark) {
  for (; scoped_.size() > index_of(mark); scoped_.pop_back()) erase(scoped_.back());
}

void ValueTable::place(Entry entry) {
  const size_t wrap = entries_.size() - 1;
  size_t at = entry.hash & wrap;
  while (entries_[at].value != kNoValue) at = (at + 1) & wrap;
  entries_[at] = entry;
}

// Knuth's algorithm R: later entries move back into the hole, so no tombstone is left.
void ValueTable::erase(Entry entry) {
  const size_t wrap = entries_.size() - 1;
  size_t hole = entry.hash & wrap;
  while (entries_[hole].value != entry.value) hole = (hole + 1) & wrap;
  for (size_t at = (hole + 1) & wrap; entries_[at].value != kNoValue; at = (at + 1) & wrap) {
    if (((at - entries_[at].hash) & wrap) < ((at - hole) & wrap)) continue;
    entries_[hole] = entries_[at];
    hole = at;
  }
  entries_[hole] = {};
  --used_;
}

}  // namespace kiln::ir
