// Adds up hits and misses within a bounded size. Devices and the daemon both keep them so.

#pragma once

#include <kiln/v1/devices.pb.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <unordered_map>

namespace kiln::protocol {

// Counts come from devices, so they must not wrap round.
inline uint64_t saturating_sum(uint64_t a, uint64_t b) { return a + std::min(b, ~a); }

class UsageTally {
 public:
  static constexpr size_t kMaxRecent = 256;
  // A larger one is counted, but not listed.
  static constexpr size_t kMaxMissBytes = 4096;

  UsageTally(const std::string& title, const v1::Target& target);

  // Whether it is of the same title and target.
  bool matches(const v1::Usage& usage) const;
  const std::string& title() const { return totals_.title(); }

  // Its misses become the newest.
  void add(const v1::Usage& usage);
  v1::Usage usage() const;
  // The same, and starts again from nothing.
  v1::Usage take();

 private:
  struct Seen {
    uint64_t count = 0;
    uint64_t turn = 0;
  };

  void list(v1::Miss miss);

  v1::Usage totals_;
  // By the bytes of a Miss without its count.
  std::unordered_map<std::string, Seen> recent_;
  uint64_t turn_ = 0;
};

inline bool is_empty(const v1::Usage& usage) { return usage.hits() == 0 && usage.misses() == 0; }
// Adds one miss, as the newest.
void count_miss(v1::Usage& usage, v1::Miss miss);

}  // namespace kiln::protocol
