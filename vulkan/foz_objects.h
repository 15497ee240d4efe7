// The objects of a capture: the JSON in its entries, and which of its parts holds each.
//
// These throw refusals and JSON's own exceptions, which `catch_faults` turns into a status.

#pragma once

#include <absl/functional/function_ref.h>

#include <memory>

#include "vulkan/foz.h"
#include "vulkan/registry/codec.h"

namespace kiln::vulkan {

absl::Status catch_faults(absl::FunctionRef<void()> body);

// An absent member is an empty one.
const Json& member(const Json& object, const char* name);
std::string from_base64(const Json& text);

// A side file repeats a capture's names, with a time stamp or nothing as each payload.
inline bool is_object(const FozArchive::Entry& entry) { return entry.bytes > sizeof(uint64_t); }

using SharedArchive = std::shared_ptr<const FozArchive>;

// A name is only a label, so two parts may give it to different objects.
struct Place {
  SharedArchive archive;
  FozName name;

  // All of the entry's JSON.
  Json read_entry() const;
  // The one object that it describes. `group` is set to the member that holds that.
  Json read_object(std::string* group = nullptr) const;
  std::string read_module() const;

  auto operator<=>(const Place&) const = default;
};

// A capture may be spread over NAME.foz, NAME.1.foz and so on, whose objects refer to each other.
class ObjectIndex {
 public:
  void add(const SharedArchive& part);

  // Looks in `reading` first, and for each of `tags` in turn. `noun` is for the refusal.
  Place find(const SharedArchive& reading, std::span<const FozTag> tags, const std::string& hash,
             const char* noun) const;

 private:
  std::map<FozName, SharedArchive> homes_;
};

}  // namespace kiln::vulkan
