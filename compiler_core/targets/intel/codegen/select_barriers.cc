// Fences, and barriers between the threads of a workgroup or patch.

#include "compiler_core/targets/intel/codegen/messages.h"

namespace kiln::intel::codegen {
namespace {

// Of r0.2.
constexpr uint32_t kGen7BarrierMask = 0x0f000000;
constexpr uint32_t kGen9BarrierMask = 0x8f000000;
constexpr uint32_t kGen12BarrierMask = 0x7f000000;

// A patch's thread tells the gateway how many threads there are, besides the barrier's number.
Term patch_barrier(Selection& s, const Term& header_word) {
  constexpr uint32_t kCountIsGiven = 1U << 15;
  const bool is_gen9 = s.generation() == Generation::kGen9;
  const uint32_t threads = (s.shader.launch.output_vertices + 7) / 8;
  const Term number = is_gen9 ? s.shift_left(s.field(header_word, 0, 0xfU << 13), 11)
                              : s.field(header_word, 0, kGen12BarrierMask);
  return s.bit_or(number, literal(kCountIsGiven | threads << (is_gen9 ? 9 : 8)));
}

void wait_for_others(Selection& s, uint32_t invocations) {
  s.selected().behaviour.has_barrier = true;
  Parts parts = {uniform_at(Zone::kHeader, 2 * kWordBytes)};
  uint32_t mask = s.generation() == Generation::kGen9 ? kGen9BarrierMask : kGen12BarrierMask;
  if (s.generation() == Generation::kGen7) mask = kGen7BarrierMask;
  if (s.shader.launch.stage == Stage::kTessControl) {
    parts.first = patch_barrier(s, parts.first);
    mask = ~0U;
  }
  send(s, {.message = Barrier{}, .header_bits = mask, .invocations = invocations}, parts,
       kNoResponse, kWriting);
}

}  // namespace

void emit_fence(Selection& s, SurfaceIndex surface, uint32_t invocations) {
  send(s, {.message = Fence{.surface = surface}, .has_header = true, .invocations = invocations},
       {}, kNoResponse, kWriting);
}

// A thread's own accesses to shared memory and the URB stay in order.
void select_barrier(Selection& s, Value value) {
  const auto barrier = s.function[value].as<ir::Barrier>();
  const exec::Launch& launch = s.shader.launch;
  const uint32_t invocations = launch.workgroup_invocations();
  const Value before{static_cast<uint32_t>(index_of(value) - 1)};
  const bool is_fenced = s.op(before) == ir::Op::kBarrier &&
                         s.function[before].as<ir::Barrier>().execution <= ir::Reach::kSubgroup &&
                         s.function[before].as<ir::Barrier>().memory >= barrier.memory;
  if (barrier.memory != ir::Reach::kNone && !is_fenced) {
    const bool fences_all = s.thread.needs_fences;
    const bool fences_shared = barrier.memory > ir::Reach::kSubgroup &&
                               (launch.shared_bytes != 0 || launch.stage == Stage::kKernel);
    if (fences_all) emit_fence(s, 0);
    if (fences_shared && s.generation() == Generation::kGen12) {
      emit_fence(s, kSharedLocalMemory, invocations);
    } else if (fences_shared && !fences_all) {
      emit_fence(s, 0, invocations);
    }
  }
  if (barrier.execution <= ir::Reach::kSubgroup) return;
  if (!runs_as_grid(launch.stage) && launch.stage != Stage::kTessControl)
    refuse_operation(s, value);
  if (invocations == 0 || invocations > kWidths.front()) wait_for_others(s, invocations);
}

}  // namespace kiln::intel::codegen
