// A GPU that answers as a profile says, has memory, and runs nothing.

#pragma once

#include <kiln/v1/driver_profile.pb.h>
#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

namespace kiln::mesa {

class FakeGpu {
 public:
  explicit FakeGpu(v1::KernelDevice device);

  // A new descriptor for its render node.
  int open() const;
  bool is_node(int descriptor) const;
  // As ioctl(2), but returns an error's number.
  int control(unsigned long request, void* argument);

  bool is_on_pci() const { return device_.driver() == "i915"; }
  // Zero if there is no answer.
  uint64_t number(const std::string& question) const;

 private:
  struct Buffer {
    uint64_t offset = 0;
    uint64_t bytes = 0;
  };

  int control_core(unsigned number, void* argument);
  int control_i915(unsigned number, void* argument);
  int control_panthor(unsigned number, void* argument);
  int control_panfrost(unsigned number, void* argument);

  const v1::KernelDevice::Answer* find(const std::string& question) const;
  template <typename Number>
  int tell(const std::string& question, Number& value) const;
  uint32_t allocate(uint64_t bytes);
  void release(uint32_t handle);

  const v1::KernelDevice device_;
  // One sparse file is the node and all of its memory, so mmap(2) works as it stands.
  const int memory_;
  struct stat memory_status_{};

  std::mutex mutex_;
  std::map<uint32_t, Buffer> buffers_;
  uint64_t next_offset_;
  uint32_t next_handle_ = 1;
};

}  // namespace kiln::mesa
