// Vulkan's structures to JSON and back, by the schema.

#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>
#include <vector>

#include "vulkan/registry/schema.h"

namespace kiln::vulkan {

using Json = nlohmann::json;

// A Vulkan handle, or the number that names its object in JSON. Zero is no object.
enum class Handle : uint64_t {};

template <typename Native>
Handle handle_of(Native native) {
  return Handle{reinterpret_cast<uint64_t>(native)};
}
template <typename Native>
Native native_of(Handle handle) {
  return reinterpret_cast<Native>(handle);  // NOLINT(performance-no-int-to-ptr)
}

// As sixteen hex digits.
std::string spell(Handle name);
Handle read_name(const std::string& digits);

// Turns handles into names, or names into handles. It is never asked about zero.
using HandleMap = std::function<Handle(VkObjectType, Handle)>;

// The addresses of members and chained structures that Vulkan says are ignored, and so may hold
// anything. Such a number is written as zero, and the rest are left out.
using Ignored = std::vector<const void*>;

// `structure` has that type, whatever its sType says. What is chained to it and unknown leaves a
// mark, which every decoder refuses.
Json encode(VkStructureType type, const void* structure, const HandleMap& names,
            const Ignored& ignored = {});
// That mark, for a chain.
Json unrecorded(VkStructureType type);

// The one spelling of a value.
std::string to_text(const Json& json);
// Refuses text that would take far more memory than any real object does.
Json parse_json(std::string_view text);

// Owns the structures that it decodes. It refuses an unknown member, structure, value or flag as
// unsupported.
class Decoder {
 public:
  explicit Decoder(HandleMap handles) : handles_(std::move(handles)) {}

  template <typename Root = VkBaseOutStructure>
  Root& decode(VkStructureType type, const Json& json) {
    return *reinterpret_cast<Root*>(decode_new(*find_structure(type), json));
  }

  // Of all that has been decoded.
  const std::set<Need>& needs() const { return needs_; }

 private:
  std::byte* allocate(size_t bytes);
  std::byte* decode_new(const Structure& structure, const Json& json);
  void decode_structure(const Structure& structure, const Json& json, std::byte* out);
  void decode_chain(const Structure& parent, const Json& json, std::byte* out);
  void decode_member(const Member& member, const Json& json, std::byte* out);
  void decode_element(const Member& member, const Json& json, std::byte* out);
  void check_value(const Member& member, uint64_t number);

  HandleMap handles_;
  std::vector<std::unique_ptr<std::byte[]>> blocks_;
  std::set<Need> needs_;
};

}  // namespace kiln::vulkan
