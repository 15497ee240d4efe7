#include "compiler_core/targets/mali/simulator/binding.h"

#include <algorithm>

#include "compiler_core/exec/job_words.h"
#include "compiler_core/support/refusal.h"

namespace kiln::mali::simulator {

using exec::ResourceKind;

Binding::Binding(const Executable& executable, const exec::Job& job)
    : executable_(executable),
      job_(job),
      launch_(launch_of(executable.interface.launch, job)),
      resources_(executable.interface.bindings, job) {
  environment_.images = &sources_;
  environment_.image_addresses.resize(sources_.descriptors().size());
  environment_.workgroup_bytes = launch_.shared_bytes;
  environment_.memory.map_at(job.heap);
  push_address_ = resources_.map_copy(environment_.memory, job.push, launch_.push_bytes);
  constants_address_ =
      resources_.map_copy(environment_.memory, std::as_bytes(std::span(executable.constant_data)));

  const bool is_bifrost = executable.family() == Family::kBifrost;
  if (!is_bifrost) set_descriptor(kFetchSampler, Descriptor::of_sampler(0, {}));
  for (size_t i = 0; i < executable.placements.size(); ++i) {
    const auto [handle, stride] = executable.placements[i];
    const auto [first, count] = sources_.ranges()[i];
    for (uint32_t element = 0; element < count; ++element) {
      place(executable.interface.bindings[i], handle + element * stride, first + element);
    }
  }
  if (!is_bifrost) return;
  describe_tables();
  for (uint32_t item = 0; item < job.items && launch_.stage == Stage::kVertex; ++item) {
    const uint32_t index = vertex_index(job, item);
    if (item == 0 || index < first_vertex_) first_vertex_ = index;
  }
}

// Another compiler's code may have buffers of its own there.
void Binding::describe_tables() {
  const std::vector<Descriptor>& buffers = environment_.tables[bifrost::kUniformTable];
  if (!buffers.empty() && buffers.front().kind() != Descriptor::Kind::kNull) return;
  for (uint32_t table = 0; table < bifrost::kFirstUniformBuffer; ++table) {
    const auto bytes = std::as_bytes(std::span(environment_.tables[table]));
    set_descriptor(
        make_handle(bifrost::kUniformTable, table),
        Descriptor::of_buffer({.address = resources_.map_copy(environment_.memory, bytes),
                               .bytes = static_cast<uint32_t>(bytes.size())}));
  }
}

void Binding::set_descriptor(uint32_t handle, const Descriptor& descriptor) {
  std::vector<Descriptor>& table = environment_.tables[table_of(handle) % kTables];
  table.resize(std::max<size_t>(table.size(), entry_of(handle) + 1));
  table[entry_of(handle)] = descriptor;
}

void Binding::place(const exec::Binding& binding, uint32_t handle, uint32_t source) {
  const exec::Resource& resource = *sources_[source].resource;
  if (is_buffer(binding.kind)) {
    set_descriptor(handle,
                   Descriptor::of_buffer({.address = environment_.memory.map(resource.buffer),
                                          .bytes = static_cast<uint32_t>(resource.buffer.size())}));
    return;
  }
  const Descriptor sampler = Descriptor::of_sampler(source, resource.sampler);
  if (binding.kind == ResourceKind::kSampler) return set_descriptor(handle, sampler);
  place_image(binding, handle, source);
  if (binding.kind == ResourceKind::kCombinedImageSampler && binding.dim != exec::ImageDim::kBuffer)
    set_descriptor(sampler_beside(handle, executable_.family()), sampler);
}

void Binding::place_image(const exec::Binding& binding, uint32_t handle, uint32_t source) {
  const exec::Image& image = sources_[source].resource->image;
  if (image.data.empty()) return;
  if (image.data.size() > exec::kMaxBufferBytes) {
    refuse_over_limit("the simulator takes no image of 2 GiB or more");
  }
  const uint64_t address = environment_.image_addresses[source] =
      environment_.memory.map(image.data);
  const uint32_t texel_bytes = exec::format_info(image.format).bytes;
  set_descriptor(handle, binding.dim == exec::ImageDim::kBuffer
                             ? Descriptor::of_buffer({address, image.width * texel_bytes,
                                                      texel_bytes, conversion_of(image.format)})
                             : Descriptor::of_image(source, image, binding.dim));
}

uint32_t Binding::buffer_word(uint32_t handle, uint32_t offset) const {
  const std::vector<Descriptor>& table = environment_.tables[table_of(handle) % kTables];
  if (entry_of(handle) >= table.size()) return 0;
  const Descriptor::Buffer buffer = table[entry_of(handle)].buffer();
  return exec::word_in(environment_.memory.find(buffer.address, buffer.bytes), offset);
}

uint32_t Binding::driver_word(DriverValue value, uint32_t word) const {
  const auto half_of = [&](uint64_t address) {
    return static_cast<uint32_t>(word == 0 ? address : address >> 32U);
  };
  switch (value) {
    case DriverValue::kPushAddress: return half_of(push_address_);
    case DriverValue::kConstantsAddress: return half_of(constants_address_);
    // The machine's tile buffer has no formats.
    case DriverValue::kTileConversion: return 0;
    case DriverValue::kFirstVertex: return first_vertex_;
  }
  refuse_invalid("the Mali artifact is damaged");
}

uint32_t Binding::uniform_word(const UniformWord& word) const {
  switch (word.source) {
    case UniformSource::kLiteral: return word.subject;
    case UniformSource::kPush: return exec::word_in(job_.push, word.offset);
    case UniformSource::kBuffer: return buffer_word(word.subject, word.offset);
    case UniformSource::kBuiltin:
      return launch_word(job_, launch_, static_cast<exec::Builtin>(word.subject), word.offset);
    case UniformSource::kDriver:
      return driver_word(static_cast<DriverValue>(word.subject), word.offset);
  }
  return 0;
}

Shader Binding::shader_of(const Program& program, const Code& code) const {
  Shader shader{code, program.preloads, program.scratch_bytes};
  std::ranges::transform(program.uniforms, shader.uniforms.begin(),
                         [&](const UniformWord& word) { return uniform_word(word); });
  std::ranges::copy(executable_.blend_returns, shader.blend_returns.begin());
  for (const exec::IoRow& row : executable_.interface.outputs) {
    const uint32_t target = row.slot.index;
    if (row.slot.builtin != exec::Builtin::kNone || target >= kMaxColourTargets ||
        (executable_.behaviour.half_colours >> target & 1U) == 0) {
      continue;
    }
    // Only the low bits of a narrow integer are reported, so its sign makes no difference.
    shader.colour_formats[target] =
        row.scalar == exec::Scalar::kI16 ? RegisterFormat::kU16 : RegisterFormat::kF16;
  }
  return shader;
}

}  // namespace kiln::mali::simulator
