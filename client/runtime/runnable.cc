#include "client/runtime/runnable.h"

#include "compiler_core/targets/intel/simulator/simulator.h"
#include "compiler_core/targets/mali/simulator/simulator.h"

namespace kiln::runtime {
namespace {

uint32_t lanes_of(const mali::Executable& executable) {
  return mali::warp_lanes(executable.family());
}
uint32_t lanes_of(const intel::Executable& executable) { return executable.program.lanes; }

// Runs on the calling thread, whatever the device has.
template <typename Simulator>
class Simulated : public Runnable {
 public:
  explicit Simulated(Simulator simulator) : simulator_(std::move(simulator)) {}

  const exec::Interface& interface() const override { return simulator_.executable().interface; }
  uint32_t lanes() const override { return lanes_of(simulator_.executable()); }
  exec::Attributes run(Device&, const exec::Job& job,
                       const exec::Simulation& simulation) const override {
    return simulator_.run(job, simulation);
  }

 private:
  Simulator simulator_;
};

template <typename Simulator>
std::unique_ptr<Runnable> simulated(Simulator simulator) {
  return std::make_unique<Simulated<Simulator>>(std::move(simulator));
}

}  // namespace

std::unique_ptr<Runnable> load(std::string_view binary) {
  if (binary.starts_with(mali::kArtifactFormat.tag)) {
    return simulated(mali::simulator::Simulator(mali::read_executable(binary)));
  }
  if (binary.starts_with(intel::kArtifactFormat.tag)) {
    return simulated(intel::simulator::Simulator(intel::read_executable(binary)));
  }
  return std::make_unique<CpuRunnable>(binary);
}

}  // namespace kiln::runtime
