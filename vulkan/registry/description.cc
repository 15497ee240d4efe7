#include "vulkan/registry/description.h"

#include "compiler_core/support/refusal.h"

namespace kiln::vulkan {

Description Description::parse(std::string_view text) {
  Json json = parse_json(text);
  Description description{.program = std::move(json.at("program"))};
  if (json.size() != 2) refuse_unsupported("Kiln does not know a member of the description");
  for (Json& object : json.at("objects").get_ref<Json::array_t&>()) {
    const ObjectKind* kind = find_kind(object.at("kind").get<std::string>());
    if (kind == nullptr)
      refuse_unsupported("Kiln does not know a kind of object that is described");
    description.objects.push_back(
        {kind, read_name(object.at("name")), std::move(object.at("info"))});
  }
  if (description.objects.empty()) refuse_invalid("the description has no pipeline");
  return description;
}

}  // namespace kiln::vulkan
