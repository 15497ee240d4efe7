#include "compiler_core/targets/mali/simulator/messages.h"

#include <algorithm>
#include <string>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/simulator/operands.h"

namespace kiln::mali::simulator {
namespace {

bool is_packed(RegisterFormat format) {
  return format == RegisterFormat::kF16 || format == RegisterFormat::kS16 ||
         format == RegisterFormat::kU16;
}

}  // namespace

exec::Texel read_vector(Warp& warp, uint32_t lane, Registers registers, RegisterFormat format) {
  exec::Texel vector = {};
  const unsigned per_word = is_packed(format) ? 2 : 1;
  for (unsigned i = 0; i < std::min(registers.count * per_word, 4U); ++i) {
    const uint32_t word = warp[registers.first + i / per_word][lane];
    const uint32_t half = word >> 16 * (i % 2) & 0xffffU;
    switch (format) {
      case RegisterFormat::kF16: vector[i] = exec::bits_of_real(exec::real_of(half, 16), 32); break;
      case RegisterFormat::kS16: vector[i] = sign_extended(half, 16); break;
      case RegisterFormat::kU16: vector[i] = half; break;
      default: vector[i] = word;
    }
  }
  return vector;
}

void write_vector(Warp& warp, uint32_t lane, Registers registers, RegisterFormat format,
                  const exec::Texel& vector) {
  const auto half = [&](unsigned i) {
    if (i >= vector.size()) return 0U;
    return format == RegisterFormat::kF16 ? exec::bits_of_real(exec::real_of(vector[i], 32), 16)
                                          : vector[i] & 0xffffU;
  };
  for (unsigned i = 0; i < std::min<unsigned>(registers.count, 4); ++i) {
    warp[registers.first + i][lane] =
        is_packed(format) ? half(2 * i) | half(2 * i + 1) << 16U : vector[i];
  }
}

void require_one_handle(const Warp& warp, const Row& handles) {
  for (const uint32_t lane : warp.active()) {
    if (handles[lane] != handles[warp.active().first()])
      internal_error("its lanes name different descriptors");
  }
}

Row handles_of(const Warp& warp, const Step& step, unsigned source) {
  if (source < step.source_count) {
    // On Bifrost a source has only the entry.
    Row handles = warp.read(step.instruction.sources[source]);
    for (uint32_t& handle : handles) handle |= make_handle(step.instruction.table, 0);
    require_one_handle(warp, handles);
    return handles;
  }
  // Four bits name the first twelve tables, and the last four.
  constexpr uint32_t kLowTables = 12;
  const uint32_t table = step.instruction.table;
  Row handles;
  handles.fill(
      make_handle(table < kLowTables ? table : table + kTables - 16, step.instruction.immediate));
  return handles;
}

const Descriptor& descriptor_of(const Warp& warp, uint32_t handle, Descriptor::Kind kind) {
  const Descriptor& descriptor = warp.descriptor(handle);
  if (descriptor.kind() != kind && descriptor.kind() != Descriptor::Kind::kNull) {
    refuse_invalid("entry " + std::to_string(entry_of(handle)) + " of table " +
                   std::to_string(table_of(handle)) + " is a descriptor of the wrong kind");
  }
  return descriptor;
}

}  // namespace kiln::mali::simulator
