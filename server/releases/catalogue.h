// A title's releases and channels: finding them by name, and the rules for changing them.

#pragma once

#include <kiln/internal/release.pb.h>

#include <mutex>
#include <vector>

#include "cache/store.h"

namespace kiln::server {

absl::Status check_name(const std::string& name, const std::string& what);

// Null if the release has none for the target, which has its defaults filled in.
const internal::BuildRecord* build_for(const internal::ReleaseRecord& release,
                                       const v1::Target& target);

// What a release's shader is compiled with for that target, before defaults are filled in.
v1::CompileSettings settings_for(const v1::Shader& shader, const v1::Target& target);

// Of any title, and even if it was withdrawn.
absl::StatusOr<bool> has_any_release(const cache::Store& store);

// For any number of threads.
class Catalogue {
 public:
  explicit Catalogue(cache::Store& store) : store_(store) {}

  const cache::Store& store() const { return store_; }

  absl::StatusOr<internal::ReleaseRecord> find_release(const cache::Title& title,
                                                       const std::string& name) const;
  absl::StatusOr<internal::BuildRecord> find_build(const v1::EditionName& name) const;
  absl::StatusOr<v1::Pointer> find_channel(const cache::Title& title,
                                           const std::string& name) const;
  absl::StatusOr<std::vector<v1::Pointer>> list_channels(const cache::Title& title) const;
  // Both give the oldest first, and leave out those that were withdrawn.
  absl::StatusOr<std::vector<v1::Release>> list_releases(const cache::Title& title) const;
  absl::StatusOr<std::vector<internal::ReleaseRecord>> list_records(
      const cache::Title& title) const;

  // The release as it is stored, or `wanted` if its name is free. Fails if they differ in content.
  absl::StatusOr<internal::ReleaseRecord> reconcile(const cache::Title& title,
                                                    const internal::ReleaseRecord& wanted) const;
  // Adds the release, or those of its builds that the stored one lacks. Its blobs are stored.
  absl::StatusOr<v1::Release> add(const cache::Title& title,
                                  const internal::ReleaseRecord& release);

  // Writes what `edit` makes of the stored release, unless it fails.
  absl::Status amend(const cache::Title& title, const std::string& name,
                     absl::FunctionRef<absl::Status(internal::ReleaseRecord&)> edit);

  absl::StatusOr<v1::Pointer> move_channel(const cache::Title& title,
                                           const v1::MoveChannelRequest& request);
  absl::StatusOr<v1::Release> withdraw(const cache::Title& title, const std::string& name);

 private:
  class Turn;

  absl::StatusOr<v1::Release> describe_with_channels(const cache::Title& title,
                                                     const internal::ReleaseRecord& release) const;

  cache::Store& store_;
  std::mutex changing_;
};

}  // namespace kiln::server
