#include "client/cli/print.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/time/time.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "proto/protocol.h"

namespace kiln::cli {

using google::protobuf::FieldDescriptor;
using Json = nlohmann::ordered_json;

// Protobuf's own JSON would quote the 64-bit numbers.
Json fields_of(const google::protobuf::Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  Json object = Json::object();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* const field = message.GetDescriptor()->field(i);
    if (field->has_presence() && !reflection.HasField(message, field)) continue;
    Json& value = object[field->name()];
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_UINT32: value = reflection.GetUInt32(message, field); break;
      case FieldDescriptor::CPPTYPE_UINT64: value = reflection.GetUInt64(message, field); break;
      case FieldDescriptor::CPPTYPE_DOUBLE: value = reflection.GetDouble(message, field); break;
      default: value = reflection.GetString(message, field);
    }
  }
  return object;
}

// A path need not be UTF-8, but JSON must.
std::string one_line(const Json& json) {
  return json.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

void print_table(const google::protobuf::Message& message) {
  const Json fields = fields_of(message);
  size_t width = 13;
  for (const auto& field : fields.items()) width = std::max(width, field.key().size());
  for (const auto& [name, value] : fields.items()) {
    std::cout << absl::StrFormat(
        "%-*s %s\n", static_cast<int>(width), name,
        value.is_string() ? printable(value.get<std::string>()) : value.dump());
  }
}

std::string to_json(const ResultLine& line) {
  const v1::Result& result = line.result;
  Json json;
  json["path"] = line.path;
  if (!line.variant.empty()) json["variant"] = line.variant;
  json["entry"] = result.entry();
  json["stage"] = protocol::name_of(result.stage());
  json["target"] = line.target;
  json["status"] = protocol::name_of(result.outcome());
  json["key"] = absl::BytesToHexString(result.key());
  json["sha256"] = absl::BytesToHexString(result.artifact().binary().sha256());
  json["message"] = result.message();
  if (!line.output.empty()) json["output"] = line.output;
  json["stats"] = fields_of(result.artifact().stats());
  return one_line(json);
}

void print_error(const absl::Status& failure) {
  std::cerr << "kiln: " << printable(std::string(failure.message())) << '\n';
}

void print_failure(const std::string& subject, v1::Outcome outcome, const std::string& message) {
  print_log(absl::StrCat(subject, ": ", protocol::name_of(outcome), ": ", message, "\n"));
}

void print_log(const std::string& log) { std::cerr << printable(log); }

std::string format_time(int64_t seconds) {
  return absl::FormatTime("%FT%TZ", absl::FromUnixSeconds(seconds), absl::UTCTimeZone());
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    if (absl::ascii_iscntrl(c) && c != '\n') {
      shown += absl::CHexEscape({&c, 1});
    } else {
      shown += c;
    }
  }
  return shown;
}

}  // namespace kiln::cli
