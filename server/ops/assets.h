// The files of web/, which the build puts into the program.

#pragma once

#include <span>
#include <string_view>

namespace kiln::ops {

struct Asset {
  std::string_view name;
  std::string_view content;
};

std::span<const Asset> list_assets();

}  // namespace kiln::ops
