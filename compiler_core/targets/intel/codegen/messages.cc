// Emits sends, and finds the surfaces and samplers that they name.

#include "compiler_core/targets/intel/codegen/messages.h"

#include <algorithm>

#include "compiler_core/support/refusal.h"

namespace kiln::intel::codegen {
namespace {

constexpr unsigned kSamplerShift = 8;

ir::BindingId binding_id(const Selection& s, Value resource) {
  return s.function[resource].as<ir::BindingRef>().binding;
}

// One kind of state that a handle may name.
struct StateKind {
  Thread::Topic topic;
  Place Placement::* place;
  uint32_t table_entries;
  WordSource first_handle;
  uint32_t handle_step;
};
constexpr StateKind kSurfaces = {Thread::Topic::kSurface, &Placement::surface, kBindingTableEntries,
                                 WordSource::kSurfaceHandle, kBindlessSurfaceStep};
constexpr StateKind kSamplers = {Thread::Topic::kSampler, &Placement::sampler, kSamplerTableEntries,
                                 WordSource::kSamplerHandle, kBindlessSamplerStep};

struct State {
  Place place;
  // What to add to the entry, which is less than `count`; or the bindless handle.
  Term computed;
  uint32_t count;
};

// An index that strayed into the other bits of a descriptor could hang the GPU.
Term clamped(Selection& s, const Term& word, uint32_t count) {
  if (const auto known = literal_of(word)) return literal(std::min(*known, count - 1));
  return s.compute({.opcode = Opcode::kSel, .condition = Condition::kLess}, Type::kUD,
                   {word, literal(count - 1)});
}

Term clamped_index(Selection& s, Value index, uint32_t count) {
  if (count == 1) return literal(0);
  const Term word = s.first_lane(s.word(index));
  return count == 0 ? word : clamped(s, word, count);
}

State state_of(Selection& s, Value at, Value handle, const StateKind& kind) {
  State state{.place = {Heap::kTable, 0}, .count = kind.table_entries};
  Value index = handle;
  if (const exec::Binding* binding = binding_of(s, handle)) {
    state.place = s.table.placements[index_of(binding_id(s, handle))].*kind.place;
    state.count = binding->count;
    index = s.operand(handle, 0);
  }
  if (state.place.heap == Heap::kNone) internal_error("a binding that code uses has no place");
  const bool is_in_table = s.generation() == Generation::kGen7;
  const auto compute = [&] {
    const Term element = clamped_index(s, index, state.count);
    if (state.place.heap == Heap::kTable) return element;
    const Term first = pushed_word(s, kind.first_handle, index_of(binding_id(s, handle)));
    if (is_in_table) return clamped(s, s.add(first, element), kind.table_entries);
    return s.add(first, s.multiply(element, literal(kind.handle_step)));
  };
  const bool is_fixed = state.place.heap == Heap::kTable && s.function.is_constant(index);
  state.computed = is_fixed ? compute() : reuse(s, kind.topic, handle, at, compute);
  if (const auto known = literal_of(state.computed)) {
    return {{Heap::kTable, state.place.entry + *known}, literal(0), 1};
  }
  if (is_in_table && state.place.heap == Heap::kBindless)
    return {{Heap::kTable, 0}, state.computed, kind.table_entries};
  return state;
}

void add_entries(Selection& s, Parts& parts, const Term& entries) {
  if (literal_of(entries) == 0U) return;
  parts.entries = is_present(parts.entries) ? s.add(parts.entries, entries) : entries;
}

}  // namespace

bool is_same_unit(const Term& a, const Term& b, unsigned distance) {
  return a.is_value() && b.is_value() && !a.is_shared && a.value() == b.value() &&
         a.offset + distance == b.offset;
}

Term send(Selection& s, Request request, const Parts& parts, backend::Shape response,
          backend::Traits traits, const Guard& guard) {
  // A response may not overlap its payload in r127, and a scalar one holds its own header.
  const Term result = response.size == 0 ? null_term() : s.builder().new_value(response);
  const Term early = result.early();
  Selected& selected = s.selected();
  request.is_one_payload = s.generation() == Generation::kGen7;
  for (const unsigned width : kWidths) {
    uint32_t& count = selected.frames[width_index(width)].staging_registers;
    count = std::max(count, staging_for(request, parts, result, width));
  }
  s.emit(Op::kSend, selected.requests.size(), std::span(&early, is_present(result) ? 1 : 0),
         parts.terms(), traits, guard);
  selected.requests.push_back(request);
  return result;
}

void set_payload(Selection& s, Parts& parts, std::span<const Term> first,
                 std::span<const Term> second) {
  Terms apart(first.begin(), first.end());
  if (s.generation() == Generation::kGen7) {
    apart.insert(apart.end(), second.begin(), second.end());
    if (!apart.empty()) parts.second = s.gather(apart);
    return;
  }
  for (Term& word : apart) {
    if (std::ranges::any_of(second, [&](const Term& other) { return is_same_unit(word, other); })) {
      word = s.compute(Opcode::kMov, Type::kUD, {word});
    }
  }
  if (!apart.empty()) parts.first = s.gather(apart);
  if (!second.empty()) parts.second = s.gather(second);
}

void split_payload(Selection& s, Parts& parts, std::span<const Term> parameters) {
  size_t split = 1;
  while (split < parameters.size() && is_same_unit(parameters[split - 1], parameters[split], 1)) {
    ++split;
  }
  if (parameters.size() == 2) split = 1;
  set_payload(s, parts, parameters.first(split), parameters.subspan(split));
}

Guard writing_lanes(const Selection& s) {
  return s.shader.launch.stage == Stage::kFragment ? Guard::live_pixels() : Guard{};
}

bool always_has_lanes(const Selection& s, Value value) {
  return s.thread.arm_ends[value] == s.function.end_of(ir::kFunctionScope) &&
         value < s.thread.first_return;
}

SurfaceIndex name_surface(Selection& s, Value at, Value handle, Parts& parts) {
  const State state = state_of(s, at, handle, kSurfaces);
  if (state.place.heap == Heap::kBindless) {
    parts.handle = state.computed;
    return kBindlessSurface;
  }
  add_entries(s, parts, state.computed);
  return state.place.entry;
}

uint8_t name_sampler(Selection& s, Value at, Value handle, Parts& parts) {
  const State state = state_of(s, at, handle, kSamplers);
  if (state.place.heap == Heap::kBindless) {
    parts.samplers = state.computed;
    return 0;
  }
  if (state.place.entry + state.count <= kSamplersInDescriptor) {
    add_entries(s, parts, s.shift_left(state.computed, kSamplerShift));
    return state.place.entry;
  }
  const Term entry = s.add(state.computed, literal(state.place.entry));
  const Term table = s.field(uniform_at(Zone::kHeader, 3 * kWordBytes), 0, kSamplerPointerMask);
  parts.samplers = s.add(table, s.multiply(s.field(entry, 0, ~(kSamplersInDescriptor - 1)),
                                           literal(kSamplerStateBytes)));
  const Term within = s.field(entry, 0, kSamplersInDescriptor - 1);
  if (const auto known = literal_of(within)) return *known;
  add_entries(s, parts, s.shift_left(within, kSamplerShift));
  return 0;
}

bool names_safely(const Selection& s, Value at, Value handle, const Parts& parts) {
  return (binding_of(s, handle) != nullptr && !is_present(parts.handle)) || always_has_lanes(s, at);
}

const exec::Binding* binding_of(const Selection& s, Value handle) {
  return s.op(handle) == ir::Op::kResource ? &s.shader[binding_id(s, handle)] : nullptr;
}

void select_resource(Selection& s, Value value) {
  const Placement& placement = s.table.placements[index_of(binding_id(s, value))];
  const bool is_sampler = binding_of(s, value)->kind == exec::ResourceKind::kSampler;
  const Place place = is_sampler ? placement.sampler : placement.surface;
  s.define(value, s.add(s.word(s.operand(value, 0)), literal(place.entry)));
}

}  // namespace kiln::intel::codegen
