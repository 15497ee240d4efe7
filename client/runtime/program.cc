#include "client/runtime/program.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <deque>

#include "client/runtime/bound_job.h"
#include "client/runtime/loader.h"
#include "client/runtime/stage_io.h"
#include "client/runtime/thread_pool.h"
#include "compiler_core/support/refusal.h"

namespace kiln::runtime {
namespace {

// A thread takes this fraction of its fair share at a time: few claims, and a short wait at the
// end.
constexpr uint64_t kClaimsPerThread = 32;

// Zeroed, and on cache lines of its own.
class Memory {
 public:
  explicit Memory(size_t bytes) : lines_(bytes / sizeof(Line) + 1) {}

  template <typename T>
  T* as() {
    return reinterpret_cast<T*>(lines_.data());
  }

 private:
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  std::vector<Line> lines_;
};

size_t workspace_bytes(exec::CpuWorkspace workspace, uint32_t subgroups) {
  const uint64_t bytes = workspace.bytes + uint64_t{workspace.subgroup_bytes} * subgroups;
  if (bytes > exec::kMaxWorkspaceBytes)
    refuse_over_limit("a workgroup's variables take over 256 MiB");
  return bytes;
}

// One thread's share of a job.
class alignas(64) Runner {
 public:
  Runner(const LoadedObject& object, const exec::Job& job, const BoundJob& bound, const StageIo& io)
      : object_(object),
        job_(job),
        io_(io),
        shared_(bound.context().shared_bytes),
        workspace_(workspace_bytes(object.info().workspace, bound.context().subgroups)),
        inputs_(4 * io.input_words()),
        outputs_(4 * io.output_words()),
        context_(bound.context()) {
    context_.shared = shared_.as<std::byte>();
    context_.workspace = workspace_.as<std::byte>();
    context_.inputs = inputs_.as<uint32_t>();
    context_.outputs = outputs_.as<uint32_t>();
    context_.image_operands = &image_operands_;
  }

  // The sanitizer would look for a type's mark in front of the code, where there may be no page.
  [[clang::no_sanitize("function")]] void enter() { object_.entry()(&context_); }

  void run_groups(uint64_t first, uint64_t count) {
    auto& [x, y, z] = context_.group_id;
    const auto [width, height, depth] = job_.groups;
    x = first % width;
    y = first / width % height;
    z = first / width / height;
    for (; count > 0; --count) {
      enter();
      if (++x < width) continue;
      x = 0;
      if (++y < height) continue;
      y = 0;
      ++z;
    }
  }

  void run_batches(uint64_t first, uint64_t count) {
    for (uint64_t batch = first; batch < first + count; ++batch) {
      const uint64_t item = batch * io_.batch_size();
      context_.live_lanes = std::min<uint64_t>(io_.batch_size(), job_.items - item);
      io_.read_items(item, context_.live_lanes, context_.inputs);
      std::fill_n(context_.outputs, io_.output_words(), 0);
      enter();
      io_.write_items(item, context_.live_lanes, context_.outputs);
    }
  }

 private:
  exec::ImageOperands image_operands_{};
  const LoadedObject& object_;
  const exec::Job& job_;
  const StageIo& io_;
  Memory shared_;
  Memory workspace_;
  Memory inputs_;
  Memory outputs_;
  exec::CpuContext context_;
};

uint64_t count_groups(const exec::Job& job) {
  uint64_t count = 0;
  if (__builtin_mul_overflow(uint64_t{job.groups[0]} * job.groups[1], job.groups[2], &count) ||
      count > INT64_MAX) {
    refuse_over_limit("the job has over 2^63 workgroups");
  }
  return count;
}

}  // namespace

uint32_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

Device::Device(uint32_t threads)
    : pool_(std::make_unique<ThreadPool>(threads == 0 ? usable_cores() : threads)) {}
Device::~Device() = default;

Program::Program(std::string_view binary) : object_(std::make_unique<LoadedObject>(binary)) {}
Program::~Program() = default;

const exec::Interface& Program::interface() const { return object_->info().interface; }
uint32_t Program::lanes() const { return object_->info().lanes; }

exec::Attributes Program::run(Device& device, const exec::Job& job) const {
  exec::Attributes outputs;
  const BoundJob bound(object_->info(), job);
  const StageIo io(object_->info(), job, outputs);
  const bool is_compute = runs_as_grid(interface().launch.stage);
  const uint64_t calls = is_compute ? count_groups(job)
                                    : (uint64_t{job.items} + io.batch_size() - 1) / io.batch_size();

  std::deque<Runner> runners;
  while (runners.size() < std::min<uint64_t>(calls, device.pool_->size()))
    runners.emplace_back(*object_, job, bound, io);
  const uint64_t claim = calls / (kClaimsPerThread * device.pool_->size()) + 1;
  std::atomic<uint64_t> next = 0;
  const auto work = [&](uint32_t thread) {
    if (thread >= runners.size()) return;
    const auto run = is_compute ? &Runner::run_groups : &Runner::run_batches;
    for (uint64_t first = next.fetch_add(claim); first < calls; first = next.fetch_add(claim)) {
      (runners[thread].*run)(first, std::min(claim, calls - first));
    }
  };
  // Waking the pool takes longer than one call.
  if (runners.size() > 1) {
    device.pool_->run(work);
  } else {
    work(0);
  }
  return outputs;
}

}  // namespace kiln::runtime
