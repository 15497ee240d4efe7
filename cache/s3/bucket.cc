#include "cache/s3/bucket.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <pugixml.hpp>
#include <thread>

#include "proto/address.h"
#include "proto/outage.h"

namespace kiln::cache::s3 {
namespace {

using Method = Exchange::Method;
using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr std::array kPausesBeforeRetry = {milliseconds(0), milliseconds(100), milliseconds(400)};
// A server that has been silent for this long is not asked again.
constexpr std::chrono::seconds kLongestRetriedWait(9);
constexpr std::chrono::seconds kCredentialsInterval(1);
constexpr long kNotFound = 404;

bool has_only(absl::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [&](char letter) {
    return absl::ascii_isalnum(letter) || others.find(letter) != std::string_view::npos;
  });
}

std::string error_field(const Exchange& exchange, const char* name) {
  pugi::xml_document answer;
  answer.load_buffer(exchange.answer.data(), exchange.answer.size());
  return answer.child("Error").child_value(name);
}

// A missing bucket, or a proxy's page, is no word about the object. HEAD cannot tell them apart.
bool is_settled(const Exchange& exchange) {
  if (exchange.status / 100 == 2) return true;
  return exchange.status == kNotFound &&
         (exchange.method == Method::kHead || error_field(exchange, "Code") == "NoSuchKey");
}

bool may_pass(const Exchange* exchange) {
  return exchange->status == 0 || exchange->status >= 500 || exchange->status == 408 ||
         exchange->status == 409 || exchange->status == 429;
}

std::string in_query(const std::string& text) { return protocol::percent_encode(text, "-_.~"); }

}  // namespace

absl::StatusOr<std::unique_ptr<Bucket>> Bucket::open(const Setup& setup) {
  const std::vector<std::string> parts =
      absl::StrSplit(absl::StripSuffix(setup.url, "/"), absl::MaxSplits('/', 4));
  const std::string prefix = parts.size() == 5 ? parts[4] + "/" : "";
  // The address is not quoted, as it may hold a password.
  if (parts.size() < 4 || (parts[0] != "http:" && parts[0] != "https:") || !parts[1].empty() ||
      parts[2].empty() || !has_only(parts[2], "-_.:[]") || parts[3].empty() ||
      !has_only(parts[3], "-.") || !has_only(prefix, "-_/") ||
      absl::StrContains("/" + prefix, "//")) {
    return absl::InvalidArgumentError(
        "--bucket must be http[s]://HOST[:PORT]/BUCKET[/PREFIX], with no user name, and with only "
        "letters, digits and \"-_/\" in the prefix");
  }
  if (setup.region.empty() || !has_only(setup.region, "-_")) {
    return absl::InvalidArgumentError("--s3-region must be a name such as us-east-1");
  }
  absl::StatusOr<Credentials> credentials = Credentials::take_from_environment();
  if (!setup.credentials.empty()) credentials = Credentials::read(setup.credentials);
  if (!credentials.ok()) return credentials.status();

  std::unique_ptr<Bucket> bucket(new Bucket(setup));
  bucket->root_ = absl::StrCat(parts[0], "//", parts[2], "/", parts[3]);
  bucket->prefix_ = prefix;
  bucket->credentials_ = *std::move(credentials);
  return bucket;
}

Credentials Bucket::credentials() {
  const std::lock_guard lock(mutex_);
  if (!setup_.credentials.empty() && Clock::now() - credentials_read_ > kCredentialsInterval) {
    credentials_read_ = Clock::now();
    // It may be in the middle of being written.
    credentials_ = Credentials::read(setup_.credentials).value_or(credentials_);
  }
  return credentials_;
}

absl::Status Bucket::failure_of(const Exchange& exchange) const {
  std::string cause = exchange.answer;
  if (exchange.status != 0) {
    cause = absl::StrCat("HTTP status ", exchange.status);
    const std::string code = error_field(exchange, "Code");
    if (!code.empty()) absl::StrAppend(&cause, ", ", code, ": ", error_field(exchange, "Message"));
  }
  return protocol::outage(absl::StrCat("the bucket ", root_, " is unavailable (", cause, ")"));
}

absl::Status Bucket::perform(std::span<Exchange> exchanges) {
  if (exchanges.empty()) return absl::OkStatus();
  if (absl::Status status = breaker_.check(); !status.ok()) return status;
  std::vector<Exchange*> left;
  left.reserve(exchanges.size());
  for (Exchange& exchange : exchanges) left.push_back(&exchange);

  for (size_t retries = 0;; ++retries) {
    const Clock::time_point start = Clock::now();
    transport_.perform(left, credentials());
    const size_t settled = std::erase_if(left, [](Exchange* one) { return is_settled(*one); });
    is_failing_ = !left.empty();
    if (left.empty()) return absl::OkStatus();
    if (const auto refused = std::ranges::find_if_not(left, may_pass); refused != left.end()) {
      return failure_of(**refused);
    }
    if (retries == kPausesBeforeRetry.size() ||
        (settled == 0 && Clock::now() - start > kLongestRetriedWait)) {
      return breaker_.trip(failure_of(*left.front()));
    }
    std::this_thread::sleep_for(kPausesBeforeRetry[retries]);
  }
}

std::vector<Exchange> Bucket::exchanges_for(Method method,
                                            std::span<const std::string> keys) const {
  std::vector<Exchange> exchanges;
  exchanges.reserve(keys.size());
  for (const std::string& key : keys) {
    exchanges.push_back({.method = method, .url = absl::StrCat(root_, "/", prefix_, key)});
  }
  return exchanges;
}

std::vector<Found<std::string>> Bucket::get(std::span<const std::string> keys) {
  std::vector<Exchange> exchanges = exchanges_for(Method::kGet, keys);
  const absl::Status status = perform(exchanges);
  std::vector<Found<std::string>> objects(keys.size(), status);
  for (size_t i = 0; status.ok() && i < keys.size(); ++i) {
    if (exchanges[i].status != kNotFound) objects[i] = std::move(exchanges[i].answer);
  }
  return objects;
}

absl::StatusOr<std::vector<size_t>> Bucket::find_lacking(std::span<const std::string> keys) {
  std::vector<Exchange> exchanges = exchanges_for(Method::kHead, keys);
  if (absl::Status status = perform(exchanges); !status.ok()) return status;
  std::vector<size_t> lacking;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (exchanges[i].status == kNotFound) lacking.push_back(i);
  }
  return lacking;
}

absl::Status Bucket::put(std::span<const Object> objects) {
  std::vector<Exchange> exchanges;
  exchanges.reserve(objects.size());
  for (const Object& object : objects) {
    exchanges.push_back({.method = Method::kPut,
                         .url = absl::StrCat(root_, "/", prefix_, object.key),
                         .content = object.content});
  }
  return perform(exchanges);
}

absl::Status Bucket::erase(std::span<const std::string> keys) {
  std::vector<Exchange> exchanges = exchanges_for(Method::kDelete, keys);
  return perform(exchanges);
}

absl::Status Bucket::list(const std::string& prefix,
                          absl::FunctionRef<absl::Status(const Listed&)> visit) {
  for (std::string resume;;) {
    Exchange page{
        .url = absl::StrCat(root_, "?", resume, "list-type=2&prefix=", in_query(prefix_ + prefix))};
    if (absl::Status status = perform({&page, 1}); !status.ok()) return status;
    pugi::xml_document answer;
    const bool is_whole = answer.load_buffer(page.answer.data(), page.answer.size());
    const pugi::xml_node result = answer.child("ListBucketResult");
    const std::string token = result.child_value("NextContinuationToken");
    const bool has_more = result.child("IsTruncated").text().as_bool();
    // Collection takes a listing to be complete.
    if (!is_whole || !result || (has_more && token.empty())) {
      return protocol::outage(absl::StrCat("the bucket ", root_, " gave a damaged listing"));
    }

    for (const pugi::xml_node object : result.children("Contents")) {
      absl::Time written = absl::UnixEpoch();
      absl::ParseTime(absl::RFC3339_full, object.child_value("LastModified"), &written, nullptr);
      absl::Status status =
          visit({.key = std::string(absl::StripPrefix(object.child_value("Key"), prefix_)),
                 .bytes = object.child("Size").text().as_ullong(),
                 .written = absl::ToUnixSeconds(written)});
      if (!status.ok()) return status;
    }
    if (!has_more) return absl::OkStatus();
    resume = absl::StrCat("continuation-token=", in_query(token), "&");
  }
}

}  // namespace kiln::cache::s3
