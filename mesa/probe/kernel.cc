#include "mesa/probe/kernel.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "mesa/kernel_interface.h"

namespace kiln::mesa {
namespace {

// Past the last that any kernel has today, so that a newer one's are recorded too.
constexpr uint32_t kParameters = 80;
constexpr uint32_t kQueries = 12;

// Memory differs between machines of one model, and feeds no compiler.
void even_out_memory(std::string& answer) {
  constexpr uint64_t kSystemBytes = uint64_t{8} << 30;
  drm_i915_memory_region_info info;
  for (size_t at = sizeof(drm_i915_query_memory_regions); at + sizeof info <= answer.size();
       at += sizeof info) {
    std::memcpy(&info, &answer[at], sizeof info);
    if (info.region.memory_class == I915_MEMORY_CLASS_SYSTEM)
      info.probed_size = info.probed_cpu_visible_size = kSystemBytes;
    info.unallocated_size = info.probed_size;
    info.unallocated_cpu_visible_size = info.probed_cpu_visible_size;
    std::memcpy(&answer[at], &info, sizeof info);
  }
}

class Interview {
 public:
  explicit Interview(int node) : node_(node) {}

  v1::KernelDevice run() {
    std::array<char, 64> name{};
    drm_version version{.name_len = name.size() - 1, .name = name.data()};
    if (!ask(DRM_IOCTL_VERSION, version)) return {};
    device_.set_driver(name.data());
    device_.set_major_version(version.version_major);
    device_.set_minor_version(version.version_minor);

    if (device_.driver() == "i915") {
      ask_i915();
    } else if (device_.driver() == "panthor") {
      ask_panthor();
    } else if (device_.driver() == "panfrost") {
      ask_panfrost();
    } else {
      return device_;
    }
    for (const uint64_t id : {DRM_CAP_PRIME, DRM_CAP_SYNCOBJ, DRM_CAP_SYNCOBJ_TIMELINE}) {
      drm_get_cap capability{.capability = id};
      if (ask(DRM_IOCTL_GET_CAP, capability)) note(capability_name(id), capability.value);
    }
    return device_;
  }

 private:
  template <typename Argument>
  bool ask(unsigned long request, Argument& argument) const {
    return TEMP_FAILURE_RETRY(ioctl(node_, request, &argument)) == 0;
  }

  void note(const std::string& question, uint64_t number, const std::string& data = {}) {
    auto& answer = *device_.add_answers();
    answer.set_question(question);
    answer.set_number(number);
    answer.set_data(data);
  }

  void ask_i915() {
    // These say how far firmware has got in loading.
    constexpr uint32_t kProtectedContentStatus = 58;
    for (uint32_t id = 1; id < kParameters; ++id) {
      if (id == I915_PARAM_HUC_STATUS || id == kProtectedContentStatus) continue;
      int value = 0;
      drm_i915_getparam parameter{.param = static_cast<int>(id), .value = &value};
      if (ask(DRM_IOCTL_I915_GETPARAM, parameter))
        note(parameter_name(id), static_cast<uint32_t>(value));
    }
    for (uint32_t id = 1; id < kQueries; ++id) {
      if (id != DRM_I915_QUERY_PERF_CONFIG) query_i915(id);
    }
    drm_i915_gem_get_aperture aperture{};
    if (ask(DRM_IOCTL_I915_GEM_GET_APERTURE, aperture)) note(kAperture, aperture.aper_size);
    drm_i915_gem_context_param space{.param = I915_CONTEXT_PARAM_GTT_SIZE};
    if (ask(DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM, space)) note(kAddressSpace, space.value);
  }

  void query_i915(uint32_t id) {
    drm_i915_query_item item{.query_id = id};
    drm_i915_query query{.num_items = 1, .items_ptr = reinterpret_cast<uintptr_t>(&item)};
    // The first call gives the length.
    if (!ask(DRM_IOCTL_I915_QUERY, query) || item.length <= 0) return;
    std::string answer(item.length, '\0');
    item.data_ptr = reinterpret_cast<uintptr_t>(answer.data());
    if (!ask(DRM_IOCTL_I915_QUERY, query) || item.length <= 0) return;
    if (id == DRM_I915_QUERY_MEMORY_REGIONS) even_out_memory(answer);
    note(query_name(id), 0, answer);
  }

  void ask_panthor() {
    for (uint32_t id = 0; id < kQueries; ++id) {
      std::string answer(panthor::kAnswerBytes, '\0');
      panthor::Query query{id, panthor::kAnswerBytes, reinterpret_cast<uintptr_t>(answer.data())};
      if (!ask(panthor::kQuery, query)) continue;
      // The clock's frequency comes first, and then the time.
      if (id == panthor::kClockQuery) answer.resize(sizeof(uint64_t));
      if (id == panthor::kGpuQuery) take_named_fields(answer);
      answer.erase(answer.find_last_not_of('\0') + 1);
      note(query_name(id), 0, answer);
    }
  }

  void take_named_fields(std::string& answer) {
    for (const panthor::NamedField& field : panthor::kGpuFields) {
      uint64_t value = 0;
      std::memcpy(&value, &answer[field.offset], field.bytes);
      std::memset(&answer[field.offset], 0, field.bytes);
      note(field.name, value);
    }
  }

  void ask_panfrost() {
    for (uint32_t id = 0; id < kParameters; ++id) {
      panfrost::GetParameter parameter{.id = id};
      if (id != panfrost::kClockParameter && ask(panfrost::kGetParameter, parameter))
        note(parameter_name(id), parameter.value);
    }
  }

  const int node_;
  v1::KernelDevice device_;
};

}  // namespace

v1::KernelDevice ask_kernel(const std::filesystem::path& render_node) {
  // The call that Mesa makes, so that a shim answers both alike.
  const int node = open64(render_node.c_str(), O_RDWR | O_CLOEXEC);
  if (node < 0) return {};
  v1::KernelDevice device = Interview(node).run();
  close(node);
  return device;
}

}  // namespace kiln::mesa
