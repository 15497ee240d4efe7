// What the units that take messages share: vectors in staging registers, and naming a resource.

#pragma once

#include <cstdint>

#include "compiler_core/exec/format.h"
#include "compiler_core/targets/mali/simulator/warp.h"

namespace kiln::mali::simulator {

// Components of 32 bits, to and from registers that may pack two to a word.
exec::Texel read_vector(Warp& warp, uint32_t lane, Registers registers, RegisterFormat format);
void write_vector(Warp& warp, uint32_t lane, Registers registers, RegisterFormat format,
                  const exec::Texel& vector);

// Each lane's handle: the instruction's source of this number if it has one, or else its
// immediates. Fails as require_one_handle does.
Row handles_of(const Warp& warp, const Step& step, unsigned source);
// A message names one descriptor for the whole warp, so this fails if the active lanes differ.
void require_one_handle(const Warp& warp, const Row& handles);

// The address that a segment's addresses count from.
constexpr uint64_t start_of(Segment segment) {
  if (segment == Segment::kWorkgroup) return exec::kWorkgroupMemory;
  return segment == Segment::kThread ? exec::kThreadMemory : 0;
}

// Fails unless the descriptor is of this kind, or null.
const Descriptor& descriptor_of(const Warp& warp, uint32_t handle, Descriptor::Kind kind);

}  // namespace kiln::mali::simulator
