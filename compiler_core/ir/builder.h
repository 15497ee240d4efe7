// Writes a function from top to bottom, simplifying as it goes: it folds constants, applies the
// algebraic rules, reuses equal pure values, and dissolves scopes that need not exist.
//
// After a terminator nothing is reachable until the arm ends, and what is built there is dropped.
//
// C++ leaves the order of argument evaluation open, and instruction order follows it. Kiln is built
// with Clang, which goes left to right.

#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

#include "compiler_core/ir/function.h"
#include "compiler_core/ir/value_table.h"

namespace kiln::ir {

enum class Simplification : uint8_t {
  kNone,       // Exactly what is asked for.
  kConstants,  // Operations on constants are folded, and swizzles see through vectors.
  kFull,
};

// A list of values that may be written in braces.
class Operands : public std::span<const Value> {
 public:
  using span::span;
  Operands(std::span<const Value> values) : span(values) {}
  Operands(std::initializer_list<Value> values) : span(values.begin(), values.size()) {}
};

// An instruction that is about to be built.
struct Operation {
  Op op;
  Type type;
  Operands operands;
  Attributes attributes;

  template <Record T>
  T as() const {
    return attributes.as<T>();
  }
  Value operator[](size_t position) const { return operands[position]; }
};

class Builder;

// Builds something else in an operation's place and returns its value (kNoValue if it has none), or
// returns nothing to leave the operation alone.
using Lowering = std::function<std::optional<Value>(Builder&, const Operation&)>;

class Builder {
 public:
  // Opens the function's scope. Its params are function().params(kFunctionScope).
  explicit Builder(std::span<const Type> params = {}, Simplification level = Simplification::kFull);
  // Closes the function's scope. Breaking to kFunctionScope is how a function returns.
  Function finish();

  // The function so far. Building invalidates references and spans into it.
  const Function& function() const { return function_; }
  Type type(Value value) const { return function_.type(value); }
  std::optional<uint64_t> constant_of(Value value) const { return function_.constant(value); }
  bool reachable() const { return reachable_; }

  void reserve(size_t instructions);
  void set_masked() { function_.masked_ = true; }
  // Offers each operation to the lowerings in turn. What one builds, only those after it see.
  void set_lowerings(std::span<const Lowering> lowerings) { lowerings_ = lowerings; }
  bool is_exact() const { return exact_; }
  bool lowered_any() const { return lowered_any_; }
  // Whether the float operations built from now on are exact. Returns the setting before.
  bool set_exact(bool exact) { return std::exchange(exact_, exact); }

  // Any operation but the structural ones and call.
  Value emit(Op op, Type type, Operands operands = {}, Attributes attributes = {});

  Value emit(const Operation& operation) {
    return emit(operation.op, operation.type, operation.operands, operation.attributes);
  }

  // Constants. For a vector type, every component is the same.
  Value constant(Type type, uint64_t bits);
  Value real(Type type, double value);
  Value zero(Type type) { return constant(type, 0); }
  Value i32(uint32_t bits) { return constant(kI32, bits); }
  Value f32(double value) { return real(kF32, value); }
  Value boolean(bool value) { return constant(kBool, value ? 1 : 0); }
  Value undef(Type type);

  // An ALU operation that is not a conversion. Scalar operands are repeated to match vectors.
  Value alu(Op op, Operands operands);
  // A conversion; the value itself if it has that scalar already.
  Value convert(Op op, Scalar to, Value value);

  // By name: fadd(a, b), select(condition, a, b), uresize(Scalar::kI64, a) and so on.
#define KILN_OP(...)
#define KILN_ALU(op, name, operands, ...)                                        \
  Value name(std::same_as<Value> auto... values) {                               \
    static_assert(sizeof...(values) == (operands) && !is_conversion(Op::op));    \
    return alu(Op::op, {values...});                                             \
  }                                                                              \
  Value name(std::same_as<Scalar> auto to, Value value) {                        \
    static_assert(is_conversion(Op::op) || sizeof(to) == 0, "not a conversion"); \
    return convert(Op::op, to, value);                                           \
  }
#include "compiler_core/ir/ops.def"

  Value ineg(Value value) { return isub(zero(type(value)), value); }
  // Of scalars too.
  Value fdot(Value a, Value b);

  // Vectors. A scalar counts as a vector of one.
  Value vector(Operands scalars);
  Value splat(Value scalar, size_t components);
  Value extract(Value vector, size_t component);
  Value swizzle(Value vector, std::span<const uint32_t> components);
  // `count` components, from `first` on.
  Value slice(Value vector, size_t first, size_t count);
  Values components(Value vector);
  // The same bits as another type of equal size; lower components hold lower bits.
  Value reinterpret(Type to, Value value);

  Value var(VariableId variable) { return emit(Op::kVar, kRef, {}, VariableRef{variable}); }
  Value part(Value ref, Value index) { return emit(Op::kPart, kRef, {ref, index}); }
  Value load_var(Type type, Value ref) { return emit(Op::kLoadVar, type, {ref}); }
  void store_var(Value ref, Value value) { emit(Op::kStoreVar, kVoid, {ref, value}); }
  Value system_value(Builtin builtin);

  // Scopes. An arm that is left open gets a break with no values, as does an if's missing else.
  Value begin_block();
  Value begin_if(Value condition);
  void begin_else();
  struct Loop {
    Value scope;
    Values params;
  };
  Loop begin_loop(Operands first_values = {});
  // Closes the innermost scope and returns its results. If nothing broke to it there are none, and
  // what follows is unreachable.
  Values end();

  void break_to(Value scope, Operands results = {});
  void continue_loop(Value scope, Operands params = {});
  void terminate() { emit(Op::kTerminate, kVoid); }
  Values call(FunctionId callee, Operands arguments, std::span<const Type> results);

  void when(Value condition, auto&& build_arm) {
    begin_if(condition);
    build_arm();
    end();
  }

 private:
  struct OpenScope {
    // What was asked for, which a constant condition may have turned into a block.
    Op asked = Op::kBlock;
    // kNoValue if it was opened in unreachable code.
    Value opener = kNoValue;
    bool in_else = false;
    bool else_reachable = false;
    uint32_t breaks = 0;
    uint32_t continues = 0;
    Value first_break = kNoValue;
    // For each result, the value that all breaks have given, or kNoValue.
    Values common;
    ValueTable::Mark table_mark{};
  };

  Value append(Op op, Type type, Operands operands = {}, Attributes attributes = {});
  Value append_unique(const Operation& operation);
  Value simplify(const Operation& operation);
  std::optional<Value> lower(const Operation& operation);
  Value open(Op op, Operands operands = {});
  Values append_params(Value scope, std::span<const Type> types);
  Types types_of(Operands values) const;
  OpenScope& find_open(Value scope);
  void close_arm();
  void demote_loop(Value loop);
  bool is_needless(const OpenScope& scope) const;
  Values dissolve(const OpenScope& scope);
  Values append_results(const OpenScope& scope);
  Instr& edit(Value value) { return function_.instrs_[index_of(value)]; }

  Function function_;
  Simplification level_;
  ValueTable table_;
  std::vector<OpenScope> open_;
  std::span<const Lowering> lowerings_;
  // The newest instruction that is in a scope.
  Value last_ = kNoValue;
  bool lowered_any_ = false;
  bool reachable_ = true;
  bool exact_ = false;
  uint32_t rewrite_depth_ = 0;
};

// An image instruction's operands, by name.
class ImageSources {
 public:
  ImageSources() { values_.fill(kNoValue); }
  ImageSources(ImageAccess access, Operands operands);

  // kNoValue if absent.
  Value& operator[](ImageSource source) { return values_[index_of(source)]; }
  Value operator[](ImageSource source) const { return values_[index_of(source)]; }
  // Sets the access's `sources` itself.
  Value emit(Builder& builder, Type type, ImageAccess access) const;

 private:
  std::array<Value, index_of(ImageSource::kComparator) + 1> values_;
};

}  // namespace kiln::ir
