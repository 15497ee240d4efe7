// VK_LAYER_KILN_capture: its place in the loader's chains of instances and devices.

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <unistd.h>
#include <vulkan/vk_layer.h>

#include <cerrno>
#include <nlohmann/json.hpp>
#include <random>

#include "vulkan/fossilize_forms.h"
#include "vulkan/layer/hooks.h"
#include "vulkan/layer/names.h"

namespace kiln::vulkan {
namespace {

struct WatchedInstance {
  template <typename Function>
  Function find(const char* name) const {
    return reinterpret_cast<Function>(entry(instance, name));
  }

  PFN_vkGetInstanceProcAddr entry;
  VkInstance instance;
  Json application;
  // The loader's own entry would start again at the top of the chain, were this asked for later.
  PFN_vkGetPhysicalDeviceProperties get_properties =
      find<PFN_vkGetPhysicalDeviceProperties>("vkGetPhysicalDeviceProperties");
  PFN_vkDestroyInstance destroy = find<PFN_vkDestroyInstance>("vkDestroyInstance");
};

// Takes this layer's link off the loader's list, which leaves the next layer's first.
template <typename Links, typename Info>
auto take_link(const Info& info, VkStructureType type) {
  for (const VkBaseInStructure& link : Chain(info)) {
    auto& links = const_cast<Links&>(reinterpret_cast<const Links&>(link));
    if (link.sType == type && links.function == VK_LAYER_LINK_INFO)
      return std::exchange(links.u.pLayerInfo, links.u.pLayerInfo->pNext);
  }
  return decltype(Links::u.pLayerInfo){};
}

// As Mesa finds it. Under Wine the path has backslashes, and Chromium puts its arguments after it.
std::string executable_name() {
  std::error_code error;
  const std::string real = std::filesystem::canonical("/proc/self/exe", error);
  std::string path = program_invocation_name;
  if (!error && path.starts_with(real)) path = real;
  return path.substr(path.find_last_of("/\\") + 1);
}

Json describe_program(const WatchedInstance& instance, const VkDeviceCreateInfo& info) {
  Json program = {{"applicationInfo", instance.application},
                  {"executable", executable_name()},
                  {"isComplete", VK_TRUE}};
  std::set<std::string> features;
  const auto add = [&](const FeatureGroup& group, const VkBool32* flags) {
    for (size_t i = 0; i < group.names.size(); ++i) {
      if (flags[i]) features.insert(group.names[i]);
    }
  };
  if (info.pEnabledFeatures) add(feature_groups()[0], &info.pEnabledFeatures->robustBufferAccess);
  for (const VkBaseInStructure& link : Chain(info)) {
    if (const FeatureGroup* group = find_feature_group(link.sType)) {
      add(*group, feature_flags(&link, *group).data());
    } else if (!is_device_option(link.sType)) {
      program["pNext"].push_back(unrecorded(link.sType));
    }
  }
  const auto extensions = span_of(info.ppEnabledExtensionNames, info.enabledExtensionCount);
  program["extensions"] = std::set<std::string>(extensions.begin(), extensions.end());
  program["features"] = features;
  return program;
}

std::filesystem::path new_capture(const char* folder) {
  std::string stem = executable_name().substr(0, 64);
  std::ranges::replace_if(stem, [](uint8_t letter) { return !absl::ascii_isalnum(letter); }, '_');
  std::random_device random;
  const Handle number{uint64_t{random()} << 32 | random()};
  return std::filesystem::absolute(folder) / absl::StrCat(stem, "-", spell(number), ".foz");
}

// Few applications destroy their device before they exit.
void flush_at_exit() {
  static const pid_t recording = getpid();
  // A forked child has none of the threads that write.
  [[maybe_unused]] static const int once = std::atexit([] {
    if (getpid() != recording) return;
    ByTable<WatchedDevice>::all().for_each([](const WatchedDevice& device) {
      if (device.recorder) device.recorder->flush();
    });
  });
}

void start_recording(WatchedDevice& device, const WatchedInstance& instance,
                     VkPhysicalDevice physical, const VkDeviceCreateInfo& info) {
  const char* folder = secure_getenv(kCaptureFolderVariable);
  if (folder == nullptr || *folder == '\0') return;
  try {
    device.recorder.emplace(new_capture(folder),
                            application_entry(describe_program(instance, info), info));
  } catch (const std::exception&) {
    return;
  }
  flush_at_exit();
  VkPhysicalDeviceProperties properties{};
  instance.get_properties(physical, &properties);
  if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) device.draws.emplace(*device.recorder);
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                         VkInstance* instance) {
  const auto* link =
      take_link<VkLayerInstanceCreateInfo>(*info, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
  if (link == nullptr) return VK_ERROR_INITIALIZATION_FAILED;
  const PFN_vkGetInstanceProcAddr entry = link->pfnNextGetInstanceProcAddr;
  const VkResult result = reinterpret_cast<PFN_vkCreateInstance>(
      entry(nullptr, "vkCreateInstance"))(info, allocator, instance);
  if (result != VK_SUCCESS) return result;
  VkApplicationInfo application =
      info->pApplicationInfo ? *info->pApplicationInfo : VkApplicationInfo{};
  application.pNext = nullptr;
  ByTable<WatchedInstance>::all().add(
      *instance,
      std::make_unique<WatchedInstance>(
          entry, *instance, encode(VK_STRUCTURE_TYPE_APPLICATION_INFO, &application, {})));
  return result;
}

void destroy_instance(VkInstance instance, const VkAllocationCallbacks* allocator) {
  if (instance != VK_NULL_HANDLE)
    ByTable<WatchedInstance>::all().take(instance)->destroy(instance, allocator);
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* device) {
  const auto* link =
      take_link<VkLayerDeviceCreateInfo>(*info, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  if (link == nullptr) return VK_ERROR_INITIALIZATION_FAILED;
  const WatchedInstance& instance = ByTable<WatchedInstance>::all().of(physical);
  const PFN_vkGetDeviceProcAddr entry = link->pfnNextGetDeviceProcAddr;
  const VkResult result = reinterpret_cast<PFN_vkCreateDevice>(link->pfnNextGetInstanceProcAddr(
      instance.instance, "vkCreateDevice"))(physical, info, allocator, device);
  if (result != VK_SUCCESS) return result;
  auto watched = std::make_unique<WatchedDevice>(entry, *device);
  start_recording(*watched, instance, physical, *info);
  ByTable<WatchedDevice>::all().add(*device, std::move(watched));
  return result;
}

void destroy_device(VkDevice device, const VkAllocationCallbacks* allocator) {
  if (device == VK_NULL_HANDLE) return;
  const std::unique_ptr<WatchedDevice> watched = ByTable<WatchedDevice>::all().take(device);
  reinterpret_cast<PFN_vkDestroyDevice>(watched->entry(device, "vkDestroyDevice"))(device,
                                                                                   allocator);
}

template <typename Function>
PFN_vkVoidFunction erased(Function* function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

PFN_vkVoidFunction find_device_function(VkDevice device, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkGetDeviceProcAddr") return erased(find_device_function);
  if (wanted == "vkDestroyDevice") return erased(destroy_device);
  const WatchedDevice& watched = ByTable<WatchedDevice>::all().of(device);
  const PFN_vkVoidFunction next = watched.entry(device, name);
  const PFN_vkVoidFunction hook = next != nullptr ? watched.find_hook(wanted) : nullptr;
  return hook != nullptr ? hook : next;
}

PFN_vkVoidFunction find_instance_function(VkInstance instance, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkGetInstanceProcAddr") return erased(find_instance_function);
  if (wanted == "vkGetDeviceProcAddr") return erased(find_device_function);
  if (wanted == "vkCreateInstance") return erased(create_instance);
  if (wanted == "vkDestroyInstance") return erased(destroy_instance);
  if (wanted == "vkCreateDevice") return erased(create_device);
  if (instance == VK_NULL_HANDLE) return nullptr;
  return ByTable<WatchedInstance>::all().of(instance).entry(instance, name);
}

}  // namespace
}  // namespace kiln::vulkan

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] VkResult vkNegotiateLoaderLayerInterfaceVersion(
    VkNegotiateLayerInterface* interface) {
  constexpr uint32_t kVersion = 2;
  if (interface->loaderLayerInterfaceVersion < kVersion) return VK_ERROR_INITIALIZATION_FAILED;
  interface->loaderLayerInterfaceVersion = kVersion;
  interface->pfnGetInstanceProcAddr = kiln::vulkan::find_instance_function;
  interface->pfnGetDeviceProcAddr = kiln::vulkan::find_device_function;
  interface->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}
