#include "compiler_core/passes/value_facts.h"

#include <algorithm>
#include <bit>

#include "compiler_core/exec/job.h"

namespace kiln::passes {
namespace {

using namespace ir;

constexpr int kMaxDepth = 4;
constexpr uint32_t kMaxZeros = 4;

uint32_t trailing_zeros(const Function& function, Value value, int depth) {
  if (const auto bits = function.constant(value))
    return std::min<uint32_t>(std::countr_zero(*bits), kMaxZeros);
  if (depth == kMaxDepth) return 0;
  const auto of = [&](size_t operand) {
    return trailing_zeros(function, function.operand(value, operand), depth + 1);
  };
  switch (function.op(value)) {
    case Op::kIadd:
    case Op::kIsub:
    case Op::kIor: return std::min(of(0), of(1));
    case Op::kIand: return std::max(of(0), of(1));
    case Op::kImul: return std::min(of(0) + of(1), kMaxZeros);
    case Op::kShl: {
      const uint32_t count = function.constant(function.operand(value, 1)).value_or(0) % 32;
      return std::min(of(0) + count, kMaxZeros);
    }
    default: return 0;
  }
}

// May exceed the value's type, where the operation may wrap.
__uint128_t bound_of_operation(const Function& function, Value value, int depth);

uint64_t bound_of(const Function& function, Value value, int depth) {
  const uint64_t most = mask_of(function.type(value).scalar());
  if (depth == kMaxDepth) return function.constant(value).value_or(most);
  return std::min<__uint128_t>(bound_of_operation(function, value, depth), most);
}

__uint128_t bound_of_operation(const Function& function, Value value, int depth) {
  const auto of = [&](size_t operand) -> __uint128_t {
    return bound_of(function, function.operand(value, operand), depth + 1);
  };
  const auto count = [&] { return function.constant(function.operand(value, 1)); };
  const uint32_t bits = function.type(value).bits();
  switch (function.op(value)) {
    case Op::kConstant: return *function.constant(value);
    case Op::kSwizzle: {
      const Instr& vector = function[function.operand(value, 0)];
      const bool is_local_id =
          vector.op == Op::kSystemValue && vector.as<SystemValue>().builtin == Builtin::kLocalId;
      return is_local_id ? exec::kMaxWorkgroupInvocations - 1 : UINT64_MAX;
    }
    case Op::kUresize:
    case Op::kUdiv: return of(0);
    case Op::kIand:
    case Op::kUmin: return std::min(of(0), of(1));
    case Op::kUrem: return of(1);
    case Op::kSelect: return std::max(of(1), of(2));
    case Op::kIadd: return of(0) + of(1);
    case Op::kImul: return of(0) * of(1);
    case Op::kShl: return count() ? of(0) << *count() % bits : UINT64_MAX;
    case Op::kUshr: return of(0) >> count().value_or(0) % bits;
    default: return UINT64_MAX;
  }
}

}  // namespace

Offset split_offset(const Function& function, Value offset) {
  if (const auto fixed = function.constant(offset))
    return {kNoValue, static_cast<uint32_t>(*fixed)};
  if (function.op(offset) != Op::kIadd) return {offset};
  const auto added = function.constant(function.operand(offset, 1));
  return added ? Offset{function.operand(offset, 0), static_cast<uint32_t>(*added)}
               : Offset{offset};
}

std::optional<FixedDescriptor> fixed_descriptor(const Function& function, Value handle) {
  if (function.op(handle) != Op::kResource) return std::nullopt;
  const auto element = function.constant(function.operand(handle, 0));
  if (!element) return std::nullopt;
  return FixedDescriptor{function[handle].as<BindingRef>().binding,
                         static_cast<uint32_t>(*element)};
}

bool is_return(const Function& function, Value value) {
  return function.op(value) == Op::kBreak && function.target(value) == kFunctionScope;
}

uint32_t known_alignment(const Function& function, Value value) {
  return 1U << (value == kNoValue ? kMaxZeros : trailing_zeros(function, value, 0));
}

uint64_t upper_bound(const Function& function, Value value) { return bound_of(function, value, 0); }

ValueMap<uint16_t> find_used_components(const Function& function) {
  ValueMap<uint16_t> used(function);
  for (const Value value : function.all()) {
    const Instr& instr = function[value];
    for (const Value operand : function.operands(value)) {
      if (instr.op != Op::kSwizzle) {
        used[operand] = (1U << function.type(operand).components()) - 1;
        continue;
      }
      for (size_t i = 0; i < instr.type.components(); ++i)
        used[operand] |= 1U << instr.as<Swizzle>()[i];
    }
  }
  return used;
}

ValueMap<uint32_t> find_loop_depths(const Function& function) {
  ValueMap<uint32_t> depths(function);
  for (uint32_t depth = 0; const Value value : function.all()) {
    const Op op = function.op(value);
    if (op == Op::kLoop) ++depth;
    if (op == Op::kEnd && function.op(function.target(value)) == Op::kLoop) --depth;
    depths[value] = depth;
  }
  return depths;
}

}  // namespace kiln::passes
