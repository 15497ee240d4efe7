#include "server/access/audit_log.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <google/protobuf/text_format.h>
#include <spdlog/spdlog.h>

#include "cache/digest.h"
#include "proto/protocol.h"
#include "proto/token.h"

namespace kiln::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr char kPrefix[] = "audit/";
constexpr size_t kMaxTextBytes = 1000;
constexpr int kMaxListed = 8;

// Keys sort by time, and a month's can be listed apart.
std::string month_key(absl::CivilMonth month) {
  return absl::StrCat(kPrefix, absl::FormatCivilTime(month), "/");
}

std::string time_key(absl::Time time) {
  return month_key(absl::ToCivilMonth(time, absl::UTCTimeZone())) +
         absl::FormatTime("%d-%H%M%E6S", time, absl::UTCTimeZone());
}

// One bounded line of UTF-8, whatever a client put in it.
std::string tidy(absl::string_view text) {
  const std::string escaped = absl::StrReplaceAll(absl::Utf8SafeCEscape(text), {{"\\'", "'"}});
  std::string line = protocol::is_utf8(escaped) ? escaped : absl::CEscape(text);
  if (line.size() <= kMaxTextBytes) return line;
  for (line.resize(kMaxTextBytes); !protocol::is_utf8(line);) line.pop_back();
  return line + "...";
}

// `index` is -1 for a field that does not repeat.
std::string text_of(const Message& message, const FieldDescriptor& field, int index) {
  const google::protobuf::Reflection& fields = *message.GetReflection();
  if (field.cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
    const Message& inner = index < 0 ? fields.GetMessage(message, &field)
                                     : fields.GetRepeatedMessage(message, &field, index);
    return "{" + summarise(inner) + "}";
  }
  std::string text;
  if (field.cpp_type() != FieldDescriptor::CPPTYPE_STRING) {
    google::protobuf::TextFormat::PrintFieldValueToString(message, &field, index, &text);
    return text;
  }
  text = index < 0 ? fields.GetString(message, &field)
                   : fields.GetRepeatedString(message, &field, index);
  // Someone may paste a secret where its id belongs.
  if (absl::StrContains(text, protocol::kSecretPrefix) &&
      text.size() > 2 * protocol::kSecretBytes) {
    return "(withheld)";
  }
  if (field.type() == FieldDescriptor::TYPE_STRING) return text;
  return text.size() <= cache::Digest::kSize ? absl::BytesToHexString(text) : "...";
}

}  // namespace

std::string summarise(const Message& request) {
  std::vector<const FieldDescriptor*> fields;
  request.GetReflection()->ListFields(request, &fields);
  std::vector<std::string> parts;
  for (const FieldDescriptor* const field : fields) {
    // A stream's first message has only some of a release's shaders.
    if (field->name() == "title" || field->name() == "shaders") continue;
    std::vector<std::string> values;
    if (!field->is_repeated()) values.push_back(text_of(request, *field, -1));
    const int count = field->is_repeated() ? request.GetReflection()->FieldSize(request, field) : 0;
    for (int i = 0; i < std::min(count, kMaxListed); ++i) {
      values.push_back(text_of(request, *field, i));
    }
    if (count > kMaxListed) values.push_back(absl::StrCat("and ", count - kMaxListed, " more"));
    parts.push_back(absl::StrCat(field->name(), "=", absl::StrJoin(values, ",")));
  }
  return absl::StrJoin(parts, " ");
}

void AuditLog::add(v1::AuditEntry entry, const absl::Status& outcome, absl::Time now) {
  if (!has_room(entry, outcome, now)) return;
  entry.set_time(absl::ToUnixMicros(now));
  entry.set_certificate(tidy(entry.certificate()));
  entry.set_detail(tidy(entry.detail()));
  if (!outcome.ok()) entry.set_failure(tidy(outcome.message()));

  spdlog::info(
      "audit: {} by '{}' ({}) from {} in {}: {}{}", entry.method(), entry.token_name(),
      entry.token_id().empty() ? "no token" : entry.token_id(), entry.address(),
      entry.titles().all() ? "all titles" : tidy(absl::StrJoin(entry.titles().names(), ", ")),
      entry.detail(), outcome.ok() ? "" : "; failed: " + entry.failure());
  const absl::Status status =
      ledger_.put(time_key(now) + "-" + protocol::random_hex(4), entry.SerializeAsString())
          .status();
  if (!status.ok())
    spdlog::error("the audit log lacks that entry: {}", std::string(status.message()));
}

bool AuditLog::has_room(const v1::AuditEntry& entry, const absl::Status& outcome, absl::Time now) {
  const std::lock_guard lock(mutex_);
  if (const absl::CivilDay day = absl::ToCivilDay(now, absl::UTCTimeZone()); day != today_) {
    today_ = day;
    refusals_today_.clear();
    eraser_ =
        std::jthread([this, now](const std::stop_token& stop) { erase_before(now - kKept, stop); });
  }
  if (!absl::IsPermissionDenied(outcome)) return true;
  int& refusals = refusals_today_[entry.token_id()];
  if (refusals == kMaxRefusals) return false;
  if (++refusals == kMaxRefusals) {
    spdlog::warn("audit: no more of today's refusals of '{}' will be recorded", entry.token_name());
  }
  return true;
}

// What fails is tried again the next day.
void AuditLog::erase_before(absl::Time end, const std::stop_token& stop) {
  const auto entries = ledger_.list(kPrefix);
  if (!entries.ok()) return;
  for (const Ledger::Entry& entry : *entries) {
    if (entry.key >= time_key(end) || stop.stop_requested() || !ledger_.erase(entry.key).ok())
      break;
  }
}

absl::Status AuditLog::read(const Caller& admin, absl::Time since, Take take,
                            absl::Time now) const {
  since = std::max(since, now - kKept);
  const absl::CivilMonth last = absl::ToCivilMonth(now, absl::UTCTimeZone());
  for (auto month = absl::ToCivilMonth(since, absl::UTCTimeZone()); month <= last; ++month) {
    const auto stored = ledger_.list(month_key(month));
    if (!stored.ok()) return stored.status();
    for (const Ledger::Entry& each : *stored) {
      v1::AuditEntry entry;
      if (!entry.ParseFromString(each.value))
        return absl::DataLossError("the audit log is damaged");
      if (absl::FromUnixMicros(entry.time()) < since || !admin.has(entry.titles())) continue;
      if (absl::Status status = take(entry); !status.ok()) return status;
    }
  }
  return absl::OkStatus();
}

}  // namespace kiln::server
