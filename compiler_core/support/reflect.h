// Just enough reflection to print, parse and serialise plain data from one description.
//
// A record lists its members in `void fields(auto&& visit)`, calling `visit(name, member)` on each.
// An enumeration offers `enum_names(E)`, which KILN_NAMED_ENUM writes.

#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

// Turns "kFooBar, kBaz" into {"foo_bar", "baz"}.
class EnumNames {
 public:
  explicit EnumNames(std::string_view enumerators) {
    bool at_start = true;
    for (const char c : enumerators) {
      if (c == ',' || c == ' ') {
        at_start = true;
      } else if (at_start) {
        words_.emplace_back();
        at_start = false;
      } else if (c >= 'A' && c <= 'Z') {
        if (!words_.back().empty()) words_.back() += '_';
        words_.back() += static_cast<char>(c - 'A' + 'a');
      } else {
        words_.back() += c;
      }
    }
    views_.assign(words_.begin(), words_.end());
  }
  std::span<const std::string_view> all() const { return views_; }

 private:
  std::vector<std::string> words_;
  std::vector<std::string_view> views_;
};

#define KILN_NAMED_ENUM(Name, ...)                            \
  enum class Name : uint8_t { __VA_ARGS__ };                  \
  inline std::span<const std::string_view> enum_names(Name) { \
    static const ::kiln::EnumNames names(#__VA_ARGS__);       \
    return names.all();                                       \
  }                                                           \
  inline std::string_view name_of(Name value) { return enum_names(value)[::kiln::index_of(value)]; }

// The position that a handle or an enumerator stands for.
template <typename Enum>
  requires std::is_enum_v<Enum>
constexpr size_t index_of(Enum value) {
  return static_cast<size_t>(value);
}

template <typename T>
concept NamedEnum = requires(T value) { enum_names(value); };

template <NamedEnum Enum>
std::optional<Enum> enum_named(std::string_view name) {
  const auto names = enum_names(Enum{});
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

struct IgnoreField {
  void operator()(std::string_view, auto&) const {}
};

template <typename T>
concept Record = requires(T record) { record.fields(IgnoreField{}); };

// Visits the fields of a record that is only read.
template <Record T>
void read_fields(const T& record, auto&& visit) {
  const_cast<T&>(record).fields(
      [&](std::string_view name, const auto& member) { visit(name, member); });
}

}  // namespace kiln
