// The stages before the rasteriser, which take and leave their values in the URB.

#include <algorithm>

#include "compiler_core/exec/job_words.h"
#include "compiler_core/targets/intel/simulator/stages.h"
#include "compiler_core/targets/intel/simulator/urb.h"

namespace kiln::intel::simulator {
namespace {

using exec::Builtin;
using exec::IoRow;
using exec::SlotWords;

constexpr uint32_t kLanes = 8;

enum class Part : uint8_t { kVertex, kPatch };

// Calls `visit(word of the slot, word of the entry)` for each of a row's that has a place.
void for_each_word(const IoRow& row, Part part, size_t entry_words, auto&& visit) {
  for (uint32_t word = row.first_word; word < row.first_word + row.words; ++word) {
    const auto place =
        part == Part::kVertex ? vertex_word(row.slot, word) : patch_word(row.slot, word);
    if (place && *place < entry_words) visit(word, *place);
  }
}

std::span<uint32_t> from_slot(std::span<uint32_t> entry, uint32_t slot) {
  return entry.subspan(std::min(size_t{slot} * kSlotWords, entry.size()));
}

// What the stages share: a thread's entries, and copying between them and the job.
class UrbStage {
 protected:
  explicit UrbStage(Draw& draw) : draw_(draw) {
    if (job_.input_vertices > kMaxPatchVertices) {
      refuse_over_limit("a patch has over " + std::to_string(kMaxPatchVertices) + " vertices");
    }
  }

  uint32_t value(Builtin builtin, uint32_t item) const {
    return supplied(job_, {builtin}, item)[0];
  }
  uint32_t new_output() {
    return urb_.allocate(Urb::Use::kOutput, draw_.executable().output_slots);
  }

  void fill(std::span<uint32_t> entry, Part part, uint32_t item, uint32_t vertex = 0) const {
    for (const IoRow& row : draw_.executable().interface.inputs) {
      if (row.per_vertex != (part == Part::kVertex)) continue;
      SlotWords words;
      read_input(job_, row, item, words, vertex);
      for_each_word(row, part, entry.size(),
                    [&](uint32_t word, uint32_t place) { entry[place] = words[word]; });
    }
  }

  uint32_t new_input_vertex(uint32_t item, uint32_t vertex) {
    const uint32_t handle = urb_.allocate(Urb::Use::kInput, kVertexSlots);
    if (vertex < job_.input_vertices) fill(urb_.words(handle), Part::kVertex, item, vertex);
    return handle;
  }

  void report(std::span<const uint32_t> entry, Part part, size_t position) {
    const Stage stage = draw_.launch().stage;
    for (const IoRow& row : draw_.executable().interface.outputs) {
      if (stage == Stage::kTessControl && row.per_vertex != (part == Part::kVertex)) continue;
      SlotWords words = {};
      for_each_word(row, part, entry.size(),
                    [&](uint32_t word, uint32_t place) { words[word] = entry[place]; });
      write_output(row, words,
                   outputs_[{row.slot, row.per_vertex || stage == Stage::kGeometry}][position]);
    }
  }

  void run_all(std::span<const Thread> threads) {
    draw_.run(threads);
    urb_.expect_ended(threads.size());
  }

  void run_one(const Thread& thread) { run_all({&thread, 1}); }

  // Gives each lane an entry, runs the thread, and reports a vertex for each.
  void run_for_vertices(NewThread& thread, uint32_t first_item) {
    RegisterWords& handles = thread.payload[layout_.output_handles];
    for (const uint32_t lane : thread.dispatch_mask) handles[lane] = new_output();
    run_one(thread);
    for (const uint32_t lane : thread.dispatch_mask) {
      report(urb_.words(handles[lane]), Part::kVertex, first_item + lane);
    }
    urb_.clear();
  }

  // The item's inputs, laid out as a patch.
  std::vector<uint32_t> patch_of(uint32_t item) const {
    std::vector<uint32_t> entry(size_t{patch_vertex_slot(job_.input_vertices)} * kSlotWords,
                                kUnpromised);
    fill(entry, Part::kPatch, item);
    for (uint32_t vertex = 0; vertex < job_.input_vertices; ++vertex) {
      fill(from_slot(entry, patch_vertex_slot(vertex)), Part::kVertex, item, vertex);
    }
    return entry;
  }

  // How many items a thread that belongs to one patch or primitive can take.
  uint32_t count_alike(uint32_t first) const {
    const std::vector<uint32_t> patch = patch_of(first);
    const uint32_t id = value(Builtin::kPrimitiveId, first);
    uint32_t count = 1;
    while (count < std::min(job_.items - first, kLanes) &&
           value(Builtin::kPrimitiveId, first + count) == id && patch_of(first + count) == patch) {
      ++count;
    }
    return count;
  }

  // Word N of the slots that arrive in registers.
  uint32_t delivered(std::span<const uint32_t> entry, uint32_t word) const {
    const uint32_t place = draw_.payload().first_input_slot * kSlotWords + word;
    return place < entry.size() ? entry[place] : kUnpromised;
  }

  Draw& draw_;
  const exec::Job& job_ = draw_.job();
  const PayloadLayout& layout_ = draw_.layout();
  Urb urb_{draw_};
  exec::Attributes outputs_ = empty_outputs(draw_.executable().interface, job_.items);
};

class Vertices : UrbStage {
 public:
  explicit Vertices(Draw& draw) : UrbStage(draw) {}

  exec::Attributes run() && {
    const uint32_t lanes = draw_.executable().program.lanes;
    for (uint32_t first = 0; first < job_.items; first += lanes) {
      const uint32_t count = std::min(job_.items - first, lanes);
      lanes == kVec4Lanes ? run_in_vec4(first, count) : run_in_lanes(first, count);
    }
    return std::move(outputs_);
  }

 private:
  void run_in_lanes(uint32_t first, uint32_t count) {
    NewThread thread = draw_.new_thread(count, urb_);
    for (const uint32_t lane : thread.dispatch_mask) {
      for (uint32_t next = layout_.inputs;
           const VertexElement& element : draw_.payload().elements) {
        const SlotWords words = fetch(element, first + lane);
        for (const uint32_t word : exec::LaneSet(element.words))
          thread.set(next++, lane, words[word]);
      }
    }
    run_for_vertices(thread, first);
  }

  void run_in_vec4(uint32_t first, uint32_t count) {
    NewThread thread = draw_.new_thread(count * kSlotWords, urb_);
    std::array<uint32_t, kVec4Lanes> handles = {};
    for (uint32_t vertex = 0; vertex < count; ++vertex) {
      thread.set(kVertexHandleFields[vertex], handles[vertex] = new_output());
      for (uint32_t next = layout_.inputs; const VertexElement& element : draw_.payload().elements)
        thread.set<SlotWords>(next++, vertex, fetch(element, first + vertex));
    }
    run_one(thread);
    for (uint32_t vertex = 0; vertex < count; ++vertex)
      report(urb_.words(handles[vertex]), Part::kVertex, first + vertex);
    urb_.clear();
  }

  SlotWords fetch(const VertexElement& element, uint32_t item) const {
    if (element.source == ElementSource::kDraw) return {value(Builtin::kDrawIndex, item)};
    if (element.source == ElementSource::kIds) {
      const uint32_t base = value(Builtin::kBaseVertex, item);
      return {base, value(Builtin::kBaseInstance, item), vertex_index(job_, item) - base,
              instance_id(job_, item)};
    }
    SlotWords words = {kUnpromised, kUnpromised, kUnpromised, kUnpromised};
    for (const IoRow& row : draw_.executable().interface.inputs) {
      if (row.slot == exec::Slot{.index = element.location}) read_input(job_, row, item, words);
    }
    return words;
  }
};

class Patches : UrbStage {
 public:
  explicit Patches(Draw& draw) : UrbStage(draw) {}

  exec::Attributes run() && {
    for (uint32_t item = 0; item < job_.items; ++item) run_patch(item);
    return std::move(outputs_);
  }

 private:
  void run_patch(uint32_t item) {
    // Code that names no domain must suit them all, so patches take turns.
    const exec::Primitive domain = lacks_domain(draw_.launch()) ? kDomains[item % kDomains.size()]
                                                                : draw_.launch().input_primitive;
    draw_.set_domain(domain);
    const uint32_t vertices = draw_.launch().output_vertices;
    const uint32_t patch = new_output();
    const std::span<uint32_t> entry = urb_.words(patch);
    if (entry.size() < size_t{kFirstPatchVaryingSlot} * kSlotWords) {
      internal_error("a patch has no room for its levels");
    }
    entry[0] = kUnpromised;
    NewThread thread = draw_.new_thread(kLanes, urb_);
    thread.is_in_workgroup = true;
    thread.set(kPatchHandleField, patch);
    thread.set(kPatchPrimitiveIdField, value(Builtin::kPrimitiveId, item));
    for (uint32_t vertex = 0; vertex < kMaxPatchVertices; ++vertex) {
      thread.set(layout_.vertex_handles, vertex, new_input_vertex(item, vertex));
    }
    std::vector<Thread> threads;
    for (uint32_t number = 0; number * kLanes < vertices; ++number) {
      thread.set(header_fields(draw_.executable().generation).patch_thread, number);
      threads.push_back(thread);
    }
    run_all(threads);

    check_header(entry, domain);
    report(entry, Part::kPatch, item);
    for (uint32_t vertex = 0; vertex < vertices; ++vertex) {
      report(from_slot(entry, patch_vertex_slot(vertex)), Part::kVertex,
             size_t{item} * vertices + vertex);
    }
    urb_.clear();
  }

  static void check_header(std::span<const uint32_t> entry, exec::Primitive domain) {
    static_assert(kInnerLevelsSlot == kOuterLevelsSlot + 1);
    if (entry[0] != 0) internal_error("the first word of a patch's header is not zero");
    for (uint32_t level = 0; level < kLevels; ++level) {
      const uint32_t word = header_word_of_level(domain, level);
      if (word != kSpareHeaderWord && entry[word] != entry[kOuterLevelsSlot * kSlotWords + level]) {
        internal_error("a level in a patch's header differs from its copy");
      }
    }
  }
};

class Evaluations : UrbStage {
 public:
  explicit Evaluations(Draw& draw) : UrbStage(draw) {}

  exec::Attributes run() && {
    for (uint32_t first = 0; first < job_.items;) first += run_from(first);
    return std::move(outputs_);
  }

 private:
  // Returns how many items the thread took.
  uint32_t run_from(uint32_t first) {
    const std::vector<uint32_t> patch = patch_of(first);
    const uint32_t count = count_alike(first);
    const uint32_t handle = urb_.allocate(Urb::Use::kInput, patch.size() / kSlotWords);
    std::ranges::copy(patch, urb_.words(handle).begin());

    NewThread thread = draw_.new_thread(count, urb_);
    thread.set(kPatchHandleField, handle);
    thread.set(kPatchPrimitiveIdField, value(Builtin::kPrimitiveId, first));
    for (const uint32_t lane : thread.dispatch_mask) {
      const SlotWords coordinate = supplied(job_, {Builtin::kTessCoord}, first + lane);
      for (uint32_t axis = 0; axis < 3; ++axis)
        thread.set(layout_.tess_coord + axis, lane, coordinate[axis]);
    }
    for (uint32_t word = 0; word < draw_.payload().input_slots * kSlotWords; ++word) {
      thread.set(layout_.inputs, word, delivered(patch, word));
    }
    run_for_vertices(thread, first);
    return count;
  }
};

class Primitives : UrbStage {
 public:
  explicit Primitives(Draw& draw) : UrbStage(draw) {
    emitted_.resize(job_.items);
    strips_.resize(size_t{job_.items} * max_vertices_);
  }

  exec::Attributes run() && {
    for (uint32_t first = 0, count = 0; first < job_.items; first += count) {
      count = is_instanced_ ? count_alike(first) : std::min(job_.items - first, kLanes);
      NewThread thread = draw_.new_thread(count, urb_);
      for (const uint32_t lane : thread.dispatch_mask) add_lane(thread, lane, first + lane);
      run_one(thread);
      for (const uint32_t lane : thread.dispatch_mask) {
        assemble(urb_.words(thread.payload[layout_.output_handles][lane]), first + lane);
      }
      urb_.clear();
    }
    return std::move(outputs_);
  }

 private:
  void add_lane(NewThread& thread, uint32_t lane, uint32_t item) {
    const Payload& payload = draw_.payload();
    const uint32_t output = new_output();
    std::ranges::fill(
        urb_.words(output).first(size_t{geometry_.vertex_slot(0, max_vertices_)} * kSlotWords),
        kUnpromised);
    thread.set(layout_.output_handles, lane,
               output | value(Builtin::kInvocationId, item) << kGeometryInstanceShift);
    if (payload.primitive_id)
      thread.set(layout_.primitive_id, lane, value(Builtin::kPrimitiveId, item));
    const uint32_t words = payload.input_slots * kSlotWords;
    for (uint32_t vertex = 0; vertex < draw_.launch().input_vertices; ++vertex) {
      const uint32_t handle = new_input_vertex(item, vertex);
      if (payload.vertex_handles) {
        thread.set(layout_.vertex_handles, is_instanced_ ? vertex : vertex * kLanes + lane, handle);
      }
      for (uint32_t word = 0; word < words; ++word) {
        thread.set(layout_.inputs + vertex * words + word, lane,
                   delivered(urb_.words(handle), word));
      }
    }
  }

  void assemble(std::span<uint32_t> entry, uint32_t item) {
    const uint32_t count = emitted_[item][0] = from_slot(entry, GeometryOutput::kCountSlot)[0];
    if (count > max_vertices_)
      internal_error("the count of vertices is unwritten, or over the limit");
    const std::span<const uint32_t> control = from_slot(entry, GeometryOutput::kControlSlot);
    const uint32_t bits = geometry_.control_bits();
    const bool has_strips = draw_.launch().output_primitive != exec::Primitive::kPoints;
    for (uint32_t vertex = 0, strip = 0; vertex < count; ++vertex) {
      const size_t position = size_t{item} * max_vertices_ + vertex;
      report(from_slot(entry, geometry_.vertex_slot(vertex, max_vertices_))
                 .first(size_t{geometry_.vertex_slots} * kSlotWords),
             Part::kVertex, position);
      const uint32_t field =
          bits == 0 ? 0 : control[vertex * bits / 32] >> vertex * bits % 32 & ((1U << bits) - 1);
      strips_[position] = {geometry_.control == ControlData::kStreams ? field : 0, strip};
      if (geometry_.control == ControlData::kCuts && has_strips) strip += field;
    }
  }

  const bool is_instanced_ = draw_.launch().geometry_instances > 1;
  const GeometryOutput& geometry_ = draw_.executable().geometry;
  const uint32_t max_vertices_ = draw_.launch().output_vertices;
  std::vector<SlotWords>& emitted_ = outputs_[{{Builtin::kEmittedVertices}}];
  std::vector<SlotWords>& strips_ = outputs_[{{Builtin::kStrip}, true}];
};

}  // namespace

exec::Attributes run_vertices(Draw& draw) { return Vertices(draw).run(); }
exec::Attributes run_patches(Draw& draw) { return Patches(draw).run(); }
exec::Attributes run_evaluations(Draw& draw) { return Evaluations(draw).run(); }
exec::Attributes run_primitives(Draw& draw) { return Primitives(draw).run(); }

}  // namespace kiln::intel::simulator
