// The driver profiles of each title's devices.

#pragma once

#include <absl/time/time.h>
#include <kiln/v1/mesa.pb.h>

#include "server/releases/catalogue.h"

namespace kiln::server {

// For any number of threads.
class Profiles {
 public:
  static constexpr size_t kMaxInTitle = 512;

  // One that devices have used, and then not for `kept_for`, is stale.
  Profiles(cache::Store& store, Catalogue& catalogue, absl::Duration kept_for)
      : store_(store), catalogue_(catalogue), kept_for_(kept_for) {}

  absl::StatusOr<v1::Registration> add(const cache::Title& title, const v1::DriverProfile& profile);
  // NotFound if the title lacks it.
  absl::StatusOr<v1::Registration> find(const cache::Title& title, const std::string& sha256) const;
  absl::StatusOr<std::vector<v1::Registration>> list(const cache::Title& title) const;
  absl::Status note_use(const cache::Title& title, v1::Registration registration);

  // Also drops its editions from every release.
  absl::StatusOr<v1::Registration> retire(const cache::Title& title, const std::string& sha256);
  absl::Status retire_stale();
  // How often that is worth calling.
  absl::Duration check_interval() const;

 private:
  absl::Status write(const cache::Title& title, const v1::Registration& registration);

  cache::Store& store_;
  Catalogue& catalogue_;
  const absl::Duration kept_for_;
};

v1::Target target_of(const v1::Registration& registration);

}  // namespace kiln::server
