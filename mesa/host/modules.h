// The modules of a request, as the replayer asks for them.

#pragma once

#include <kiln/internal/replay.pb.h>

#include "mesa/probe/library.h"
#include "vulkan/replay/replayer.h"

namespace kiln::mesa {

inline vulkan::ModuleSource modules_in(const internal::ReplayRequest& request) {
  return [&request](const std::string& digest) -> std::optional<std::string> {
    for (const auto& module : request.modules()) {
      if (to_hex(module.digest()) == digest) return module.code();
    }
    return std::nullopt;
  };
}

}  // namespace kiln::mesa
