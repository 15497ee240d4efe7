// What each RPC asks of its caller. One that has no rule is refused to everyone.

#pragma once

#include <kiln/v1/access.pb.h>

#include <string_view>

namespace kiln::server {

// Whose content a call reaches.
enum class Reach : uint8_t {
  // Nobody's, or the call itself keeps to the caller's titles.
  kNoTitle,
  // The title that each message names.
  kEachTitle,
  // That of a stream's first message, or of its last. The others may leave it out.
  kFirstTitle,
  kLastTitle,
  kAllTitles,
  // All titles and the signing keys, which never cross a network: only a Unix socket will do.
  kSecrets,
};

enum class Effect : uint8_t {
  kPlain,
  // Its requests count against the token's quota of bytes.
  kUpload,
  // It goes into the audit log.
  kChange,
};

struct Rule {
  // Within kiln.v1.
  std::string_view method;
  v1::Role role;
  Reach reach;
  Effect effect = Effect::kPlain;
  // The path of the title's field in a request.
  std::string_view title = "title";
  // A request with this field or oneof set is a change to the whole service, and so needs an
  // administrator of all titles.
  std::string_view global_with;
};

// For a path such as "/kiln.v1.Kiln/Compile". Null if there is none.
const Rule* find_rule(std::string_view path);

}  // namespace kiln::server
