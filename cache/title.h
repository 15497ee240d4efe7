// A title is a game or other product. What one has stored, no other can see.

#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include <string>
#include <utility>

namespace kiln::cache {

class Title {
 public:
  static constexpr size_t kMaxBytes = 128;

  Title() = default;

  // An empty name means the default title.
  static absl::StatusOr<Title> parse(std::string name) {
    if (name.size() > kMaxBytes) {
      return absl::InvalidArgumentError(absl::StrCat("the title has over ", kMaxBytes, " bytes"));
    }
    Title title;
    if (!name.empty()) title.name_ = std::move(name);
    return title;
  }

  const std::string& name() const { return name_; }

  auto operator<=>(const Title&) const = default;

 private:
  std::string name_ = "default";
};

}  // namespace kiln::cache
