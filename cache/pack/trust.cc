#include "cache/pack/trust.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "cache/file.h"

namespace kiln::cache {

absl::StatusOr<Trust> Trust::parse(std::string_view text) {
  Trust trust;
  size_t number = 0;
  const absl::string_view lines = absl::StripPrefix({text.data(), text.size()}, "\xef\xbb\xbf");
  for (absl::string_view line : absl::StrSplit(lines, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line.substr(0, line.find('#')));
    if (line.empty()) continue;
    const bool is_retired = absl::ConsumePrefix(&line, "retired");
    const auto key = PublicKey::from_hex(std::string(absl::StripAsciiWhitespace(line)));
    if (!key.ok()) return about(absl::StrCat("line ", number), key.status());
    (is_retired ? trust.retired : trust.keys).insert(*key);
  }
  for (const PublicKey& key : trust.retired) trust.keys.erase(key);
  return trust;
}

absl::StatusOr<Trust> Trust::read(const std::filesystem::path& path) {
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) return Trust{};
  const absl::StatusOr<std::string> text = read_file(path);
  absl::StatusOr<Trust> trust = text.ok() ? parse(*text) : text.status();
  if (!trust.ok()) return about(path, trust.status());
  return trust;
}

std::string Trust::text() const {
  std::string lines;
  for (const PublicKey& key : keys) absl::StrAppend(&lines, key.hex(), "\n");
  for (const PublicKey& key : retired) absl::StrAppend(&lines, "retired ", key.hex(), "\n");
  return lines;
}

void Trust::merge(const Trust& other) {
  keys.insert(other.keys.begin(), other.keys.end());
  retired.insert(other.retired.begin(), other.retired.end());
  for (const PublicKey& key : retired) keys.erase(key);
}

void Trust::follow(const v1::Signed& envelope) {
  v1::KeyChange change;
  if (!open_signed(envelope, keys, change).ok()) return;
  if (const auto added = PublicKey::from_bytes(change.add()); added && !retired.contains(*added)) {
    keys.insert(*added);
  }
  // Only a key can retire itself, so one daemon cannot unpin another.
  const auto leaving = PublicKey::from_bytes(change.retire());
  if (leaving && open_signed(envelope, {*leaving}, change).ok()) {
    keys.erase(*leaving);
    retired.insert(*leaving);
  }
}

}  // namespace kiln::cache
