#include "mesa/probe/devices.h"

#include <cstdlib>

#include "mesa/probe/library.h"

#define KILN_VULKAN(name) reinterpret_cast<PFN_##name>(entry(instance, #name))

namespace kiln::mesa {
namespace {

namespace fs = std::filesystem;

std::string loaded_build_id(std::string_view prefix) {
  const std::optional<fs::path> path = loaded_library(prefix);
  return path ? read_library(*path).value_or(LibraryInfo()).build_id : "";
}

std::vector<fs::path> cache_folders(const fs::path& scratch) {
  const fs::path root = scratch / "mesa_shader_cache_sf";
  std::vector<fs::path> folders;
  std::error_code error;
  for (const fs::path& driver : fs::directory_iterator(root, error)) {
    for (const fs::path& gpu : fs::directory_iterator(driver, error))
      folders.push_back(driver.filename() / gpu.filename());
  }
  return folders;
}

bool is_folder_of(const fs::path& folder, const FoundDevice& device, uint32_t device_id) {
  const std::string gpu = folder.filename();
  if (runs_on_cpu(device.kind->driver)) return gpu == "llvmpipe";
  // A GPU's driver id is its build id, and the GPU's name has its id after the last underscore.
  return folder.string().starts_with(device.build_id) &&
         std::strtoull(gpu.c_str() + gpu.rfind('_') + 1, nullptr, 16) == device_id;
}

// A GPU's driver makes its folder as it finds the GPU, and llvmpipe only when it is first used.
void open_and_close(PFN_vkGetInstanceProcAddr entry, VkInstance instance, VkPhysicalDevice handle) {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue};
  VkDevice device = VK_NULL_HANDLE;
  if (KILN_VULKAN(vkCreateDevice)(handle, &info, nullptr, &device) == VK_SUCCESS)
    KILN_VULKAN(vkDestroyDevice)(device, nullptr);
}

FoundDevice examine(PFN_vkGetInstanceProcAddr entry, VkInstance instance, VkPhysicalDevice handle,
                    const fs::path& scratch) {
  VkPhysicalDeviceDrmPropertiesEXT drm{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRM_PROPERTIES_EXT};
  VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES,
                                          &drm};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
  KILN_VULKAN(vkGetPhysicalDeviceProperties2)(handle, &all);
  const VkPhysicalDeviceProperties& core = all.properties;

  FoundDevice device;
  device.identity.set_device_name(core.deviceName);
  device.identity.set_version(driver.driverInfo);
  device.identity.set_version_number(core.driverVersion);
  device.identity.set_pipeline_cache_uuid(
      to_hex({reinterpret_cast<const char*>(core.pipelineCacheUUID), VK_UUID_SIZE}));
  if (drm.hasRender) device.render_node = "/dev/dri/renderD" + std::to_string(drm.renderMinor);

  for (const DriverKind& kind : kDrivers) {
    if (kind.vulkan_id != driver.driverID) continue;
    device.kind = &kind;
    device.build_id = loaded_build_id(kind.library);
    if (device.build_id.empty()) continue;
    if (runs_on_cpu(kind.driver)) {
      device.llvm_build_id = loaded_build_id("libLLVM");
      open_and_close(entry, instance, handle);
    }
    for (const fs::path& folder : cache_folders(scratch)) {
      if (!is_folder_of(folder, device, core.deviceID)) continue;
      device.identity.set_cache_folder(folder.string());
      return device;
    }
  }
  return device;
}

}  // namespace

std::vector<FoundDevice> find_devices(PFN_vkGetInstanceProcAddr entry, const fs::path& scratch) {
  setenv("MESA_SHADER_CACHE_DIR", scratch.c_str(), 1);
  setenv("MESA_SHADER_CACHE_DISABLE", "false", 1);
  setenv("MESA_DISK_CACHE_SINGLE_FILE", "true", 1);

  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  VkInstance instance = VK_NULL_HANDLE;
  if (KILN_VULKAN(vkCreateInstance)(&info, nullptr, &instance) != VK_SUCCESS) return {};

  std::array<VkPhysicalDevice, 64> handles{};
  uint32_t count = handles.size();
  if (KILN_VULKAN(vkEnumeratePhysicalDevices)(instance, &count, handles.data()) < 0) count = 0;
  std::vector<FoundDevice> devices;
  devices.reserve(count);
  for (uint32_t i = 0; i < count; ++i)
    devices.push_back(examine(entry, instance, handles[i], scratch));
  KILN_VULKAN(vkDestroyInstance)(instance, nullptr);
  return devices;
}

}  // namespace kiln::mesa
