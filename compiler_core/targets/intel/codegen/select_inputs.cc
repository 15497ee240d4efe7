// A stage's inputs: which of them arrive in the payload, and how the others are read from the URB.

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <bit>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/codegen/messages.h"

namespace kiln::intel::codegen {
namespace {

using exec::Builtin;

constexpr unsigned kPlaneBytes = 16;
constexpr unsigned kPlaneConstantByte = 12;
// Past these, pushed inputs would crowd out the shader's own values.
constexpr uint32_t kMostPatchSlots = 32;
constexpr uint32_t kMostPrimitiveRegisters = 48;

ir::IoAccess access_of(const Selection& s, Value value) {
  return s.function[value].as<ir::IoAccess>();
}
Stage stage_of(const Selection& s) { return s.shader.launch.stage; }

// The built-in that a read gives, if it is found as a system value is.
Builtin system_value_of(const Selection& s, Value read) {
  if (s.op(read) == ir::Op::kSystemValue) return s.function[read].as<ir::SystemValue>().builtin;
  const Builtin builtin = place_of(s.shader, access_of(s, read)).slot.builtin;
  const bool is_in_header = builtin == Builtin::kLayer || builtin == Builtin::kViewportIndex;
  return stage_of(s) == Stage::kFragment && is_in_header ? builtin : Builtin::kNone;
}

// ---- Vertex

void ask_for_element(Payload& payload, ElementSource source, uint32_t location, unsigned words) {
  const auto key = [](const VertexElement& element) {
    return std::pair(element.source, element.location);
  };
  const VertexElement wanted = {source, static_cast<uint8_t>(location), 0};
  auto found = std::ranges::lower_bound(payload.elements, key(wanted), {}, key);
  if (found == payload.elements.end() || key(*found) != key(wanted)) {
    found = payload.elements.insert(found, wanted);
  }
  found->words |= words;
  if (location >= kMaxLocations || payload.elements.size() > kMaxVertexElements) {
    refuse_over_limit(absl::StrCat("a vertex has at most ", kMaxVertexElements, " attributes"));
  }
}

// ---- Fragment

Barycentric barycentric_of(const Selection& s, Value read) {
  const ir::IoAccess access = access_of(s, read);
  const ir::Variable& variable = place_of(s.shader, access).variable;
  exec::SamplePoint point = variable.sample_point;
  if (s.op(read) == ir::Op::kInterpolateIo) {
    point = access.point == ir::InterpolationPoint::kCentroid ? exec::SamplePoint::kCentroid
                                                              : exec::SamplePoint::kCenter;
  }
  if (s.machine.samples == 1) point = exec::SamplePoint::kCenter;
  const bool is_linear = variable.interpolation == exec::Interpolation::kNoPerspective;
  return static_cast<Barycentric>(
      index_of(is_linear ? Barycentric::kLinearPixel : Barycentric::kPixel) + index_of(point));
}

bool is_flat(const Selection& s, Value read) {
  const IoPlace place = place_of(s.shader, access_of(s, read));
  return place.variable.interpolation == exec::Interpolation::kFlat ||
         place.slot.builtin == Builtin::kPrimitiveId;
}

void ask_for_attribute(Payload& payload, uint32_t slot, std::optional<Barycentric> mode) {
  if (mode) payload.barycentrics |= 1U << index_of(*mode);
  const auto found = std::ranges::lower_bound(payload.attributes, slot, {}, &Attribute::slot);
  if (found != payload.attributes.end() && found->slot == slot) return;
  payload.attributes.insert(found, {static_cast<uint8_t>(slot), !mode});
}

// The hardware can pick out only sixteen. More must be a run of slots.
void fill_attributes(std::vector<Attribute>& attributes) {
  const auto exempt = std::ranges::lower_bound(attributes, kPrimitiveIdSlot, {}, &Attribute::slot);
  if (exempt == attributes.begin()) return;
  const uint32_t first = attributes.front().slot & ~1U;
  const uint32_t count = std::prev(exempt)->slot + 1 - first;
  if (attributes.size() > kMaxSwizzledAttributes) {
    for (uint32_t i = 0; i < count; ++i) {
      if (attributes[i].slot == first + i) continue;
      attributes.insert(attributes.begin() + i, {static_cast<uint8_t>(first + i)});
    }
  }
  if (std::max<size_t>(count, attributes.size()) > kMaxAttributes) {
    refuse_over_limit(absl::StrCat("a fragment's inputs span over ", kMaxAttributes, " slots"));
  }
}

unsigned plane_byte(Selection& s, uint32_t word) {
  const auto& attributes = s.selected().payload.attributes;
  const auto found = std::ranges::lower_bound(attributes, word / kSlotWords, {}, &Attribute::slot);
  return ((found - attributes.begin()) * kSlotWords + word % kSlotWords) * kPlaneBytes;
}

// ---- Tessellation and geometry

// Otherwise, a thread belongs to one patch or primitive, and has a word for each vertex's handle.
bool has_primitive_in_each_lane(const Selection& s) {
  return stage_of(s) == Stage::kGeometry && s.shader.launch.geometry_instances <= 1;
}

bool is_fixed(const Selection& s, Value read) {
  return s.function.is_constant(s.operand(read, 0)) && s.function.is_constant(s.operand(read, 1));
}

// Where a read's slot is among those that could be pushed.
std::optional<uint32_t> pushable_slot(const Selection& s, Value read) {
  const bool is_pushable =
      has_primitive_in_each_lane(s) ||
      (stage_of(s) == Stage::kTessEvaluation && !access_of(s, read).per_vertex);
  if (!is_pushable || !is_fixed(s, read)) return std::nullopt;
  return (entry_word(s, read, 0) / kSlotWords) + *s.function.constant(s.operand(read, 1));
}

bool is_pushed(Selection& s, Value read) {
  const Payload& payload = s.selected().payload;
  const auto slot = pushable_slot(s, read);
  return slot && *slot - payload.first_input_slot < payload.input_slots;
}

// Pushes from the first slot that is read, to the last that fits.
void ask_for_slots(Selection& s, std::span<const Value> reads) {
  Payload& payload = s.selected().payload;
  const uint32_t most =
      stage_of(s) == Stage::kGeometry
          ? kMostPrimitiveRegisters / kSlotWords / std::max(s.shader.launch.input_vertices, 1U) &
                ~1U
          : kMostPatchSlots;
  std::vector<uint32_t> slots;
  for (const Value read : reads) {
    if (const auto slot = pushable_slot(s, read)) slots.push_back(*slot & ~1U);
  }
  if (!slots.empty()) payload.first_input_slot = std::ranges::min(slots);
  for (const uint32_t slot : slots) {
    const uint32_t count = slot + 2 - payload.first_input_slot;
    if (count <= most) payload.input_slots = std::max(payload.input_slots, count);
  }
  payload.vertex_handles =
      stage_of(s) == Stage::kGeometry &&
      !std::ranges::all_of(reads, [&](Value read) { return is_pushed(s, read); });
}

Term pushed_input(Selection& s, Value read, unsigned component) {
  const Payload& payload = s.selected().payload;
  const uint32_t word = ((*pushable_slot(s, read) - payload.first_input_slot) * kSlotWords) +
                        (entry_word(s, read, component) % kSlotWords);
  if (stage_of(s) == Stage::kTessEvaluation) return uniform_at(Zone::kInputs, word * kWordBytes);
  const uint64_t vertex = std::min<uint64_t>(*s.function.constant(s.operand(read, 0)),
                                             s.shader.launch.input_vertices - 1);
  return s.thread.inputs[(vertex * payload.input_slots * kSlotWords) + word];
}

// Whether a control shader's lane N means vertex N.
bool is_own_vertex(const Selection& s, Value vertex) {
  const uint32_t count = s.shader.launch.output_vertices;
  if (s.op(vertex) == ir::Op::kUmin && s.function.constant(s.operand(vertex, 1)) >= count - 1) {
    vertex = s.operand(vertex, 0);
  }
  return count <= kRegisterWords && s.is_builtin(vertex, Builtin::kInvocationId);
}

Term vertex_handles(Selection& s, Value read) {
  const Value vertex = s.operand(read, 0);
  const bool is_patch = !has_primitive_in_each_lane(s);
  const auto known = literal_of(s.word(vertex));
  if (!is_patch && known) return lanes_at(Zone::kVertexHandles, *known * kRegisterBytes);
  if (stage_of(s) == Stage::kTessControl && is_own_vertex(s, vertex))
    return lanes_at(Zone::kVertexHandles);
  return reuse(s, Thread::Topic::kVertexHandle, vertex, read, [&] {
    if (known) return s.in_lanes(uniform_at(Zone::kVertexHandles, *known * kWordBytes));
    const Term word = is_patch
                          ? s.word(vertex)
                          : s.add(s.shift_left(s.word(vertex), 3), payload_op(s, PayloadOp::kLane));
    return payload_op(s, PayloadOp::kIndexed,
                      {lanes_at(Zone::kVertexHandles), s.in_lanes(s.shift_left(word, 2))});
  });
}

void read_urb(Selection& s, Value read) {
  const bool is_output = access_of(s, read).mode == ir::Mode::kOutput;
  UrbPlace place;
  if (is_output || stage_of(s) == Stage::kTessEvaluation) {
    place = place_in_patch(s, read);
  } else {
    place.handles = vertex_handles(s, read);
    place.advance(s, s.word(s.operand(read, 1)), 1);
  }
  place.slot += entry_word(s, read, 0) / kSlotWords;

  unsigned length = 0;
  for (unsigned i = 0; i < s.read_count(read); ++i) {
    length = std::max(length, (entry_word(s, read, i) % kSlotWords) + 1);
  }
  Parts parts = {.first = place.handles};
  if (is_present(place.more_slots)) parts.second = s.in_lanes(place.more_slots);
  const Term slot = send(s, {.message = place.access(Direction::kRead)}, parts, lane_shape(length),
                         is_output ? kReading : kReadingConstants);
  define_each(s, read, [&](unsigned i) { return slot.part(entry_word(s, read, i) % kSlotWords); });
}

void ask_for_system_value(Selection& s, Value read, Builtin builtin) {
  Payload& payload = s.selected().payload;
  const auto ask_for_id = [&](IdWord word) {
    ask_for_element(payload, ElementSource::kIds, 0, 1U << index_of(word));
  };
  switch (builtin) {
    case Builtin::kVertexIndex: ask_for_id(IdWord::kVertexId); [[fallthrough]];
    case Builtin::kBaseVertex: return ask_for_id(IdWord::kBaseVertex);
    case Builtin::kInstanceId: return ask_for_id(IdWord::kInstanceId);
    case Builtin::kBaseInstance: return ask_for_id(IdWord::kBaseInstance);
    case Builtin::kDrawIndex: return ask_for_element(payload, ElementSource::kDraw, 0, 1);
    case Builtin::kPrimitiveId:
      payload.primitive_id = stage_of(s) == Stage::kGeometry;
      if (stage_of(s) == Stage::kFragment) ask_for_attribute(payload, kPrimitiveIdSlot, {});
      return;
    case Builtin::kPointCoord:
      return ask_for_attribute(payload, kPointCoordSlot, Barycentric::kPixel);
    case Builtin::kFragCoord:
      payload.depth |= (s.read_mask(read) & 4U) != 0;
      payload.w |= (s.read_mask(read) & 8U) != 0;
      return;
    case Builtin::kSampleMask: payload.coverage = true; return;
    case Builtin::kLocalId:
      payload.local_id_axes = std::max(payload.local_id_axes, s.read_count(read));
      return;
    default: return;
  }
}

}  // namespace

void ask_for_inputs(Selection& s, std::span<const Value> reads) {
  Payload& payload = s.selected().payload;
  if (stage_of(s) == Stage::kKernel) payload.local_id_axes = 3;
  std::vector<Value> from_urb;
  for (const Value read : reads) {
    if (const Builtin builtin = system_value_of(s, read); builtin != Builtin::kNone) {
      if (!s.pushed.first_byte[read]) ask_for_system_value(s, read, builtin);
    } else if (stage_of(s) == Stage::kVertex) {
      const IoPlace place = place_of(s.shader, access_of(s, read));
      ask_for_element(payload, ElementSource::kAttribute, place.slot.index,
                      s.read_mask(read) << place.word);
    } else if (stage_of(s) == Stage::kFragment) {
      ask_for_attribute(payload, entry_word(s, read, 0) / kSlotWords,
                        is_flat(s, read) ? std::nullopt : std::optional(barycentric_of(s, read)));
    } else {
      from_urb.push_back(read);
    }
  }
  if (stage_of(s) == Stage::kFragment && !is_safe_to_dispatch(s.generation(), payload)) {
    ask_for_attribute(payload, kPrimitiveIdSlot, {});
  }
  fill_attributes(payload.attributes);
  ask_for_slots(s, from_urb);
}

uint32_t entry_word(const Selection& s, Value access, unsigned component) {
  const ir::IoAccess io = access_of(s, access);
  const IoPlace place = place_of(s.shader, io);
  const bool is_of_patch =
      stage_of(s) == (io.mode == ir::Mode::kOutput ? Stage::kTessControl : Stage::kTessEvaluation);
  const auto word = is_of_patch && !io.per_vertex ? patch_word(place.slot, place.word + component)
                                                  : vertex_word(place.slot, place.word + component);
  if (word) return *word;
  if (place.slot.builtin == Builtin::kNone) {
    refuse_over_limit(absl::StrCat("stages pass at most ", kMaxLocations, " locations"));
  }
  refuse_unsupported(absl::StrCat("passing ", std::string(name_of(place.slot.builtin)),
                                  " between stages, on Intel"));
}

void UrbPlace::advance(Selection& s, const Term& count, uint32_t slots) {
  const Term distance = s.multiply(count, literal(slots));
  if (const auto known = literal_of(distance)) {
    slot += *known;
  } else {
    more_slots = is_present(more_slots) ? s.add(more_slots, distance) : distance;
  }
}

UrbAccess UrbPlace::access(Direction direction) const {
  if (slot >= kMaxEntrySlots) refuse_invalid("an input or output lies past the end of its array");
  return {direction, static_cast<uint16_t>(slot), is_present(more_slots)};
}

UrbPlace place_in_patch(Selection& s, Value access) {
  UrbPlace place = {reuse(s, Thread::Topic::kVertexHandle, ir::kNoValue, access,
                          [&] { return s.in_lanes(header_field(s, kPatchHandleField)); })};
  if (access_of(s, access).per_vertex) {
    place.slot = patch_vertex_slot(0);
    place.advance(s, s.word(s.operand(access, 0)), kVertexSlots);
  }
  place.advance(s, s.word(s.operand(access, 1)), 1);
  return place;
}

Term interpolate(Selection& s, uint32_t word, Barycentric mode) {
  const auto plane = [&, byte = plane_byte(s, word)](unsigned more) {
    return uniform_at(Zone::kInputs, byte + more, Type::kF);
  };
  const auto weight = [&](unsigned which) {
    return lanes_at(Zone::kBarycentrics + (2 * index_of(mode) + which), 0, Type::kF);
  };
  if (s.generation() != Generation::kGen12) {
    return s.compute(Opcode::kPln, Type::kF, {plane(0), weight(0)});
  }
  const Term partial =
      s.compute(Opcode::kMad, Type::kF, {plane(kPlaneConstantByte), plane(kWordBytes), weight(1)});
  return s.compute(Opcode::kMad, Type::kF, {as(Type::kF, partial), plane(0), weight(0)});
}

Term flat_input(Selection& s, uint32_t word) {
  return uniform_at(Zone::kInputs, plane_byte(s, word) + kPlaneConstantByte);
}

Term vertex_element(Selection& s, ElementSource source, uint32_t location, uint32_t word) {
  size_t before = 0;
  for (const VertexElement& element : s.selected().payload.elements) {
    if (element.source == source && element.location == location) {
      if (s.is_vec4()) return channel_of(swizzled(s.thread.inputs[before]), word);
      return s.thread.inputs[before + std::popcount(element.words & ((1U << word) - 1))];
    }
    before += s.is_vec4() ? 1 : std::popcount(element.words);
  }
  internal_error("a vertex element was not asked for");
}

void select_input(Selection& s, Value value) {
  if (const Builtin builtin = system_value_of(s, value); builtin != Builtin::kNone) {
    return s.define(value, system_value(s, builtin, 0));
  }
  const Stage stage = stage_of(s);
  if (stage != Stage::kVertex && stage != Stage::kFragment && !is_pushed(s, value)) {
    return read_urb(s, value);
  }
  define_each(s, value, [&](unsigned component) {
    if (stage == Stage::kVertex) {
      const IoPlace place = place_of(s.shader, access_of(s, value));
      return vertex_element(s, ElementSource::kAttribute, place.slot.index, place.word + component);
    }
    if (stage != Stage::kFragment) return pushed_input(s, value, component);
    const uint32_t word = entry_word(s, value, component);
    return is_flat(s, value) ? flat_input(s, word) : interpolate(s, word, barycentric_of(s, value));
  });
}

}  // namespace kiln::intel::codegen
