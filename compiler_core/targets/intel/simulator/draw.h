// The driver's first half: puts a job's resources where an artifact says that its code looks.

#pragma once

#include <cstring>
#include <map>
#include <span>
#include <vector>

#include "compiler_core/exec/gpu_resources.h"
#include "compiler_core/exec/simulation.h"
#include "compiler_core/targets/intel/abi.h"
#include "compiler_core/targets/intel/simulator/machine.h"

namespace kiln::intel::simulator {

// What a word holds if the hardware promises nothing of it. As a float, it is a NaN.
inline constexpr uint32_t kUnpromised = 0x7fd5a3c9;

// A thread that is being given its payload.
struct NewThread : Thread {
  // Element `index` of an array that starts at a register.
  template <typename T = uint32_t>
  void set(uint32_t first_register, uint32_t index, std::type_identity_t<T> value) {
    const auto bytes = std::as_writable_bytes(std::span(payload).subspan(first_register));
    std::memcpy(&bytes[index * sizeof(T)], &value, sizeof(T));
  }
  void set(PayloadField field, uint32_t value) {
    const auto mask = static_cast<uint32_t>((uint64_t{1} << field.bits) - 1) << field.shift;
    uint32_t& word = payload[field.word / 8][field.word % 8];
    word = (word & ~mask) | (value << field.shift & mask);
  }
};

// What a surface state says of an image, besides its texels.
struct ImageView {
  // In Draw::resources.
  uint32_t handle = 0;
  exec::ImageDim dim = exec::ImageDim::k2d;
  bool arrayed = false;
  // The shader declares its format, so the compiler had to check what typed reads can convert.
  bool has_known_format = false;
};

// A draw or a dispatch. All of its arguments must outlive it.
class Draw {
 public:
  // Throws a Refusal for a job that does not fit the executable.
  Draw(const Executable& executable, const Code& code, const exec::Job& job,
       const exec::Simulation& simulation);

  const Executable& executable() const { return executable_; }
  const Payload& payload() const { return executable_.program.payload; }
  const PayloadLayout& layout() const { return layout_; }
  const exec::Job& job() const { return job_; }
  const exec::Launch& launch() const { return launch_; }
  uint32_t samples() const { return samples_; }

  // For the threads that are made from now on.
  void set_domain(exec::Primitive domain);

  const Environment& environment() const { return environment_; }
  const exec::DescriptorTable& resources() const { return resources_.table(); }
  const ImageView& view_of(const SurfaceState& surface) const { return views_[surface.image]; }
  // The handle, in `resources`, of a sampler state. Throws a Refusal if there is none.
  uint32_t sampler_at(uint32_t pointer, uint32_t index) const;
  static constexpr uint32_t kSamplerTable = 0x400;

  // With r0 and the pushed registers, and that many channels.
  NewThread new_thread(uint32_t channels, SharedFunctions& functions) const;
  void run(std::span<const Thread> threads) { run_threads(code_, environment_, threads); }

 private:
  // The first bindless handles of a binding.
  struct Handles {
    uint32_t surface = 0;
    uint32_t sampler = 0;
  };

  Handles first_spare_entries() const;
  SurfaceState surface_of(const exec::Binding& binding, uint32_t handle);
  void place(size_t binding);
  uint32_t buffer_address(PushedWord word) const;
  void place_copy(Place place, std::span<const std::byte> bytes);
  uint32_t pushed_word(const PushedWord& word) const;
  void gather_pushed();

  const Executable& executable_;
  const Code& code_;
  const exec::Job& job_;
  const exec::Launch launch_;
  const PayloadLayout layout_;
  const uint32_t samples_;
  exec::GpuResources resources_;
  Environment environment_;
  std::vector<ImageView> views_;
  // By their offsets in the heap of dynamic state.
  std::map<uint32_t, uint32_t> samplers_;
  uint32_t next_bindless_sampler_ = kSamplerTable + kSamplerTableEntries * kSamplerStateBytes;
  std::vector<Handles> handles_;
  // On Haswell, where the next bindless array goes in the tables.
  Handles spare_ = first_spare_entries();
  exec::Primitive domain_ = exec::Primitive::kNone;
  std::vector<uint32_t> pushed_;
};

}  // namespace kiln::intel::simulator
