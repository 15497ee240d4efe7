#include "mesa/shim/gpu.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <span>

#include "mesa/kernel_interface.h"

namespace kiln::mesa {
namespace {

// The largest page of any kernel.
constexpr uint64_t kPageBytes = 64 << 10;

// Arguments grow from one kernel to the next, so a request is known by its number alone.
constexpr unsigned number_of(unsigned long request) { return _IOC_NR(request); }

template <typename Argument>
Argument& as(void* argument) {
  return *static_cast<Argument*>(argument);
}

template <typename T>
T* at_address(uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): the kernel's way.
}

// Copies what fits, and gives the whole length.
void tell_text(const std::string& text, char* buffer, __kernel_size_t& length) {
  if (buffer) text.copy(buffer, length);
  length = text.size();
}

}  // namespace

FakeGpu::FakeGpu(v1::KernelDevice device)
    : device_(std::move(device)),
      memory_(memfd_create("kiln-gpu", MFD_CLOEXEC)),
      next_offset_(kPageBytes) {
  if (ftruncate(memory_, panthor::kRegisterOffset + kPageBytes) != 0 ||
      fstat(memory_, &memory_status_) != 0) {
    std::perror("the DRM shim has no memory");
    std::abort();
  }
}

int FakeGpu::open() const { return fcntl(memory_, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); }

bool FakeGpu::is_node(int descriptor) const {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && status.st_ino == memory_status_.st_ino &&
         status.st_dev == memory_status_.st_dev;
}

const v1::KernelDevice::Answer* FakeGpu::find(const std::string& question) const {
  const auto& answers = device_.answers();
  const auto found = std::ranges::find(answers, question, &v1::KernelDevice::Answer::question);
  return found == answers.end() ? nullptr : &*found;
}

uint64_t FakeGpu::number(const std::string& question) const {
  uint64_t value = 0;
  tell(question, value);
  return value;
}

template <typename Number>
int FakeGpu::tell(const std::string& question, Number& value) const {
  const auto* answer = find(question);
  if (!answer) return EINVAL;
  value = static_cast<Number>(answer->number());
  return 0;
}

uint32_t FakeGpu::allocate(uint64_t bytes) {
  bytes = (bytes + kPageBytes - 1) / kPageBytes * kPageBytes;
  buffers_[next_handle_] = {next_offset_, bytes};
  next_offset_ += bytes;
  return next_handle_++;
}

void FakeGpu::release(uint32_t handle) {
  const auto buffer = buffers_.extract(handle);
  if (!buffer) return;
  fallocate(memory_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
            static_cast<off_t>(buffer.mapped().offset), static_cast<off_t>(buffer.mapped().bytes));
}

// What is not named here, such as a submission or a wait, succeeds at once.
int FakeGpu::control(unsigned long request, void* argument) {
  const std::lock_guard lock(mutex_);
  const unsigned number = number_of(request);
  if (number < DRM_COMMAND_BASE || number >= DRM_COMMAND_END) return control_core(number, argument);
  if (device_.driver() == "i915") return control_i915(number, argument);
  if (device_.driver() == "panthor") return control_panthor(number, argument);
  return control_panfrost(number, argument);
}

int FakeGpu::control_core(unsigned number, void* argument) {
  switch (number) {
    case number_of(DRM_IOCTL_VERSION): {
      auto& version = as<drm_version>(argument);
      version.version_major = static_cast<int>(device_.major_version());
      version.version_minor = static_cast<int>(device_.minor_version());
      tell_text(device_.driver(), version.name, version.name_len);
      tell_text("0", version.date, version.date_len);
      tell_text("Kiln's DRM shim", version.desc, version.desc_len);
      return 0;
    }
    case number_of(DRM_IOCTL_GET_CAP): {
      auto& capability = as<drm_get_cap>(argument);
      return tell(capability_name(capability.capability), capability.value);
    }
    case number_of(DRM_IOCTL_SYNCOBJ_CREATE):
      as<drm_syncobj_create>(argument).handle = next_handle_++;
      return 0;
    case number_of(DRM_IOCTL_GEM_CLOSE): release(as<drm_gem_close>(argument).handle); return 0;
    case number_of(DRM_IOCTL_PRIME_HANDLE_TO_FD):
    case number_of(DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD):
      // Success would have the driver close a descriptor that is not its own.
      return ENOSYS;
    default: return 0;
  }
}

int FakeGpu::control_i915(unsigned number, void* argument) {
  switch (number) {
    case number_of(DRM_IOCTL_I915_GETPARAM): {
      const auto& parameter = as<drm_i915_getparam>(argument);
      return tell(parameter_name(parameter.param), *parameter.value);
    }
    case number_of(DRM_IOCTL_I915_QUERY): {
      const auto& query = as<drm_i915_query>(argument);
      auto* items = at_address<drm_i915_query_item>(query.items_ptr);
      for (drm_i915_query_item& item : std::span(items, query.num_items)) {
        const auto* answer = find(query_name(item.query_id));
        if (answer && item.length > 0)
          answer->data().copy(at_address<char>(item.data_ptr), item.length);
        item.length = answer ? static_cast<int32_t>(answer->data().size()) : -EINVAL;
      }
      return 0;
    }
    case number_of(DRM_IOCTL_I915_GEM_GET_APERTURE): {
      auto& aperture = as<drm_i915_gem_get_aperture>(argument);
      tell(kAperture, aperture.aper_available_size);
      return tell(kAperture, aperture.aper_size);
    }
    case number_of(DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM): {
      auto& parameter = as<drm_i915_gem_context_param>(argument);
      return parameter.param == I915_CONTEXT_PARAM_GTT_SIZE ? tell(kAddressSpace, parameter.value)
                                                            : EINVAL;
    }
    // The extended form starts with the same fields.
    case number_of(DRM_IOCTL_I915_GEM_CREATE):
    case number_of(DRM_IOCTL_I915_GEM_CREATE_EXT): {
      auto& buffer = as<drm_i915_gem_create>(argument);
      buffer.handle = allocate(buffer.size);
      return 0;
    }
    case number_of(DRM_IOCTL_I915_GEM_USERPTR):
      as<drm_i915_gem_userptr>(argument).handle = next_handle_++;
      return 0;
    case number_of(DRM_IOCTL_I915_GEM_MMAP_OFFSET): {
      auto& mapping = as<drm_i915_gem_mmap_offset>(argument);
      mapping.offset = buffers_[mapping.handle].offset;
      return 0;
    }
    case number_of(DRM_IOCTL_I915_GEM_MMAP): {
      auto& mapping = as<drm_i915_gem_mmap>(argument);
      void* address = mmap(nullptr, mapping.size, PROT_READ | PROT_WRITE, MAP_SHARED, memory_,
                           static_cast<off_t>(buffers_[mapping.handle].offset + mapping.offset));
      mapping.addr_ptr = reinterpret_cast<uintptr_t>(address);
      return address == MAP_FAILED ? ENOMEM : 0;
    }
    case number_of(DRM_IOCTL_I915_GEM_CONTEXT_CREATE):
      as<drm_i915_gem_context_create>(argument).ctx_id = next_handle_++;
      return 0;
    case number_of(DRM_IOCTL_I915_GEM_VM_CREATE):
      as<drm_i915_gem_vm_control>(argument).vm_id = next_handle_++;
      return 0;
    case number_of(DRM_IOCTL_I915_PERF_OPEN): return ENODEV;
    default: return 0;
  }
}

int FakeGpu::control_panthor(unsigned number, void* argument) {
  switch (number) {
    case number_of(panthor::kQuery): {
      const auto& query = as<panthor::Query>(argument);
      const auto* answer = find(query_name(query.id));
      if (!answer) return EINVAL;
      std::string data = answer->data();
      data.resize(panthor::kAnswerBytes);
      for (const panthor::NamedField& field : panthor::kGpuFields) {
        const uint64_t value = this->number(field.name);
        if (query.id == panthor::kGpuQuery) std::memcpy(&data[field.offset], &value, field.bytes);
      }
      data.copy(at_address<char>(query.pointer), query.size);
      return 0;
    }
    case number_of(panthor::kCreateBuffer): {
      auto& buffer = as<panthor::CreateBuffer>(argument);
      buffer.handle = allocate(buffer.size);
      return 0;
    }
    case number_of(panthor::kMapBuffer): {
      auto& mapping = as<BufferOffset>(argument);
      mapping.offset = buffers_[mapping.handle].offset;
      return 0;
    }
    default: return 0;
  }
}

int FakeGpu::control_panfrost(unsigned number, void* argument) {
  switch (number) {
    case number_of(panfrost::kGetParameter): {
      auto& parameter = as<panfrost::GetParameter>(argument);
      return tell(parameter_name(parameter.id), parameter.value);
    }
    case number_of(panfrost::kCreateBuffer): {
      auto& buffer = as<panfrost::CreateBuffer>(argument);
      buffer.handle = allocate(buffer.size);
      buffer.gpu_address = buffers_[buffer.handle].offset;
      return 0;
    }
    case number_of(panfrost::kMapBuffer): {
      auto& mapping = as<BufferOffset>(argument);
      mapping.offset = buffers_[mapping.handle].offset;
      return 0;
    }
    default: return 0;
  }
}

}  // namespace kiln::mesa
