// What a profile records of a GPU's kernel driver. The probe asks these questions, and the shim
// answers them.

#pragma once

#include <drm.h>
#include <i915_drm.h>

#include <array>
#include <cstdint>
#include <string>

namespace kiln::mesa {

// The names of questions.
inline std::string capability_name(uint64_t id) { return "capability." + std::to_string(id); }
inline std::string parameter_name(uint64_t id) { return "param." + std::to_string(id); }
inline std::string query_name(uint64_t id) { return "query." + std::to_string(id); }
inline constexpr const char* kAperture = "aperture";
inline constexpr const char* kAddressSpace = "address_space";

// Debian's libdrm has no headers for Mali, so here is the little of its two interfaces that is
// used.
template <typename Argument>
constexpr unsigned long driver_request(unsigned number) {
  return DRM_IOWR(DRM_COMMAND_BASE + number, Argument);
}

struct BufferOffset {
  uint32_t handle;
  uint32_t flags;
  uint64_t offset;
};

namespace panfrost {

struct CreateBuffer {
  uint32_t size;
  uint32_t flags;
  uint32_t handle;
  uint32_t pad;
  uint64_t gpu_address;
};

struct GetParameter {
  uint32_t id;
  uint32_t pad;
  uint64_t value;
};

inline constexpr auto kCreateBuffer = driver_request<CreateBuffer>(2);
inline constexpr auto kMapBuffer = driver_request<BufferOffset>(3);
inline constexpr auto kGetParameter = driver_request<GetParameter>(4);
inline constexpr uint32_t kClockParameter = 41;

}  // namespace panfrost

namespace panthor {

struct Query {
  uint32_t id;
  uint32_t size;
  uint64_t pointer;
};

struct CreateBuffer {
  uint64_t size;
  uint32_t flags;
  uint32_t vm;
  uint32_t handle;
  uint32_t pad;
};

inline constexpr auto kQuery = driver_request<Query>(0);
inline constexpr auto kCreateBuffer = driver_request<CreateBuffer>(5);
inline constexpr auto kMapBuffer = driver_request<BufferOffset>(6);
inline constexpr uint32_t kGpuQuery = 0;
inline constexpr uint32_t kClockQuery = 2;
// More than any query's answer.
inline constexpr size_t kAnswerBytes = 256;
// Where a driver maps one of the GPU's registers.
inline constexpr uint64_t kRegisterOffset = uint64_t{1} << 56;

// What people look for in the answer to kGpuQuery is taken out of it, and given a name.
struct NamedField {
  const char* name;
  size_t offset;
  size_t bytes;
};
inline constexpr std::array kGpuFields = {NamedField{"gpu_id", 0, 4},
                                          NamedField{"core_mask", 72, 8}};

}  // namespace panthor
}  // namespace kiln::mesa
