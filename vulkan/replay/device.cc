#include "vulkan/replay/device.h"

#include <algorithm>
#include <cstring>
#include <list>

#include "compiler_core/support/refusal.h"

#define KILN_FIND(name) find<PFN_##name>(#name)

namespace kiln::vulkan {
namespace {

std::vector<std::string_view> choices_of(Need need) {
  std::vector<std::string_view> choices;
  for (size_t end = 0; !need.empty(); need.remove_prefix(std::min(end + 1, need.size()))) {
    end = std::min(need.find('|'), need.size());
    choices.push_back(need.substr(0, end));
  }
  return choices;
}

template <typename Names>
bool is_met(Need need, const Names& names) {
  return need.empty() || std::ranges::any_of(choices_of(need), [&](std::string_view name) {
           return names.contains(name);
         });
}

template <typename Item, typename Function, typename... Arguments>
std::vector<Item> list_of(Function function, Arguments... arguments) {
  uint32_t count = 0;
  check(function(arguments..., &count, nullptr), "list what it has");
  std::vector<Item> items(count);
  check(function(arguments..., &count, items.data()), "list what it has");
  items.resize(count);
  return items;
}

// A zeroed structure whose type is known only by its size.
class Blank {
 public:
  Blank(VkStructureType type, size_t bytes) : units_(bytes / sizeof(VkBaseOutStructure) + 1) {
    units_[0].sType = type;
  }
  explicit Blank(const FeatureGroup& group)
      : Blank(group.type, sizeof(VkBaseOutStructure) + group.names.size() * sizeof(VkBool32)) {}

  VkBaseOutStructure* get() { return units_.data(); }

 private:
  std::vector<VkBaseOutStructure> units_;
};

bool is_among(std::string_view name, const char* const* names, uint32_t count) {
  return std::ranges::count(span_of(names, count), name) != 0;
}

// Fossilize records the features that change compiled code, and no others. For its captures the
// rest are all enabled, as any pipeline may need them.
bool wants_feature(const ProgramInfo& program, std::string_view name) {
  if (name == "pipelineCreationCacheControl") return true;
  if (is_among(name, program.ppFeatures, program.featureCount)) return true;
  const auto records = [&](const FeatureGroup& group) {
    return group.is_in_fossilize && std::ranges::count(group.names, name) != 0;
  };
  return !program.isComplete && name != "robustBufferAccess" && name != "protectedMemory" &&
         name.find("CaptureReplay") == name.npos && std::ranges::none_of(feature_groups(), records);
}

}  // namespace

void check(VkResult result, const char* what) {
  if (result != VK_SUCCESS)
    internal_error(std::string("the driver could not ") + what + ": VkResult " +
                   std::to_string(result));
}

Device::Device(PFN_vkGetInstanceProcAddr entry, uint32_t index, const ProgramInfo& program)
    : entry_(entry) {
  create_instance(program);
  choose_physical_device(index);
  survey();
  create_device(program);
}

template <typename Function>
Function Device::find(const char* name) const {
  const PFN_vkVoidFunction found = entry_(instance_, name);
  if (found == nullptr) throw Lack(name);
  return reinterpret_cast<Function>(found);
}

void Device::create_instance(const ProgramInfo& program) {
  // Mesa picks workarounds by the names and their versions. The API's version only hides commands.
  VkApplicationInfo application = program.applicationInfo;
  application.apiVersion = VK_HEADER_VERSION_COMPLETE;
  std::vector<const char*> extensions;
  for (const auto& offered :
       list_of<VkExtensionProperties>(KILN_FIND(vkEnumerateInstanceExtensionProperties), nullptr)) {
    for (const char* wanted :
         {VK_KHR_SURFACE_EXTENSION_NAME, VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME}) {
      if (std::strcmp(offered.extensionName, wanted) == 0) extensions.push_back(wanted);
    }
  }
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application,
                                  .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                  .ppEnabledExtensionNames = extensions.data()};
  check(KILN_FIND(vkCreateInstance)(&info, nullptr, &instance_), "create an instance");
  scope_.at_end([this, destroy = KILN_FIND(vkDestroyInstance)] { destroy(instance_, nullptr); });
}

void Device::choose_physical_device(uint32_t index) {
  const auto devices = list_of<VkPhysicalDevice>(KILN_FIND(vkEnumeratePhysicalDevices), instance_);
  if (index >= devices.size()) {
    internal_error("there is no Vulkan device " + std::to_string(index) + "; the driver has " +
                   std::to_string(devices.size()));
  }
  physical_ = devices[index];
  KILN_FIND(vkGetPhysicalDeviceProperties)(physical_, &properties_);
}

void Device::survey() {
  const uint32_t version = std::min(properties_.apiVersion, VK_HEADER_VERSION_COMPLETE);
  for (uint32_t minor = 0; minor <= VK_API_VERSION_MINOR(version); ++minor)
    versions_.insert("VK_VERSION_1_" + std::to_string(minor));
  for (const auto& extension : list_of<VkExtensionProperties>(
           KILN_FIND(vkEnumerateDeviceExtensionProperties), physical_, nullptr)) {
    extensions_.insert(extension.extensionName);
  }
  abilities_ = versions_;
  abilities_.insert(extensions_.begin(), extensions_.end());

  const auto get_features = KILN_FIND(vkGetPhysicalDeviceFeatures2);
  for (const FeatureGroup& group : feature_groups()) {
    const bool is_first = group.type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
    if (!is_first && !has(group.need)) continue;
    Blank answer(group);
    VkPhysicalDeviceFeatures2 first{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, answer.get()};
    get_features(physical_,
                 is_first ? reinterpret_cast<VkPhysicalDeviceFeatures2*>(answer.get()) : &first);
    for (size_t i = 0; i < group.names.size(); ++i) {
      if (feature_flags(answer.get(), group)[i]) abilities_.insert(group.names[i]);
    }
  }
  for (const PropertyBit& bit : property_bits()) {
    Blank answer(bit.type, bit.structure_size);
    query(answer.get());
    uint32_t word = 0;
    std::memcpy(&word, reinterpret_cast<const char*>(answer.get()) + bit.offset, sizeof word);
    if ((word & bit.mask) != 0) abilities_.insert(bit.name);
  }
}

Device::Names Device::extensions_for(const ProgramInfo& program) const {
  Names wanted(program.ppExtensions, program.ppExtensions + program.extensionCount);
  if (!program.isComplete) {
    wanted.insert(plain_extensions().begin(), plain_extensions().end());
    // Merely enabling these changes some drivers' code.
    for (const FeatureGroup& group : feature_groups()) {
      const auto wants = [&](const char* name) { return wants_feature(program, name); };
      if (!group.is_in_fossilize || std::ranges::any_of(group.names, wants)) continue;
      for (const std::string_view name : choices_of(group.need)) wanted.erase(std::string(name));
    }
  }
  wanted.insert(VK_EXT_PIPELINE_CREATION_CACHE_CONTROL_EXTENSION_NAME);
  std::erase_if(wanted, [&](const std::string& name) { return !extensions_.contains(name); });
  return wanted;
}

void Device::create_device(const ProgramInfo& program) {
  const Names extensions = extensions_for(program);
  std::vector<const char*> names;
  for (const std::string& name : extensions) names.push_back(name.c_str());

  // A feature that was promoted is in two groups, and Vulkan allows only one of them.
  std::list<Blank> groups;
  std::set<std::string_view> enabled;
  for (const FeatureGroup& group : feature_groups()) {
    if (!groups.empty() && !is_met(group.need, versions_) && !is_met(group.need, extensions))
      continue;
    Blank blank(group);
    const size_t before = enabled.size();
    for (size_t i = 0; i < group.names.size(); ++i) {
      const char* name = group.names[i];
      feature_flags(blank.get(), group)[i] =
          abilities_.contains(name) && wants_feature(program, name) && enabled.insert(name).second;
    }
    if (!groups.empty() && enabled.size() == before) continue;
    if (!groups.empty()) groups.back().get()->pNext = blank.get();
    groups.push_back(std::move(blank));
  }

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = groups.front().get(),
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(names.size()),
                                .ppEnabledExtensionNames = names.data()};
  VkDevice device = VK_NULL_HANDLE;
  check(KILN_FIND(vkCreateDevice)(physical_, &info, nullptr, &device), "create a device");
  functions_ = DeviceFunctions{KILN_FIND(vkGetDeviceProcAddr), device};
  scope_.at_end([this] { vk().DestroyDevice(vk().device, nullptr); });
}

bool Device::has(Need need) const { return is_met(need, abilities_); }

void Device::require(Need need) const {
  if (has(need)) return;
  std::string names;
  for (const std::string_view name : choices_of(need))
    names.append(names.empty() ? "" : " or ").append(name);
  throw Lack(names);
}

VkFormatProperties Device::format(VkFormat format) const {
  VkFormatProperties properties{};
  KILN_FIND(vkGetPhysicalDeviceFormatProperties)(physical_, format, &properties);
  return properties;
}

bool Device::can_create(const VkImageCreateInfo& image) const {
  VkImageFormatProperties most{};
  const auto is_within = [](uint32_t given, uint32_t limit) {
    return given >= 1 && given <= limit;
  };
  return KILN_FIND(vkGetPhysicalDeviceImageFormatProperties)(
             physical_, image.format, image.imageType, image.tiling, image.usage, image.flags,
             &most) == VK_SUCCESS &&
         is_within(image.extent.width, most.maxExtent.width) &&
         is_within(image.extent.height, most.maxExtent.height) &&
         is_within(image.extent.depth, most.maxExtent.depth) &&
         is_within(image.mipLevels, most.maxMipLevels) &&
         is_within(image.arrayLayers, most.maxArrayLayers) &&
         (image.samples & most.sampleCounts) != 0;
}

void Device::query(VkBaseOutStructure* properties) const {
  VkPhysicalDeviceProperties2 first{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, properties};
  KILN_FIND(vkGetPhysicalDeviceProperties2)(physical_, &first);
}

}  // namespace kiln::vulkan
