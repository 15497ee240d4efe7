// Preloaded, this shows a process the GPU of a profile, or its number of CPUs, and no other.

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <xf86drm.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "mesa/kernel_interface.h"
#include "mesa/shim/gpu.h"
#include "mesa/shim/interpose.h"

namespace kiln::mesa {
namespace {

constexpr std::string_view kNode = "/dev/dri/renderD128";
constexpr unsigned kNodeMajor = 226;
constexpr unsigned kNodeMinor = 128;
constexpr uint16_t kIntel = 0x8086;

// These are never destroyed, as a driver's threads may outlast main.
const v1::DriverProfile& profile() {
  static const auto& loaded = *[] {
    const char* path = std::getenv(kProfileVariable);
    std::ostringstream bytes;
    auto* parsed = new v1::DriverProfile;
    if (path && bytes << std::ifstream(path).rdbuf() && parsed->ParseFromString(bytes.str()))
      return parsed;
    std::fprintf(stderr, "%s does not name a driver profile\n", kProfileVariable);
    std::_Exit(EXIT_FAILURE);
  }();
  return loaded;
}

FakeGpu* gpu() {
  static FakeGpu* const made = profile().has_kernel() ? new FakeGpu(profile().kernel()) : nullptr;
  return made;
}

bool is_node(const char* path) { return path == kNode && gpu(); }
bool is_node(int descriptor) { return gpu() && gpu()->is_node(descriptor); }

// libdrm's description of the GPU, which it would have read from /sys.
class Listing {
 public:
  explicit Listing(const FakeGpu& gpu)
      : pci_{.vendor_id = kIntel,
             .device_id = static_cast<uint16_t>(gpu.number(parameter_name(I915_PARAM_CHIPSET_ID))),
             .revision_id = static_cast<uint8_t>(gpu.number(parameter_name(I915_PARAM_REVISION)))} {
    nodes_.fill(node_.data());
    if (!gpu.is_on_pci()) return;
    device_.bustype = DRM_BUS_PCI;
    device_.businfo.pci = &pci_bus_;
    device_.deviceinfo.pci = &pci_;
  }

  drmDevice* device() { return &device_; }

 private:
  std::string node_{kNode};
  std::array<char*, DRM_NODE_MAX> nodes_{};
  drmPciBusInfo pci_bus_{.dev = 2};
  drmPciDeviceInfo pci_;
  drmPlatformBusInfo platform_bus_{"/gpu"};
  char* no_names_ = nullptr;
  drmPlatformDeviceInfo platform_{&no_names_};
  drmDevice device_{.nodes = nodes_.data(),
                    .available_nodes = 1 << DRM_NODE_RENDER,
                    .bustype = DRM_BUS_PLATFORM,
                    .businfo = {.platform = &platform_bus_},
                    .deviceinfo = {.platform = &platform_}};
};

drmDevice* listed_device() {
  static auto* const listing = new Listing(*gpu());
  return listing->device();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are libdrm's.
KILN_INTERPOSED int drmGetDevices2(uint32_t, drmDevicePtr* devices, int room) {
  if (!gpu()) return 0;
  if (devices && room > 0) *devices = listed_device();
  return 1;
}

KILN_INTERPOSED int drmGetDevice2(int descriptor, uint32_t, drmDevicePtr* device) {
  if (!is_node(descriptor)) return -ENODEV;
  *device = listed_device();
  return 0;
}

KILN_INTERPOSED void drmFreeDevice(drmDevicePtr*) {}
KILN_INTERPOSED void drmFreeDevices(drmDevicePtr*, int) {}
// NOLINTEND(readability-identifier-naming)

KILN_INTERPOSED int open64(const char* path, int flags, ...) {
  mode_t mode = 0;
  KILN_ARGUMENT_AFTER(flags, mode);
  return is_node(path) ? gpu()->open() : KILN_NEXT(open64)(path, flags, mode);
}

KILN_INTERPOSED int stat64(const char* path, struct ::stat64* status) noexcept {
  if (!is_node(path)) return KILN_NEXT(stat64)(path, status);
  *status = {};
  status->st_mode = S_IFCHR | 0666;
  status->st_rdev = makedev(kNodeMajor, kNodeMinor);
  return 0;
}

KILN_INTERPOSED int ioctl(int descriptor, unsigned long request, ...) noexcept {
  void* argument = nullptr;
  KILN_ARGUMENT_AFTER(request, argument);
  if (_IOC_TYPE(request) != DRM_IOCTL_BASE || !is_node(descriptor))
    return KILN_NEXT(ioctl)(descriptor, request, argument);
  const int error = gpu()->control(request, argument);
  if (error == 0) return 0;
  errno = error;
  return -1;
}

// llvmpipe hashes both counts of CPUs into its keys, though its code depends on neither.
KILN_INTERPOSED int sched_getaffinity(pid_t process, size_t bytes, cpu_set_t* cpus) noexcept {
  if (!profile().has_processor()) return KILN_NEXT(sched_getaffinity)(process, bytes, cpus);
  CPU_ZERO_S(bytes, cpus);
  for (uint32_t cpu = 0; cpu < profile().processor().usable_count(); ++cpu)
    CPU_SET_S(cpu, bytes, cpus);
  return 0;
}

KILN_INTERPOSED long sysconf(int name) noexcept {
  if (name == _SC_NPROCESSORS_CONF && profile().has_processor())
    return profile().processor().configured_count();
  return KILN_NEXT(sysconf)(name);
}

}  // namespace kiln::mesa
