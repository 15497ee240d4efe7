#include "tests/fuzz/mutate.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <google/protobuf/text_format.h>

#include <cstring>
#include <nlohmann/json.hpp>

namespace kiln::fuzz {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;
using Json = nlohmann::json;

template <typename List>
void rearrange(List& list, const List& donor, Dice& dice) {
  const auto place = [&] { return list.begin() + dice.below(list.size()); };
  if (list.empty() || dice.one_in(3)) {
    if (!donor.empty()) list.insert(place(), dice.pick(donor));
  } else if (dice.one_in(3)) {
    const auto copy = dice.pick(list);
    list.insert(place(), copy);
  } else if (dice.one_in(2)) {
    list.erase(place());
  } else {
    std::swap(dice.pick(list), dice.pick(list));
  }
}

std::vector<absl::string_view> words_of(const std::string& text) {
  return absl::StrSplit(text, absl::ByAnyChar(" \t\n,:=()[]{}\"&?"), absl::SkipEmpty());
}

// Words that may stand for each other: names with one sigil, numbers, or what follows one mark.
std::string sort_of(absl::string_view word, const std::string& text) {
  if (absl::ascii_isdigit(word[0]) || !absl::ascii_isalnum(word[0])) return {word[0]};
  const size_t start = word.data() - text.data();
  const bool follows_equals = start >= 2 && text[start - 2] == '=';
  const bool is_type = word.size() > 1 && absl::ascii_isdigit(word[1]);
  return {is_type ? 't' : follows_equals ? 'o' : 'w', is_type ? ' ' : text[start + word.size()]};
}

void list_values(Json& json, std::vector<Json*>& values) {
  values.push_back(&json);
  if (!json.is_structured()) return;
  for (Json& part : json) list_values(part, values);
}

// What follows a zero is kept.
void mutate_json(std::string& text, const std::string& donor, Dice& dice) {
  const size_t end = std::strlen(text.c_str());
  Json json = Json::parse(text.c_str(), nullptr, /*allow_exceptions=*/false);
  Json other = Json::parse(donor.c_str(), nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded() || other.is_discarded()) return mutate_text(text, donor, dice);
  std::vector<Json*> values;
  std::vector<Json*> offered;
  list_values(json, values);
  list_values(other, offered);
  Json& value = *dice.pick(values);
  const Json& gift = *dice.pick(offered);
  if (value.is_number_integer() && !dice.one_in(6)) {
    value = dice.number(value);
  } else if (value.is_structured() && !value.empty() && dice.one_in(2)) {
    value.erase(std::next(value.begin(), dice.below(value.size())));
  } else if (value.is_array()) {
    value.push_back(value.empty() || dice.one_in(2) ? gift : Json(value.back()));
  } else if (value.is_object() && gift.is_object() && !gift.empty()) {
    const auto member = std::next(gift.begin(), dice.below(gift.size()));
    value[member.key()] = *member;
  } else {
    value = gift;
  }
  text.replace(0, end, json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

void mutate_content(std::string& content, const std::string& donor, Dice& dice) {
  const auto is_text = [](char c) { return absl::ascii_isprint(c) || c == '\n'; };
  if (content.starts_with('{') && !dice.one_in(8)) return mutate_json(content, donor, dice);
  (std::ranges::all_of(content, is_text) ? mutate_text : mutate_bytes)(content, donor, dice);
}

#define KILN_CHANGE(Type, value)                                                    \
  field.is_repeated() ? access.SetRepeated##Type(&message, &field, position, value) \
                      : access.Set##Type(&message, &field, value)

void mutate_message(pb::Message& message, const std::string& donor, Dice& dice) {
  const pb::Descriptor& type = *message.GetDescriptor();
  const pb::Reflection& access = *message.GetReflection();
  if (type.field_count() == 0) return;
  std::vector<const Field*> present;
  access.ListFields(message, &present);
  const Field& field = present.empty() || dice.one_in(3)
                           ? *type.field(static_cast<int>(dice.below(type.field_count())))
                           : *dice.pick(present);
  if (dice.one_in(12)) return access.ClearField(&message, &field);
  if (field.is_repeated() && (access.FieldSize(message, &field) == 0 || dice.one_in(5))) {
    switch (field.cpp_type()) {
      case Field::CPPTYPE_MESSAGE: {
        pb::Message& added = *access.AddMessage(&message, &field);
        if (access.FieldSize(message, &field) > 1)
          added.CopyFrom(access.GetRepeatedMessage(message, &field, 0));
        break;
      }
      case Field::CPPTYPE_STRING: access.AddString(&message, &field, ""); break;
      case Field::CPPTYPE_UINT32: access.AddUInt32(&message, &field, 0); break;
      default: return;
    }
  }
  const int position =
      field.is_repeated() ? static_cast<int>(dice.below(access.FieldSize(message, &field))) : 0;
  const uint64_t number = dice.number(0);
  switch (field.cpp_type()) {
    case Field::CPPTYPE_MESSAGE:
      return mutate_message(field.is_repeated()
                                ? *access.MutableRepeatedMessage(&message, &field, position)
                                : *access.MutableMessage(&message, &field),
                            donor, dice);
    case Field::CPPTYPE_STRING: {
      std::string text = field.is_repeated() ? access.GetRepeatedString(message, &field, position)
                                             : access.GetString(message, &field);
      mutate_content(text, donor, dice);
      return KILN_CHANGE(String, text);
    }
    case Field::CPPTYPE_BOOL: return KILN_CHANGE(Bool, number % 2 != 0);
    case Field::CPPTYPE_ENUM: return KILN_CHANGE(EnumValue, static_cast<int>(number));
    case Field::CPPTYPE_INT64: return KILN_CHANGE(Int64, number);
    case Field::CPPTYPE_UINT32: return KILN_CHANGE(UInt32, number);
    case Field::CPPTYPE_UINT64: return KILN_CHANGE(UInt64, number);
    default: return;
  }
}

#undef KILN_CHANGE

}  // namespace

uint64_t Dice::number(uint64_t old) {
  const uint64_t power = uint64_t{1} << below(one_in(4) ? 64 : 33);
  switch (below(8)) {
    case 0: return old + 1 + below(3);
    case 1: return old - 1 - below(3);
    case 2: return old ^ power;
    case 3: return power - below(2);
    case 4: return below(130);
    case 5: return uint64_t{1} << below(7);
    default: return below(6);
  }
}

void mutate_bytes(std::string& bytes, const std::string& donor, Dice& dice) {
  const size_t at = dice.below(bytes.size());
  const size_t length = 1 + dice.below(dice.one_in(4) ? 64 : 8);
  const std::string& source = dice.one_in(2) ? donor : bytes;
  const std::string piece = source.substr(dice.below(source.size()), length);
  switch (dice.below(12)) {
    case 0: bytes.erase(at, dice.one_in(8) ? std::string::npos : length); break;
    case 1: bytes.insert(at, piece); break;
    case 2: bytes.replace(at, piece.size(), piece); break;
    case 3: bytes.insert(at, 1, static_cast<char>(dice.below(256))); break;
    default:
      const size_t width = dice.one_in(3) ? size_t{2} << dice.below(3) : 1;
      const size_t start = at / width * width;
      uint64_t number = 0;
      const size_t size = bytes.copy(reinterpret_cast<char*>(&number), width, start);
      number = dice.number(number);
      std::memcpy(bytes.data() + start, &number, size);
  }
}

void mutate_text(std::string& text, const std::string& donor, Dice& dice) {
  const std::vector<absl::string_view> words = words_of(text);
  if (words.empty() || dice.one_in(12)) return mutate_bytes(text, donor, dice);
  if (dice.one_in(4)) {
    std::vector<std::string> lines = absl::StrSplit(text, '\n');
    rearrange<std::vector<std::string>>(lines, absl::StrSplit(donor, '\n'), dice);
    text = absl::StrJoin(lines, "\n");
    return;
  }
  const absl::string_view old = dice.pick(words);
  std::string word;
  if (uint64_t number = 0; absl::SimpleAtoi(old, &number)) {
    word = absl::StrCat(dice.number(number));
  } else {
    const std::string& source = !absl::ascii_isalnum(old[0]) || dice.one_in(3) ? text : donor;
    std::vector<absl::string_view> similar = words_of(source);
    if (const std::string sort = sort_of(old, text); !dice.one_in(8))
      std::erase_if(similar, [&](auto other) { return sort_of(other, source) != sort; });
    if (!similar.empty()) word = std::string(dice.pick(similar));
  }
  text.replace(old.data() - text.data(), old.size(), word);
}

void mutate_parts(std::string& input, const std::string& donor, Dice& dice) {
  std::vector<Part> parts = split_parts(input);
  std::vector<Part> offered = split_parts(donor);
  if (parts.empty() || offered.empty() || dice.one_in(6)) {
    rearrange(parts, offered, dice);
    input = join_parts(parts);
    return;
  }
  Part& part = dice.pick(parts);
  const auto namesake = std::ranges::find(offered, part.name, &Part::name);
  const Part& gift = namesake != offered.end() && !dice.one_in(4) ? *namesake : dice.pick(offered);
  if (const auto message = message_of(part)) {
    mutate_message(*message, gift.content, dice);
    pb::TextFormat::PrintToString(*message, &part.content);
  } else {
    mutate_content(part.content, gift.content, dice);
  }
  input = join_parts(parts);
}

std::string damaged(std::string bytes, std::string_view how) {
  Dice dice(how);
  mutate_bytes(bytes, std::string(how), dice);
  return bytes;
}

std::vector<Part> split_parts(const std::string& input) {
  const std::vector<std::string> pieces = absl::StrSplit("\n" + input, "\n@@ ");
  std::vector<Part> parts;
  for (size_t i = 1; i < pieces.size(); ++i) {
    const std::pair<std::string, std::string> part =
        absl::StrSplit(pieces[i], absl::MaxSplits('\n', 1));
    parts.push_back({part.first, part.second});
  }
  return parts;
}

std::string join_parts(const std::vector<Part>& parts) {
  return absl::StrJoin(parts, "\n", [](std::string* out, const Part& part) {
    absl::StrAppend(out, "@@ ", part.name, "\n", part.content);
  });
}

std::unique_ptr<pb::Message> message_of(const Part& part) {
  const pb::DescriptorPool& pool = *pb::DescriptorPool::generated_pool();
  const pb::MethodDescriptor* const method = pool.FindMethodByName(part.name);
  const pb::Descriptor* const type =
      method != nullptr ? method->input_type() : pool.FindMessageTypeByName(part.name);
  if (type == nullptr) return nullptr;
  std::unique_ptr<pb::Message> message(
      pb::MessageFactory::generated_factory()->GetPrototype(type)->New());
  return pb::TextFormat::ParseFromString(part.content, message.get()) ? std::move(message)
                                                                      : nullptr;
}

}  // namespace kiln::fuzz
