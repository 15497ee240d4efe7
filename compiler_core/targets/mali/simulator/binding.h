// The driver's first half: puts a job's resources where an artifact says that its code looks.

#pragma once

#include "compiler_core/exec/gpu_resources.h"
#include "compiler_core/targets/mali/simulator/machine.h"

namespace kiln::mali::simulator {

// The executable and the job must outlive it.
class Binding {
 public:
  // Throws a Refusal for a job that does not fit the executable.
  Binding(const Executable& executable, const exec::Job& job);
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;

  const exec::Launch& launch() const { return launch_; }
  // The vertex index that the hardware numbers as zero.
  uint32_t first_vertex() const { return first_vertex_; }
  Environment& environment() { return environment_; }
  Shader shader_of(const Program& program, const Code& code) const;

  void set_descriptor(uint32_t handle, const Descriptor& descriptor);

 private:
  void place(const exec::Binding& binding, uint32_t handle, uint32_t source);
  void place_image(const exec::Binding& binding, uint32_t handle, uint32_t source);
  void describe_tables();
  uint32_t buffer_word(uint32_t handle, uint32_t offset) const;
  uint32_t driver_word(DriverValue value, uint32_t word) const;
  uint32_t uniform_word(const UniformWord& word) const;

  const Executable& executable_;
  const exec::Job& job_;
  const exec::Launch launch_;
  exec::GpuResources resources_;
  const exec::DescriptorTable& sources_ = resources_.table();
  Environment environment_;
  uint64_t push_address_ = 0;
  uint64_t constants_address_ = 0;
  uint32_t first_vertex_ = 0;
};

}  // namespace kiln::mali::simulator
