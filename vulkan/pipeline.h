// A captured pipeline that stands alone, as the farm stores and replays it.

#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>
#include <vector>

#include "cache/digest.h"

namespace kiln::vulkan {

inline constexpr size_t kMaxDescriptionBytes = size_t{1} << 20;

struct Pipeline {
  // JSON of the application, the pipeline, every object that it refers to, and perhaps the state of
  // one draw or dispatch with it. Equal pipelines are equal bytes, whatever their captures called
  // them. It holds no SPIR-V, only digests.
  std::string description;
  // The SHA-256 of each module's raw bytes, sorted, without repeats.
  std::vector<cache::Digest> modules;
};

// A description's `modules`, for one who does not trust the sender's list.
absl::StatusOr<std::vector<cache::Digest>> modules_of(std::string_view description);

// The same for a pipeline in all its draw states, and with none.
cache::Digest subject_of(std::string_view description);

// The base name of the captured program, by which Mesa chooses its workarounds. Empty if the
// capture does not say.
std::string executable_of(std::string_view description);

}  // namespace kiln::vulkan
