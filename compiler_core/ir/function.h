// A function is one flat array of instructions in program order, with scopes bracketed in it.
//
// So a definition comes before its uses, dominance is nesting, and a side table is a plain array.
// Only a Builder writes one; a pass makes a new function rather than edit the old.

#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "compiler_core/ir/op.h"
#include "compiler_core/ir/type.h"

namespace kiln::ir {

using Values = absl::InlinedVector<Value, 6>;
using Types = absl::InlinedVector<Type, 16>;

// An attribute record, as an instruction holds it.
class Attributes {
 public:
  Attributes() = default;
  template <Record T>
  Attributes(const T& record) {
    static_assert(sizeof(T) <= sizeof(bits_));
    static_assert(std::is_empty_v<T> || std::has_unique_object_representations_v<T>);
    if constexpr (!std::is_empty_v<T>) std::memcpy(&bits_, &record, sizeof(T));
  }

  template <Record T>
  T as() const {
    T record;
    std::memcpy(static_cast<void*>(&record), &bits_, sizeof(T));
    return record;
  }
  uint64_t bits() const { return bits_; }
  bool operator==(const Attributes&) const = default;

 private:
  uint64_t bits_ = 0;
};

struct Instr {
  Op op = Op::kNop;
  Type type;
  uint16_t operand_count = 0;
  uint32_t first_operand = 0;
  Attributes attributes;

  template <Record T>
  T as() const {
    return attributes.as<T>();
  }
};
static_assert(sizeof(Instr) == 16);

// Consecutive instructions.
class ValueRange {
 public:
  struct Iterator {
    Value at;
    Value operator*() const { return at; }
    void operator++() { ++at; }
    bool operator==(const Iterator&) const = default;
  };

  ValueRange(Value first, Value limit) : first_(first), limit_(limit) {}
  Iterator begin() const { return {first_}; }
  Iterator end() const { return {limit_}; }
  Value first() const { return first_; }
  // The first one after the range.
  Value limit() const { return limit_; }
  size_t size() const { return index_of(limit_) - index_of(first_); }
  bool contains(Value value) const { return value >= first_ && value < limit_; }
  Value operator[](size_t position) const { return first_ + position; }

 private:
  Value first_;
  Value limit_;
};

class Function {
 public:
  size_t size() const { return instrs_.size(); }
  ValueRange all() const { return {Value{0}, static_cast<Value>(size())}; }

  const Instr& operator[](Value value) const { return instrs_[index_of(value)]; }
  Op op(Value value) const { return (*this)[value].op; }
  Type type(Value value) const { return (*this)[value].type; }
  std::span<const Value> operands(Value value) const {
    const Instr& instr = (*this)[value];
    return {operands_.data() + instr.first_operand, instr.operand_count};
  }
  Value operand(Value value, size_t position) const { return operands(value)[position]; }

  bool contains(Op wanted) const;
  bool is_constant(Value value) const { return op(value) == Op::kConstant; }
  // Constants and undef belong to no scope.
  bool is_unscoped(Value value) const { return is_constant(value) || op(value) == Op::kUndef; }
  // The bits of a scalar constant, or of a vector that repeats one.
  std::optional<uint64_t> constant(Value value) const;

  // The scope that a break, continue, else, end, param or result names.
  Value target(Value value) const { return (*this)[value].as<Target>().scope; }
  Value end_of(Value scope) const { return (*this)[scope].as<Extent>().end; }
  ValueRange params(Value scope) const { return run_after(scope, Op::kParam); }
  // Of a scope or a call.
  ValueRange results(Value scope) const {
    return run_after(op(scope) == Op::kCall ? scope : end_of(scope), Op::kResult);
  }
  // The only arm of a scope, or the first of an if.
  ValueRange body(Value scope) const {
    return {params(scope).limit(), (*this)[scope].as<Extent>().middle};
  }
  ValueRange else_body(Value scope) const {
    return {(*this)[scope].as<Extent>().middle + 1, end_of(scope)};
  }
  // A scope from its opening to its end.
  ValueRange extent(Value scope) const { return {scope, end_of(scope)}; }
  // What follows an instruction in its arm, passing over all that belongs to it.
  Value next(Value value) const {
    return gives_results(op(value)) ? results(value).limit() : value + 1;
  }
  // The instructions that are directly in an arm. A scope counts as one.
  class Statements;
  Statements statements(ValueRange arm) const;
  // The terminator or scope that an arm ends in.
  Value last_of(ValueRange arm) const;

  // Whether equal instructions always give equal values, and it has no effect.
  bool is_pure(Value value) const;
  // Whether it is pure, and also harmless where the program would not have run it.
  bool is_speculatable(Value value) const;
  bool has_effect(Value value) const;

  // Control flow is uniform, and operations that take_mask have the active lanes as a last operand.
  bool is_masked() const { return masked_; }

 private:
  friend class Builder;

  ValueRange run_after(Value value, Op wanted) const;

  std::vector<Instr> instrs_;
  std::vector<Value> operands_;
  bool masked_ = false;
};

class Function::Statements {
 public:
  struct Iterator {
    const Function* function;
    Value at;
    Value operator*() const { return at; }
    void operator++() { at = function->next(at); }
    bool operator==(Value limit) const { return at >= limit; }
  };

  Statements(const Function& function, ValueRange arm) : function_(&function), arm_(arm) {}
  Iterator begin() const { return {function_, arm_.first()}; }
  Value end() const { return arm_.limit(); }

 private:
  const Function* function_;
  ValueRange arm_;
};

inline Function::Statements Function::statements(ValueRange arm) const { return {*this, arm}; }

bool is_pure(Op op, Attributes attributes);
// Whether a masked function must tell the operation which lanes are active.
bool takes_mask(Op op);

// A fact for each of some handles, which count from zero.
template <typename Handle, typename T>
class SideTable {
 public:
  SideTable() = default;
  // There is a handle for each element of `owner`.
  explicit SideTable(const auto& owner, const T& initial = T{})
      : facts_(owner.size(), Cell{initial}) {}

  T& operator[](Handle handle) { return facts_[index_of(handle)].fact; }
  const T& operator[](Handle handle) const { return facts_[index_of(handle)].fact; }

 private:
  // Keeps std::vector<bool> away.
  struct Cell {
    T fact;
  };
  std::vector<Cell> facts_;
};

// A fact for each instruction of a function.
template <typename T>
using ValueMap = SideTable<Value, T>;

}  // namespace kiln::ir
