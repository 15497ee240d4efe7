// The border between refusals, which are thrown, and statuses, which are returned.

#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <type_traits>

#include "compiler_core/support/refusal.h"

namespace kiln {

inline absl::Status to_status(const Refusal& refusal) {
  switch (refusal.kind()) {
    case Refusal::Kind::kInvalid: return absl::InvalidArgumentError(refusal.what());
    case Refusal::Kind::kUnsupported: return absl::UnimplementedError(refusal.what());
    case Refusal::Kind::kLimit: return absl::ResourceExhaustedError(refusal.what());
    case Refusal::Kind::kInternal: break;
  }
  return absl::InternalError(refusal.what());
}

// Runs `work` and returns its result, or the refusal that it threw.
template <typename Work, typename Result = std::invoke_result_t<Work>>
auto catch_refusal(Work&& work)
    -> std::conditional_t<std::is_void_v<Result>, absl::Status, absl::StatusOr<Result>> {
  try {
    if constexpr (std::is_void_v<Result>) {
      work();
      return absl::OkStatus();
    } else {
      return work();
    }
  } catch (const Refusal& refusal) {
    return to_status(refusal);
  }
}

}  // namespace kiln
