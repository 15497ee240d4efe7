#include "server/ops/target_names.h"

#include <absl/strings/escaping.h>
#include <kiln/v1/mesa.pb.h>

#include "cache/key.h"
#include "cache/store.h"
#include "mesa/drivers.h"

namespace kiln::ops {
namespace {

constexpr size_t kMaxKnown = 4096;

std::string own_driver(const v1::Target& target) {
  if (target.opencl()) return "Kiln OpenCL";
  if (target.has_mali()) return "Kiln Mali";
  return target.has_intel() ? "Kiln Intel" : "Kiln CPU";
}

std::optional<TargetName> look_up(const cache::Store& store, const cache::Title& title,
                                  const v1::Target& target) {
  if (!target.has_mesa()) return TargetName{cache::describe_target(target), own_driver(target)};
  const auto registration = store.find_record<v1::Registration>(
      cache::Table::kDriverProfiles, title, absl::BytesToHexString(target.mesa().profile()));
  if (!registration) return std::nullopt;
  const v1::DriverProfile& profile = registration->profile();
  const mesa::DriverKind* const kind = mesa::kind_of(profile.driver());
  if (kind == nullptr) return std::nullopt;
  return TargetName{profile.identity().device_name(),
                    std::string(kind->name) + ", " + profile.identity().version()};
}

}  // namespace

TargetName TargetNames::name(const cache::Title& title, const v1::Target& target) const {
  const std::pair key(target.has_mesa() ? title : cache::Title(), target.SerializeAsString());
  std::unique_lock lock(mutex_);
  if (const auto known = known_.find(key); known != known_.end()) return known->second;
  lock.unlock();

  const std::optional<TargetName> name = look_up(store_, title, target);
  if (!name) return {"unregistered profile", "Mesa"};
  lock.lock();
  if (known_.size() >= kMaxKnown) known_.clear();
  return known_[key] = *name;
}

std::string TargetNames::id(const cache::Title& title, const v1::Target& target) const {
  return target.has_mesa() ? cache::describe_target(target) : name(title, target).target;
}

}  // namespace kiln::ops
