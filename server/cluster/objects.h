// Where rows lie in the bucket: TABLE/TITLE/NAME, with the title in base64url and the name in hex.
// A blob has no title.

#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kiln::server {

// Holds the cluster's identity, as does the ledger under the same name.
constexpr const char* kIdentityKey = "cluster";
// Changes after each removal from the bucket.
constexpr const char* kGenerationKey = "generation";

// For a node, a cluster or a generation.
std::string random_name();

// Also for a prefix of names: a table, or a table and a title and perhaps more.
std::string key_of_row(std::string_view name);
// Nothing for an object that is not Kiln's.
std::optional<std::string> row_of_key(const std::string& key);

}  // namespace kiln::server
