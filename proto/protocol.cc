#include "proto/protocol.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "proto/outage.h"

namespace kiln::protocol {
namespace {

constexpr size_t kMaxMessageBytes = 4096;

// Any other code is OUTCOME_ERROR.
constexpr auto kFailures = std::to_array<std::pair<absl::StatusCode, v1::Outcome>>({
    {absl::StatusCode::kUnimplemented, v1::OUTCOME_UNSUPPORTED},
    {absl::StatusCode::kInvalidArgument, v1::OUTCOME_INVALID},
    {absl::StatusCode::kResourceExhausted, v1::OUTCOME_LIMIT},
    {absl::StatusCode::kNotFound, v1::OUTCOME_MISSING},
});

// "STAGE_TESS_CONTROL" becomes "tess_control".
std::string without_prefix(const std::string& enum_name) {
  return absl::AsciiStrToLower(enum_name.substr(enum_name.find('_') + 1));
}

}  // namespace

absl::Status check_module_size(size_t bytes) {
  if (bytes <= kMaxModuleBytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the module is larger than the limit of ", kMaxModuleBytes >> 20, " MiB"));
}

bool is_utf8(std::string_view text) {
  // By a character's length: the least that needs so many bytes.
  constexpr std::array<uint32_t, 5> kLeast = {0, 0, 0x80, 0x800, 0x10000};
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text.front());
    const size_t ones = std::countl_one(lead);
    const size_t length = std::max<size_t>(ones, 1);
    if (ones == 1 || length >= kLeast.size() || length > text.size()) return false;
    uint32_t point = lead & (0x7fU >> ones);
    for (const uint8_t next : text.substr(1, length - 1)) {
      if (std::countl_one(next) != 1) return false;
      point = point << 6U | (next & 0x3fU);
    }
    const bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
    if (point < kLeast[length] || point > 0x10ffff || is_surrogate) return false;
    text.remove_prefix(length);
  }
  return true;
}

void set_failure(v1::Result& result, const absl::Status& failure) {
  result.clear_artifact();
  result.set_outcome(v1::OUTCOME_ERROR);
  for (const auto& [code, outcome] : kFailures) {
    if (code == failure.code()) result.set_outcome(outcome);
  }
  // Messages quote their input, which may be of any length and hold any bytes.
  const std::string message(failure.message().substr(0, kMaxMessageBytes));
  result.set_message(is_utf8(message) ? message : absl::CHexEscape(message));
}

std::vector<v1::Result> fail_for_each_settings(size_t settings, const absl::Status& failure) {
  std::vector<v1::Result> results(std::max<size_t>(settings, 1));
  for (size_t i = 0; i < results.size(); ++i) {
    results[i].set_settings(i);
    set_failure(results[i], failure);
  }
  return results;
}

bool has_succeeded(const v1::Result& result) {
  return result.outcome() == v1::OUTCOME_COMPILED || result.outcome() == v1::OUTCOME_CACHED;
}

absl::Status status_of(const v1::Result& result) {
  if (has_succeeded(result)) return absl::OkStatus();
  for (const auto& [code, outcome] : kFailures) {
    if (outcome == result.outcome()) return {code, result.message()};
  }
  if (result.message().ends_with(kTryAgain)) return absl::UnavailableError(result.message());
  return absl::InternalError(result.message());
}

std::string name_of(v1::Outcome outcome) { return without_prefix(v1::Outcome_Name(outcome)); }

std::string name_of(v1::Stage stage) {
  return stage == v1::STAGE_UNSPECIFIED ? "" : without_prefix(v1::Stage_Name(stage));
}

std::string describe_entry_point(const std::string& name, v1::Stage stage) {
  return absl::StrCat("'", name, "' (", name_of(stage), ")");
}

}  // namespace kiln::protocol
