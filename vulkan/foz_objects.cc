#include "vulkan/foz_objects.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include <nlohmann/json.hpp>

#include "compiler_core/support/status.h"

namespace kiln::vulkan {
namespace {

// Unlike a refusal, it may not happen next time.
struct ReadFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename Result>
Result or_refuse(absl::StatusOr<Result> result) {
  if (result.ok()) return *std::move(result);
  if (absl::IsUnavailable(result.status()))
    throw ReadFailure(std::string(result.status().message()));
  if (absl::IsResourceExhausted(result.status()))
    refuse_over_limit(std::string(result.status().message()));
  refuse_invalid(std::string(result.status().message()));
}

// JSON, and then perhaps a zero and more bytes.
struct Payload {
  explicit Payload(const Place& place)
      : bytes(or_refuse(place.archive->read(place.archive->entries().at(place.name)))),
        json(parse_json(std::string_view(bytes).substr(0, bytes.find('\0')))) {}

  Json::iterator group_of(const std::string& hash) {
    for (auto group = json.begin(); json.is_object() && group != json.end(); ++group) {
      if (group->contains(hash)) return group;
    }
    refuse_invalid("the capture's entry " + hash + " describes another object");
  }

  std::string_view tail(size_t offset) const {
    const std::string_view rest =
        std::string_view(bytes).substr(std::min(std::strlen(bytes.c_str()) + 1, bytes.size()));
    return rest.substr(std::min(offset, rest.size()));
  }

  std::string bytes;
  Json json;
};

}  // namespace

absl::Status catch_faults(absl::FunctionRef<void()> body) {
  try {
    return catch_refusal(body);
  } catch (const ReadFailure& failure) {
    return absl::UnavailableError(failure.what());
  } catch (const Json::exception& fault) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the capture's entry is not as Fossilize writes it: ", absl::CHexEscape(fault.what())));
  }
}

const Json& member(const Json& object, const char* name) {
  static const Json none;
  const auto found = object.find(name);
  return found == object.end() ? none : *found;
}

std::string from_base64(const Json& text) {
  std::string bytes;
  if (!absl::Base64Unescape(text.get<std::string>(), &bytes))
    refuse_invalid("the capture has bad base64");
  return bytes;
}

Json Place::read_entry() const { return std::move(Payload(*this).json); }

Json Place::read_object(std::string* group) const {
  Payload payload(*this);
  const Json::iterator found = payload.group_of(name.hash);
  if (group != nullptr) *group = found.key();
  return std::move(found->at(name.hash));
}

std::string Place::read_module() const {
  Payload payload(*this);
  const Json& module = payload.group_of(name.hash)->at(name.hash);
  if (module.contains("code")) return from_base64(module["code"]);
  return or_refuse(
      decode_varints(payload.tail(module.at("varintOffset")).substr(0, module.at("varintSize")),
                     module.at("codeSize")));
}

void ObjectIndex::add(const SharedArchive& part) {
  for (const auto& [name, entry] : part->entries()) {
    if (is_object(entry)) homes_.try_emplace(name, part);
  }
}

Place ObjectIndex::find(const SharedArchive& reading, std::span<const FozTag> tags,
                        const std::string& hash, const char* noun) const {
  for (const FozTag tag : tags) {
    const FozName name{tag, hash};
    const auto own = reading->entries().find(name);
    if (own != reading->entries().end() && is_object(own->second)) return {reading, name};
    if (const auto home = homes_.find(name); home != homes_.end()) return {home->second, name};
  }
  refuse_invalid(absl::StrCat("the capture lacks the ", noun, " ", absl::CHexEscape(hash)));
}

}  // namespace kiln::vulkan
