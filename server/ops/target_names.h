// What people call targets, and the drivers that use them.

#pragma once

#include <kiln/v1/compile.pb.h>

#include <map>
#include <mutex>
#include <string>

#include "cache/title.h"

namespace kiln::cache {
class Store;
}

namespace kiln::ops {

struct TargetName {
  // Such as "mali-g610" and "Kiln Mali", or "Mali-G610 MC4" and "PanVK, Mesa 26.1.6".
  std::string target;
  std::string driver;

  auto operator<=>(const TargetName&) const = default;
};

// For any number of threads. Targets have their defaults filled in.
class TargetNames {
 public:
  explicit TargetNames(const cache::Store& store) : store_(store) {}

  // The first time, this reads a Mesa target's profile from the store.
  TargetName name(const cache::Title& title, const v1::Target& target) const;
  // Unlike the name, it differs between any two targets.
  std::string id(const cache::Title& title, const v1::Target& target) const;

 private:
  const cache::Store& store_;
  mutable std::mutex mutex_;
  // By the target's bytes, and for Mesa by the title too.
  mutable std::map<std::pair<cache::Title, std::string>, TargetName> known_;
};

}  // namespace kiln::ops
