// An instance and a device like a captured application's, and what the driver supports.

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <vector>

#include "vulkan/functions.h"
#include "vulkan/registry/schema.h"

namespace kiln::vulkan {

// Thrown with what the driver lacks.
struct Lack : std::runtime_error {
  explicit Lack(const std::string& what) : std::runtime_error("the driver lacks " + what) {}
};

// Throws an internal error, naming `what`, unless the driver succeeded.
void check(VkResult result, const char* what);

// Destroys what it was given, last first.
class Scope {
 public:
  Scope() = default;
  Scope(const Scope&) = delete;
  ~Scope() {
    for (; !ends_.empty(); ends_.pop_back()) ends_.back()();
  }

  void at_end(std::function<void()> end) { ends_.push_back(std::move(end)); }

  template <typename Info, typename Object>
  Object create(VkDevice device,
                VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, Object*),
                void (*destroy)(VkDevice, Object, const VkAllocationCallbacks*),
                const std::type_identity_t<Info>& info) {
    if (make == nullptr) throw Lack("a command that the pipeline's objects need");
    Object object{};
    check(make(device, &info, nullptr, &object), "create an object");
    at_end([=] { destroy(device, object, nullptr); });
    return object;
  }

 private:
  std::vector<std::function<void()>> ends_;
};

class Device {
 public:
  Device(PFN_vkGetInstanceProcAddr entry, uint32_t index, const ProgramInfo& program);

  const DeviceFunctions& vk() const { return *functions_; }
  const VkPhysicalDeviceProperties& properties() const { return properties_; }
  const VkPhysicalDeviceLimits& limits() const { return properties_.limits; }

  // Whether the driver supports it, whatever the application enabled.
  bool has(Need need) const;
  void require(Need need) const;

  VkFormatProperties format(VkFormat format) const;
  bool can_create(const VkImageCreateInfo& image) const;
  // Fills in a structure that extends VkPhysicalDeviceProperties2.
  void query(VkBaseOutStructure* properties) const;
  template <typename Properties>
  Properties query(VkStructureType type) const {
    Properties properties{type};
    query(reinterpret_cast<VkBaseOutStructure*>(&properties));
    return properties;
  }

 private:
  using Names = std::set<std::string, std::less<>>;

  template <typename Function>
  Function find(const char* name) const;

  void create_instance(const ProgramInfo& program);
  void choose_physical_device(uint32_t index);
  void survey();
  Names extensions_for(const ProgramInfo& program) const;
  void create_device(const ProgramInfo& program);

  PFN_vkGetInstanceProcAddr entry_;
  VkInstance instance_ = VK_NULL_HANDLE;
  VkPhysicalDevice physical_ = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties_{};
  Names versions_;
  Names extensions_;
  // Those, with the features and properties.
  Names abilities_;
  std::optional<DeviceFunctions> functions_;
  Scope scope_;
};

}  // namespace kiln::vulkan
