#include "client/mesa/profiles.h"

#include <google/protobuf/util/json_util.h>

#include <tuple>

#include "mesa/profile.h"

namespace kiln::client {

std::string write_profile(const v1::DriverProfile& profile) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.preserve_proto_field_names = true;
  std::string json;
  std::ignore = google::protobuf::util::MessageToJsonString(profile, &json, options);
  return json;
}

std::optional<absl::StatusOr<v1::DriverProfile>> read_profile(const std::string& json) {
  // No target descriptor has this field.
  if (json.find(R"("driver")") == std::string::npos) return std::nullopt;
  v1::DriverProfile profile;
  if (const auto parsed = google::protobuf::util::JsonStringToMessage(json, &profile); !parsed.ok())
    return absl::InvalidArgumentError("not a driver profile: " + std::string(parsed.message()));
  if (absl::Status status = mesa::check_profile(profile); !status.ok()) return status;
  return profile;
}

v1::Target target_of(const v1::DriverProfile& profile) {
  v1::Target target;
  target.mutable_mesa()->set_profile(mesa::profile_digest(profile).bytes());
  return target;
}

absl::StatusOr<v1::Registration> register_profile(Connection& connection, const std::string& title,
                                                  const v1::DriverProfile& profile) {
  v1::RegisterProfileRequest request;
  request.set_title(title);
  *request.mutable_profile() = profile;
  return connection.ask<v1::Registration>(request);
}

absl::StatusOr<v1::Preparation> prepare(Connection& connection, const v1::DriverProfile& profile,
                                        v1::PrepareRequest request) {
  request.set_profile_sha256(mesa::profile_digest(profile).bytes());
  absl::StatusOr<v1::Preparation> preparation = connection.ask<v1::Preparation>(request);
  if (!preparation.ok() || !preparation->lacks_profile()) return preparation;
  const auto registration = register_profile(connection, request.title(), profile);
  if (!registration.ok()) return registration.status();
  preparation = connection.ask<v1::Preparation>(request);
  if (!preparation.ok() || !preparation->lacks_profile()) return preparation;
  return absl::AbortedError("the driver profile was retired as soon as it was registered");
}

absl::StatusOr<v1::Preparation> await_edition(
    Connection& connection, const v1::DriverProfile& profile, v1::PrepareRequest request,
    absl::FunctionRef<void(const v1::Preparation&)> on_progress) {
  // One may be under way, and the next has all that came before. A busy fleet would cause more.
  constexpr int kMostBuilds = 2;
  std::string last_seen;
  for (int builds = 0;; request.set_wait(true)) {
    absl::StatusOr<v1::Preparation> preparation = prepare(connection, profile, request);
    if (!preparation.ok() || !preparation->is_building()) return preparation;
    std::string seen = preparation->build().SerializeAsString();
    builds += request.wait() && seen != last_seen;
    if (builds >= kMostBuilds && preparation->has_build()) return preparation;
    last_seen = std::move(seen);
    if (request.wait()) on_progress(*preparation);
  }
}

}  // namespace kiln::client
