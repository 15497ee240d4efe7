#include "vulkan/registry/codec.h"

#include <algorithm>
#include <cfloat>
#include <charconv>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "compiler_core/support/refusal.h"

namespace kiln::vulkan {
namespace {

static_assert(std::endian::native == std::endian::little, "narrow numbers are copied in place");

constexpr size_t kNameDigits = 16;
// These ask the driver for a report or give it a label, and are no part of an object's state.
constexpr std::array kAsides = {VK_STRUCTURE_TYPE_PIPELINE_CREATION_FEEDBACK_CREATE_INFO,
                                VK_STRUCTURE_TYPE_RENDER_PASS_CREATION_FEEDBACK_CREATE_INFO_EXT,
                                VK_STRUCTURE_TYPE_RENDER_PASS_SUBPASS_FEEDBACK_CREATE_INFO_EXT,
                                VK_STRUCTURE_TYPE_SHADER_MODULE_VALIDATION_CACHE_CREATE_INFO_EXT,
                                VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT};

template <typename Value>
Value load(const std::byte* from, size_t size = sizeof(Value)) {
  Value value{};
  std::memcpy(static_cast<void*>(&value), from, size);
  return value;
}

template <typename Value>
void store(std::byte* to, Value value, size_t size = sizeof(Value)) {
  std::memcpy(to, static_cast<const void*>(&value), size);
}

bool is_array(const Member& member) {
  return member.shape == Shape::kArray || member.shape == Shape::kBitArray;
}

bool is_indirect(const Member& member) {
  return member.shape == Shape::kPointer || is_array(member);
}

uint64_t length_of(const Structure& structure, const Member& member, const std::byte* object) {
  if (!is_array(member)) return member.shape == Shape::kFixed ? member.count : 1;
  const Member& counter = structure.members[member.count];
  const auto count = load<uint64_t>(object + counter.offset, counter.size);
  return member.shape == Shape::kArray ? count : (count + 31) / 32;
}

const Structure* find_chained(VkStructureType type, const Structure& parent) {
  const Structure* found = find_structure(type);
  return found != nullptr && std::ranges::count(found->parents, parent.type) != 0 ? found : nullptr;
}

class Encoder {
 public:
  Encoder(const HandleMap& names, const Ignored& ignored) : names_(names), ignored_(ignored) {}

  Json with_chain(const Structure& structure, const std::byte* object) const {
    Json json = alone(structure, object);
    if (structure.type == kUntyped) return json;
    for (const auto& link : Chain(*reinterpret_cast<const VkBaseInStructure*>(object))) {
      if (is_ignored(&link) || std::ranges::count(kAsides, link.sType) != 0) continue;
      const Structure* chained = find_chained(link.sType, structure);
      json["pNext"].push_back(chained != nullptr
                                  ? alone(*chained, reinterpret_cast<const std::byte*>(&link))
                                  : unrecorded(link.sType));
    }
    return json;
  }

 private:
  bool is_ignored(const void* address) const { return std::ranges::count(ignored_, address) != 0; }

  Json alone(const Structure& structure, const std::byte* object) const {
    static constexpr std::array<std::byte, 256> kZeros{};
    Json json = Json::object();
    if (structure.type != kUntyped) json["sType"] = static_cast<uint32_t>(structure.type);
    for (const Member& member : structure.members) {
      const std::byte* first = object + member.offset;
      if (is_ignored(first)) {
        if (is_indirect(member) || member.size > kZeros.size()) continue;
        first = kZeros.data();
      }
      const uint64_t length = length_of(structure, member, object);
      if (is_indirect(member)) first = load<const std::byte*>(first);
      if (first == nullptr && length != 0) continue;
      if (member.shape == Shape::kOne || member.shape == Shape::kPointer) {
        if (Json one = element(member, first); !one.is_null()) json[member.name] = std::move(one);
        continue;
      }
      Json& list = json[member.name] = Json::array();
      for (uint64_t i = 0; i < length; ++i)
        list.push_back(element(member, first + i * member.size));
    }
    return json;
  }

  Json element(const Member& member, const std::byte* at) const {
    switch (member.kind) {
      case Kind::kUnsigned:
      case Kind::kEnum:
      case Kind::kFlags: return load<uint64_t>(at, member.size);
      case Kind::kSigned: return load<int32_t>(at);
      case Kind::kFloat: {
        // JSON has only finite numbers.
        const auto number = load<float>(at);
        return std::isnan(number) ? 0.0F : std::clamp(number, -FLT_MAX, FLT_MAX);
      }
      case Kind::kHandle: {
        const auto handle = load<Handle>(at);
        return spell(handle == Handle{} ? handle : names_(member.object, handle));
      }
      case Kind::kString: {
        const auto* text = load<const char*>(at);
        return text != nullptr ? Json(text) : Json();
      }
      case Kind::kStructure: break;
    }
    return with_chain(*member.structure, at);
  }

  const HandleMap& names_;
  const Ignored& ignored_;
};

[[noreturn]] void refuse_unknown(const std::string& what) {
  refuse_unsupported("Kiln does not know " + what);
}

[[noreturn]] void refuse_member(const Member& member, const char* fault) {
  refuse_invalid(std::string("the pipeline's ") + member.name + " " + fault);
}

uint64_t read_unsigned(const Member& member, const Json& json) {
  const bool is_natural = json.is_number_unsigned() || (json.is_number_integer() && json >= 0);
  if (!is_natural || static_cast<size_t>(std::bit_width(json.get<uint64_t>())) > member.size * 8U)
    refuse_member(member, "is not a number in its range");
  return json;
}

void check_names(const Structure& structure, const Json& json) {
  if (!json.is_object()) refuse_invalid(std::string(structure.name) + " is not an object");
  for (const auto& item : json.items()) {
    const std::string& name = item.key();
    if (structure.type != kUntyped && (name == "sType" || name == "pNext")) continue;
    if (std::ranges::find(structure.members, name, &Member::name) == structure.members.end())
      refuse_unknown("the member " + to_text(name.substr(0, 80)) + " of " + structure.name);
  }
}

// The library parses to any depth, and then copies, compares and prints by recursion.
void check_depth(const Json& json, int depth) {
  constexpr int kMaxDepth = 64;
  if (!json.is_structured()) return;
  if (depth == kMaxDepth)
    refuse_over_limit("the capture's entry nests over " + std::to_string(kMaxDepth) + " deep");
  for (const Json& part : json) check_depth(part, depth + 1);
}

// Fossilize leaves out most counts, and then an array's own length sets its count.
void settle_lengths(const Structure& structure, const Json& json, std::byte* out) {
  for (const Member& member : structure.members) {
    if (member.shape != Shape::kArray || !json.contains(member.name)) continue;
    const Member& counter = structure.members[member.count];
    if (!json.contains(counter.name))
      store(out + counter.offset, json[member.name].size(), counter.size);
  }
  for (const Member& member : structure.members) {
    const uint64_t length = length_of(structure, member, out);
    if (json.contains(member.name)) {
      const bool is_list = is_array(member) || member.shape == Shape::kFixed;
      if (is_list && json[member.name].size() != length)
        refuse_member(member, "has a wrong length");
    } else if (is_indirect(member) || member.kind == Kind::kString) {
      if (length != 0 && !member.is_optional) refuse_member(member, "is missing");
    }
  }
}

}  // namespace

std::string spell(Handle name) {
  std::array<char, kNameDigits> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), static_cast<uint64_t>(name), 16).ptr;
  return std::string(digits.end() - end, '0').append(digits.begin(), end);
}

Handle read_name(const std::string& digits) {
  uint64_t name = 0;
  const char* end = digits.data() + digits.size();
  if (digits.size() != kNameDigits || std::from_chars(digits.data(), end, name, 16).ptr != end)
    refuse_invalid("an object's name is not sixteen hex digits");
  return Handle{name};
}

Json encode(VkStructureType type, const void* structure, const HandleMap& names,
            const Ignored& ignored) {
  return Encoder(names, ignored)
      .with_chain(*find_structure(type), static_cast<const std::byte*>(structure));
}

Json unrecorded(VkStructureType type) {
  return {{"sType", static_cast<uint32_t>(kUntyped)}, {"unrecorded", static_cast<uint32_t>(type)}};
}

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json parse_json(std::string_view text) {
  constexpr int kMaxValues = 1'000'000;
  const auto begins_value = [](char mark) { return mark == '[' || mark == '{' || mark == ','; };
  if (std::ranges::count_if(text, begins_value) > kMaxValues)
    refuse_over_limit("the capture's entry has over " + std::to_string(kMaxValues) + " values");
  Json json = Json::parse(text);
  check_depth(json, 0);
  return json;
}

std::byte* Decoder::allocate(size_t bytes) {
  return bytes == 0 ? nullptr : blocks_.emplace_back(std::make_unique<std::byte[]>(bytes)).get();
}

std::byte* Decoder::decode_new(const Structure& structure, const Json& json) {
  std::byte* out = allocate(structure.size);
  decode_structure(structure, json, out);
  return out;
}

void Decoder::decode_structure(const Structure& structure, const Json& json, std::byte* out) {
  check_names(structure, json);
  needs_.insert(structure.need);
  for (const Member& member : structure.members) {
    if (const auto given = json.find(member.name); given != json.end()) {
      decode_member(member, *given, out + member.offset);
    } else if (member.shape == Shape::kOne && member.kind == Kind::kStructure) {
      decode_structure(*member.structure, Json::object(), out + member.offset);
    }
  }
  settle_lengths(structure, json, out);
  if (structure.type == kUntyped) return;
  store(out, structure.type);
  if (json.contains("pNext")) decode_chain(structure, json["pNext"], out);
}

void Decoder::decode_chain(const Structure& parent, const Json& json, std::byte* out) {
  auto* last = reinterpret_cast<VkBaseOutStructure*>(out);
  for (const Json& link : json.get_ref<const Json::array_t&>()) {
    const uint32_t type = link.at(link.contains("unrecorded") ? "unrecorded" : "sType");
    const Structure* chained =
        link.contains("unrecorded") || link.contains("pNext") || type > kUntyped
            ? nullptr
            : find_chained(static_cast<VkStructureType>(type), parent);
    if (chained == nullptr)
      refuse_unknown("the structure " + std::to_string(type) + " in the chain of " + parent.name);
    last = last->pNext = reinterpret_cast<VkBaseOutStructure*>(decode_new(*chained, link));
  }
}

void Decoder::decode_member(const Member& member, const Json& json, std::byte* out) {
  const bool is_list = member.shape != Shape::kOne && member.shape != Shape::kPointer;
  if (is_list &&
      (!json.is_array() || (member.shape == Shape::kFixed && json.size() > member.count)))
    refuse_member(member, "is not a list of its length");
  if (is_indirect(member)) {
    std::byte* elements = allocate((is_list ? json.size() : 1) * member.size);
    store(std::exchange(out, elements), elements);
  }
  if (!is_list) return decode_element(member, json, out);
  for (size_t i = 0; i < json.size(); ++i) decode_element(member, json[i], out + i * member.size);
}

void Decoder::decode_element(const Member& member, const Json& json, std::byte* out) {
  switch (member.kind) {
    case Kind::kEnum:
    case Kind::kFlags: check_value(member, read_unsigned(member, json)); [[fallthrough]];
    case Kind::kUnsigned: return store(out, read_unsigned(member, json), member.size);
    case Kind::kSigned:
      if (!json.is_number_integer() || json != json.get<int32_t>())
        refuse_member(member, "is not a number in its range");
      return store(out, json.get<int32_t>());
    case Kind::kFloat: return store(out, json.get<float>());
    case Kind::kHandle: {
      const Handle name = read_name(json);
      return store(out, name == Handle{} ? name : handles_(member.object, name));
    }
    case Kind::kString: {
      const auto& text = json.get_ref<const std::string&>();
      std::byte* copy = allocate(text.size() + 1);
      std::memcpy(copy, text.c_str(), text.size() + 1);
      return store(out, copy);
    }
    case Kind::kStructure: return decode_structure(*member.structure, json, out);
  }
}

void Decoder::check_value(const Member& member, uint64_t number) {
  const auto note = [&](uint64_t wanted) {
    const auto found = std::ranges::lower_bound(member.values, wanted, {}, &Value::number);
    if (found == member.values.end() || found->number != wanted) return false;
    needs_.insert(found->need);
    return true;
  };
  // State that is dynamic is left at zero, and some flags have a name for all of their bits.
  if (number == 0 || note(number)) return;
  if (member.kind == Kind::kEnum)
    refuse_unknown("the value " + std::to_string(number) + " of " + member.name);
  for (; number != 0; number &= number - 1) {
    const int bit = std::countr_zero(number);
    if (!note(uint64_t{1} << bit))
      refuse_unknown("bit " + std::to_string(bit) + " of " + member.name);
  }
}

}  // namespace kiln::vulkan
