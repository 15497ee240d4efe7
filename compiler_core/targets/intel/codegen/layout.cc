// From the bottom, the file has the payload, the staging registers, the scalars and the lane
// values. Each width is offered to the allocator as a file of as many units as then remain.

#include "compiler_core/targets/intel/codegen/layout.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <vector>

#include "compiler_core/backend/code.h"
#include "compiler_core/support/refusal.h"

namespace kiln::intel::codegen {
namespace {

// Enough for the longest message and its response. Scalars never take these, which also keeps them
// out of the sixteen registers that end a thread.
constexpr uint32_t kLeastUnits = 18;
// For the scalars of one instruction, when all are spilled.
constexpr uint32_t kLeastScalarRegisters = 3;
constexpr uint32_t kUsualScalarRegisters = 6;

struct Widths {
  unsigned least = 0;
  unsigned most = 0;
};

// From the description of 3DSTATE_PS.
bool forbids_simd32_pixels(const ir::Shader& shader, const Machine& machine) {
  if (!shader.lowered.per_sample) return machine.samples == 16;
  return machine.generation != Generation::kGen9;
}

// What the hardware can run.
Widths possible_widths(const Selected& selected, const ir::Shader& shader, const Machine& machine) {
  Widths widths = {selected.least_width, selected.most_width};
  const exec::Launch& launch = shader.launch;
  while (launch.workgroup_invocations() >
         widths.least * max_workgroup_threads(machine.generation)) {
    widths.least *= 2;
  }
  if (launch.stage == Stage::kFragment && forbids_simd32_pixels(shader, machine)) {
    widths.most = std::min(widths.most, kBankLanes);
  }
  if (const unsigned fixed = shader.lowered.subgroup_size; fixed != 0) {
    widths = {std::max(widths.least, fixed), std::min(widths.most, fixed)};
  }
  if (widths.least > widths.most) {
    refuse_unsupported(absl::StrCat("a shader that needs both SIMD", widths.least,
                                    " or more and SIMD", widths.most, " or less"));
  }
  while (widths.most > widths.least &&
         uint64_t{launch.scratch_bytes} * widths.most > kMaxScratchBytes) {
    widths.most /= 2;
  }
  return widths;
}

// SIMD32 does no more arithmetic in a cycle than SIMD16, but has twice the lanes at work while it
// waits for the sampler. Lanes past the end of a workgroup do nothing at all.
// Haswell's longer messages leave SIMD32 too little room.
unsigned widest_worth_having(const Selected& selected, const exec::Launch& launch,
                             Generation generation) {
  if (launch.stage == Stage::kFragment) {
    const bool samples = std::ranges::any_of(selected.requests, [](const Request& request) {
      return std::holds_alternative<SamplerMessage>(request.message);
    });
    return samples && generation != Generation::kGen7 ? 2 * kBankLanes : kBankLanes;
  }
  const bool is_tiny = !launch.is_sized_at_launch() && launch.workgroup_invocations() <= kWidths[0];
  return is_tiny ? kWidths[0] : kBankLanes;
}

Widths choose_widths(const Selected& selected, const ir::Shader& shader, const Machine& machine) {
  const auto [least, most] = possible_widths(selected, shader, machine);
  if (machine.simd_width == 0) {
    return {least, std::clamp(widest_worth_having(selected, shader.launch, machine.generation),
                              least, most)};
  }
  const unsigned asked = std::clamp(machine.simd_width, least, most);
  return {asked, asked};
}

// The preloaded registers, which are free for other values once they have been read.
backend::RegisterRanges preloaded_ranges(const backend::Program& program) {
  std::vector<Term> preloads = program.preloads;
  std::ranges::sort(preloads, {}, &Term::reg);
  backend::RegisterRanges ranges;
  for (const Term& preload : preloads) {
    if (ranges.empty() || ranges.back().end() != preload.reg) ranges.push_back({preload.reg, 0});
    ranges.back().count += preload.size;
  }
  return ranges;
}

class Offers {
 public:
  Offers(const Selected& selected, const Machine& machine, Widths widths)
      : selected_(selected), machine_(machine) {
    for (unsigned width = widths.most; width >= widths.least; width /= 2) {
      add(width, width == widths.least);
    }
  }

  Allocated allocate() const {
    backend::Options options = {
        .files = files_, .shared_rooms = rooms_, .shared_granule = kRegisterWords};
    // A smaller file takes the allocator down its rare paths, and is never asked for in a hurry.
    options.check |= machine_.max_registers < kRegisterCount;
    Allocated allocated = {backend::allocate(selected_.program, options)};
    RegisterLayout& layout = allocated.layout = layouts_[allocated.allocation.file];
    if (layout.width > kBankLanes) {
      layout.bank_distance =
          allocated.allocation.registers.back().count * kBankLanes / kRegisterWords;
    }
    return allocated;
  }

 private:
  // At the top of the file. Where preloaded registers give the room, it needs only the last
  // payload.
  uint32_t least_units() const {
    return selected_.program.preloads.size() < kLeastUnits ? kLeastUnits : selected_.last_units;
  }

  void add(unsigned width, bool is_last) {
    const Frame& frame = selected_.frames[width_index(width)];
    // For a reload, and the header of a distant spill. A spill on Gen7 needs both.
    const uint32_t header = machine_.generation == Generation::kGen7 ? 1 : 0;
    const uint32_t for_spills =
        is_last ? header + (std::min(width, kBankLanes) / kRegisterWords) : 0;
    const uint32_t low = frame.payload_registers + std::max(frame.staging_registers, for_spills);
    const uint32_t per_unit = width / kRegisterWords;
    if (low + (least_units() * per_unit) + kLeastScalarRegisters > kRegisterCount) {
      if (!is_last) return;
      refuse_over_limit(absl::StrCat("the thread's payload and headers take ", low,
                                     " registers, which leaves too few for SIMD", width));
    }
    // However few are asked for, the last file has room for any one instruction.
    const uint32_t floor =
        low + (is_last ? (kLeastUnits * per_unit) + kUsualScalarRegisters : per_unit);
    const uint32_t spare = std::min(std::max(machine_.max_registers, floor), kRegisterCount) - low;
    const uint32_t units = spare / per_unit;

    layouts_.push_back({width, frame.payload_registers, low});
    files_.push_back(preloaded_ranges(selected_.program));
    files_.back().push_back(
        {static_cast<backend::Register>(kRegisterCount - units), static_cast<uint16_t>(units)});
    rooms_.push_back({.free_units = spare % per_unit * kRegisterWords,
                      .units_per_register = width,
                      .most_registers = units - std::min(units, least_units())});
  }

  const Selected& selected_;
  const Machine& machine_;
  std::vector<RegisterLayout> layouts_;
  std::vector<backend::RegisterRanges> files_;
  std::vector<backend::SharedRoom> rooms_;
};

void lay_out_scratch(Allocated& allocated, uint32_t variable_bytes, unsigned invocations) {
  RegisterLayout& layout = allocated.layout;
  const uint64_t variables = uint64_t{backend::round_up(variable_bytes, 16)} * invocations;
  const uint64_t lanes = uint64_t{allocated.allocation.spill_units} * kWordBytes * layout.width;
  const uint64_t total = variables + lanes + (allocated.allocation.shared_spill_units * kWordBytes);
  if (total > kMaxScratchBytes) {
    refuse_over_limit(absl::StrCat("a SIMD", layout.width, " thread needs ", total,
                                   " bytes of scratch memory, and the limit is ",
                                   kMaxScratchBytes));
  }
  layout.first_spill_byte = variables;
  layout.first_scalar_spill_byte = variables + lanes;
  allocated.scratch_bytes = total;
}

}  // namespace

Allocated allocate(const Selected& selected, const ir::Shader& shader, const Machine& machine) {
  Allocated allocated =
      Offers(selected, machine, choose_widths(selected, shader, machine)).allocate();
  lay_out_scratch(allocated, shader.launch.scratch_bytes,
                  selected.lanes_at(allocated.layout.width));
  return allocated;
}

// The lane values take half the room, so there is plenty below them.
RegisterLayout in_one_bank(const Selected& selected, RegisterLayout layout) {
  layout.width = kBankLanes;
  layout.bank_distance = 0;
  const Frame& frame = selected.frames[width_index(layout.width)];
  layout.first_staging = frame.payload_registers;
  layout.first_scalar =
      std::max(layout.first_scalar, layout.first_staging + frame.staging_registers);
  return layout;
}

}  // namespace kiln::intel::codegen
