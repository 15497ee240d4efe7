// The unified return buffer, as the threads before the fragment stage see it.

#pragma once

#include <span>
#include <vector>

#include "compiler_core/targets/intel/simulator/units.h"

namespace kiln::intel::simulator {

class Urb : public Units {
 public:
  using Units::Units;

  enum class Use : uint8_t { kInput, kOutput };
  // Returns its handle. An output starts as zeros, which is what a job gives for the unwritten.
  uint32_t allocate(Use use, uint32_t slots);
  std::span<uint32_t> words(uint32_t handle) { return entry(handle).words; }
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    Use use;
    std::vector<uint32_t> words;
  };

  Entry& entry(uint32_t handle);
  void write_vertices(const SentMessage& sent, const VertexWrite& write);
  void receive_for_stage(const SentMessage& sent) override;

  std::vector<Entry> entries_;
};

}  // namespace kiln::intel::simulator
