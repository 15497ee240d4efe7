#include "client/releases.h"

#include <algorithm>

#include "cache/key.h"

namespace kiln::client {

const v1::Release::Build* build_for(const v1::Release& release, const v1::Target& target) {
  for (const v1::Release::Build& build : release.builds()) {
    if (cache::same_target(build.edition().target(), target)) return &build;
  }
  return nullptr;
}

absl::StatusOr<std::vector<v1::Release>> list_releases(Connection& connection,
                                                       const std::string& title) {
  v1::ListReleasesRequest request;
  request.set_title(title);
  return connection.list<v1::Release>(request);
}

absl::StatusOr<v1::Release> find_release(Connection& connection, const std::string& title,
                                         const std::string& name) {
  const absl::StatusOr<std::vector<v1::Release>> releases = list_releases(connection, title);
  if (!releases.ok()) return releases.status();
  auto found = std::ranges::find(*releases, name, &v1::Release::name);
  if (found == releases->end()) {
    found = std::ranges::find_if(*releases, [&](const v1::Release& release) {
      return std::ranges::count(release.channels(), name) != 0;
    });
  }
  if (found != releases->end()) return *found;
  return absl::NotFoundError("the title has no release or channel '" + name + "'");
}

}  // namespace kiln::client
