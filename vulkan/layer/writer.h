// Appends to a capture on a thread of its own, so that the application never waits for a disk.

#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "vulkan/foz.h"

namespace kiln::vulkan {

// The file is made with the first entry, and is locked with flock(2) for as long as it may grow.
class Writer {
 public:
  struct Entry {
    FozName name;
    // The text of the object, or of the whole entry if it has no group.
    const char* group = nullptr;
    std::string json;
    // A module has this instead.
    std::string code;

    size_t bytes() const { return json.size() + code.size(); }
  };

  struct Limits {
    size_t queue_bytes = size_t{64} << 20;
    uint64_t file_bytes = uint64_t{1} << 30;
  };

  Writer(std::filesystem::path file, const Limits& limits);
  ~Writer();

  // False while the queue is too long, and for good once the file has failed or is full. Standard
  // error is told of each once.
  bool admits(size_t bytes);
  void append(Entry entry);

  // Waits for the queue to empty, but not for long.
  void flush() const;

 private:
  class Queue;

  // The thread has a share, as it may outlast this.
  std::shared_ptr<Queue> queue_;
};

}  // namespace kiln::vulkan
