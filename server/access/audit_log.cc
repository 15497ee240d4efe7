#include "server/access/audit_log.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <google/protobuf/text_format.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "cache/digest.h"
#include "proto/protocol.h"
#include "proto/token.h"

namespace kiln::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Entries lie under their day, so that no list is long, and each day that has any is marked.
constexpr char kEntries[] = "audit/";
constexpr char kDays[] = "audit-days/";
constexpr size_t kMaxTextBytes = 1000;
constexpr int kMaxListed = 8;
// An entry has its titles apart, and a stream's first message has only some of a release.
constexpr std::string_view kLeftOut[] = {"title", "shaders", "pipelines"};

std::string day_of(absl::Time time) { return absl::FormatTime("%F", time, absl::UTCTimeZone()); }

std::string folder_of(const Ledger::Entry& day) { return kEntries + day.value + "/"; }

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
    if (std::ranges::count(kLeftOut, field->name()) != 0) continue;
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
  if (const absl::Status status = store(entry, now); !status.ok()) {
    spdlog::error("the audit log lacks that entry: {}", std::string(status.message()));
  }
}

absl::Status AuditLog::store(const v1::AuditEntry& entry, absl::Time now) {
  const std::string day = day_of(now);
  const auto mark = ledger_.get(kDays + day);
  if (!mark.ok()) return mark.status();
  if (!*mark) {
    if (absl::Status status = ledger_.put(kDays + day, day).status(); !status.ok()) return status;
  }
  const std::string key =
      absl::StrCat(kEntries, day, "/", entry.time(), "-", protocol::random_hex(4));
  return ledger_.put(key, entry.SerializeAsString()).status();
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
  const auto days = ledger_.list(kDays);
  if (!days.ok()) return;
  for (const Ledger::Entry& day : *days) {
    if (day.value >= day_of(end)) return;
    const auto entries = ledger_.list(folder_of(day));
    const auto erase = [&](const Ledger::Entry& entry) {
      return !stop.stop_requested() && ledger_.erase(entry.key).ok();
    };
    if (!entries.ok() || !std::ranges::all_of(*entries, erase) || !erase(day)) return;
  }
}

absl::Status AuditLog::read(const Caller& admin, absl::Time since, Take take) const {
  const auto days = ledger_.list(kDays);
  if (!days.ok()) return days.status();
  since = std::max(since, absl::UnixEpoch());
  for (const Ledger::Entry& day : *days) {
    if (day.value < day_of(since)) continue;
    const auto stored = ledger_.list(folder_of(day));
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
