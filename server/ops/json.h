// JSON, as the daemon writes it.

#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace kiln::ops {

using Json = nlohmann::json;

// Bytes that are not UTF-8, as in a compiler's message, become U+FFFD.
inline std::string write_json(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace kiln::ops
