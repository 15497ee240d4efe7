// The colour attachments that a GPU's fragment shader draws to.

#pragma once

#include <cstdint>
#include <vector>

#include "compiler_core/exec/format.h"

namespace kiln::gpu {

struct Attachments {
  // By location, with Format{} where there is none. Empty if they are not known.
  std::vector<exec::Format> formats;

  bool are_known() const { return !formats.empty(); }
  exec::Format format_at(uint32_t location) const {
    return location < formats.size() ? formats[location] : exec::Format{};
  }
  // The first colour is wanted even with no attachment, since its alpha may decide coverage.
  bool ignore(uint32_t location) const {
    return are_known() && location != 0 && format_at(location) == exec::Format{};
  }
};

}  // namespace kiln::gpu
