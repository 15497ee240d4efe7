// Every RPC and HTTP route, and who should be let in. It is written apart from the daemon's tables.

#pragma once

#include <kiln/v1/access.pb.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kiln::test {

using v1::ROLE_ADMIN;
using v1::ROLE_DEVICE;
using v1::ROLE_READ;
using v1::ROLE_SUBMIT;

// The least that a token must be for. Requests name the title "ours".
enum class Scope : uint8_t { kTheirs, kOurs, kAll };
using enum Scope;
inline constexpr Scope kAny = kTheirs;

struct Rpc {
  std::string method;
  v1::Role role;
  Scope scope;
  std::string request;
  bool needs_socket = false;
};

inline constexpr char kTitle[] = "title: 'ours'";
inline constexpr char kEdition[] = "edition { title: 'ours' }";

inline const std::vector<Rpc>& list_rpcs() {
  static const std::vector<Rpc> kRpcs = {
      {"Access/CreateToken", ROLE_ADMIN, kAny},
      {"Access/CreateToken", ROLE_ADMIN, kOurs, "name: 'n' role: ROLE_READ titles {names: 'ours'}"},
      {"Access/CreateToken", ROLE_ADMIN, kAll, "name: 'n' role: ROLE_READ titles {all: true}"},
      {"Access/GetCaller", ROLE_READ, kAny},
      {"Access/LimitToken", ROLE_ADMIN, kAny},
      {"Access/ListTokens", ROLE_ADMIN, kAny},
      {"Access/ReadAudit", ROLE_ADMIN, kAny},
      {"Access/RevokeToken", ROLE_ADMIN, kAny},
      {"Admin/Backup", ROLE_ADMIN, kAll, "", /*needs_socket=*/true},
      {"Admin/Check", ROLE_ADMIN, kAll},
      {"Admin/Check", ROLE_ADMIN, kAll, "repair: true"},
      {"Admin/Collect", ROLE_ADMIN, kAll},
      {"Admin/Purge", ROLE_ADMIN, kOurs, kTitle},
      {"Admin/Purge", ROLE_ADMIN, kAll, "title: 'ours' all_titles: true"},
      {"Admin/Restore", ROLE_ADMIN, kAll, "", /*needs_socket=*/true},
      {"Devices/GetActivity", ROLE_READ, kOurs, kTitle},
      {"Devices/Obtain", ROLE_DEVICE, kOurs, "usage { title: 'ours' }"},
      {"Devices/Report", ROLE_DEVICE, kOurs, kTitle},
      {"Explain/Why", ROLE_READ, kOurs, kTitle},
      {"Kiln/Compile", ROLE_SUBMIT, kOurs, kTitle},
      {"Kiln/Fetch", ROLE_READ, kOurs, kTitle},
      {"Kiln/FindMissing", ROLE_READ, kOurs, kTitle},
      {"Kiln/GetStats", ROLE_READ, kOurs, kTitle},
      {"Kiln/Inspect", ROLE_SUBMIT, kAny},
      {"Kiln/ListTargets", ROLE_READ, kAny},
      {"Mesa/ForgetCaptures", ROLE_ADMIN, kOurs, kTitle},
      {"Mesa/ListProfiles", ROLE_READ, kOurs, kTitle},
      {"Mesa/Offer", ROLE_DEVICE, kOurs, kTitle},
      {"Mesa/Prepare", ROLE_DEVICE, kOurs, kTitle},
      {"Mesa/RegisterProfile", ROLE_DEVICE, kOurs, kTitle},
      {"Mesa/RetireProfile", ROLE_ADMIN, kOurs, kTitle},
      {"Mesa/Upload", ROLE_DEVICE, kOurs, "title: 'ours' release: '1'"},
      {"Mesa/Upload", ROLE_SUBMIT, kOurs, kTitle},
      {"Releases/Download", ROLE_READ, kOurs, kEdition},
      {"Releases/GetIndex", ROLE_READ, kOurs, kEdition},
      {"Releases/ListCosts", ROLE_READ, kOurs, kEdition},
      {"Releases/ListReleases", ROLE_READ, kOurs, kTitle},
      {"Releases/Locate", ROLE_READ, kOurs, kTitle},
      {"Releases/ManageKeys", ROLE_READ, kAny},
      {"Releases/ManageKeys", ROLE_ADMIN, kAll, "add: true"},
      {"Releases/ManageKeys", ROLE_ADMIN, kAll, "retire: ''"},
      {"Releases/MeasureStep", ROLE_READ, kOurs, "to { title: 'ours' }"},
      {"Releases/MoveChannel", ROLE_SUBMIT, kOurs, kTitle},
      {"Releases/Publish", ROLE_SUBMIT, kOurs, kTitle},
      {"Releases/Withdraw", ROLE_ADMIN, kOurs, kTitle},
  };
  return kRpcs;
}

// With no scope, it is for anyone.
inline const std::map<std::string, std::optional<Scope>>& list_routes() {
  static const std::map<std::string, std::optional<Scope>> kRoutes = {
      {"/", {}},
      {"/assets/", {}},
      {"/healthz", {}},
      {"/readyz", {}},
      {"/metrics", kAll},
      {"/api/service", kAll},
      {"/api/titles", kAny},
      {"/api/search", kAny},
      {"/api/title", kOurs},
      {"/api/releases", kOurs},
      {"/api/shaders", kOurs},
      {"/api/shader", kOurs},
      {"/api/code", kOurs},
  };
  return kRoutes;
}

}  // namespace kiln::test
