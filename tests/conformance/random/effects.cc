#include "tests/conformance/random/effects.h"

namespace kiln::conformance::random {

using namespace ir;

Effects::Effects(Plan& plan, Builder& builder, Expressions& expressions, std::vector<Place> places)
    : plan_(plan), b_(builder), expressions_(expressions), places_(std::move(places)) {
  for (const VariableId local : plan.locals) {
    places_.push_back({b_.var(local), plan.program.shader[local].shape});
  }
}

void Effects::any(SharedUse shared_use) {
  const bool is_shared = plan_.uses_shared() && plan_.one_in(3);
  if (is_shared && shared_use == SharedUse::kReadAll) return read_any_shared();
  const Area area = is_shared ? plan_.shared : plan_.dice.one_of(plan_.owned);
  if (plan_.one_in(3)) return use_variable();
  if (plan_.one_in(3)) return use_own(area);
  switch (plan_.dice.below(8)) {
    case 0: return copy_variable();
    case 1: return read_table();
    case 2: return store_alone(area);
    case 3: return update_own(area);
    case 4: return plan_.one_in(4) ? take_tickets() : count(shared_use);
    default: return observe(expressions_.any(plan_.any_type()));
  }
}

void Effects::observe(Value value) {
  const Type type = b_.type(value);
  Value words = type.scalar() == Scalar::kBool
                    ? b_.select(value, b_.i32(1), b_.i32(2))
                    : b_.bitcast(int_of(type.bits()), expressions_.settled(value));
  if (type.bits() == 64) words = b_.iadd(words, b_.ushr(words, b_.constant(kI64, 32)));
  const Value checksum = b_.var(plan_.checksum);
  Value sum = b_.load_var(kI32, checksum);
  for (const Value word : b_.components(b_.uresize(Scalar::kI32, words))) {
    sum = b_.iadd(b_.imul(b_.iadd(sum, b_.i32(1)), b_.i32(0x9e3779b1)), word);
  }
  b_.store_var(checksum, sum);
}

void Effects::keep(Value value) {
  observe(value);
  expressions_.offer(expressions_.flushed(expressions_.settled(value)), Spread::kVarying);
}

void Effects::write_checksum() {
  expressions_.access(Op::kStore, kI32, plan_.checksums,
                      b_.imul(expressions_.global_index(), b_.i32(4)),
                      {b_.load_var(kI32, b_.var(plan_.checksum))});
}

// Variables.

Place Effects::any_part(Place place) {
  const Shape& shape = shapes()[place.shape];
  const uint32_t position = plan_.dice.below(shape.part_count());
  // Only some shapes get computed indices, so that other variables can be split.
  const bool is_computed = (shape.is_array() || shape.is_value()) && shape.part_count() % 3 != 0;
  const Value index = is_computed ? expressions_.index(shape.part_count()) : b_.i32(position);
  return {b_.part(place.ref, index), shapes().part(place.shape, position)};
}

Place Effects::any_leaf(Place place) {
  while (!shapes()[place.shape].is_value()) place = any_part(place);
  return shapes()[place.shape].value.is_vector() && plan_.one_in(2) ? any_part(place) : place;
}

Value Effects::place_of(ShapeId shape) {
  for (;;) {
    Place place = plan_.dice.one_of(places_);
    if (place.shape != shape && shapes()[place.shape].is_array()) place = any_part(place);
    if (place.shape == shape) return place.ref;
  }
}

void Effects::use_variable() {
  const Place variable = plan_.dice.one_of(places_);
  for (uint64_t uses = 1 + plan_.dice.below(3); uses > 0; --uses) {
    const Place leaf = any_leaf(variable);
    const Type type = shapes()[leaf.shape].value;
    if (plan_.one_in(2)) {
      keep(b_.load_var(type, leaf.ref));
    } else {
      b_.store_var(leaf.ref, expressions_.any(type));
    }
  }
}

void Effects::copy_variable() {
  Place to = plan_.dice.one_of(places_);
  const bool is_variable = b_.function().op(to.ref) == Op::kVar;
  if (is_variable && shapes()[to.shape].is_array() && plan_.one_in(2)) to = any_part(to);
  b_.emit(Op::kCopyVar, kVoid, {to.ref, place_of(to.shape)});
}

// Now and then a store is left out or is not constant, which makes it no table.
void Effects::read_table() {
  Shader& shader = plan_.program.shader;
  const Type type = plan_.any_type();
  const uint32_t length = 2 + plan_.dice.below(6);
  const ShapeId shape = shader.shapes.array(shader.shapes.value(type), length);
  const Value table = b_.var(shader.add(Variable{.shape = shape}));
  const uint32_t early_read = plan_.dice.below(6 * length);
  const auto read = [&] { keep(b_.load_var(type, b_.part(table, expressions_.index(length)))); };
  for (uint32_t i = 0; i < length; ++i) {
    if (i == early_read) read();
    if (plan_.one_in(10)) continue;
    b_.store_var(b_.part(table, b_.i32(i)),
                 plan_.one_in(20) ? expressions_.any(type) : expressions_.constant(type));
  }
  read();
}

// Memory.

Type Effects::type_within(const Area& area) {
  Scalar scalar = plan_.any_number();
  while (area.stride % Type(scalar).bytes() != 0) scalar = int_of(bits_of(scalar) / 2);
  const uint32_t most = std::min(area.stride / Type(scalar).bytes(), 4U);
  return {scalar, plan_.one_in(2) ? most : 1 + plan_.dice.below(most)};
}

Value Effects::own_offset(const Area& area, Type type) {
  Value owner =
      area.space == Space::kShared ? expressions_.local_index() : expressions_.global_index();
  if (area.is_reversed) owner = b_.isub(b_.i32(plan_.invocations() - 1), owner);
  const uint32_t size = type.element().bytes();
  const uint32_t places = (area.stride - type.bytes()) / size + 1;
  const Value place =
      plan_.one_in(4) ? expressions_.index(places) : b_.i32(plan_.dice.below(places));
  return b_.iadd(b_.imul(owner, b_.i32(area.stride)), b_.imul(place, b_.i32(size)));
}

// Accesses come in runs, which gives forwarding its chances.
void Effects::use_own(const Area& area) {
  Type type;
  Value offset = kNoValue;
  for (uint64_t uses = 1 + plan_.dice.below(4); uses > 0; --uses) {
    if (offset == kNoValue || plan_.one_in(2)) {
      type = type_within(area);
      offset = own_offset(area, type);
    }
    if (plan_.one_in(2)) {
      keep(expressions_.access(Op::kLoad, type, area, offset));
    } else {
      expressions_.access(Op::kStore, type, area, offset,
                          {expressions_.settled(expressions_.any(type))});
    }
  }
}

// One invocation stores to its own part, by an address that is uniform.
void Effects::store_alone(const Area& area) {
  const bool is_shared = area.space == Space::kShared;
  const uint32_t owners = is_shared ? plan_.workgroup_size() : plan_.invocations();
  const uint32_t owner = plan_.dice.below(owners);
  const Type type = type_within(area);
  const Value value = expressions_.settled(expressions_.any(type));
  const Value offset = b_.i32((area.is_reversed ? owners - 1 - owner : owner) * area.stride);
  b_.when(
      b_.ieq(is_shared ? expressions_.local_index() : expressions_.global_index(), b_.i32(owner)),
      [&] { expressions_.access(Op::kStore, type, area, offset, {value}); });
}

void Effects::update_own(const Area& area) {
  if (area.stride % 4 != 0) return;
  const Type type = area.stride % 8 == 0 ? plan_.any_atomic() : kI32;
  const Value offset = own_offset(area, type);
  Values operands = {expressions_.any(type)};
  AtomicOp op = plan_.one_in(5) ? AtomicOp::kExchange : plan_.dice.one_of(kCommutativeAtomics);
  if (plan_.one_in(5)) {
    op = AtomicOp::kCompareExchange;
    const Value old = expressions_.access(Op::kLoad, type, area, offset);
    operands.push_back(b_.select(expressions_.condition(Spread::kVarying), old, operands[0]));
  }
  keep(expressions_.access(Op::kAtomic, type, area, offset, operands, op));
}

void Effects::count(SharedUse shared_use) {
  const uint32_t kind = plan_.dice.below(kCommutativeAtomics.size());
  const auto update = [&](const Area& area, Type type, Value offset) {
    expressions_.access(Op::kAtomic, type, area, offset, {expressions_.any(type)},
                        kCommutativeAtomics[kind]);
  };
  if (plan_.uses_shared() && shared_use == SharedUse::kOwn && plan_.one_in(2)) {
    return update(plan_.shared, kI32, b_.i32(plan_.shared.bytes + 4 * kind));
  }
  const Type type = plan_.any_atomic();
  const uint32_t first = type == kI64 ? plan_.counters.bytes / 3 : 0;
  const Value cell = b_.iadd(expressions_.index(kCellsPerAtomic), b_.i32(kind * kCellsPerAtomic));
  update(plan_.counters, type, b_.iadd(b_.imul(cell, b_.i32(type.bytes())), b_.i32(first)));
}

// In whatever order the lanes add, the counter's square grows by the same sum. The counter is the
// first active lane's, as the arms of a branch may run in either order.
void Effects::take_tickets() {
  const Value first = b_.emit(Op::kFirstLane, kI32, {expressions_.global_index()});
  const Value amount = expressions_.any(kI32);
  const Value old = expressions_.access(Op::kAtomic, kI32, plan_.tickets, b_.imul(first, b_.i32(4)),
                                        {amount}, AtomicOp::kAdd);
  const Value growth = b_.imul(amount, b_.iadd(b_.iadd(old, old), amount));
  keep(b_.emit(Op::kReduce, kI32, {growth}, Reduction{Op::kIadd}));
}

void Effects::fill_shared() {
  const Area& area = plan_.shared;
  const Type part = kI32.widened(area.stride / 4);
  expressions_.access(Op::kStore, part, area, own_offset(area, part), {expressions_.any(part)});
  b_.when(b_.ieq(expressions_.local_index(), b_.i32(0)), [&] {
    for (uint32_t kind = 0; kind < kCommutativeAtomics.size(); ++kind) {
      expressions_.access(Op::kStore, kI32, area, b_.i32(area.bytes + 4 * kind),
                          {expressions_.constant(kI32)});
    }
  });
}

void Effects::read_any_shared() {
  const Area& area = plan_.shared;
  if (plan_.one_in(3)) {
    const Value counter = b_.imul(expressions_.index(kCommutativeAtomics.size()), b_.i32(4));
    return keep(expressions_.access(Op::kLoad, kI32, area, b_.iadd(counter, b_.i32(area.bytes))));
  }
  const uint32_t owners = plan_.workgroup_size();
  const Value next = b_.iadd(expressions_.local_index(), b_.i32(1 + plan_.dice.below(8)));
  const Value owner = plan_.one_in(3)   ? expressions_.index(owners)
                      : plan_.one_in(2) ? b_.urem(next, b_.i32(owners))
                                        : b_.umin(next, b_.i32(owners - 1));
  keep(
      expressions_.access(Op::kLoad, type_within(area), area, b_.imul(owner, b_.i32(area.stride))));
}

}  // namespace kiln::conformance::random
