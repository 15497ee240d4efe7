// How far a title's releases have spread among its devices.

#pragma once

#include <kiln/internal/activity.pb.h>
#include <kiln/v1/signed.pb.h>

#include <map>
#include <span>
#include <string>

namespace kiln::ops {

// Devices that follow a channel, by whether they hold the release that it points to.
struct Following {
  uint64_t current = 0;
  uint64_t behind = 0;

  void add(const Following& more) {
    current += more.current;
    behind += more.behind;
  }
};

// Numbers of devices. One with several targets counts once, unless the count is by target.
struct Reach {
  // Precondition: the census is tidy.
  static Reach of(const internal::Census& census, std::span<const v1::Pointer> channels);

  // The numbers come from a sample.
  bool is_estimate = false;
  uint64_t devices = 0;
  std::map<std::string, uint64_t> by_target;
  // Those that hold none are under the empty name.
  std::map<std::string, uint64_t> by_release;
  std::map<std::pair<std::string, std::string>, uint64_t> by_release_and_target;
  std::map<std::string, Following> by_channel;
};

}  // namespace kiln::ops
