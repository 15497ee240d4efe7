// Names an object by what it holds, so that equal objects have one name.

#pragma once

#include <cstring>

#include "cache/digest.h"
#include "vulkan/registry/codec.h"

namespace kiln::vulkan {

inline Handle content_name(std::string_view kind, std::string_view content) {
  Handle name{};
  std::memcpy(&name, cache::Digest::of_joined({kind, content}).view().data(), sizeof name);
  return name;
}

}  // namespace kiln::vulkan
