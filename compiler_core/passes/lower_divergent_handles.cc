// For machines that take one descriptor for a whole subgroup. Each round of a loop serves the lanes
// that want the same descriptors as the first that is left. Neighbouring accesses with the same
// descriptors share one loop.

#include "compiler_core/ir/divergence.h"
#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/passes/value_facts.h"

namespace kiln::passes {
namespace {

using namespace ir;

// They are an instruction's first operands.
std::span<const Value> handles_of(const Function& function, Value value) {
  const Instr& instr = function[value];
  size_t count = instr.op == Op::kBufferSize ? 1 : 0;
  if (instr.op == Op::kImage) count = instr.as<ImageAccess>().has(ImageSource::kSampler) ? 2 : 1;
  if (accesses_memory(instr.op)) {
    const Space space = instr.as<MemoryAccess>().space;
    count = space == Space::kStorage || space == Space::kUniform ? 1 : 0;
  }
  return function.operands(value).first(count);
}

bool any_handle(const Function& function, auto&& test) {
  for (const Value value : function.all()) {
    if (std::ranges::any_of(handles_of(function, value), test)) return true;
  }
  return false;
}

ValueMap<Value> find_last_uses(const Function& function) {
  ValueMap<Value> last_uses(function, kFunctionScope);
  for (const Value value : function.all()) {
    for (const Value operand : function.operands(value)) last_uses[operand] = value;
  }
  return last_uses;
}

class HandleLooper : public Rewriter {
 public:
  HandleLooper(Builder& builder, const Function& function, const Divergence& divergence)
      : Rewriter(builder, function),
        divergence_(divergence),
        last_uses_(find_last_uses(function)),
        is_in_loop_(function) {}

 private:
  void visit(Value statement) override {
    if (statement < run_limit_) return;
    if (!has_divergent_handle(statement)) return copy(statement);
    const ValueRange run = find_run(statement);
    run_limit_ = run.limit();
    for (const Value value : run) {
      if (!is_in_loop_[value] && !is_filler(value)) copy(value);
    }
    build_loop(run);
  }

  bool is_filler(Value value) const {
    return source.op(value) == Op::kNop || source.is_unscoped(value);
  }
  bool has_divergent_handle(Value value) const {
    return std::ranges::any_of(handles_of(source, value),
                               [&](Value handle) { return divergence_.is_divergent(handle); });
  }

  // Only pure values lie between its accesses. Those that need none of them go before the loop.
  ValueRange find_run(Value first) {
    Value last = first;
    for (Value value = first;; ++value) {
      if (is_filler(value)) continue;
      const bool follows = std::ranges::any_of(source.operands(value), [&](Value operand) {
        return operand >= first && is_in_loop_[operand];
      });
      // These cannot be results.
      const bool must_stay_out = source.op(value) == Op::kResource || source.type(value) == kRef;
      if (std::ranges::equal(handles_of(source, value), handles_of(source, first))) {
        last = value;
      } else if (!source.is_pure(value) || has_divergent_handle(value) ||
                 (follows && must_stay_out)) {
        return {first, last + 1};
      }
      is_in_loop_[value] = follows || value == last;
    }
  }

  void build_loop(ValueRange run) {
    const std::span<const Value> handles = handles_of(source, run.first());
    const Value loop = b.begin_loop().scope;
    Value is_served = b.boolean(true);
    Values served;
    for (const Value handle : handles) {
      served.push_back(!served.empty() && handle == handles[0] ? served[0]
                       : divergence_.is_divergent(handle) ? first_lanes_handle(handle, is_served)
                                                          : map(handle));
    }
    Values escaping;
    b.when(is_served, [&] {
      Values results;
      for (const Value value : run) {
        if (!is_in_loop_[value]) continue;
        Values operands = map_operands(value);
        if (has_divergent_handle(value)) std::ranges::copy(served, operands.begin());
        bind(value,
             b.emit(source.op(value), source.type(value), operands, source[value].attributes));
        if (last_uses_[value] < run.limit()) continue;
        escaping.push_back(value);
        std::ranges::copy(b.components(map(value)), std::back_inserter(results));
      }
      b.break_to(loop, results);
    });
    b.continue_loop(loop);

    const Values results = b.end();
    for (std::span<const Value> rest = results; const Value value : escaping) {
      bind(value, b.vector(rest.first(source.type(value).components())));
      rest = rest.subspan(source.type(value).components());
    }
  }

  Value first_lanes_handle(Value handle, Value& is_served) {
    const bool is_element = source.op(handle) == Op::kResource;
    const Value own = map(is_element ? source.operand(handle, 0) : handle);
    const Value first = b.emit(Op::kFirstLane, kI32, {own});
    is_served = b.iand(is_served, b.ieq(own, first));
    return is_element ? b.emit(Op::kResource, kI32, {first}, source[handle].attributes) : first;
  }

  const Divergence& divergence_;
  const ValueMap<Value> last_uses_;
  ValueMap<bool> is_in_loop_;
  Value run_limit_ = kFunctionScope;
};

}  // namespace

bool lower_divergent_handles(Shader& shader, UniformTest is_uniform) {
  const Function& function = shader.entry();
  if (!any_handle(function, [&](Value handle) { return !fixed_descriptor(function, handle); }))
    return false;
  const ScopeTree tree(function);
  std::vector<Value> uniform;
  for (const Value value : function.all()) {
    if (is_uniform != nullptr && is_uniform(shader, function[value])) uniform.push_back(value);
  }
  const Divergence divergence(function, tree, uniform);
  if (!any_handle(function, [&](Value handle) { return divergence.is_divergent(handle); }))
    return false;
  rewrite<HandleLooper>(shader.entry(), divergence);
  return true;
}

}  // namespace kiln::passes
