// Random control flow, and the functions that hold it.

#include "tests/conformance/random/program.h"

#include "compiler_core/ir/rewriter.h"
#include "tests/conformance/random/effects.h"
#include "tests/conformance/random/kernel.h"

namespace kiln::conformance::random {
namespace {

using namespace ir;

constexpr size_t kMaxScopes = 6;
// A prime, so that long programs meet every variant that a seed chooses.
constexpr uint64_t kSeedsPerLongProgram = 17;

struct Scope {
  Value opener;
  Types results;
  // Its params and results are given values of this spread.
  Spread spread = Spread::kVarying;
  // The whole workgroup runs it in step, so it may hold barriers.
  bool is_together = false;
  // No branch may cross it.
  bool is_sealed = false;

  // A loop's counter comes before these.
  Types params;
  Value next_count = kNoValue;
  // A continue cannot skip the loop's test.
  bool may_continue = false;
};

class FunctionWriter {
 public:
  FunctionWriter(Plan& plan, const Prototype& prototype, uint32_t statements)
      : plan_(plan),
        b_(param_types(prototype), Simplification::kNone),
        expressions_(plan, b_),
        effects_(plan, b_, expressions_, referred_places(prototype)),
        budget_(statements) {
    b_.set_exact(true);
    scopes_.push_back({kFunctionScope, prototype.results});
    for (size_t i = 0; i < prototype.values.size(); ++i) {
      expressions_.offer(b_.function().params(kFunctionScope)[i], Spread::kVarying);
    }
  }

  Function write_callee() {
    write_statements(budget_);
    leave(scopes_.front());
    return b_.finish();
  }

  Function write_entry() {
    is_entry_ = true;
    if (plan_.uses_shared()) effects_.fill_shared();
    if (plan_.uses_shared() || plan_.one_in(2)) {
      scopes_.push_back({.opener = b_.begin_block(), .is_together = true});
      write_arm(budget_ / 4);
      close();
    }
    budget_ += 4;
    return write_callee();
  }

 private:
  static Types param_types(const Prototype& prototype) {
    Types types = prototype.values;
    types.resize(types.size() + prototype.references.size(), kRef);
    return types;
  }

  std::vector<Place> referred_places(const Prototype& prototype) const {
    std::vector<Place> places;
    places.reserve(prototype.references.size());
    for (size_t param = prototype.values.size(); const ShapeId shape : prototype.references) {
      places.push_back({b_.function().params(kFunctionScope)[param++], shape});
    }
    return places;
  }

  void write_statements(uint32_t count) {
    for (; count > 0 && budget_ > 0 && b_.reachable(); --count) {
      --budget_;
      write_statement();
    }
  }

  void write_statement() {
    const bool may_share =
        plan_.uses_shared() && scopes_.back().is_together && shared_use_ == SharedUse::kOwn;
    if (may_share && plan_.one_in(3)) return write_sharing();
    if (scopes_.size() >= kMaxScopes || plan_.one_in(2)) return effects_.any(shared_use_);
    switch (plan_.dice.below(9)) {
      case 0: return write_block();
      case 1:
      case 2:
      case 3: return write_loop();
      case 4: return write_call();
      case 5:
      case 6: return write_early_exit();
      default: return write_if();
    }
  }

  Scope new_scope() {
    return {.results = plan_.any_types(2),
            .spread = plan_.one_in(3) ? Spread::kUniform : Spread::kVarying,
            .is_together = scopes_.back().is_together && plan_.one_in(2)};
  }

  Spread spread_of_test(const Scope& scope) {
    return scope.is_together || plan_.one_in(4) ? Spread::kUniform : Spread::kVarying;
  }

  void write_arm(uint32_t statements) {
    const size_t offered = expressions_.offered();
    write_statements(statements);
    if (plan_.one_in(6)) write_exit();
    leave(scopes_.back());
    expressions_.withdraw_to(offered);
  }

  void receive(const Scope& scope, Operands values) {
    for (const Value value : values) {
      expressions_.offer(value, scope.is_together ? scope.spread : Spread::kVarying);
      if (!plan_.one_in(4)) effects_.observe(value);
    }
  }

  void close() {
    const Scope scope = scopes_.back();
    scopes_.pop_back();
    receive(scope, b_.end());
  }

  void write_block() {
    Scope scope = new_scope();
    scope.opener = b_.begin_block();
    scopes_.push_back(scope);
    write_arm(2 + plan_.dice.below(3));
    close();
  }

  void write_if() {
    Scope scope = new_scope();
    scope.opener = b_.begin_if(expressions_.condition(spread_of_test(scope)));
    scopes_.push_back(scope);
    write_arm(plan_.dice.below(4));
    b_.begin_else();
    write_arm(plan_.dice.below(3));
    close();
  }

  void write_early_exit() {
    const size_t offered = expressions_.offered();
    b_.when(expressions_.condition(spread_of_test(scopes_.back())), [&] {
      if (plan_.one_in(2)) effects_.any(shared_use_);
      write_exit();
    });
    expressions_.withdraw_to(offered);
  }

  void write_loop() {
    Scope scope = new_scope();
    scope.params = plan_.any_types(3);
    scope.may_continue = !plan_.one_in(4);
    const Value limit = expressions_.index(5, spread_of_test(scope));
    Values first_values = expressions_.any(scope.params, scope.spread);
    first_values.insert(first_values.begin(), b_.i32(0));

    const size_t offered = expressions_.offered();
    const Builder::Loop loop = b_.begin_loop(first_values);
    const Value count = loop.params.front();
    scope.opener = loop.scope;
    scope.next_count = b_.iadd(count, b_.i32(1));
    scopes_.push_back(scope);
    expressions_.offer(count, Spread::kUniform);
    receive(scope, std::span(loop.params).subspan(1));

    if (scope.may_continue) leave_if(b_.ult(limit, count), scope);
    write_statements(1 + plan_.dice.below(4));
    if (!scope.may_continue) leave_if(b_.ule(limit, count), scope);
    if (plan_.one_in(12)) write_exit();
    repeat(scope);
    expressions_.withdraw_to(offered);
    close();
  }

  void leave_if(Value condition, const Scope& scope) {
    const size_t offered = expressions_.offered();
    b_.when(condition, [&] { leave(scope); });
    expressions_.withdraw_to(offered);
  }

  void leave(const Scope& scope) {
    if (is_entry_ && scope.opener == kFunctionScope) effects_.write_checksum();
    b_.break_to(scope.opener, expressions_.any(scope.results, scope.spread));
  }

  void repeat(const Scope& loop) {
    Values params = expressions_.any(loop.params, loop.spread);
    params.insert(params.begin(), loop.next_count);
    b_.continue_loop(loop.opener, params);
  }

  // Lanes that have split up may not leave a scope that the workgroup runs together.
  void write_exit() {
    size_t open = 0;
    for (const Scope& scope : std::views::reverse(scopes_)) {
      if (scope.is_together && !scopes_.back().is_together) break;
      ++open;
      if (scope.is_sealed) break;
    }
    const bool may_terminate =
        !plan_.features.kernels && open == scopes_.size() && (is_entry_ || !plan_.uses_shared());
    if (may_terminate && plan_.one_in(12)) {
      effects_.write_checksum();
      return b_.terminate();
    }
    size_t outward = plan_.dice.below(open);
    if (plan_.one_in(2)) outward = std::min<size_t>(outward, plan_.dice.below(2));
    const Scope& target = scopes_[scopes_.size() - 1 - outward];
    return target.may_continue && plan_.one_in(2) ? repeat(target) : leave(target);
  }

  void write_call() {
    if (plan_.functions.empty() || shared_use_ != SharedUse::kOwn) return write_if();
    const Prototype callee = plan_.dice.one_of(plan_.functions);
    Values arguments = expressions_.any(callee.values, Spread::kVarying);
    for (const ShapeId shape : callee.references) arguments.push_back(effects_.place_of(shape));
    receive({}, b_.call(callee.id, arguments, callee.results));
  }

  void write_sharing() {
    const auto barrier = [&] {
      b_.emit(Op::kBarrier, kVoid, {}, Barrier{Reach::kWorkgroup, Reach::kWorkgroup});
    };
    barrier();
    shared_use_ = SharedUse::kReadAll;
    effects_.read_any_shared();
    scopes_.push_back({.opener = b_.begin_block(), .is_together = true, .is_sealed = true});
    write_arm(plan_.dice.below(3));
    close();
    shared_use_ = SharedUse::kOwn;
    barrier();
  }

  Plan& plan_;
  Builder b_;
  Expressions expressions_;
  Effects effects_;
  uint32_t budget_;
  std::vector<Scope> scopes_;
  SharedUse shared_use_ = SharedUse::kOwn;
  bool is_entry_ = false;
};

void add_callee(Plan& plan) {
  Shader& shader = plan.program.shader;
  Prototype prototype{.values = plan.any_types(2), .results = plan.any_types(2)};
  for (uint64_t count = plan.dice.below(3); count > 0; --count) {
    const ShapeId whole = shader[plan.dice.one_of(plan.locals)].shape;
    const bool is_element = shader.shapes[whole].is_array() && plan.one_in(2);
    prototype.references.push_back(is_element ? shader.shapes.part(whole, 0) : whole);
  }
  prototype.id = shader.add(FunctionWriter(plan, prototype, 1 + plan.dice.below(6)).write_callee());
  plan.functions.push_back(prototype);
}

// A subgroup of one has nothing to exchange.
void turn_into_vertex_shader(Program& program) {
  const uint32_t vertices = program.scenario.job.items;
  const auto lower = [&](Builder& b, const Operation& operation) -> std::optional<Value> {
    if (operation.op == Op::kFirstLane || operation.op == Op::kReduce) return operation[0];
    if (operation.op != Op::kSystemValue) return std::nullopt;
    switch (operation.as<SystemValue>().builtin) {
      case Builtin::kWorkgroupId:
        return b.vector({b.system_value(Builtin::kVertexIndex), b.i32(0), b.i32(0)});
      case Builtin::kWorkgroupCount: return b.vector({b.i32(vertices), b.i32(1), b.i32(1)});
      case Builtin::kSubgroupSize:
      case Builtin::kSubgroupCount: return b.i32(1);
      default: return b.zero(operation.type);
    }
  };
  for (uint32_t index = 0; index < vertices; ++index)
    program.scenario.job.inputs[{{Builtin::kVertexIndex}}].push_back({index});
  lower_operations(program.shader, {lower}, Simplification::kNone);
  program.shader.launch = {.stage = Stage::kVertex, .push_bytes = program.shader.launch.push_bytes};
}

uint32_t count_statements(Plan& plan, uint64_t seed, Length length) {
  if (length == Length::kShort) return plan.dice.below(4);
  // Back ends have other ways with long functions.
  return seed % kSeedsPerLongProgram == 0 ? 150 : 4 + plan.dice.below(24);
}

}  // namespace

Program generate(uint64_t seed, Features features, Length length) {
  Plan plan(seed, features);
  for (uint64_t count = plan.dice.below(3); count > 0; --count) add_callee(plan);
  plan.program.shader.add(
      FunctionWriter(plan, {}, count_statements(plan, seed, length)).write_entry());
  if (plan.is_vertex) turn_into_vertex_shader(plan.program);
  if (!features.kernels) return std::move(plan.program);
  return kernel_of(std::move(plan.program), plan.one_in(2) ? SizedBy::kKernel : SizedBy::kLaunch);
}

}  // namespace kiln::conformance::random
