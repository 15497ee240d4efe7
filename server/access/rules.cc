#include "server/access/rules.h"

#include <algorithm>
#include <array>

namespace kiln::server {
namespace {

using enum Effect;
using enum Reach;
using v1::ROLE_ADMIN;
using v1::ROLE_DEVICE;
using v1::ROLE_READ;
using v1::ROLE_SUBMIT;

constexpr auto kRules = std::to_array<Rule>({
    {"Kiln/Compile", ROLE_SUBMIT, kEachTitle, kUpload},
    {"Kiln/Fetch", ROLE_READ, kEachTitle},
    {"Kiln/FindMissing", ROLE_READ, kEachTitle},
    {"Kiln/Inspect", ROLE_SUBMIT, kNoTitle, kUpload},
    {"Kiln/ListTargets", ROLE_READ, kNoTitle},
    {"Kiln/GetStats", ROLE_READ, kEachTitle},

    {"Explain/Why", ROLE_READ, kLastTitle, kUpload},

    {"Devices/Obtain", ROLE_DEVICE, kEachTitle, kPlain, "usage.title"},
    {"Devices/Report", ROLE_DEVICE, kEachTitle},
    {"Devices/GetActivity", ROLE_READ, kEachTitle},

    {"Releases/Publish", ROLE_SUBMIT, kFirstTitle, kChange},
    {"Releases/MoveChannel", ROLE_SUBMIT, kEachTitle, kChange},
    {"Releases/Withdraw", ROLE_ADMIN, kEachTitle, kChange},
    {"Releases/ListReleases", ROLE_READ, kEachTitle},
    {"Releases/ListCosts", ROLE_READ, kEachTitle, kPlain, "edition.title"},
    {"Releases/MeasureStep", ROLE_READ, kEachTitle, kPlain, "to.title"},
    {"Releases/Locate", ROLE_READ, kEachTitle},
    {"Releases/GetIndex", ROLE_READ, kEachTitle, kPlain, "edition.title"},
    {"Releases/Download", ROLE_READ, kEachTitle, kPlain, "edition.title"},
    {"Releases/ManageKeys", ROLE_READ, kNoTitle, kPlain, "", "change"},

    {"Mesa/RegisterProfile", ROLE_DEVICE, kEachTitle, kUpload},
    {"Mesa/ListProfiles", ROLE_READ, kEachTitle},
    {"Mesa/RetireProfile", ROLE_ADMIN, kEachTitle, kChange},
    {"Mesa/Prepare", ROLE_DEVICE, kEachTitle},
    {"Mesa/Offer", ROLE_DEVICE, kEachTitle},
    {"Mesa/Upload", ROLE_DEVICE, kFirstTitle, kUpload},
    {"Mesa/ForgetCaptures", ROLE_ADMIN, kEachTitle, kChange},

    {"Admin/Collect", ROLE_ADMIN, kAllTitles, kChange},
    {"Admin/Purge", ROLE_ADMIN, kEachTitle, kChange, "title", "all_titles"},
    {"Admin/Check", ROLE_ADMIN, kAllTitles, kPlain, "", "repair"},
    {"Admin/Backup", ROLE_ADMIN, kSecrets, kChange},
    {"Admin/Restore", ROLE_ADMIN, kSecrets, kChange},

    {"Access/GetCaller", ROLE_READ, kNoTitle},
    {"Access/CreateToken", ROLE_ADMIN, kNoTitle, kChange},
    {"Access/LimitToken", ROLE_ADMIN, kNoTitle, kChange},
    {"Access/RevokeToken", ROLE_ADMIN, kNoTitle, kChange},
    {"Access/ListTokens", ROLE_ADMIN, kNoTitle},
    {"Access/ReadAudit", ROLE_ADMIN, kNoTitle},
});

}  // namespace

const Rule* find_rule(std::string_view path) {
  constexpr std::string_view kPackage = "/kiln.v1.";
  if (!path.starts_with(kPackage)) return nullptr;
  const auto* const rule = std::ranges::find(kRules, path.substr(kPackage.size()), &Rule::method);
  return rule == kRules.end() ? nullptr : rule;
}

}  // namespace kiln::server
