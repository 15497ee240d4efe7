// The pure values that are in scope, hashed by what they compute.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler_core/ir/function.h"

namespace kiln::ir {

class ValueTable {
 public:
  enum class Mark : uint32_t {};

  struct Key {
    Op op;
    Type type;
    std::span<const Value> operands;
    Attributes attributes;

    uint32_t hash() const;
  };

  void reserve(size_t values);
  // kNoValue if there is none.
  Value find(const Function& function, const Key& key, uint32_t hash) const;
  void insert(const Function& function, Value value, uint32_t hash);

  Mark mark() const { return static_cast<Mark>(scoped_.size()); }
  // Forgets all but the constants that were inserted since the mark.
  void forget_since(Mark mark);

 private:
  struct Entry {
    uint32_t hash = 0;
    Value value = kNoValue;
  };

  void place(Entry entry);
  void erase(Entry entry);

  // Open addressing with linear probing.
  std::vector<Entry> entries_ = std::vector<Entry>(64);
  size_t used_ = 0;
  std::vector<Entry> scoped_;
};

}  // namespace kiln::ir
