#include "compiler_core/targets/intel/codegen/in_flight.h"

#include <algorithm>
#include <bit>

#include "compiler_core/targets/intel/isa/table.h"

namespace kiln::intel {
namespace {

template <typename Visit>
void for_each_token(unsigned tokens, Visit visit) {
  for (; tokens != 0; tokens &= tokens - 1) visit(std::countr_zero(tokens));
}

}  // namespace

Touched::Touched(const Extent& extent) {
  if (extent.file != File::kGeneral) {
    files = 1U << static_cast<unsigned>(extent.file);
    return;
  }
  const unsigned count = std::min(extent.register_count(), kRegisterCount);
  registers = (~__uint128_t{0} >> (kRegisterCount - count))
              << (extent.first_register() % kRegisterCount);
  const unsigned first = extent.begin % kRegisterBytes / 4;
  const unsigned last = (extent.end - 1) % kRegisterBytes / 4;
  dwords = count > 1 ? 0xFF : (2U << last) - (1U << first);
}

Touched::Touched(const Footprint& footprint) {
  for (const Extent& extent : footprint) add(Touched(extent));
}

Access::Access(const Instruction& instruction)
    : each_read(reads(instruction)),
      read(each_read),
      written(writes(instruction)),
      unordered(is_unordered(instruction)),
      no_mask(instruction.no_mask) {
  // The units outside the pipe move whole registers.
  if (unordered) written.dwords = 0xFF;
  // Within the pipe, the hardware keeps flags in order.
  if (!unordered) read.files &= ~(1U << static_cast<unsigned>(File::kFlag));
}

// Within the pipe, only a read can overtake a write.
unsigned InFlight::distance_needed_by(const Access& access, unsigned depth) const {
  for (unsigned age = 0; age < depth; ++age) {
    const Use& earlier = in_pipe(age);
    const auto reads_result = [&](const Extent& extent) {
      return earlier.written.overlaps(Touched(extent));
    };
    if ((earlier.written.overlaps(access.read) &&
         std::ranges::any_of(access.each_read, reads_result)) ||
        (access.unordered &&
         (earlier.written.overlaps(access.written) || earlier.read.overlaps(access.written))))
      return std::min(age + 1, kMaxDistance);
  }
  return 0;
}

Waits InFlight::needed_by(const Access& access, View view) const {
  const Pending& pending = views_[static_cast<size_t>(view)];
  Waits waits = {.distance = static_cast<uint8_t>(distance_needed_by(access, pending.depth))};
  const __uint128_t written = access.written.registers;
  for_each_token(pending.reading | pending.writing, [&](unsigned token) {
    if ((pending.written[token] & (access.read.registers | written)) != 0) {
      waits.results |= 1U << token;
    } else if ((pending.read[token] & written) != 0) {
      waits.sources |= 1U << token;
    }
  });
  return waits;
}

void InFlight::wait(const Waits& waits, ViewSet views) {
  for (size_t own = 0; own < views_.size(); ++own) {
    if ((views >> own & 1U) == 0) continue;
    Pending& pending = views_[own];
    if (waits.distance != 0) pending.depth = std::min(pending.depth, waits.distance - 1U);
    for_each_token(waits.sources | waits.results, [&](unsigned token) { pending.read[token] = 0; });
    for_each_token(waits.results, [&](unsigned token) { pending.written[token] = 0; });
    pending.reading &= ~(waits.sources | waits.results);
    pending.writing &= ~waits.results;
  }
  unmasked_holders_ &= views_.back().reading | views_.back().writing;
}

void InFlight::issue_in_order(const Access& access) {
  --latest_;
  in_pipe(0) = {access.read, access.written};
  for (Pending& pending : views_) pending.depth = std::min(pending.depth + 1, kPipeDepth);
}

void InFlight::issue_with_token(const Access& access, unsigned token) {
  hold(token, access.read.registers, access.written.registers);
  if (access.no_mask) unmasked_holders_ |= 1U << token;
}

void InFlight::wake_channels() {
  for_each_token(unmasked_holders_, [&](unsigned token) {
    hold(token, views_.back().read[token], views_.back().written[token]);
  });
}

void InFlight::hold(unsigned token, __uint128_t read, __uint128_t written) {
  for (Pending& pending : views_) {
    pending.read[token] |= read;
    pending.written[token] |= written;
    if (pending.read[token] != 0) pending.reading |= 1U << token;
    if (pending.written[token] != 0) pending.writing |= 1U << token;
  }
}

bool InFlight::merge(const InFlight& other) {
  bool grew = false;
  const auto grow = [&](auto& own, const auto& joined) {
    grew = grew || own != joined;
    own = joined;
  };
  for (unsigned age = 0; age < other.views_.back().depth; ++age) {
    Use joined = age < views_.back().depth ? in_pipe(age) : Use{};
    joined.read.add(other.in_pipe(age).read);
    joined.written.add(other.in_pipe(age).written);
    grow(in_pipe(age), joined);
  }
  for (size_t view = 0; view < views_.size(); ++view) {
    Pending& own = views_[view];
    const Pending& theirs = other.views_[view];
    grow(own.depth, std::max(own.depth, theirs.depth));
    for_each_token(theirs.reading | theirs.writing, [&](unsigned token) {
      grow(own.read[token], own.read[token] | theirs.read[token]);
      grow(own.written[token], own.written[token] | theirs.written[token]);
    });
    own.reading |= theirs.reading;
    own.writing |= theirs.writing;
  }
  grow(unmasked_holders_, static_cast<TokenSet>(unmasked_holders_ | other.unmasked_holders_));
  return grew;
}

}  // namespace kiln::intel
