// An execution unit and its data port: hardware state in, hardware state out. It knows nothing of
// Kiln's artifacts, so it runs any compiler's code.

#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "compiler_core/exec/address_space.h"
#include "compiler_core/exec/lane_set.h"
#include "compiler_core/targets/intel/isa/messages.h"

namespace kiln::intel::simulator {

using RegisterWords = std::array<uint32_t, 8>;

struct Step;

// A program, decoded and checked once.
class Code {
 public:
  // Throws a Refusal that names an instruction which breaks a rule.
  Code(Generation generation, std::string_view bytes);
  Code(Code&&) noexcept;
  ~Code();

  Generation generation() const { return generation_; }
  std::span<const Step> steps() const;

 private:
  Generation generation_;
  std::vector<Step> steps_;
};

struct SurfaceState {
  enum class Kind : uint8_t {
    kUnset,    // To use it is a fault.
    kNull,     // Reads as zero, and drops writes.
    kBuffer,   // Bytes for the data port, which treats those past the end as it does kNull.
    kScratch,  // The heap of scratch spaces, of which a thread may touch only its own.
    kImage,    // For the sampler and typed messages alone. A texel buffer is one too.
  };

  Kind kind = Kind::kUnset;
  // A buffer's, in the address space.
  uint64_t address = 0;
  uint64_t bytes = 0;
  // Which of its images the driver means. The machine does not read it.
  uint32_t image = 0;
};

// A bindless handle is a state's offset in its heap.
inline constexpr uint32_t kSurfaceStateBytes = 64;

// All that a draw or a dispatch sets up. Sampler states are the business of `SharedFunctions`.
struct Environment {
  // The state that a message names, by its binding table index or its bindless handle. Throws a
  // Refusal if there is none.
  const SurfaceState& surface(SurfaceIndex index, const Send& send) const;

  exec::AddressSpace memory;
  std::vector<SurfaceState> binding_table;
  std::vector<SurfaceState> bindless_surfaces;
  // For each workgroup.
  uint32_t shared_bytes = 0;
  // For each thread: what scratch and 32-bit stateless messages reach, through r0.5.
  uint32_t scratch_bytes = 0;
  // Instructions that threads may still execute.
  uint64_t steps_left = uint64_t{1} << 32;
  // Gen12 drops an instruction that has no channels, with its wait for a token. Intel's tools take
  // that to hold of the instruction's own channels, and Mesa only of the whole thread's.
  bool drops_only_in_idle_threads = false;
};

// A send, as the unit that it goes to sees it.
struct SentMessage {
  Send send;  // With what a0 supplies.
  Message message;
  uint32_t exec_size = 0;
  // The thread's channel that is the message's first: 16 for the upper half of SIMD32.
  uint32_t first_channel = 0;
  // Counted from `first_channel`, after predication. No header's mask is applied yet.
  exec::LaneSet enabled;
  // A copy of both parts, joined, with any header first.
  std::span<const RegisterWords> payload;
  // The destination registers themselves. What a unit does not write keeps its value.
  std::span<RegisterWords> response;
};

// The units that the machine lacks: the sampler, typed surface messages, the URB, the pixel
// interpolator and the render cache.
class SharedFunctions {
 public:
  virtual ~SharedFunctions() = default;
  // Throws a Refusal for a bad message, a wrong length included; the machine adds which instruction
  // sent it. A message with no channel enabled arrives only if it ends the thread.
  virtual void receive(const SentMessage& message) = 0;
};

struct Thread {
  // From r0 up; the other registers hold rubbish. The machine fills in the scratch size (r0.3, bits
  // 3:0), the scratch pointer (r0.5, bits 31:10) and, if `is_in_workgroup`, the barrier's number
  // (r0.2, bits 30:24; on Gen9 also bits 16:13, where a patch's thread has it). On Gen7 it
  // also fills in which shared local memory is the workgroup's (r0.0, bits 27:24).
  std::vector<RegisterWords> payload;
  // sr0.2 and sr0.3. They differ only for fragments, where the second has whole subspans.
  exec::LaneSet dispatch_mask;
  exec::LaneSet vector_mask;
  // Which of the two gives the channels that run.
  bool runs_vector_mask = false;
  // It may use the barrier. Such threads of one `run_threads` are one workgroup or patch.
  bool is_in_workgroup = false;
  // Null if the thread needs none.
  SharedFunctions* functions = nullptr;
};

// What an atomic message does to one place of 2, 4 or 8 bytes. Returns what it responds with.
uint64_t apply_atomic(AtomicOp op, std::array<uint64_t, 2> operands, std::span<std::byte> place);

// Runs threads to their end. They share one barrier and one shared local memory, and take turns at
// barriers. cr0 starts at zero: round to nearest even, and flush subnormals. Throws a Refusal that
// names the instruction and the cause: kInvalid for a wild address, kLimit when no steps are left,
// kUnsupported for what is not modelled, and kInternal for code that breaks a rule of the hardware.
void run_threads(const Code& code, Environment& environment, std::span<const Thread> threads);

}  // namespace kiln::intel::simulator
