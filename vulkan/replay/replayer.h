// Creates captured pipelines on a Vulkan driver.
//
// This folder and registry/ link only the C++ library, so that they build for a guest's CPU too.

#pragma once

#include <vulkan/vulkan_core.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace kiln::vulkan {

enum class Verdict : uint8_t {
  kCreated,
  // It was not in the driver's cache, and compiling was forbidden.
  kCompileRequired,
  // The driver lacks something that it needs, and never saw it.
  kUnsupported,
  // It has state that Kiln does not know.
  kUnknownState,
  // The description or a module is malformed.
  kInvalid,
  // The driver returned an error.
  kFailed,
};

struct Outcome {
  Verdict verdict = Verdict::kCreated;
  // The cause of any other verdict.
  std::string message;
  // In vkCreate*Pipelines, and from then until the first draw or dispatch has finished.
  std::chrono::nanoseconds creation{};
  std::chrono::nanoseconds first_use{};
};

// The raw SPIR-V that has that SHA-256, given in hex.
using ModuleSource = std::function<std::optional<std::string>(const std::string&)>;

struct ReplayOptions {
  // Creates with FAIL_ON_PIPELINE_COMPILE_REQUIRED.
  bool only_if_cached = false;
  // A driver that runs on the CPU compiles at first use, so there the pipeline is also drawn or
  // dispatched with. Nothing is ever submitted to a GPU.
  bool first_use = true;
};

// Use it from one thread at a time. Mesa also tunes itself by the program's name, which it reads
// once: for that, see `executable_of`.
class Replayer {
 public:
  // `entry` is the loader's vkGetInstanceProcAddr, or a driver's vk_icdGetInstanceProcAddr once its
  // interface version has been negotiated. `device_index` is among the physical devices.
  explicit Replayer(PFN_vkGetInstanceProcAddr entry, uint32_t device_index = 0);
  ~Replayer();

  // Makes an instance and a device like the captured application's, unless the last pipeline's
  // will do. Returns whether it made them. If it cannot, `replay` says why.
  bool prepare(std::string_view description);

  // Prepares, and creates the pipeline with an empty VkPipelineCache. All but the instance and the
  // device are destroyed before it returns.
  Outcome replay(std::string_view description, const ModuleSource& modules,
                 const ReplayOptions& options = {});

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace kiln::vulkan
