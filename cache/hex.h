#pragma once

#include <optional>
#include <string>

namespace kiln::cache {

// Nothing, unless the text is just pairs of hex digits, in either case.
std::optional<std::string> bytes_of_hex(const std::string& hex);

}  // namespace kiln::cache
