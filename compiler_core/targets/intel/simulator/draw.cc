#include "compiler_core/targets/intel/simulator/draw.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "compiler_core/exec/job_words.h"
#include "compiler_core/support/refusal.h"

namespace kiln::intel::simulator {
namespace {

using exec::ImageDim;
using exec::ResourceKind;

constexpr uint32_t kRegisterBytes = sizeof(RegisterWords);
constexpr uint32_t kLeastScratchBytes = 1024;
constexpr uint32_t kMaxBindlessSurfaces = 1U << 20;
constexpr PayloadField kSamplerPointerField = {3};

std::vector<exec::Format> views_of(const Executable& executable) {
  std::vector<exec::Format> views(executable.placements.size());
  std::ranges::transform(executable.placements, views.begin(), &Placement::view);
  return views;
}

// Moves a bindless array to the table. Returns its first entry.
uint32_t take_entries(Place& place, uint32_t& spare, uint32_t count) {
  if (place.heap == Heap::kBindless) place = {Heap::kTable, std::exchange(spare, spare + count)};
  return place.entry;
}

}  // namespace

Draw::Handles Draw::first_spare_entries() const {
  Handles spare = {.surface = executable_.render_targets};
  const auto pass = [](uint32_t& next, Place place, uint32_t count) {
    if (place.heap == Heap::kTable) next = std::max(next, place.entry + count);
  };
  pass(spare.surface, executable_.copies.push_constants, 1);
  pass(spare.surface, executable_.copies.constant_data, 1);
  for (size_t i = 0; const Placement& placement : executable_.placements) {
    const uint32_t count = executable_.interface.bindings[i++].count;
    pass(spare.surface, placement.surface, count);
    pass(spare.sampler, placement.sampler, count);
  }
  return spare;
}

Draw::Draw(const Executable& executable, const Code& code, const exec::Job& job,
           const exec::Simulation& simulation)
    : executable_(executable),
      code_(code),
      job_(job),
      launch_(launch_of(executable.interface.launch, job)),
      layout_(lay_out_payload(launch_, executable.program.lanes, payload())),
      samples_(simulation.samples),
      resources_(executable.interface.bindings, job, views_of(executable)) {
  if (launch_.shared_bytes > kMaxSharedBytes) {
    refuse_over_limit("a workgroup has over " + std::to_string(kMaxSharedBytes) +
                      " bytes of memory");
  }
  const uint32_t scratch = executable.program.scratch_bytes;
  environment_.scratch_bytes =
      scratch == 0 ? 0 : std::bit_ceil(std::max(scratch, kLeastScratchBytes));
  environment_.shared_bytes = launch_.shared_bytes;
  environment_.steps_left = simulation.step_limit;
  exec::AddressSpace& memory = environment_.memory;
  memory.map_at(job.heap);
  for (const exec::Heap& heap : simulation.heaps) memory.map_at(heap);

  environment_.binding_table.resize(kBindingTableEntries);
  if (executable.generation == Generation::kGen7 && scratch != 0)
    environment_.binding_table[kScratchEntry].kind = SurfaceState::Kind::kScratch;
  place_copy(executable.copies.push_constants, job.push);
  place_copy(executable.copies.constant_data, std::as_bytes(std::span(executable.constant_data)));
  // So that a handle of zero is a fault.
  environment_.bindless_surfaces.emplace_back();
  for (size_t binding = 0; binding < executable.placements.size(); ++binding) place(binding);
  gather_pushed();
}

void Draw::set_domain(exec::Primitive domain) {
  domain_ = domain;
  pushed_.clear();
  gather_pushed();
}

SurfaceState Draw::surface_of(const exec::Binding& binding, uint32_t handle) {
  const exec::Resource& resource = *resources()[handle].resource;
  if (is_buffer(binding.kind) && !resource.buffer.empty()) {
    return {SurfaceState::Kind::kBuffer, environment_.memory.map(resource.buffer),
            resource.buffer.size()};
  }
  if (resources().texture(handle).is_null()) return {SurfaceState::Kind::kNull};

  ImageView view{handle, binding.dim, binding.arrayed, binding.format != 0};
  const bool is_storage_cube =
      binding.dim == ImageDim::kCube && binding.kind == ResourceKind::kStorageImage;
  if (is_storage_cube || binding.dim == ImageDim::kSubpass) {
    view.dim = ImageDim::k2d;
    view.arrayed = resource.image.layers > 1;
  }
  views_.push_back(view);
  return {.kind = SurfaceState::Kind::kImage, .image = static_cast<uint32_t>(views_.size() - 1)};
}

// Elements that the job leaves out are null.
void Draw::place(size_t binding) {
  const exec::Binding& declared = executable_.interface.bindings[binding];
  auto [surface, sampler, view] = executable_.placements[binding];
  const auto [first, supplied] = resources().ranges()[binding];
  const uint64_t count = std::max({declared.count, supplied, 1U});
  std::vector<SurfaceState>& heap = environment_.bindless_surfaces;
  handles_.push_back(
      {static_cast<uint32_t>(heap.size()) * kBindlessSurfaceStep, next_bindless_sampler_});
  if (executable_.generation == Generation::kGen7) {
    handles_.back() = {take_entries(surface, spare_.surface, count),
                       take_entries(sampler, spare_.sampler, count)};
    if (spare_.surface > kScratchEntry || spare_.sampler > kSamplerTableEntries)
      refuse_over_limit("the job has more descriptors than Haswell's tables hold");
  }
  if (surface.heap == Heap::kNone && sampler.heap == Heap::kNone) return;
  if (heap.size() + count > kMaxBindlessSurfaces) {
    refuse_over_limit("the bindings have over " + std::to_string(kMaxBindlessSurfaces) +
                      " elements");
  }
  if ((surface.heap == Heap::kTable && (surface.entry < executable_.render_targets ||
                                        surface.entry + count > kBindingTableEntries)) ||
      (sampler.heap == Heap::kTable && sampler.entry + count > kSamplerTableEntries)) {
    refuse_invalid("the Intel artifact places a binding outside its table");
  }

  for (uint32_t element = 0; element < count; ++element) {
    const uint32_t handle = element < supplied ? first + element : 0;
    if (surface.heap == Heap::kTable) {
      environment_.binding_table[surface.entry + element] = surface_of(declared, handle);
    } else if (surface.heap == Heap::kBindless) {
      heap.push_back(surface_of(declared, handle));
    }
    if (sampler.heap == Heap::kTable) {
      samplers_[kSamplerTable + (sampler.entry + element) * kSamplerStateBytes] = handle;
    } else if (sampler.heap == Heap::kBindless) {
      samplers_[next_bindless_sampler_] = handle;
      next_bindless_sampler_ += kBindlessSamplerStep;
    }
  }
}

uint32_t Draw::sampler_at(uint32_t pointer, uint32_t index) const {
  const auto found = samplers_.find(pointer + index * kSamplerStateBytes);
  if (found == samplers_.end()) refuse_invalid("it names a sampler state that is not set");
  return found->second;
}

uint32_t Draw::buffer_address(PushedWord word) const {
  const Place place = executable_.placements[word.subject].surface;
  const bool is_bindless = place.heap == Heap::kBindless;
  const auto& states = is_bindless ? environment_.bindless_surfaces : environment_.binding_table;
  const size_t entry =
      size_t{word.offset / 2} +
      (is_bindless ? handles_[word.subject].surface / kBindlessSurfaceStep : place.entry);
  return entry < states.size() ? states[entry].address >> (word.offset % 2 * 32) : 0;
}

void Draw::place_copy(Place place, std::span<const std::byte> bytes) {
  if (place.heap == Heap::kNone) return;
  if (place.heap != Heap::kTable || place.entry >= kBindingTableEntries) {
    refuse_invalid("the Intel artifact places a copy outside its table");
  }
  environment_.binding_table[place.entry] =
      bytes.empty() ? SurfaceState{SurfaceState::Kind::kNull}
                    : SurfaceState{SurfaceState::Kind::kBuffer,
                                   resources_.map_copy(environment_.memory, bytes), bytes.size()};
}

uint32_t Draw::pushed_word(const PushedWord& word) const {
  switch (word.source) {
    case WordSource::kLiteral: return word.subject;
    case WordSource::kPush: return exec::word_in(job_.push, word.offset);
    case WordSource::kBuiltin:
      return launch_word(job_, launch_, static_cast<exec::Builtin>(word.subject), word.offset);
    case WordSource::kLevelMask: return level_mask(domain_, word.subject % kLevels);
    case WordSource::kSurfaceHandle: return handles_[word.subject].surface;
    case WordSource::kSamplerHandle: return handles_[word.subject].sampler;
    case WordSource::kBufferAddress: return buffer_address(word);
  }
  return 0;
}

void Draw::gather_pushed() {
  const auto add_registers = [&](std::span<const std::byte> bytes, uint64_t first, uint32_t count) {
    for (uint32_t at = 0; at < count * kRegisterBytes; at += sizeof(uint32_t)) {
      pushed_.push_back(exec::word_in(bytes, first * kRegisterBytes + at));
    }
  };
  if (launch_.stage == Stage::kKernel) {
    return add_registers(job_.push, 0, payload().pushed_registers);
  }
  for (const PushedWord& word : executable_.program.words) pushed_.push_back(pushed_word(word));
  pushed_.resize((pushed_.size() + 7) / 8 * 8, kUnpromised);
  for (const PushedRange& range : executable_.program.ranges) {
    const auto [first, count] = resources().ranges()[range.binding];
    const exec::Descriptor& buffer = resources()[range.element < count ? first + range.element : 0];
    add_registers({buffer.data, buffer.size}, range.first, range.registers);
  }
}

NewThread Draw::new_thread(uint32_t channels, SharedFunctions& functions) const {
  NewThread thread;
  RegisterWords unpromised;
  unpromised.fill(kUnpromised);
  thread.payload.assign(layout_.end, unpromised);
  thread.payload[0] = {};
  thread.set(kSamplerPointerField, kSamplerTable);
  for (uint32_t i = 0; i < pushed_.size(); ++i) thread.set(layout_.pushed, i, pushed_[i]);
  thread.dispatch_mask = thread.vector_mask = exec::LaneSet::below(channels);
  thread.functions = &functions;
  return thread;
}

}  // namespace kiln::intel::simulator
