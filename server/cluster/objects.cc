#include "server/cluster/objects.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include <vector>

#include "cache/hex.h"
#include "cache/store/rows.h"
#include "proto/token.h"

namespace kiln::server {

std::string random_name() { return protocol::random_hex(8); }

std::string key_of_row(std::string_view name) {
  const std::string table = {name.front(), '/'};
  if (name.size() == 1 || cache::table_of(name) == cache::Table::kBlobs) {
    return table + absl::BytesToHexString(std::string(name.substr(1)));
  }
  return table + absl::WebSafeBase64Escape(cache::title_of(name).name()) + "/" +
         absl::BytesToHexString(std::string(cache::after_title(name)));
}

std::optional<std::string> row_of_key(const std::string& key) {
  const std::vector<std::string> parts = absl::StrSplit(key, '/');
  const std::optional<std::string> last = cache::bytes_of_hex(parts.back());
  if (parts.front().size() != 1 || !last || last->empty()) return std::nullopt;
  std::string name = parts.front();
  if (std::string title; parts.size() == 3 && absl::WebSafeBase64Unescape(parts[1], &title)) {
    name += static_cast<char>(title.size()) + title;
  }
  name += *last;
  return key_of_row(name) == key ? std::optional(name) : std::nullopt;
}

}  // namespace kiln::server
