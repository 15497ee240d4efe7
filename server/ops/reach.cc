#include "server/ops/reach.h"

#include <set>

#include "server/ops/activity.h"

namespace kiln::ops {

Reach Reach::of(const internal::Census& census, std::span<const v1::Pointer> channels) {
  std::map<std::string, std::string> release_of_channel;
  for (const v1::Pointer& pointer : channels) {
    release_of_channel[pointer.channel()] = pointer.release();
  }

  const uint64_t weight = weight_of_device(census);
  Reach reach{.is_estimate = weight > 1, .devices = weight * census.devices_size()};
  for (const internal::Census::Device& device : census.devices()) {
    std::set<std::string> releases;
    std::map<std::string, bool> is_behind;
    for (const internal::Census::Holding& holding : device.holdings()) {
      reach.by_target[holding.target()] += weight;
      reach.by_release_and_target[{holding.release(), holding.target()}] += weight;
      releases.insert(holding.release());
      const auto channel = release_of_channel.find(holding.channel());
      if (channel != release_of_channel.end()) {
        is_behind[channel->first] |= holding.release() != channel->second;
      }
    }
    for (const std::string& release : releases) reach.by_release[release] += weight;
    for (const auto& [channel, behind] : is_behind) {
      (behind ? reach.by_channel[channel].behind : reach.by_channel[channel].current) += weight;
    }
  }
  return reach;
}

}  // namespace kiln::ops
