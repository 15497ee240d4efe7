// The device commands that the layer watches. Each is passed on unchanged.

#pragma once

#include <shared_mutex>

#include "vulkan/layer/draws.h"

namespace kiln::vulkan {

// What the layer keeps for each instance or device. The loader starts every dispatchable object
// with a pointer to its table, which a parent and its children share.
template <typename Value>
class ByTable {
 public:
  // Never destroyed, as other threads may still call Vulkan while the process exits.
  static ByTable& all() {
    static auto* const values = new ByTable;
    return *values;
  }

  Value& of(const void* object) {
    const std::shared_lock lock(mutex_);
    return *values_.at(key_of(object));
  }
  void add(const void* object, std::unique_ptr<Value> value) {
    const std::unique_lock lock(mutex_);
    values_[key_of(object)] = std::move(value);
  }
  std::unique_ptr<Value> take(const void* object) {
    const std::unique_lock lock(mutex_);
    return std::move(values_.extract(key_of(object)).mapped());
  }
  void for_each(absl::FunctionRef<void(Value&)> visit) {
    const std::shared_lock lock(mutex_);
    for (const auto& [key, value] : values_) visit(*value);
  }

 private:
  static uintptr_t key_of(const void* object) { return *static_cast<const uintptr_t*>(object); }

  std::shared_mutex mutex_;
  std::map<uintptr_t, std::unique_ptr<Value>> values_;
};

struct WatchedDevice {
  WatchedDevice(PFN_vkGetDeviceProcAddr next_entry, VkDevice device);

  // The hook for a command, or null if this device's are not watched.
  PFN_vkVoidFunction find_hook(std::string_view name) const;

  PFN_vkGetDeviceProcAddr entry;
  // What each hook passes on to.
  std::vector<PFN_vkVoidFunction> next;
  // Absent if nothing is recorded, and if draws are not.
  std::optional<Recorder> recorder;
  std::optional<Draws> draws;
};

}  // namespace kiln::vulkan
